"""Tests of the platform, Python's version or an optional package: a machine runs only one side."""

import ast
import operator
import os
import platform
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.mutate.place import JUMPS, bound_names, is_constant, targets_of
from fencewalk.languages.python.source import Source, dotted_name, last_name

ENVIRONMENT = frozenset({"sys.version_info", "sys.platform", "os.name", "platform.system"})
# These mean the same wherever they were imported from.
_USUAL_NAMES = {"PY2": False, "PY3": True, "TYPE_CHECKING": False}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.In: lambda one, many: one in many, ast.NotIn: lambda one, many: one not in many,
}  # fmt: skip


class Switches:
    """Those of one file, which may give one a name: `WINDOWS = os.name == "nt"`."""

    def __init__(
        self, tree: ast.Module, version: tuple[int, ...] = (), *, knows_platform: bool = True
    ) -> None:
        self._facts = _version_facts(version)
        if knows_platform:
            self._facts["sys.platform"], self._facts["os.name"] = sys.platform, os.name
            self._facts["platform.system()"] = platform.system()
        self._named: dict[str, bool | None] = {}
        self._probes = [one for one in tree.body if _only_tries_imports(one)]
        tried = _flags(one for probe in self._probes for one in ast.walk(probe))
        # A flag may get its first value above the `try`.
        known = (tried + _flags(tree.body)).items()
        self._named |= {k: None for k, sets in known if k in tried and bound_names(tree)[k] == sets}
        for statement in tree.body:
            match targets_of(statement), getattr(statement, "value", None):
                case [ast.Name(name)], ast.expr() as value:
                    if self.is_switch(value) and bound_names(tree)[name] == 1:
                        self._named[name] = self.holds(value)

    def is_switch(self, node: ast.AST | None) -> bool:
        """Its value depends on nothing but the machine."""
        match node:
            case ast.Name() | ast.Attribute():
                return dotted_name(node) in self._named or last_name(node) in _USUAL_NAMES
            case ast.UnaryOp(ast.Not(), inner):
                return self.is_switch(inner)
            case ast.BoolOp(how, [first, *others]) if self.is_switch(first):
                decides = self.holds(first) is isinstance(how, ast.Or)
                return decides or all(map(self.is_switch, others))
            case ast.Compare(asked, _, given) | ast.Call(ast.Attribute(asked, "startswith"), given):
                return _reads_environment(asked) and not any(map(_names_in, given))
        return False

    def holds(self, test: ast.expr) -> bool | None:
        """None if that is not known."""
        match test:
            case ast.Name() | ast.Attribute():
                return self._named.get(dotted_name(test), _USUAL_NAMES.get(last_name(test)))
            case ast.UnaryOp(ast.Not(), inner):
                holds = self.holds(inner)
                return None if holds is None else not holds
            case ast.BoolOp(how, values):
                deciding, each = isinstance(how, ast.Or), list(map(self.holds, values))
                return deciding if deciding in each else None if None in each else not deciding
            case ast.Call(ast.Attribute(asked, "startswith"), [given]):
                return self._answer(str.startswith, asked, given)
            case ast.Compare(asked, [how], [given]) if type(how) in _COMPARISONS:
                return self._answer(_COMPARISONS[type(how)], asked, given)
        return None

    def other_branches(self, source: Source) -> Iterator[tuple[int, int]]:
        """The bytes of the code that can't run here, or that only finds out what can."""
        yield from map(source.span, self._probes)
        for parent in ast.walk(source.tree):
            if isinstance(parent, ast.IfExp) and (holds := self.holds(parent.test)) is not None:
                yield source.span(parent.orelse if holds else parent.body)
            for _, held in ast.iter_fields(parent):
                if isinstance(held, list):
                    for block in filter(None, self._skipped(held)):
                        yield source.start_of(block[0]), source.span(block[-1])[1]

    def _skipped(self, block: list[Any]) -> Iterator[list[ast.stmt]]:
        for at, one in enumerate(block):
            if isinstance(one, ast.If) and (holds := self.holds(one.test)) is not None:
                taken, other = (one.body, one.orelse) if holds else (one.orelse, one.body)
                yield other
                if taken and isinstance(taken[-1], JUMPS):
                    yield block[at + 1 :]

    def _answer(
        self, ask: Callable[[Any, Any], bool], asked: ast.expr, given: ast.expr
    ) -> bool | None:
        if not _reads_environment(asked):
            return None
        try:
            return ask(self._facts[unparse(asked)], ast.literal_eval(given))
        except (KeyError, ValueError, TypeError):
            return None


def _only_tries_imports(node: ast.stmt) -> bool:
    """As `try: import bz2; HAS_BZ2 = True` does, with the flag false where that fails."""
    if not isinstance(node, ast.Try):
        return False
    blocks = [node.body, node.orelse, *(one.body for one in node.handlers)]
    steps = [one for block in blocks for one in block]
    imports = [one for one in steps if isinstance(one, ast.Import | ast.ImportFrom)]
    rest = [one for one in steps if one not in imports and not isinstance(one, ast.Pass)]
    return bool(imports and rest) and all(isinstance(_value(one), ast.Constant) for one in rest)


def _flags(steps: Iterable[ast.AST]) -> Counter[str]:
    """How often each name is set to True or False."""
    return Counter(
        dotted_name(target)
        for one in steps
        if is_constant(_value(one), True, False)
        for target in targets_of(one)
    )


def _value(node: ast.AST) -> ast.expr | None:
    return node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None


def _version_facts(version: tuple[int, ...]) -> dict[str, object]:
    parts: dict[str, object] = {"[0]": 3, ".major": 3}
    if version:
        parts |= {"": (*version, "final"), "[:2]": version[:2]}
        parts |= {"[1]": version[1], ".minor": version[1]}
    return {f"sys.version_info{part}": value for part, value in parts.items()}


def _reads_environment(node: ast.expr) -> bool:
    """As `sys.version_info[0]` and `platform.system()` do, and reads nothing else."""
    if len(_names_in(node)) != 1:
        return False
    return any(dotted_name(part) in ENVIRONMENT for part in ast.walk(node))


def _names_in(node: ast.expr) -> list[ast.Name]:
    return [one for one in ast.walk(node) if isinstance(one, ast.Name)]
