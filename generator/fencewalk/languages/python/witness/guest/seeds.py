"""Read a collected test as a script that stands alone: parameters and simple fixtures inlined."""

from __future__ import annotations

import ast
import re
import sys
import tokenize
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Sequence

from .forks import once
from .literals import Writer
from .script import Frame, Script, with_imports
from .stage import ITEMS, SET_UP_SECONDS, run_item
from .steps import Steps
from .syntax import (
    FUNCTIONS,
    Function,
    Source,
    binds,
    is_autouse,
    last_name,
    mentions,
    parameters,
    parse,
    private_attributes,
    reads,
    statement,
)

_SET_UP = {"setUp", "setup_method", "setup"}
_NEEDS_CLASS = {
    "tearDown", "teardown_method", "teardown", "asyncSetUp", "setUpClass", "setup_class",
    "setUpTestData",
}  # fmt: skip
_EXITS = (ast.Return, ast.Yield)
# Decorators that arrange something for a test. Others, as a rule, check something after it.
_ARRANGING = re.compile(r"patch|mock|freeze|override|travel")


@dataclass(frozen=True)
class Seed:
    script: Script
    # The steps that came out of assertions.
    checks: set[str]


@lru_cache(maxsize=None)
def read_source(path: str) -> Source:
    with tokenize.open(path) as file:
        return parse(file.read())


def definition(item: Any) -> tuple[Source, ast.ClassDef | None, Function] | None:
    """Where a test is written. None for a doctest, and for an inherited or generated test."""
    if getattr(item, "function", None) is None:
        return None
    source = read_source(item.module.__file__)
    owner = _named(source.tree.body, item.cls.__qualname__) if item.cls else None
    function = _named((owner or source.tree).body, item.name.partition("[")[0])
    return (source, owner, function) if isinstance(function, FUNCTIONS) else None


def _named(body: Sequence[ast.stmt], name: str) -> Any:
    return next((node for node in reversed(body) if getattr(node, "name", "") == name), None)


def read_seed(test: str, item: Any, allowed: set[str]) -> Seed | None:
    """Steps that use private names other than the `allowed` ones are left out."""
    found = definition(item)
    return _Reader(item, allowed, *found).read(test) if found else None


class _Reader:
    def __init__(
        self,
        item: Any,
        allowed: set[str],
        source: Source,
        owner: ast.ClassDef | None,
        test: Function,
    ) -> None:
        self._item, self._source, self._owner, self._test = item, source, owner, test
        self._members = owner.body if owner else []
        self._writer, self._allowed = Writer(), allowed
        self._provided: set[str] = {"self", "request"}
        self._fixtures = ["request"]
        self._unknown: list[str] = []

    def read(self, test: str) -> Seed | None:
        body = Steps(self._source, self._test.body)
        marked = (*(self._owner.decorator_list if self._owner else ()), *self._test.decorator_list)
        decorators = [self._source.of(node) for node in marked if self._is_kept(node)]
        before = [step for name in parameters(self._test) for step in self._provide(name)]
        injected: list[str] = []
        if any("mark." not in decorator for decorator in decorators):
            injected = self._unknown
        elif self._unknown:
            built = once(SET_UP_SECONDS, _build_arguments, test, self._test.name, self._unknown)
            if built is None:
                return None
            before = [*built, *before]
        steps, checks = [*before, *body.steps], body.checks
        class_name = self._owner.name if self._owner else ""
        if self._owner:
            plain = self._without_class(steps, checks)
            if plain:
                steps, checks, class_name = *plain, ""
        steps, checks = (
            [code for code in codes if private_attributes(statement(code)) <= self._allowed]
            for codes in (steps, checks)
        )
        if not steps:
            return None
        is_async = isinstance(self._test, ast.AsyncFunctionDef)
        others = [self._source.of(n) for n in self._test.decorator_list if not self._is_kept(n)]
        frame = Frame(
            test,
            class_name,
            tuple(decorators),
            tuple(injected),
            tuple(self._fixtures),
            is_async,
            tuple(code for code in others if is_async and "mark." not in code),
        )
        views = tuple(dict.fromkeys(checks))
        return Seed(Script(frame, with_imports(steps, self._writer.imports), views), set(checks))

    def _is_kept(self, decorator: ast.expr) -> bool:
        called = decorator.func if isinstance(decorator, ast.Call) else decorator
        if "mark" in mentions(called):
            return last_name(called) != "parametrize"
        return bool(_ARRANGING.search(self._source.of(called)))

    def _provide(self, name: str) -> list[str]:
        """Steps that give a parameter its value, unless pytest or a decorator has to."""
        if name in self._provided:
            return []
        self._provided.add(name)
        fixture = _named(self._members, name) or _named(self._source.tree.body, name)
        value = self._parameter(name)
        if isinstance(fixture, FUNCTIONS) and _is_simple_fixture(fixture):
            needs = [step for other in parameters(fixture) for step in self._provide(other)]
            *body, last = fixture.body
            handed = next(node for node in ast.walk(last) if isinstance(node, _EXITS))
            given = self._source.of(handed.value)
            steps = Steps(self._source, body).steps
            if given.isidentifier() and any(given in binds(statement(step)) for step in steps):
                steps = [_renamed(step, given, name) for step in steps]
            else:
                steps.append(f"{name} = {given}")
            return needs + [
                step.replace("request.param", value or "request.param") for step in steps
            ]
        if value and not self._is_indirect(name):
            return [f"{name} = {value}"]
        (self._fixtures if name in self._item.fixturenames else self._unknown).append(name)
        return []

    def _is_indirect(self, name: str) -> bool:
        marks = self._item.iter_markers("parametrize")
        return not any(
            name in _columns(mark.args[0]) and not mark.kwargs.get("indirect")
            for mark in marks
            if mark.args
        )

    def _parameter(self, name: str) -> str | None:
        given = getattr(getattr(self._item, "callspec", None), "params", {})
        if name not in given:
            return None
        return self._writer.exact(given[name]) or self._cell(name, given[name])

    def _cell(self, name: str, value: Any) -> str | None:
        """The code of a parameter's value, from the table in `parametrize`."""
        for node in self._test.decorator_list:
            if (
                not isinstance(node, ast.Call)
                or last_name(node) != "parametrize"
                or len(node.args) < 2
            ):
                continue
            scope = vars(self._item.module)
            columns = _columns(eval(self._source.of(node.args[0]), scope))
            if name not in columns:
                continue
            mark = next(
                m for m in self._item.iter_markers("parametrize") if name in _columns(m.args[0])
            )
            for written, row in zip(getattr(node.args[1], "elts", ()), mark.args[1]):
                cells, values = [written], [row]
                if last_name(written) == "param":
                    cells, values = written.args, row.values
                elif len(columns) > 1:
                    cells, values = getattr(written, "elts", []), row
                if len(cells) == len(columns) and values[columns.index(name)] is value:
                    return self._source.of(cells[columns.index(name)])
        return None

    def _without_class(
        self, steps: list[str], checks: list[str]
    ) -> tuple[list[str], list[str]] | None:
        """The steps as a plain function, with `self.cart` as `cart`, if nothing is lost."""
        assert self._owner
        methods = [node for node in self._members if isinstance(node, FUNCTIONS)]
        inherits = {last_name(base) for base in self._owner.bases} - {"TestCase", "object"}
        if inherits or any(node.name in _NEEDS_CLASS or is_autouse(node) for node in methods):
            return None
        set_up = [node for node in methods if node.name in _SET_UP]
        steps = [step for node in set_up for step in Steps(self._source, node.body).steps] + steps
        nodes = [node for step in steps for node in ast.walk(statement(step))]
        stored = {
            node.attr
            for node in nodes
            if isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and last_name(node.value) == "self"
        }
        if stored & {node.id for node in nodes if isinstance(node, ast.Name)}:
            return None
        pattern = re.compile(rf"\bself\.(?=({'|'.join(stored) or '$^'})\b)")
        steps, checks = ([pattern.sub("", code) for code in codes] for codes in (steps, checks))
        return None if any("self" in reads(statement(step)) for step in steps) else (steps, checks)


def _is_simple_fixture(node: Function) -> bool:
    """It builds a value and hands it over, with nothing to undo."""
    exits = [child for child in ast.walk(node) if isinstance(child, _EXITS)]
    last = node.body[-1]
    return (
        isinstance(node, ast.FunctionDef)
        and [last_name(decorator) for decorator in node.decorator_list] == ["fixture"]
        and not is_autouse(node)
        and exits in ([last], [getattr(last, "value", None)])
        and exits[0].value is not None
    )


def _renamed(step: str, old: str, new: str) -> str:
    source = parse(step)
    names = [
        node for node in ast.walk(source.tree) if isinstance(node, ast.Name) and node.id == old
    ]
    return source.edit(*((node, new) for node in names))


def _columns(names: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]


def _build_arguments(test: str, function: str, names: list[str]) -> list[str] | None:
    """Run a test to see what its decorator hands it, and write that as a literal or `Class()`."""
    seen: dict[str, Any] = {}

    def on_call(frame: Any, event: str, argument: Any) -> None:
        if frame.f_code.co_name == function and set(names) <= set(frame.f_locals):
            seen.update(frame.f_locals)
            raise RuntimeError("The rest of the test is not needed.")

    sys.settrace(on_call)
    run_item(ITEMS[test])
    writer, steps = Writer(), []
    for name in names:
        code = writer.exact(seen[name]) or f"{writer.name(type(seen[name]))}()"
        steps.append(f"{name} = {code}")
    return list(with_imports(steps, writer.imports))
