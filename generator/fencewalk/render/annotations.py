"""Findings as notes on lines: for a check run, for SARIF, and as a workflow's commands."""

from dataclasses import dataclass
from typing import Literal

from fencewalk.render.markup import one_line
from fencewalk.render.view import FindingView, View
from fencewalk.text import printable

Level = Literal["notice", "warning", "failure"]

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


def annotate(shown: FindingView) -> Annotation:
    finding = shown.finding
    start = min(max(finding.line, 1), _LAST_LINE)
    sentences = [shown.summary, shown.witness, shown.caveat]
    message = "\n".join(filter(None, (one_line(sentence, 1000) for sentence in sentences)))
    level: Level = "warning" if finding.headline else "notice"
    return Annotation(
        path=printable(finding.path[:1000]),
        start_line=start,
        end_line=min(max(finding.end_line, start), _LAST_LINE),
        annotation_level="failure" if shown.kind.is_red else level,
        title=shown.kind.title,
        message=message or shown.kind.meaning,
    )


def annotations(view: View) -> list[Annotation]:
    return [annotate(view.describe(finding)) for finding in view.counted[:MAX_ANNOTATIONS]]


def workflow_commands(view: View) -> str:
    """Annotations that need no token: a runner reads them from a step's output."""
    notes = annotations(view)
    lines = []
    for level, command in (("failure", "error"), ("warning", "warning"), ("notice", "notice")):
        for note in [one for one in notes if one.annotation_level == level][:COMMANDS_A_LEVEL]:
            path = _escape(note.path).replace(":", "%3A").replace(",", "%2C")
            place = f"file={path},line={note.start_line},endLine={note.end_line}"
            lines.append(f"::{command} {place},title={note.title}::{_escape(note.message)}\n")
    return "".join(lines)


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
