"""Run one script, in a process that is about to be thrown away."""

from __future__ import annotations

import ast
import asyncio
import dis
import inspect
import io
import os
import sys
import warnings
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Iterator, Sequence

import fencewalk_guest

from .literals import Writer
from .observe import Look, Observer
from .script import RESULT, Script
from .sites import Site
from .stage import perform
from .surroundings import change_surroundings, watch_writes
from .syntax import IMPORTS, binds, expression, gives_value, last_name, mentions, reads, statement
from .watch import Trace, Watch

_STEP = "<step>"
_PRINTED = "capsys.readouterr().out"
# What these fixtures hold is the test's own machinery, or wording.
_UNOBSERVED = {"request", "monkeypatch", "caplog", "capsys", "capfd", "recwarn", "mocker"}
_MISSING = (NameError, ImportError, AttributeError)


@dataclass(frozen=True)
class Failure:
    step: int
    name: str
    # A `raise` in the changed files threw it, so it is part of the behaviour.
    deliberate: bool
    # A name or a parameter does not exist in this version.
    missing: bool


@dataclass
class Outcome:
    trace: Trace = field(default_factory=Trace)
    # The changed lines that each step ran.
    reached: list[frozenset[tuple[str, int]]] = field(default_factory=list)
    # Whether each step ran any of the project's code.
    acted: list[bool] = field(default_factory=list)
    failure: Failure | None = None
    looks: list[Look] = field(default_factory=list)
    seen: dict[str, str] = field(default_factory=dict)
    sketches: dict[str, str] = field(default_factory=dict)
    imports: dict[str, str] = field(default_factory=dict)
    warned: bool = False
    # It left a file in the checkout or the home folder.
    litters: bool = False
    seconds: float = 0
    # Modules that it had to import.
    loaded: list[str] = field(default_factory=list)


class Executor:
    def __init__(self, sites: Sequence[Site]) -> None:
        self.sites = sites
        self._copies_matter = any(site.copies for site in sites)
        self._watch = Watch(sites)
        self._names = {name for site in sites for name in site.names}
        self._names |= {node.name for site in sites for node in site.functions.values()}
        functions = [node for site in sites for node in site.functions.values()]
        self._commands = {node.name for node in functions if not gives_value(node)}
        self._has_queries = any(map(gives_value, functions))
        self._files = {_STEP, *(getattr(site.module, "__file__", "") for site in sites)}

    def run(self, script: Script, looks: Sequence[Look] | None, chance: int) -> Outcome:
        """With no `looks`, it finds its own. Each `chance` has other surroundings."""

        def action(namespace: dict[str, Any]) -> Outcome:
            started, modules = fencewalk_guest.now(), len(sys.modules)
            scopes = [vars(site.module) for site in self.sites if site.module]
            change_surroundings(chance, [namespace, *scopes])
            if chance and not script.frame.test:  # No test vouches for this machine's programs.
                os.environ["PATH"] = ""
            has_littered = watch_writes()
            outcome = self._play(script, namespace)
            outcome.litters = has_littered()
            observer = Observer(namespace)
            # Generators and properties run changed code only now.
            with (
                self._watch.tracing(outcome.trace, compare=False)
                if self._has_queries
                else nullcontext()
            ):
                if looks is not None and not outcome.failure:
                    observer.repeat(looks)
                elif not outcome.failure:
                    observer.explore(list(self._starts(script)), self._names)
                    if self._copies_matter:
                        observer.compare_identities()
            outcome.looks, outcome.seen = observer.looks, observer.seen
            outcome.sketches = observer.sketches
            outcome.imports.update(observer.writer.imports)
            outcome.seconds = fencewalk_guest.now() - started
            outcome.loaded = list(sys.modules)[modules:]
            return outcome

        outcome: Outcome = perform(script.frame, action)
        return outcome

    def survey(self, script: Script) -> Outcome:
        """Go through a whole test, past any step that throws."""
        outcome: Outcome = perform(
            script.frame, lambda names: self._play(script, names, survey=True)
        )
        return outcome

    def rehearse(self, script: Script, namespace: dict[str, Any]) -> Trace:
        """Run a script for the sake of the comparisons that the changed code makes."""
        trace = self._play(script, namespace, compare=True).trace
        with self._watch.tracing(trace, compare=True):
            Observer(namespace).explore(list(self._starts(script)), self._names, furthest=2)
        return trace

    def _play(
        self,
        script: Script,
        namespace: dict[str, Any],
        *,
        survey: bool = False,
        compare: bool = False,
    ) -> Outcome:
        outcome = Outcome()
        started = fencewalk_guest.now()
        printed = _lend_output(namespace)
        loop = asyncio.new_event_loop() if script.frame.is_async else None
        lines: set[tuple[str, int]] = set()
        with warnings.catch_warnings(record=True) as caught, redirect_stdout(printed):
            for index, step in enumerate(script.steps):
                code = _compile(step, is_last=index == len(script.steps) - 1)
                try:
                    with self._watch.tracing(outcome.trace, compare=compare):
                        value = eval(code, namespace)
                        if loop and code.co_flags & inspect.CO_COROUTINE:
                            loop.run_until_complete(value)
                except BaseException as error:  # pytest's own failures are no `Exception`.
                    outcome.failure = outcome.failure or self._failure(index, error, outcome)
                outcome.reached.append(frozenset(outcome.trace.lines))
                lines |= outcome.trace.lines
                outcome.trace.lines.clear()
                outcome.acted.append(outcome.trace.own_calls > 0)
                outcome.trace.own_calls = 0
                if outcome.failure and not survey:
                    break
        outcome.trace.lines = lines
        outcome.warned = bool(caught)
        outcome.seconds = fencewalk_guest.now() - started
        return outcome

    def _failure(self, index: int, error: BaseException, outcome: Outcome) -> Failure:
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        assert last
        code = last.tb_frame.f_code
        raised = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
        writer = Writer()
        name = next(filter(None, map(writer.name, type(error).__mro__)))
        outcome.imports.update(writer.imports)
        deliberate = (
            raised and code.co_filename in self._files and not isinstance(error, AssertionError)
        )
        wrong_call = isinstance(error, TypeError) and "argument" in str(error)
        missing = isinstance(error, _MISSING) or wrong_call
        return Failure(
            index,
            name,
            deliberate,
            missing and (code.co_filename == _STEP or isinstance(error, NameError)),
        )

    def _starts(self, script: Script) -> Iterator[Look]:
        nodes = [statement(step) for step in script.steps]
        last = nodes[-1]
        if isinstance(last, ast.Expr):
            # That a command returns None is no behaviour.
            yield Look("", RESULT, 5 if last_name(last.value) in self._commands else 0)
        values = [node for node in nodes if not isinstance(node, (*IMPORTS, ast.FunctionDef))]
        variables = {name for node in values for name in binds(node)}
        variables |= script.names & {"self", *script.frame.fixtures, *script.frame.injected}
        for name in sorted(variables - _UNOBSERVED):
            yield Look("", name, 0 if name in binds(last) else 0.4 if name in reads(last) else 1)
        for view in script.views:
            node = statement(view)
            is_plain = not mentions(node) & _UNOBSERVED and "await " not in view
            if is_plain and reads(node) & variables and view != script.steps[-1]:
                yield Look("", view, 1.1)
        if "print" in self._names:
            yield Look("", _PRINTED, 1)


def _compile(step: str, *, is_last: bool) -> Any:
    if is_last and expression(step):
        step = f"{RESULT} = {step}"
    # The steps share one global scope.
    step = step.replace("nonlocal ", "global ")
    return compile(step, _STEP, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


def _lend_output(namespace: dict[str, Any]) -> io.StringIO:
    """Stand in for `capsys`, which cannot follow a script into a fork."""
    printed = io.StringIO()

    def readouterr() -> SimpleNamespace:
        text = printed.getvalue()
        printed.seek(0)
        printed.truncate()
        return SimpleNamespace(out=text, err="")

    namespace["capsys"] = SimpleNamespace(readouterr=readouterr)
    return printed
