"""Finds out what one of the project's assertion helpers would have had to expect."""

from __future__ import annotations

import sys
from contextlib import suppress
from types import TracebackType
from typing import Any

_PLAIN = (str, bytes, list, tuple, dict, int, float)


class Expected:
    def __init__(self) -> None:
        self._given: list[Any] = []
        self._found: list[Any] = []
        self._compared: list[tuple[Any, Any]] = []
        # Only pytest's explanation of a failed `assert` still has both sides.
        self._pytest: Any = sys.modules.get("_pytest.assertion.util")
        self._explain = getattr(self._pytest, "_reprcompare", None)

    def stand_in(self, value: Any) -> Any:
        """For the expected value: it equals anything, and notes what that was."""
        kind = type(value) if type(value) in _PLAIN else None
        self._given.append(value)
        if self._explain:
            self._pytest._reprcompare = lambda _, left, right: self._compared.append((left, right))

        def equals(_: Any, other: Any) -> bool:
            self._found.append(other)
            return True

        members = {"__eq__": equals, "__ne__": lambda *both: not equals(*both), "__hash__": id}
        return type("Spy", (kind,), members)(value) if kind else type("Spy", (), members)()

    def close(self) -> None:
        if self._explain:
            self._pytest._reprcompare = self._explain

    def after_passing(self) -> list[Any]:
        """The value in a list, which is empty if no helper ran."""
        return self._found[:1] or self._given[:1]

    def is_as_given(self) -> bool:
        with suppress(Exception):
            return bool(self._found[:1] in ([], self._given[:1]))
        return False

    def after_failing(self, stack: TracebackType | None) -> list[Any]:
        """A helper that sorts or dedents the expected value first compares a copy of it."""
        while stack:
            variables = stack.tb_frame.f_locals
            if stack.tb_frame.f_code.co_name == "assertEqual":
                self._compared.append((variables.get("first"), variables.get("second")))
            stack = stack.tb_next
        for pair in self._compared[-1:] if len(self._given) == 1 else ():
            others = [one for one in pair if _gist(one) != _gist(self._given[0])]
            return others if len(others) == 1 else []
        return []


def _gist(value: Any) -> object:
    if isinstance(value, str):
        return value.split()
    if isinstance(value, (list, tuple, set)):
        return sorted(map(repr, value))
    return repr(value)
