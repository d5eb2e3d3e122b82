import pytest

from fencewalk.record.runs import Report, TestResult
from fencewalk.review.gate.offer import cell_result, clash, refusal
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
    found = refusal(on_change, on_mutant)
    assert reason in found if reason else found is None


def test_a_skip_is_no_pass_in_the_grid():
    cells = [cell_result(run) for run in (PASS, FAIL, report(a="skipped"))]
    assert cells == ["passed", "failed", "unfinished"]


@pytest.mark.parametrize(
    ("own", "other", "without", "reason"),
    [
        ("passed", "passed", "passed", None),
        ("passed", "failed", "failed", None),
        ("passed", "failed", "passed", "makes `t.py::a` fail"),
        ("passed", "skipped", "passed", "makes `t.py::a` fail"),
        ("failed", "passed", "passed", "passes alone"),
        ("skipped", "failed", "failed", "passes alone"),
        (None, "passed", "passed", "passes alone"),
    ],
)
def test_a_test_must_live_among_the_others(own, other, without, reason):
    mine = {"new.py::a": TestResult(id="new.py::a", outcome=own)} if own else {}
    together = Report(tests={**report(a=other).tests, **mine}, finished=True)
    found = clash("new.py", together, report(a=without))
    assert reason in found if reason else found is None
