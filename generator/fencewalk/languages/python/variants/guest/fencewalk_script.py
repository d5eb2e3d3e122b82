"""Puts a script in place of a test's body. Its decorators, fixtures and set-up stay as they are."""

from __future__ import annotations

import ast
import contextlib
import dis
import inspect
import signal
import sys
import warnings
from collections.abc import Iterator
from types import CodeType, TracebackType
from typing import Any

import fencewalk_guest as guest
from fencewalk_expected import Expected
from fencewalk_facts import Facts, changed_objects
from fencewalk_looks import IT, Observer
from fencewalk_outcomes import MESSAGE_CHARACTERS, is_test_code
from fencewalk_settings import settings_among
from fencewalk_spelling import Speller, is_ours
from fencewalk_state import State, holders
from fencewalk_watch import Watch

FILE = "<script>"
EXPECTED = "__expected__"
WARNING = "__warning__"
# How long a script may wait, beyond the processor time that it may use.
WAIT_SECONDS = 2
_RAISE = dis.opmap["RAISE_VARARGS"]


class Hang(BaseException):
    """The script has used up its time."""


class Script:
    def __init__(self, item: Any, settings: dict[str, Any]) -> None:
        self.item, self._settings = item, settings
        self._function: Any = None
        self._code: CodeType | None = None

    def compile(self) -> bool:
        """False where the test has no plain function of its own, as under Hypothesis."""
        outer = getattr(self.item, "function", None)
        function = inspect.unwrap(getattr(outer, "__func__", outer)) if outer else None
        code = getattr(function, "__code__", None)
        if not code or code.co_name != self._settings["function"] or code.co_freevars:
            return False
        arguments = ", ".join(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        arguments += ", *_given" * bool(code.co_flags & inspect.CO_VARARGS)
        arguments += ", **_named" * bool(code.co_flags & inspect.CO_VARKEYWORDS)
        keyword = "async def" if code.co_flags & inspect.CO_COROUTINE else "def"
        module: Any = ast.parse(
            f"{keyword} {code.co_name}({arguments.lstrip(', ')}):\n with __fencewalk_run__: pass"
        )
        try:
            body: list[Any] = ast.parse(self._settings["code"]).body
            # A nested script ends with a function and the statement that runs it.
            holder = body[-2] if self._settings["shift"] is not None else ast.Module(body, [])
            holder.body[:] = _observed(holder.body)
            module.body[0].body[0].body = body
            constants = compile(ast.fix_missing_locations(module), FILE, "exec").co_consts
        except (SyntaxError, ValueError):
            return False
        self._function = function
        holders(function.__module__)  # Finding them is slow, so that is done ahead of the forks.
        self._code = next(one for one in constants if isinstance(one, CodeType))
        return True

    @contextlib.contextmanager
    def in_place(self, watch: Watch | None, looks: Any) -> Iterator[dict[str, Any]]:
        """Gives what the script leaves behind: nothing if it hangs, or if its set-up fails."""
        function = self._function
        run = _Run(self._settings, function.__globals__, looks, watch)
        function.__globals__.update(__fencewalk_run__=run, __expect__=run.expected.stand_in)
        own, function.__code__ = function.__code__, self._code
        try:
            with watch or contextlib.nullcontext():
                yield run.event
        finally:
            function.__code__ = own


def _observed(body: list[Any]) -> list[Any]:
    """Looks while the last statement's blocks are still open."""
    *before, last = body
    if isinstance(last, (ast.With, ast.AsyncWith)):
        last.body = _observed(last.body)
        return body
    if isinstance(last, ast.Expr):
        last = ast.copy_location(ast.Assign([ast.Name(IT, ast.Store())], last.value), last)
    look = ast.parse("__fencewalk_run__.look()").body[0]
    return [*before, last, ast.increment_lineno(look, last.lineno - 1)]


class _Run:
    """The context in which a script runs. It keeps whatever is thrown from the runner."""

    def __init__(
        self, settings: dict[str, Any], names: dict[str, Any], looks: Any, watch: Watch | None
    ) -> None:
        self.event: dict[str, Any] = {}
        self._settings, self._looks, self._watch = settings, looks, watch
        self._speller = Speller(names)
        self._observer = Observer(self._speller, watch.evaluate if watch else eval)
        self.facts = Facts(self._speller)
        self.expected = Expected()
        self._catching = warnings.catch_warnings(record=True)
        self._warned: list[warnings.WarningMessage] = []
        self._warning: str | None = None

    def __enter__(self) -> None:
        self._state = State(self._speller.names["__name__"])
        if self._settings["learn"]:
            self.facts.note_arguments(sys._getframe(1).f_locals)
        self._is_strict = any(one[0] == "error" for one in warnings.filters)
        self._warned = self._catching.__enter__()
        warnings.simplefilter("always")
        if self._watch:
            self._watch.drive(is_driving=True)
        seconds = self._settings["limit"]
        signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds + WAIT_SECONDS, seconds)

    def __exit__(self, kind: Any, error: BaseException | None, stack: Any) -> bool:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        if self._watch:
            self._watch.drive(is_driving=False)
        self._catching.__exit__(None, None, None)
        self.expected.close()
        if not isinstance(error, Hang):
            self._report(error, stack)
        self._state.restore()
        return True

    def _report(self, error: BaseException | None, stack: Any) -> None:
        for value in self.expected.after_failing(stack) if type(error) is AssertionError else ():
            self._observer.look({EXPECTED: value}, [(EXPECTED, 0)])
            error = None
        if error is not None:
            self._observer = Observer(self._speller)
            self._observer.look({IT: error}, [(IT, 0)], self._looks)
        warning = self._first_warning()
        if error is None:
            self._observer.seen[WARNING] = [warning, 0.4] if warning else ["!no warning", 0]
        self.event.update(
            # Where a warning is an error, a written test must expect it.
            warning=warning * self._is_strict,
            seen=self._observer.seen,
            looks=self._observer.looks,
            depths=self._observer.depths,
            thrown=None if error is None else self._thrown(error, stack),
            imports=self._speller.imports,
            facts=self.facts.found if self._settings["learn"] else None,
        )

    def look(self) -> None:
        self._first_warning()  # Before looking causes one.
        variables = dict(sys._getframe(1).f_locals)
        if self._watch:
            sys.settrace(None)
        roots = self._settings["roots"]
        roots = [*roots, *((name, 1.3) for name in changed_objects(variables.get("self")))]
        for value in self.expected.after_passing():
            variables[EXPECTED] = value
            # A test that checks anything else keeps the expected value that the script has.
            roots = [(EXPECTED, 0), *roots * self.expected.is_as_given()]
        self._observer.look(variables, roots, self._looks)
        if self._settings["learn"]:
            self.facts.note_objects(variables, [root for root, _ in roots])
        if self._watch:
            self.event["settings"] = settings_among(self._watch.looked_up, variables, self._speller)
            self._watch.drive(is_driving=True)

    def _first_warning(self) -> str:
        if self._warning is None:
            kinds = [one.category for one in self._warned if one.category is not ResourceWarning]
            self._warning = (self._speller.name_of(kinds[0]) or "") if kinds else ""
        return self._warning

    def _line_in(self, steps: list[TracebackType]) -> int:
        """That of the script's own statement, which may stand in its nested function."""
        own = [one.tb_lineno for one in steps if one.tb_frame.f_code.co_filename == FILE]
        shift = self._settings["shift"]
        return own[1] - shift if shift is not None and own[1:] else own[0]

    def _thrown(self, error: BaseException, stack: TracebackType) -> dict[str, Any]:
        steps = list(_steps(stack))
        test = self._settings["test"].partition("::")[0]
        paths = [guest.repository_path(step.tb_frame.f_code.co_filename) for step in steps[1:]]
        own = [
            (path, step)
            for path, step in zip(paths, steps[1:])
            if path and path.endswith(".py") and not is_test_code(path, test)
        ]
        last = steps[-1]
        is_raised = bool(own) and own[-1][1] is last
        is_raised = is_raised and last.tb_frame.f_code.co_code[last.tb_lasti] == _RAISE
        is_check = isinstance(error, AssertionError)
        message = ""
        with contextlib.suppress(Exception):
            message = str(error)[:MESSAGE_CHARACTERS]
        # Python's own complaint about what the code tried to raise.
        is_raised = is_raised and "must derive from BaseException" not in message
        return {
            "name": self._speller.name_of(type(error)) or type(error).__name__,
            "message": message,
            "ancestors": [kind.__name__ for kind in type(error).__mro__[1:]],
            "is_deliberate": not is_check and (is_raised or is_ours(type(error))),
            "is_misuse": not own and not is_check,
            "place": (own[-1][0], own[-1][1].tb_lineno) if own else None,
            "line": self._line_in(steps),
        }


def _steps(stack: TracebackType | None) -> Iterator[TracebackType]:
    while stack:
        yield stack
        stack = stack.tb_next
