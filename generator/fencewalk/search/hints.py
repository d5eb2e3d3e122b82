"""The values that are worth trying: from the changed code, from its run, and from other tests."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from fencewalk.languages.variants import Value

T = TypeVar("T")
MAX_LENGTH = 400
STEM = 4
_COMMON = {"test", "the", "with", "when", "for", "not", "sets", "retu", "self", "shou"}


def distinct(values: Iterable[T]) -> list[T]:
    """In order. `1` and `True` are two values, and lists count too."""
    return list({repr(value): value for value in values}.values())


def both_ways(compared: Iterable[tuple[Value, Value]]) -> list[tuple[Value, Value]]:
    """Each comparison from both sides."""
    return [pair for left, right in compared for pair in ((left, right), (right, left))]


def words_of(name: str) -> list[str]:
    """`max`, `len` for `maxLen` and for `max_len`."""
    words = re.findall(r"NaN|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z][a-z\d]*|\d+", name)
    return [word.lower() for word in words]


def stems_of(text: str) -> set[str]:
    """The starts of its longer words, by which `parses` and `parsing` are one."""
    return {word[:STEM] for word in words_of(text) if len(word) > 2} - _COMMON


class Vocabulary:
    """The literals of the project's tests, by the name that takes them."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, Value]] = defaultdict(dict)
        self._company: dict[str, dict[str, None]] = defaultdict(dict)

    def add_script(self, named: Sequence[tuple[str, Value]]) -> None:
        self.add(named)
        texts = [one for _, one in named if isinstance(one, str) and 0 < len(one) <= MAX_LENGTH]
        for name, _ in named:
            self._company[name] |= dict.fromkeys(texts)

    def beside(self, names: Iterable[str]) -> list[str]:
        """The strings of the scripts that give one of those options, the rarest option's first."""
        found = sorted((self._company[name] for name in sorted(names)), key=len)
        return list({text: None for texts in found for text in texts})

    def add(self, named: Iterable[tuple[str, Value]]) -> None:
        for name, value in named:
            if len(text := repr(value)) <= MAX_LENGTH:
                self._values[name][text] = value

    def given_to(self, name: str, value: Value) -> list[Value]:
        """By that name, and by any other that takes this very string too."""
        text = repr(value) if isinstance(value, str) and len(value) > 3 else ""
        tables = [
            table for one, table in self._values.items() if one == name or (one and text in table)
        ]
        return list({text: one for table in tables for text, one in table.items()}.values())


@dataclass(frozen=True)
class Hints:
    # What the function mentions.
    constants: Sequence[Value] = ()
    # The two sides of the comparisons that it made on this script.
    compared: Sequence[tuple[Value, Value]] = ()
    # What other tests give to the same parameter.
    borrowed: Sequence[Value] = ()
    # What its variables held on this script.
    received: Collection[str | float] = ()
    # The words of the function's code.
    words: frozenset[str] = frozenset()

    def promise(self, pattern: str) -> float:
        """More for an edit of the kind that the code deals in, such as spaces where it strips."""
        return 0.6 * _mentions(self.words, pattern)

    def of_kind(self, kind: type[T]) -> list[T]:
        sides = [side for pair in self.compared for side in pair]
        return distinct(one for one in (*self.constants, *sides) if type(one) is kind)

    @property
    def swaps(self) -> list[tuple[Value, Value]]:
        return both_ways(self.compared)


@functools.lru_cache(maxsize=1024)
def _mentions(words: frozenset[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words)
