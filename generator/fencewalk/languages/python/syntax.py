"""Reads and mutates the source files of a Python project."""

import contextlib
import functools
import re
from collections.abc import Collection

from fencewalk.change.change import Change, ChangedFile
from fencewalk.languages.interface import Mutation, Survey, Syntax
from fencewalk.languages.python.mutate import mutate
from fencewalk.languages.python.outline import PythonOutline
from fencewalk.languages.python.roles import changed_sources
from fencewalk.languages.python.source import canary, code_digest
from fencewalk.languages.python.trace import Trace
from fencewalk.languages.survey import MAX_SOURCE_BYTES, survey


class PythonSyntax(Syntax):
    def __init__(self, change: Change, version: str) -> None:
        self._change = change
        self._version = tuple(map(int, re.findall(r"\d+", version)[:3]))
        self._surveys: dict[ChangedFile, Survey] = {}

    def survey(self, file: ChangedFile) -> Survey:
        def is_used_elsewhere(name: str) -> bool:
            others = (p for p in self._change.paths if p.endswith(".py") and p != file.path)
            return any(name.encode() in (self._change.read(path) or b"") for path in others)

        if file not in self._surveys:
            try:
                head = PythonOutline(file.path, file.after or b"", self._version, is_used_elsewhere)
                base = None
                with contextlib.suppress(SyntaxError):
                    base = PythonOutline(file.path, file.before) if file.before else None
                self._surveys[file] = survey(base, head, file.lines)
            except RecursionError:
                raise SyntaxError("too deeply nested") from None
        return self._surveys[file]

    def mutate(self, path: str, source: bytes, lines: Collection[int]) -> list[Mutation]:
        return mutate(path, source, lines)

    def code_digest(self, path: str, source: bytes) -> str | None:
        return code_digest(path, source)

    def canary(self, source: bytes) -> bytes:
        return canary(source)

    @functools.cached_property
    def trace(self) -> Trace:
        """The changed files, with a marker before each changed statement."""
        trace = Trace()
        for file in changed_sources(self._change):
            if file.after and len(file.after) <= MAX_SOURCE_BYTES:
                with contextlib.suppress(SyntaxError):
                    # An undone hunk may start on a line that did not change.
                    undone = [m.start for m in self.survey(file).mutations if m.family == "undo"]
                    starts = {file.after.count(b"\n", 0, start) + 1 for start in undone}
                    if lines := file.lines | starts:
                        trace.add(file.path, file.after, lines)
        return trace
