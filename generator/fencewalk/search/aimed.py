"""Values aimed at one gap: by what its mutants edit, and by what its line held and compared."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeGuard

from fencewalk.languages.variants import Knob, Pattern, Value
from fencewalk.search.hints import Hints, Vocabulary, both_ways, distinct
from fencewalk.search.patterns import first_match, samples
from fencewalk.search.strings import named
from fencewalk.search.values import variations
from fencewalk.search.variation import Variation

MAX_MARKS = 14
MAX_PIECES = 3
SAMPLES = 4
PIECE_EDITS = 8
MAX_SIZE = 200
MAX_ITEMS = 12
_LOOKED_FOR = "a value that the line looks for"
_SEPARATORS = (",", ";", "|")
_WORD = re.compile(r"\w+|\W")


@dataclass(frozen=True)
class Aim:
    """What one run of a script says about the way to a gap."""

    hints: Hints
    # The constants that bear on its mutants, the likeliest first.
    clues: Sequence[Value]
    # Of the lines that decide whether it shows: their names, comparisons and values.
    names: frozenset[str]
    compared: Sequence[tuple[Value, Value]]
    operands: Sequence[Value]
    vocabulary: Vocabulary
    luck: random.Random

    def decides(self, knob: Knob) -> bool:
        is_telling = knob.start < knob.end and knob.value not in ("", 0, 1)
        return knob.name in self.names or (is_telling and knob.value in self.operands)

    def company(self, *names: str) -> list[str]:
        texts = self.vocabulary.beside(names)[: 3 * SAMPLES]
        return self.luck.sample(texts, min(len(texts), SAMPLES))

    def variations(self, value: Value) -> Iterator[Variation]:
        if isinstance(value, str | list):
            yield from self._resized(value)
        if isinstance(value, bytes):
            text = value.decode("latin-1")
            for one in (*self._other_bytes(text), *self.variations(text)):
                yield one._replace(value=str(one.value).encode("latin-1", "replace"))
        elif isinstance(value, list) and all(isinstance(one, str) for one in value):
            # Such as the flags of a command.
            for mark in [one for one in _marks(self.clues, self.luck) if len(one) > 1][:SAMPLES]:
                words = f"{named(mark)} in {{}}"
                yield Variation([mark, *value], _LOOKED_FOR, words, 1.1, 0.8, "item")
        elif isinstance(value, str):
            yield from self._by_clues(value)
            yield from self._flipping(value)
            yield from self._of_operands(value)
            for text in self.company(*self.names):
                yield Variation(text, "another test's value", "other {}", 1, 0.7, "company")

    def _by_clues(self, text: str) -> Iterator[Variation]:
        sides = [side for pair in self.hints.compared for side in pair]
        held = [*self.operands, *sides, *sorted(map(str, self.hints.received))]
        pieces = [one for one in held if isinstance(one, str) and one in text and one != text]
        pieces = sorted(distinct(filter(None, pieces)), key=lambda one: len(one) == 1)[:MAX_PIECES]
        for rank, mark in enumerate(_marks(self.clues, self.luck)[:MAX_MARKS]):
            words, promise = f"{named(mark)} in {{}}", 0.9 - 0.06 * rank
            for edited, cost in _placed(mark, text, pieces):
                yield Variation(edited, _LOOKED_FOR, words, cost, promise, f"clue {mark}")

    def _flipping(self, text: str) -> Iterator[Variation]:
        """Where the string holds a side of a comparison, so that it comes out otherwise."""
        pairs = distinct(both_ways(self.compared))
        for own, other in pairs[:MAX_MARKS]:
            if isinstance(own, str) and isinstance(other, str):
                piece = other if other != own else "other" if len(own) > 1 else "x"
                for before, after in _around(own, text):
                    edited, words = before + piece + after, f"{named(piece)} {{}}"
                    yield Variation(edited, "a compared value", words, 1.1, 1.1, "flip")
            elif _is_character(own) and _is_character(other) and chr(own) in text:
                for mark in map(chr, filter(_is_character, (other, other + 1, other - 1))):
                    edited, words = text.replace(chr(own), mark, 1), f"{named(mark)} in {{}}"
                    yield Variation(edited, "a compared value", words, 1.3, 1, "character")

    def _limits(self) -> list[tuple[int, int]]:
        """A number that was compared, and one with which that may come out otherwise."""
        pairs = both_ways(self.compared)
        return distinct(
            (own, other + step)
            for step in (0, 1, -1)
            for own, other in pairs[:MAX_MARKS]
            if type(own) is int and type(other) is int and 0 <= other + step != own
        )

    def _other_bytes(self, text: str) -> Iterator[Variation]:
        """In binary data, a byte may be a number."""
        for own, other in self._limits():
            places = [at for at, one in enumerate(text) if ord(one) == own and other < 256]
            for at in places[-MAX_PIECES:]:
                edited = text[:at] + chr(other) + text[at + 1 :]
                yield Variation(edited, "a boundary value", "other {}", 1.1, 1.1, "byte")

    def _resized(self, value: str | list[Value]) -> Iterator[Variation]:
        """Where the length of a list, a string or a piece of one was compared."""
        pieces = [one for one in sorted(self.hints.received, key=str) if isinstance(one, str)]
        for own, size in [one for one in self._limits() if one[0] and one[1] <= MAX_SIZE]:
            others: list[Value] = []
            if isinstance(value, list):
                others += [(value * size)[:size]] * (len(value) == own and size <= MAX_ITEMS)
            else:
                found = [one for one in (value, *pieces) if len(one) == own and one in value]
                others += [value.replace(one, "a" * size, 1) for one in found[:MAX_PIECES]]
            for other in others:
                words = f"{{}} of length {size}"
                yield Variation(other, "a boundary value", words, 1.1, 1, "size")

    def _of_operands(self, text: str) -> Iterator[Variation]:
        """The piece of the string that the line worked on is varied as a value of its own."""
        for own in [one for one in distinct(self.operands) if one != text][:MAX_MARKS]:
            for before, after in _around(str(own), text):
                others = variations(Knob(0, 0, own), self.hints, self.luck)
                for one in [one for one in others if type(one.value) is type(own)][:PIECE_EDITS]:
                    edited = f"{before}{one.value!s}{after}"
                    yield one._replace(value=edited, promise=one.promise + 0.7, family="operand")


def _is_character(value: Value) -> TypeGuard[int]:
    """It may be the code of one that a text can hold."""
    return isinstance(value, int) and (ord(" ") <= value < 0xD800 or 0xDFFF < value <= 0x10FFFF)


def _around(piece: str, text: str) -> Iterator[tuple[str, str]]:
    """What stands before and after it, in the first places where it is no part of a word."""
    places = re.finditer(rf"(?<![^\W_]){re.escape(piece)}(?![^\W_])", text, re.IGNORECASE)
    for place in itertools.islice(places, MAX_PIECES * bool(piece.strip())):
        yield text[: place.start()], text[place.end() :]


def _between(patterns: Sequence[Pattern], luck: random.Random) -> list[str]:
    """Short texts that two patterns, such as a mutant's and its original, match differently."""
    texts = [text for one in patterns for text in samples(one, luck, 10 * SAMPLES)]
    telling = [one for one in texts if len({first_match(each, one) for each in patterns}) > 1]
    return sorted(distinct(telling), key=len)[:SAMPLES]


def _marks(clues: Sequence[Value], luck: random.Random) -> list[str]:
    patterns = [one for one in clues[: 2 * SAMPLES] if isinstance(one, Pattern)]
    marks = _between(distinct(patterns)[:2], luck)
    for one in distinct(clues):
        text = one.decode("latin-1") if isinstance(one, bytes) else one
        if isinstance(one, Pattern):
            marks += samples(one, luck, SAMPLES)
        elif isinstance(text, str):
            is_set = len(set(text)) == len(text) > 3 and not re.search(r"[a-z]{3}", text)
            marks += luck.sample(text, SAMPLES) if is_set else [text] * (0 < len(text) <= 30)
    return distinct(marks)


def _placed(mark: str, text: str, pieces: Sequence[str]) -> Iterator[tuple[str, float]]:
    """In place of, or beside, a piece that the function got; and over either end of the text."""
    words, size = _WORD.findall(text), len(_WORD.findall(mark))
    for piece in pieces:
        yield text.replace(piece, mark, 1), 1.1 if size > 1 or mark.isalnum() else 1.6
        yield text.replace(piece, piece + mark, 1), 1.4
    if mark.strip() in _SEPARATORS:
        # It may part the names that a line starts with, near what the function got.
        ends = [word.end() for word in re.finditer(r"(?m)^ *\w+", text)]
        for piece in pieces or [text]:
            for end in [end for end in ends if end > text.find(piece)][:2]:
                yield f"{text[:end]}{mark.strip()} other{text[end:]}", 1.05
    if len(mark) > 1:
        yield mark, 1.2
    if len(mark) > 1 and size < len(words):
        yield mark + "".join(words[size:]), 1.15
        yield "".join(words[:-size]) + mark, 1.3
    yield text + mark, 1.5
    yield text[: len(text) // 2] + mark + text[len(text) // 2 :], 1.6
