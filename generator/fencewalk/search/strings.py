"""Other strings near a test's own: its edge cases, and edits by what the code looks for."""

import random
import re
from collections.abc import Iterator

from fencewalk.languages.variants import Pattern
from fencewalk.search.hints import Hints, distinct
from fencewalk.search.patterns import samples
from fencewalk.search.variation import Variation

_EDITED = "an edited string"
_TOKEN = re.compile(r"\d+|[^\W\d]+|\s+|.", re.DOTALL)
_MARKS = {
    " ": "space",
    "\n": "newline",
    "\t": "tab",
    "\u00a0": "no break space",
    "é": "accent",
    "-": "dash",
    "_": "underscore",
    ".": "dot",
    ",": "comma",
    "/": "slash",
    "\\": "backslash",
    ":": "colon",
    ";": "semicolon",
    "=": "equals sign",
    '"': "quote",
    "'": "apostrophe",
    "%": "percent sign",
    "#": "hash",
    "?": "question mark",
    "*": "star",
    "+": "plus",
    "&": "ampersand",
    "@": "at sign",
    "<": "angle bracket",
    "(": "parenthesis",
    "[": "bracket",
    "{": "brace",
    "$": "dollar sign",
    "0": "zero",
    "\r\n": "crlf",
}
MAX_SIZE = 5000
RANDOM_EDITS = 60


def named(text: str) -> str:
    """A short string in words, for a test's name."""
    words = re.findall(r"[A-Za-z]{2,12}", text)
    return " ".join(words[:2]) if words else _MARKS.get(text, _MARKS.get(text[:1], "other"))


def other_strings(text: str, hints: Hints, luck: random.Random) -> Iterator[Variation]:
    marks = [one for one in hints.of_kind(str) if 0 < len(one) <= 40]
    for pattern in hints.of_kind(Pattern):
        marks += samples(pattern, luck)
    marks = distinct(marks)
    yield from _compared(text, hints)
    yield from _edge_cases(text)
    for mark in luck.sample(marks, min(len(marks), 12)):
        if len(text) < 30:
            yield Variation(mark, _EDITED, f"{named(mark)} {{}}", 1.2, 0.3)
        yield Variation(text + mark, _EDITED, f"{{}} ending in {named(mark)}", 1.6, 0.3)
        yield Variation(mark + text, _EDITED, f"{{}} starting with {named(mark)}", 1.6, 0.3)
    others = [one for one in hints.borrowed if isinstance(one, str) and one and one != text]
    for other in luck.sample(others, min(len(others), 8)):
        yield Variation(other, "another test's value", "other {}", 1, -0.5)
    yield from _sizes(text, hints)
    yield from _numbers_within(text, hints, luck)
    for _ in range(RANDOM_EDITS if text else 0):
        yield _random_edit(_TOKEN.findall(text), marks, others, luck)


def _compared(text: str, hints: Hints) -> Iterator[Variation]:
    """Where a part of the string was compared with something, it becomes that."""
    for own, other in hints.swaps:
        if isinstance(own, str) and isinstance(other, str) and own.strip() and own != other:
            found = re.search(re.escape(own), text, re.IGNORECASE)
            if found and (len(own) > 1 or len(other) < 3):
                edited = text[: found.start()] + other + text[found.end() :]
                yield Variation(edited, "a compared value", f"{named(other)} {{}}", 1.1, 0.6)


def _edge_cases(text: str) -> Iterator[Variation]:
    yield Variation("", _EDITED, "empty {}", 1)
    if not text:
        yield Variation("a", _EDITED, "given {}", 1)
        return
    separator = (
        "\n\n" if "\n" in text or "<" in text else next((s for s in ",;/ " if s in text), " ")
    )
    for edited, words, cost in (
        (text[:-1], "shortened {}", 1.4),
        (text[1:], "shortened {}", 1.7),
        (text[: (len(text) + 1) // 2], "partial {}", 1.5),
        (text[:1], "one character {}", 1.6),
        (text + "x", "longer {}", 1.3),
        (text.upper(), "uppercase {}", 1.2),
        (text.lower(), "lowercase {}", 1.2),
        (text.title(), "capitalized {}", 1.6),
        (f" {text}", "leading space", 1.4),
        (f"{text} ", "trailing space", 1.4),
        (f"{text}\n", "trailing newline", 1.4),
        (" ", "blank {}", 1.6),
        (text + separator + text, "repeated {}", 1.5),
        (text + text, "repeated {}", 1.8),
        (text + "é", "non ascii {}", 1.5),
        ("unknown", "unknown {}", 1.2 + len(text) / 40),
    ):
        yield Variation(edited, _EDITED, words, cost)


def _sizes(text: str, hints: Hints) -> Iterator[Variation]:
    limits = [other for own, other in hints.swaps if own == len(text) and type(other) is int]
    named_limits = [one for one in hints.of_kind(int) if one > 8][:3]
    for limit in distinct([*limits, *named_limits]):
        for size in (limit, limit + 1, limit - 1):
            if 0 < size <= MAX_SIZE:
                promise = 0.8 if limit in limits else -0.5
                yield Variation(
                    "a" * size, "a boundary value", f"{{}} of length {size}", 1.2, promise
                )


def _numbers_within(text: str, hints: Hints, luck: random.Random) -> Iterator[Variation]:
    places = list(re.finditer(r"(?<![A-Za-z\d])\d{1,9}(?!\d)", text))
    for place in luck.sample(places, min(len(places), 4)):
        number = int(place[0])
        limits = [other for own, other in hints.swaps if own == number and type(other) is int]
        near = [limit + step for limit in limits[:3] for step in (0, 1, -1)]
        for other in distinct([*near, number + 1, number - 1, 0, *hints.of_kind(int)[:4], 99]):
            if other >= 0:
                digits = str(other).zfill(len(place[0]) * place[0].startswith("0"))
                edited = text[: place.start()] + digits + text[place.end() :]
                promise = 0.5 if other in near else -0.3
                yield Variation(edited, "a boundary value", f"{other} in {{}}", 1.3, promise)


def _random_edit(
    tokens: list[str], marks: list[str], others: list[str], luck: random.Random
) -> Variation:
    start = luck.randrange(len(tokens))
    end = min(len(tokens), start + luck.choice((1, 1, 1, 2, 3, 6)))
    before, piece, after = (
        "".join(part) for part in (tokens[:start], tokens[start:end], tokens[end:])
    )
    way = luck.random()
    if way < 0.15:
        return Variation(before + after, _EDITED, f"{{}} without {named(piece)}", 1.8)
    if way < 0.25:
        return Variation(before + piece * 2 + after, _EDITED, f"repeated {named(piece)}", 1.9)
    if way < 0.45 and others:
        donor = _TOKEN.findall(luck.choice(others))
        first = luck.choice((0, luck.randrange(len(donor))))
        mark = "".join(donor[first : first + luck.choice((1, 3, 7, len(donor)))])
    else:
        mark = luck.choice(marks if marks and way < 0.75 else list(_MARKS))
    middle = luck.choice((mark + piece, mark + piece, mark, piece[:1] + mark + piece[1:]))
    return Variation(before + middle + after, _EDITED, f"{named(mark)} in {{}}", 1.9)


def shorter_strings(text: str) -> Iterator[str]:
    """For shrinking: without one of its lines, or without a part of its words."""
    lines = text.splitlines(keepends=True)
    parts = lines if len(lines) > 2 else re.findall(r"\S+\s*", text)
    for size in (
        distinct(-(-len(parts) // pieces) for pieces in (2, 4, 8)) if len(parts) > 2 else ()
    ):
        for start in range(0, len(parts), size):
            yield "".join([*parts[:start], *parts[start + size :]])
