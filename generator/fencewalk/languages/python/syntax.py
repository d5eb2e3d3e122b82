"""Reads and mutates the source files of a Python project."""

import contextlib
import functools
import platform
from collections.abc import Collection

from fencewalk.change.change import Change, ChangedFile
from fencewalk.languages.interface import Mutation, Survey, Syntax
from fencewalk.languages.moves import added_elsewhere
from fencewalk.languages.python.compiler import Compiler
from fencewalk.languages.python.interpreter import Interpreter
from fencewalk.languages.python.mutate import mutate
from fencewalk.languages.python.outline import PythonOutline
from fencewalk.languages.python.roles import changed_sources
from fencewalk.languages.python.source import Source, canary, code_digest
from fencewalk.languages.python.trace import Trace
from fencewalk.languages.python.variants.functions import Surroundings, changed_functions
from fencewalk.languages.survey import MAX_SOURCE_BYTES, survey
from fencewalk.languages.variants import Function

MAX_SEARCHED_BYTES = 1_000_000


class PythonSyntax(Syntax):
    def __init__(self, change: Change, python: Interpreter) -> None:
        self._change = change
        self.compiler = Compiler(python.path, python.version)
        self._surveys: dict[ChangedFile, Survey] = {}
        self._functions: dict[ChangedFile, dict[Function, Surroundings]] = {}

    def survey(self, file: ChangedFile) -> Survey:
        if file not in self._surveys:
            try:
                with self.compiler.in_use():
                    self._surveys[file] = self._survey(file)
            except RecursionError:
                raise SyntaxError("too deeply nested") from None
            except SyntaxError as error:
                raise SyntaxError(self._explain(error)) from None
        return self._surveys[file]

    def mutate(self, path: str, source: bytes, lines: Collection[int]) -> list[Mutation]:
        with self.compiler.in_use():
            return mutate(path, source, lines)

    def code_digest(self, path: str, source: bytes) -> str | None:
        with self.compiler.in_use():
            return code_digest(source)

    def canary(self, source: bytes) -> bytes:
        with self.compiler.in_use():
            return canary(source)

    def functions(self, file: ChangedFile) -> dict[Function, Surroundings]:
        """Those that the search varies tests for."""
        if file not in self._functions:
            self._functions[file] = {}
            if file.after and len(file.after) <= MAX_SEARCHED_BYTES:
                with contextlib.suppress(SyntaxError, RecursionError), self.compiler.in_use():
                    self._functions[file] = changed_functions(file, Source(file.after))
        return self._functions[file]

    @functools.cached_property
    def trace(self) -> Trace:
        """The changed files, with a marker before each changed statement."""
        trace = Trace()
        for file in changed_sources(self._change):
            if file.after and len(file.after) <= MAX_SOURCE_BYTES:
                with contextlib.suppress(SyntaxError), self.compiler.in_use():
                    # An undone hunk may start on a line that did not change.
                    undone = [m.start for m in self.survey(file).mutations if m.family == "undo"]
                    entrances = [one.entrance.start for one in self.functions(file)]
                    starts = {
                        file.after.count(b"\n", 0, start) + 1 for start in (*undone, *entrances)
                    }
                    if lines := file.lines | starts:
                        trace.add(file.path, file.after, lines)
        return trace

    def _survey(self, file: ChangedFile) -> Survey:
        def is_used_elsewhere(name: str) -> bool:
            others = (p for p in self._change.paths if p.endswith(".py") and p != file.path)
            return any(name.encode() in (self._change.read(path) or b"") for path in others)

        head = PythonOutline(file.path, file.after or b"", self.compiler.version, is_used_elsewhere)
        base = None
        with contextlib.suppress(SyntaxError):
            base = PythonOutline(file.path, file.before) if file.before else None
        return survey(base, head, file.lines, lambda: added_elsewhere(self._change, file))

    def _explain(self, error: SyntaxError) -> str:
        text = f"{error.msg}, on line {error.lineno}" if error.lineno else str(error.msg)
        if self.compiler.version:
            return text
        return (
            f"{text}. With a remote sandbox, fencewalk's own Python {platform.python_version()}"
            " reads the code; if the project's is newer, install fencewalk on that version"
        )
