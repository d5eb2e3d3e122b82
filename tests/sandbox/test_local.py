import os
import socket
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from fencewalk.errors import CannotReview
from fencewalk.sandbox import bubblewrap, open_sandbox, require_posix
from fencewalk.sandbox.interface import REPORT, SCRATCH, Checkpoint, Job
from fencewalk.sandbox.process import OUTPUT_BYTES
from tests.support.projects import write_files

both = pytest.mark.parametrize("name", ["bubblewrap", "copy"])
PYTHON = os.path.realpath(sys.executable)


def shell(script, **fields):
    return Job(("sh", "-c", script), **fields)


@pytest.fixture
def run(tmp_path):
    write_files(tmp_path / "tree", {"a.txt": "a", "deep/b.txt": "b"})
    write_files(tmp_path / "checkout", {"secret.env": "key", "env/tool": "tool"})

    def run(name, *jobs, seconds=120, **checkpoint):
        checkpoint.setdefault("mounts", (Path(sys.base_prefix), tmp_path / "checkout" / "env"))
        start = Checkpoint(tmp_path / "tree", tmp_path / "checkout", **checkpoint)
        results = {}
        with closing(open_sandbox(name, start, slots=1)) as sandbox:
            sandbox.run(jobs, deadline=time.monotonic() + seconds, on_result=results.__setitem__)
        assert not sandbox.folder.exists()
        return [results[index] for index in range(len(jobs))]

    return run


@both
def test_a_job_sees_its_edits_and_inputs_and_hands_back_a_report(run, name):
    edits = {"a.txt": None, "deep/new/c.txt": b"c"}
    script = f"cat b.txt new/c.txt {SCRATCH}/in ../env/tool; ls ..; echo done > {REPORT}; exit 7"
    [result] = run(name, shell(script, cwd="deep", edits=edits, inputs={"in": b"i"}))
    assert (result.exit_code, result.output, result.report) == (7, b"bcitooldeep\nenv\n", b"done\n")


@both
def test_no_run_sees_what_another_left(run, name):
    look = shell("find . $HOME $TMPDIR -name 'left*'; cat a.txt deep/b.txt")
    mess = shell(
        "cp -p a.txt $HOME/left; echo -n X > a.txt; touch -r $HOME/left a.txt; touch $TMPDIR/left;"
        "rm -r deep; mkdir -p left/in; chmod 0 left; ln -s / deep",
        edits={"left.py": b""},
    )
    assert [result.output for result in run(name, look, mess, look)][::2] == [b"ab", b"ab"]


@both
def test_only_kept_files_outlive_a_job(run, name):
    make = shell("mkdir deep/cache; touch deep/cache/x.pyc deep/cache/y", keep=("cache/*.pyc",))
    assert run(name, make, shell("ls deep/cache"))[1].output == b"x.pyc\n"


@both
def test_the_environment_holds_only_what_was_passed(run, name, monkeypatch):
    monkeypatch.setenv("NEBIUS_API_KEY", "secret")
    [result] = run(name, shell("env"), passed_env={"DATABASE": "here"})
    assert b"DATABASE=here" in result.output
    assert b"secret" not in result.output


@both
def test_a_timeout_ends_even_a_detached_child(run, name, tmp_path):
    mark = f"86399.{os.getpid()}{len(name)}"
    [result] = run(name, shell(f"setsid sleep {mark} & sleep {mark}", timeout=1))
    assert (result.timed_out, result.exit_code) == (True, None)
    for _ in range(200):
        if not (left := [line for line in command_lines() if mark.encode() in line]):
            break
        time.sleep(0.05)
    assert left == []


def command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            yield path.read_bytes()
        except OSError:
            continue


@both
def test_past_the_deadline_a_job_is_cut_short_not_timed_out(run, name):
    results = run(name, shell("sleep 600"), shell("true"), seconds=0.2)
    assert [(result.cut_short, result.timed_out) for result in results] == [(True, False)] * 2


@both
def test_output_and_memory_are_capped(run, name):
    loud = shell("echo first; yes | head -c 3000000; echo last")
    output, memory = run(name, loud, Job((PYTHON, "-c", "bytearray(5 << 30)")))
    assert len(output.output) < OUTPUT_BYTES + 100
    assert output.output.startswith(b"first") and output.output.endswith(b"last\n")
    assert b"MemoryError" in memory.output


@both
def test_links_lead_neither_edits_out_nor_files_in(run, name, tmp_path):
    (tmp_path / "tree" / "way").symlink_to(tmp_path / "checkout")
    job = shell(f"ln -s {tmp_path}/checkout/secret.env {REPORT}", edits={"way/secret.env": b"lost"})
    assert run(name, job)[0].report == b""
    assert (tmp_path / "checkout" / "secret.env").read_text() == "key"


def test_bubblewrap_hides_other_files_and_guards_the_environment(run, tmp_path):
    write_files(tmp_path, {"beside.txt": "private"})
    script = f"cat {tmp_path}/beside.txt secret.env; mount -o remount,rw env; echo x > env/tool"
    [result] = run("bubblewrap", shell(script))
    assert b"private" not in result.output and b"key" not in result.output
    assert (tmp_path / "checkout" / "env" / "tool").read_text() == "tool"


@pytest.mark.parametrize("network", [False, True])
def test_bubblewrap_reaches_loopback_only_when_allowed(run, network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection(('localhost', {server.getsockname()[1]}))"
        [result] = run("bubblewrap", Job((PYTHON, "-c", code)), network=network)
    assert (result.exit_code == 0) == network


def test_only_auto_falls_back(run, monkeypatch, tmp_path):
    monkeypatch.setattr(bubblewrap, "_working_command", lambda: "it is not installed")
    start = Checkpoint(tmp_path / "tree", tmp_path / "checkout")
    with closing(open_sandbox("auto", start, slots=1)) as sandbox:
        assert (sandbox.name, sandbox.isolated) == ("copy", False)
    with pytest.raises(CannotReview, match="apt install bubblewrap"):
        open_sandbox("bubblewrap", start, slots=1)


def test_windows_is_pointed_to_wsl(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(CannotReview, match="WSL"):
        require_posix()
