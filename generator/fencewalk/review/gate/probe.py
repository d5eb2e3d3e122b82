"""The gate for a probe, and for a fix of what it finds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fencewalk.record.probes import ProbeStatus
from fencewalk.record.runs import Report, RunResult, TestResult
from fencewalk.review.gate.offer import REPEATS, cell_result, passes
from fencewalk.review.gate.outcomes import (
    Ending,
    align,
    describe,
    has_passed,
    ids_in,
    is_complete,
    result_of,
    steady_ending,
)

_FAULTS: dict[Ending, str] = {
    "flaky": "It is flaky: its runs do not agree.",
    "unloaded": "It does not load: {detail}",
    "new_name": "It uses a name that does not exist: {detail}",
    "own_bug": "It has a bug of its own: {detail}",
    "skipped": "It was skipped.",
}


@dataclass(frozen=True)
class Sorted:
    status: ProbeStatus
    reason: str


def is_suspect(first: Report) -> bool:
    """Would runs like this one confirm a gap? Only then are more worth their time."""
    return sort_probe([first] * REPEATS).status == "confirmed_gap"


def sort_probe(on_change: Sequence[Report]) -> Sorted:
    if not all(map(is_complete, on_change)):
        cause = "timed out" if any(report.timed_out for report in on_change) else "did not finish"
        return Sorted("broken_test", f"A run {cause}, which is evidence of nothing.")
    reports = align(on_change)
    endings = {test: steady_ending(reports, test) for test in ids_in(reports)}
    if not endings:
        return Sorted("broken_test", "The file holds no test that ran.")
    for fault, words in _FAULTS.items():
        for test, found in endings.items():
            if found == fault:
                detail = describe(result_of(reports[0], test))
                return Sorted("broken_test", words.format(detail=detail))
    if passes(reports[0]):
        return Sorted("handled", "It ran and passed.")
    if len(reports) < REPEATS:
        return Sorted("broken_test", "It failed, but was not run three times.")
    failure = reports[0].failures[0]
    how = "on its own assertion" if failure.outcome == "failed" else "by a crash in the project"
    return Sorted("confirmed_gap", f"It fails 3 of 3 times {how}: {describe(failure)}")


def result_on_base(on_change: Report, on_base: Report) -> RunResult:
    """`failed` only if it fails there as it does on the change. Any other failure is `broken`."""
    if on_base.result != "failed":
        return cell_result(on_base)
    change, base = align([on_change, on_base])
    alike = (_is_same_failure(one, result_of(base, one.id)) for one in change.failures)
    return "failed" if any(alike) else "broken"


def _is_same_failure(after: TestResult, before: TestResult | None) -> bool:
    if before is None or before.outcome != after.outcome:
        return False
    return after.outcome == "failed" or describe(before) == describe(after)


def fix_refusal(
    probe: Sequence[Report], others: Sequence[tuple[Report, Report]], flaky: Collection[str] = ()
) -> str | None:
    """Why a fix may not be offered. `others` pair each other run with the same run under it."""
    if len(probe) < REPEATS or not all(map(passes, probe)):
        red = [result for report in probe for result in report.problems]
        return f"The test is not green with it: {describe(red[0] if red else None)}"
    for pair in others:
        without, fixed = align(pair)
        for test in without.passed:
            if test not in flaky and not has_passed(result := result_of(fixed, test)):
                return f"It breaks `{test}`: {describe(result)}"
    return None
