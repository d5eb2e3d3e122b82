"""Learns, as a script runs, what reading it can't tell: signatures, values and classes."""

from __future__ import annotations

import contextlib
import enum
import inspect
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import fencewalk_guest as guest
from fencewalk_spelling import Speller, is_ours

MAX_MEMBERS = 6
MAX_PARTS = 3
_OWNERS = frozenset(guest.settings["owners"])
_WORDS = frozenset(guest.settings["words"])
# The attributes that the project's tests set.
_SET = frozenset(guest.settings["set"])


class Facts:
    """Each table is keyed by an expression as the script writes it."""

    def __init__(self, speller: Speller) -> None:
        self._speller = speller
        self.found: dict[str, dict[str, Any]] = {
            "signatures": {},
            "values": {},
            "others": {},
            "classes": {},
            "attributes": {},
            "columns": {},
        }

    def callee(self, text: str, function: Any) -> Any:
        self.found["signatures"][text] = None
        with contextlib.suppress(Exception):
            if is_ours(function.func if isinstance(function, partial) else function):
                parameters = inspect.signature(function).parameters.values()
                self.found["signatures"][text] = [self._parameter(one) for one in parameters]
        return function

    def value(self, text: str, value: Any) -> Any:
        self.found["values"].setdefault(text, self._speller.spell(value))
        if isinstance(value, enum.Enum):
            self.found["others"][text] = self._members(type(value))
        return value

    def note_arguments(self, arguments: dict[str, Any]) -> None:
        for name, value in dict(arguments).items():
            self.value(name, value)

    def note_objects(self, variables: dict[str, Any], roots: list[str]) -> None:
        for root in roots:
            with contextlib.suppress(Exception):
                value = eval(root, self._speller.names, variables)
                self.value(root, value)
                if is_ours(type(value)):
                    self.found["classes"][root] = _classes(value)
                    self.found["attributes"][root] = self._settable(value)
                    self.found["classes"].update(itertools.islice(_parts(root, value), MAX_PARTS))
                if hasattr(type(value), "loc"):
                    columns = [name for name in value.columns if type(name) is str]
                    self.found["columns"][root] = columns[:MAX_MEMBERS]

    def _settable(self, value: Any) -> dict[str, str | None]:
        """Public attributes that the changed code names."""
        found = {}
        for name in sorted(_WORDS):
            has_setter = getattr(inspect.getattr_static(type(value), name, None), "fset", None)
            if name[0] != "_" and (has_setter or (name in _SET and name in vars(value))):
                with contextlib.suppress(Exception):
                    found[name] = self._speller.spell(getattr(value, name))
        return found

    def _parameter(self, parameter: inspect.Parameter) -> dict[str, Any]:
        default, annotation = parameter.default, parameter.annotation
        kinds = [type(default), annotation, *getattr(annotation, "__args__", ())]
        enums = [kind for kind in kinds if isinstance(kind, enum.EnumMeta)]
        return {
            "name": parameter.name,
            "kind": parameter.kind.name,
            "is_optional": default is not parameter.empty,
            "default": self._speller.spell(default),
            "annotation": "" if annotation is parameter.empty else str(annotation),
            "members": self._members(enums[0]) if enums else [],
        }

    def _members(self, kind: Any) -> list[str]:
        return list(filter(None, map(self._speller.spell, list(kind)[:MAX_MEMBERS])))


def changed_objects(test: Any) -> list[str]:
    """What a test's set-up made of the classes that the change edits, as a script would name it."""
    made = getattr(test, "__dict__", {}).items()
    return [f"self.{k}" for k, one in made if k[0] != "_" and _OWNERS.intersection(_classes(one))]


def _classes(value: Any) -> list[str]:
    return [kind.__name__ for kind in type(value).__mro__]


def _parts(path: str, value: Any, depth: int = 0) -> Iterator[tuple[str, list[str]]]:
    """What it holds in public attributes, of the classes that the change edits."""
    for name, part in getattr(value, "__dict__", {}).items() if depth < 2 else ():
        if name.isidentifier() and name[0] != "_" and is_ours(type(part)):
            if _OWNERS.intersection(_classes(part)):
                yield f"{path}.{name}", _classes(part)
            yield from _parts(f"{path}.{name}", part, depth + 1)
