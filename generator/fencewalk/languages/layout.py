"""Lays a test out as its file does, where the project has no formatter: indents, quotes, width."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

_USUAL_WIDTHS = (79, 88, 100, 120)
_PLAIN_STRING = re.compile(rb"""([bB]?)(["'])([^"']*)\2""")
_MOST_BREAKS = 200


@dataclass(frozen=True)
class Breakable:
    """The bytes `start` to `end` of some code, and how they are written over several lines."""

    start: int
    end: int
    opening: str
    items: tuple[str, ...]
    closing: str
    separator: str = ","
    # The items share one line if they fit on it, as Python's formatters have it.
    may_share: bool = False
    may_trail: bool = True


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def usual_width(lines: Sequence[str]) -> int:
    """The narrowest of the usual widths that all but one line in a hundred keep to."""
    lengths = sorted(len(line.rstrip().expandtabs(4)) for line in lines) or [0]
    longest = lengths[-1 - len(lengths) // 100]
    return next((width for width in _USUAL_WIDTHS if longest <= width), _USUAL_WIDTHS[-1])


def usual_quote(strings: Iterable[bytes]) -> bytes | None:
    """None unless nine in ten of the plain strings agree."""
    quotes = Counter(match[2] for text in strings if (match := _PLAIN_STRING.fullmatch(text)))
    return next((quote for quote, uses in quotes.items() if uses >= 0.9 * quotes.total()), None)


def with_quote(code: str, strings: Iterable[tuple[int, int]], quote: bytes | None) -> str:
    data = code.encode()
    for start, end in strings:
        if quote and (match := _PLAIN_STRING.fullmatch(data[start:end])):
            data = data[:start] + match[1] + quote + match[3] + quote + data[end:]
    return data.decode()


def map_lines(code: str, verbatim: Collection[int], change: Callable[[str], str]) -> str:
    """`verbatim` are the lines that start inside a string, whose spaces are its value."""
    return "\n".join(
        line if number in verbatim else change(line) if line.strip() else ""
        for number, line in enumerate(code.split("\n"))
    )


def with_unit(code: str, verbatim: Collection[int], old: str, new: str) -> str:
    """With `new` for each step of indentation, where it had `old`."""
    steps = re.compile(f"^(?:{old})+")

    def change(line: str) -> str:
        return steps.sub(lambda match: new * (len(match[0]) // len(old)), line)

    return map_lines(code, verbatim, change) if old else code


def wrapped(code: str, breakables: Callable[[str], list[Breakable]], width: int, unit: str) -> str:
    """Breaks each long line at its last outermost bracket that opens within the width."""

    def fits(text: str) -> bool:
        return len(text.expandtabs(4)) <= width

    for _ in range(_MOST_BREAKS):
        data = code.encode()
        choices = []
        for one in breakables(code):
            before = data[: one.start].rpartition(b"\n")[2].decode()
            inside = data[one.start : one.end].decode()
            after = data[one.end :].partition(b"\n")[0].decode()
            is_long = "\n" not in inside and not fits(before + inside + after)
            if is_long and fits(before + one.opening):
                choices.append((one, margin_of(before)))
        if not choices:
            break
        one, margin = max(choices, key=lambda choice: (choice[0].end, -choice[0].start))
        broken = _broken(one, margin, unit, fits).encode()
        code = (data[: one.start] + broken + data[one.end :]).decode()
    return code


def _broken(one: Breakable, margin: str, unit: str, fits: Callable[[str], bool]) -> str:
    together = margin + unit + f"{one.separator} ".join(one.items)
    if one.may_share and (fits(together) or len(one.items) == 1):
        inside = together
    else:
        inside = f"{one.separator}\n".join(margin + unit + item for item in one.items)
        inside += one.separator * one.may_trail
    return f"{one.opening}\n{inside}\n{margin}{one.closing}"
