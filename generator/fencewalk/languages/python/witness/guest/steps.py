"""Turn the body of a test into plain steps: assertions become the calls inside them."""

from __future__ import annotations

import ast
from typing import Iterator, Sequence

from .brackets import arguments_of
from .syntax import (
    FUNCTIONS,
    Source,
    assigned_name,
    has_call,
    indent,
    last_name,
    parse,
    reads,
    statement,
)

UNROLLED = 6
# What a weak assertion wraps around a value, hiding the rest of it.
_AFFIX_CHECKS = ("startswith", "endswith")
_HIDERS = {"len", "bool", "isinstance", "type", "any", "all", "round", "hasattr", "callable"}
_EXPECTING = {"raises", "assertRaises", "assertRaisesRegex"}


class Steps:
    def __init__(self, source: Source, body: Sequence[ast.stmt]) -> None:
        self._source = source
        self._tables = {
            assigned_name(node): node.value
            for node in (*source.tree.body, *body)
            if isinstance(node, ast.Assign)
        }
        # The steps that came out of assertions.
        self.checks: list[str] = []
        self.steps = list(self._flatten(body))

    def _flatten(self, body: Sequence[ast.stmt]) -> Iterator[str]:
        for node in body:
            if isinstance(node, ast.Return):
                return
            yield from self._statement(node)

    def _statement(self, node: ast.stmt) -> Iterator[str]:
        call = node.value if isinstance(node, ast.Expr) else None
        if isinstance(node, ast.Assert):
            yield from self._checked([node.test])
        elif isinstance(call, ast.Call) and last_name(call) in _EXPECTING:
            yield from self._expected_call(call)
        elif isinstance(call, ast.Call) and last_name(call).startswith(("assert", "fnmatch")):
            yield from self._checked(call.args[:2])
        elif isinstance(node, ast.For) and self._rows(node):
            for row in self._rows(node)[:UNROLLED]:
                yield from self._bind(node.target, row)
                yield from self._flatten(node.body)
        elif isinstance(node, ast.With) and last_name(node.items[0].context_expr) == "subTest":
            yield from self._flatten(node.body)
        elif isinstance(node, (ast.With, ast.AsyncWith, ast.For, ast.AsyncFor, ast.While, ast.If)):
            yield from self._block(node)
        elif isinstance(node, ast.Pass) or isinstance(call, ast.Constant):
            return
        elif isinstance(node, (*FUNCTIONS, ast.ClassDef)) or not _asserts(node):
            yield self._source.of(node)

    def _checked(self, operands: Sequence[ast.expr]) -> Iterator[str]:
        for operand in operands:
            for call in _calls_in(operand):
                self.checks.append(self._source.of(call))
                yield self.checks[-1]

    def _expected_call(self, call: ast.Call) -> Iterator[str]:
        """`assertRaises(Error, function, 1)`, in the form of a block."""
        skipped = 2 if last_name(call).endswith("Regex") else 1
        if len(call.args) > skipped:
            function = call.args[skipped]
            given = ", ".join(arguments_of(self._source, call)[skipped + 1 :])
            code = f"{self._source.of(function)}({given})"
            if isinstance(function, ast.Lambda):
                code = self._source.of(function.body)
            yield "import pytest"
            yield f"with pytest.raises({self._source.of(call.args[0])}):\n{indent(code)}"

    def _rows(self, loop: ast.For) -> list[ast.expr]:
        table = self._tables.get(loop.iter.id) if isinstance(loop.iter, ast.Name) else loop.iter
        jumps = any(isinstance(node, (ast.Break, ast.Continue)) for node in ast.walk(loop))
        if isinstance(table, (ast.List, ast.Tuple)) and _asserts(loop) and not jumps:
            return table.elts
        return []

    def _bind(self, target: ast.expr, value: ast.expr) -> Iterator[str]:
        names, values = getattr(target, "elts", ()), getattr(value, "elts", ())
        if names and len(names) == len(values):
            for name, item in zip(names, values):
                yield from self._bind(name, item)
        else:
            yield f"{self._source.of(target)} = {self._source.of(value)}"

    def _block(
        self, node: ast.With | ast.AsyncWith | ast.For | ast.AsyncFor | ast.While | ast.If
    ) -> Iterator[str]:
        if isinstance(node, ast.With) and expected_error(node):
            error = node.items[0].context_expr.args[0]  # type: ignore[attr-defined]
            yield "import pytest"
            header = f"with pytest.raises({self._source.of(error)}):"
        elif not _asserts(node):
            yield self._source.of(node)
            return
        else:
            own = parse(self._source.of(node))
            first = own.tree.body[0].body[0]  # type: ignore[attr-defined]
            lines = own.text[: own.span(first)[0]].rstrip().split("\n")
            header = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
        body = "\n".join(self._flatten(node.body))
        if body or isinstance(node, (ast.With, ast.AsyncWith)):
            yield f"{header}\n{indent(body or 'pass')}"


def expected_error(node: ast.stmt) -> str:
    """The name of the exception in `with pytest.raises(...)`, and nothing for other statements."""
    manager = node.items[0].context_expr if isinstance(node, ast.With) else None
    if isinstance(manager, ast.Call) and last_name(manager) in _EXPECTING and manager.args:
        return last_name(manager.args[0]) or "Exception"
    return ""


def unguarded(step: str) -> list[str]:
    """The statements inside `with pytest.raises(...)`; any other step as it is."""
    node = statement(step)
    if isinstance(node, ast.With) and expected_error(node):
        return [parse(step).of(child) for child in node.body]
    return [step]


def _asserts(node: ast.AST) -> bool:
    return any(
        isinstance(child, ast.Assert)
        or (isinstance(child, ast.Call) and last_name(child).startswith(("assert", "fail")))
        for child in ast.walk(node)
    )


def _calls_in(node: ast.expr) -> Iterator[ast.expr]:
    """The outermost parts of a condition that do something."""
    if isinstance(node, ast.Compare):
        parts = [node.left, *node.comparators]
    elif isinstance(node, ast.BoolOp):
        parts = node.values
    elif isinstance(node, ast.UnaryOp):
        parts = [node.operand]
    elif isinstance(node, (ast.Attribute, ast.Subscript)) and (
        has_call(node.value) or last_name(node) in _AFFIX_CHECKS
    ):
        parts = [node.value]
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _HIDERS:
        parts = node.args[:1]
    elif isinstance(node, ast.Call) and last_name(node) in _AFFIX_CHECKS:
        parts = [node.func]
    else:
        idle = isinstance(node, (ast.Name, ast.GeneratorExp)) or last_name(node) == "approx"
        if reads(node) and not idle:
            yield node
        return
    for part in parts:
        yield from _calls_in(part)
