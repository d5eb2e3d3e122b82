"""Runs a mutant on disk in a fresh process: the last word on its status."""

from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import replace

from fencewalk.languages.interface import Selection
from fencewalk.record.gaps import MutantStatus
from fencewalk.review.bench import Ran, Trial
from fencewalk.review.context import Case, Context
from fencewalk.review.gate.mutant import Reading, fails, holds, read_run
from fencewalk.review.suite import Suite

# Yields the trials that it needs next, and is sent their results.
Steps = Generator[list[Trial], list[Ran], None]
MAX_FLAKY_TESTS = 5
CASES_PER_SLOT = 6


def whole_scope(suite: Suite) -> Selection:
    return replace(suite.scope, stop_at_first_failure=True, barred=suite.barred)


def read(suite: Suite, ran: Ran, files: Sequence[str] = ()) -> Reading:
    if ran.result.cut_short:
        return Reading("unmeasured")
    code = ran.result.exit_code
    exit_failed = bool(code) and (not suite.baseline_exit_code or bool(ran.report.died_in))
    return read_run(ran.report, suite.baseline, suite.barred, exit_failed=exit_failed, files=files)


def run_fresh(context: Context, cases: Sequence[Case], *, confirming: bool = False) -> None:
    _drive(context, [_settle(case, confirming) for case in cases])
    for case in cases:
        if case.mutant.status == "timeout":  # On a busy machine a healthy mutant can overrun too.
            case.mutant.status = "not_run"
            _drive(context, [_settle(case, confirming=False, repeat=1)])


def _drive(context: Context, settlings: Sequence[Steps]) -> None:
    """A few at a time, so that each is settled before the budget ends."""
    waiting = deque(settlings)
    active: list[tuple[Steps, list[Trial]]] = []
    while waiting or active:
        while waiting and len(active) < CASES_PER_SLOT * context.bench.slots:
            steps = waiting.popleft()
            active.append((steps, next(steps)))
        results = iter(context.bench.run([trial for _, trials in active for trial in trials]))
        answered, active = active, []
        for steps, trials in answered:
            try:
                active.append((steps, steps.send([next(results) for _ in trials])))
            except StopIteration:
                continue
        if not context.bench.remaining:
            waiting.clear()


def _settle(case: Case, confirming: bool, repeat: int = 0) -> Steps:
    suite = case.suite
    files = case.reach.enough if case.reach and not confirming else ()
    for _ in range(MAX_FLAKY_TESTS):
        scope = replace(whole_scope(suite), tests=files or suite.scope.tests)
        trial = _with_mutant(case, scope, repeat)
        [ran] = yield [replace(trial, purpose="confirm") if confirming else trial]
        _enter(case, ran)
        reading = read(suite, ran, files)
        if reading.kind != "suspect":
            if not (confirming and ran.result.cut_short):
                _conclude(case, reading, on_whole_scope=not files)
            return
        # First the test by itself, which is quick; then in place, as it may need its neighbours.
        for selection in (Selection((reading.test,)), scope):
            tries = _repeats(case, reading.test, selection, repeat)
            ran_again = yield tries
            if any(one.result.cut_short for one in ran_again):
                return
            mutated = [one for one in ran_again if one.run.tree == "mutant"]
            controls = [holds(reading.test, one.report) for one in ran_again if one not in mutated]
            _enter(case, *ran_again)
            if all(controls) and all(fails(reading.test, one.report) for one in mutated):
                case.mutant.status, case.mutant.caught_by = "caught", [reading.test]
                case.mutant.confirmed, case.mutant.reason = True, ""
                return
            if any(controls) and not all(controls):
                break
        if all(controls) and case.reach and reading.test in case.reach.tests:
            # The mutant may be what makes it unsteady, so the test keeps its other kills.
            case.mutant.status = "not_run"
            case.mutant.reason = f"{reading.test} is flaky with this mutant."
            return
        suite.mark_flaky(reading.test)
    case.mutant.status, case.mutant.reason = "not_run", "Too many tests failed at random."


def _repeats(case: Case, test: str, selection: Selection, done: int) -> list[Trial]:
    """With the mutant and without. A test that never ran the line must be the more consistent."""
    is_plausible = not case.reach or case.reach.elsewhere or test in case.reach.tests
    times = 1 if is_plausible or selection.stop_at_first_failure else 3
    mutated = [_with_mutant(case, selection, done + 1 + number) for number in range(times)]
    mutated = [replace(trial, purpose="confirm") for trial in mutated]
    return mutated + [Trial(case.suite, "confirm", selection, repeat=n) for n in range(times + 1)]


def _with_mutant(case: Case, selection: Selection, repeat: int) -> Trial:
    return Trial(case.suite, "mutant", selection, case.edits, "mutant", case.mutant.id, repeat)


def _enter(case: Case, *ran: Ran) -> None:
    runs = case.mutant.runs
    runs += [one.run.id for one in ran if not one.result.cut_short and one.run.id not in runs]


def _conclude(case: Case, reading: Reading, *, on_whole_scope: bool) -> None:
    was_unreached = case.mutant.status == "unreached" or (case.reach and not case.reach.reached)
    statuses: dict[str, MutantStatus] = {
        "clean": "unreached" if was_unreached else "missed",
        "invalid": "invalid",
        "timeout": "timeout",
        "unmeasured": "not_run",
    }
    case.mutant.status, case.mutant.reason = statuses[reading.kind], reading.reason
    case.mutant.confirmed = reading.kind != "unmeasured" and on_whole_scope
