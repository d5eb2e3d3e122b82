"""Runs the whole scope with each mutant that is still open: in groups, or by itself."""

from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import replace

from fencewalk.languages.interface import Selection
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.record.runs import Repeat
from fencewalk.review.bench import RUN_MARGIN, Bench, Run, Trial, run_ids
from fencewalk.review.gaps.forecast import announce_standing
from fencewalk.review.gaps.measure import read
from fencewalk.review.gaps.together import clear_together
from fencewalk.review.gate.status import (
    MAX_FLAKY_FAILURES,
    Observation,
    fails,
    holds,
    is_kill,
)
from fencewalk.review.mutant import Mutant
from fencewalk.review.suite import Suite
from fencewalk.text import count

# Yields the trials that it needs next, and is sent their results.
Steps = Generator[list[Trial], list[Run], None]
# In one round, a slot gets as many mutants as fit these seconds, but one at least and six at most.
ROUND_SECONDS = 20
MUTANTS_PER_SLOT = 6


def settle(bench: Bench, suite: Suite, mutants: Sequence[Mutant]) -> None:
    """Runs the scope until every status is final. A test found flaky reopens its kills."""
    survivors = [mutant for mutant in mutants if not mutant.status.final]
    if survivors:
        announce_standing(bench, suite, mutants)
    bench.progress.step(f"Running every test with {count(len(survivors), 'mutant')}")
    clear_together(bench, suite, survivors)
    with bench.saving_for(_headlines_to_confirm(mutants), suite.pace):
        for _ in range(MAX_FLAKY_FAILURES):
            _run_fresh(bench, [one for one in mutants if not one.status.final], confirming=False)
    if all(mutant.status.final for mutant in mutants):
        announce_standing(bench, suite, mutants)


def confirm(bench: Bench, mutants: Sequence[Mutant]) -> None:
    """The last word on a survivor: on disk, in a fresh process, against the whole scope."""
    _run_fresh(bench, mutants, confirming=True)
    for _ in range(MAX_FLAKY_FAILURES):
        _run_fresh(bench, [mutant for mutant in mutants if _was_disturbed(mutant)], confirming=True)


def _headlines_to_confirm(mutants: Sequence[Mutant]) -> int:
    """A few open mutants need no time saved, as settling them confirms them."""
    statuses = [mutant.status for mutant in mutants]
    if sum(not status.final for status in statuses) > MAX_HEADLINES:
        return MAX_HEADLINES
    gaps = [status for status in statuses if status.name in ("missed", "unreached")]
    return min(MAX_HEADLINES, sum(not status.confirmed for status in gaps))


def _was_disturbed(mutant: Mutant) -> bool:
    """By a flaky test or an overrun, so that the run is worth another try."""
    seen = mutant.evidence.observations
    is_flaky = bool(seen) and seen[-1].reading.test in mutant.suite.flaky
    return is_flaky or not mutant.status.final


def _run_fresh(bench: Bench, mutants: Sequence[Mutant], *, confirming: bool) -> None:
    """A mutant that overran gets the machine to itself."""
    overran = [mutant for mutant in mutants if _overruns(mutant)]
    _drive(bench, [mutant for mutant in mutants if not _overruns(mutant)], confirming)
    for mutant in overran:
        _drive(bench, [mutant], confirming)


def _overruns(mutant: Mutant) -> int:
    return sum(
        seen.reading.kind == "timeout" for seen in mutant.evidence.observations if seen.fresh
    )


def _drive(bench: Bench, mutants: Sequence[Mutant], confirming: bool) -> None:
    """A few at a time, so that each is settled before the budget ends."""
    waiting = deque(mutants)
    seconds = max([1, *(mutant.suite.pace for mutant in mutants)])
    at_once = bench.slots * max(1, min(MUTANTS_PER_SLOT, int(ROUND_SECONDS / seconds)))
    active: list[tuple[Steps, list[Trial]]] = []
    while waiting or active:
        while waiting and len(active) < at_once:
            steps = _steps(waiting[0], confirming)
            [trial] = trials = next(steps)
            is_whole = trial.selection.tests == trial.suite.scope.tests
            # A run that can't end would only take the time of later steps.
            if is_whole and not bench.has_time_for(len(active) + 1, trial.suite.pace / RUN_MARGIN):
                break
            waiting.popleft()
            active.append((steps, trials))
        if not active:
            bench.ran_out = True
            return
        with bench.counting(len(mutants) - len(waiting) - len(active), len(active), len(mutants)):
            results = bench.run_groups([trials for _, trials in active])
        answered, active = active, []
        for (steps, _), ran in zip(answered, results, strict=True):
            try:
                active.append((steps, steps.send(ran)))
            except StopIteration:
                continue
        if not bench.remaining:
            bench.ran_out |= bool(waiting)
            waiting.clear()


def _steps(mutant: Mutant, confirming: bool) -> Steps:
    suite, evidence, done = mutant.suite, mutant.evidence, _overruns(mutant)
    files = mutant.reach.swayed_files if mutant.reach and not confirming else ()
    scope = replace(suite.whole_scope, tests=files or suite.scope.tests)
    trial = _with_mutant(mutant, scope, done)
    [ran] = yield [replace(trial, purpose="confirm") if confirming else trial]
    if ran.result.cut_short:
        return
    _enter(mutant, [ran])
    reading = read(suite, ran, files)
    evidence.observations.append(Observation(reading, "swayed" if files else "scope", fresh=True))
    if reading.kind != "suspect":
        return
    test = reading.test
    # First the test by itself, which is quick; then in place, as it may need its neighbours.
    for selection in (Selection((test,)), scope):
        mutated, controls = _repeats(mutant, test, selection, done)
        again = yield [*mutated, *controls]
        if any(one.result.cut_short for one in again):
            return
        _enter(mutant, again)
        repeat = Repeat(
            test,
            fails_with=tuple(fails(test, one.report) for one in again[: len(mutated)]),
            holds_without=tuple(holds(test, one.report) for one in again[len(mutated) :]),
            fresh=True,
        )
        evidence.repeats.append(repeat)
        if is_kill(repeat):
            return
        if len(set(repeat.holds_without)) > 1:
            break
    # Where the mutant may be what makes it unsteady, the test keeps its other kills.
    if not (all(repeat.holds_without) and mutant.reach and test in mutant.reach.tests):
        suite.flaky.add(test)


def _repeats(
    mutant: Mutant, test: str, selection: Selection, done: int
) -> tuple[list[Trial], list[Trial]]:
    """With the mutant and without. A test that never ran the line must be the more consistent."""
    is_plausible = not mutant.reach or mutant.reach.elsewhere or test in mutant.reach.tests
    times = 1 if is_plausible or selection.stop_at_first_failure else 3
    mutated = [_with_mutant(mutant, selection, done + 1 + number) for number in range(times)]
    mutated = [replace(trial, purpose="confirm") for trial in mutated]
    return mutated, [Trial(mutant.suite, "confirm", selection, repeat=n) for n in range(times + 1)]


def _with_mutant(mutant: Mutant, selection: Selection, repeat: int) -> Trial:
    return Trial(mutant.suite, "mutant", selection, mutant.edits, "mutant", mutant.info.id, repeat)


def _enter(mutant: Mutant, ran: Sequence[Run]) -> None:
    mutant.info.runs = list(dict.fromkeys([*mutant.info.runs, *run_ids(ran)]))
