"""Writes a live value as a test module would."""

from __future__ import annotations

import builtins
import enum
import functools
import glob
import inspect
import math
import os
import re
import sys
import tempfile
import time
from types import ModuleType
from typing import Any

import fencewalk_guest as guest

MAX_ITEMS = 30
MAX_CHARACTERS = 4000
# Their `repr` is a call that makes an equal value.
_REMADE = {"datetime", "decimal", "fractions", "uuid", "ipaddress"}
_NOW, _YEAR = time.time(), 365 * 86_400
# Addresses, this machine's folders, the time, today's date, and the name of the test itself.
_LOCAL = re.compile(
    rf"\b0x[0-9a-f]{{8}}|\b\d{{14,15}}\b|{re.escape(guest.root)}|{re.escape(tempfile.gettempdir())}/"
    + rf"|{int(_NOW) // 10**7}\d{{7}}"
    + "|<locals>|{0}-{1:02}-{2:02}|{0}, {1}, {2}".format(*time.localtime())
    # And the program's name in a usage line, which depends on how the tests are started.
    + r"|(pytest|__main__\.py|manage\.py|-m unittest)( \[|: error)|^'?(pytest|__main__\.py)'?$"
)
_VERSION = re.compile(r"(?<![\d.])\d+\.\d+\.\d+")


def is_local(text: str) -> bool:
    """Whether it would be another text on another day or machine."""
    return bool(_LOCAL.search(text)) or any(one in _versions() for one in _VERSION.findall(text))


@functools.lru_cache(maxsize=None)
def _versions() -> set[str]:
    """Of Python and of what is installed, but for those that a script gives as an input."""
    paths = [
        path for folder in sys.path for path in glob.glob(f"{glob.escape(str(folder))}/*-info")
    ]
    installed = " ".join([sys.version.split()[0], *map(os.path.basename, paths)])
    given = " ".join(script["code"] for script in guest.settings["scripts"])
    return set(_VERSION.findall(installed)) - set(_VERSION.findall(given))


class Unspellable(Exception):
    """No short literal equals the value on every machine."""


class Speller:
    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        # For each name that it used and the module lacks: the statement that imports it.
        self.imports: dict[str, str] = {}

    def spell(self, value: Any) -> str | None:
        try:
            spelled = self._spell(value, 0)
        except Exception:
            return None
        return spelled if len(spelled) <= MAX_CHARACTERS and not is_local(spelled) else None

    def name_of(self, thing: Any) -> str | None:
        """For a class or a function."""
        name = getattr(thing, "__name__", "")
        if self.names.get(name, getattr(builtins, name, None)) is thing:
            return name
        for alias, value in list(self.names.items()):
            is_module = isinstance(value, ModuleType) and alias.isidentifier()
            if is_module and vars(value).get(name) is thing:
                return f"{alias}.{name}"
        parts = str(getattr(thing, "__module__", "")).split(".")
        for home in (".".join(parts[: end + 1]) for end in range(len(parts))):
            if getattr(sys.modules.get(home), name, None) is thing and name not in self.names:
                self.imports[name] = f"from {home} import {name}"
                return name
        return None

    def _spell(self, value: Any, depth: int) -> str:
        kind = type(value)
        if kind in (int, float) and any(abs(value / unit - _NOW) < _YEAR for unit in (1, 1000)):
            raise Unspellable
        if isinstance(value, enum.Enum) and value.name in kind.__members__:
            return f"{self._named(kind)}.{value.name}"
        if value is None or kind in (bool, int, bytes):
            return repr(value)
        if isinstance(value, str):
            return str.__repr__(value)
        if isinstance(value, float) and math.isfinite(value):
            return repr(float(f"{value:.9g}"))
        if isinstance(value, (list, tuple, set, dict)) and depth < 4:
            return self._container(value, depth + 1)
        if inspect.isclass(value) or inspect.isfunction(value):
            return self._named(value)
        if kind.__module__ in _REMADE and not getattr(value, "tzinfo", None):
            return f"{self._named(kind)}({repr(value).partition('(')[2]}"
        raise Unspellable

    def _container(self, value: Any, depth: int) -> str:
        plain = next(kind for kind in (list, tuple, set, dict) if isinstance(value, kind))
        if len(value) > MAX_ITEMS or (type(value) is not plain and value != plain(value)):
            raise Unspellable
        items = [self._spell(item, depth) for item in value]
        if plain is dict:
            items = [f"{key}: {self._spell(one, depth)}" for key, one in zip(items, value.values())]
        if plain is set:
            return "{" + ", ".join(sorted(items)) + "}" if items else "set()"
        text = ", ".join(items) + "," * (plain is tuple and len(items) == 1)
        return {list: "[%s]", tuple: "(%s)", dict: "{%s}"}[plain] % text

    def _named(self, thing: Any) -> str:
        name = self.name_of(thing)
        if not name or name.rpartition(".")[2].startswith("_"):
            raise Unspellable
        return name


def is_ours(thing: Any) -> bool:
    """Whether the repository defines a class, one of its bases, or a function."""
    kinds = getattr(thing, "__mro__", (thing,))
    return any(_is_our_module(str(getattr(kind, "__module__", ""))) for kind in kinds)


@functools.lru_cache(maxsize=None)
def _is_our_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return isinstance(file, str) and os.path.isabs(file) and bool(guest.repository_path(file))
