"""The gate for a test that is offered to close a gap."""

from collections.abc import Sequence

from fencewalk.record.base import file_of
from fencewalk.record.runs import Report, RunResult

REPEATS = 3
# How many other machines an offered test is told that it runs on.
MACHINES = 2


def passes(report: Report) -> bool:
    """Only an explicit pass counts: not a skip, an empty file or a run that died."""
    return report.result == "passed" and 0 < len(report.passed) == len(report.tests)


def fails_in_body(report: Report) -> bool:
    outcomes = {test.outcome for test in report.failures}
    return report.finished and report.result == "failed" and "error" not in outcomes


def cell_result(report: Report) -> RunResult:
    return "unfinished" if report.result == "passed" and not passes(report) else report.result


def refusal(on_change: Sequence[Report], on_mutant: Report) -> str | None:
    """Why a test may not be offered, or None if it may."""
    passed = sum(passes(report) for report in on_change)
    if passed < max(REPEATS, len(on_change)):
        return f"It passes on the change in {passed} of {len(on_change)} runs; it must in all 3."
    if on_mutant.result == "passed":
        return "It does not fail on the mutant."
    if not fails_in_body(on_mutant):
        return "On the mutant it does not fail inside its own body."
    return None


def could_not_load(report: Report) -> bool:
    """Code that is told of another platform or version may ask for what is not installed here."""
    problems = report.problems
    return bool(report.load_errors) or (bool(problems) and all(p.missing_name for p in problems))


def fails_its_check(report: Report) -> bool:
    return any(test.outcome == "failed" for test in report.failures)


def clash(path: str, together: Report, without: Report) -> str | None:
    """Why the test in `path` can't live among others, from their runs with it and without it."""
    if broken := set(without.passed) - set(together.passed):
        return f"It leaves something behind that makes `{min(broken)}` fail."
    own = [test for test in together.tests.values() if file_of(test.id) == path]
    if not own or any(test.outcome != "passed" for test in own):
        return "It passes alone, but not among the project's tests."
    return None
