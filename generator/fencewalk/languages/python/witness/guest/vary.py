"""Scripts that are one edit away from a script that has just run."""

from __future__ import annotations

import ast
import enum
import inspect
import re
from contextlib import suppress
from typing import Any, Iterator

from .brackets import arguments_of, collection, items_of
from .calls import Builder
from .habits import Habits, bound, callee, signature
from .literals import is_number, quote
from .script import Script, with_imports
from .sequences import Sequences
from .sites import Site
from .steps import expected_error
from .syntax import IMPORTS, Source, assigned_name, expression, is_dotted, parse, parses, value_of
from .values import Values
from .watch import Trace

_MISSING_DATA = {
    "isnull",
    "isna",
    "notna",
    "notnull",
    "dropna",
    "isnan",
    "isfinite",
    "nan",
    "fillna",
}


class Variations:
    def __init__(
        self, script: Script, namespace: dict[str, Any], trace: Trace, site: Site, habits: Habits
    ) -> None:
        self._script, self._namespace, self._site, self._habits = script, namespace, site, habits
        nodes = [node for step in script.steps for node in ast.walk(parse(step).tree)]
        negatives = any(isinstance(node, ast.USub) for node in nodes)
        self._values = Values(site, trace, negatives=negatives)
        self._arguments = " ".join(code for _, given in trace.calls for code in given.values())
        self._sequences = Sequences(script, namespace, site, habits)
        self._builder = Builder(habits, {})
        self._reaches = bool(trace.lines) or not site.functions

    def every(self) -> list[Script]:
        found = list(self._sequences.every(reaches=self._reaches))
        for index, step in enumerate(self._script.steps if self._reaches else ()):
            source = parse(step)
            if isinstance(source.tree.body[0], IMPORTS) or expected_error(source.tree.body[0]):
                continue
            for cost, node, code, technique in self._edits(source, source.tree):
                edited = source.edit((node, code))
                if parses(edited):
                    steps = with_imports(
                        self._script.spliced(index, edited), self._builder.writer.imports
                    )
                    phrase = self._phrase(source, node, code)
                    found.append(self._script.varied(steps, cost, technique, phrase))
            found += self._tables(index)
        cheapest: dict[Script, Script] = {}
        for script in sorted(found, key=lambda script: script.cost):
            cheapest.setdefault(script, script)
        return list(cheapest)

    def _phrase(self, source: Source, node: ast.AST, code: str) -> str:
        """`name=value`, if the edit gives a parameter or a variable another value."""
        top = source.tree.body[0]
        if isinstance(node, ast.Call):
            new = parse(code)
            given = arguments_of(new, expression(code))  # type: ignore[arg-type]
            return next(
                (one for one in given if "=" in one and one not in arguments_of(source, node)), ""
            )
        if assigned_name(top) and getattr(top, "value", None) is node:
            return f"{assigned_name(top)}={code}"
        for call in ast.walk(top):
            if isinstance(call, ast.Call) and node in [
                *call.args,
                *(k.value for k in call.keywords),
            ]:
                function = callee(source, call, self._namespace)
                names = [one.name for one, given in bound(function, call) if given is node]
                return f"{names[0]}={code}" if names else ""
        return ""

    def _edits(self, source: Source, node: ast.AST) -> Iterator[tuple[float, ast.AST, str, str]]:
        value = value_of(node) if isinstance(node, (ast.Constant, ast.UnaryOp)) else None
        if isinstance(value, bool):
            yield 1, node, str(not value), "a flipped literal"
        elif is_number(value):
            distance = 0 if repr(value) in self._arguments else 0.3
            for cost, number in self._values.numbers(value):  # type: ignore[arg-type]
                yield cost + distance, node, repr(number), "a boundary value"
        elif isinstance(value, str):
            distance = 0 if quote(value) in self._arguments else 0.5
            for cost, text in self._values.texts(value):
                yield cost + distance, node, _as_written(text, source.of(node)), "an edited string"
        elif type(node).__name__ == "TemplateStr":
            for part in ast.iter_child_nodes(node):
                if not isinstance(part, ast.Constant):
                    yield from self._edits(source, vars(part)["value"])
        elif not isinstance(node, ast.JoinedStr):
            for cost, code, technique in self._rewrites(source, node):
                yield cost, node, code, technique
            yield from self._inner_edits(source, node)

    def _inner_edits(
        self, source: Source, node: ast.AST
    ) -> Iterator[tuple[float, ast.AST, str, str]]:
        # A setting of some other library, such as a mean to draw numbers around, matters less.
        is_foreign = isinstance(node, ast.Call) and not callee(source, node, self._namespace)
        children = [node.value] if isinstance(node, ast.Subscript) else ast.iter_child_nodes(node)
        for child in children:
            is_setting = is_foreign and isinstance(child, ast.Constant)
            extra = 0.6 if is_setting and source.of(child) not in self._arguments else 0
            for cost, edited, code, technique in self._edits(source, child):
                yield cost + extra, edited, code, technique

    def _rewrites(self, source: Source, node: ast.AST) -> Iterator[tuple[float, str, str]]:
        if isinstance(node, (ast.List, ast.Set, ast.Tuple, ast.Dict)) and not isinstance(
            getattr(node, "ctx", None), ast.Store
        ):
            for cost, items in self._resized(items_of(source, node), isinstance(node, ast.Tuple)):
                yield cost, collection(node, items), "other data"
        elif isinstance(node, ast.Call):
            for cost, given in self._other_arguments(source, node):
                yield cost, f"{source.of(node.func)}({', '.join(given)})", "an optional argument"
        elif isinstance(node, ast.Attribute) and is_dotted(node):
            with suppress(Exception):
                kind = eval(source.of(node.value), self._namespace)
                if isinstance(kind, enum.EnumMeta):
                    for member in list(kind.__members__)[:8]:
                        yield 1.1, f"{source.of(node.value)}.{member}", "a flipped literal"

    def _resized(self, items: list[str], is_tuple: bool) -> Iterator[tuple[float, list[str]]]:
        # A tuple is more often a record than a sequence.
        extra = 1.5 if is_tuple else 0
        if not items:
            return
        for cost, length in self._values.lengths(len(items)):
            if length <= 12:
                yield cost + extra, (items * (length + 1))[:length]
        for index in range(min(len(items), 5)):
            yield 1.6 + extra + index / 20, items[:index] + items[index + 1 :]
        yield from ((1.5 + extra, other) for other in (items[:1], items[:0], items[::-1]))
        yield from ((1.7 + extra, items + other) for other in (items[-1:], items[:1], items))
        if self._site.names & _MISSING_DATA and all(re.fullmatch(r"[-\d.]+", one) for one in items):
            yield 1.5 + extra, ['float("nan")', *items[1:]]

    def _other_arguments(self, source: Source, call: ast.Call) -> Iterator[tuple[float, list[str]]]:
        function = callee(source, call, self._namespace)
        if function is None or not all(keyword.arg for keyword in call.keywords):
            return
        nodes = [*call.args, *(keyword.value for keyword in call.keywords)]
        given = arguments_of(source, call)
        passed = {parameter.name: node for parameter, node in bound(function, call)}
        for parameter in signature(function):
            cost = 1.2 if parameter.name in self._site.names else 2.8
            if parameter.name.startswith("_"):
                continue
            if parameter.name in passed:
                index = nodes.index(passed[parameter.name])
                if parameter.default is not parameter.empty and index >= len(call.args) - 1:
                    yield cost, given[:index] + given[index + 1 :]
                if parameter.annotation is not parameter.empty or value_of(nodes[index]) is None:
                    prefix = f"{parameter.name}=" if index >= len(call.args) else ""
                    for code in self._builder.options(function, parameter)[:4]:
                        yield cost + 0.8, [*given[:index], prefix + code, *given[index + 1 :]]
            elif parameter.default is not parameter.empty:
                for rank, code in enumerate(self._other_than_default(function, parameter)):
                    yield cost + rank / 10, [*given, f"{parameter.name}={code}"]

    def _other_than_default(self, function: Any, parameter: inspect.Parameter) -> list[str]:
        default = parameter.default
        if isinstance(default, bool):
            return [str(not default)]
        near = sorted(self._values.numbers(default)) if is_number(default) else []
        near_codes = list(dict.fromkeys(repr(number) for _, number in near))[:5]
        codes = [*near_codes, *self._builder.options(function, parameter)[:3]]
        return [code for code in codes if code != self._builder.writer.exact(default)]

    def _tables(self, index: int) -> Iterator[Script]:
        """Arrays and data frames, which are seldom written out: fewer rows, and a missing value."""
        script = self._script
        for name in self._held_after(index):
            value: Any = self._namespace.get(name)
            if not getattr(value, "shape", None) or not hasattr(type(value), "__len__"):
                continue
            step = script.steps[index]
            for cost, rows in (*self._values.lengths(len(value)), *self._small_counts(len(value))):
                steps = script.spliced(index, step, f"{name} = {name}[:{rows}]")
                phrase = "with one row" if rows == 1 else f"with {rows} rows"
                yield script.varied(steps, cost + 0.3, "other data", phrase)
            if self._site.names & _MISSING_DATA:
                for cell in _first_cells(name, value):
                    steps = script.spliced(index, step, f'{cell} = float("nan")')
                    yield script.varied(steps, 1, "other data", "with a missing value")

    def _held_after(self, index: int) -> list[str]:
        name = assigned_name(parse(self._script.steps[index]).tree.body[0])
        return [name] if name and index < len(self._script.steps) - 1 else []

    def _small_counts(self, length: int) -> list[tuple[float, int]]:
        return [(1.5 + rows / 50, rows) for rows in (1, 2, 3) if rows < length]


def _first_cells(name: str, table: Any) -> list[str]:
    if not hasattr(table, "columns"):
        return [f"{name}[0]"]
    columns = [column for column in table.columns if isinstance(column, str)]
    return [f"{name}.loc[0, {quote(column)}]" for column in columns[:5]]


def _as_written(text: str, old: str) -> str:
    """Keep the quotes of the literal that it replaces."""
    if old.startswith('"""') and "\n" in text and "\\" not in text and '"' not in text:
        return f'"""\\\n{text}"""'
    return repr(text) if old.startswith("'") else quote(text)
