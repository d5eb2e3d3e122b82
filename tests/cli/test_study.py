import json
from pathlib import Path

import pytest

from fencewalk.record import load
from tests.support.claims import CLAIM_TEST
from tests.support.model_server import answer_exchange
from tests.support.projects import fencewalk, git, lean_python, make_repo
from tests.support.studies import PLAN, make_checkout, write_rows

REPLIES = {
    "claim": {"checkable": True, "reason": "Spaces.", "source": CLAIM_TEST},
    "scope": {"unsupported": []},
    "match": {"matches": True, "doubt": ""},
    "read_diff": {"reason": "It looks right.", "fixed": True},
}


@pytest.fixture
def study(tmp_path):
    (make_checkout(tmp_path) / "venv").symlink_to(Path(lean_python()).parents[1])
    plan = make_repo(tmp_path, {"plan.toml": PLAN}, {}) / "plan.toml"
    tasks, predictions = write_rows(tmp_path)
    command = ("study", "--plan", plan, "--tasks", tasks, "--predictions", predictions)
    command += ("--checkouts", "checkouts", "--out", "out")
    return lambda *flags: fencewalk(*command, *flags, cwd=tmp_path)


def test_a_part_with_a_model_is_refused_without_one(study):
    done = study()
    assert (done.returncode, "`claim` needs a model" in done.stderr) == (2, True)


def test_gaps_are_graded_on_the_fix_and_the_checkout_is_left_alone(study, tmp_path):
    repo = tmp_path / "checkouts/words-1/repo"
    objects = git(repo, "count-objects")
    done = study("--only", "gaps", "--task", "words-1")
    assert done.returncode == 0, done.stderr
    text = (tmp_path / "out/result.json").read_text()
    result = json.loads(text)
    assert (result["partial"], result["unfinished_parts"]) == (True, ["claim"])
    [row] = result["parts"]["gaps"]["reviews"]
    headlines = load(tmp_path / "out/gaps/words-1--org-good.json").headlines
    test = next(one.test for one in headlines if one.kind != "difference")
    assert (row["top_test"], row["holds"]) == (test.pins, test.result_on("reference") == "passed")
    assert test.result_on("reference") in ("passed", "failed")
    assert "slug(" not in text + done.stdout
    assert (git(repo, "count-objects"), git(repo, "status", "--short")) == (objects, "")


def test_one_blind_test_is_frozen_before_any_patch_runs(study, tmp_path):
    rounds = []
    while (done := study("--only", "claim", "--exchange", "exchange")).returncode == 4:
        assert not list(tmp_path.glob("out/claim/*"))
        asked = answer_exchange(tmp_path / "exchange", lambda request: REPLIES[request.role])
        rounds.append([request.role for request in asked])
        assert asked
    assert done.returncode == 0, done.stderr
    assert rounds == [["claim", *["read_diff"] * 4], ["scope"], ["match"]]
    figures = json.loads((tmp_path / "out/result.json").read_text())["parts"]["claim"]
    assert [(row["patch"], row["verdict"], row["reader"]) for row in figures["reviews"]] == [
        ("empty", "refuted", "fixed"),
        ("gold", "proven", "fixed"),
        ("org-good", "proven", "fixed"),
        ("half", "refuted", "fixed"),
    ]
    assert [row["tokens"] for row in figures["reviews"]] == [360, 240, 240, 360]
    assert figures["unfrozen_tasks"] == []
    assert "2 of 2" in done.stdout
