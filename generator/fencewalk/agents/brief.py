"""A record in a few kilobytes: the answer, and for each finding what is needed to act on it."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from fencewalk.agents.replies import (
    BriefFinding,
    Checked,
    CheckReply,
    Dismissed,
    Edit,
    Offer,
    ReviewReply,
)
from fencewalk.change.diffs import make_patch
from fencewalk.record import Record
from fencewalk.record.base import file_of
from fencewalk.record.gaps import Finding, MutantInfo
from fencewalk.render.view import FindingView, View
from fencewalk.render.wording import KINDS, note_caption
from fencewalk.review.gate.check import CLOSED, Verdict
from fencewalk.text import count, shorten, split_lines

MAX_FINDINGS = 12
MAX_OTHER_EDITS = 4
MAX_NOTES = 4
MAX_CODE_LINES = 16
MAX_TEXT = 500

_OR_DISMISS = "If no caller could ever tell the difference, dismiss it and say why."
_ADVICE = {
    "gap": f"Add a test that passes now and fails with `edit`. {_OR_DISMISS}",
    "undone": f"Add a test that fails when this is undone, as in `edit`. {_OR_DISMISS}",
    "unreached": (
        "Add a test that runs these lines, and fails with `edit`. "
        "If nothing can run them, remove them, or dismiss it and say why."
    ),
    "difference": (
        "`test` fails now: it holds what the code did before, or shows a crash of new code. If "
        "that is a mistake, mend the code and apply it. If it is meant, dismiss it and say why."
    ),
    "probe": "If the test is right, mend the code. If it is wrong, dismiss it and say why.",
}
_RED = "Make the test pass. It can't be dismissed."
_OFFERED = "A verified test is in `test`. Apply it if it asserts what is meant, or write your own."


@dataclass(frozen=True)
class Commands:
    """Spells the next commands for one review."""

    record: Record
    # Where the checkout is, if the reader is not in it.
    repo: str = ""

    def spell(self, name: str, *findings: str) -> str:
        words = ["fencewalk", name, self.record.id, *findings]
        words += ["--repo", self.repo] if self.repo else []
        return shlex.join([*words, *(self._loosening() if name == "check" else [])])

    def _loosening(self) -> list[str]:
        """`check` needs these again: no file may loosen the sandbox."""
        if not (setup := self.record.setup):
            return []
        flags = [] if setup.isolated else ["--sandbox", "copy"]
        flags += ["--allow-network"] * setup.network
        return flags + [f"--pass-env={name}" for name in setup.passed_env]


def brief_review(view: View, commands: Commands) -> ReviewReply:
    record, others = view.record, view.counted[len(view.leading) : MAX_FINDINGS]
    notes = [note for note in view.notes if note.topic not in ("file", "harmless", "lens")]
    claim = view.claim if record.claim and record.claim.tests else None
    return ReviewReply(
        id=record.id,
        answer=view.answer.text,
        status=record.status,
        claim=f"{claim.label}. {claim.rule}" if claim else "",
        findings=[
            *(whole_finding(view, finding, commands) for finding in view.leading),
            *(_mention(view.describe(finding), commands) for finding in others),
        ],
        findings_left_out=len(view.counted[MAX_FINDINGS:]),
        dismissed=[
            Dismissed(id=one.id, path=one.path, line=one.line, **one.dismissal.model_dump())
            for one in record.findings
            if one.dismissal
        ][:MAX_FINDINGS],
        not_checked=[
            shorten(f"{note.path}: " * bool(note.path) + note_caption(note), MAX_TEXT)
            for note in notes[:MAX_NOTES]
        ],
    )


def whole_finding(view: View, finding: Finding, commands: Commands) -> BriefFinding:
    shown = view.describe(finding)
    lead = view.mutants.get(finding.mutant or "")
    others = [view.mutants[one] for one in finding.mutants if one != finding.mutant]
    fix = finding.fix or (shown.probe.fix if shown.probe else None)
    is_offered = bool(lead and finding.test)
    whole = _mention(shown, commands)
    whole.symbol = lead.symbol if lead else ""
    whole.code = _code("\n".join(line for _, line in shown.source))
    whole.edit = _edit(lead) if lead else None
    whole.other_edits = list(map(in_words, others[:MAX_OTHER_EDITS]))
    whole.reached_by = [shorten(test, MAX_TEXT) for test in finding.reached_by]
    whole.test_file = _test_file(view.record, finding) if lead else ""
    whole.shown, whole.caveat = shorten(_shown(shown), MAX_TEXT), shown.caveat
    whole.test, whole.fix = _offer(shown), fix.patch if fix else ""
    whole.advice = _OFFERED if is_offered else _ADVICE.get(finding.kind, _RED)
    whole.next = commands.spell("apply" if is_offered else "check", finding.id)
    return whole


def brief_check(view: View, verdicts: Sequence[Verdict]) -> CheckReply:
    closed = sum(verdict.state in CLOSED for verdict in verdicts)
    return CheckReply(
        id=view.record.id,
        answer=_check_answer(view, verdicts, closed),
        closed=closed == len(verdicts),
        findings=[
            Checked(
                id=verdict.finding,
                state=verdict.state,
                why=verdict.why,
                test=verdict.test,
                advice=verdict.advice,
                still_missed=[in_words(view.mutants[one]) for one in verdict.still_missed],
            )
            for verdict in verdicts
        ],
    )


def in_words(mutant: MutantInfo) -> str:
    return f"line {mutant.line}: {mutant.description}"


def _check_answer(view: View, verdicts: Sequence[Verdict], closed: int) -> str:
    if not verdicts:
        return "That review has no finding to check."
    if len(verdicts) == 1:
        text = f"The finding is {'closed' if closed else 'still open'}."
    else:
        text = f"{closed} of {len(verdicts)} findings {'is' if closed == 1 else 'are'} closed."
    if rest := len({one.id for one in view.counted} - {one.finding for one in verdicts}):
        text += f" This check left out {count(rest, 'other finding')}."
    return text


def _mention(shown: FindingView, commands: Commands) -> BriefFinding:
    finding = shown.finding
    return BriefFinding(
        id=finding.id,
        kind=finding.kind,
        headline=finding.headline,
        path=finding.path,
        line=finding.line,
        summary=shorten(shown.summary, MAX_TEXT),
        next=commands.spell("finding", finding.id),
    )


def _edit(mutant: MutantInfo) -> Edit:
    before, after = _code(mutant.before), _code(mutant.after)
    return Edit(line=mutant.line, description=mutant.description, before=before, after=after)


def _code(text: str) -> str:
    lines = [line.rstrip()[:200] for line in split_lines(textwrap.dedent(text))]
    return "\n".join(lines[:MAX_CODE_LINES] + ["…"] * (len(lines) > MAX_CODE_LINES))


def _shown(shown: FindingView) -> str:
    finding = shown.finding
    if row := finding.difference:
        return f"`{row.call}`. Before: {row.before}. Now: {row.after}."
    if shown.probe:
        return shown.probe.reason
    return shown.witness or (finding.diagnosis.text if finding.diagnosis else "")


def _offer(shown: FindingView) -> Offer | None:
    if test := shown.finding.test:
        pins = test.pins if KINDS[shown.finding.kind].is_gap else None
        return Offer(path=test.path, id=test.id, patch=test.patch, pins=pins)
    if probe := shown.probe:
        source = probe.source.encode(errors="replace")
        return Offer(path=probe.path, patch=make_patch(probe.path, None, source))
    return None


def _test_file(record: Record, finding: Finding) -> str:
    """Beside a test of the line, or of the nearest line, or among the change's own tests."""
    if finding.test:
        return finding.test.path
    neighbours = [mutant for mutant in record.mutants if mutant.path == finding.path]
    neighbours.sort(key=lambda mutant: abs(mutant.line - finding.line))
    tests = [*finding.reached_by, *(test for one in neighbours for test in one.caught_by)]
    files = record.change.files if record.change else []
    own = [one.path for one in files if one.role == "test" and one.language and one.lines]
    return next(iter([*map(file_of, tests), *own]), "")
