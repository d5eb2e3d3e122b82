"""Source code as HTML, one piece for each line."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, takewhile
from typing import Any

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token

from fencewalk.text import printable

Span = tuple[int, int]

_LEXERS = {
    **dict.fromkeys(("py", "pyi", "python"), "python"),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "javascript"), "javascript"),
    **dict.fromkeys(("ts", "tsx", "mts", "cts", "typescript"), "typescript"),
    "diff": "diff",
}
_CLASSES: dict[Any, str] = {
    Token.Keyword: "k",
    Token.Operator.Word: "k",
    Token.Literal: "s",
    Token.Comment: "c",
    Token.Generic.Inserted: "gi",
    Token.Generic.Deleted: "gd",
}
# Lexers backtrack, so minified or very large code is shown without colour.
_MAX_COLOURED_TEXT = 50_000
_MAX_COLOURED_LINE = 500
_INDENT = re.compile(r"^[ \t]*(?=\S)", re.MULTILINE)
_WORD = re.compile(r"\w+|[<>=!*/&|?+-]+|.", re.DOTALL)


def highlight(text: str, kind: str = "") -> list[Markup]:
    """`kind` is a path, or the name of a language."""
    return _draw(printable(text).removesuffix("\n"), kind, ())


def highlight_edit(before: str, after: str, kind: str) -> tuple[list[Markup], list[Markup]]:
    """Both versions of some lines, without their shared indent, with what differs marked."""
    before, after = printable(before).rstrip(), printable(after).rstrip()
    indent = "".join(_shared_start(*_INDENT.findall(f"{before}\n{after}")))
    before, after = (re.sub(f"(?m)^{indent}", "", text) for text in (before, after))
    old_marks, new_marks = _changed_spans(before, after)
    return _near_edit(_draw(before, kind, old_marks), _draw(after, kind, new_marks))


def _near_edit(old: list[Markup], new: list[Markup]) -> tuple[list[Markup], list[Markup]]:
    """An edit in a long statement keeps only a line or two on either side."""
    same = len(_shared_start(old, new))
    head = same - 1 if same > 2 else 0
    same = len(_shared_start(old[same:][::-1], new[same:][::-1]))
    tail = same - 1 if same > 2 else 0
    above, below = ([Markup("⋯")] if cut else [] for cut in (head, tail))
    return above + old[head : len(old) - tail] + below, above + new[head : len(new) - tail] + below


def _changed_spans(before: str, after: str) -> tuple[list[Span], list[Span]]:
    """Where two texts differ, in whole words and operators."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    same = len(_shared_start(old, new))
    start = len("".join(old[:same]))
    tail = len("".join(_shared_start(old[same:][::-1], new[same:][::-1])))
    old_middle, new_middle = before[start : len(before) - tail], after[start : len(after) - tail]
    return _around(old_middle, new_middle, start), _around(new_middle, old_middle, start)


def _around(middle: str, other: str, start: int) -> list[Span]:
    """When one version wraps the other, as `not (x)` does `x`, only the wrapping differs."""
    end = start + len(middle)
    if other and (inner := _find_words(other, middle)):
        return [(start, start + inner.start()), (start + inner.end(), end)]
    return [] if not middle or _find_words(middle, other) else [(start, end)]


def _find_words(part: str, whole: str) -> re.Match[str] | None:
    return re.search(rf"(?:^|(?<=[\s(\[])){re.escape(part)}(?=$|[\s)\],.\[])", whole)


def _shared_start(*sequences: Sequence[str]) -> list[str]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))
    return [column[0] for column in columns]


def _draw(text: str, kind: str, marks: Sequence[Span]) -> list[Markup]:
    lines: list[list[str]] = [[]]
    edges = sorted({edge for mark in marks for edge in mark})
    for start, end, style in _coloured(text, kind):
        cuts = [start, *(edge for edge in edges if start < edge < end), end]
        for left, right in pairwise(cuts):
            marked = any(first <= left < last for first, last in marks)
            for number, piece in enumerate(text[left:right].split("\n")):
                if number:
                    lines.append([])
                lines[-1].append(_wrap(piece, style, marked))
    return [Markup("".join(line).replace("</mark><mark>", "")) for line in lines]


def _wrap(piece: str, style: str, marked: bool) -> str:
    html = str(escape(piece))
    if html and style:
        html = f'<span class="{style}">{html}</span>'
    return f"<mark>{html}</mark>" if html and marked else html


def _coloured(text: str, kind: str) -> Iterator[tuple[int, int, str]]:
    name = _LEXERS.get(kind.rpartition(".")[2].lower())
    too_large = len(text) > _MAX_COLOURED_TEXT
    if not name or too_large or max(map(len, text.split("\n"))) > _MAX_COLOURED_LINE:
        yield 0, len(text), ""
        return
    start = 0
    for _, token, value in _lexer(name).get_tokens_unprocessed(text + "\n"):
        style = next((style for parent, style in _CLASSES.items() if token in parent), "")
        yield start, start + len(value), style
        start += len(value)


@cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name)
