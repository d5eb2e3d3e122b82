"""Brings the JSON of an older record up to today's format, one version at a time."""

import json
from collections.abc import Callable
from typing import Any

from fencewalk.record.base import function_of
from fencewalk.text import split_lines

Json = dict[str, Any]


def migrate(data: Json) -> None:
    """Raises `LookupError`, `TypeError` or `AttributeError` where it is not of its own format."""
    while step := _STEPS.get(data["schema_version"]):
        step(data)
        data["schema_version"] += 1


def new_file_patch(path: str, source: str) -> str:
    """The patch that adds a text file. For a printable path, JSON's quoting is also git's."""
    old, new = (json.dumps(f"{side}/{path}", ensure_ascii=False) for side in "ab")
    lines = split_lines(source)
    header = f"diff --git {old} {new}\nnew file mode 100644\n--- /dev/null\n+++ {new}\n"
    ending = "" if source.endswith("\n") else "\n\\ No newline at end of file\n"
    return f"{header}@@ -0,0 +1,{len(lines)} @@\n{''.join(f'+{line}' for line in lines)}{ending}"


def _tests_become_patches(data: Json) -> None:
    """In format 1 an offered test is a whole new file, and only its runs know its id."""
    runs = {run["id"]: run for run in data.get("runs", [])}
    for test in filter(None, (finding.get("test") for finding in data.get("findings", []))):
        on_head = [cell for cell in test.get("grid", []) if cell["tree"] == "head"]
        ran = [runs[run] for cell in on_head for run in cell["runs"] if run in runs]
        ids = {function_of(one["id"]) for run in ran for one in run.get("tests", [])}
        test["id"] = ids.pop() if len(ids) == 1 else test["path"]
        test["code"] = test.pop("source")
        test["patch"] = new_file_patch(test["path"], test["code"])


_STEPS: dict[int, Callable[[Json], None]] = {1: _tests_become_patches}
