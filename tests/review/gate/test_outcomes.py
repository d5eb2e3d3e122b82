from dataclasses import replace

import pytest

from fencewalk.record.runs import Report, TestResult
from fencewalk.review.gate.outcomes import align, describe, ending, is_complete, result_of
from tests.support.reports import report


@pytest.mark.parametrize(
    ("run", "found"),
    [
        (report(a="passed", broken=["pkg"]), "pkg"),
        (report(broken=["other.py", "pkg/t.py"]), "pkg/t.py"),
        (report(a="passed", broken=["pk", "t.py"]), None),
        (report(broken=["conftest.py", "other.py"]), "conftest.py"),
        (report(), None),
    ],
)
def test_a_test_that_did_not_run_gets_the_error_that_kept_it_from_loading(run, found):
    result = result_of(run, "pkg/t.py::t")
    assert (result and result.id) == found


@pytest.mark.parametrize(
    ("exception", "expected"),
    [("TypeError", "new_name"), ("ImportError", "new_name"), ("AttributeError", "wrong")],
)
def test_a_name_that_is_missed_inside_the_project(exception, expected):
    result = TestResult(
        id="t", outcome="raised", exception=exception, raised_in="project", missing_name="x"
    )
    assert ending(result) == expected


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (report(), True),
        (report(finished=False), False),
        (report(finished=False, broken=["t.py"]), True),
        (report(broken=["t.py"], timed_out=True), False),
        (report(a="passed", finished=False, broken=["t.py"]), False),
        (replace(report(finished=False, broken=["t.py"]), died_in="t.py::a"), False),
    ],
)
def test_which_runs_are_accounted_for(run, expected):
    assert is_complete(run) is expected


@pytest.mark.parametrize(
    ("exception", "message", "expected"),
    [
        ("KeyError", "'a'", "KeyError: 'a'"),
        ("KeyError", "KeyError: 'a'", "KeyError: 'a'"),
        ("KeyError", "", "KeyError"),
        ("", "no such key", "no such key"),
        ("", "", "raised"),
        ("E", "assert False\n +  where False = <function f at 0x7fc7da100ee0>", "E: assert False"),
        ("E", "too dear\nassert 3 < 2", "E: too dear"),
        ("E", "Arrays differ\nMismatched: 1 / 2", "E: Arrays differ Mismatched: 1 / 2"),
        pytest.param("", "x" * 201, "x" * 199 + "…", id="long"),
    ],
)
def test_a_failure_names_its_exception_once(exception, message, expected):
    result = TestResult(id="t", outcome="raised", exception=exception, message=message)
    assert describe(result) == expected


def test_a_missing_result_is_described():
    assert describe(None) == "it did not run"


@pytest.mark.parametrize(
    ("outcomes", "worst"),
    [
        ("failed passed", "failed"),
        ("failed raised", "failed"),
        ("passed skipped", "passed"),
        ("skipped passed", "passed"),
    ],
)
def test_a_function_has_the_first_of_its_worst_results(outcomes, worst):
    first, second = outcomes.split()
    [folded] = align([report(a_1=first, a_2=second)], "t.py::a")
    expected = TestResult(id="t.py::a", outcome=worst)
    assert folded == Report(tests={"t.py::a": expected}, finished=True)
