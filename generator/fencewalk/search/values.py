"""Other values for a place in a test, by the kind of value that is there."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fencewalk.languages.variants import Knob, Value
from fencewalk.search.hints import Hints, distinct
from fencewalk.search.strings import named, other_strings
from fencewalk.search.variation import Variation

_BOUNDARY, _DATA = "a boundary value", "other data"
_ANYTHING: tuple[Value, ...] = (True, 1, "a", 0, "", ["a"], {"a": "b"})
MAX_BORROWED = 6


def variations(knob: Knob, hints: Hints, luck: random.Random) -> list[Variation]:
    """Each differs from the knob's value. Of equal ones, the most natural is kept."""
    found = {repr(one.value): one for one in sorted(_all(knob, hints, luck), key=_dearest_first)}
    found.pop(repr(knob.value), None)
    return list(found.values())[::-1]


def _dearest_first(variation: Variation) -> float:
    return variation.promise - variation.cost


def _all(knob: Knob, hints: Hints, luck: random.Random) -> Iterator[Variation]:
    value = knob.value
    for other in knob.likely:
        yield Variation(other, "an optional argument", _given(other), 1)
    if knob.name:
        # A string borrows other strings among its own edits.
        others = [one for one in hints.borrowed if not type(value) is type(one) is str]
        for other in luck.sample(others, min(len(others), MAX_BORROWED)):
            yield Variation(other, "another test's value", _given(other), 1.2)
    if value is not None and None in hints.constants:
        yield Variation(None, _DATA, "no {}", 2.4)
    if knob.name and value is not None:
        wrong = 1 if isinstance(value, str) else "invalid"
        promise = 2 * hints.promise(r"\w*[vV]alid\w*|TypeError|isinstance|typeof")
        yield Variation(wrong, "a value of another type", "invalid {}", 2.5, promise)
    if value is None and (not knob.likely or any(isinstance(one, dict) for one in knob.likely)):
        yield from (
            one._replace(cost=one.cost + 0.6 * (not knob.likely))
            for one in _dicts({}, hints)
            if one.value or knob.likely
        )
    match value:
        case None if not knob.likely:
            for other in (*hints.of_kind(str)[:4], *_ANYTHING):
                yield Variation(other, "an optional argument", _given(other), 2.4)
        case bool():
            yield Variation(not value, "a flipped literal", _given(not value), 0.7)
        case int() | float() if abs(value) < 1e40:
            yield from _numbers(value, hints)
        case str():
            yield from other_strings(value, hints, luck)
        case bytes():
            yield from _bytes(value, hints, luck)
        case list() | tuple():
            for one in _lists(list(value), hints):
                assert isinstance(one.value, list)
                yield one._replace(value=type(value)(one.value))
            if isinstance(value, list) and hints.promise(r"isinstance|list|tuple"):
                yield Variation(tuple(value), _DATA, "tuple of {}", 1.5, 0.3)
        case dict():
            yield from _dicts(value, hints)


def _given(value: Value) -> str:
    if value is None or value is False:
        return "without {}"
    if isinstance(value, int | float) and value is not True and abs(value) < 1e6:
        return "zero {}" if not value else "negative {}" if value < 0 else f"{{}} {value:g}"
    return "with {}" if value else "empty {}"


def _numbers(number: float, hints: Hints) -> Iterator[Variation]:
    kind = type(number)
    near: list[float] = []
    for own, other in hints.swaps:
        if isinstance(own, int | float) and isinstance(other, int | float) and own != other:
            # Most often the number itself was compared; else perhaps a sum or a product of it.
            limits = [other] if own == number else [number + other - own]
            limits += [number * other // own] if own and number * other % own == 0 else []
            limits = [one for one in limits if own == number or abs(one) <= 10 * abs(number) + 100]
            near += [kind(limit + step) for limit in limits for step in (0, 1, -1)]
    mentioned = [one for one in (*hints.of_kind(int), *hints.of_kind(float)) if abs(one) < 1e15][:8]
    held = sorted(one for one in hints.received if not isinstance(one, str) and abs(one) < 1e6)[:8]
    expects_negative = number < 0 or any(one < 0 for one in mentioned)
    for others, cost, promise in (
        (distinct(near)[:12], 1.05, 0.5),
        ([0, 1, number + 1, number - 1], 1, 0),
        ([one + step for one in held for step in (0, 1)], 1.15, 0.1),
        ([one + step for one in mentioned for step in (0, 1, -1)], 1.3, 0),
        ([number * 2, number * 10, 100, -1, -number], 1.5, 0),
    ):
        for other in map(kind, others):
            strangeness = 1.2 * (other < 0 and not expects_negative) + (abs(other) > 1e5)
            yield Variation(other, _BOUNDARY, _given(other), cost + strangeness, promise, f"{cost}")
    has_fractions = any(type(one) is float for one in (number, *hints.borrowed))
    if has_fractions:
        yield Variation(number + 0.5, _BOUNDARY, "fractional {}", 1.2, 0.4)
    else:
        yield Variation(number + 0.5, _BOUNDARY, "fractional {}", 3.5)


def _bytes(data: bytes, hints: Hints, luck: random.Random) -> Iterator[Variation]:
    as_text = replace(hints, constants=_texts(hints.constants), borrowed=_texts(hints.borrowed))
    for one in other_strings(data.decode("latin-1"), as_text, luck):
        yield one._replace(value=str(one.value).encode("latin-1", errors="replace"))


def _texts(values: Sequence[Value]) -> list[Value]:
    return [one.decode("latin-1") if isinstance(one, bytes) else one for one in values]


def _lists(items: list[Value], hints: Hints) -> Iterator[Variation]:
    yield Variation([], _DATA, "empty {}", 0.9)
    if not items:
        yield from (Variation([one], _DATA, "with {}", 1.8) for one in ("a", 1))
        return
    last = items[-1]
    yield Variation(items[:1], _DATA, "single {}", 1.1)
    yield Variation(items[:-1], _DATA, "fewer {}", 1.3)
    yield Variation(items[1:], _DATA, "fewer {}", 1.5)
    yield Variation([*items, last], _DATA, "repeated {}", 1.2)
    yield Variation(items[::-1], _DATA, "reversed {}", 1.3)
    if isinstance(last, str | int | float) and not isinstance(last, bool):
        further = last + "x" if isinstance(last, str) else last + 1
        yield Variation([*items, further], _DATA, "more {}", 1.1)
        for one in hints.of_kind(type(last))[:4]:
            yield Variation([*items, one], _DATA, f"{named(str(one))} in {{}}", 1.5)
    if None in hints.constants:
        yield Variation([*items, None], _DATA, "none in {}", 2.4)


def _dicts(table: dict[Value, Value], hints: Hints) -> Iterator[Variation]:
    yield Variation({}, _DATA, "empty {}", 1)
    for key in list(table)[:8]:
        rest = {name: one for name, one in table.items() if name != key}
        yield Variation(rest, _DATA, f"missing {named(str(key))}", 1.2)
    usual = next(iter(table.values()), "a")
    keys = [one for one in hints.of_kind(str) if 0 < len(one) < 25 and " " not in one]
    for key in [one for one in keys if one not in table][:10]:
        for value in distinct([usual, False, True, 1]):
            words = _given(value).replace("{}", named(key))
            yield Variation({**table, key: value}, _DATA, words, 1.4, 0.3, f"key {value!r}")
    yield Variation({**table, "extra": usual}, _DATA, "extra key", 1.3)
