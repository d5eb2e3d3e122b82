"""Take apart, and put together, what stands between brackets."""

from __future__ import annotations

import ast
from typing import Any, Sequence

from .syntax import Source


def items_of(source: Source, node: Any) -> list[str]:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values)
        return [(f"{source.of(key)}: " if key else "**") + source.of(value) for key, value in pairs]
    return [source.of(item) for item in node.elts]


def collection(like: ast.AST, items: Sequence[str]) -> str:
    inside = ", ".join(items)
    if isinstance(like, ast.Tuple):
        return f"({inside}{',' if len(items) == 1 else ''})"
    if isinstance(like, ast.List):
        return f"[{inside}]"
    return "set()" if isinstance(like, ast.Set) and not items else "{" + inside + "}"


def arguments_of(source: Source, call: ast.Call) -> list[str]:
    named = [(f"{one.arg}=" if one.arg else "**") + source.of(one.value) for one in call.keywords]
    return [*map(source.of, call.args), *named]
