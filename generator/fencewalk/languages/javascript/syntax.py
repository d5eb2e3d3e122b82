"""Reads and mutates the source files of a JavaScript or TypeScript project."""

from collections.abc import Collection

from fencewalk.change.change import Change, ChangedFile
from fencewalk.languages.interface import Mutation, Survey, Syntax
from fencewalk.languages.moves import added_elsewhere
from fencewalk.languages.survey import survey


class JavaScriptSyntax(Syntax):
    def __init__(self, change: Change) -> None:
        self._change = change

    def survey(self, file: ChangedFile) -> Survey:
        from fencewalk.languages.javascript.outline import JavaScriptOutline

        try:
            base = JavaScriptOutline(file.path, file.before) if file.before else None
            head = JavaScriptOutline(file.path, file.after or b"")
            return survey(base, head, file.lines, lambda: added_elsewhere(self._change, file))
        except RecursionError:
            raise SyntaxError("too deeply nested") from None

    def mutate(self, path: str, source: bytes, lines: Collection[int]) -> list[Mutation]:
        from fencewalk.languages.javascript.mutate import mutate

        return mutate(path, source, lines)

    def code_digest(self, path: str, source: bytes) -> str | None:
        from fencewalk.languages.javascript.source import count_errors, digest, parse

        root = parse(path, source)
        # What the grammar can't read in the head's own version is not held against another.
        allowed = count_errors(parse(path, self._change.read(path) or b"")) if root.has_error else 0
        return digest(root) if count_errors(root) <= allowed else None

    def canary(self, source: bytes) -> bytes:
        # The rest stays, or a type checker would fail files that import only its types.
        return source + b'\n;(() => { throw new Error("fencewalk canary"); })();\n'
