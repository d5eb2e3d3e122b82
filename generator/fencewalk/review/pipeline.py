"""One review, from the options to the record."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from fencewalk.errors import WaitingForReplies
from fencewalk.languages.interface import Mutation
from fencewalk.models.telemetry import span, trace
from fencewalk.record import Record
from fencewalk.record.inputs import Note
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.record.red import Red
from fencewalk.review.baseline import run_baseline, scope_notes, unusable_error
from fencewalk.review.bench import Bench, Trial
from fencewalk.review.claim.lens import check_claim
from fencewalk.review.dismissals import enter_dismissals
from fencewalk.review.gaps.lens import enter_gaps, find_gaps, mutate
from fencewalk.review.opening import open_review
from fencewalk.review.options import Options
from fencewalk.review.probes.lens import run_probes
from fencewalk.review.progress import Progress
from fencewalk.review.red import find_red
from fencewalk.review.search import changed_functions
from fencewalk.review.state import Review
from fencewalk.review.suite import Suite
from fencewalk.text import count

_STEPS = {
    "gaps": "looking for gaps in the tests",
    "witness": "the model-free witness search",
    "claim": "checking the claim",
    "probes": "probing edge cases",
}


def run_review(options: Options, progress: Progress | None = None) -> Record:
    """After Ctrl-C it returns what it had, with the status `interrupted`."""
    progress = progress or Progress()
    record = None
    try:
        with (
            trace("review", offline=options.offline, say=progress.say),
            open_review(options, progress) as review,
        ):
            record = review.record
            record.red = Red(settled=False)
            _answer(review)
    except KeyboardInterrupt:
        record = record or _unopened()
        record.status = "interrupted"
    return record


def _answer(review: Review) -> None:
    try:
        try:
            _run_lenses(review)
        except KeyboardInterrupt:
            review.record.status = "interrupted"
        enter_gaps(review)
    finally:  # No record leaves unscrubbed.
        _close(review)


def _unopened() -> Record:
    """The record of a review that was stopped while the change was still being read."""
    return Record(
        id="interrupted",
        title="A review that was stopped before any test ran",
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        red=Red(settled=False),
    )


@contextlib.contextmanager
def open_baselines(options: Options, progress: Progress | None = None) -> Iterator[Review]:
    """The sandbox, the baselines and the red tests, for a caller with runs of its own."""
    with open_review(options, progress or Progress()) as review:
        for suite in review.suites:
            _run_baseline(review, suite)
        find_red(review)
        yield review


def _run_lenses(review: Review) -> None:
    skipped, say = review.options.skip, review.bench.progress.say
    _announce_change(review)
    traces = {}
    with span("baseline"):
        for suite in review.suites:
            project = suite.project
            place = f", in {project.root}/" if project.root else ""
            say(f"Runtime  {project.runtime} ({project.found_by}), {project.runner.name}{place}")
            if project.runner.chosen:
                say(f"Command  {project.runner.chosen}")
            if traced := _run_baseline(review, suite, partial(_to_trace, review, suite)):
                traces[suite] = traced
            _announce_tests(review.bench, suite)
    with span("red"):
        find_red(review)
    if traces:
        review.bench.progress.step("Tracing the tests")
        review.traces = dict(zip(traces, review.bench.run(list(traces.values())), strict=True))
    lenses = {"gaps": find_gaps, "claim": check_claim, "probes": run_probes}
    waiting = None
    for name, lens in lenses.items():
        # Every lens gets to ask, so that one batch holds all the requests.
        try:
            if name not in skipped:
                with span(name):
                    lens(review)
        except WaitingForReplies as error:
            waiting = error
    if waiting:
        raise waiting
    _require_usable_tests(review)


def _searches(review: Review) -> bool:
    options = review.options
    return options.may_invent_inputs and not {"gaps", "witness"} & set(options.skip)


def _to_trace(review: Review, suite: Suite) -> list[Mutation]:
    """Makes the rules' mutants, and finds the changed functions."""
    mutants = [] if "gaps" in review.options.skip else mutate(review, suite)
    review.functions[suite] = changed_functions(suite) if _searches(review) else []
    entrances = [function.entrance for function in review.functions[suite]]
    return [*(mutant.mutation for mutant in mutants), *entrances]


def _run_baseline(
    review: Review, suite: Suite, to_trace: Callable[[], Sequence[Mutation]] = tuple
) -> Trial | None:
    budget = (review.options.budget or 0) / len(review.suites)
    traced = run_baseline(review.bench, suite, budget, to_trace)
    for note in scope_notes(suite):
        review.record.note(note)
    return traced


def _require_usable_tests(review: Review) -> None:
    """Last, because a test of the claim may give an answer where the project's tests give none."""
    claim, red = review.record.claim, review.record.red
    has_answer = bool(red and (red.failing or any(suite.stall for suite in review.suites)))
    if claim:
        has_answer |= claim.basis == "claim_test"
        has_answer |= claim.verdict in ("regression", "proven", "refuted")
    unusable = [suite for suite in review.suites if not suite.is_usable]
    if review.bench.ran_out:
        return
    if unusable and len(unusable) == len(review.suites) and not has_answer:
        raise unusable_error(unusable[0], review.options)
    for suite in unusable:
        text = str(unusable_error(suite, review.options)).replace("\n", " ")
        if red and red.failing:
            command = suite.runner.command(suite.scope)
            text = f"No mutant can be tried until `{command}` runs to its end and a test passes."
        review.record.note(Note(topic="tests", text=text))


def _close(review: Review) -> None:
    record = review.record
    enter_dismissals(review.change, record)
    kinds = {"regression": 0, "failing": 1, "difference": 2, "probe": 3}
    record.findings.sort(key=lambda finding: (not finding.headline, kinds.get(finding.kind, 4)))
    for finding in record.headlines[MAX_HEADLINES:]:
        finding.headline = False
    if skipped := ", ".join(_STEPS[step] for step in review.options.skip):
        review.record.note(Note(topic="lens", text=f"Turned off for this review: {skipped}."))
    if review.bench.ran_out and record.status == "complete":
        record.status = "out_of_budget"
        text = f"The budget of {review.options.budget:g} s ran out. Run again, or raise --budget."
        review.record.note(Note(topic="budget", text=text))
    record.suites = [suite.info for suite in review.suites]
    record.duration = round(review.bench.clock, 2)
    review.bench.scrubber.clean_record(record)


def _announce_change(review: Review) -> None:
    change, setup = review.change, review.record.setup
    files = count(len(change.files), "file")
    review.bench.progress.say(f"Change   {change.head_label} against {change.base_label}, {files}")
    if setup and review.suites:
        kind = setup.sandbox if setup.isolated else "plain copies, NOT isolated"
        review.bench.progress.say(f"Sandbox  {kind}, {setup.jobs} at a time")


def _announce_tests(bench: Bench, suite: Suite) -> None:
    info = suite.info
    if not suite.is_usable:
        return
    scope = {"whole": "the whole suite", "given": "as given", "nearest": "the nearest"}[info.scope]
    skipped = sum(test.outcome == "skipped" for test in suite.baseline.tests.values())
    scope += f"; {skipped:,} skipped" * bool(skipped)
    bench.progress.say(f"Tests    {info.tests:,} pass in {info.duration:.1f} s ({scope})")
