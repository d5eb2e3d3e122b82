"""Runs the project's own test program, and takes over where it runs its suite.

By then the program has read its settings, found its tests and made its databases. Each test still
reports to the program's own result, so its summary and exit status are the usual ones.
"""

from __future__ import annotations

import copy
import functools
import importlib
import inspect
import os
import re
import runpy
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import fencewalk_django
import fencewalk_guest as guest
from fencewalk_outcomes import MESSAGE_CHARACTERS, describe, recorder
from fencewalk_seeds import seeded, steady_hypothesis
from fencewalk_session import Pace, Session, around, is_unrelated, selected

_run_suite = unittest.TestSuite.run
_loader: Any = unittest.loader
_NOT_THE_BODY = {"_callSetUp", "_callTearDown", "_callCleanup", "_pre_setup", "_post_teardown"}


def run(plugin: Any) -> int:
    program, arguments = guest.job["program"], guest.job["arguments"]
    driver = Driver(plugin)
    fencewalk_django.watch()
    _keep_import_errors()
    unittest.TestSuite.run = lambda *given, **named: driver.run(*given, **named)  # type: ignore[method-assign]
    sys.argv = [program[-1], *arguments]
    try:
        if program[0] == "-m":
            runpy.run_module(program[1], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(program[0], run_name="__main__")
    except Exception as error:
        if not driver.has_started:
            path = _module_that_threw(error) or "start-up"
            recorder.load_error(path, describe(error, path))
        raise
    return 0


def _keep_import_errors() -> None:
    """Of a module that fails to load, unittest keeps only the text of the error."""
    make = _loader._make_failed_import_test

    def make_and_keep(name: str, suite_class: Any) -> Any:
        suite, message = make(name, suite_class)
        for test in suite:
            test.import_error = sys.exc_info()[1]
        return suite, message

    _loader._make_failed_import_test = make_and_keep


def _module_that_threw(error: BaseException) -> str | None:
    """The outermost file of the project that was being imported."""
    files = [
        frame.f_code.co_filename
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
    ]
    files += [error.filename] if isinstance(error, SyntaxError) and error.filename else []
    return next(filter(None, map(_file_in_project, files)), None)


@functools.lru_cache(maxsize=None)
def _file_in_project(file: str) -> str | None:
    return guest.repository_path(file) if os.path.isfile(file) else None


class Item:
    """One test, with the attributes of a pytest item that the plugins read."""

    def __init__(self, case: Any, wrappers: Sequence[Any]) -> None:
        self.case, self.wrappers, self.cls = case, wrappers, type(case)
        self.name: str = getattr(case, "_testMethodName", "")
        self.module = sys.modules.get(self.cls.__module__)
        is_doctest = hasattr(case, "_dt_test")
        file = case._dt_test.filename if is_doctest else getattr(self.module, "__file__", None)
        own = _file_in_project(file or "")
        self.path = own or self.cls.__module__
        if own and not is_doctest:
            self.function = inspect.unwrap(getattr(self.cls, self.name, print))
        name = re.sub(rf"^{re.escape(self.cls.__module__)}\.", "", case.id())
        self.id = f"{self.path}::{name if is_doctest else name.replace('.', '::', 1)}"

    def next_run(self) -> Any:
        """The test inside the project's own kinds of suite. An instance may run only once."""
        test, self.case = self.case, copy.copy(self.case)
        for wrapper in reversed(self.wrappers):
            test, inner = copy.copy(wrapper), test
            test._tests = [inner]
        return test


def _items(suite: Any, wrappers: Sequence[Any] = ()) -> Iterator[Item]:
    for test in suite:
        if not isinstance(test, unittest.BaseTestSuite):
            yield Item(test, wrappers)
            continue
        kinds = [kind for kind in type(test).__mro__ if kind.__module__ != "unittest.suite"]
        is_custom = any({"run", "__call__"} & set(vars(kind)) for kind in kinds)
        yield from _items(test, [*wrappers, test] if is_custom else wrappers)


class Driver:
    """Runs each outermost suite. A program may have several, and a test may run one of its own."""

    def __init__(self, plugin: Any) -> None:
        self.has_started = False
        self._plugin = plugin
        self._pace = Pace()
        self._is_running = self._has_its_answer = self._gave_up = False
        self._total = 0
        # Written files that the program did not find, and that were loaded for it.
        self._added: set[str] = set()

    def run(self, suite: Any, result: Any, debug: bool = False) -> Any:
        if self._is_running or debug:
            return _run_suite(suite, result, debug)
        self._is_running = True
        try:
            items = self._collect(suite)
            with UnittestSession(items, result, self._plugin) as session:
                getattr(self._plugin, "take_over", self._run_all)(session)
            recorder.end(stopped=self._has_its_answer and not self._gave_up)
        finally:
            self._is_running = False
        return result

    def _collect(self, suite: Any) -> list[Item]:
        items = [item for item in _items(suite) if item.path not in self._added]
        files = {test.partition("::")[0] for test in guest.job["tests"]}
        errors = {}
        for item in items:
            if isinstance(item.case, _loader._FailedTest):
                error = getattr(item.case, "import_error", item.case._exception)
                errors[_module_that_threw(error) or item.name] = error
        items = [item for item in items if not isinstance(item.case, _loader._FailedTest)]
        if not self.has_started:
            self._added = _left_out(items) - set(errors)
            for path in sorted(self._added):
                try:
                    rest = [item for item in items if item.path != path]
                    items = [*_items(_load(path, items)), *rest]
                except Exception as error:
                    errors[path] = error
        for path, failure in errors.items():
            if _is_in_scope(path) and (not files or path in files or path.endswith("__init__.py")):
                recorder.load_error(path, describe(failure, path))
        if files:
            wanted = selected([item.id for item in items])
            items = [item for item, is_wanted in zip(items, wanted) if is_wanted]
        items = [item for item in items if _is_in_scope(item.id)]
        if guest.job["prefer"]:
            items.sort(key=is_unrelated)
        if not self.has_started:
            self._pace.collected()
        self.has_started, self._total = True, self._total + len(items)
        steady_hypothesis()
        recorder.collected(self._total)
        return items

    def _run_all(self, session: Session) -> None:
        for item, following in zip(session.items, [*session.items[1:], None]):
            if self._has_its_answer or self._gave_up:
                return
            session.run(item, following)
            self._has_its_answer = self._pace.has_its_answer(item.id)
            self._gave_up = self._pace.is_too_slow(self._total)


def _left_out(items: Sequence[Item]) -> set[str]:
    """The written files that the program did not find, or found only some wanted tests of."""
    found = {item.path for item in items} | {item.id for item in items}
    wanted = [*guest.job["written"], *guest.job["tests"]]
    return {one.partition("::")[0] for one in wanted if one not in found} & {*guest.job["written"]}


def _is_in_scope(test: str) -> bool:
    """The user may name files, folders and tests, which few programs would understand."""
    places = [] if guest.job["tests"] else guest.job["places"]
    return not places or any(re.match(rf"{re.escape(one)}($|/|::)", test) for one in places)


def _load(path: str, items: Sequence[Item]) -> Any:
    """Imports a file as its neighbours were, or else from above its outermost package."""
    folder, name = os.path.split(os.path.join(guest.root, path[: -len(".py")]))
    beside = [item for item in items if os.path.dirname(item.path) == os.path.dirname(path)]
    package = getattr(beside[0].module, "__package__", None) if beside else None
    if package:
        name = f"{package}.{name}"
    else:
        while os.path.exists(os.path.join(folder, "__init__.py")):
            folder, outer = os.path.split(folder)
            name = f"{outer}.{name}"
        sys.path.insert(0, folder)
    return unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(name))


class UnittestSession(Session):
    def __init__(self, items: list[Item], result: Any, plugin: Any) -> None:
        super().__init__(items, [item.id for item in items])
        self._result, self._plugin = result, plugin
        self._path = ""
        # How a class or module failed to be set up. unittest then passes over its tests in silence.
        self._set_up: Callable[[], None] = lambda: None
        self._has_reported = False

    def __enter__(self) -> UnittestSession:
        self._result._testRunEntered, self._result.failfast = True, False
        listeners: dict[str, Callable[..., None]] = {
            "addSuccess": lambda test: recorder.saw("passed"),
            "addFailure": self._failed,
            "addError": self._failed,
            "addSubTest": lambda test, subtest, error: self._failed(test, error) if error else None,
            "addSkip": self._skipped,
            "addExpectedFailure": lambda test, error: recorder.saw("skipped"),
            "addUnexpectedSuccess": lambda test: recorder.saw("failed", message="It passes."),
        }
        self._own = {name: getattr(self._result, name) for name in listeners}
        for name, listener in listeners.items():
            setattr(self._result, name, functools.partial(self._tell, listener, self._own[name]))
        if hasattr(self._plugin, "take_over"):
            fencewalk_django.disconnect()
        return self

    def __exit__(self, *_: object) -> None:
        self.tear_down()
        vars(self._result).update(self._own, _testRunEntered=False)

    def _tell(self, listener: Callable[..., None], own: Any, test: Any, *more: Any) -> None:
        self._has_reported = True
        listener(test, *more)
        if type(test).__name__ == "_ErrorHolder" and test.description.startswith("setUp"):
            self._set_up = functools.partial(listener, test, *more)
        own(test, *more)

    def _failed(self, test: Any, error: Any) -> None:
        names = {frame.f_code.co_name for frame, _ in traceback.walk_tb(error[2])}
        in_body = isinstance(test, unittest.TestCase) and not names & _NOT_THE_BODY
        recorder.saw_failure(describe(error[1], self._path, error[2]), in_body=in_body)

    def _skipped(self, test: Any, reason: str) -> None:
        """A test that skips one of its subtests reports no success, though it has not failed."""
        outcome = "passed" if type(test).__name__ == "_SubTest" else "skipped"
        recorder.saw(outcome, message=str(reason)[:MESSAGE_CHARACTERS])

    def run(self, item: Any, following: Any) -> None:
        self._path, self._has_reported = item.path, False
        recorder.begin(item.id)
        with around(self._plugin, "around_test", item.id):
            with seeded(item.id, [os.path.join(guest.root, item.path)]):
                self._call(item, getattr(self._plugin, "around_body", None))
            if not self._has_reported:
                self._set_up()
            if following is None or following.cls is not item.cls:
                self._leave(following)
        recorder.finish()

    def _call(self, item: Item, around_body: Any = None) -> None:
        method = getattr(item.case, item.name, None)
        if around_body and method and not inspect.iscoroutinefunction(method):
            setattr(item.case, item.name, around_body()(method))
        self._result.shouldStop = False
        _run_suite(unittest.TestSuite([item.next_run()]), self._result)

    def _leave(self, following: Item | None) -> None:
        """Tears down now what unittest would with the next test, so that the blame is right."""
        suite: Any = unittest.TestSuite()
        result = self._result
        module = getattr(getattr(result, "_previousTestClass", None), "__module__", None)
        suite._tearDownPreviousClass(None, result)
        result._previousTestClass = type("TornDown", (), {"__module__": module})
        if following is None or following.cls.__module__ != module:
            suite._handleModuleTearDown(result)
            result._previousTestClass, result._moduleSetUpFailed = None, False

    def tear_down(self) -> None:
        if getattr(self._result, "_previousTestClass", None):
            self._leave(None)

    def silence(self) -> None:
        self._result._exc_info_to_string = lambda *_: "failed"
        self._result.dots = self._result.showAll = False

    def is_contained(self, item: Any) -> bool:
        return fencewalk_django.is_contained(item.case)
