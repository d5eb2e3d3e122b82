"""Other sequences of calls: one repeated, dropped, undone, borrowed or added."""

from __future__ import annotations

import ast
import inspect
from typing import Any, Iterator

from .calls import Builder
from .habits import Habits, bound, callee, signature
from .modules import is_ours
from .script import Script, with_imports
from .sites import Site
from .syntax import assigned_name, binds, expression, last_name, parse, parses, reads, statement

BORROWED = 5


class Sequences:
    def __init__(
        self, script: Script, namespace: dict[str, Any], site: Site, habits: Habits
    ) -> None:
        self._script, self._namespace, self._site, self._habits = script, namespace, site, habits
        own = {name for step in script.steps for name in binds(statement(step))}
        own |= script.names & set(script.frame.fixtures)
        held = {name: namespace[name] for name in sorted(own) if name in namespace}
        self._variables = {
            name: value
            for name, value in held.items()
            if not inspect.isroutine(value) and not inspect.isclass(value)
        }
        # The script's own values first: a key that it has used means more than any other.
        local = Habits()
        for step in script.steps:
            local.learn(parse(step), namespace)
        local.values = {
            **habits.values,
            **{name: codes for name, codes in local.values.items() if codes},
        }
        self._builder = Builder(local, self._variables, is_async=script.frame.is_async)

    def every(self, *, reaches: bool) -> Iterator[Script]:
        found = [*self._grafts()]
        if reaches:
            found += [*self._reorderings(), *self._named_arguments(), *self._borrowings()]
        for cost, steps, technique, phrase in found:
            if all(map(parses, steps)):
                yield self._script.varied(
                    with_imports(steps, self._builder.writer.imports), cost, technique, phrase
                )

    def _reorderings(self) -> Iterator[tuple[float, tuple[str, ...], str, str]]:
        script = self._script
        for index, step in enumerate(script.steps):
            call = expression(step)
            call = call.value if isinstance(call, ast.Await) else call
            if not isinstance(call, ast.Call):
                continue
            yield 1.5, script.spliced(index, step, step), "a repeated call", "twice"
            if index < len(script.steps) - 1:
                yield 1.4, script.spliced(index), "a dropped call", ""
                yield 1.9, (*script.steps[:-1], step, script.steps[-1]), "a repeated call", ""
            flag = switch(step)
            if flag:
                undone = parse(step).edit((flag, str(not flag.value)))
                yield 0.9, script.spliced(index, step, undone), "a flipped literal", ""

    def _named_arguments(self) -> Iterator[tuple[float, tuple[str, ...], str, str]]:
        """Give a list or dict a name, so that what a call does to it can be seen."""
        script = self._script
        for index, step in enumerate(script.steps):
            source = parse(step)
            call = getattr(statement(step), "value", None)
            function = callee(source, call, self._namespace) if isinstance(call, ast.Call) else None
            for parameter, node in bound(function, call) if function else ():  # type: ignore[arg-type]
                if isinstance(node, (ast.List, ast.Dict, ast.Set)):
                    name = script.free_name(parameter.name)
                    steps = script.spliced(
                        index, f"{name} = {source.of(node)}", source.edit((node, name))
                    )
                    yield 0.3, steps, script.technique, ""
        if self._site.copies:
            last = script.steps[-1]
            for name, value in self._variables.items():
                if type(value) in (list, dict, set) and value:
                    yield (
                        1.2,
                        (*script.steps, f"{name}.clear()"),
                        "a later change",
                        f"after {name} is cleared",
                    )
            if expression(last):
                yield (
                    1.3,
                    (*script.steps[:-1], f"{last}.clear()", last),
                    "a later change",
                    "after its result is cleared",
                )

    def _grafts(self) -> Iterator[tuple[float, tuple[str, ...], str, str]]:
        """Call the changed code with the objects that this script has built."""
        if self._script.cost > 3:
            return
        for name in self._site.entries():
            first, *rest = name.split(".")
            outer = self._site.resolve(first)
            calls: list[str] = []
            if rest and inspect.isclass(outer):
                for variable, value in self._variables.items():
                    if isinstance(value, outer):
                        calls += self._builder.uses(variable, type(value), rest[0])
            elif not rest and self._builder.writer.name(outer):
                calls = self._builder.calls(first, outer)
                calls = [
                    call
                    for call in calls
                    if parses(call) and reads(statement(call)) & set(self._variables)
                ]
            for rank, call in enumerate(calls[:4]):
                yield (
                    1.6 + rank / 5,
                    (*self._script.steps, call),
                    "a call built from the signature",
                    "",
                )

    def _borrowings(self) -> Iterator[tuple[float, tuple[str, ...], str, str]]:
        """Other methods of the objects at hand: before the last step, and after it."""
        *before, last = self._script.steps
        for variable, value in self._variables.items():
            if not is_ours(type(value)) or variable not in reads(statement(last)) | binds(
                statement(last)
            ):
                continue
            for rank, call in enumerate(self._related_calls(variable, type(value))[: 2 * BORROWED]):
                if variable != assigned_name(statement(last)):
                    yield 2 + rank / 10, (*before, call, last), "a borrowed call", ""
                yield 2 + rank / 10, (*before, last, call), "a borrowed call", ""

    def _related_calls(self, variable: str, kind: type) -> list[str]:
        methods = {
            name: method
            for name in dir(kind)
            for method in [inspect.getattr_static(kind, name, None)]
            if inspect.isfunction(method) and not name.startswith("_")
        }
        usual = sorted(
            (
                (count, name, given)
                for name in methods
                for given, count in self._habits.calls.get(name, {}).items()
                if given != "()" or len(methods) < 20
            ),
            key=lambda row: -row[0],
        )
        calls = [
            f"{variable}.{name}{given}"
            for _, name, given in usual[:BORROWED]
            if not inspect.iscoroutinefunction(methods[name])
        ]
        for name, method in methods.items() if len(methods) < 20 else ():
            if set(method.__code__.co_names) & self._site.names and (
                signature(method)[1:] or name not in self._habits.calls
            ):
                calls += self._builder.uses(variable, kind, name)[:1]
        return list(dict.fromkeys(calls))


def switch(step: str) -> ast.Constant | None:
    """The flag in a statement such as `light.set_on(True)`."""
    call = expression(step)
    if (
        isinstance(call, ast.Call)
        and isinstance(call.func, ast.Attribute)
        and last_name(call).startswith("set")
    ):
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        if (
            len(given) == 1
            and isinstance(given[0], ast.Constant)
            and isinstance(given[0].value, bool)
        ):
            return given[0]
    return None
