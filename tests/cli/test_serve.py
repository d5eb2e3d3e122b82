import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest
from click.testing import CliRunner

from fencewalk.cli import main
from tests.support.records import gap_record, save_all
from tests.support.visitors import QUESTION


@pytest.fixture
def site(tmp_path):
    (tmp_path / "public").mkdir()
    (tmp_path / "public/index.html").write_text("Hello")
    return tmp_path / "public"


def test_with_no_key_it_serves_the_site_and_recorded_answers_until_ctrl_c(site):
    save_all([gap_record()], site.parent / "recorded_runs")
    with subprocess.Popen(
        [sys.executable, "-m", "fencewalk", "serve", "--port", "0"],
        cwd=site.parent,
        env={},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A background job inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        try:
            port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())[1])
            assert "set NEBIUS_API_KEY, UPSTASH_REDIS_REST_URL" in server.stdout.readline()
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", "/")
                assert connection.getresponse().read() == b"Hello"
                connection.request("POST", "/api/ask", json.dumps(QUESTION))
                assert "exactly 50" in json.load(connection.getresponse())["answer"]
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.stdout.read(), server.wait()) == ("", 130)


def test_a_folder_without_a_site_is_refused(tmp_path):
    result = CliRunner().invoke(main, ["serve", str(tmp_path)])
    assert result.exit_code == 2
    assert "Run `fencewalk generate` first" in result.output


def test_a_port_in_use_is_refused(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(main, ["serve", str(site), "--port", port])
    assert result.exit_code == 2
    assert f"Cannot listen on port {port}" in result.output
