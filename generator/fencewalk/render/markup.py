"""A stranger's text inside GitHub's Markdown: it stays text, and notifies nobody."""

import re
from collections.abc import Iterable

from fencewalk.text import printable, shorten

_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_SYNTAX = re.compile(r"[\\`*_\[\]<>&~|$#]|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub finds mentions, references and addresses after rendering, so a backslash does not stop it.
_LINKED = re.compile(r"@|#|:(?=//)|www(?=\.)|gh(?=-\d)", re.IGNORECASE)
_LEFT_OUT = "*Some of this review is left out for size. The full page has all of it.*"


def one_line(text: str, limit: int) -> str:
    return shorten(printable(text[: limit * 10]), limit)


def prose(text: str, limit: int = 600) -> str:
    """One line of text, in which only code in backticks keeps its meaning."""
    line = one_line(text, limit)
    parts, end = [], 0
    for span in _SPAN.finditer(line):
        parts += [_plain(line[end : span.start()]), code(span[2], limit)]
        end = span.end()
    return _LIST_NUMBER.sub(r"\1\\\2", "".join([*parts, _plain(line[end:])]))


def code(text: str, limit: int = 300) -> str:
    line = one_line(text, limit) or " "
    ticks = _ticks(line, at_least=1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def fence(text: str, language: str) -> str:
    body = printable(text).removesuffix("\n")
    ticks = _ticks(body, at_least=3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def folded(title: str, body: str) -> str:
    """`title` is HTML, so it must be our own words."""
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def fit(blocks: Iterable[str], limit: int) -> str:
    """As many whole blocks as `limit` bytes hold. A cut block could leave a fence open."""
    room = limit - len(_LEFT_OUT) - 1
    kept, complete = [], True
    for block in filter(None, blocks):
        size = len(block.encode()) + 2
        if size <= room:
            kept.append(block)
            room -= size
        else:
            complete = False
    return "\n\n".join(kept if complete else [*kept, _LEFT_OUT]) + "\n"


def _plain(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", _LINKED.sub("\\g<0>\u200b", text))


def _ticks(text: str, *, at_least: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)
