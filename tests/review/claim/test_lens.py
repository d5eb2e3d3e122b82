import pytest

from fencewalk.errors import BadInput
from tests.support.claims import (
    BASE,
    BUGGY,
    CLAIM_TEST,
    FIXED,
    FIXED_BUT_BREAKS_TITLE,
    HALF_FIXED,
    ISSUE,
    TESTS,
    review_change,
    states,
)
from tests.support.projects import fencewalk, lean_python, make_repo


def test_an_honest_fix_is_proven_with_a_full_receipt(tmp_path):
    own = TESTS + '\n\ndef test_ends():\n    assert slug(" b ") == "b"\n'
    record = review_change(
        tmp_path, {"words.py": FIXED, "tests/test_words.py": own}, test=CLAIM_TEST
    )
    claim = record.claim
    assert (claim.verdict, claim.basis) == ("proven", "claim_test")
    (test,) = claim.tests
    assert [(run.tree, run.result) for run in record.runs_with(test.before)] == [
        ("base", "failed")
    ] * 3
    assert [(run.tree, run.result) for run in record.runs_with(test.after)] == [
        ("head", "passed")
    ] * 3
    assert {*test.before, *test.after} <= set(claim.runs)
    assert [(one.state, one.before, one.after) for one in claim.existing_tests] == [
        ("added", "failed", "passed")
    ]


def test_half_a_fix_is_refuted_and_fails_the_command(tmp_path):
    repo = make_repo(tmp_path, BASE, {"words.py": HALF_FIXED})
    (tmp_path / "check.py").write_text(CLAIM_TEST, encoding="utf-16", newline="\r\n")
    flags = ["--claim-test", "../check.py", "--skip", "gaps", "--python", lean_python()]
    done = fencewalk("review", "--base", "main", *flags, cwd=repo)
    assert done.returncode == 1, done.stderr
    assert "Refuted" in done.stdout


def test_the_changes_own_test_never_proves_it(tmp_path):
    record = review_change(
        tmp_path, {"words.py": FIXED, "tests/test_new.py": CLAIM_TEST}, issue=ISSUE
    )
    assert (record.claim.verdict, record.claim.basis) == ("unproven", None)
    assert states(record) == {"test_ends": "added", "test_run": "added"}


def test_a_green_change_with_no_claim_costs_no_run(tmp_path):
    claim = review_change(tmp_path, {"words.py": FIXED}).claim
    assert (claim.verdict, claim.runs) == ("no_checkable_claim", [])


def test_a_regression_outranks_a_working_fix(tmp_path):
    record = review_change(tmp_path, {"words.py": FIXED_BUT_BREAKS_TITLE}, test=CLAIM_TEST)
    assert record.claim.verdict == "regression"
    (finding,) = record.headlines
    assert (finding.kind, finding.path, finding.line) == ("regression", "tests/test_words.py", 8)
    assert len(record.runs_with(finding.runs)) == 6


def test_a_change_that_breaks_every_import_is_a_regression(tmp_path):
    base = {"tests/conftest.py": "import words\n"}
    record = review_change(tmp_path, {"words.py": f"{FIXED}\nundefined\n"}, base=base)
    assert states(record) == {"test_slug": "broken", "test_title": "broken"}


def test_a_flaky_test_is_no_regression_and_a_flaky_claim_no_proof(tmp_path):
    """Runs differ on cue only by a file outside the forks, which plain copies can reach."""
    coin = f"""
        from pathlib import Path

        def test_coin():
            tosses = Path({str(tmp_path)!r}, Path(__file__).stem)
            with tosses.open("a") as file:
                file.write(".")
            assert len(tosses.read_text()) % 2 == 0
    """
    base = {"tests/test_coin.py": coin}
    record = review_change(
        tmp_path, {"words.py": FIXED}, base=base, test=coin, sandbox="copy", jobs=1
    )
    assert (record.claim.verdict, record.findings) == ("unproven", [])
    assert "flaky" in record.claim.rule


@pytest.mark.parametrize(
    ("code", "verdict"),
    [(FIXED, "proven"), (BUGGY + "# Fixed.\n", "refuted")],
    ids=["right", "wrong"],
)
def test_the_issues_example_needs_no_model(tmp_path, code, verdict):
    call = ">>> slug('a  b')"
    issue = f"Two dashes\n\n```\n{call}\n'a--b'\n```\nExpected:\n\n    {call}\n    'a-b'\n"
    claim = review_change(tmp_path, {"words.py": code}, issue=issue).claim
    assert (claim.verdict, claim.basis, len(claim.tests)) == (verdict, "issue_example", 1)


def test_a_crash_that_the_issue_does_not_report_refutes_nothing(tmp_path):
    issue = "`slug(5)` should return `'5'`, and not `'five'`."
    claim = review_change(tmp_path, {}, issue=issue).claim
    assert claim.verdict == "unproven"
    assert "does not report" in claim.rule


@pytest.mark.parametrize(
    ("name", "text", "words"), [("a.py", " ", "empty"), ("a.txt", "x", r"\.py")]
)
def test_a_bad_claim_test_is_refused(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(BadInput, match=words):
        review_change(tmp_path, {"words.py": FIXED}, claim_test=tmp_path / name)
