"""Looks at what a script left behind, in the ways that a test could, the most natural first."""

from __future__ import annotations

import functools
import heapq
import inspect
import io
import itertools
import pathlib
import re
from collections.abc import Callable, Iterator, Sized
from contextlib import suppress
from typing import Any, Sequence

import fencewalk_guest as guest
from fencewalk_depths import leaves_of
from fencewalk_spelling import MAX_ITEMS, Speller, is_ours

IT = "__it__"
MAX_LOOKS = 60
FURTHEST = 4.0
ITEMS = 4
MAX_KEYS = 15
MAX_LISTED = 200
MAX_LINES = 400
# A value with a longer spelling is taken apart too.
SHORT = 60
_GETTER = re.compile(r"(get|is|has|to|as)(_|$)")
# Wording is free to change.
_MESSAGE = re.compile(r"(\w+_)?(message|msg)s?|args|doc|help|logger|log|description")
_INCIDENTAL = re.compile(rf"{_MESSAGE.pattern}|(?i:content-length|date|etag)")
# The time of day, or a random token.
_STAMP = re.compile(r"\d\d:\d\d:\d\d|(?<![A-Za-z\d])(?=[A-Za-z]*\d)[A-Za-z\d]{16}")
# A long number is an address or a time.
_KEY = re.compile(r"(?!\d{10})[^{}]{1,60}")
# What tests look at, above all the project's own; and the names in the changed code.
_HABITS = frozenset([*guest.settings["habits"], ".status_code", ".json()", ".exit_code", ".output"])
_WORDS = frozenset(guest.settings["words"])
_READ = _WORDS.union(habit[1:] for habit in _HABITS)
_SETTERS = frozenset(guest.settings["setters"])
_KEYS = [key for key in guest.settings["keys"] if not _MESSAGE.fullmatch(key)]


class Observer:
    def __init__(self, speller: Speller, evaluate: Callable[..., Any] = eval) -> None:
        self._speller, self._evaluate = speller, evaluate
        # Each is a parent look, a template with `{}` for it, and a cost.
        self.looks: list[tuple[str, str, float]] = []
        # By look: its spelling, or "<its type>", or "!" and what it threw; its cost; its keys.
        self.seen: dict[str, list[Any]] = {}
        # The same, for looks that are too many to report unless a mutant differs in them.
        self.depths: dict[str, list[Any]] = {}
        self._values: dict[str, Any] = {}
        self._variables: dict[str, Any] = {}

    def look(self, variables: dict[str, Any], roots: Sequence[Any], looks: Any = None) -> None:
        """With `looks` it takes just those, so that two versions answer the same questions."""
        self._variables = {**variables, "_list": _short_list, "_is_a": _is_a}
        if looks is None:
            self._explore(roots)
        for look in looks or ():
            self._take(*look)
        opaque = [
            (root, self._values[root], cost + 1)
            for root, cost in roots
            if root in self._values and self.seen[root][0][0] == "<"
        ]
        with suppress(Exception):
            self.depths = leaves_of(opaque, _is_public)

    def _explore(self, roots: Sequence[Any]) -> None:
        order = itertools.count()
        waiting = [(cost, next(order), "", root) for root, cost in roots]
        heapq.heapify(waiting)
        visited = set()
        while waiting and len(self._values) < MAX_LOOKS:
            cost, _, parent, template = heapq.heappop(waiting)
            if template.replace("{}", parent, 1) in self._values:  # There was a shorter way.
                continue
            code = self._take(parent, template, cost)
            # One that throws is kept too, as it may have changed what later ones see.
            self.looks.append((parent, template, cost))
            if code not in self._values:
                self.seen.pop(code, None)
                continue
            value = self._values[code]
            spelled = self.seen[code][0]
            is_whole = len(spelled) <= SHORT and spelled[0] != "<" and not inspect.isfunction(value)
            if id(value) in visited or is_whole:
                continue
            visited.add(id(value))
            with suppress(Exception):
                kinds = self._kinds(value, roots) if code == IT else ()
                for step, way in (*kinds, *self._ways(value)):
                    if cost + step <= FURTHEST:
                        heapq.heappush(waiting, (cost + step, next(order), code, way))

    def _take(self, parent: str, template: str, cost: float) -> str:
        code = template.replace("{}", parent, 1)
        try:
            self._variables["_parent"] = self._values[parent] if parent else None
            value = self._evaluate(_compiled(template), self._speller.names, self._variables)
        except Exception as error:
            self.seen[code] = ["!" + type(error).__name__, cost]
            return code
        self._values[code] = value
        spelled = None if _is_stamped(value) else self._speller.spell(value)
        self.seen[code] = [spelled or f"<{type(value).__name__}>", cost]
        if not spelled and isinstance(value, str):
            self.seen[code] += self._steady_lines(value)
        elif not spelled or len(spelled) > SHORT:
            self.seen[code] += sorted(key for key in _keys_of(value) if type(key) is str)
        if not (spelled or parent or cost or _is_any_iterator(value)):
            self.seen[f"type({code}).__name__"] = [repr(type(value).__name__), cost + 3]
        return code

    def _steady_lines(self, text: str) -> list[str]:
        """A page or a mail that no literal equals can still be checked by a line that it has."""
        lines = dict.fromkeys(line.strip() for line in text.splitlines()[:MAX_LINES])
        short = (line for line in lines if 8 <= len(line) <= SHORT and not _STAMP.search(line))
        return sorted(filter(self._speller.spell, short))

    def _kinds(self, value: Any, roots: Sequence[Any]) -> Iterator[tuple[float, str]]:
        """A result that stands for a refusal is best known by that, and not by its parts."""
        kind = type(value)
        name = self._speller.name_of(kind) if self.seen[IT][0][0] == "<" else None
        name = name if name and "_" not in name else None
        if not is_ours(kind):
            is_telling = bool(name) and not _is_any_iterator(value)
            yield from [(2.2, f"isinstance({{}}, {name})")] * is_telling
            return
        # As a method does whose calls can be chained.
        same = [root for root, cost in roots if cost and self._variables.get(root) is value]
        yield from ((0.5, f"{{}} is {root}") for root in same)
        has_truth = inspect.isfunction(getattr(kind, "__bool__", None))
        is_refusal = isinstance(value, Exception) or (has_truth and not value)
        if name:
            yield 0.4 if is_refusal else 2.2, f"isinstance({{}}, {name})"
        if has_truth:
            yield 0.6 if is_refusal else 1.5, "bool({})"

    def _ways(self, value: Any) -> Iterator[tuple[float, str]]:
        kind = type(value)
        if kind is bytes and b"\n" in value:
            yield 0.3, "{}.decode()"
        if inspect.ismodule(value) or isinstance(value, (str, bytes)):
            return
        if inspect.isroutine(value):
            for name in sorted(_WORDS.intersection(getattr(value, "__dict__", ()))):
                yield from [(_cost(name, f".{name}"), "{}." + name)] * _is_public(name)
        elif inspect.isclass(value):
            if hasattr(value, "_default_manager"):
                yield 0.5, "{}.objects.count()"
        elif isinstance(value, BaseException):
            # Under any name, an error's sentence is free to change.
            prose = [f"{{}}.{name}" for name, part in vars(value).items() if _is_prose(part)]
            ways = self._members(value) if is_ours(kind) else ()
            yield from (way for way in ways if way[1] not in prose)
        elif isinstance(value, pathlib.Path):
            yield from ((1, "{}.read_text()"), (1.5, "{}.exists()"), (2, "{}.name"))
        elif kind.__module__ in ("unittest.mock", "mock.mock"):
            yield 1, "{}.call_count"
            yield from ((0.9, "{}.call_args.args"), (0.9, "{}.call_args.kwargs"))
        elif isinstance(value, (io.StringIO, io.BytesIO)):
            yield 0.5, "{}.getvalue()"
        elif _is_any_iterator(value):
            yield 0, "list({})"
        else:
            yield from self._contents(value)
            yield from self._members(value)

    def _contents(self, value: Any) -> Iterator[tuple[float, str]]:
        kind = type(value)
        # Among many settings or headers, those that the changed code names come first.
        named = _named_keys(value)
        yield from ((0.5, f"{{}}[{key!r}]") for key in named)
        if hasattr(kind, "tolist"):
            is_long = getattr(value, "ndim", 0) == 1 and len(value) > MAX_ITEMS
            yield (0.5, "{}.tolist()[0]") if is_long else (0.3, "{}.tolist()")
        elif _is_table(kind):
            keys = [key for key in _keys_of(value)[:MAX_KEYS] if key not in named]
            yield from ((0.7, f"{{}}[{key!r}]") for key in keys)
        elif isinstance(value, (list, tuple)):
            for index in range(min(len(value), ITEMS)):
                yield 1 + index / 4, f"{{}}[{index}]"
            if len(value) > ITEMS:
                yield 1.5, "{}[-1]"
            if value and _has_own_text(type(value[0])):
                yield 0.9, "[str(item) for item in {}]"
            for name in _shared_fields(value):
                yield 1.0, f"[item.{name} for item in {{}}]"
        elif hasattr(kind, "__iter__") and not hasattr(kind, "__next__"):
            # What has no length is seldom a collection first of all: a response, for one.
            yield (
                0.7 if isinstance(value, Sized) or is_ours(kind) else 2.2,
                "list({})",
            )
        # A table is better checked by the key that comes or goes.
        if isinstance(value, Sized) and (hasattr(kind, "columns") or not _keys_of(value)):
            yield 1.4, "len({})"

    def _members(self, value: Any) -> Iterator[tuple[float, str]]:
        kind: Any = type(value)
        is_own = is_ours(kind)
        if kind.__module__ == "builtins":
            return
        for name in sorted(getattr(value, "__dict__", ())):
            if _is_public(name) and (is_own or name in _WORDS or f".{name}" in _HABITS):
                yield _cost(name, f".{name}"), "{}." + name
                # A setting that the changed code names is nearer than its table.
                keys = _named_keys(vars(value)[name]) if name in _WORDS else []
                yield from ((0.9, f"{{}}.{name}[{key!r}]") for key in keys)
            elif f".{name}()" in _HABITS:
                yield _cost(name, f".{name}()"), f"{{}}.{name}()"
        yield from _class_members(kind, is_own)
        if is_own and _has_own_text(kind) and not isinstance(value, BaseException):
            yield 1.6, "str({})"
        if is_own and guest.settings["has_repr"] and inspect.isfunction(kind.__repr__):
            yield 1.2, "repr({})"


@functools.lru_cache(maxsize=None)
def _class_members(kind: type, is_own: bool) -> list[tuple[float, str]]:
    """Properties, and methods that need no argument and seem to be there for their answer."""
    ways = []
    for name in filter(_is_public, dir(kind)):
        member = inspect.getattr_static(kind, name, None)
        if inspect.isfunction(member):
            is_query = f".{name}()" in _HABITS or (is_own and _GETTER.match(name))
            code = inspect.unwrap(member).__code__
            is_plain = not inspect.iscoroutinefunction(member)
            if is_query and is_plain and code.co_argcount - len(member.__defaults__ or ()) <= 1:
                ways.append((_cost(name, f".{name}()") + 0.3, f"{{}}.{name}()"))
        elif f".{name}" in _HABITS or (is_own and hasattr(member, "__set__")):
            ways.append((_cost(name, f".{name}"), "{}." + name))
    return ways


def _shared_fields(items: Sequence[Any]) -> list[str]:
    """The texts that each of several objects has, and that the tests or the changed code read."""
    if not (1 < len(items) <= MAX_ITEMS and all(is_ours(type(one)) for one in items)):
        return []
    names = sorted(_READ.intersection(dir(items[0])))
    found = (
        name
        for name in filter(_is_public, names)
        if all(type(getattr(one, name, None)) is str for one in items)
    )
    return list(itertools.islice(found, 2))


def _is_stamped(value: Any) -> bool:
    """It is a text of several lines, of which some seem to differ from run to run."""
    text = value.decode("latin-1") if type(value) is bytes else value
    return isinstance(text, str) and text.count("\n") > 2 and bool(_STAMP.search(text[:20_000]))


def _is_table(kind: type) -> bool:
    return all(hasattr(kind, name) for name in ("keys", "__getitem__", "__contains__"))


def _named_keys(value: Any) -> list[str]:
    with suppress(Exception):
        return [key for key in _KEYS if key in value][:MAX_KEYS] if _is_table(type(value)) else []
    return []


def _keys_of(value: Any) -> list[Any]:
    with suppress(Exception):
        keys = itertools.islice(value.keys(), MAX_LISTED) if _is_table(type(value)) else ()
        plain = (key for key in keys if type(key) in (str, int) and _KEY.fullmatch(str(key)))
        return [key for key in plain if not _INCIDENTAL.fullmatch(str(key))]
    return []


def _cost(name: str, habit: str) -> float:
    # What a setter was given is best seen by its getter.
    is_set = f"set_{_GETTER.sub('', name, count=1)}" in _SETTERS
    return 0.6 if is_set else 1.8 - 0.8 * (habit in _HABITS) - 0.4 * (name in _WORDS)


@functools.lru_cache(maxsize=None)
def _is_public(name: object) -> bool:
    return (
        isinstance(name, str)
        and name.isidentifier()
        and name[0] != "_"
        and not _MESSAGE.fullmatch(name)
    )


def _is_prose(value: object) -> bool:
    return isinstance(value, str) and value.count(" ") > 1


def _has_own_text(kind: type) -> bool:
    return inspect.isfunction(kind.__str__)


@functools.lru_cache(maxsize=None)
def _compiled(template: str) -> Any:
    # The test's module may have yet to import the class.
    code = re.sub(r"isinstance\(\{}, (\w+\.)*(\w+)\)", r"_is_a({}, '\2')", template)
    code = code.replace("list({})", "_list({})").replace("{}", "_parent", 1)
    return compile(code, "<look>", "eval")


def _is_a(value: Any, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(value).__mro__)


def _short_list(values: Any) -> list[Any]:
    items = list(itertools.islice(values, 500))
    if len(items) == 500:
        raise OverflowError
    return items


def _is_any_iterator(value: Any) -> bool:
    """Only its items count: a harmless refactoring may change its kind."""
    return isinstance(value, Iterator) and not is_ours(type(value))
