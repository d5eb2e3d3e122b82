"""Findings as SARIF 2.1.0, in the subset that GitHub's code scanning reads."""

import re
import struct
from typing import Any
from urllib.parse import quote

from fencewalk.render.annotations import annotate
from fencewalk.render.markup import one_line
from fencewalk.render.view import FindingView, View
from fencewalk.render.wording import KINDS, note_caption

_LEVELS = {"notice": "note", "warning": "warning", "failure": "error"}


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
    notes = [view.answer.text, record.error]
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
    run = {
        "tool": {"driver": {"name": "fencewalk", "version": record.tool_version, "rules": rules}},
        "invocations": [invocation],
        "results": [_result(view.describe(one), sources.get(one.path)) for one in view.counted],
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
    return {
        "ruleId": finding.kind,
        "level": _LEVELS[note.annotation_level],
        "message": _message(note.message),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint} if fingerprint else {},
    }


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
