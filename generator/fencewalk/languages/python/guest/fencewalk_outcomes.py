"""Streams each test's outcome as it ends. Exceptions are classified here, by type, not by text."""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import fencewalk_guest as guest
import fencewalk_imports
import pytest

MESSAGE_CHARACTERS = 600
_MISSING = re.compile(
    r"(?:cannot import name|No module named|has no attribute|^name|unexpected keyword argument"
    r"|does not have the attribute) '([\w.]+)'"
)
_files: dict[str, str] = {}


def file_of(node: Any) -> str:
    path = str(getattr(node, "path", None) or node.fspath)
    if path not in _files:
        _files[path] = os.path.relpath(path, guest.root)
    return _files[path]


def id_of(item: Any) -> str:
    """pytest's own ids start at its root folder; these start at the git root."""
    return f"{file_of(item)}::{item.nodeid.partition('::')[2] or item.name}"


def describe(error: BaseException, test_file: str) -> dict[str, Any]:
    cause = getattr(error, "cause", None) or error.__cause__
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = cause or error.__context__ or error
    if type(error).__name__ == "UnexpectedException":  # doctest's wrapper
        error = error.exc_info[1]  # type: ignore[attr-defined]
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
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
        "raised_in": "project" if own and not _is_test_code(own[-1], test_file) else "test",
        "missing_name": missing.group(1) if missing and is_lookup else "",
        "importing": any(
            path in guest.job["modules"] and _is_import(frame) for path, frame in zip(paths, frames)
        ),
    }


def _is_check(error: BaseException) -> bool:
    if isinstance(error, (AssertionError, pytest.fail.Exception)):
        return True
    doctest_failures = ("DocTestFailure", "MultipleDoctestFailures")
    if type(error).__name__ in doctest_failures:
        return True
    group = getattr(error, "exceptions", None)
    return isinstance(group, tuple) and bool(group) and all(map(_is_check, group))


def _is_test_code(path: str, test_file: str) -> bool:
    *folders, name = path.split("/")
    if path in guest.job["modules"]:
        return False
    return path == test_file or name == "conftest.py" or bool({"test", "tests"} & set(folders))


def _is_import(frame: Any) -> bool:
    is_module = frame.f_code.co_name == "<module>" and frame.f_globals.get("__spec__")
    return bool(is_module) and frame.f_globals.get("__name__") != "__main__"


class Recorder:
    def __init__(self) -> None:
        self.emit: Callable[[dict[str, Any]], None] = guest.emit
        self.done = 0
        self.gave_up = False
        self._current: dict[str, Any] = {}

    def has_failed(self, item: Any) -> bool:
        failed = self._current.get("outcome") in guest.FAILURES
        return failed and self._current["id"] == id_of(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Iterator[None]:
        outcome: Any = yield
        if outcome.excinfo:
            error = outcome.excinfo[1]
            path = guest.repository_path(str(getattr(error, "path", ""))) or "conftest.py"
            self.emit({"event": "load_error", "id": path, **describe(error, path)})

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        outcome: Any = yield
        report = None if outcome.excinfo else outcome.get_result()
        if report and report.failed:
            path = file_of(collector)
            caught = getattr(getattr(report, "call", None), "excinfo", None)
            details = describe(caught.value, path) if caught else {}
            self.emit({"event": "load_error", "id": path, **details})

    def pytest_collection_finish(self, session: Any) -> None:
        self.emit({"event": "collected", "count": len(session.items)})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._current = {"event": "test", "id": id_of(item), "outcome": None}
        self.emit({"event": "start", "id": self._current["id"]})
        self.done += 1
        # pytest's own durations can be years long where a fixture freezes the clock.
        started = guest.now()
        outcome: Any = yield
        self._current["duration"] = max(0, guest.now() - started)
        if self._current["outcome"] and not outcome.excinfo:
            self.emit(self._current)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        outcome: Any = yield
        if not outcome.excinfo and call.excinfo and outcome.get_result().failed:
            outcome.get_result().fencewalk = describe(call.excinfo.value, file_of(item))

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Folds every report of a test, its subtests' too, so that any failure wins."""
        test = self._current
        if not test or test["outcome"] in guest.FAILURES:
            return
        is_subtest = hasattr(report, "context")
        if report.failed:
            details = getattr(report, "fencewalk", {"check": True, "message": "failed"})
            in_body = "failed" if details["check"] else "raised"
            test.update(details, outcome=in_body if report.when == "call" else "error")
        elif report.skipped and not is_subtest:
            test["outcome"] = "skipped"
            if isinstance(report.longrepr, tuple):  # An expected failure has none.
                test["message"] = str(report.longrepr[2])[:MESSAGE_CHARACTERS]
        elif report.passed and report.when == "call" and not is_subtest:
            test["outcome"] = "passed"

    def pytest_sessionfinish(self, session: Any) -> None:
        stopped = bool(session.shouldfail) and not self.gave_up
        self.emit({"event": "end", "stopped": stopped, **fencewalk_imports.loaded_files()})


recorder = Recorder()
