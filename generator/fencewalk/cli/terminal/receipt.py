"""The claim's receipt and the probes' board."""

from collections import Counter

import click

from fencewalk.cli.terminal.lines import code, sentence
from fencewalk.record import Record
from fencewalk.record.claim import Claim, ClaimTest, ExistingTest
from fencewalk.record.ids import function_of
from fencewalk.record.probes import Probe
from fencewalk.record.runs import Run
from fencewalk.render import wording
from fencewalk.text import count, shorten, split_lines

_COLOURS = {"proven": "green", "refuted": "red", "regression": "red"}
MAX_EXISTING_TESTS = 8


def print_claim(record: Record) -> None:
    claim = record.claim
    if not claim:
        return
    click.echo()
    verdict = f"Claim: {wording.VERDICTS[claim.verdict]}."
    if not claim.tests and claim.verdict != "regression":
        sentence(f"{verdict} {claim.rule}", indent=0, dim=True)
        _print_existing(claim, hidden=("added",))
        return
    sentence(verdict, indent=0, colour=_COLOURS.get(claim.verdict), bold=True)
    sentence(claim.rule)
    if claim.text.strip():
        sentence(
            f"The claim: {shorten(split_lines(claim.text.strip())[0].lstrip('# '), 160)}", dim=True
        )
    for test in claim.tests:
        _print_claim_test(record, claim, test)
    _print_existing(claim, hidden=())


def print_board(record: Record) -> None:
    if not record.board or not record.board.probes:
        return
    statuses = Counter(probe.status for probe in record.board.probes)
    tally = ", ".join(f"{label}: {statuses[key]}" for key, label in wording.PROBE_STATUSES.items())
    click.echo()
    sentence(f"Probes. {tally}.", indent=0, bold=True)
    for probe in record.board.probes:
        if probe.status == "confirmed_gap":
            _print_probe(probe)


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


def _print_failure(run: Run) -> None:
    if failure := next((test for test in run.tests if test.is_failure), None):
        sentence(shorten(f"{failure.exception}: {failure.message}", 200), indent=5, dim=True)


def _print_existing(claim: Claim, hidden: tuple[str, ...]) -> None:
    """The cases of one test function share a line, and so do edits that alter no outcome."""
    alike: dict[tuple[str, str, str], list[ExistingTest]] = {}
    for test in sorted(claim.existing_tests, key=lambda test: test.state == "added"):
        if test.state not in hidden and not _is_only_edited(test):
            name = function_of(test.id).rpartition("::")[2]
            alike.setdefault((test.state, name, _outcomes(test)), []).append(test)
    for (state, _, outcomes), tests in list(alike.items())[:MAX_EXISTING_TESTS]:
        others = f" and {len(tests) - 1} like it" if tests[1:] else ""
        sentence(f"{state}: {tests[0].id}{others} ({outcomes})", dim=state != "broken")
    if len(alike) > MAX_EXISTING_TESTS:
        sentence(f"… and {len(alike) - MAX_EXISTING_TESTS} more on the page.", dim=True)
    if edited := sum(map(_is_only_edited, claim.existing_tests)):
        text = f"The change edits {count(edited, 'test')}; the earlier versions pass too."
        sentence(text, dim=True)
    if claim.harness_changes:
        sentence(f"The change edits how tests run: {', '.join(claim.harness_changes)}.", dim=True)


def _is_only_edited(test: ExistingTest) -> bool:
    return (test.state, test.after, test.message) == ("rewritten", "passed", "")


def _outcomes(test: ExistingTest) -> str:
    if (test.state, test.after) == ("rewritten", "passed"):
        return "its earlier version fails on the change"
    return f"{test.before or 'absent'} before, {test.after or 'absent'} after"


def _print_probe(probe: Probe) -> None:
    origin = " The change brought it in." if probe.on_base == "passed" else ""
    sentence(f"✗ {probe.behaviour}{origin}", colour="red")
    if probe.flag:
        sentence(f"The auditor's doubt: {probe.flag}", indent=5, colour="yellow")
    if probe.fix:
        sentence(f"A verified fix by {probe.fix.model}: {probe.fix.explanation}", indent=5)
