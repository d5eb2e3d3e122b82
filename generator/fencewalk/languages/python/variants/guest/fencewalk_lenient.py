"""Lets the change's test files load on the base, which lacks some of what they import."""

from __future__ import annotations

import builtins
from types import SimpleNamespace
from typing import Any

import fencewalk_guest as guest
from fencewalk_outcomes import is_test_code

_import = builtins.__import__


class Missing(type):
    """Stands in for a name. It may be mentioned, subscripted or inherited from, but not called."""

    __iter__ = None  # Or a loop would subscript it for ever.

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or name == "pytestmark":
            raise AttributeError(name)
        return cls

    def __getitem__(cls, parameters: Any) -> Any:
        return cls

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        raise NameError(cls.__name__)


def install() -> None:
    builtins.__import__ = _lenient_import


def _lenient_import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    file = globals.get("__file__") if fromlist and isinstance(globals, dict) else None
    path = guest.repository_path(file) if isinstance(file, str) and "test" in file else None
    if not path or "*" in fromlist or not is_test_code(path, path * (path in guest.job["tests"])):
        return _import(name, globals, locals, fromlist, level)
    try:
        module = _import(name, globals, locals, fromlist, level)
    except ImportError as error:
        if error.name not in {dotted for _, dotted in guest.job["modules"].values()}:
            raise
        module = None
    if all(hasattr(module, one) for one in fromlist):
        return module
    return SimpleNamespace(**{one: getattr(module, one, Missing(one, (), {})) for one in fromlist})
