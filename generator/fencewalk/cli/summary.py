"""A record in a few lines: the answer, the worst findings, and what was not checked."""

import textwrap
from collections import Counter

from fencewalk.cli.terminal import code, echo, paint, sentence
from fencewalk.record import Record
from fencewalk.record.base import function_of
from fencewalk.record.claim import Claim, ClaimTest, ExistingTest
from fencewalk.record.gaps import Finding, MutantInfo, OfferedTest
from fencewalk.record.probes import Probe
from fencewalk.record.runs import RunInfo
from fencewalk.render import wording
from fencewalk.render.differences import HEADING, REWRITTEN, SORTS, Differences, opinion_on
from fencewalk.render.view import FindingView, View
from fencewalk.text import count, shorten, split_lines

_TONES = {"bad": "red", "warning": "yellow", "good": "green", "unknown": None}
MAX_FAILING = 5
MAX_DIFFERENCES = 5
MAX_NOTES = 6
MAX_OTHERS = 2
_COLOURS = {"proven": "green", "refuted": "red", "regression": "red"}
MAX_EXISTING_TESTS = 8


def print_summary(view: View) -> None:
    record, answer = view.record, view.answer
    echo()
    sentence(answer.text, indent=0, colour=_TONES[answer.tone], bold=True)
    for number, finding in enumerate(view.leading, 1):
        _print_finding(record, number, view.describe(finding))
    _print_dismissed(view)
    _print_failing(view)
    print_claim(view)
    print_board(view)
    _print_differences(view.differences)
    echo()
    if record.mutants and answer.tone != "good":
        sentence(f"{view.tally}.", indent=0)
    if view.differences.effort:
        sentence(view.differences.effort, indent=0)
    if view.others:
        sentence(f"On the page: {view.others_tally}.", indent=0)
    _print_models(record)
    _print_notes(view)


def _print_finding(record: Record, number: int, shown: FindingView) -> None:
    finding = shown.finding
    echo()
    place = paint(f"{number}. {shorten(finding.path, 300)}:{finding.line}", bold=True)
    echo(f"{place}  {paint(finding.id, dim=True)}")
    if shown.source:
        code(textwrap.dedent("\n".join(line for _, line in shown.source)))
    if shown.lines_left_out:
        code(f"… {count(shown.lines_left_out, 'more line')}")
    if shown.edit:
        _print_mutant(shown.edit)
    sentence(f"{shown.summary} {shorten(shown.witness, 600)}")
    if shown.question:
        sentence(shorten(shown.question, 600), colour="yellow")
    if shown.caveat:
        sentence(shown.caveat, dim=True)
    if shown.opinion:
        sentence(shown.opinion)
    if finding.test:
        _print_test(finding.test)
    if finding.fix:
        sentence(f"A verified fix by {finding.fix.model}: {finding.fix.explanation}")
    if finding.test or finding.probe:
        sentence(f"Add it: fencewalk apply {record.id} {finding.id}", colour="cyan")
    elif finding.mutant:
        _print_open_gap(record, finding)


def _print_open_gap(record: Record, finding: Finding) -> None:
    """With no witness, the mistake that is shown may matter less than the others."""
    others = [record.mutant(one) for one in finding.mutants if one != finding.mutant]
    edits = [one.description for one in others if one and one.status == "missed"]
    if edits:
        sentence(shorten(f"The tests also miss: {'; '.join(edits[:MAX_OTHERS])}.", 300), dim=True)
    if finding.diagnosis:
        sentence(f"No test was found. {shorten(finding.diagnosis.text, 300)}", dim=True)
    sentence(f"Write a test, and run: fencewalk check {record.id} {finding.id}", colour="cyan")


def _print_mutant(mutant: MutantInfo) -> None:
    lines = [line for line in f"{mutant.before}\n{mutant.after}".split("\n") if line.strip()]
    margin = min((len(line) - len(line.lstrip()) for line in lines), default=0)
    for text, mark, colour in ((mutant.before, "-", "red"), (mutant.after, "+", "green")):
        code(
            "\n".join(line[margin:] for line in text.split("\n")), mark=mark, colour=colour, limit=6
        )


def _print_test(test: OfferedTest) -> None:
    author = f"written by {test.model}" if test.model else "found with no model"
    sentence(f"A verified test, {author}, {wording.place_caption(test)}:", colour="green")
    code(test.code)
    sentence(f"It {wording.grid_caption(test)}.")
    if test.pins == "new" or test.result_on("head") == "failed":
        sentence(wording.pins_caption(test), colour="yellow")
    if test.private_names:
        names = ", ".join(test.private_names)
        sentence(f"It uses private names that the project's tests use too: {names}.", dim=True)


def _print_failing(view: View) -> None:
    tests = view.failing_tests
    if not tests:
        return
    echo()
    sentence("Tests that do not pass", indent=0, bold=True)
    for test in tests[:MAX_FAILING]:
        sentence(f"{shorten(test.id, 200)}: {wording.failing_caption(test)}")
    if tests[MAX_FAILING:]:
        sentence(f"… and {len(tests) - MAX_FAILING:,} more on the page.", dim=True)


def _print_dismissed(view: View) -> None:
    if view.self_dismissed:
        echo()
        sentence("Dismissed by this change itself", indent=0, bold=True)
    for finding in view.self_dismissed:
        sentence(f"{shorten(finding.path, 300)}:{finding.line} {shorten(finding.summary, 300)}")
        if finding.dismissal:
            sentence(f"Its reason: {shorten(finding.dismissal.reason, 300)}", indent=5, dim=True)


def _print_differences(found: Differences) -> None:
    if found:
        echo()
        sentence(HEADING, indent=0, bold=True)
    for row in found.rows[:MAX_DIFFERENCES]:
        sentence(shorten(row.call, 200))
        sentence(f"before: {shorten(row.before, 160)}", indent=5, dim=True)
        colour = "red" if row.now_crashes and row.sort != "intended" else None
        sentence(f"now:    {shorten(row.after, 160)}", indent=5, colour=colour)
        if row.sort != "listed" or row.judgement:
            why = f"{SORTS[row.sort]}. {row.reason} {opinion_on(row)}"
            sentence(shorten(why, 400), indent=5, dim=True)
    if found.rewritten:
        sentence(REWRITTEN)
    for test in found.rewritten[:MAX_DIFFERENCES]:
        sentence(shorten(test.test, 200), indent=5)
        sentence(f"its old version: {shorten(test.failure, 160)}", indent=7, dim=True)
    if more := len(found.rows[MAX_DIFFERENCES:]) + len(found.rewritten[MAX_DIFFERENCES:]):
        sentence(f"… and {more:,} more on the page.", dim=True)


def _print_models(record: Record) -> None:
    calls = Counter(call.model for call in record.model_calls if not call.error)
    if calls:
        costs = [call.cost for call in record.model_calls if call.cost is not None]
        cost = f", ${sum(costs):.4f}" if costs else ""
        used = ", ".join(f"{model} ({count(number, 'call')})" for model, number in calls.items())
        sentence(f"Models: {used}{cost}.", indent=0, dim=True)


def _print_notes(view: View) -> None:
    """Files left out for one reason share a line."""
    paths: dict[str, list[str]] = {}
    for note in view.notes:
        paths.setdefault(wording.note_caption(note), []).extend([note.path] if note.path else [])
    if paths:
        sentence("Not checked:", indent=0, dim=True)
    for text, named in list(paths.items())[:MAX_NOTES]:
        files = ", ".join(named[:2]) + (f" and {len(named) - 2} more" if len(named) > 2 else "")
        sentence(f"{files}: {text}" if files else text, indent=2, dim=True)
    if len(paths) > MAX_NOTES:
        sentence(f"… and {len(paths) - MAX_NOTES} more on the page.", indent=2, dim=True)


def print_claim(view: View) -> None:
    record, claim, words = view.record, view.record.claim, view.claim
    if not claim or not words:
        return
    echo()
    verdict = f"Claim: {words.label}."
    if not claim.tests and claim.verdict != "regression":
        sentence(f"{verdict} {words.rule}", indent=0, dim=True)
        _print_existing(view, claim, hidden=("added",))
        return
    sentence(verdict, indent=0, colour=_COLOURS.get(claim.verdict), bold=True)
    sentence(claim.rule)
    if claim.text.strip():
        sentence(
            f"The claim: {shorten(split_lines(claim.text.strip())[0].lstrip('# '), 160)}", dim=True
        )
    for test in claim.tests:
        _print_claim_test(record, claim, test)
    _print_existing(view, claim, hidden=())


def print_board(view: View) -> None:
    record = view.record
    if not record.board or not record.board.probes:
        return
    statuses = Counter(probe.status for probe in record.board.probes)
    tally = ", ".join(f"{label}: {statuses[key]}" for key, label in wording.PROBE_STATUSES.items())
    echo()
    sentence(f"Probes. {tally}. {view.probe_causes}", indent=0, bold=True)
    for probe in record.board.probes:
        if probe.status == "confirmed_gap":
            _print_probe(probe, view.probe_on_base(probe))


def _print_claim_test(record: Record, claim: Claim, test: ClaimTest) -> None:
    origin = wording.BASES[claim.basis] if claim.basis else ""
    sentence(f"Checked with {origin}{f' ({test.model})' if test.model else ''}:")
    code(test.source, limit=20)
    for tree, ids in (("base", test.before), ("head", test.after)):
        runs = record.runs_with(ids)
        if runs:
            results = ", ".join(run.result for run in runs)
            when = "Before" if tree == "base" else "After"
            sentence(f"{when}: {results}  ({runs[0].command})")
            _print_failure(runs[0])
    if test.doubt:
        sentence(f"Doubt: {test.doubt}", colour="yellow")


def _print_failure(run: RunInfo) -> None:
    if failure := next((test for test in run.tests if test.is_failure), None):
        sentence(shorten(f"{failure.exception}: {failure.message}", 200), indent=5, dim=True)


def _print_existing(view: View, claim: Claim, hidden: tuple[str, ...]) -> None:
    """The cases of one test function share a line, and so do edits that alter no outcome."""
    rewritten = {one.test for one in view.differences.rewritten}
    alike: dict[tuple[str, str, str], list[ExistingTest]] = {}
    for test in sorted(claim.existing_tests, key=lambda test: test.state == "added"):
        is_shown_below = test.state == "rewritten" and function_of(test.id) in rewritten
        if not (test.state in hidden or is_shown_below or _is_only_edited(test)):
            name = function_of(test.id).rpartition("::")[2]
            alike.setdefault((test.state, name, wording.existing_caption(test)), []).append(test)
    for (state, _, outcomes), tests in list(alike.items())[:MAX_EXISTING_TESTS]:
        others = f" and {len(tests) - 1} like it" if tests[1:] else ""
        sentence(
            f"{state}: {shorten(tests[0].id, 200)}{others} ({outcomes})", dim=state != "broken"
        )
    if len(alike) > MAX_EXISTING_TESTS:
        sentence(f"… and {len(alike) - MAX_EXISTING_TESTS} more on the page.", dim=True)
    if edited := list(filter(_is_only_edited, claim.existing_tests)):
        # A new row makes every case of its table an edited one.
        total = len({function_of(test.id) for test in edited})
        passing = total - len({function_of(one.id) for one in edited if one.earlier != "passed"})
        of_some = "" if passing == total else f"for {passing:,} of them, "
        too = f"; {of_some}the earlier versions pass too" if passing else ""
        counted = count(total, "other test" if alike else "test")
        sentence(f"The change edits {counted}{too}.", dim=True)
    if claim.harness_changes:
        sentence(f"The change edits how tests run: {', '.join(claim.harness_changes)}.", dim=True)


def _is_only_edited(test: ExistingTest) -> bool:
    is_quiet = not test.message and test.earlier in ("passed", "skipped", None)
    return is_quiet and (test.state, test.after) == ("rewritten", "passed")


def _print_probe(probe: Probe, on_base: str) -> None:
    sentence(f"✗ {probe.behaviour}", colour="red")
    if probe.on_base == "passed":
        sentence(on_base, indent=5)
    if probe.flag:
        sentence(f"The auditor's doubt: {probe.flag}", indent=5, colour="yellow")
    if probe.fix:
        sentence(f"A verified fix by {probe.fix.model}: {probe.fix.explanation}", indent=5)
