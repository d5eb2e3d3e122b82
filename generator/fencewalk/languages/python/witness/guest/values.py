"""Other values for one literal: near it, of its type, and aimed at what the changed code tests."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Iterator

from .literals import is_number
from .patterns import telling_edits

if TYPE_CHECKING:  # These two load only inside a job.
    from .sites import Site
    from .watch import Trace

_DIGITS = re.compile(r"\d+(?:\.\d+)?")
_CASE = {
    "lower",
    "upper",
    "casefold",
    "title",
    "capitalize",
    "IGNORECASE",
    "I",
    "isupper",
    "islower",
}
_SPACE = {"strip", "lstrip", "rstrip", "split", "isspace"}
_LONGEST = 300


class Values:
    """Each value comes after its cost."""

    def __init__(self, site: Site, trace: Trace, *, negatives: bool) -> None:
        self._names = site.names
        constants = site.constants()
        self._numbers = [value for value in constants if is_number(value)][:6]
        self._texts = [
            value for value in constants if isinstance(value, str) and 0 < len(value) < 30
        ][:6]
        self._number_pairs = [pair for pair in trace.comparisons if all(map(is_number, pair))]
        self._text_pairs = [
            pair for pair in trace.comparisons if {type(side) for side in pair} == {str}
        ]
        self._separators = site.separators()[:2]
        self._patterns = site.patterns
        self._negatives = negatives or site.expects_negatives()

    def numbers(self, value: float) -> Iterator[tuple[float, float]]:
        for cost, other in self._any_numbers(value):
            if not abs(other) < 1e12 or (other < 0 and not self._negatives):
                continue
            # Zero is where most functions have no meaning, unless they speak of it.
            cost += other == 0 and 0 not in self._numbers
            if isinstance(value, float):
                yield cost, round(float(other), 6)
            elif other == int(other):
                yield cost, int(other)

    def _any_numbers(self, value: float) -> Iterator[tuple[float, float]]:
        for pair in self._number_pairs[:8]:
            for mine, theirs in (pair, pair[::-1]):
                # Make the two sides meet, whether this is a side, a term or a factor.
                if mine == value:
                    yield from ((0.8, theirs), (1.1, theirs + 1), (1.1, theirs - 1))
                yield 1.3, value + theirs - mine
                yield 1.9, value + theirs - mine + (1 if theirs > mine else -1)
                if mine:
                    yield 1.4, value * theirs / mine
        for rank, constant in enumerate(self._numbers):
            yield from ((1.4 + rank / 10 + abs(step) / 4, constant + step) for step in (0, 1, -1))
        yield from (
            (1.5, value + 1),
            (1.5, value - 1),
            (1.6, 1),
            (1.8, 0),
            (1.7, 2),
            (1.9, value * 2),
        )
        yield from ((2.1, value * 10), (2, -value), (2, -1), (2.2, value + 0.5), (2.3, value / 3))

    def lengths(self, length: int) -> Iterator[tuple[float, int]]:
        for pair in self._number_pairs[:8]:
            for mine, theirs in (pair, pair[::-1]):
                if mine == length and isinstance(theirs, int):
                    near = ((0.9, theirs), (1.1, theirs + 1), (1.2, theirs - 1))
                    yield from ((cost, other) for cost, other in near if 0 <= other <= _LONGEST)

    def texts(self, value: str) -> Iterator[tuple[float, str]]:
        return ((cost, text) for cost, text in self._any_texts(value) if not names_a_place(text))

    def _any_texts(self, value: str) -> Iterator[tuple[float, str]]:
        for pair in self._text_pairs:
            for mine, theirs in (pair, pair[::-1]):
                if mine and theirs and mine in value and len(theirs) < 30:
                    yield 1 if mine == value else 1.6, value.replace(mine, theirs, 1)
        for cost, length in self.lengths(len(value)):
            yield cost, ((value or "a") * (length + 1))[:length]
        for match in list(_DIGITS.finditer(value))[:3]:
            number = float(match[0]) if "." in match[0] else int(match[0])
            for cost, other in self.numbers(number):
                yield cost + 0.4, f"{value[: match.start()]}{other}{value[match.end() :]}"
        if self._names & _CASE:
            yield from ((1.5, value.upper()), (1.5, value.lower()), (1.6, value.title()))
        if self._names & _SPACE:
            yield from ((1.5, f" {value} "), (1.9, value.replace(" ", "  ", 1)), (2.2, " "))
        for separator in self._separators:
            for word in list(re.finditer(r"^ *\w+", value, re.MULTILINE))[-6:]:
                yield 1.3, f"{value[: word.end()]}{separator}other{value[word.end() :]}"
        for patterns in self._patterns:
            yield from ((0.7, edited) for edited in telling_edits(value, patterns))
        yield 1.9, ""
        yield from self._with_constants(value)
        yield from self._cuts(value)

    def _with_constants(self, value: str) -> Iterator[tuple[float, str]]:
        middle = len(value) // 2
        for rank, text in enumerate(self._texts):
            cost = 2 + rank / 10
            yield (1.2 if value in self._texts else cost), text
            yield from ((cost, value + text), (cost, text + value))
            yield cost + 0.2, value[:middle] + text + value[middle:]
            if text in value:
                yield from (
                    (cost - 0.3, value.replace(text, "", 1)),
                    (cost, value.replace(text, text * 2, 1)),
                )
                yield cost - 0.2, value + text + value.rpartition(text)[2]

    def _cuts(self, value: str) -> Iterator[tuple[float, str]]:
        lines = value.split("\n")
        if len(lines) > 2:
            yield from (
                (2.2, "\n".join(lines[:n] + lines[n + 1 :])) for n in range(min(len(lines), 8))
            )
            return
        for match in list(re.finditer(r"\W", value))[:4]:
            yield 2.3, value[: match.end()]
            yield 2.5, value[: match.start()] + value[match.end() :]
        yield from (
            (2.4, value[:1]),
            (2.5, value[:-1]),
            (2.5, f"{value} {value}"),
            (2.6, value + "1"),
        )


def names_a_place(text: str) -> bool:
    """A shortened path, such as "/", must never reach code that writes or deletes."""
    leaves_copy = text.startswith(("/", "~")) or ".." in text.split("/")
    return leaves_copy and ("\0" in text or os.path.lexists(os.path.expanduser(text)))
