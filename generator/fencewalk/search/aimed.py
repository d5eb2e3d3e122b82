"""Values made from a gap's own clues: what its mutants edit, and what their statements look for."""

import random
import re
from collections.abc import Iterator, Sequence

from fencewalk.languages.variants import Observation, Pattern, Value
from fencewalk.search.hints import distinct
from fencewalk.search.patterns import samples
from fencewalk.search.strings import named
from fencewalk.search.variation import Variation

MAX_MARKS = 14
MAX_PIECES = 3
SAMPLES = 4
_TECHNIQUE = "a value that the line looks for"
_WORD = re.compile(r"\w+|\W")


def aimed(
    value: Value, clues: Sequence[Value], seen: Observation, luck: random.Random
) -> Iterator[Variation]:
    """`seen` is the run with `value`. An earlier clue is a likelier one."""
    if not isinstance(value, str | bytes):
        return
    text = value if isinstance(value, str) else value.decode("latin-1")
    held = [*(side for pair in seen.compared for side in pair), *sorted(map(str, seen.received))]
    pieces = [one for one in held if isinstance(one, str) and one and one in text and one != text]
    pieces = sorted(distinct(pieces), key=lambda piece: len(piece) == 1)[:MAX_PIECES]
    for rank, mark in enumerate(_marks(clues, luck)[:MAX_MARKS]):
        for edited, cost in _placed(mark, text, pieces):
            other = edited if isinstance(value, str) else edited.encode("latin-1", "replace")
            words, promise = f"{named(mark)} in {{}}", 0.9 - 0.06 * rank
            yield Variation(other, _TECHNIQUE, words, cost, promise, f"clue {mark}")


def _marks(clues: Sequence[Value], luck: random.Random) -> list[str]:
    marks = []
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
    if len(mark) > 1:
        yield mark, 1.2
    if len(mark) > 1 and size < len(words):
        yield mark + "".join(words[size:]), 1.15
        yield "".join(words[:-size]) + mark, 1.3
    yield text + mark, 1.5
    yield text[: len(text) // 2] + mark + text[len(text) // 2 :], 1.6
