"""The claim's receipt and the probes' board."""

from collections import Counter

import click

from fencewalk.cli.terminal.lines import code, sentence
from fencewalk.record import Record, wording
from fencewalk.record.claim import Claim, ClaimTest
from fencewalk.record.probes import Probe
from fencewalk.record.runs import Run
from fencewalk.text import shorten, split_lines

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
    tests = [test for test in claim.existing_tests if test.state not in hidden]
    for test in sorted(tests, key=lambda test: test.state == "added")[:MAX_EXISTING_TESTS]:
        outcomes = f"{test.before or 'absent'} before, {test.after or 'absent'} after"
        sentence(f"{test.state}: {test.id} ({outcomes})", dim=test.state != "broken")
    if len(tests) > MAX_EXISTING_TESTS:
        sentence(f"… and {len(tests) - MAX_EXISTING_TESTS} more on the page.", dim=True)
    if claim.harness_changes:
        sentence(f"The change edits how tests run: {', '.join(claim.harness_changes)}.", dim=True)


def _print_probe(probe: Probe) -> None:
    origin = " The change brought it in." if probe.on_base == "passed" else ""
    sentence(f"✗ {probe.behaviour}{origin}", colour="red")
    if probe.flag:
        sentence(f"The auditor's doubt: {probe.flag}", indent=5, colour="yellow")
    if probe.fix:
        sentence(f"A verified fix by {probe.fix.model}: {probe.fix.explanation}", indent=5)
