"""Gives each mutant its status: by the trace, then warm workers, then fresh processes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fencewalk.languages.interface import Mutation, Reach, Screened, Selection
from fencewalk.record.setting import Note
from fencewalk.review.bench import Ran, Trial
from fencewalk.review.context import Case, Context
from fencewalk.review.gaps.families import rank_of
from fencewalk.review.gaps.fresh import read, run_fresh, whole_scope
from fencewalk.review.gate.mutant import read_run
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Result
from fencewalk.text import count


def measure(context: Context, suite: Suite, cases: Sequence[Case], traced: Ran | None) -> None:
    if traced:
        _read_trace(context, suite, cases, traced)
    _screen(context, suite, cases, {case.mutation: case.reach for case in cases if case.reach})
    trusted_files = _check_harness(context, suite, cases)
    open_cases = [
        case
        for case in cases
        if case.mutant.status == "not_run" and case.mutant.path in trusted_files
    ]
    _screen(context, suite, open_cases, _resume(context, suite, open_cases))
    open_cases = [case for case in open_cases if case.mutant.status == "not_run"]
    context.step(f"Running {count(len(open_cases), 'mutant')} in fresh processes")
    run_fresh(context, _most_telling_first(open_cases))
    # A test that turned out flaky loses the kills that it was given earlier.
    flaky = suite.project.info.flaky
    while doubted := [case for case in cases if set(case.mutant.caught_by) & set(flaky)]:
        for case in doubted:
            case.mutant.status, case.mutant.caught_by = "not_run", []
        run_fresh(context, doubted)


def _read_trace(context: Context, suite: Suite, cases: Sequence[Case], traced: Ran) -> None:
    """A trace always orders tests. It shows code unreached only if it ran as the baseline did."""
    for test in {failure.id for failure in suite.baseline.failures} & {*traced.report.passed}:
        suite.mark_flaky(test)
    if differing := {failure.id for failure in traced.report.failures} & suite.trusted:
        [again] = context.bench.run([Trial(suite, "baseline", suite.scope, repeat=1)])
        for test in differing & {failure.id for failure in again.report.failures}:
            suite.mark_flaky(test)
    is_sound = read(suite, traced).kind == "clean"
    reach = suite.project.read_trace(traced.result, [case.mutation for case in cases])
    for case in cases:
        case.reach = reach.get(case.mutation)
        if case.reach and not is_sound:
            ordering = replace(case.reach, enough=(), dormant_before=False)
            case.reach = ordering if case.reach.reached else None
        elif case.reach and not case.reach.reached:
            case.mutant.status = "unreached"
            case.mutant.runs.append(traced.run.id)


def _screen(
    context: Context, suite: Suite, cases: Sequence[Case], tests: Mapping[Mutation, Reach]
) -> None:
    bench = context.bench
    reach = {mutation: where for mutation, where in tests.items() if where.tests or where.enough}
    if not reach:
        return
    context.step(f"Trying {count(len(reach), 'mutant')} on the tests that reach them")
    steady = {name: test for name, test in suite.baseline.tests.items() if name not in suite.barred}
    baseline = replace(suite.baseline, tests=steady)
    with bench.holding_back(bench.remaining / 2):
        screened = suite.project.screen(suite.scope, reach, baseline, bench.run_jobs, bench.slots)
    bench.start_round()
    for case in cases:
        if not (warm := screened.get(case.mutation)):
            continue
        selection = Selection(warm.killers or tuple(warm.report.tests), stop_at_first_failure=True)
        _enter(context, case, selection, warm)
        if warm.killers and warm.report.timed_out:
            case.mutant.status, case.mutant.reason = "timeout", f"{warm.killers[0]} never ends."
        elif warm.killers:
            case.mutant.status, case.mutant.caught_by = "caught", list(warm.killers)


def _resume(context: Context, suite: Suite, cases: Sequence[Case]) -> dict[Mutation, Reach]:
    """Only a clean run counts here. Returns the tests that failed, as leads for a warm worker."""
    bench, scope = context.bench, whole_scope(suite)
    reach = {c.mutation: c.reach for c in cases if c.reach and c.reach.dormant_before}
    if not reach:
        return {}
    context.step(f"Running every test with {count(len(reach), 'mutant')}")
    resumed = suite.project.resume(scope, reach, suite.baseline, bench.run_jobs, bench.slots)
    bench.start_round()
    leads = {}
    for case in cases:
        if (warm := resumed.get(case.mutation)) and (warm.report.finished or warm.output):
            _enter(context, case, scope, warm)
            reading = read_run(warm.report, suite.baseline, suite.barred, exit_failed=False)
            if reading.kind == "clean":
                case.mutant.status = "missed"
            elif reading.kind == "suspect":
                leads[case.mutation] = Reach((reading.test,))
    return leads


def _enter(context: Context, case: Case, selection: Selection, warm: Screened) -> None:
    trial = Trial(case.suite, "mutant", selection, tree="mutant", subject=case.mutant.id)
    result = Result(output=warm.output, duration=warm.duration)
    run = context.bench.add_run(trial, warm.report, result)
    run.warm = True
    case.mutant.runs.append(run.id)


def _check_harness(context: Context, suite: Suite, cases: Sequence[Case]) -> set[str]:
    """The files in which a break is noticed. A kill shows that; else a deliberate break must."""
    by_file: dict[str, list[Case]] = {}
    for case in cases:
        by_file.setdefault(case.mutant.path, []).append(case)
    trusted, trials = set(), []
    for path, own in by_file.items():
        statuses = {case.mutant.status for case in own}
        if path in suite.baseline.shadowed:
            _distrust(
                context,
                own,
                "The tests load another copy of this file, such as an installed or built one.",
            )
        elif "caught" in statuses:
            trusted.add(path)
        elif statuses != {"unreached"} or path in (suite.baseline.loaded or ()):
            broken = {path: suite.project.canary(context.change.read(path) or b"")}
            trials.append(Trial(suite, "canary", whole_scope(suite), broken, subject=path))
    context.step("Checking that a broken file is noticed")
    for trial, ran in zip(trials, context.bench.run(trials), strict=True):
        path = trial.subject or ""
        if ran.result.cut_short:
            _distrust(context, by_file[path], "")
        elif read(suite, ran).kind != "clean":
            trusted.add(path)
        elif path in (suite.baseline.loaded or ()) or any(
            c.reach and c.reach.tests for c in by_file[path]
        ):
            _distrust(
                context,
                by_file[path],
                "The tests load this file, yet pass when it is broken on purpose.",
            )
        else:
            for case in by_file[path]:
                case.mutant.status, case.mutant.reason = "unreached", "No test loads this file."
                case.mutant.runs.append(ran.run.id)
    return trusted


def _distrust(context: Context, cases: Sequence[Case], reason: str) -> None:
    for case in cases:
        if case.mutant.status in ("not_run", "unreached"):
            case.mutant.status, case.mutant.reason = "not_run", reason
    if reason:
        context.note(Note(topic="file", text=f"Not measured. {reason}", path=cases[0].mutant.path))


def _most_telling_first(cases: Sequence[Case]) -> list[Case]:
    """If the budget ends early, every line should have had its turn."""
    turns: Counter[tuple[str, int]] = Counter()
    keyed = []
    for case in sorted(cases, key=lambda case: rank_of(case.mutant)):
        line = (case.mutant.path, case.mutant.line)
        turns[line] += 1
        keyed.append((turns[line], case))
    return [case for _, case in sorted(keyed, key=lambda pair: pair[0])]
