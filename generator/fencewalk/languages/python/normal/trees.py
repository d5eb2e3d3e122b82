"""Copying, rewriting and asking about syntax trees."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

from fencewalk.languages.python.mutate.place import Function

Block = list[ast.stmt]
Tree = TypeVar("Tree")
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Scope = Function | ast.Lambda | ast.ClassDef
LOAD, STORE = ast.Load(), ast.Store()
# In the name of a variable that only the function's own statements can see.
LOCAL = "#"
# In the name of one that only its loop or comprehension can see.
IN_LOOP = "#loop"
_ASKING = ("len", "isinstance", "issubclass", "type", "hasattr", "getattr", "callable", "bool")
_READING = (
    ast.Constant | ast.Compare | ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.IfExp | ast.Slice
    | ast.JoinedStr | ast.FormattedValue | ast.Dict | ast.Set | ast.keyword
)  # fmt: skip


def clone(value: Tree, kept: Callable[[Any], Any] | None = None) -> Tree:
    """`kept` tells, of each block, which statements to copy in its place."""
    held: Any = value
    if isinstance(held, list):
        is_block = held and isinstance(held[0], ast.stmt)
        held = [clone(one, kept) for one in (kept(held) if kept and is_block else held)]
    elif isinstance(held, ast.AST) and held._fields:
        held = type(held).__new__(type(held))
        for field in value._fields:  # type: ignore[attr-defined]
            setattr(held, field, clone(getattr(value, field, None), kept))
    copied: Tree = held
    return copied


def walk(value: object) -> list[Any]:
    """The nodes of a tree or a list of them, in source order, without operators and contexts."""
    found: list[Any] = []
    stack = [value]
    while stack:
        if type(one := stack.pop()) is list:
            stack += one[::-1]
        elif isinstance(one, ast.AST):
            found.append(one)
            for field in _branching_fields(one._fields)[::-1]:
                stack.append(getattr(one, field, None))
    return found


def rewrite(value: Any, rule: Callable[[Any], Any]) -> Any:
    """Replaces each node by what `rule` makes of it, innermost first and in place."""
    if isinstance(value, list):
        return [rewrite(one, rule) for one in value]
    if not isinstance(value, ast.AST):
        return value
    for field in _branching_fields(value._fields):
        if held := getattr(value, field, None):
            setattr(value, field, rewrite(held, rule))
    return rule(value)


@cache
def _branching_fields(fields: tuple[str, ...]) -> tuple[str, ...]:
    leaves = ("ctx", "op", "ops", "id", "attr", "kind", "type_comment")
    return tuple(one for one in fields if one not in leaves)


def substitute(value: Tree, values: Mapping[str, ast.expr]) -> Tree:
    def rule(node: ast.AST) -> ast.AST:
        return clone(values[node.id]) if isinstance(node, ast.Name) and node.id in values else node

    result: Tree = rewrite(value, rule)
    return result


def equal(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, list):
        return len(one) == len(other) and all(map(equal, one, other))
    if not isinstance(one, ast.AST):
        return bool(one == other)
    fields = (field for field in one._fields if field not in ("ctx", "kind"))
    return all(equal(getattr(one, field, None), getattr(other, field, None)) for field in fields)


def inner_blocks(statement: ast.stmt) -> Iterator[Block]:
    """Not those of a definition, which is another scope."""
    if not isinstance(statement, Scope):
        parts = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
        for part in parts:
            yield from filter(
                None, (getattr(part, f, None) for f in ("body", "orelse", "finalbody"))
            )


def mentions(value: object) -> Counter[str]:
    return Counter(node.id for node in walk(value) if isinstance(node, ast.Name))


def bindings(value: object) -> Counter[str]:
    """How often each name is bound, in whatever scope. A `global` counts as more than once."""
    found: Counter[str] = Counter()
    for node in walk(value):
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                found[node.id] += 1
        elif isinstance(node, ast.Global | ast.Nonlocal):
            found.update(node.names * 2)
        elif isinstance(node, ast.alias):
            found[node.asname or node.name.partition(".")[0]] += 1
        elif isinstance(node, ast.arg):
            found[node.arg] += 1
        elif isinstance(name := getattr(node, "name", getattr(node, "rest", None)), str):
            found[name] += 1
    return found


def is_local(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Name) and LOCAL in node.id


def is_settled(node: ast.AST) -> bool:
    """It can't raise, and no call can change which object it is."""
    return isinstance(node, ast.Constant) or is_local(node)


def only_reads(node: ast.AST) -> bool:
    """Of the node itself, whatever its parts do."""
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name) and node.func.id in _ASKING
    if isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Tuple | ast.List):
        return isinstance(node.ctx, ast.Load)
    return isinstance(node, _READING)


def is_pure(value: object) -> bool:
    return all(map(only_reads, walk(value)))


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, LOAD), list(arguments), [])
