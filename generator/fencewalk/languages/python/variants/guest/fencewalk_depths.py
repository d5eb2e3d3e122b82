"""Reads the plain values deep inside the project's objects, as in a syntax tree."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

from fencewalk_spelling import is_local, is_ours

MAX_PARTS = 200
MAX_TEXT = 40
MAX_NUMBER = 10**9
STEP = 0.45
FURTHEST = 5.0
_LEAVES = (type(None), bool, int, str)


def leaves_of(
    roots: list[tuple[str, Any, float]], is_public: Callable[[str], bool]
) -> dict[str, list[Any]]:
    """By look: its spelling and its cost. It runs none of the project's code."""
    found, visited, waiting = {}, set(), list(roots)
    for look, value, cost in waiting:
        if type(value) in _LEAVES:
            if _is_plain(value):
                found[look] = [repr(value), cost]
        elif id(value) not in visited and cost < FURTHEST and len(waiting) < MAX_PARTS:
            visited.add(id(value))
            if type(value) in (list, tuple):
                found[f"len({look})"] = [repr(len(value)), cost + 2 * STEP]
            waiting += [(look + way, one, cost + STEP) for way, one in _parts(value, is_public)]
    return found


def _is_plain(value: Any) -> bool:
    """Not a long text, a time or an address."""
    if type(value) is str:
        return len(value) <= MAX_TEXT and not is_local(value)
    return value is None or abs(value) < MAX_NUMBER


def _parts(value: Any, is_public: Callable[[str], bool]) -> Iterator[tuple[str, Any]]:
    kind: Any = type(value)
    if kind in (list, tuple):
        yield from ((f"[{at}]", one) for at, one in enumerate(value[:20]))
    elif kind is dict:
        keys = [key for key in list(value)[:20] if type(key) is str and is_public(key)]
        yield from ((f"[{key!r}]", value[key]) for key in keys)
    elif _is_data(kind):
        names = [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())]
        yield from ((f".{one}", getattr(value, one, ...)) for one in names if is_public(one))


@functools.lru_cache(maxsize=None)
def _is_data(kind: Any) -> bool:
    return is_ours(kind) and not issubclass(kind, (type, BaseException))
