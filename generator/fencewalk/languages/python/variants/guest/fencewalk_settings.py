"""Tells which of the keys that the changed code looked up are settings that a test can give."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fencewalk_spelling import Speller

MAX_SETTINGS = 100
DEEPEST = 3
_KEYWORDS = re.compile(r"kw\w*")
_SETTINGS = re.compile(r"(\w+_)?(conf|config|settings|options)")


def settings_among(
    looked_up: dict[tuple[str, str], tuple[Any, Any]], variables: dict[str, Any], speller: Speller
) -> list[tuple[str, str, str | None]]:
    """Each is its table as a script would name that, its key, and its value as it was."""
    found, places = [], {}
    for (name, key), (table, default) in list(looked_up.items())[:MAX_SETTINGS]:
        with suppress(Exception):
            if id(table) not in places:
                places[id(table)] = _place_of(name, table, variables)
            if place := places[id(table)]:
                is_django = place == "settings"
                value = getattr(table, key, default) if is_django else table.get(key, default)
                # The machine's own environment is nobody's business.
                found.append((place, key, speller.spell(default if table is os.environ else value)))
    return found


def _place_of(name: str, table: Any, variables: dict[str, Any]) -> str:
    if table is os.environ:
        return "os.environ"
    if type(table).__name__ == "LazySettings":
        return "settings"
    if _KEYWORDS.fullmatch(name):
        return "**"
    paths = (path for path, value in _members("", variables, DEEPEST) if value is table)
    given = f"{name}=" if _SETTINGS.fullmatch(name) else ""
    return next((one for one in paths if _SETTINGS.fullmatch(one.rpartition(".")[2])), given)


def _members(owner: str, members: dict[str, Any], depth: int) -> Iterator[tuple[str, Any]]:
    """By their real types alone: asking a lazy object anything would wake it."""
    public = [(owner + name, one) for name, one in members.items() if name[:1] != "_"]
    yield from public
    for path, one in public if depth > 1 else ():
        with suppress(Exception):
            yield from _members(f"{path}.", object.__getattribute__(one, "__dict__"), depth - 1)
