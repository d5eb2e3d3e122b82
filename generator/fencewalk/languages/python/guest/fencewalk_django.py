"""Steadies Django's test runner, and keeps it away from the project's real databases."""

from __future__ import annotations

import functools
import os
import sys
import tempfile
from importlib.machinery import PathFinder
from typing import Any

import fencewalk_guest as guest

# One process, one order, no questions, and no tables left from another version of the code.
_NEUTRAL = {
    "parallel": 1,
    "shuffle": False,
    "interactive": False,
    "failfast": False,
    "pdb": False,
    "keepdb": False,
}


def watch() -> None:
    """Imports nothing: a project may not use Django, or may set it up in its own way first."""
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in _ADJUSTMENTS else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_adjust(module: Any) -> None:
                execute(module)
                _ADJUSTMENTS[name](module)

            spec.loader.exec_module = execute_and_adjust
        return spec


def _steady_runner(module: Any) -> None:
    start = module.DiscoverRunner.__init__

    @functools.wraps(start)
    def start_steady(self: Any, *given: Any, **named: Any) -> None:
        start(self, *given, **named)
        vars(self).update(_NEUTRAL)

    module.DiscoverRunner.__init__ = start_steady


def _own_test_databases(module: Any) -> None:
    """Django drops a test database that it finds. The user's may be in use, or be the real one."""
    name = module.BaseDatabaseCreation._get_test_db_name
    module.BaseDatabaseCreation._get_test_db_name = lambda self: f"{name(self)}_fencewalk"


def _guard_real_databases(module: Any) -> None:
    """Django swaps a database for its test database only if some test asks for it."""
    wrapper = module.BaseDatabaseWrapper
    real: dict[str, tuple[str, str]] = {}
    start, connect = wrapper.__init__, wrapper.connect

    @functools.wraps(start)
    def start_and_note(self: Any, *given: Any, **named: Any) -> None:
        start(self, *given, **named)
        real.setdefault(self.alias, _address(self))

    @functools.wraps(connect)
    def connect_unless_real(self: Any) -> None:
        if _address(self) == real.get(self.alias) and not _is_disposable(self):
            raise sys.modules["django.db"].OperationalError(
                f"fencewalk never opens the real database `{self.alias}`. "
                "A test that needs it must be a `django.test.TestCase`."
            )
        connect(self)

    wrapper.__init__, wrapper.connect = start_and_note, connect_unless_real


def _address(connection: Any) -> tuple[str, str]:
    return str(connection.settings_dict.get("NAME") or ""), connection.settings_dict.get("USER")


def _is_disposable(connection: Any) -> bool:
    """`__no_db__` connects to the server alone, to make the test database."""
    name = _address(connection)[0]
    if connection.alias == "__no_db__" or _is_in_memory(connection):
        return True
    folders = (guest.root, tempfile.gettempdir())
    return connection.vendor == "sqlite" and any(
        guest.is_under(os.path.realpath(name), os.path.realpath(folder)) for folder in folders
    )


def _is_in_memory(connection: Any) -> bool:
    return bool(connection.vendor == "sqlite" and connection.is_in_memory_db())


_ADJUSTMENTS = {
    "django.test.runner": _steady_runner,
    "django.db.backends.base.creation": _own_test_databases,
    "django.db.backends.base.base": _guard_real_databases,
}


def _outside_connections() -> list[Any]:
    """Those whose data a fork shares with its parent."""
    if "django.test.runner" not in sys.modules:
        return []
    connections = sys.modules["django.db"].connections.all()
    return [one for one in connections if _address(one)[0] and not _is_in_memory(one)]


def disconnect() -> None:
    """Each fork then makes its own connection, and what it leaves uncommitted ends with it."""
    for connection in _outside_connections():
        connection.close()


def is_contained(case: Any) -> bool:
    """A `TestCase` rolls back. Other tests commit, which later forks would see."""
    if not _outside_connections():
        return True
    kinds = sys.modules["django.test"]
    if isinstance(case, kinds.TestCase):
        return bool(case._databases_support_transactions())
    return isinstance(case, kinds.SimpleTestCase) and not case.databases
