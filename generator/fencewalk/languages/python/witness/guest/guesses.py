"""Guess an argument from what a function does with it, when nothing says what it should be."""

from __future__ import annotations

import ast
from typing import Iterator

from .literals import is_number, quote
from .syntax import last_name, value_of, words

_TEXT_METHODS = set(dir(str)) - set(dir(list))
_DICT_METHODS = set(dir(dict)) - set(dir(list))
_LIST_METHODS = set(dir(list)) - set(dir(str)) - set(dir(dict))
_TAKE_ITEMS = {
    "sum",
    "sorted",
    "list",
    "set",
    "tuple",
    "enumerate",
    "zip",
    "reversed",
    "iter",
    "any",
    "all",
}
_TAKE_NUMBERS = {"range", "abs", "round", "divmod", "floor", "ceil", "sqrt"}
_TEXT_WORDS = {
    "text",
    "name",
    "s",
    "string",
    "word",
    "line",
    "title",
    "key",
    "label",
    "prefix",
    "suffix",
    "path",
    "url",
}
NUMBERS = (3, 10, 25, 40, 70)
TEXTS = ("Hello World", "abc", "one two three")


def guess(name: str, function: ast.AST, position: int, depth: int = 2) -> list[str]:
    """Literals, the likeliest first. Numbers rise with `position`, which keeps ranges in order."""
    numbers = [str(NUMBERS[position % len(NUMBERS)])]
    texts = [quote(TEXTS[position % len(TEXTS)])]
    uses = list(_uses(name, function))
    methods = {use.attr for use, _ in uses if isinstance(use, ast.Attribute)}
    keys = _keys(uses)
    if keys:
        return ["{" + ", ".join(f"{quote(key)}: {n}" for key, n in zip(keys, NUMBERS)) + "}"]
    if methods & _TEXT_METHODS:
        return texts
    if methods & _DICT_METHODS:
        return ['{"a": 1, "b": 2}']
    if methods - _LIST_METHODS - {"pop", "copy", "index", "count"}:
        return []
    for use, node in uses:
        if (
            isinstance(use, (ast.For, ast.comprehension))
            and isinstance(use.target, ast.Name)
            and depth
        ):
            items = [guess(use.target.id, function, n, depth - 1)[:1] for n in (1, 0, 2)]
            return [f"[{', '.join(item[0] for item in items)}]"] if all(items) else []
        if isinstance(use, ast.Call) and use.func is node:
            return [f"lambda {', '.join('abc'[: len(use.args)])}: {'a' if use.args else 1}"]
    for use, _ in uses:
        others = [value_of(child) for child in ast.iter_child_nodes(use)]
        if isinstance(use, (ast.Compare, ast.BinOp)) and any(type(v) is str for v in others):
            return [
                quote(v) for v in others if type(v) is str and isinstance(use, ast.Compare)
            ] + texts
        if isinstance(use, (ast.Compare, ast.BinOp)) and any(map(is_number, others)):
            return numbers
        if last_name(use) in _TAKE_NUMBERS:
            return numbers
    if set(words(name)) & _TEXT_WORDS:
        return texts
    if methods or any(_is_sequence_use(use, node) for use, node in uses):
        return ["[3, 1, 2]"]
    if uses and all(
        isinstance(use, (ast.If, ast.IfExp, ast.BoolOp, ast.UnaryOp)) for use, _ in uses
    ):
        return ["True", "False"]
    return numbers + texts


def _uses(name: str, function: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each reading of a name, after the node that holds it."""
    for parent in ast.walk(function):
        for child in ast.iter_child_nodes(parent):
            if isinstance(child, ast.Name) and child.id == name and isinstance(child.ctx, ast.Load):
                yield parent, child


def _keys(uses: list[tuple[ast.AST, ast.AST]]) -> list[str]:
    # Python 3.8 wraps an index in a node of its own.
    indexes = [
        use.slice for use, node in uses if isinstance(use, ast.Subscript) and use.value is node
    ]
    values = [
        value_of(vars(one)["value"] if type(one).__name__ == "Index" else one) for one in indexes
    ]
    return list(dict.fromkeys(value for value in values if isinstance(value, str)))


def _is_sequence_use(use: ast.AST, node: ast.AST) -> bool:
    if isinstance(use, ast.Call):
        return last_name(use) in {"len", *_TAKE_ITEMS} or (
            last_name(use) in ("min", "max") and len(use.args) == 1
        )
    if isinstance(use, ast.Subscript):
        return use.value is node
    return isinstance(use, (ast.For, ast.comprehension, ast.Starred, ast.YieldFrom))
