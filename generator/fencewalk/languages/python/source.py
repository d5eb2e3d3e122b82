"""Python source as bytes, with the one conversion from syntax tree to byte offsets."""

import ast
import codecs
import io
import re
import tokenize
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import Any

from fencewalk.languages.python import compiler
from fencewalk.languages.survey import MAX_SOURCE_BYTES

_CANARY = b'raise RuntimeError("fencewalk broke this file on purpose")'


class Source:
    """Raises `SyntaxError` for whatever Python could not parse."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.text, self.encoding = _decode(data)
        try:
            self.tree = compiler.parse(self.text)
        except RecursionError:
            raise SyntaxError("too deeply nested") from None
        mark = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
        self._lines = data[mark:].splitlines(keepends=True)
        self._starts = list(accumulate(map(len, self._lines), initial=mark))

    def span(self, node: ast.AST) -> tuple[int, int]:
        """Where a node starts and ends in `data`."""
        at: Any = node
        return self._offset(at.lineno, at.col_offset), self._offset(
            at.end_lineno, at.end_col_offset
        )

    def start_of(self, statement: ast.stmt) -> int:
        """With its decorators."""
        if decorators := getattr(statement, "decorator_list", None):
            return self.data.rindex(b"@", 0, self.span(decorators[0])[0])
        return self.span(statement)[0]

    def segment(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.data[start:end].decode(self.encoding)

    def line_at(self, offset: int) -> int:
        """The line as git counts it: Python also ends a line at a lone carriage return."""
        return bisect_right(self._git_line_starts, offset)

    def line_span(self, line: int) -> tuple[int, int]:
        starts = self._git_line_starts
        return starts[line - 1], starts[line] if line < len(starts) else len(self.data)

    @cached_property
    def _git_line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(b"\n", self.data))]

    def _offset(self, line: int, column: int) -> int:
        raw = self._lines[line - 1]
        # Columns count UTF-8 bytes, whatever the file's encoding.
        if self.encoding != "utf-8" and not raw.isascii():
            column = len(raw.decode(self.encoding).encode()[:column].decode().encode(self.encoding))
        return self._starts[line - 1] + column


def parse(data: bytes | None) -> ast.Module:
    """For a look at a file that may be absent, broken or huge: it then reads as empty."""
    if data and len(data) > MAX_SOURCE_BYTES:
        return ast.Module([], [])
    try:
        return Source(data or b"").tree
    except SyntaxError:
        return ast.Module([], [])


def dotted_name(node: ast.AST) -> str:
    """`a.b.c` for that chain of attributes. What is no name, such as a call, adds nothing."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join(reversed([*parts, node.id if isinstance(node, ast.Name) else ""]))


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c`."""
    return dotted_name(node).rpartition(".")[2] if node else ""


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def unstarred(items: list[ast.expr]) -> list[ast.expr]:
    """`a, b, c` for `a, *[b, c]`."""
    flat: list[ast.expr] = []
    for item in items:
        match item:
            case ast.Starred(ast.List(parts) | ast.Tuple(parts)):
                flat += parts
            case _:
                flat.append(item)
    return flat


def code_digest(source: bytes) -> str | None:
    """Equal for sources that compile to the same code, docstrings aside."""
    try:
        return compiler.digest(_decode(source)[0])
    except SyntaxError:
        return None


def canary(source: bytes) -> bytes:
    """The file, throwing before any of its own code runs."""
    try:
        parsed = Source(source)
    except SyntaxError:
        return _CANARY + b"\n"
    body = parsed.tree.body
    if not body:
        return source + b"\n" + _CANARY + b"\n"
    # Nothing but a docstring may come before `from __future__`.
    futures = [s for s in body if isinstance(s, ast.ImportFrom) and s.module == "__future__"]
    if futures:
        end = parsed.span(futures[-1])[1]
        return source[:end] + b"; " + _CANARY + source[end:]
    start = parsed.start_of(body[0])
    return source[:start] + _CANARY + b"\n" + source[start:]


def _decode(data: bytes) -> tuple[str, str]:
    """The text, and its encoding."""
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        return data.decode(encoding), encoding.removesuffix("-sig")
    except (ValueError, LookupError) as error:
        raise SyntaxError(str(error)) from None
