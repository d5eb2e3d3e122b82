"""Chooses the test scope, and proves that it passes with nothing changed."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from fencewalk.errors import CannotReview
from fencewalk.languages.interface import Mutation, Project, Selection
from fencewalk.paths import is_under, relative
from fencewalk.record.setting import Note
from fencewalk.review.bench import Ran, Trial
from fencewalk.review.context import Context
from fencewalk.review.suite import Suite
from fencewalk.text import count, shorten

# Each missed mutant costs one run of the scope, so the scope must be a part of the budget.
WHOLE_SUITE_SHARE = 1 / 3
NEAREST_SHARE = 1 / 15
NEAREST_FILES = 16
_CONNECTION = re.compile(
    r"connection (refused|failed|to server)|could not connect|can't connect|ConnectionRefused"
    r"|ConnectionError|network is unreachable|name resolution|name or service not known"
    r"|\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)\b",
    re.IGNORECASE,
)
_SERVICE_HINT = (
    "Some fail on a connection. If they need a service, add --allow-network, "
    "and --pass-env NAME for each variable that they read."
)


def run_baseline(context: Context, suite: Suite, mutations: Sequence[Mutation] = ()) -> Ran | None:
    """Fills in the suite. With mutations, a traced run goes beside it, and is returned."""
    info = suite.project.info
    budget = (context.options.budget or 0) / len(context.suites)
    context.step("Running the tests unchanged")
    if info.arguments:
        info.scope = "given"
        plain, traced = _run_both(context, suite, Selection(), mutations, budget * 2)
    else:
        limit = budget * WHOLE_SUITE_SHARE
        whole = Selection(give_up_after=limit)
        plain, traced = _run_both(context, suite, whole, mutations, limit * 1.2)
        if _is_too_slow(plain) and (nearest := _nearest(context, suite, mutations, budget)):
            info.scope, info.arguments, suite.scope = "nearest", list(nearest.tests), nearest
            plain, traced = _run_both(context, suite, nearest, mutations, budget * 2)
        context.bench.ran_out |= _is_too_slow(plain)
    suite.baseline = plain.report
    suite.baseline_exit_code = plain.result.exit_code
    info.tests, info.duration = len(plain.report.passed), round(plain.result.duration, 2)
    info.failing = [test.id for test in plain.report.problems]
    _note_limits(context, suite)
    return traced


def no_footing(context: Context, suite: Suite) -> CannotReview:
    """The error for a suite that can't tell anything."""
    report, info = suite.baseline, suite.project.info
    command = suite.project.command(Selection())
    way_out = f"Make `{command}` pass, or name other tests after `--`."
    if report.problems and not report.passed:
        first = report.problems[0]
        said = shorten(": ".join(filter(None, [first.id, first.exception, first.message])), 400)
        what = f"No test passes with nothing changed. The first problem: {said}"
        way_out = (
            f"It ran on {info.runtime} ({info.found_by}); if that is the wrong environment, "
            f"activate the right one. {way_out}"
        )
    elif not report.finished:
        what = f"The test run ended early, in {report.died_in or 'its start-up'}."
    elif report.tests:
        what = f"No test passes: all {len(report.tests):,} are skipped or flaky."
    else:
        what = f"`{command}` found no tests."
        way_out = "Add a test, or name the tests after `--`."
        if not info.arguments and (files := _overlooked_tests(suite.project)):
            way_out = f"Name the files that it passes over: `fencewalk review -- {files}`."
    hint = f"\n{_SERVICE_HINT}" if _fails_on_connection(context, suite) else ""
    return CannotReview(f"{what}\n{way_out}{hint}")


def _overlooked_tests(project: Project) -> str:
    """Such as `tests.py`, which pytest collects only when it is named."""
    files = [
        relative(path, project.change.folder)
        for path in project.change.paths
        if path.endswith(project.suffixes)
        and "test" in posixpath.basename(path)
        and is_under(path, project.info.root)
        and project.role(path, project.change.read(path) or b"") == "test"
    ]
    return shlex.join(files[:NEAREST_FILES])


def _run_both(
    context: Context,
    suite: Suite,
    selection: Selection,
    mutations: Sequence[Mutation],
    timeout: float,
) -> tuple[Ran, Ran | None]:
    trials = [Trial(suite, "baseline", selection, timeout=timeout)]
    if mutations and (job := suite.project.trace_job(selection, mutations)):
        trials.append(replace(trials[0], purpose="trace", job=job))
    plain, *traced = context.bench.run(trials)
    return plain, traced[0] if traced else None


def _is_too_slow(ran: Ran) -> bool:
    report = ran.report
    gave_up = not report.finished and not report.died_in and bool(report.tests)
    return report.timed_out or gave_up


def _nearest(
    context: Context, suite: Suite, mutations: Sequence[Mutation], budget: float
) -> Selection | None:
    """The nearest test files that fit a share of the budget, or a part of the very nearest."""
    context.step("The whole suite does not fit the budget; choosing the nearest tests")
    files = suite.project.nearest_tests([file.path for file in suite.sources])[:NEAREST_FILES]
    names = sorted({name for mutation in mutations for name in mutation.symbol.split(".")})
    chosen: list[str] = []
    left = budget * NEAREST_SHARE
    size = 1
    while files and left > 0:
        sample = Selection(
            tuple(files[:size]), give_up_after=left, prefer=tuple(filter(None, names))
        )
        timeout = left * 1.5 if chosen else budget * WHOLE_SUITE_SHARE
        [ran] = context.bench.run([Trial(suite, "baseline", sample, timeout=timeout)])
        if ran.report.finished:
            chosen, files = chosen + files[:size], files[size:]
            left, size = left - ran.result.duration, size * 2
        elif chosen:
            break
        elif ran.report.passed:
            return Selection(tuple(sorted(ran.report.passed)))
        else:
            files = files[1:]
    return Selection(tuple(chosen)) if chosen else None


def _note_limits(context: Context, suite: Suite) -> None:
    info = suite.project.info
    tests = count(info.tests, "test")
    if info.scope == "nearest":
        text = (
            f"The whole suite does not fit the budget, so only the nearest {tests} ran. "
            "Raise --budget, or name the tests after `--`."
        )
        context.note(Note(topic="scope", text=text))
    elif info.scope == "given":
        text = f"Only the {tests} chosen by the arguments after `--` ran."
        context.note(Note(topic="scope", text=text))
    for note in suite.project.notes():
        context.note(note)
    if info.failing:
        hint = f" {_SERVICE_HINT}" if _fails_on_connection(context, suite) else ""
        failing = count(len(info.failing), "test or file fails", "tests or files fail")
        text = f"{failing} with no mutant, and can't catch one; first {info.failing[0]}.{hint}"
        context.note(Note(topic="tests", text=text))


def _fails_on_connection(context: Context, suite: Suite) -> bool:
    said = [f"{test.exception} {test.message}" for test in suite.baseline.problems]
    return not context.options.allow_network and any(map(_CONNECTION.search, said))
