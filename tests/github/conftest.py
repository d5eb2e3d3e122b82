import os

import pytest
from click.testing import CliRunner

from fencewalk.cli import main
from fencewalk.record import save
from tests.github.standin import GitHubStandIn


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    """Every test here talks to the stand-in, whatever the machine's own variables say."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GH_")):
            monkeypatch.delenv(name)
    hub = GitHubStandIn()
    monkeypatch.setenv("GITHUB_API_URL", hub.url)
    monkeypatch.setenv("GITHUB_TOKEN", "workflow")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield hub
    hub.close()
    assert hub.faults == []


@pytest.fixture
def run(tmp_path):
    """Runs a command on a record, and returns what it printed."""

    def run(command, record, *args, status=0):
        save(record, tmp_path / "record.json")
        arguments = [command, str(tmp_path / "record.json"), *map(str, args)]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def post(run):
    def post(record, *args, status=0):
        return run("post", record, "--repo", "acme/shop", "--pr", "7", *args, status=status)

    return post
