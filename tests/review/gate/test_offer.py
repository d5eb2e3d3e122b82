import pytest

from fencewalk.review.gate.offer import (
    cell_result,
    clash,
    only,
    passes,
    refusal_of_difference,
    refusal_on_change,
    refusal_on_mutant,
)
from tests.support.reports import report

PASS, FAIL = report(a="passed"), report(a="failed")


@pytest.mark.parametrize(
    ("on_change", "on_mutant", "reason"),
    [
        ([PASS] * 3, FAIL, None),
        ([PASS] * 3, report(a="raised"), None),
        ([PASS] * 2, FAIL, "2 of 2"),
        ([PASS, FAIL, PASS], FAIL, "2 of 3"),
        ([PASS, PASS, PASS, FAIL], FAIL, "3 of 4"),
        ([report()] * 3, FAIL, "0 of 3"),
        ([report(a="passed", b="skipped")] * 3, FAIL, "0 of 3"),
        ([report(a="passed", finished=False)] * 3, FAIL, "0 of 3"),
        ([PASS] * 3, PASS, "does not fail on the mutant"),
        ([PASS] * 3, report(a="error"), "own body"),
        ([PASS] * 3, report(broken=["t.py"]), "own body"),
        ([PASS] * 3, report(a="failed", finished=False), "own body"),
        ([PASS] * 3, report(timed_out=True), "own body"),
    ],
)
def test_which_tests_may_be_offered(on_change, on_mutant, reason):
    found = refusal_on_change(on_change) or refusal_on_mutant(on_mutant)
    assert reason in found.reason if reason else found is None


def test_a_skip_is_no_pass_in_the_grid():
    cells = [cell_result(run) for run in (PASS, FAIL, report(a="skipped"))]
    assert cells == ["passed", "failed", "unfinished"]


@pytest.mark.parametrize(
    ("on_change", "cause"),
    [
        ([FAIL, report(a="raised"), FAIL], None),
        ([FAIL] * 2, "flaky"),
        ([FAIL, PASS, FAIL], "flaky"),
        ([PASS] * 3, "not_caught"),
        ([report(a="error")] * 3, "outside_body"),
        ([report(broken=["t.py"])] * 3, "outside_body"),
        ([report(timed_out=True)] * 3, "outside_body"),
    ],
)
def test_which_tests_show_a_difference(on_change, cause):
    found = refusal_of_difference(on_change)
    assert (found and found.cause) == cause


def test_a_report_of_a_whole_file_is_narrowed_to_one_test():
    whole = report(a_1="passed", a_2="passed", b="failed", broken=["other.py"])
    assert passes(only(whole, "t.py::a")) and not passes(only(whole, "t.py::b"))
    assert only(whole, "other.py::a").result == "broken"
    assert not passes(only(PASS, "t.py::absent"))


@pytest.mark.parametrize(
    ("other", "without", "clashes"),
    [
        ("passed", "passed", False),
        ("failed", "failed", False),
        ("failed", "passed", True),
        ("skipped", "passed", True),
    ],
)
def test_a_test_must_live_among_the_others(other, without, clashes):
    assert bool(clash(report(a=other), report(a=without))) == clashes
