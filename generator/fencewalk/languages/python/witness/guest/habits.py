"""How the project's tests call things: values to reuse, and calls to borrow."""

from __future__ import annotations

import ast
import inspect
import sys
from collections import Counter
from typing import Any, Container, Iterator, Mapping

from .modules import is_ours
from .syntax import NOT_LITERAL, Source, is_dotted, value_of

# From Python 3.14 an annotation is evaluated when it is read, and may name what is never imported.
_UNDEFINED_NAMES_STAY: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    import annotationlib

    _UNDEFINED_NAMES_STAY["annotation_format"] = annotationlib.Format.FORWARDREF


class Habits:
    def __init__(self) -> None:
        # By the name of a parameter: the literals given for it.
        self.values: dict[str, list[str]] = {}
        # By the name of a method: its literal arguments, as in `(1, 2)`.
        self.calls: dict[str, Counter[str]] = {}

    def learn(
        self, source: Source, scope: Mapping[str, Any], ignored: Container[ast.AST] = ()
    ) -> None:
        for call in ast.walk(source.tree):
            if not isinstance(call, ast.Call) or call in ignored:
                continue
            given = [*call.args, *(keyword.value for keyword in call.keywords)]
            literal = {
                node
                for node in given
                if value_of(node) is not NOT_LITERAL and node.lineno == node.end_lineno
            }
            if isinstance(call.func, ast.Attribute) and literal == set(given):
                written = source.text[source.span(call.func)[1] : source.span(call)[1]]
                if written.startswith("(") and "\n" not in written:
                    self.calls.setdefault(call.func.attr, Counter())[written] += 1
            function = callee(source, call, scope) if literal else None
            for parameter, node in bound(function, call) if function else ():
                known = self.values.setdefault(parameter.name, [])
                if node in literal and source.of(node) not in known:
                    known.append(source.of(node))


def callee(source: Source, call: ast.Call, scope: Mapping[str, Any]) -> Any:
    """What a call calls, if that is the project's own and can be told without running anything."""
    function = call.func
    try:
        if is_dotted(function):
            found = eval(source.of(function), dict(scope))
        elif isinstance(function, ast.Attribute) and isinstance(function.value, ast.Call):
            owner = callee(source, function.value, scope)
            found = getattr(owner, function.attr).__get__(owner) if inspect.isclass(owner) else None
        else:
            return None
    except Exception:
        return None
    return found if callable(found) and is_ours(found) else None


def signature(function: Any) -> list[inspect.Parameter]:
    """The named parameters."""
    try:
        every = inspect.signature(function, **_UNDEFINED_NAMES_STAY).parameters.values()
    except (TypeError, ValueError):
        return []
    return [one for one in every if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]


def bound(function: Any, call: ast.Call) -> Iterator[tuple[inspect.Parameter, ast.expr]]:
    parameters = signature(function)
    yield from zip([one for one in parameters if one.kind != one.KEYWORD_ONLY], call.args)
    for keyword in call.keywords:
        yield from ((one, keyword.value) for one in parameters if one.name == keyword.arg)
