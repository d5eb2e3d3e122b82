"""One view of a record, from which the terminal, Markdown, GitHub and the site take their words."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from fencewalk.record import Record
from fencewalk.record.base import function_of
from fencewalk.record.claim import Claim
from fencewalk.record.gaps import Finding, MutantInfo
from fencewalk.record.inputs import Note
from fencewalk.record.probes import Fix, Probe
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.record.red import FailingTest
from fencewalk.record.runs import Tree
from fencewalk.render.answer import Facts, FailOn, answer, exit_status
from fencewalk.render.differences import QUESTION, differences_of, opinion_on
from fencewalk.render.wording import (
    BASES,
    CAUSES,
    KINDS,
    STATUSES,
    VERDICTS,
    Kind,
    Tone,
    difference_summary,
    triage_caption,
)
from fencewalk.text import count, split_lines

MAX_SOURCE_LINES = 12
_FAILS_BEFORE = "It fails before the change too."
# Notes that weaken the answer come first, and those that only list a file come last.
_NOTE_RANKS = {"unmeasured": 0, "environment": 0, "file": 2, "harmless": 2}


@dataclass(frozen=True)
class FindingView:
    """A finding's words, and the code to show with them."""

    finding: Finding
    kind: Kind
    label: str
    """The kind's title, or why the finding does not count."""
    tone: Tone
    summary: str
    caveat: str
    """All that qualifies the summary: doubts, and evidence that it does no harm."""
    witness: str
    """What a caller sees, unless the summary says so."""
    edit: MutantInfo | None
    """The mistake to show, where one mistake is the point."""
    source: list[tuple[int, str]]
    """Its first lines, each with its number. Empty where the edit shows them."""
    lines_left_out: int
    probe: Probe | None
    question: str
    """For a difference: why it is suspect, and whether it was meant."""
    opinion: str
    """A model's, with its name and how far its three votes agree."""
    fix: Fix | None


@dataclass(frozen=True)
class ClaimView:
    label: str
    rule: str
    basis: str = ""


class View:
    def __init__(self, record: Record) -> None:
        self.record = record
        self._facts = Facts(record)
        self.answer = answer(self._facts)
        self.statuses = self._facts.statuses
        self.mutants = {mutant.id: mutant for mutant in record.mutants}
        self.probes = {probe.id: probe for probe in record.board.probes} if record.board else {}
        ranked = sorted(
            record.findings,
            key=lambda one: (
                bool(one.harmless),
                not KINDS[one.kind].is_red,
                not one.headline,
                one.kind != "difference",
            ),
        )
        self.counted = [finding for finding in ranked if not finding.harmless]
        """Worst first."""
        room = max(MAX_HEADLINES, sum(finding.headline for finding in self.counted))
        self.leading = self.counted[:room]
        """The headlines, filled up with the next findings that count, so that none is hidden."""
        self.others = ranked[len(self.leading) :]
        self.self_dismissed = self._facts.self_dismissed
        """The change's author must not get the last word unseen, so every output lists these."""
        self.differences = differences_of(record)

    def exit_status(self, fail_on: FailOn) -> int:
        return exit_status(self._facts, fail_on)

    @property
    def is_green(self) -> bool:
        """The project's tests ran, and all of them pass."""
        facts = self._facts
        has_tests = any(suite.tests for suite in self.record.suites)
        return has_tests and not (facts.is_red or facts.is_red_open or facts.failing_tests)

    @property
    def tally(self) -> str:
        """Such as "14 mutants: 12 caught, 2 missed"."""
        statuses = self.statuses
        parts = [f"{statuses[key]:,} {word}" for key, word in STATUSES.items() if statuses[key]]
        return f"{count(statuses.total(), 'mutant')}: {', '.join(parts)}" if parts else "no mutants"

    @property
    def others_tally(self) -> str:
        """Such as "2 more findings and 1 harmless finding". Empty if all of them lead."""
        words = Counter(_excuse(finding) or "more" for finding in self.others)
        return " and ".join(count(number, f"{word} finding") for word, number in words.items())

    @property
    def probe_causes(self) -> str:
        """Why the answer counts fewer cases than the board has failing probes, if it does."""
        failing = sum(probe.status == "confirmed_gap" for probe in self.probes.values())
        causes = sum(finding.kind == "probe" for finding in self.record.findings)
        if not 0 < causes < failing:
            return ""
        cause, case = count(causes, "cause"), count(causes, "case")
        return f"The {failing:,} probes that fail have {cause}, so they count as {case}."

    @property
    def failing_tests(self) -> list[FailingTest]:
        """The red ones first."""
        tests = self.record.red.tests if self.record.red else []
        return sorted(tests, key=lambda test: list(CAUSES).index(test.cause))

    @property
    def notes(self) -> list[Note]:
        return sorted(self.record.not_checked, key=lambda note: _NOTE_RANKS.get(note.topic, 1))

    @property
    def claim(self) -> ClaimView | None:
        claim = self.record.claim
        if not claim:
            return None
        if claim.verdict == "no_checkable_claim" and (shown := _shown_by(claim)):
            rule = "To have a stated claim checked too, pass --issue or --claim-test."
            return ClaimView(shown, rule)
        basis = f"Checked with {BASES[claim.basis]}." if claim.basis else ""
        return ClaimView(VERDICTS[claim.verdict], claim.rule, basis)

    def describe(self, finding: Finding) -> FindingView:
        kind, mutant = KINDS[finding.kind], self.mutants.get(finding.mutant or "")
        probe, difference = self.probes.get(finding.probe or ""), finding.difference
        is_block = finding.kind == "unreached" or not mutant
        source = self._source(finding, mutant) if is_block else []
        tone: Tone = "warning" if kind.is_gap or difference else "bad"
        return FindingView(
            finding=finding,
            kind=kind,
            label=_excuse(finding).capitalize() or kind.title,
            tone=tone if finding.headline and not finding.harmless else "unknown",
            summary=self._summary(finding),
            caveat=self._caveat(finding, mutant, probe),
            witness=_witness(finding),
            edit=mutant if not source or finding.test else None,
            source=source[:MAX_SOURCE_LINES],
            lines_left_out=len(source[MAX_SOURCE_LINES:]),
            probe=probe,
            question=f"{difference.reason} {QUESTION}".strip() if difference else "",
            opinion=opinion_on(difference) if difference else _triage(finding),
            fix=finding.fix or (probe.fix if probe else None),
        )

    def probe_on_base(self, probe: Probe) -> str:
        """What a failing probe did before the change."""
        if probe.on_base == "passed":
            return "It passes before the change, so the change brought this in."
        # In older records `failed` may also be a crash that does not happen on the change.
        crashes_otherwise = self._crashes(probe, "base") - self._crashes(probe, "head")
        if probe.on_base == "broken" or crashes_otherwise:
            error = f" On the base it stops with: {probe.base_error}" if probe.base_error else ""
            return f"It needs the new code, so it says nothing of the code before it.{error}"
        if probe.on_base == "failed":
            return _FAILS_BEFORE
        return "It did not finish before the change." if probe.on_base else ""

    def _crashes(self, probe: Probe, tree: Tree) -> set[str]:
        runs = [run for run in self.record.runs_with(probe.runs) if run.tree == tree]
        return {test.exception for run in runs for test in run.tests if test.outcome == "raised"}

    def _summary(self, finding: Finding) -> str:
        idle = self._facts.idle_tests if finding.kind == "undone" else ""
        return f"{finding.summary.rstrip('.')}, and {idle}." if idle else finding.summary

    def _caveat(self, finding: Finding, mutant: MutantInfo | None, probe: Probe | None) -> str:
        caveat = finding.caveat
        if probe:
            # Older records have that sentence in the caveat, also where the base only crashed.
            caveat = f"{self.probe_on_base(probe)} {caveat.replace(_FAILS_BEFORE, '')}"
        if finding.harmless:
            caveat = f"Not counted: {finding.harmless} {caveat}"
        elif mutant and not (caveat or finding.headline or mutant.confirmed):
            caveat = "Not confirmed in a fresh process."
        return " ".join(caveat.split())

    def _source(self, finding: Finding, mutant: MutantInfo | None) -> list[tuple[int, str]]:
        first = max(finding.line, 1)
        lines = self._head_lines.get(finding.path, [])[first - 1 : max(finding.end_line, first)]
        if not lines and mutant:
            first, lines = mutant.line, split_lines(mutant.before)
        return [(number, line.rstrip()) for number, line in enumerate(lines, first)]

    @cached_property
    def _head_lines(self) -> dict[str, list[str]]:
        files = self.record.change.files if self.record.change else []
        return {file.path: split_lines(file.head_text or "") for file in files}


def _excuse(finding: Finding) -> str:
    return "dismissed" if finding.dismissal else "harmless" if finding.harmless else ""


def _triage(finding: Finding) -> str:
    if not (triage := finding.triage):
        return ""
    return f"Triage by {triage.model} ({triage_caption(triage)}): {triage.explanation}"


def _witness(finding: Finding) -> str:
    if finding.difference and finding.difference.call not in finding.summary:
        return difference_summary(finding.difference)
    seen = finding.witness
    if not seen or seen.call in finding.summary:
        return ""
    return f"`{seen.call}` {seen.on_change}; with the mistake it {seen.on_mutant}."


def _shown_by(claim: Claim) -> str:
    """Says so if the change's own tests fail without it. Cases of one test count as one."""
    telling = claim.telling_tests
    if not telling:
        return ""
    own = telling + [test for test in claim.existing_tests if test.state == "added"]
    some, total = (len({function_of(test.id) for test in tests}) for tests in (telling, own))
    noun = "new test" if all(test.state == "added" for test in own) else "new or rewritten test"
    if some < total:
        subject = f"{some:,} of the change's {count(total, noun)}"
    else:
        subject = f"The change's {count(total, noun) if total > 1 else noun}"
    fail, succeed = ("fails", "passes") if some == 1 else ("fail", "pass")
    return f"{subject} {fail} before it and {succeed} after it"
