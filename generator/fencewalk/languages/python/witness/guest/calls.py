"""Build calls from a signature: its annotations, its defaults, and values seen elsewhere."""

from __future__ import annotations

import ast
import collections.abc
import datetime
import doctest
import enum
import inspect
import textwrap
import typing
from contextlib import suppress
from decimal import Decimal
from typing import Any, Iterator, Mapping

from .guesses import NUMBERS, TEXTS, guess
from .habits import Habits, signature
from .literals import Writer, quote
from .modules import is_ours
from .script import Frame, Script, with_imports
from .sites import Site
from .syntax import last_name, parse, parses, reads, statement, words

_SAMPLES: dict[Any, tuple[Any, ...]] = {
    bool: (True, False),
    bytes: (b"abc",),
    Decimal: (Decimal("2.50"), Decimal("10.00"), Decimal("25.00")),
    datetime.date: (datetime.date(2020, 1, 15), datetime.date(2020, 3, 1)),
    datetime.datetime: (
        datetime.datetime(2020, 1, 15, 9, 30),
        datetime.datetime(2020, 3, 1, 18, 0),
    ),
    datetime.timedelta: (datetime.timedelta(seconds=90), datetime.timedelta(days=2)),
    int: NUMBERS,
    float: (2.5, 10.0, 25.0),
    str: TEXTS,
}
_OPERATORS = {
    "__len__": "len({})", "__iter__": "list({})", "__str__": "str({})", "__repr__": "repr({})",
    "__bool__": "bool({})", "__neg__": "-{}", "__call__": "{}({})", "__getitem__": "{}[{}]",
    "__contains__": "{1} in {0}", "__eq__": "{} == {}", "__lt__": "{} < {}", "__le__": "{} <= {}",
    "__gt__": "{} > {}", "__ge__": "{} >= {}", "__add__": "{} + {}", "__sub__": "{} - {}",
    "__mul__": "{} * {}", "__and__": "{} & {}", "__or__": "{} | {}",
}  # fmt: skip


class Builder:
    def __init__(
        self, habits: Habits, variables: Mapping[str, Any], *, is_async: bool = False
    ) -> None:
        self.writer = Writer()
        self.writer.imports["asyncio"] = "import asyncio"
        self._habits, self._variables, self._is_async = habits, variables, is_async

    def calls(self, code: str, function: Any, depth: int = 2) -> list[str]:
        """A few ways to call `function`, which is written as `code`."""
        calls = [f"{code}({given})" for given in self._argument_lists(function, depth)]
        if inspect.iscoroutinefunction(function):
            return [f"await {call}" if self._is_async else f"asyncio.run({call})" for call in calls]
        return calls

    def uses(self, receiver: str, owner: type, name: str) -> list[str]:
        """Statements that run one member of a class."""
        member = inspect.getattr_static(owner, name, None)
        if isinstance(member, (staticmethod, classmethod)):
            return self.calls(f"{receiver}.{name}", getattr(owner, name))
        if not inspect.isfunction(member):
            return [f"{receiver}.{name}"]
        method = member.__get__(owner)
        if name in _OPERATORS:
            others = [one.name for one in signature(method)] == ["other"]
            given = self.instances(owner, 1) if others else self._argument_lists(method, 2)
            return [_OPERATORS[name].format(receiver, arguments) for arguments in given]
        return [] if name.startswith("_") else self.calls(f"{receiver}.{name}", method)

    def instances(self, kind: type, depth: int) -> list[str]:
        name = self.writer.name(kind)
        if name and issubclass(kind, enum.Enum):
            return [f"{name}.{member}" for member in kind.__members__][:6]
        held = [variable for variable, value in self._variables.items() if isinstance(value, kind)]
        return held + (self.calls(name, kind, depth - 1) if name and depth else [])

    def options(
        self, function: Any, parameter: inspect.Parameter, position: int = 0, depth: int = 2
    ) -> list[str]:
        hint = _hint(function, parameter)
        seen = self._habits.values.get(parameter.name, [])
        if hint is None and parameter.default not in (None, parameter.empty):
            hint = type(parameter.default)
        if hint in (int, float, str, bool):
            seen = [
                code
                for code in seen
                if type(ast.literal_eval(code)) in (hint, int if hint is float else hint)
            ]
        held = [parameter.name] if parameter.name in self._variables else []
        typed = self._of_type(hint, position, depth)
        found = [*held, *seen[:2], *typed]
        if not typed:
            with suppress(OSError, TypeError, SyntaxError):
                target = function.__init__ if inspect.isclass(function) else function
                tree = parse(textwrap.dedent(inspect.getsource(target))).tree
                found += guess(parameter.name, tree, position)[: 0 if found else None]
        return list(dict.fromkeys(found))

    def _argument_lists(self, function: Any, depth: int) -> list[str]:
        required = [one for one in signature(function) if one.default is one.empty]
        columns = [
            [
                (f"{one.name}=" if one.kind == one.KEYWORD_ONLY else "") + code
                for code in self.options(function, one, position, depth)
            ]
            for position, one in enumerate(required)
        ]
        if not all(columns):
            return []
        rows = range(min(3, max(map(len, columns), default=1)))
        return [", ".join(column[min(row, len(column) - 1)] for column in columns) for row in rows]

    def _of_type(self, hint: Any, position: int, depth: int) -> list[str]:
        origin, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint is type(None):
            return ["None"]
        if origin is typing.Literal:
            return list(filter(None, map(self.writer.exact, inner)))
        if origin is typing.Union or getattr(origin, "__name__", "") == "UnionType":
            return [code for one in inner for code in self._of_type(one, position, depth)[:2]]
        if not inspect.isclass(origin):
            return []
        if origin in _SAMPLES:
            samples = _SAMPLES[origin]
            chosen = samples if origin is bool else [samples[position % len(samples)]]
            return list(filter(None, map(self.writer.exact, chosen)))
        if is_ours(origin):
            made = self.instances(origin, depth)
            return made[position % len(made) :] + made[: position % len(made)] if made else []
        if issubclass(origin, collections.abc.Iterable):
            return self._collection(
                origin, [one for one in inner if one is not ...], ... in inner, depth
            )
        return []

    def _collection(self, origin: type, inner: list[Any], repeats: bool, depth: int) -> list[str]:
        def item(hint: Any, position: int) -> str:
            return [*self._of_type(hint, position, depth), str(NUMBERS[position % 5])][0]

        if issubclass(origin, collections.abc.Mapping):
            key, value = (*inner, str, int)[:2] if len(inner) != 1 else (inner[0], int)
            keys = [quote("ab"[n]) if key is str else item(key, n) for n in range(2)]
            return ["{" + ", ".join(f"{keys[n]}: {item(value, n)}" for n in range(2)) + "}"]
        if origin is tuple and inner and not repeats:
            items = ", ".join(item(one, n) for n, one in enumerate(inner))
            return [f"({items},)" if len(inner) == 1 else f"({items})"]
        items = ", ".join(item(inner[0] if inner else int, n) for n in (1, 0, 2))
        brackets = (
            "()" if origin is tuple else "{}" if issubclass(origin, collections.abc.Set) else "[]"
        )
        return [brackets[0] + items + brackets[1]]


def _hint(function: Any, parameter: inspect.Parameter) -> Any:
    if not isinstance(parameter.annotation, str):
        return None if parameter.annotation is parameter.empty else parameter.annotation
    with suppress(Exception):
        return eval(parameter.annotation, vars(inspect.getmodule(function)))
    return None


def direct_scripts(site: Site, habits: Habits) -> Iterator[Script]:
    """Calls of the changed code's public functions that owe nothing to any one test."""
    builder = Builder(habits, {})
    for name in dict.fromkeys([*site.entries(), *sorted(site.classes)]):
        for cost, technique, steps in _direct_steps(site, name, builder):
            if all(map(parses, steps)):
                yield Script(
                    Frame(), with_imports(steps, builder.writer.imports), (), cost, technique
                )


def _direct_steps(
    site: Site, name: str, builder: Builder
) -> Iterator[tuple[float, str, list[str]]]:
    first, *rest = name.split(".")
    outer = site.resolve(first)
    code = builder.writer.name(outer)
    if not code:
        return
    technique = "a call built from the signature"
    for steps in _docstring_examples(site, name, builder):
        yield 1, "an example in the docstring", steps
    if not rest or rest[0] in ("__init__", "__post_init__", "__new__"):
        for number, call in enumerate(builder.calls(code, outer)):
            yield 2 + number / 2, technique, [call]
    elif isinstance(inspect.getattr_static(outer, rest[0], None), (staticmethod, classmethod)):
        for number, call in enumerate(builder.uses(code, outer, rest[0])):
            yield 2 + number / 2, technique, [call]
    elif inspect.isclass(outer):
        variable = "_".join(words(first))
        variable += "_" if not parses(f"{variable} = 1") else ""
        for made in builder.instances(outer, 2)[:2]:
            for number, use in enumerate(builder.uses(variable, outer, rest[0])):
                yield 2.5 + number / 2, technique, [f"{variable} = {made}", use]


def _docstring_examples(site: Site, name: str, builder: Builder) -> Iterator[list[str]]:
    try:
        examples = doctest.DocTestParser().get_examples(inspect.getdoc(site.resolve(name)) or "")
    except ValueError:
        return
    steps: list[str] = []
    for example in examples[:8]:
        code = example.source.strip()
        if not parses(code) or not parse(code).tree.body:
            return
        for used in reads(statement(code)):
            builder.writer.name(site.resolve(used))
        if (
            example.want
            and last_name(getattr(statement(code), "value", statement(code))) != "print"
        ):
            yield [*steps, code]
        elif not example.want:
            steps.append(code)
