"""Gathers the quick evidence on each mutant: the trace, warm workers and a check of the harness."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fencewalk.languages.interface import Reach, Selection, WarmRun
from fencewalk.record.red import Red
from fencewalk.review.bench import Bench, Run, Trial, run_ids
from fencewalk.review.gaps.sidelined import mark_sidelined
from fencewalk.review.gaps.workers import run_warm
from fencewalk.review.gate.status import Harness, Observation, Reading, is_kill, read_run
from fencewalk.review.mutant import Mutant
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import JobResult
from fencewalk.text import count


def measure(
    bench: Bench, suite: Suite, mutants: Sequence[Mutant], traced: Run | None, red: Red | None
) -> None:
    if traced:
        _read_trace(bench, suite, mutants, traced)
    only_here = {t.id for t in (red.tests if red else ()) if t.cause not in ("already", "flaky")}
    mark_sidelined(suite, mutants, only_here)
    bench.progress.step(f"Trying {count(len(mutants), 'mutant')} on the tests that reach them")
    try_warm(bench, suite, {mutant: mutant.reach for mutant in mutants if mutant.reach})
    bench.progress.step("Checking that a broken file is noticed")
    _check_harness(bench, suite, mutants)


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
    unreliable = set(suite.unreliable)
    reach = suite.runner.read_trace(traced.result, [mutant.mutation for mutant in mutants])
    for mutant in mutants:
        where = reach.get(mutant.mutation)
        if where and is_sound:
            mutant.reach = where
            mutant.evidence.reached = where.elsewhere or not unreliable.issuperset(where.tests)
            if not mutant.evidence.reached:
                mutant.info.runs += run_ids([traced])
        elif where and where.reached:
            mutant.reach = replace(where, swayed_files=(), dormant_before=False)


def try_warm(bench: Bench, suite: Suite, tests: Mapping[Mutant, Reach]) -> None:
    """Runs each mutant on the given tests, in workers that have already loaded them."""
    with bench.holding_back(bench.remaining / 2):
        runs = run_warm(bench, suite, {mutant.mutation: reach for mutant, reach in tests.items()})
    bench.start_round()
    trusted = suite.trusted
    for mutant in tests:
        if not (warm := runs.get(mutant.mutation)):
            continue
        killers = tuple(repeat.test for repeat in warm.repeats if is_kill(repeat))
        selection = Selection(killers or tuple(warm.report.tests), stop_at_first_failure=True)
        enter_warm_run(bench, mutant, selection, warm)
        mutant.evidence.repeats += warm.repeats
        reaching = trusted.intersection(mutant.reach.tests if mutant.reach else ())
        if warm.report.result == "passed" and reaching and reaching <= set(warm.report.passed):
            mutant.evidence.observations.append(Observation(Reading("clean"), "reaching", False))


def enter_warm_run(bench: Bench, mutant: Mutant, selection: Selection, warm: WarmRun) -> None:
    trial = Trial(mutant.suite, "mutant", selection, tree="mutant", subject=mutant.info.id)
    run = bench.add_run(trial, warm.report, JobResult(output=warm.output, duration=warm.duration))
    run.warm = True
    mutant.info.runs.append(run.id)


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
