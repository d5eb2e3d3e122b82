"""Undoes what a script does to global state, or a later script would pass only after it."""

from __future__ import annotations

import collections
import functools
import re
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

import fencewalk_guest as guest
from fencewalk_spelling import is_ours

DEEPEST = 4
MAX_ITEMS = 20_000
MAX_SIZE = 2000
MAX_MODULES = 60
_CONTAINERS = (dict, list, set, collections.defaultdict, collections.OrderedDict)
# A cache changes no result, and filling it again for each script may be slow.
_KEPT = re.compile(r"__.*|.*(cache|memo).*", re.IGNORECASE)


class State:
    """What the project's modules hold now: above all the changed ones, and a test's own."""

    def __init__(self, test_module: str) -> None:
        self._modules = len(sys.modules)
        self._copies = [(one, _contents(one).copy()) for one in holders(test_module)]

    def restore(self) -> None:
        imported = list(sys.modules.values())[self._modules :]
        # An import happens only once, so what it registered must stay.
        for holder, copy in () if any(map(_path_of, imported)) else self._copies:
            with suppress(Exception):
                if _has_changed(holder, copy):
                    _put_back(holder, copy)


def _contents(holder: Any) -> Any:
    return vars(holder) if isinstance(holder, type) else holder


def _has_changed(holder: Any, copy: Any) -> bool:
    try:
        return bool(_contents(holder) != copy)
    except Exception:  # Only items that are no longer the same object are compared.
        return True


def _put_back(holder: Any, copy: Any) -> None:
    if isinstance(holder, list):
        holder[:] = copy
    elif isinstance(holder, type):
        for name in vars(holder).keys() - copy.keys():
            delattr(holder, name)
        for name in [name for name in copy if vars(holder).get(name) is not copy[name]]:
            setattr(holder, name, copy[name])
    elif isinstance(holder, set):
        holder.intersection_update(copy)
        holder.update(copy)
    else:  # Never emptied, as it may be the globals of code that runs in another thread.
        for key in holder.keys() - copy.keys():
            del holder[key]
        holder.update(copy)


@functools.lru_cache(maxsize=None)
def holders(test_module: str) -> list[Any]:
    """Containers and classes, nearest first."""
    found: dict[int, Any] = {}
    near = [*map(_module_at, guest.settings["changed"]), sys.modules.get(test_module)]
    room = _gather([(module, 0) for module in near], found, MAX_ITEMS)
    _gather([(module, DEEPEST - 2) for module in _our_modules()[:MAX_MODULES]], found, room)
    return list(found.values())


def _gather(waiting: list[tuple[Any, int]], found: dict[int, Any], room: int) -> int:
    """Returns the room that is left."""
    for value, depth in waiting:
        holder = _holder_of(value)
        if holder is None or id(holder) in found:
            continue
        contents = _contents(holder)
        if len(contents) > min(room, MAX_SIZE):
            continue
        found[id(holder)] = holder
        room -= len(contents) + 10
        if depth < DEEPEST and not isinstance(holder, set):
            items = enumerate(holder) if isinstance(holder, list) else contents.items()
            waiting += [(one, depth + 1) for key, one in items if not _is_kept(key)]
    return room


def _is_kept(key: object) -> bool:
    return isinstance(key, str) and bool(_KEPT.fullmatch(key))


def _holder_of(value: Any) -> Any:
    """By its real type alone: asking a lazy object anything else would wake it."""
    kind = type(value)
    if kind in _CONTAINERS:
        return value
    if issubclass(kind, type):
        return value if is_ours(value) else None
    if kind is ModuleType:
        return vars(value) if _path_of(value) else None
    with suppress(Exception):
        return object.__getattribute__(value, "__dict__") if is_ours(kind) else None
    return None


def _module_at(path: str) -> ModuleType | None:
    return next((one for one in _our_modules() if _path_of(one) == path), None)


def _our_modules() -> list[ModuleType]:
    return [one for one in list(sys.modules.values()) if _path_of(one)]


def _path_of(module: Any) -> str | None:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    is_near = isinstance(file, str) and file.startswith(guest.root)
    return guest.repository_path(file) if file and is_near else None


def assign(path: str, owners: list[str], name: str, code: str) -> bool:
    """Gives a constant of a module or a class another value, also where it was imported."""
    if not (module := _module_at(path)):
        return False
    try:
        owner = functools.reduce(getattr, owners, module)
        old, new = vars(owner)[name], eval(code, vars(module), dict(vars(owner)))
    except Exception:
        return False
    for holder in (owner, *(() if owners else _our_modules())):
        if name in vars(holder) and vars(holder)[name] is old:
            with suppress(Exception):
                setattr(holder, name, new)
    return vars(owner)[name] is new
