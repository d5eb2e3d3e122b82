"""One whole review of a change with a regression, and with a difference that is meant."""

import pytest

from tests.support.projects import make_repo, review_repo

BEFORE = """
    def top(scores):
        return max(scores, default=0)

    def check_name(name):
        if not name:
            raise ValueError("A name is needed.")
        return name.title()

    def grade(score):
        return "pass" if score > 60 else "fail"
"""
AFTER = """
    def top(scores):
        return sorted(scores)[-1]

    def check_name(name):
        if name is None:
            raise ValueError("A name is needed.")
        if name == "":
            return "Nobody"
        return name.title()

    def grade(score):
        return "pass" if score >= 50 else "fail"

    def mean(scores):
        return sum(scores) / len(scores)
"""
TESTS = """
    from lib import check_name, grade, top


    def test_top():
        assert top([1, 3, 2]) == 3


    def test_name():
        assert check_name("ann") == "Ann"


    def test_grade():
        assert grade(10) == "fail"
"""
MEANT = """        assert grade(51) == "pass"


    def test_mean():
        assert mean([1, 3]) == 2
"""


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    base = {"pytest.ini": "", "lib.py": BEFORE, "test_lib.py": TESTS}
    head = {"lib.py": AFTER, "test_lib.py": TESTS.replace("grade, ", "grade, mean, ") + MEANT}
    repo = make_repo(tmp_path_factory.mktemp("differences"), base, head)
    return review_repo(repo, offline=True, skip=("claim", "probes"), budget=3000)


def suspects(record):
    return {one.difference.call: one for one in record.findings if one.kind == "difference"}


def test_a_call_that_now_crashes_leads_with_a_test_that_passes_on_the_base(record):
    finding = suspects(record)["top([])"]

    assert finding is record.headlines[0] and (finding.path, finding.line) == ("lib.py", 2)
    assert (finding.difference.before, finding.difference.after) == (
        "returns `0`",
        "raises `IndexError`",
    )
    assert "assert top([]) == 0" in finding.test.code
    assert [(cell.tree, cell.result) for cell in finding.test.grid] == [
        ("base", "passed"),
        ("head", "failed"),
    ]


def test_a_crash_of_new_code_has_a_test_that_needs_the_change(record):
    finding = suspects(record)["mean([])"]

    assert finding.difference.after == "raises `ZeroDivisionError`" and finding.line == 15
    assert (finding.test.pins, finding.test.result_on("head")) == ("new", "failed")


def test_input_that_was_refused_and_is_now_accepted_is_a_suspect(record):
    [finding] = [one for call, one in suspects(record).items() if "check_name" in call]

    assert "pytest.raises(ValueError)" in finding.test.code


def test_a_difference_that_the_changes_own_tests_show_is_only_a_row(record):
    assert not any("grade" in call for call in suspects(record))
    assert {row.sort for row in record.differences if "grade" in row.call} == {"intended"}


def test_a_gap_is_closed_unless_its_test_would_pin_a_suspect(record):
    gaps = [one for one in record.findings if one.kind != "difference"]
    written = " ".join(one.test.code for one in gaps if one.test)

    assert "grade(" in written
    assert any(one.line in (7, 8) for one in gaps) and "Nobody" not in written


def test_the_record_says_how_much_was_compared(record):
    assert record.compared.functions == ["top", "check_name", "grade"]
    assert record.compared.inputs > 10
