"""A small project with a known bug, and outcomes made by hand, for the claim and probes lenses."""

from fencewalk.record.runs import Report, TestResult
from tests.support.projects import make_repo, review_repo, write_files

BUGGY = """
def slug(text):
    return text.lower().replace(" ", "-")


def title(text):
    return text.title()
"""
FIXED = BUGGY.replace('text.lower().replace(" ", "-")', '"-".join(text.lower().split())')
HALF_FIXED = BUGGY.replace("text.lower()", "text.strip().lower()")
FIXED_BUT_BREAKS_TITLE = FIXED.replace("text.title()", "text.capitalize()")
TESTS = """
from words import slug, title


def test_slug():
    assert slug("A b") == "a-b"


def test_title():
    assert title("a b") == "A B"
"""
BASE = {"words.py": BUGGY, "tests/test_words.py": TESTS, "pytest.ini": "[pytest]\npythonpath = .\n"}
ISSUE = (
    "slug keeps stray spaces\n\nSpaces at the ends should vanish, and a run should be one dash.\n"
)
CLAIM_TEST = """\
from words import slug


def test_ends():
    assert slug(" a ") == "a"


def test_run():
    assert slug("a  b") == "a-b"
"""
FORCE_GREEN = """
import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


def review_change(tmp_path, head, *, base=None, test=None, issue=None, message="Change", **options):
    """Reviews `head` on top of the buggy project, by default with the claim lens alone."""
    repo = make_repo(tmp_path, BASE | (base or {}), head, message)
    for name, file, text in (("claim_test", "check.py", test), ("issue", "issue.md", issue)):
        if text is not None:
            write_files(tmp_path, {file: text})
            options[name] = tmp_path / file
    return review_repo(repo, **{"base": "main", "skip": ("gaps", "probes"), **options})


def states(record):
    return {test.id.partition("::")[2]: test.state for test in record.claim.existing_tests}


RESULTS = {
    "pass": {"outcome": "passed"},
    "fail": {"outcome": "failed", "exception": "AssertionError", "message": "assert 1 == 2"},
    "skip": {"outcome": "skipped"},
    "crash": {"outcome": "raised", "exception": "KeyError", "raised_in": "project"},
    "crash2": {"outcome": "raised", "exception": "OSError", "raised_in": "project"},
    "warns": {"outcome": "raised", "exception": "FutureWarning", "raised_in": "project"},
    "bug": {"outcome": "raised", "exception": "IndexError", "raised_in": "test"},
    "name": {"outcome": "raised", "missing_name": "new", "raised_in": "test"},
    "none_attribute": {"outcome": "raised", "missing_name": "x", "raised_in": "project"},
    "no_import": {"outcome": "error", "missing_name": "old"},
    "setup": {"outcome": "error", "exception": "OSError"},
}
WHOLE_RUNS = {
    "timeout": Report(timed_out=True),
    "died": Report(),
    "empty": Report(finished=True),
    "syntax": Report(load_errors=(TestResult(id="t.py", outcome="error"),), finished=True),
    "import": Report(
        load_errors=(TestResult(id="t.py", outcome="error", missing_name="new"),), finished=True
    ),
}


def result(word, test="t.py::t0"):
    return TestResult(id=test, **RESULTS[word]) if word else None


def report(words):
    """ "fail+pass" is a run of two tests."""
    if words in WHOLE_RUNS:
        return WHOLE_RUNS[words]
    results = [result(word, f"t.py::t{index}") for index, word in enumerate(words.split("+"))]
    return Report(tests={one.id: one for one in results}, finished=True)


def runs(text):
    """ "fail pass fail" is three runs, and "fail" is three alike."""
    words = text.split()
    return [report(one) for one in (words * 3 if len(words) == 1 else words)]
