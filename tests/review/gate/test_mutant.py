import pytest

from fencewalk.review.gate.mutant import fails, holds, read_run
from tests.support.reports import report

BASELINE = report(a="passed", b_1="passed", r_1="failed", s="skipped", broken=["old.py"])
BARRED = ["t.py::r[1]"]
GREEN = {"a": "passed", "b_1": "passed"}


@pytest.mark.parametrize(
    ("run", "exit_failed", "kind", "test"),
    [
        (report(**GREEN), False, "clean", ""),
        (report(**GREEN, r_1="failed", broken=["old.py"]), True, "clean", ""),
        (report(**GREEN, r_2="failed"), False, "clean", ""),
        (report(a="passed", b_2="passed"), False, "clean", ""),
        (report(a="failed"), True, "suspect", "t.py::a"),
        (report(a="error", b_1="failed"), True, "suspect", "t.py::a"),
        (report(a="passed", b_2="raised"), True, "suspect", "t.py::b[2]"),
        (report(**GREEN, s="failed"), True, "suspect", "t.py::s"),
        (report(a="failed", timed_out=True), False, "suspect", "t.py::a"),
        (report(finished=False, died_in="t.py::a"), True, "suspect", "t.py::a"),
        (report(finished=False, died_in="t.py::a"), False, "unmeasured", ""),
        (report(finished=False, died_in="t.py::r[1]"), True, "unmeasured", ""),
        (report(finished=False, died_in="t.py::a", timed_out=True), False, "timeout", "t.py::a"),
        (report(finished=False, timed_out=True), False, "timeout", ""),
        (report(a="failed", broken=["t.py"]), True, "invalid", ""),
        (report(a="raised", failed_imports={"t.py::a"}), True, "invalid", ""),
        (report(**GREEN, finished=False), False, "unmeasured", ""),
        (report(a="skipped", b_1="passed"), False, "unmeasured", ""),
        (report(a="passed", b_1="skipped", b_2="passed"), False, "unmeasured", ""),
        (report(a="passed", b_2="skipped"), False, "unmeasured", ""),
        (report(a="passed"), False, "unmeasured", ""),
        (report(**GREEN), True, "unmeasured", ""),
    ],
)
def test_what_a_run_with_a_mutant_shows(run, exit_failed, kind, test):
    reading = read_run(run, BASELINE, BARRED, exit_failed=exit_failed)
    assert (reading.kind, reading.test) == (kind, test)
    assert bool(reading.reason) == (kind in ("invalid", "unmeasured"))


@pytest.mark.parametrize(("files", "kind"), [(["other.py"], "clean"), (["t.py"], "unmeasured")])
def test_only_the_files_that_ran_must_account_for_their_tests(files, kind):
    assert read_run(report(), BASELINE, BARRED, exit_failed=False, files=files).kind == kind


def test_a_failing_case_bars_no_steady_case_of_its_function():
    baseline, run = report(r_1="failed", r_2="passed"), report(r_1="failed", r_2="failed")
    assert read_run(run, baseline, BARRED, exit_failed=False).test == "t.py::r[2]"


def test_a_flaky_test_need_not_come_to_an_outcome():
    assert read_run(report(b_1="passed"), BASELINE, ["t.py::a"], exit_failed=False).kind == "clean"


@pytest.mark.parametrize(
    ("run", "failed", "held"),
    [
        (report(b_1="passed"), False, True),
        (report(b_1="failed"), True, False),
        (report(b_1="passed", b_2="failed"), False, True),
        (report(b_2="failed"), True, False),
        (report(b_2="passed", a="failed"), False, True),
        (report(a="passed"), False, False),
        (report(b_1="passed", finished=False), False, False),
        (report(finished=False, died_in="t.py::b[1]"), True, False),
        (report(finished=False, died_in="t.py::b[1]", timed_out=True), False, False),
    ],
)
def test_one_test_in_a_repeat(run, failed, held):
    assert (fails("t.py::b[1]", run), holds("t.py::b[1]", run)) == (failed, held)
