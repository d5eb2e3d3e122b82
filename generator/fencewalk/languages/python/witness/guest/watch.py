"""Trace the changed functions while a script runs: their lines, comparisons and inner state."""

from __future__ import annotations

import ast
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any, Iterator, Sequence

from .literals import Writer, is_number
from .modules import is_own_file
from .sites import Site
from .syntax import last_name, words

CALLS_KEPT = 12
COMPARISONS_KEPT = 40
_PURE_CALLS = {"len", "abs", "sum", "min", "max", "nunique", "count", "lower", "strip"}
_SIZES = {"size", "width", "step", "capacity", "length", "base", "window", "page"}
_RANGES = (
    ("lo", "hi"), ("low", "high"), ("lower", "upper"), ("min", "max"), ("minimum", "maximum"),
    ("start", "end"), ("start", "stop"), ("begin", "end"), ("first", "last"), ("floor", "ceiling"),
)  # fmt: skip


@dataclass
class Trace:
    lines: set[tuple[str, int]] = field(default_factory=set)
    # The two sides of each comparison that was made.
    comparisons: list[tuple[Any, Any]] = field(default_factory=list)
    # For each call: its local variables at the end, and what it handed back.
    inner: list[str] = field(default_factory=list)
    outer: list[str] = field(default_factory=list)
    # A function's name, and those of its arguments that can be written as literals.
    calls: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    # An argument that no caller means: a range the wrong way round, or a size of zero.
    senseless: bool = False
    # How many calls of the project's code there were, changed or not.
    own_calls: int = 0


class Watch:
    def __init__(self, sites: Sequence[Site]) -> None:
        self._paths: dict[tuple[str, str], str] = {}
        self._comparisons: dict[tuple[str, int], list[CodeType]] = {}
        self._checks_zero = any(site.expects_negatives() for site in sites)
        for site in sites:
            for function in site.functions.values():
                file = getattr(site.module, "__file__", None) or site.path
                for node in ast.walk(function):
                    if hasattr(node, "decorator_list"):
                        self._paths[file, node.name] = site.path  # type: ignore[attr-defined]
                    if isinstance(node, ast.expr):
                        pairs = self._comparisons.setdefault((site.path, node.lineno), [])
                        pairs += [pair for pair in _compared(node) if pair not in pairs]

    @contextmanager
    def tracing(self, trace: Trace, *, compare: bool) -> Iterator[None]:
        def on_call(frame: FrameType, event: str, value: Any) -> Any:
            code = frame.f_code
            trace.own_calls += is_own_file(code.co_filename)
            path = self._paths.get((code.co_filename, code.co_name))
            if path is None:
                return None
            if len(trace.calls) < CALLS_KEPT:
                with suppress(Exception):
                    _note_call(trace, frame, self._checks_zero)

            def on_line(frame: FrameType, event: str, value: Any) -> Any:
                if event == "line":
                    trace.lines.add((path, frame.f_lineno))
                    if compare and len(trace.comparisons) < COMPARISONS_KEPT:
                        _note_sides(trace, frame, self._comparisons.get((path, frame.f_lineno), []))
                elif event == "return" and len(trace.outer) < CALLS_KEPT:
                    with suppress(Exception):
                        trace.inner.append(_digest(dict(frame.f_locals)))
                        trace.outer.append(_digest([value, frame.f_locals.get("self")]))
                return on_line

            return on_line

        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(None)


def _compared(node: ast.expr) -> Iterator[CodeType]:
    """Code for each pair of values that an expression compares, if running it changes nothing."""
    sides: list[ast.expr] = []
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
    elif isinstance(node, ast.Call) and last_name(node) in ("min", "max"):
        sides = node.args
    for pair in zip(sides, sides[1:]):
        both = ast.copy_location(ast.Tuple(list(pair), ast.Load()), node)
        if all(map(_is_pure, ast.walk(both))):
            yield compile(ast.Expression(both), "<comparison>", "eval")


def _is_pure(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) in _PURE_CALLS and not any(
            last_name(node) != "len" and isinstance(given, ast.Name) for given in node.args
        )
    return not isinstance(
        node, (ast.Await, ast.Yield, ast.NamedExpr, ast.Starred, ast.comprehension)
    )


def _note_sides(trace: Trace, frame: FrameType, pairs: list[CodeType]) -> None:
    for code in pairs:
        with suppress(Exception):
            left, right = eval(code, frame.f_globals, dict(frame.f_locals))
            options = (
                sorted(right)[:8]
                if isinstance(right, (set, frozenset, dict, tuple, list))
                else [right]
            )
            for option in options:
                pair = (_plain(left), _plain(option))
                if None not in pair and pair not in trace.comparisons:
                    trace.comparisons.append(pair)


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("Decimal", "float64", "Fraction"):
        return float(value)
    return value if type(value) in (int, float, str) else None


def _note_call(trace: Trace, frame: FrameType, checks_zero: bool) -> None:
    given = dict(frame.f_locals)
    writer = Writer()
    written = {name: writer.exact(value) for name, value in given.items()}
    literal = {name: code for name, code in written.items() if code and not writer.imports}
    trace.calls.append((frame.f_code.co_name, literal))
    for values in (given, getattr(given.get("self"), "__dict__", {})):
        numbers = {tuple(words(name)): value for name, value in values.items() if is_number(value)}
        for low, high in _RANGES:
            for name, value in numbers.items():
                other = tuple(high if word == low else word for word in name)
                trace.senseless |= value > numbers.get(other, value)
        sizes = [value for name, value in numbers.items() if _SIZES.intersection(name[-1:])]
        trace.senseless |= not checks_zero and any(size <= 0 for size in sizes) and values is given


def _digest(value: Any, depth: int = 3) -> str:
    """Private state included, and none of the project's code run."""
    if value is None or type(value) in (bool, int, float, str, bytes):
        return repr(value)[:200]
    if not depth:
        return type(value).__name__
    if isinstance(value, dict):
        value = [*value.keys(), *value.values()]
    elif type(value).__module__.startswith(("numpy", "pandas")) and hasattr(value, "shape"):
        return f"{value.shape} {getattr(value, 'dtype', '')} {getattr(value, 'values', value)!r}"[
            :300
        ]
    elif not isinstance(value, (list, tuple)):
        value = list(getattr(value, "__dict__", {}).values())
    return str(hash(tuple(_digest(item, depth - 1) for item in value[:200])))
