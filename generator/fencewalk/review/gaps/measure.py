"""Gathers the quick evidence on each mutant: the trace, warm workers and a check of the harness."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fencewalk.languages.interface import Reach, Selection, WarmRun
from fencewalk.record.base import file_of
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.record.red import Red
from fencewalk.review.bench import Bench, Run, Trial, run_ids
from fencewalk.review.gaps.forecast import announce_start
from fencewalk.review.gaps.ranking import most_telling_first
from fencewalk.review.gaps.sidelined import mark_sidelined
from fencewalk.review.gaps.workers import run_warm
from fencewalk.review.gate.status import Harness, Observation, Reading, is_kill, read_run
from fencewalk.review.mutant import Mutant
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import JobResult
from fencewalk.text import count

# Of the time left. Workers settle the most in a second, but one that hangs must not take it all.
WORKERS_SHARE = 0.8


def measure(
    bench: Bench, suite: Suite, mutants: Sequence[Mutant], traced: Run | None, red: Red | None
) -> None:
    if traced:
        _read_trace(bench, suite, mutants, traced)
    only_here = {t.id for t in (red.tests if red else ()) if t.cause not in ("already", "flaky")}
    mark_sidelined(suite, mutants, only_here)
    announce_start(bench, suite, mutants)
    tests = {
        mutant: replace(mutant.reach, tests=mutant.own_tests)
        for mutant in most_telling_first(mutants)
        if mutant.reach and (mutant.own_tests or _can_warm_with_no_test(suite, mutant.reach))
    }
    bench.progress.step(f"Trying {count(len(tests), 'mutant')} on the tests that reach them")
    with bench.saving_for(MAX_HEADLINES, suite.pace):
        try_warm(bench, suite, tests)
    bench.progress.step("Checking that a broken file is noticed")
    _check_harness(bench, suite, mutants)


def _can_warm_with_no_test(suite: Suite, reach: Reach) -> bool:
    return suite.runner.can_warm(replace(reach, tests=()))


def read(suite: Suite, ran: Run, files: Sequence[str] = ()) -> Reading:
    if ran.result.cut_short:
        return Reading("unmeasured")
    code = ran.result.exit_code
    exit_failed = bool(code) and (not suite.baseline_exit_code or bool(ran.report.died_in))
    return read_run(
        ran.report, suite.baseline, suite.unreliable, exit_failed=exit_failed, files=files
    )


def _read_trace(bench: Bench, suite: Suite, mutants: Sequence[Mutant], traced: Run) -> None:
    """A trace always orders tests. It shows code unreached only if it ran as the baseline did."""
    for test in {failure.id for failure in suite.baseline.failures} & {*traced.report.passed}:
        suite.flaky.add(test)
    if differing := {failure.id for failure in traced.report.failures} & suite.trusted:
        [again] = bench.run([Trial(suite, "baseline", suite.scope, repeat=1)])
        for test in differing & {failure.id for failure in again.report.failures}:
            suite.flaky.add(test)
    is_sound = read(suite, traced).kind == "clean"
    if is_sound:  # The first run may have compiled every file.
        suite.latest_duration = min(suite.duration, traced.result.duration)
    unreliable = set(suite.unreliable)
    reach = suite.runner.read_trace(traced.result, [mutant.mutation for mutant in mutants])
    for mutant in mutants:
        where = reach.get(mutant.mutation)
        if where and is_sound:
            mutant.reach = where
            mutant.evidence.reached = where.elsewhere or not unreliable.issuperset(where.tests)
            mutant.evidence.differed = None if where.differing is None else bool(where.differing)
            if not mutant.evidence.reached or mutant.evidence.differed is False:
                mutant.info.runs += run_ids([traced])
        elif where and where.reached:
            mutant.reach = replace(where, swayed_files=(), differing=None)


def try_warm(bench: Bench, suite: Suite, tests: Mapping[Mutant, Reach]) -> None:
    """Runs each mutant on the given tests, in workers that have already loaded them."""
    with bench.holding_back(bench.remaining * (1 - WORKERS_SHARE)):
        runs = run_warm(bench, suite, tests)
    bench.start_round()
    for mutant in tests:
        if not (warm := runs.get(mutant)):
            continue
        killers = tuple(repeat.test for repeat in warm.repeats if is_kill(repeat))
        selection = Selection(killers or tuple(warm.report.tests), stop_at_first_failure=True)
        trial = Trial(suite, "mutant", selection, tree="mutant", subject=mutant.info.id)
        result = JobResult(output=warm.output, duration=warm.duration)
        run = bench.add_run(trial, warm.report, result)
        run.warm = True
        mutant.info.runs.append(run.id)
        mutant.evidence.repeats += warm.repeats
        if seen := _observed(mutant, warm):
            mutant.evidence.observations.append(seen)


def _observed(mutant: Mutant, warm: WarmRun) -> Observation | None:
    suite, files = mutant.suite, mutant.reach.swayed_files if mutant.reach else ()
    if warm.fails_to_load or (warm.speaks_for_files and files):
        reading = read_run(
            warm.report, suite.baseline, suite.unreliable, exit_failed=False, files=files
        )
        if reading.kind == ("invalid" if warm.fails_to_load else "clean"):
            return Observation(reading, "swayed", False)
    reaching = suite.trusted.intersection(mutant.own_tests)
    if warm.report.result == "passed" and reaching and reaching <= set(warm.report.passed):
        return Observation(Reading("clean"), "reaching", False)
    return None


def _check_harness(bench: Bench, suite: Suite, mutants: Sequence[Mutant]) -> None:
    """Would a break in each file be noticed? A kill shows that; else a deliberate break must."""
    by_file: dict[str, list[Mutant]] = {}
    for mutant in mutants:
        by_file.setdefault(mutant.info.path, []).append(mutant)
    loaded = suite.baseline.loaded or frozenset()
    found: dict[str, Harness] = {}
    trials = {}
    for path, own in by_file.items():
        is_idle = path not in loaded and all(mutant.evidence.reached is False for mutant in own)
        if path in suite.baseline.shadowed:
            found[path] = "shadowed"
        elif is_idle or any(mutant.status.name == "caught" for mutant in own):
            found[path] = "sound"
        else:
            broken = {path: suite.project.syntax.canary(suite.change.read(path) or b"")}
            trials[path] = Trial(suite, "canary", suite.whole_scope, broken, subject=path)
    for path in _noticed_nearby(bench, suite, trials, by_file):
        found[path] = "sound"
        del trials[path]
    for path, ran in zip(trials, bench.run(list(trials.values())), strict=True):
        if ran.result.cut_short:
            found[path] = "unchecked"
        elif read(suite, ran).kind != "clean":
            found[path] = "sound"
        elif path in loaded or any(mutant.reach and mutant.reach.tests for mutant in by_file[path]):
            found[path] = "blind"
        else:
            found[path] = "unloaded"
            for mutant in by_file[path]:
                mutant.info.runs += run_ids([ran])
    for mutant in mutants:
        mutant.evidence.harness = found[mutant.info.path]


def _noticed_nearby(
    bench: Bench, suite: Suite, trials: Mapping[str, Trial], by_file: Mapping[str, list[Mutant]]
) -> list[str]:
    """One test file that runs the broken file is usually enough, and far quicker than the scope."""
    trusted, quick = suite.trusted, {}
    for path, trial in trials.items():
        reaching = (test for one in by_file[path] if one.reach for test in one.reach.tests)
        if test := next(filter(trusted.__contains__, reaching), None):
            selection = replace(trial.selection, tests=(file_of(test),))
            quick[path] = replace(trial, selection=selection)
    return [
        path
        for path, ran in zip(quick, bench.run(list(quick.values())), strict=True)
        if ran.report.load_errors and read(suite, ran).kind == "invalid"
    ]
