"""What the source says about a piece of changed code: who runs it, and which values it tests."""

from __future__ import annotations

import ast
import os
from typing import Any, Iterable, Iterator, Mapping

import fencewalk_guest

from .literals import is_number
from .modules import load_module
from .seeds import read_source
from .syntax import FUNCTIONS, Function, binds, is_private, last_name, mentions, value_of

_SPLITS = {"split", "rsplit", "partition", "rpartition"}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class Site:
    """Some lines of one file, with the functions that hold them or read what they define."""

    def __init__(self, task: Mapping[str, Any], allowed: Iterable[str]) -> None:
        self.path = os.path.join(fencewalk_guest.root, task["path"])
        self.lines: set[int] = set(task["lines"])
        # A mutant here drops a copy, so it matters which object is which.
        self.copies: bool = task["copies"]
        # Regular expressions, each with what a mutant makes of it.
        self.patterns: list[list[str]] = task["patterns"]
        # The private names that a test may use.
        self.allowed = set(allowed)
        self.source = read_source(self.path)
        self.module = load_module(self.path)
        self._every = dict(_functions(self.source.tree.body))
        outside = [node for node in _assignments(self.source.tree.body) if self._holds(node)]
        defined = {name for node in outside for name in binds(node)}
        self.functions = {
            name: node
            for name, node in self._every.items()
            if self._holds(node) or (defined and defined & mentions(node))
        }
        classes = [node for node in self.source.tree.body if isinstance(node, ast.ClassDef)]
        # No call marks the moment at which a class's own values matter.
        in_class = any(node not in self.source.tree.body for node in outside)
        self.is_everywhere = in_class or not self.functions
        self.classes = {node.name for node in classes if self._holds(node)}
        code: list[ast.AST] = [*outside, *self.functions.values()]
        self.names = defined.union(*map(mentions, code))
        used = [node for node in _assignments(self.source.tree.body) if binds(node) & self.names]
        self._nodes = [child for node in (*code, *used) for child in _without_messages(node)]

    def _holds(self, node: Any) -> bool:
        return any(node.lineno <= line <= node.end_lineno for line in self.lines)

    def runs(self, path: str, line: int) -> bool:
        spans = ((node.lineno, node.end_lineno or 0) for node in self.functions.values())
        return path == self.path and any(first <= line <= last for first, last in spans)

    def statement_lines(self, first: int, last: int) -> set[tuple[str, int]]:
        """The lines of the innermost statement around some lines; none outside a function."""
        around = [
            node
            for function in self.functions.values()
            for top in function.body
            for node in ast.walk(top)
            if isinstance(node, ast.stmt) and node.lineno <= first <= (node.end_lineno or 0)
        ]
        start = max((node.lineno for node in around), default=last + 1)
        return {(self.path, line) for line in range(start, last + 1)}

    def constants(self) -> list[Any]:
        """Numbers and strings, those of the changed lines first."""
        found = [node for node in self._nodes if isinstance(node, ast.Constant)]
        found.sort(key=lambda node: min(abs(node.lineno - line) for line in self.lines))
        values = [node.value for node in found]
        return list(dict.fromkeys(v for v in values if is_number(v) or isinstance(v, str)))

    def separators(self) -> list[str]:
        """What text is split on, here and in the functions that the changed ones call."""
        called = [node for node in self._every.values() if node.name in self.names]
        nodes = [*self._nodes, *(child for node in called for child in ast.walk(node))]
        calls = [node for node in nodes if isinstance(node, ast.Call) and node.args]
        found = [value_of(call.args[0]) for call in calls if last_name(call) in _SPLITS]
        return list(dict.fromkeys(one for one in found if isinstance(one, str) and one.strip()))

    def expects_negatives(self) -> bool:
        for node in self._nodes:
            if isinstance(node, ast.Compare) and isinstance(node.ops[0], _ORDERINGS):
                sides = [node.left, *node.comparators]
                limits = [value for value in map(value_of, sides) if is_number(value)]
                if any(limit <= 0 for limit in limits) and "len" not in map(last_name, sides):
                    return True
            called = last_name(node) if isinstance(node, ast.Call) else ""
            given = getattr(node, "args", ())
            if called == "abs" or (called == "max" and 0 in map(value_of, given)):
                return True
        return False

    def entries(self) -> dict[str, Function]:
        """The public functions that are, or that call, the changed ones. Nearest first."""
        found: dict[str, Function] = {}
        level = self.functions
        for _ in range(3):
            found.update({name: node for name, node in level.items() if _is_public(name)})
            private = {node.name for name, node in level.items() if not _is_public(name)}
            level = {
                n: node for n, node in self._every.items() if private and private & mentions(node)
            }
        return found

    def resolve(self, name: str) -> Any:
        thing: Any = self.module
        for part in name.split("."):
            thing = getattr(thing, part, None)
        return thing


def _is_public(name: str) -> bool:
    return not any(map(is_private, name.split(".")))


def _functions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Function]]:
    for node in body:
        if isinstance(node, FUNCTIONS):
            # A property's getter and setter share a name.
            setter = "setter" in map(last_name, node.decorator_list)
            yield prefix + node.name + (".fset" if setter else ""), node
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, (ast.If, ast.Try)):
            yield from _functions([*node.body, *node.orelse], prefix)


def _assignments(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _assignments(node.body)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            yield node


def _without_messages(node: ast.AST) -> Iterator[ast.AST]:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if not is_docstring and not isinstance(node, (ast.Raise, ast.JoinedStr, ast.arg)):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _without_messages(child)
