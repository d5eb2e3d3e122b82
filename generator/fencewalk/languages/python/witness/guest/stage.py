"""Set a test's fixtures up once, in a fork, and lend them to any number of scripts."""

from __future__ import annotations

import asyncio
import os
import shutil
import unittest
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable

from .forks import Serve
from .script import Frame
from .syntax import indent

# The collected tests, by id. Forks inherit them.
ITEMS: dict[str, Any] = {}
SET_UP_SECONDS = 15
_RESTORED_BYTES = 100_000

_values: dict[str, Any] = {}
_files: dict[Path, bytes | None] = {}
_folders: list[Path] = []


def run_item(item: Any) -> None:
    from _pytest.runner import runtestprotocol

    runtestprotocol(item, log=False)


def hold(frame: Frame, serve: Serve) -> None:
    """Serve in place of a test's body, with only the fixtures that `frame` names."""
    if not frame.test:
        return serve()
    item = ITEMS[frame.test]
    info = item._fixtureinfo
    automatic = [name for name in info.initialnames if name not in info.argnames]
    item.fixturenames = [*automatic, *frame.fixtures]
    temporary = item.config._tmp_path_factory.getbasetemp()
    earlier = set(temporary.iterdir())

    def body() -> None:
        _values.update(vars(item.module), **{name: item.funcargs[name] for name in frame.fixtures})
        if frame.class_name:
            is_case = issubclass(item.cls, unittest.TestCase)
            _values["self"] = item.cls(item.name) if is_case else item.instance
        _folders.extend(
            path for path in set(temporary.iterdir()) - earlier if not path.is_symlink()
        )
        _files.update({path: _content(path) for folder in _folders for path in folder.rglob("*")})
        serve()

    item.runtest = body
    return run_item(item)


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
