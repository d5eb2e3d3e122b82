"""The claim's receipt and the probes' board."""

from collections import Counter

from fencewalk.cli.terminal.lines import code, echo, sentence
from fencewalk.record import Record
from fencewalk.record.claim import Claim, ClaimTest, ExistingTest
from fencewalk.record.ids import function_of
from fencewalk.record.probes import Probe
from fencewalk.record.runs import Run
from fencewalk.render import wording
from fencewalk.render.view import View
from fencewalk.text import count, shorten, split_lines

_COLOURS = {"proven": "green", "refuted": "red", "regression": "red"}
MAX_EXISTING_TESTS = 8


def print_claim(view: View) -> None:
    record, claim, words = view.record, view.record.claim, view.claim
    if not claim or not words:
        return
    echo()
    verdict = f"Claim: {words.label}."
    if not claim.tests and claim.verdict != "regression":
        sentence(f"{verdict} {words.rule}", indent=0, dim=True)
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


def _print_failure(run: Run) -> None:
    if failure := next((test for test in run.tests if test.is_failure), None):
        sentence(shorten(f"{failure.exception}: {failure.message}", 200), indent=5, dim=True)


def _print_existing(claim: Claim, hidden: tuple[str, ...]) -> None:
    """The cases of one test function share a line, and so do edits that alter no outcome."""
    alike: dict[tuple[str, str, str], list[ExistingTest]] = {}
    for test in sorted(claim.existing_tests, key=lambda test: test.state == "added"):
        if test.state not in hidden and not _is_only_edited(test):
            name = function_of(test.id).rpartition("::")[2]
            alike.setdefault((test.state, name, wording.existing_caption(test)), []).append(test)
    for (state, _, outcomes), tests in list(alike.items())[:MAX_EXISTING_TESTS]:
        others = f" and {len(tests) - 1} like it" if tests[1:] else ""
        sentence(f"{state}: {tests[0].id}{others} ({outcomes})", dim=state != "broken")
    if len(alike) > MAX_EXISTING_TESTS:
        sentence(f"… and {len(alike) - MAX_EXISTING_TESTS} more on the page.", dim=True)
    if edited := list(filter(_is_only_edited, claim.existing_tests)):
        passing = sum(test.earlier == "passed" for test in edited)
        of_some = "" if passing == len(edited) else f"for {passing:,} of them, "
        too = f"; {of_some}the earlier versions pass too" if passing else ""
        sentence(f"The change edits {count(len(edited), 'test')}{too}.", dim=True)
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
