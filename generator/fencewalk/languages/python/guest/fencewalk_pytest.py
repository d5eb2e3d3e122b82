"""Starts pytest as `python -m pytest` would, and streams its outcomes."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
from collections.abc import Iterator
from typing import Any

import fencewalk_guest as guest
import fencewalk_imports
import fencewalk_pytest_options
import pytest
from fencewalk_outcomes import MESSAGE_CHARACTERS, describe, recorder
from fencewalk_seeds import seeded, steady_hypothesis
from fencewalk_session import Pace, Session, around, is_unrelated, selected

_files: dict[str, str] = {}


def run(plugin: Any) -> int:
    # Spares every collection the walk over pytest itself, unless that is the code under review.
    if not fencewalk_imports.loaded_files()["loaded"]:
        gc.freeze()
    fencewalk_imports.cache_rewritten_modules()
    arguments = fencewalk_pytest_options.arguments()
    sys.argv = ["pytest", *arguments]
    return int(pytest.main(arguments, plugins=[fencewalk_pytest_options.Options(), Hooks(plugin)]))


def file_of(node: Any) -> str:
    path = str(getattr(node, "path", None) or node.fspath)
    if path not in _files:
        _files[path] = os.path.relpath(path, guest.root)
    return _files[path]


def id_of(item: Any) -> str:
    """pytest's own ids start at its root folder; these start at the git root."""
    return f"{file_of(item)}::{item.nodeid.partition('::')[2] or item.name}"


def _seeded(node: Any) -> Any:
    plugins = getattr(node.config.pluginmanager, "_conftest_plugins", ())
    files = [getattr(node, "path", None) or node.fspath, *(one.__file__ for one in plugins)]
    return seeded(node.nodeid, files)


class Hooks:
    def __init__(self, plugin: Any) -> None:
        self._plugin = plugin
        self._pace = Pace()
        self._gave_up = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Iterator[None]:
        outcome: Any = yield
        if outcome.excinfo:
            error = outcome.excinfo[1]
            path = guest.repository_path(str(getattr(error, "path", ""))) or "conftest.py"
            recorder.load_error(path, describe(error, path))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        is_module = isinstance(collector, pytest.Module)
        with _seeded(collector) if is_module else contextlib.nullcontext():
            outcome: Any = yield
        report = None if outcome.excinfo else outcome.get_result()
        if report and report.failed:
            path = file_of(collector)
            caught = getattr(getattr(report, "call", None), "excinfo", None)
            recorder.load_error(path, describe(caught.value, path) if caught else {})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
        yield
        if any("::" in test for test in guest.job["tests"]):
            wanted = selected([id_of(item) for item in items])
            items[:] = [item for item, is_wanted in zip(items, wanted) if is_wanted]
        if guest.job["prefer"]:
            items.sort(key=is_unrelated)

    def pytest_collection_finish(self, session: Any) -> None:
        steady_hypothesis()
        self._pace.collected()
        recorder.collected(len(session.items))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        if not hasattr(self._plugin, "take_over"):
            return None
        self._plugin.take_over(PytestSession(session))
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        test = id_of(item)
        recorder.begin(test)
        with around(self._plugin, "around_test", test), _seeded(item):
            outcome: Any = yield
        if not outcome.excinfo:
            recorder.finish()
        if self._pace.has_its_answer(test):
            item.session.shouldfail = "stopping at the first failure"
        if self._pace.is_too_slow(len(item.session.items)):
            self._gave_up = True
            item.session.shouldstop = "these tests do not fit the budget"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        with around(self._plugin, "around_body"):
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        outcome: Any = yield
        if not outcome.excinfo and call.excinfo and outcome.get_result().failed:
            outcome.get_result().fencewalk = describe(call.excinfo.value, file_of(item))

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if report.failed:
            details = getattr(report, "fencewalk", {"check": True, "message": "failed"})
            recorder.saw_failure(details, in_body=report.when == "call")
        elif report.skipped and not is_subtest:
            # An expected failure has no reason.
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
            recorder.saw("skipped", message=str(reason)[:MESSAGE_CHARACTERS])
        elif report.passed and report.when == "call" and not is_subtest:
            recorder.saw("passed")

    def pytest_sessionfinish(self, session: Any) -> None:
        recorder.end(stopped=bool(session.shouldfail) and not self._gave_up)


class PytestSession(Session):
    def __init__(self, session: Any) -> None:
        super().__init__(session.items, [id_of(item) for item in session.items])
        self._session = session

    def run(self, item: Any, following: Any) -> None:
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)

    def tear_down(self) -> None:
        state = self._session._setupstate
        state.teardown_all() if hasattr(state, "teardown_all") else state.teardown_exact(None)

    def silence(self) -> None:
        hooks = self._session.config.hook
        for hook in (hooks.pytest_runtest_logstart, hooks.pytest_runtest_logreport):
            for listener in hook.get_hookimpls():
                if listener.plugin_name == "terminalreporter":
                    listener.function = lambda *_: None
        for item in self.items:
            item._repr_failure_py = lambda *_, **__: "failed"
