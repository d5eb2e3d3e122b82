"""The gate for a mutant: its status, from all that runs have shown of it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from fencewalk.record.base import file_of, function_of
from fencewalk.record.gaps import MutantStatus
from fencewalk.record.runs import Repeat, Report

# Which tests a run had: those that reach the mutant, the only files that it can sway, or all.
Extent = Literal["reaching", "swayed", "scope"]
# Would the tests notice a break in the mutant's file? `unloaded`: no test loads it.
Harness = Literal["unchecked", "sound", "unloaded", "shadowed", "blind"]

HARNESS_FAULTS: dict[Harness, str] = {
    "shadowed": "The tests load another copy of this file, such as an installed or built one.",
    "blind": "The tests load this file, yet pass when it is broken on purpose.",
}
MAX_FLAKY_FAILURES = 5
# One mutant can hide another. So each is in this many groups, and no two share more than one.
GROUPS_NEEDED = 2
NEVER_DIFFERED = "Wherever the tests ran it, it gave the same value as the original."


@dataclass(frozen=True)
class Reading:
    """What one run with a mutant shows, read against the baseline."""

    # `suspect` is no kill yet: the failure must repeat, and be absent without the mutant.
    kind: Literal["clean", "suspect", "invalid", "timeout", "unmeasured"]
    test: str = ""
    reason: str = ""


@dataclass(frozen=True)
class Observation:
    reading: Reading
    extent: Extent
    # With the mutant on disk, in a fresh process.
    fresh: bool


@dataclass
class Evidence:
    """All that is known of one mutant. Runs add to it, and nothing is taken out."""

    # Does a passing test or an import run its line? None without a trace that can be trusted.
    reached: bool | None = None
    # Did its value ever differ from the original's? None if the trace can't tell.
    differed: bool | None = None
    harness: Harness = "unchecked"
    observations: list[Observation] = field(default_factory=list)
    repeats: list[Repeat] = field(default_factory=list)
    # How many clean runs of the scope it has had together with other survivors.
    clean_groups: int = 0
    # A test for this code that does not pass here, and whether it may well pass for its authors.
    sidelined: str = ""
    sidelined_only_here: bool = False


@dataclass(frozen=True)
class Status:
    name: MutantStatus
    reason: str = ""
    caught_by: str = ""
    # It was seen with the mutant on disk, in a fresh process.
    confirmed: bool = False
    # No further run would change it.
    final: bool = True


def status_of(evidence: Evidence, flaky: Collection[str]) -> Status:
    """The one place where a mutant gets its status. A flaky test's failure counts for nothing."""
    for repeat in evidence.repeats:
        if is_kill(repeat) and repeat.test not in flaky:
            if repeat.never_ends:
                return Status("timeout", f"{repeat.test} never ends.")
            return Status("caught", caught_by=repeat.test, confirmed=repeat.fresh)
    if fault := HARNESS_FAULTS.get(evidence.harness):
        return Status("not_run", fault)
    if evidence.harness == "unchecked":
        return Status("not_run")
    valid = [seen for seen in evidence.observations if not _is_void(seen, flaky)]
    best = max(reversed(valid), key=_weight, default=None)
    if best and best.reading.kind != "clean":
        return _of_unclean_run(best, evidence)
    confirmed = best is not None and _weight(best) == (True, 2)
    if evidence.reached is False or evidence.harness == "unloaded":
        return _of_unreached(evidence, confirmed=confirmed)
    is_cleared = best and (best.extent != "reaching" or evidence.clean_groups >= GROUPS_NEEDED)
    if is_cleared or evidence.differed is False:
        if evidence.sidelined_only_here:
            reason = f"{evidence.sidelined} does not pass here, and might catch it."
            return Status("missed_so_far", reason)
        reason = NEVER_DIFFERED if evidence.differed is False else ""
        return Status("missed", reason, confirmed=confirmed)
    void = [seen.reading.test for seen in evidence.observations if _is_void(seen, flaky)]
    final = len(void) >= MAX_FLAKY_FAILURES
    if best:
        reason = "It passed every test that reaches it; the other tests were not run with it."
        return Status("missed_so_far", reason, final=final)
    void += [repeat.test for repeat in evidence.repeats if repeat.test in flaky]
    reason = f"{void[-1]} failed with it, but is flaky." if void else ""
    return Status("not_run", reason, final=final)


def is_kill(repeat: Repeat) -> bool:
    """The test fails again with the mutant, and passes without it."""
    return all(runs and all(runs) for runs in (repeat.fails_with, repeat.holds_without))


def _is_void(seen: Observation, flaky: Collection[str]) -> bool:
    """The run stopped at a failure that says nothing."""
    return seen.reading.kind == "suspect" and seen.reading.test in flaky


def _weight(seen: Observation) -> tuple[bool, int]:
    return seen.fresh, ("reaching", "swayed", "scope").index(seen.extent)


def _of_unclean_run(seen: Observation, evidence: Evidence) -> Status:
    reading = seen.reading
    if reading.kind == "invalid":
        return Status("invalid", reading.reason, confirmed=seen.fresh)
    if not seen.fresh:
        return Status("not_run", final=False)
    if reading.kind == "timeout":
        # On a busy machine a healthy mutant can overrun too.
        if sum(one.fresh and one.reading.kind == "timeout" for one in evidence.observations) > 1:
            return Status("timeout", confirmed=True)
        return Status(
            "not_run", "It overran its time limit once, which proves nothing.", final=False
        )
    if reading.kind == "unmeasured":
        return Status("not_run", reading.reason)
    if any(repeat.fresh and repeat.test == reading.test for repeat in evidence.repeats):
        return Status("not_run", f"{reading.test} is flaky with this mutant.")
    return Status("not_run", f"{reading.test} failed with it, and was not run again.")


def _of_unreached(evidence: Evidence, *, confirmed: bool) -> Status:
    if evidence.sidelined:
        return Status("not_run", f"{evidence.sidelined} is for this code, but does not pass here.")
    reason = "No test loads this file." if evidence.harness == "unloaded" else ""
    return Status("unreached", reason, confirmed=confirmed)


def read_run(
    report: Report,
    baseline: Report,
    unreliable: Collection[str],
    *,
    exit_failed: bool,
    files: Collection[str] = (),
) -> Reading:
    """`exit_failed`: the runner ended red where the baseline's was green. `files`: all that ran."""
    known = {error.id for error in baseline.load_errors}
    if broken := [error for error in report.load_errors if error.id not in known]:
        return Reading("invalid", reason=f"{broken[0].id} no longer loads.")
    failed = [
        test.id for test in report.failures if not _is_unreliable(test.id, baseline, unreliable)
    ]
    if checks := [test for test in failed if test not in report.failed_imports]:
        return Reading("suspect", checks[0])
    if failed:
        return Reading("invalid", reason=f"An import fails in {failed[0]}.")
    if report.timed_out:
        return Reading("timeout", report.died_in or "")
    if report.died_in and exit_failed and not _is_unreliable(report.died_in, baseline, unreliable):
        return Reading("suspect", report.died_in)
    if not report.finished:
        return Reading("unmeasured", reason="The test run ended before all its tests had run.")
    if silent := silenced(report, baseline, unreliable, files):
        return Reading("unmeasured", reason=f"{silent[0]} was skipped or did not run.")
    if exit_failed and not report.failures:
        return Reading("unmeasured", reason="The runner failed, though no test did.")
    return Reading("clean")


def silenced(
    report: Report, baseline: Report, unreliable: Collection[str], files: Collection[str] = ()
) -> list[str]:
    """The tests that passed on the baseline and came to no outcome here."""
    functions = {
        function_of(test.id) for test in report.tests.values() if test.outcome != "skipped"
    }
    return [
        test
        for test in baseline.passed
        if test not in unreliable and (not files or file_of(test) in files)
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


def _is_unreliable(test: str, baseline: Report, unreliable: Collection[str]) -> bool:
    return test in unreliable or (
        test not in baseline.tests and function_of(test) in map(function_of, unreliable)
    )
