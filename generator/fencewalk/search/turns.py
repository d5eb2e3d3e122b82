"""Shares work fairly."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator

from fencewalk.search.hints import T


def in_turn(rows: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each, then the second of each."""
    waiting = deque(map(iter, rows))
    while waiting:
        row = waiting.popleft()
        for one in itertools.islice(row, 1):
            yield one
            waiting.append(row)
