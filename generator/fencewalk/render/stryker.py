"""Mutants as a report in Stryker's format, which existing mutation viewers open."""

from typing import Any

from fencewalk.errors import BadInput
from fencewalk.record.gaps import Mutant, MutantStatus
from fencewalk.render.markup import one_line
from fencewalk.render.view import View

_STATUSES: dict[MutantStatus, str] = {
    "caught": "Killed",
    "timeout": "Timeout",
    "missed": "Survived",
    "unreached": "NoCoverage",
    "invalid": "CompileError",
    "missed_so_far": "Pending",
    "not_run": "Pending",
}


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


def _mutant(mutant: Mutant) -> dict[str, Any]:
    """The record has whole lines; a viewer underlines only what differs."""
    before, after = mutant.before, mutant.after
    start = _shared_start(before, after)
    tail = _shared_start(before[start:][::-1], after[start:][::-1])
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


def _shared_start(one: str, other: str) -> int:
    size = min(len(one), len(other))
    return next((index for index in range(size) if one[index] != other[index]), size)


def _position(first_line: int, passed: str) -> dict[str, int]:
    # The viewers are written in JavaScript, which counts UTF-16 units.
    units = len(passed.rpartition("\n")[2].encode("utf-16-le", "replace")) // 2
    return {"line": first_line + passed.count("\n"), "column": units + 1}
