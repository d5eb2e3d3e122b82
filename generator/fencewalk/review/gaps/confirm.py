"""Runs the whole test scope with each mutant that is still open: resumed, or in a fresh process."""

from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import replace

from fencewalk.languages.interface import Reach, Selection
from fencewalk.review.bench import Bench, Ran, Trial
from fencewalk.review.context import Case
from fencewalk.review.gaps.measure import enter_warm_run, read, try_warm, whole_scope
from fencewalk.review.gate.status import (
    MAX_FLAKY_FAILURES,
    Observation,
    Repeat,
    fails,
    holds,
    read_run,
)
from fencewalk.review.suite import Suite

# Yields the trials that it needs next, and is sent their results.
Steps = Generator[list[Trial], list[Ran], None]
CASES_PER_SLOT = 6


def run_resumed(bench: Bench, suite: Suite, cases: Sequence[Case]) -> None:
    """Runs that share their start. A test that fails in one is tried again in a warm worker."""
    scope = whole_scope(suite)
    reach = {c.mutation: c.reach for c in cases if c.reach and c.reach.dormant_before}
    if not reach:
        return
    resumed = suite.project.resume(scope, reach, suite.baseline, bench.run_jobs, bench.slots)
    bench.start_round()
    suspects = {}
    for case in cases:
        if (warm := resumed.get(case.mutation)) and (warm.report.finished or warm.output):
            enter_warm_run(bench, case, scope, warm)
            reading = read_run(warm.report, suite.baseline, suite.barred, exit_failed=False)
            case.evidence.observations.append(Observation(reading, "scope", fresh=False))
            if reading.kind == "suspect":
                suspects[case.mutation] = Reach((reading.test,))
    try_warm(bench, suite, cases, suspects)


def settle(bench: Bench, cases: Sequence[Case]) -> None:
    """Fresh processes until every status is final. A test found flaky reopens its kills."""
    for _ in range(MAX_FLAKY_FAILURES):
        _run_fresh(bench, [case for case in cases if not case.status.final], confirming=False)


def confirm(bench: Bench, cases: Sequence[Case]) -> None:
    """The last word on a survivor: on disk, in a fresh process, against the whole scope."""
    _run_fresh(bench, cases, confirming=True)
    for _ in range(MAX_FLAKY_FAILURES):
        _run_fresh(bench, [case for case in cases if _was_disturbed(case)], confirming=True)


def _was_disturbed(case: Case) -> bool:
    """By a flaky test or an overrun, so that the run is worth another try."""
    seen = case.evidence.observations
    is_flaky = bool(seen) and seen[-1].reading.test in case.suite.project.info.flaky
    return is_flaky or not case.status.final


def _run_fresh(bench: Bench, cases: Sequence[Case], *, confirming: bool) -> None:
    """A mutant that overran gets the machine to itself."""
    overran = [case for case in cases if _overruns(case)]
    _drive(bench, [_steps(case, confirming) for case in cases if not _overruns(case)])
    for case in overran:
        _drive(bench, [_steps(case, confirming)])


def _overruns(case: Case) -> int:
    return sum(seen.reading.kind == "timeout" for seen in case.evidence.observations if seen.fresh)


def _drive(bench: Bench, settlings: Sequence[Steps]) -> None:
    """A few at a time, so that each is settled before the budget ends."""
    waiting = deque(settlings)
    active: list[tuple[Steps, list[Trial]]] = []
    while waiting or active:
        while waiting and len(active) < CASES_PER_SLOT * bench.slots:
            steps = waiting.popleft()
            active.append((steps, next(steps)))
        results = iter(bench.run([trial for _, trials in active for trial in trials]))
        answered, active = active, []
        for steps, trials in answered:
            try:
                active.append((steps, steps.send([next(results) for _ in trials])))
            except StopIteration:
                continue
        if not bench.remaining:
            waiting.clear()


def _steps(case: Case, confirming: bool) -> Steps:
    suite, evidence, done = case.suite, case.evidence, _overruns(case)
    files = case.reach.enough if case.reach and not confirming else ()
    scope = replace(whole_scope(suite), tests=files or suite.scope.tests)
    trial = _with_mutant(case, scope, done)
    [ran] = yield [replace(trial, purpose="confirm") if confirming else trial]
    if ran.result.cut_short:
        return
    _enter(case, [ran])
    reading = read(suite, ran, files)
    evidence.observations.append(Observation(reading, "swayed" if files else "scope", fresh=True))
    if reading.kind != "suspect":
        return
    test = reading.test
    # First the test by itself, which is quick; then in place, as it may need its neighbours.
    for selection in (Selection((test,)), scope):
        again = yield _repeats(case, test, selection, done)
        if any(one.result.cut_short for one in again):
            return
        _enter(case, again)
        repeat = Repeat(
            test,
            fails_with=tuple(fails(test, one.report) for one in again if one.run.tree == "mutant"),
            holds_without=tuple(holds(test, one.report) for one in again if one.run.tree == "head"),
            fresh=True,
        )
        evidence.repeats.append(repeat)
        if repeat.is_kill:
            return
        if len(set(repeat.holds_without)) > 1:
            break
    # Where the mutant may be what makes it unsteady, the test keeps its other kills.
    if not (all(repeat.holds_without) and case.reach and test in case.reach.tests):
        suite.mark_flaky(test)


def _repeats(case: Case, test: str, selection: Selection, done: int) -> list[Trial]:
    """With the mutant and without. A test that never ran the line must be the more consistent."""
    is_plausible = not case.reach or case.reach.elsewhere or test in case.reach.tests
    times = 1 if is_plausible or selection.stop_at_first_failure else 3
    mutated = [_with_mutant(case, selection, done + 1 + number) for number in range(times)]
    mutated = [replace(trial, purpose="confirm") for trial in mutated]
    return mutated + [Trial(case.suite, "confirm", selection, repeat=n) for n in range(times + 1)]


def _with_mutant(case: Case, selection: Selection, repeat: int) -> Trial:
    return Trial(case.suite, "mutant", selection, case.edits, "mutant", case.mutant.id, repeat)


def _enter(case: Case, ran: Sequence[Ran]) -> None:
    case.mutant.runs = list(dict.fromkeys([*case.mutant.runs, *(one.run.id for one in ran)]))
