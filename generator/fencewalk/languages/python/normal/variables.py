"""Names for local variables that say who can see them, and not what they were called."""

import ast
from collections.abc import Collection
from itertools import count

from fencewalk.languages.python.mutate.place import Function, called_name
from fencewalk.languages.python.normal.expressions import CONSUMERS
from fencewalk.languages.python.normal.trees import (
    IN_LOOP,
    LOCAL,
    Block,
    Comprehension,
    Scope,
    bindings,
    mentions,
    walk,
)


def mark_variables(function: Function) -> set[str]:
    """Renames the variables that no inner function or waiting generator shares, and gives them."""
    nodes, numbers = walk(function.body), count()
    if any(called_name(node) in ("locals", "vars", "eval", "exec") for node in nodes):
        return set()
    drained = {one.args[0] for one in nodes if _drains(one)}
    scopes = [n for n in nodes if isinstance(n, Scope | ast.GeneratorExp) and n not in drained]
    unrenamable = ast.Global | ast.Nonlocal | ast.alias | ast.pattern
    shared = {
        *mentions(scopes),
        *bindings([scopes, [n for n in nodes if isinstance(n, unrenamable)]]),
    }
    parameters = bindings(function.args)
    for node in reversed(nodes):
        if isinstance(node, Comprehension):
            first, *others = node.generators
            made = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            own = bindings([loop.target for loop in node.generators]).keys() - shared
            _rename([first.target, first.ifs, others, made], own, f"{IN_LOOP}{next(numbers)}")
    names = {n for n in (*parameters, *bindings(function.body)) if LOCAL not in n} - shared
    loops = [node for node in nodes if isinstance(node, ast.For)]
    counts = mentions(function.body)
    for name in names.intersection(bindings([loop.target for loop in loops])) - parameters.keys():
        spans = [[one.target, one.body] for one in loops if name in bindings(one.target)]
        is_apart = all(bindings(span)[name] == 1 for span in spans)
        if is_apart and mentions(spans)[name] == counts[name]:
            for span in spans:
                _rename(span, [name], f"{IN_LOOP}{next(numbers)}")
    _rename(function.body, names, LOCAL)
    return names


def number_variables(body: Block, parameters: Collection[str]) -> None:
    fixed = {name + LOCAL for name in parameters}
    numbers: dict[str, str] = {}
    read = mentions(body)
    for node in walk(body):
        if isinstance(node, ast.ExceptHandler) and node.name not in read:
            node.name = None
        field = "id" if isinstance(node, ast.Name) else "name"
        if isinstance(name := getattr(node, field, None), str) and LOCAL in name:
            new = name if name in fixed else numbers.setdefault(name, f"{LOCAL}{len(numbers)}")
            setattr(node, field, new)


def _drains(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name(name), [ast.GeneratorExp()]):
            return name in (*CONSUMERS, "any", "all")
        case ast.Call(ast.Attribute(ast.Constant(), "join"), [ast.GeneratorExp()]):
            return True
    return False


def _rename(tree: object, names: Collection[str], suffix: str) -> None:
    for node in walk(tree):
        if isinstance(node, ast.Name) and node.id in names:
            node.id += suffix
        elif isinstance(node, ast.ExceptHandler) and node.name and node.name in names:
            node.name += suffix
