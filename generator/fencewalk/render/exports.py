"""Writes a record for other tools: GitHub's annotations, SARIF 2.1.0 and Stryker's report."""

import re
import struct
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from fencewalk.errors import BadInput
from fencewalk.record.gaps import MutantInfo, MutantStatus
from fencewalk.render.markdown import one_line
from fencewalk.render.view import FindingView, View
from fencewalk.render.wording import KINDS, note_caption
from fencewalk.text import printable, shared_start

Level = Literal["notice", "warning", "failure"]

MAX_ANNOTATIONS = 200
# A runner drops the rest without a word.
COMMANDS_A_LEVEL = 10
_LAST_LINE = 2**31 - 1
_LEVELS = {"notice": "note", "warning": "warning", "failure": "error"}
_STATUSES: dict[MutantStatus, str] = {
    "caught": "Killed",
    "timeout": "Timeout",
    "missed": "Survived",
    "unreached": "NoCoverage",
    "invalid": "CompileError",
    "missed_so_far": "Pending",
    "not_run": "Pending",
}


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
    sentences = [shown.summary, shown.witness, shown.question, shown.caveat]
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


def sarif(view: View) -> dict[str, Any]:
    record = view.record
    rules = [
        {
            "id": name,
            "shortDescription": {"text": kind.title},
            "fullDescription": {"text": kind.meaning},
            "help": {"text": f"{kind.meaning} {kind.advice}"},
        }
        for name, kind in KINDS.items()
    ]
    notes = [view.answer.text, record.error, view.differences.effort]
    notes += [": ".join(filter(None, (note.path, note_caption(note)))) for note in view.notes]
    invocation = {
        "executionSuccessful": record.status != "failed",
        "toolExecutionNotifications": [
            {"level": "note", "message": _message(one_line(note, 1000))}
            for note in notes
            if note.strip()
        ],
    }
    sources = {file.path: file.head_text for file in record.change.files} if record.change else {}
    findings = [*view.counted, *(one for one in view.others if one.dismissal and one.harmless)]
    run = {
        "tool": {"driver": {"name": "fencewalk", "version": record.tool_version, "rules": rules}},
        "invocations": [invocation],
        "results": [_result(view.describe(one), sources.get(one.path)) for one in findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _result(shown: FindingView, source: str | None) -> dict[str, Any]:
    finding, note = shown.finding, annotate(shown)
    place = {
        "artifactLocation": {"uri": quote(finding.path, errors="replace")},
        "region": {"startLine": note.start_line, "endLine": note.end_line},
    }
    # GitHub's upload action fills in a fingerprint that is absent, and warns of one unlike its own.
    fingerprint = _line_fingerprint(source, note.start_line) if source else None
    result: dict[str, Any] = {
        "ruleId": finding.kind,
        "level": _LEVELS[note.annotation_level],
        "message": _message(note.message),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint} if fingerprint else {},
    }
    if finding.dismissal:
        reason = one_line(finding.dismissal.reason, 1000)
        result["suppressions"] = [{"kind": "external", "justification": reason}]
    return result


def _line_fingerprint(source: str, line: int) -> str | None:
    """How GitHub knows an alert again after its line has moved.

    That is a hash of 100 UTF-16 units from the line's start, without spaces and tabs, and then
    how many lines so far have had that hash.
    """
    text = re.sub(r"\r\n?", "\n", source).replace(" ", "").replace("\t", "")
    data = f"{text}\uffff".encode("utf-16-le", errors="surrogatepass")
    units = [unit for (unit,) in struct.iter_unpack("<H", data)] + [0] * 100
    starts = [0, *(index + 1 for index, unit in enumerate(units) if unit == ord("\n"))]
    if not 1 <= line <= len(starts):
        return None
    windows = [units[start : start + 100] for start in starts[:line]]
    value = 0
    for unit in windows[-1]:
        value = (value * 37 + unit) % 2**64
    return f"{value:x}:{windows.count(windows[-1])}"


def _message(text: str) -> dict[str, str]:
    """SARIF reads `[text](target)` in a message as a link, and braces as a placeholder."""
    text = text.replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"\](?=\()", "]\u200b", text)}


def stryker(view: View) -> dict[str, Any]:
    record = view.record
    sources = {file.path: file.head_text for file in record.change.files} if record.change else {}
    files: dict[str, Any] = {}
    for mutant in view.mutants.values():
        if (source := sources.get(mutant.path)) is None:
            raise BadInput(
                f"The record lacks the text of {one_line(mutant.path, 200)}, which a Stryker "
                "report needs. Export it as SARIF or Markdown."
            )
        entry = {"language": mutant.language, "source": source, "mutants": []}
        files.setdefault(mutant.path, entry)["mutants"].append(_mutant(mutant))
    test_files: dict[str, Any] = {}
    for test in sorted({test for mutant in record.mutants for test in mutant.caught_by}):
        path, _, name = test.partition("::")
        test_files.setdefault(path, {"tests": []})["tests"].append({"id": test, "name": name})
    return {
        "schemaVersion": "2",
        # Required by the format, for a viewer's colours. These are Stryker's defaults.
        "thresholds": {"high": 80, "low": 60},
        "framework": {"name": "fencewalk", "version": record.tool_version},
        "files": files,
        "testFiles": test_files,
    }


def _mutant(mutant: MutantInfo) -> dict[str, Any]:
    """The record has whole lines; a viewer underlines only what differs."""
    before, after = mutant.before, mutant.after
    start = shared_start(before, after)
    tail = shared_start(before[start:][::-1], after[start:][::-1])
    if start + tail == len(before):
        # A pure insertion, as in `>` to `>=`, takes in a neighbour to have something to show.
        start, tail = (start - 1, tail) if start else (start, max(tail - 1, 0))
    line = max(mutant.line, 1)
    return {
        "id": mutant.id,
        "mutatorName": mutant.family,
        "description": mutant.description,
        "location": {
            "start": _position(line, before[:start]),
            "end": _position(line, before[: len(before) - tail]),
        },
        "replacement": after[start : len(after) - tail],
        "status": _STATUSES[mutant.status],
        "statusReason": mutant.reason,
        "killedBy": mutant.caught_by,
    }


def _position(first_line: int, passed: str) -> dict[str, int]:
    # The viewers are written in JavaScript, which counts UTF-16 units.
    units = len(passed.rpartition("\n")[2].encode("utf-16-le", "replace")) // 2
    return {"line": first_line + passed.count("\n"), "column": units + 1}
