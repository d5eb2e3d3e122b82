import pytest

from fencewalk.errors import BadInput
from fencewalk.record import save
from fencewalk.record.migrations import new_file_patch
from fencewalk.review.options import Options
from fencewalk.review.verify import verify
from tests.support.claims import BUGGY, CLAIM_TEST, FIXED, review_change
from tests.support.projects import fencewalk, git, lean_python
from tests.support.records import claim_record, failed_record


def objections(record, repo):
    checks = verify(record, Options(repo=repo, python=lean_python()))
    return [check.objection for check in checks if check.objection]


def test_a_receipt_holds_without_its_branch_until_it_is_forged(tmp_path):
    record = review_change(tmp_path, {"words.py": FIXED}, test=CLAIM_TEST)
    save(record, tmp_path / "run.json")
    # As for a record of the demo: the base is not here, but among the examples.
    repo = tmp_path / ".fencewalk/examples/project"
    repo.parent.mkdir(parents=True)
    git(tmp_path, "clone", "-q", "--no-local", "--single-branch", "-b", "main", "project", repo)

    done = fencewalk("verify", "run.json", "--python", lean_python(), cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "holds  The verdict is Proven" in done.stdout

    record.change.diff = ""
    (objection,) = objections(record, repo)
    assert objection.startswith("It is now Refuted.")


@pytest.mark.usefixtures("short_search")
def test_a_gap_holds_until_its_mutant_is_one_that_the_tests_catch(tmp_path, monkeypatch):
    monkeypatch.setattr("fencewalk.review.search.MAX_FUNCTIONS", 0)
    code = BUGGY.replace("text.title()", "text.title() if len(text) < 9 else text")
    record = review_change(tmp_path, {"words.py": code}, skip=("claim", "probes"))
    record.findings = [next(finding for finding in record.findings if finding.test)]
    assert objections(record, tmp_path / "project") == []

    caught = next(mutant for mutant in record.mutants if mutant.status == "caught")
    record.findings[0].mutant = caught.id
    test = record.findings[0].test
    test.path = test.id = "tests/test_idle.py"
    test.patch = new_file_patch(test.path, "def test_it():\n    assert True\n")
    assert objections(record, tmp_path / "project") == [
        "`tests/test_words.py::test_title` notices it.",
        "It does not fail on the mutant.",
    ]


def test_what_cannot_be_verified_says_why(tmp_path):
    with pytest.raises(BadInput, match="git fetch origin"):
        objections(claim_record("proven"), tmp_path)
    with pytest.raises(BadInput, match="no evidence"):
        objections(failed_record(), tmp_path)
