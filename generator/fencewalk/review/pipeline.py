"""One review, from the options to the record."""

import contextlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from fencewalk.errors import WaitingForReplies
from fencewalk.models.tracing import span, trace
from fencewalk.record import Record
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.record.red import Red
from fencewalk.record.setting import Note
from fencewalk.review.baseline import no_footing, run_baseline
from fencewalk.review.claim import check_claim
from fencewalk.review.context import Context
from fencewalk.review.gaps.lens import GapsLens
from fencewalk.review.opening import open_review
from fencewalk.review.options import Options, Progress
from fencewalk.review.probes import run_probes
from fencewalk.review.red import find_red
from fencewalk.review.suite import Suite
from fencewalk.text import count

_STEPS = {
    "gaps": "looking for gaps in the tests",
    "witness": "the model-free witness search",
    "claim": "checking the claim",
    "probes": "probing edge cases",
}


def review(options: Options, progress: Progress | None = None) -> Record:
    """After Ctrl-C it returns what it had, with the status `interrupted`."""
    progress = progress or Progress()
    record = None
    try:
        with (
            trace("review", offline=options.offline, say=progress.say),
            open_review(options, progress) as context,
        ):
            record = context.record
            record.red = Red(settled=False)
            _review(context)
    except KeyboardInterrupt:
        record = record or _unopened()
        record.status = "interrupted"
    return record


def _review(context: Context) -> None:
    gaps = GapsLens(context)
    try:
        try:
            _run(context, gaps)
        except KeyboardInterrupt:
            context.record.status = "interrupted"
        gaps.finish()
    finally:  # No record leaves unscrubbed.
        _close(context)


def _unopened() -> Record:
    """The record of a review that was stopped while the change was still being read."""
    return Record(
        id="interrupted",
        title="A review that was stopped before any test ran",
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        red=Red(settled=False),
    )


@contextlib.contextmanager
def open_context(options: Options, progress: Progress | None = None) -> Iterator[Context]:
    """The sandbox, the baselines and the red tests, for a caller with runs of its own."""
    with open_review(options, progress or Progress()) as context:
        for suite in context.suites:
            run_baseline(context, suite)
        find_red(context)
        yield context


def _run(context: Context, gaps: GapsLens) -> None:
    skipped = context.options.skip
    _announce_change(context)
    with span("baseline"):
        for suite in context.suites:
            _announce_project(context, suite)
            if "gaps" in skipped:
                run_baseline(context, suite)
            else:
                gaps.prepare(suite)
            _announce_estimate(context, suite, sum(case.suite is suite for case in gaps.cases))
    with span("red"):
        find_red(context)
    lenses: dict[str, Callable[[], None]] = {
        "gaps": gaps.run,
        "claim": lambda: check_claim(context),
        "probes": lambda: run_probes(context),
    }
    waiting = None
    for name, lens in lenses.items():
        # Every lens gets to ask, so that one batch holds all the requests.
        try:
            if name not in skipped:
                with span(name):
                    lens()
        except WaitingForReplies as error:
            waiting = error
    if waiting:
        raise waiting
    _require_footing(context)


def _require_footing(context: Context) -> None:
    """Last, because a test of the claim may give an answer where the project's tests give none."""
    claim, red = context.record.claim, context.record.red
    has_answer = bool(red and (red.failing or any(suite.stall for suite in context.suites)))
    if claim:
        has_answer |= claim.basis == "claim_test"
        has_answer |= claim.verdict in ("regression", "proven", "refuted")
    unusable = [suite for suite in context.suites if not suite.is_usable]
    if context.bench.ran_out:
        return
    if unusable and len(unusable) == len(context.suites) and not has_answer:
        raise no_footing(context, unusable[0])
    for suite in unusable:
        text = str(no_footing(context, suite)).replace("\n", " ")
        if red and red.failing:
            command = suite.project.command(suite.scope)
            text = f"No mutant can be tried until `{command}` runs to its end and a test passes."
        context.note(Note(topic="tests", text=text))


def _close(context: Context) -> None:
    record = context.record
    kinds = {"regression": 0, "failing": 1, "probe": 2}
    record.findings.sort(key=lambda finding: (not finding.headline, kinds.get(finding.kind, 3)))
    for finding in record.headlines[MAX_HEADLINES:]:
        finding.headline = False
    if skipped := ", ".join(_STEPS[step] for step in context.options.skip):
        context.note(Note(topic="lens", text=f"Turned off for this review: {skipped}."))
    if context.bench.ran_out and record.status == "complete":
        record.status = "out_of_budget"
        text = f"The budget of {context.options.budget:g} s ran out. Run again, or raise --budget."
        context.note(Note(topic="budget", text=text))
    record.duration = round(context.bench.clock, 2)
    context.bench.scrubber.clean_record(record)


def _announce_change(context: Context) -> None:
    change, setup = context.change, context.record.setup
    files = count(len(change.files), "file")
    context.say(f"Change   {change.head_label} against {change.base_label}, {files}")
    if setup and context.suites:
        kind = setup.sandbox if setup.isolated else "plain copies, NOT isolated"
        context.say(f"Sandbox  {kind}, {setup.jobs} at a time")


def _announce_project(context: Context, suite: Suite) -> None:
    info = suite.project.info
    place = f", in {info.root}/" if info.root else ""
    context.say(f"Runtime  {info.runtime} ({info.found_by}), {info.runner}{place}")


def _announce_estimate(context: Context, suite: Suite, mutants: int) -> None:
    info, bench = suite.project.info, context.bench
    if not suite.is_usable:
        return
    scope = {"whole": "the whole suite", "given": "as given", "nearest": "the nearest"}[info.scope]
    context.say(f"Tests    {info.tests:,} pass in {info.duration:.1f} s ({scope})")
    if mutants:
        # About one mutant in four outlives the warm workers and costs a whole run.
        seconds = min(bench.remaining, info.duration * (2 + mutants / 4 / bench.slots))
        context.say(f"Mutants  {mutants:,} to try, in about {max(1, round(seconds))} s")
