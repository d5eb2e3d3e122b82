"""What one run with a mutant shows, read against the run without it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from fencewalk.record.ids import file_of, function_of
from fencewalk.record.runs import Report


@dataclass(frozen=True)
class Reading:
    # `suspect` is no kill yet: the failure must repeat, and be absent without the mutant.
    kind: Literal["clean", "suspect", "invalid", "timeout", "unmeasured"]
    test: str = ""
    reason: str = ""


def read_run(
    report: Report,
    baseline: Report,
    barred: Collection[str],
    *,
    exit_failed: bool,
    files: Collection[str] = (),
) -> Reading:
    """`exit_failed`: the runner ended red where the baseline's was green. `files`: all that ran."""
    known = {error.id for error in baseline.load_errors}
    if broken := [error for error in report.load_errors if error.id not in known]:
        return Reading("invalid", reason=f"{broken[0].id} no longer loads.")
    failed = [test.id for test in report.failures if not _is_barred(test.id, baseline, barred)]
    if checks := [test for test in failed if test not in report.failed_imports]:
        return Reading("suspect", checks[0])
    if failed:
        return Reading("invalid", reason=f"An import fails in {failed[0]}.")
    if report.timed_out:
        return Reading("timeout", report.died_in or "")
    if report.died_in and exit_failed and not _is_barred(report.died_in, baseline, barred):
        return Reading("suspect", report.died_in)
    if not report.finished:
        return Reading("unmeasured", reason="The test run ended before all its tests had run.")
    if silent := silenced(report, baseline, barred, files):
        return Reading("unmeasured", reason=f"{silent[0]} was skipped or did not run.")
    if exit_failed and not report.failures:
        return Reading("unmeasured", reason="The runner failed, though no test did.")
    return Reading("clean")


def silenced(
    report: Report, baseline: Report, barred: Collection[str], files: Collection[str] = ()
) -> list[str]:
    """The tests that passed on the baseline and came to no outcome here."""
    functions = {
        function_of(test.id) for test in report.tests.values() if test.outcome != "skipped"
    }
    return [
        test
        for test in baseline.passed
        if test not in barred and (not files or file_of(test) in files)
        if _is_silent(test, report, functions)
    ]


def fails(test: str, report: Report) -> bool:
    """A test whose id has a random parameter is known by its function."""
    ended_it = [report.died_in] if report.died_in and not report.timed_out else []
    failed = [failure.id for failure in report.failures] + ended_it
    if test in report.tests:
        return test in failed
    return function_of(test) in map(function_of, failed)


def holds(test: str, report: Report) -> bool:
    ran = function_of(test) in map(function_of, report.tests)
    return report.finished and ran and not fails(test, report)


def _is_silent(test: str, report: Report, functions: Collection[str]) -> bool:
    if test in report.tests:
        return report.tests[test].outcome == "skipped"
    return function_of(test) not in functions


def _is_barred(test: str, baseline: Report, barred: Collection[str]) -> bool:
    return test in barred or (
        test not in baseline.tests and function_of(test) in map(function_of, barred)
    )
