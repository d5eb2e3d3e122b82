"""The gate for a test that does not pass on the change: whose doing is that?"""

from collections.abc import Sequence
from dataclasses import dataclass

from fencewalk.record.red import Cause
from fencewalk.record.runs import CaseResult, Report
from fencewalk.review.gate.cases import align, has_failed, has_passed, is_complete, result_of
from fencewalk.review.gate.environment import Lack
from fencewalk.review.gate.offer import REPEATS

# A new test has no earlier time to go by. One that runs for less than this may only be slow.
NEW_TEST_PATIENCE = 30


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A test that failed in the baseline, with the runs made to explain that."""

    result: CaseResult
    # The baseline comes first.
    on_change: Sequence[Report]
    on_base: Sequence[Report] = ()
    # The change adds its file, or edits its text.
    is_own: bool = False
    lack: Lack | None = None


@dataclass(frozen=True, kw_only=True)
class Stall:
    """A run of the change that reached its time limit long after a test had last ended."""

    # The test that was running; None if the tests were still loading, or were over.
    test: str | None
    seconds: float
    is_own: bool = False
    # That test alone, or else the scope. On the change it gets several times what the base took.
    on_base: Sequence[Report] = ()
    on_change: Sequence[Report] = ()


def cause_of_failure(failure: Failure) -> Cause:
    """`unsettled` asks for more runs."""
    test = failure.result.id
    reports = align([*failure.on_change, *failure.on_base], test)
    results = [result_of(report, test) for report in reports]
    after, before = results[: len(failure.on_change)], results[len(failure.on_change) :]
    passes = sum(map(has_passed, before))
    if failure.lack and failure.lack.is_certain:
        return "environment"
    if any(map(has_passed, after)) or (passes and any(map(has_failed, before))):
        return "flaky"
    if not (any(before) or any(map(is_complete, failure.on_base))):
        return "unsettled"
    if failure.lack and not passes:
        return "environment"
    old = next(filter(has_failed, before), None)
    if old and (not failure.is_own or _fails_alike(old, failure.result)):
        return "already"
    if sum(map(has_failed, after)) < REPEATS:
        return "unsettled"
    if failure.is_own or not passes:
        return "new"
    return "broken" if passes >= REPEATS else "unsettled"


def cause_of_stall(stall: Stall) -> Cause | None:
    """None where nothing says that the change is at fault: the tests may simply be slow."""
    if not stall.on_base or not all(report.finished for report in stall.on_base):
        return None
    if stall.test and not any(report.tests for report in stall.on_base):
        return "new" if stall.seconds >= NEW_TEST_PATIENCE else "unsettled"
    if any(map(is_complete, stall.on_change)):
        return None
    timeouts = 1 + sum(report.timed_out for report in stall.on_change)
    if timeouts < REPEATS:
        return "unsettled"
    return "new" if stall.is_own else "hangs"


def _fails_alike(old: CaseResult, new: CaseResult) -> bool:
    return (old.exception, old.message) == (new.exception, new.message)
