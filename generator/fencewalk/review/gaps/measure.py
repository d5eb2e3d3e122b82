"""Gathers the quick evidence on each mutant: the trace, warm workers and a check of the harness."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fencewalk.languages.interface import Mutation, Reach, Screened, Selection
from fencewalk.review.bench import Bench, Ran, Trial
from fencewalk.review.context import Case
from fencewalk.review.gate.status import Harness, Observation, Reading, Repeat, read_run
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Result


def whole_scope(suite: Suite) -> Selection:
    return replace(suite.scope, stop_at_first_failure=True, barred=suite.barred)


def read(suite: Suite, ran: Ran, files: Sequence[str] = ()) -> Reading:
    if ran.result.cut_short:
        return Reading("unmeasured")
    code = ran.result.exit_code
    exit_failed = bool(code) and (not suite.baseline_exit_code or bool(ran.report.died_in))
    return read_run(ran.report, suite.baseline, suite.barred, exit_failed=exit_failed, files=files)


def read_trace(bench: Bench, suite: Suite, cases: Sequence[Case], traced: Ran) -> None:
    """A trace always orders tests. It shows code unreached only if it ran as the baseline did."""
    for test in {failure.id for failure in suite.baseline.failures} & {*traced.report.passed}:
        suite.mark_flaky(test)
    if differing := {failure.id for failure in traced.report.failures} & suite.trusted:
        [again] = bench.run([Trial(suite, "baseline", suite.scope, repeat=1)])
        for test in differing & {failure.id for failure in again.report.failures}:
            suite.mark_flaky(test)
    is_sound = read(suite, traced).kind == "clean"
    barred = set(suite.barred)
    reach = suite.project.read_trace(traced.result, [case.mutation for case in cases])
    for case in cases:
        where = reach.get(case.mutation)
        if where and is_sound:
            case.reach = where
            case.evidence.reached = where.elsewhere or not barred.issuperset(where.tests)
            if not case.evidence.reached:
                case.mutant.runs.append(traced.run.id)
        elif where and where.reached:
            case.reach = replace(where, enough=(), dormant_before=False)


def try_warm(
    bench: Bench, suite: Suite, cases: Sequence[Case], tests: Mapping[Mutation, Reach]
) -> None:
    """Runs each mutant on the given tests, in workers that have already loaded them."""
    reach = {mutation: where for mutation, where in tests.items() if where.tests or where.enough}
    if not reach:
        return
    barred = set(suite.barred)
    steady = {name: test for name, test in suite.baseline.tests.items() if name not in barred}
    baseline = replace(suite.baseline, tests=steady)
    with bench.holding_back(bench.remaining / 2):
        screened = suite.project.screen(suite.scope, reach, baseline, bench.run_jobs, bench.slots)
    bench.start_round()
    for case in cases:
        if not (warm := screened.get(case.mutation)):
            continue
        selection = Selection(warm.killers or tuple(warm.report.tests), stop_at_first_failure=True)
        enter_warm_run(bench, case, selection, warm)
        case.evidence.repeats += [
            Repeat(test, (True,), (True,), fresh=False, never_ends=warm.report.timed_out)
            for test in warm.killers
        ]
        reaching = set(case.reach.tests if case.reach else ()) - barred
        if warm.report.result == "passed" and reaching and reaching <= set(warm.report.passed):
            case.evidence.observations.append(Observation(Reading("clean"), "reaching", False))


def enter_warm_run(bench: Bench, case: Case, selection: Selection, warm: Screened) -> None:
    trial = Trial(case.suite, "mutant", selection, tree="mutant", subject=case.mutant.id)
    run = bench.add_run(trial, warm.report, Result(output=warm.output, duration=warm.duration))
    run.warm = True
    case.mutant.runs.append(run.id)


def check_harness(bench: Bench, suite: Suite, cases: Sequence[Case]) -> None:
    """Would a break in each file be noticed? A kill shows that; else a deliberate break must."""
    by_file: dict[str, list[Case]] = {}
    for case in cases:
        by_file.setdefault(case.mutant.path, []).append(case)
    loaded = suite.baseline.loaded or frozenset()
    found: dict[str, Harness] = {}
    trials = {}
    for path, own in by_file.items():
        is_idle = path not in loaded and all(case.evidence.reached is False for case in own)
        if path in suite.baseline.shadowed:
            found[path] = "shadowed"
        elif is_idle or any(case.status.name == "caught" for case in own):
            found[path] = "sound"
        else:
            broken = {path: suite.project.canary(suite.project.change.read(path) or b"")}
            trials[path] = Trial(suite, "canary", whole_scope(suite), broken, subject=path)
    for path, ran in zip(trials, bench.run(list(trials.values())), strict=True):
        if ran.result.cut_short:
            found[path] = "unchecked"
        elif read(suite, ran).kind != "clean":
            found[path] = "sound"
        elif path in loaded or any(case.reach and case.reach.tests for case in by_file[path]):
            found[path] = "blind"
        else:
            found[path] = "unloaded"
            for case in by_file[path]:
                case.mutant.runs.append(ran.run.id)
    for case in cases:
        case.evidence.harness = found[case.mutant.path]
