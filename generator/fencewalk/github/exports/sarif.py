"""Findings as SARIF 2.1.0, in the subset that GitHub's code scanning reads."""

import re
import struct
from typing import Any
from urllib.parse import quote

from fencewalk.github.annotations import TITLES, annotate, worth_a_note
from fencewalk.github.markup import one_line
from fencewalk.record import Record
from fencewalk.record.gaps import Finding, FindingKind
from fencewalk.render.wording import FINDING_KINDS, answer

_ADVICE: dict[FindingKind, str] = {
    "gap": "Add a test.",
    "unreached": "Add a test, or remove the code.",
    "probe": "Check the behaviour.",
    "regression": "Fix the code or the test.",
}
_LEVELS = {"notice": "note", "warning": "warning", "failure": "error"}


def sarif(record: Record) -> dict[str, Any]:
    rules = [
        {
            "id": kind,
            "shortDescription": {"text": TITLES[kind]},
            "fullDescription": {"text": meaning},
            "help": {"text": f"{meaning} {_ADVICE[kind]}"},
        }
        for kind, meaning in FINDING_KINDS.items()
    ]
    notes = [answer(record).text, record.error]
    notes += [
        f"{note.path}: {note.text}" if note.path else note.text for note in record.not_checked
    ]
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
        "results": [
            _result(finding, sources.get(finding.path)) for finding in worth_a_note(record)
        ],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, source: str | None) -> dict[str, Any]:
    note = annotate(finding)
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
