"""Findings as notes on lines: for a check run, for SARIF, and as a workflow's commands."""

from dataclasses import dataclass
from typing import Literal

from fencewalk.github.markup import one_line
from fencewalk.record import Record
from fencewalk.record.gaps import Finding, FindingKind
from fencewalk.text import printable

Level = Literal["notice", "warning", "failure"]

TITLES: dict[FindingKind, str] = {
    "gap": "A mistake here would go unnoticed",
    "unreached": "No test runs this code",
    "probe": "A case that the change gets wrong",
    "regression": "A test that the change breaks",
}
MAX_ANNOTATIONS = 200
# A runner drops the rest without a word.
COMMANDS_A_LEVEL = 10
_LAST_LINE = 2**31 - 1


@dataclass(frozen=True)
class Annotation:
    """The fields have the names that GitHub's API gives them."""

    path: str
    start_line: int
    end_line: int
    annotation_level: Level
    title: str
    message: str


def annotate(finding: Finding) -> Annotation:
    start = min(max(finding.line, 1), _LAST_LINE)
    sentences = [finding.summary]
    if (seen := finding.witness) and seen.call not in finding.summary:
        sentences.append(f"`{seen.call}` {seen.on_change}; with the mistake it {seen.on_mutant}.")
    sentences.append(finding.caveat)
    message = "\n".join(filter(None, (one_line(sentence, 1000) for sentence in sentences)))
    loud: Level = "failure" if finding.kind == "regression" else "warning"
    return Annotation(
        path=printable(finding.path[:1000]),
        start_line=start,
        end_line=min(max(finding.end_line, start), _LAST_LINE),
        annotation_level=loud if finding.headline else "notice",
        title=TITLES[finding.kind],
        message=message or TITLES[finding.kind],
    )


def worth_a_note(record: Record) -> list[Finding]:
    """Headlines first. A finding that may be harmless stays in the list, and off the lines."""
    rest = [one for one in record.findings if not one.headline and not _is_doubtful(one)]
    return record.headlines + rest


def annotations(record: Record) -> list[Annotation]:
    return [annotate(finding) for finding in worth_a_note(record)[:MAX_ANNOTATIONS]]


def workflow_commands(record: Record) -> str:
    """Annotations that need no token: a runner reads them from a step's output."""
    notes = annotations(record)
    lines = []
    for level, command in (("failure", "error"), ("warning", "warning"), ("notice", "notice")):
        for note in [one for one in notes if one.annotation_level == level][:COMMANDS_A_LEVEL]:
            path = _escape(note.path).replace(":", "%3A").replace(",", "%2C")
            place = f"file={path},line={note.start_line},endLine={note.end_line}"
            lines.append(f"::{command} {place},title={note.title}::{_escape(note.message)}\n")
    return "".join(lines)


def _is_doubtful(finding: Finding) -> bool:
    if finding.test or finding.witness:
        return False
    return bool(finding.diagnosis or (finding.triage and finding.triage.verdict != "real_gap"))


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
