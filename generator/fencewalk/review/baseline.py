"""Chooses the test scope, and runs it on the change with no mutant."""

import posixpath
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from fencewalk.errors import CannotReview
from fencewalk.languages.bodies import Bodies
from fencewalk.languages.interface import Mutation, Project, Selection
from fencewalk.paths import is_under, relative
from fencewalk.record.base import file_of, function_of
from fencewalk.record.inputs import Note
from fencewalk.record.runs import Report
from fencewalk.review.bench import Bench, Run, Trial, reports, run_ids
from fencewalk.review.comparison import Comparison
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.gate.red import Stall, cause_of_stall, how_to_pass
from fencewalk.review.options import Options
from fencewalk.review.suite import TIMEOUT_FACTOR, TIMEOUT_FLOOR, Suite
from fencewalk.review.withheld import Surroundings
from fencewalk.text import count, shorten

# Each missed mutant costs one run of the scope, so the scope must be a part of the budget.
WHOLE_SUITE_SHARE = 1 / 3
NEAREST_SHARE = 1 / 15
NEAREST_FILES = 16
# A scope that can't be narrowed gets this much of what is left. The rest is to explain a hang.
LAST_SCOPE_SHARE = 3 / 4
# A run that spends this much of its time without a test ending may be stuck, and not just slow.
STALL_SHARE = 1 / 4
NAMED_VARIABLES = 8


def run_baseline(
    bench: Bench, suite: Suite, budget: float, mutate: Callable[[], Sequence[Mutation]] = tuple
) -> Trial | None:
    """Fills in the suite, and calls `mutate` while the tests run.

    Returns the traced run of those mutations, which has begun if a slot was free.
    """
    bench.progress.step("Running the tests unchanged")
    limit = budget * WHOLE_SUITE_SHARE
    first = Trial(suite, "baseline", Selection(give_up_after=limit), timeout=limit * 1.2)
    if suite.runner.arguments:
        first = Trial(suite, "baseline", Selection(), timeout=_last_limit(bench))
    bench.start_early(first)
    mutations = mutate()
    plain, traced = _run_beside_trace(bench, first, mutations)
    if suite.runner.arguments:
        bench.ran_out |= plain.report.timed_out and not suite.stall
    else:
        if _is_too_slow(suite, plain) and (
            nearest := _nearest(bench, suite, mutations, budget, plain.report)
        ):
            suite.scope = nearest
            bench.start_round()
            second = Trial(suite, "baseline", nearest, timeout=_last_limit(bench))
            bench.start_early(second)
            plain, traced = _run_beside_trace(bench, second, mutations)
        bench.ran_out |= _is_too_slow(suite, plain)
    suite.baseline, suite.baseline_exit_code = plain.report, plain.result.exit_code
    suite.duration = round(plain.result.duration, 2)
    return traced if plain.report.finished else None


def unusable_error(suite: Suite, options: Options) -> CannotReview:
    """The error for a suite that can't tell anything."""
    report, info = suite.baseline, suite.info
    command = suite.runner.command(Selection())
    other = "If the tests run in another way, give that with --test-command."
    way_out = f"Make `{command}` pass, or name other tests after `--`. {other}"
    if report.problems and not report.passed:
        first = report.problems[0]
        said = shorten(": ".join(filter(None, [first.id, first.exception, first.message])), 400)
        what = f"No test passes with nothing changed. The first problem: {said}"
        way_out = (
            f"It ran on {info.runtime} ({info.found_by}); if that is the wrong environment, "
            f"activate the right one or name it with --python. {way_out}"
        )
    elif not report.finished:
        what = f"The test run ended early, in {report.died_in or 'its start-up'}."
    elif report.tests:
        what = f"No test passes: all {len(report.tests):,} are skipped or flaky."
    else:
        what = f"`{command}` found no tests."
        way_out = f"Add a test, or name the tests after `--`. {other}"
        if not info.arguments and (files := _overlooked_tests(suite.project)):
            way_out = f"Name the files that it passes over: `fencewalk review -- {files}`."
    return CannotReview("\n".join([what, *_environment_hints(suite, options), way_out]))


def _environment_hints(suite: Suite, options: Options) -> list[str]:
    """Where no test starts, the error seldom names the variable that would have avoided it."""
    surroundings = Surroundings(suite.project, options)
    results = [*suite.baseline.load_errors, *suite.baseline.tests.values()]
    lacks = filter(None, map(surroundings.lack_of, results))
    hints = list(dict.fromkeys(f"The tests need {one.need}. {one.remedy}".strip() for one in lacks))
    names = [name for name in surroundings.set_up_variables() if f"`{name}`" not in str(hints)]
    if results and names:
        shown = ", ".join(names[:NAMED_VARIABLES])
        way = how_to_pass(names if len(names) == 1 else ["NAME"])
        hints.append(f"The test set-up reads {shown}, not set here. Is a variable needed? {way}")
    return hints


def _overlooked_tests(project: Project) -> str:
    """Test files that a runner collects only when they are named."""
    files = [
        relative(path, project.change.folder)
        for path in project.change.paths
        if project.speaks(path)
        and "test" in posixpath.basename(path)
        and is_under(path, project.root)
        and project.language.role(path, project.change.read(path) or b"") == "test"
    ]
    return shlex.join(files[:NEAREST_FILES])


def _run_beside_trace(
    bench: Bench, trial: Trial, mutations: Sequence[Mutation]
) -> tuple[Run, Trial | None]:
    suite, traced, trials = trial.suite, None, [trial]
    if mutations and (job := suite.runner.trace_job(trial.selection, mutations)):
        traced = replace(trial, purpose="trace", job=job)
        # With one slot the trace waits its turn, so that a hang is sat through only once.
        if bench.slots > 1 and not bench.start_early(traced):
            trials.append(traced)
    plain = bench.run(trials)[0]
    suite.baseline_runs = run_ids([plain])
    _check_for_hang(bench, suite, plain)
    return plain, traced


def _last_limit(bench: Bench) -> float:
    return max(TIMEOUT_FLOOR, bench.remaining * LAST_SCOPE_SHARE)


def _check_for_hang(bench: Bench, suite: Suite, ran: Run) -> None:
    """Sets `suite.stall` if the run timed out on something that the base gets through quickly."""
    report, duration = ran.report, ran.result.duration
    seconds = duration - sum(test.duration for test in report.tests.values())
    if not (report.timed_out and suite.change.files and seconds > duration * STALL_SHARE):
        return
    bench.progress.step("The tests are stuck; trying the same on the base")
    comparison = Comparison(bench, suite)
    tests = [function_of(report.died_in)] if report.died_in else None
    before = comparison.on_base(tests, [0], seconds / 2)
    stall = Stall(
        test=report.died_in,
        seconds=seconds,
        is_own=Bodies(suite.change).is_edited(report.died_in or ""),
        on_base=reports(before) or [Report(finished=True)],
    )
    after: list[Run] = []
    if before and cause_of_stall(stall) == "unsettled":
        limit = TIMEOUT_FLOOR + TIMEOUT_FACTOR * before[0].result.duration
        after = comparison.on_change(tests, range(1, REPEATS), limit)
        stall = replace(stall, on_change=reports(after))
    if cause_of_stall(stall):
        suite.stall = stall
        suite.baseline_runs += run_ids([*before, *after])


def _is_too_slow(suite: Suite, ran: Run) -> bool:
    report = ran.report
    gave_up = not report.finished and not report.died_in and bool(report.tests)
    return not suite.stall and (report.timed_out or gave_up)


def _nearest(
    bench: Bench, suite: Suite, mutations: Sequence[Mutation], budget: float, so_far: Report
) -> Selection | None:
    """The nearest test files that fit a share of the budget, or a part of the very nearest.

    The test files that the change edits, and those seen to fail `so_far`, are always among them.
    """
    bench.progress.step("The whole suite does not fit the budget; choosing the nearest tests")
    every = suite.runner.nearest_tests([file.path for file in suite.sources])
    wanted = {file.path for file in suite.change.files}
    wanted |= {file_of(problem.id) for problem in so_far.problems}
    required = [path for path in every if path in wanted]
    files = [*required, *(path for path in every[:NEAREST_FILES] if path not in wanted)]
    names = sorted({name for mutation in mutations for name in mutation.symbol.split(".")})
    chosen: list[str] = []
    left = budget * NEAREST_SHARE
    size = len(required) or 1
    while files and left > 0:
        sample = Selection(
            tuple(files[:size]), give_up_after=left, prefer=tuple(filter(None, names))
        )
        timeout = left * 1.5 if chosen else budget * WHOLE_SUITE_SHARE
        [ran] = bench.run([Trial(suite, "baseline", sample, timeout=timeout)])
        if ran.report.finished:
            chosen, files = chosen + files[:size], files[size:]
            left, size = left - ran.result.duration, size * 2
        elif chosen or required:
            return Selection(tuple(chosen or required))
        elif ran.report.passed:
            return Selection(tuple(sorted(ran.report.tests)))
        else:
            files = files[1:]
    return Selection(tuple(chosen)) if chosen else None


def scope_notes(suite: Suite) -> list[Note]:
    """Which of the project's tests and test commands did not run."""
    tests = count(len(suite.baseline.passed), "test")
    texts = {
        "nearest": f"The whole suite does not fit the budget, so only the nearest {tests} ran. "
        "Raise --budget, or name the tests after `--`.",
        "given": f"Only the {tests} chosen by the arguments after `--` ran.",
    }
    text = texts.get(suite.info.scope) if suite.baseline.passed else None
    return [*([Note(topic="scope", text=text)] if text else []), *suite.runner.notes()]
