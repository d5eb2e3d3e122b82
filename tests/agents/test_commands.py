import json
import os
import shlex
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from fencewalk.agents.brief import Commands, brief_review
from fencewalk.agents.replies import json_schema
from fencewalk.cli import main
from fencewalk.record import load, save
from fencewalk.render.view import View
from tests.support.fares import CLOSING, TESTS, reviewed_fares
from tests.support.projects import fencewalk, git, lean_python, write_files
from tests.support.records import gap_record

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "docs/agents.schema.json").read_text())


def reply_of(text):
    reply = json.loads(text)
    jsonschema.validate(reply, SCHEMA)
    return reply


@pytest.fixture
def repo(tmp_path, monkeypatch):
    folder, _ = reviewed_fares(tmp_path)
    monkeypatch.chdir(folder)
    return folder


def run(*words, stdin=None):
    return CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)


def test_the_published_schema_is_current():
    assert json_schema() == SCHEMA


@pytest.mark.parametrize("path", sorted(ROOT.glob("recorded_runs/*.json")), ids=lambda p: p.stem)
def test_every_recorded_review_is_brief(path):
    record = load(path)
    text = brief_review(View(record), Commands(record)).to_json()
    assert len(text) < 12_000
    ids = [finding["id"] for finding in reply_of(text)["findings"]]
    assert ids[: len(record.headlines)] == [finding.id for finding in record.headlines]


def test_the_next_command_is_all_that_an_agent_needs(repo, tmp_path):
    flags = ["--python", lean_python(), "--fail-on", "finding", "--json"]
    done = fencewalk("review", repo, *flags, cwd=tmp_path)
    [finding] = reply_of(done.stdout)["findings"]
    assert done.returncode == 1 and "Sandbox" in done.stderr
    assert finding["edit"]["after"] == "if age > 65:"
    assert finding["reached_by"] == ["test_fares.py::test_adult", "test_fares.py::test_senior"]

    write_files(repo, {finding["test_file"]: TESTS + CLOSING})
    done = fencewalk(*shlex.split(finding["next"])[1:], cwd=tmp_path)
    assert (done.returncode, done.stdout.split("\n")[0]) == (0, "The finding is closed.")
    assert git(repo, "status", "--short") == "M test_fares.py"


def test_a_dismissal_closes_a_finding_but_catches_nothing(repo):
    assert run("check").exit_code == 1
    name = reply_of(run("check", "--json").stdout)["findings"][0]["id"]
    assert "if age > 65:" in run("finding", name).stdout
    assert run("dismiss", name, "--reason", "Nobody is 65.").exit_code == 0
    done = run("check", "--json")
    assert (done.exit_code, reply_of(done.stdout)["findings"][0]["state"]) == (0, "dismissed")
    done = run("check", name)
    assert (done.exit_code, "No test closes it: No test was added" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["check", "gap-0"], "has no finding 'gap-0'. It has: gap-"),
        (["check", "absent.json"], "There is no record"),
        (["dismiss", "--reason", "x"], "Name a finding"),
        (["apply"], "offers no test"),
        (["review", "--base", "absent"], "absent"),
    ],
)
def test_an_error_is_an_object_too(repo, words, said):
    done = run(*words, "--json")
    reply = reply_of(done.stdout)
    assert (done.exit_code, reply["exit_status"], said in reply["error"]) == (2, 2, True)


def test_the_latest_review_is_the_newest_that_git_does_not_track(repo):
    [own] = repo.glob(".fencewalk/runs/*.json")
    other = own.with_stem("other")
    save(gap_record(), other)
    for older, newer in ((own, other), (other, own)):
        os.utime(older, (0, 0))
        os.utime(newer)
        assert run("export").stdout == run("export", str(newer)).stdout
    git(repo, "add", "-f", other)
    assert "git tracks files" in run("export").stderr


def test_check_is_told_again_what_loosened_the_sandbox():
    record = gap_record()
    record.setup.network, record.setup.passed_env = True, ["DB"]
    assert Commands(record).spell("check").endswith("--allow-network --pass-env=DB")


def test_the_stop_hook_blocks_once_and_never_by_an_error(repo):
    def stop(*flags, again=False):
        event = json.dumps({"hook_event_name": "Stop", "stop_hook_active": again})
        return run("stop-hook", "--python", lean_python(), *flags, stdin=event)

    assert json.loads(stop(again=True).stdout) == {}
    decision = json.loads(stop().stdout)
    assert decision["decision"] == "block" and "if age > 65:" in decision["reason"]
    assert json.loads(stop().stdout) == {}
    assert [stop("--typo").exit_code, stop("--base", "absent").exit_code] == [1, 3]
