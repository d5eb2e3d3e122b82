"""Set a test's fixtures up once, in a fork, and lend them to any number of scripts."""

from __future__ import annotations

import asyncio
import os
import shutil
import sys
import unittest
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Callable

import fencewalk_outcomes
from fencewalk_session import Session

from .forks import Serve
from .script import Frame
from .syntax import indent

# The collected tests, by id. Forks inherit them.
ITEMS: dict[str, Any] = {}
SET_UP_SECONDS = 15
_RESTORED_BYTES = 100_000

_sessions: list[Session] = []
_values: dict[str, Any] = {}
_files: dict[Path, bytes | None] = {}
_folders: list[Path] = []


def use(session: Session) -> None:
    _sessions[:] = [session]
    ITEMS.update(zip(session.ids, session.items))
    session.temporary_folder()  # Made once, for every fork.
    # Scripts expect an exception in pytest's words, whichever runner the project has.
    stand_in: Any = SimpleNamespace(raises=unittest.TestCase().assertRaises)
    sys.modules.setdefault("pytest", stand_in)


def run_item(item: Any) -> None:
    fencewalk_outcomes.recorder.emit = lambda event: None
    _sessions[0].run(item, None)


def hold(frame: Frame, serve: Serve) -> None:
    """Serve in place of a test's body, with only the fixtures that `frame` names."""
    if not frame.test:
        return serve()
    item = ITEMS[frame.test]
    temporary = Path(_sessions[0].temporary_folder())
    earlier = set(temporary.iterdir())

    def body(instance: object, fixtures: dict[str, Any]) -> None:
        _values.update(vars(item.module), **fixtures)
        if frame.class_name:
            _values["self"] = instance
        _folders.extend(
            path for path in set(temporary.iterdir()) - earlier if not path.is_symlink()
        )
        _files.update({path: _content(path) for folder in _folders for path in folder.rglob("*")})
        serve()

    return _sessions[0].hold(item, frame.fixtures, body)


def perform(frame: Frame, action: Callable[[dict[str, Any]], Any]) -> Any:
    """Call `action` with the names that a test's body would see, inside its decorators."""
    namespace = dict(_values)
    case = namespace.get("self")
    if isinstance(case, unittest.TestCase):
        case.setUp()
        if hasattr(case, "asyncSetUp"):
            asyncio.run(case.asyncSetUp())
    decorators = "".join(f"@{code}\n" for code in frame.decorators if "mark." not in code)
    body = indent("_namespace_.update(locals())\nreturn _action_(_namespace_)")
    scope = {**namespace, "_namespace_": namespace, "_action_": action}
    exec(f"{decorators}def test({', '.join(frame.injected)}):\n{body}", scope)
    return scope["test"]()


def restore_files() -> None:
    """A fork takes its memory with it, but not what it wrote to the test's temporary folders."""
    for folder in _folders:
        for path in [path for path in folder.rglob("*") if path not in _files]:
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else os.unlink(path)
    for path, content in _files.items():
        if content is not None and _content(path) != content:
            with suppress(OSError):
                path.write_bytes(content)


def _content(path: Path) -> bytes | None:
    with suppress(OSError):
        if not path.is_symlink() and path.is_file() and path.stat().st_size < _RESTORED_BYTES:
            return path.read_bytes()
    return None
