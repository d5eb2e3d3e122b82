"""Streams each test's outcome as it ends. Exceptions are classified here, by type, not by text."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable
from typing import Any

import fencewalk_guest as guest
import fencewalk_imports

MESSAGE_CHARACTERS = 600
# `builtins.Failed` is what `pytest.fail` raises.
_CHECKS = {
    "builtins.AssertionError",
    "builtins.Failed",
    "_pytest.outcomes.Failed",
    "doctest.DocTestFailure",
    "_pytest.doctest.MultipleDoctestFailures",
}
_MISSING = re.compile(
    r"(?:cannot import name|No module named|has no attribute|^name|unexpected keyword argument"
    r"|does not have the attribute) '([\w.]+)'"
)


def describe(error: BaseException, test_file: str, stack: Any = None) -> dict[str, Any]:
    """`stack` is its traceback, where the error has lost that."""
    cause = getattr(error, "cause", None) or error.__cause__
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = cause or error.__context__ or error
    if type(error).__name__ == "UnexpectedException":  # doctest's wrapper
        error = error.exc_info[1]  # type: ignore[attr-defined]
    frames = [frame for frame, _ in traceback.walk_tb(stack or error.__traceback__)]
    paths = [guest.repository_path(frame.f_code.co_filename) for frame in frames]
    own = [path for path in paths if path and path.endswith(".py")]
    message = "".join(traceback.format_exception_only(type(error), error)).strip()
    message = message.partition(": ")[2] if not isinstance(error, SyntaxError) else message
    missing = _MISSING.search(message)
    is_lookup = isinstance(error, (ImportError, AttributeError, NameError, TypeError))
    return {
        "check": _is_check(error),
        "exception": type(error).__name__,
        "message": message[:MESSAGE_CHARACTERS],
        "raised_in": "project" if own and not is_test_code(own[-1], test_file) else "test",
        "missing_name": missing.group(1) if missing and is_lookup else "",
        "importing": any(
            path in guest.job["modules"] and _is_import(frame) for path, frame in zip(paths, frames)
        ),
    }


def _is_check(error: BaseException) -> bool:
    kinds = {f"{kind.__module__}.{kind.__name__}" for kind in type(error).__mro__}
    if kinds & _CHECKS:
        return True
    group = getattr(error, "exceptions", None)
    return isinstance(group, tuple) and bool(group) and all(map(_is_check, group))


def is_test_code(path: str, test_file: str) -> bool:
    *folders, name = path.split("/")
    if path in guest.job["modules"]:
        return False
    return path == test_file or name == "conftest.py" or bool({"test", "tests"} & set(folders))


def _is_import(frame: Any) -> bool:
    is_module = frame.f_code.co_name == "<module>" and frame.f_globals.get("__spec__")
    return bool(is_module) and frame.f_globals.get("__name__") != "__main__"


class Recorder:
    """Writes the events that `report.py` reads."""

    def __init__(self) -> None:
        self.emit: Callable[[dict[str, Any]], None] = guest.emit
        self.done = 0
        self._started = 0.0
        self._current: dict[str, Any] = {}

    def load_error(self, path: str, details: dict[str, Any]) -> None:
        self.emit({"event": "load_error", "id": path, **details})

    def collected(self, count: int) -> None:
        self.emit({"event": "collected", "count": count})

    def begin(self, test: str) -> None:
        self._current = {"event": "test", "id": test, "outcome": None}
        self.emit({"event": "start", "id": test})
        self.done += 1
        # A runner's own durations can be years long where a fixture freezes the clock.
        self._started = guest.now()

    def saw(self, outcome: str, **details: Any) -> None:
        """A test may report many times, as for its subtests. The first failure wins."""
        if self._current and self._current["outcome"] not in guest.FAILURES:
            self._current.update(details, outcome=outcome)

    def saw_failure(self, details: dict[str, Any], *, in_body: bool) -> None:
        self.saw(("failed" if details["check"] else "raised") if in_body else "error", **details)

    def finish(self) -> None:
        if self._current["outcome"]:
            self.emit({**self._current, "duration": max(0, guest.now() - self._started)})

    def has_failed(self, test: str) -> bool:
        return self._current.get("outcome") in guest.FAILURES and self._current["id"] == test

    def end(self, *, stopped: bool) -> None:
        """`stopped`: at a failure, as the job asked."""
        self.emit({"event": "end", "stopped": stopped, **fencewalk_imports.loaded_files()})


recorder = Recorder()
