"""Look at what a script left behind, in every way that a test could through the public API."""

from __future__ import annotations

import asyncio
import dis
import heapq
import inspect
import itertools
import os
import pathlib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Sequence

import fencewalk_guest

from .literals import Writer, quote
from .modules import is_ours
from .syntax import words

LOOKS = 160
FURTHEST = 5.0
ITEMS = 6
_GETTER = re.compile(r"(get|is|has|to|as)(_|$)|to[a-z]+$")
_ACTION = re.compile(
    r"(close|delete|remove|destroy|run|serve|start|stop|wait|join|main|save|write|send|show|draw"
    r"|build|kill|exit|clear|reset|connect|open|copy|clone|add|set|make|create|update|init)(_|$)"
)
# Wording is free to change.
_MESSAGE = {"message", "msg", "args", "doc", "help", "logger", "log"}
_CONTAINERS = (list, dict, set)


@dataclass(frozen=True)
class Look:
    """One step from a value to another: `template` with `{}` for the code of `parent`."""

    parent: str
    template: str
    # Higher is less natural in a test.
    cost: float

    @property
    def code(self) -> str:
        return self.template.replace("{}", self.parent, 1) if self.parent else self.template


class Observer:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.writer = Writer()
        self.looks: list[Look] = []
        # By the code of a look: its value as a literal, or "!" and the name of what it threw.
        self.seen: dict[str, str] = {}
        # For a value with no literal: "~" and a few words.
        self.sketches: dict[str, str] = {}
        self._namespace = {"asyncio": asyncio, "islice": itertools.islice, **namespace}
        self._values: dict[str, Any] = {}
        self._about: set[str] = set()
        self.writer.imports.update(asyncio="import asyncio", islice="from itertools import islice")

    def repeat(self, looks: Sequence[Look]) -> None:
        for look in looks:
            self._take(look)

    def explore(self, starts: Sequence[Look], about: set[str], furthest: float = FURTHEST) -> None:
        """The most natural looks first. `about` are the names in the changed code."""
        self._about = about
        order = itertools.count()
        waiting = [(look.cost, next(order), look) for look in starts]
        heapq.heapify(waiting)
        visited: dict[int, Look] = {}
        while waiting and len(self.looks) < LOOKS:
            look = heapq.heappop(waiting)[2]
            if look.code in self._values or look.cost > furthest or not self._take(look):
                continue
            value = self._values[look.code]
            if visited.setdefault(id(value), look) is not look:
                continue
            is_plain = type(value).__module__ == "builtins" and look.code in self.seen
            if not is_plain or len(self.seen[look.code]) > 60:
                with suppress(Exception):
                    for cost, template in self._ways(value):
                        further = Look(look.code, template, look.cost + cost)
                        heapq.heappush(waiting, (further.cost, next(order), further))

    def compare_identities(self) -> None:
        """Add looks that tell a copy from the thing itself."""
        held = [look for look in self.looks if type(self._values[look.code]) in _CONTAINERS]
        held = [look for look in held if "(" not in look.code][:12]
        for first, second in itertools.combinations(held, 2):
            if self.seen.get(first.code, 1) == self.seen.get(second.code, 2):
                self._take(Look(first.code, "{} is " + second.code, first.cost + second.cost + 1))

    def _take(self, look: Look) -> bool:
        if look.parent and look.parent not in self._values:
            self.seen[look.code] = "!"
            return False
        self._namespace["_parent_"] = self._values.get(look.parent)
        code = look.template.replace("{}", "_parent_", 1) if look.parent else look.template
        try:
            value = self._values[look.code] = eval(code, self._namespace)
        except Exception as error:
            self.seen[look.code] = "!" + type(error).__name__
            return False
        self.looks.append(look)
        with suppress(Exception):
            literal = self.writer.expected(value)
            # What holds the decoy of a secret is taken apart, like a value with no literal.
            decoys = fencewalk_guest.settings["decoys"]
            if literal is not None and not any(word in literal for word in decoys):
                self.seen[look.code] = literal
            else:
                size = f" of length {len(value)}" if isinstance(value, (str, list, dict)) else ""
                self.sketches[look.code] = f"~a `{type(value).__name__}`{size}"
        return True

    def _ways(self, value: Any) -> Iterator[tuple[float, str]]:
        kind = type(value)
        if isinstance(value, type) or inspect.isroutine(value) or inspect.ismodule(value):
            return
        if isinstance(value, BaseException):
            details = [name for name in vars(value) if name[0] != "_" and name not in _MESSAGE]
            yield from ((1, "{}." + name) for name in details if is_ours(kind))
        elif isinstance(value, str):
            yield from [(1, "{}.splitlines()")] if "\n" in value else []
        elif inspect.iscoroutine(value):
            yield 0, "asyncio.run({})"
        elif isinstance(value, pathlib.Path):
            yield from ((1, "{}.read_text()"), (1.5, "{}.exists()"), (2, "{}.as_posix()"))
            yield 2, "sorted(path.name for path in {}.iterdir())"
        elif kind.__module__ in ("unittest.mock", "mock.mock"):
            yield from (
                (1, "{}.call_count"),
                (1.5, "{}.call_args.args"),
                (1.5, "{}.call_args.kwargs"),
            )
        elif isinstance(value, Iterator) and not hasattr(value, "read"):
            yield 0, "list({})" if _ends(value) else "list(islice({}, 5))"
        else:
            yield from self._contents(value)
            yield from self._members(value)

    def _contents(self, value: Any) -> Iterator[tuple[float, str]]:
        if hasattr(type(value), "tolist"):
            yield 0.3, "{}.tolist()"
        elif isinstance(value, Mapping) or hasattr(type(value), "columns"):
            keys = [key for key in itertools.islice(value, 20) if type(key) in (str, int)]
            for key in keys:
                if not str(key).startswith("_") and key not in _MESSAGE:
                    yield 0.7, f"{{}}[{quote(key) if isinstance(key, str) else key}]"
            yield 1.5 if isinstance(value, Mapping) else 3.5, "sorted({})"
        elif isinstance(value, (list, tuple)):
            yield from self._each(value)
            for index in range(min(len(value), ITEMS)):
                yield 1 + index / 4, f"{{}}[{index}]"
            if len(value) > ITEMS:
                yield from ((1.5, "{}[-1]"), (1.2, "{}[:3]"))
        elif isinstance(value, Collection) and len(value) < 1000:
            yield 0.5, "list({})"
        if hasattr(type(value), "getvalue"):
            yield 1, "{}.getvalue()"
        if hasattr(type(value), "__len__"):
            yield 3, "len({})"

    def _each(self, items: Sequence[Any]) -> Iterator[tuple[float, str]]:
        if len(items) > 1 and is_ours(type(items[0])):
            for name in list(getattr(items[0], "__dict__", ()))[:ITEMS]:
                if not name.startswith("_") and name not in _MESSAGE:
                    yield 0.9, f"[item.{name} for item in {{}}]"

    def _members(self, value: Any) -> Iterator[tuple[float, str]]:
        kind = type(value)
        ours = is_ours(kind)
        about = {word for name in self._about for word in words(name)} - {
            "get",
            "set",
            "is",
            "self",
        }
        for name in dir(value) if ours else getattr(value, "__dict__", ()):
            if name.startswith("_") or name in _MESSAGE:
                continue
            member = inspect.getattr_static(value, name, None)
            distance = 0 if about & set(words(name)) else 0.8
            if not inspect.isfunction(member):
                yield 1 + distance, "{}." + name
            elif _is_query(member, name):
                yield (1.2 if _GETTER.match(name) else 2) + distance, f"{{}}.{name}()"
        for method, template in (("__str__", "str({})"), ("__repr__", "repr({})")):
            if ours and method in self._about:
                yield 0.5, template
        if ours and inspect.isfunction(kind.__str__):
            yield 2.5, "str({})"


def _ends(iterator: Any) -> bool:
    """Find out in a fork, as looking uses an iterator up."""
    pid = os.fork()
    if not pid:
        endless = False
        try:
            endless = len(list(itertools.islice(iterator, 1000))) == 1000
        finally:
            os._exit(endless)
    return os.waitpid(pid, 0)[1] == 0


def _is_query(method: Any, name: str) -> bool:
    """It needs no arguments, and seems to be there for its answer."""
    method = inspect.unwrap(method)
    code = method.__code__
    if code.co_argcount - len(method.__defaults__ or ()) != 1 or _ACTION.match(name):
        return False
    if _GETTER.match(name) or inspect.isgeneratorfunction(method):
        return True
    if code.co_argcount > 1 or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        return False
    operations = list(dis.get_instructions(code))
    return not any(one.opname == "STORE_ATTR" for one in operations) and any(
        one.opname == "RETURN_VALUE" and (before.opname, before.argval) != ("LOAD_CONST", None)
        for before, one in zip(operations, operations[1:])
    )
