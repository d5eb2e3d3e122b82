"""The statements at some lines of a source file, for marks and dismissals that stand on them."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from fencewalk.languages.registry import language_of
from fencewalk.languages.survey import MAX_SOURCE_BYTES, Outline, descendants

_IGNORE_MARK = re.compile(rb"(?:#|//|/\*)\s*fencewalk:\s*ignore\b")
_NO_CODE = re.compile(rb"\s*(#|//|/\*|$)")


def statement_lines(path: str, source: bytes, lines: Collection[int]) -> set[int]:
    """Those lines and the rest of their statements, without the blocks that these hold."""
    found = set(lines)
    if outline := _outline(path, source):
        for statement in descendants(outline.statements):
            if not (own := outline.own_lines(statement)).isdisjoint(lines):
                found |= own
    return found


def ignored_lines(path: str, source: bytes) -> set[int]:
    """What `fencewalk: ignore` covers: its line, with the statement or block that starts there."""
    rows = source.split(b"\n")
    ignored = set()
    for mark in _IGNORE_MARK.finditer(source):
        at = source.count(b"\n", 0, mark.start()) + 1
        # On a line of its own it is about the code below.
        line = next((n for n in range(at, len(rows) + 1) if not _NO_CODE.match(rows[n - 1])), at)
        outline = _outline(path, source)
        extent = min(_extents(outline, line), key=len, default=()) if outline else ()
        ignored |= {line, *(extent or _indented_under(rows, line))}
    return ignored


def _extents(outline: Outline, line: int) -> Iterator[range]:
    """Each block whose header holds the line, and each plain statement that starts or ends there.

    A formatter moves a comment to either end of a statement that it wraps.
    """
    for statement in descendants(outline.statements):
        first, last = outline.line_at(statement.start), outline.line_at(statement.end - 1)
        blocks = list(filter(None, statement.blocks))
        if not blocks and line in (first, last):
            yield range(first, last + 1)
        for block in blocks:
            end = outline.line_at(block[-1].end - 1)
            if first <= line < outline.line_at(block[0].start):
                yield range(first, end + 1)
            first = end + 1


def _indented_under(rows: list[bytes], line: int) -> range:
    def depth(row: bytes) -> int:
        return len(row) - len(row.lstrip())

    end = line
    while end < len(rows) and (not rows[end].strip() or depth(rows[end]) > depth(rows[line - 1])):
        end += 1
    return range(line, end + 1)


@lru_cache(maxsize=8)
def _outline(path: str, source: bytes) -> Outline | None:
    language = language_of(path)
    if not language or len(source) > MAX_SOURCE_BYTES:
        return None
    try:
        if language.name == "python":
            from fencewalk.languages.python.outline import PythonOutline

            return PythonOutline(path, source)
        from fencewalk.languages.javascript.outline import JavaScriptOutline

        return JavaScriptOutline(path, source)
    except (SyntaxError, RecursionError):
        return None
