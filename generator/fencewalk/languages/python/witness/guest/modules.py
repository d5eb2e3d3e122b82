"""Which modules are the project's own, and the module that a file holds."""

from __future__ import annotations

import importlib
import os
import sys
from functools import lru_cache
from types import ModuleType
from typing import Any

import fencewalk_guest


def is_ours(thing: Any) -> bool:
    """Is a class or function the project's own?"""
    return in_project(sys.modules.get(getattr(thing, "__module__", None) or ""))


def in_project(module: ModuleType | None) -> bool:
    return is_own_file(getattr(module, "__dict__", {}).get("__file__") or "")


@lru_cache(maxsize=None)
def is_own_file(file: str) -> bool:
    return file.startswith(fencewalk_guest.root + os.sep) and "-packages" not in file


def load_module(path: str) -> ModuleType | None:
    """The module that a file holds, imported now if no test has done so."""
    name = os.path.basename(path)
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        if file.endswith(name) and os.path.realpath(file) == os.path.realpath(path):
            return module
    stem = os.path.dirname(path) if name == "__init__.py" else path[: -len(".py")]
    folders = {os.path.abspath(folder) for folder in sys.path}
    inside = [folder for folder in folders if stem.startswith(folder + os.sep)]
    for folder in sorted(inside, key=len, reverse=True):
        if not os.path.exists(os.path.join(folder, "__init__.py")):
            try:
                return importlib.import_module(os.path.relpath(stem, folder).replace(os.sep, "."))
            except (Exception, SystemExit):
                continue
    return None
