"""Findings as SARIF 2.1.0, in the subset that GitHub's code scanning reads."""

import hashlib
import re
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
    run = {
        "tool": {"driver": {"name": "fencewalk", "version": record.tool_version, "rules": rules}},
        "invocations": [invocation],
        "results": [_result(finding) for finding in worth_a_note(record)],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, Any]:
    note = annotate(finding)
    place = {
        "artifactLocation": {"uri": quote(finding.path, errors="replace")},
        "region": {"startLine": note.start_line, "endLine": note.end_line},
    }
    # A finding's id is stable when lines move, which is what keeps an alert from doubling.
    fingerprint = hashlib.sha256(finding.id.encode()).hexdigest()[:16]
    return {
        "ruleId": finding.kind,
        "level": _LEVELS[note.annotation_level],
        "message": _message(note.message),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"primaryLocationLineHash": f"{fingerprint}:1"},
    }


def _message(text: str) -> dict[str, str]:
    """SARIF reads `[text](target)` in a message as a link."""
    return {"text": re.sub(r"\](?=\()", "]\u200b", text)}
