"""Spells out what a function leaves to the language: the arguments of `super`, and `yield from`."""

import ast

from fencewalk.languages.python.mutate.place import Function, Place, bound_names
from fencewalk.languages.python.normal.trees import (
    LOAD,
    STORE,
    Comprehension,
    Scope,
    rewrite,
    walk,
)
from fencewalk.languages.python.source import dotted_name, last_name

_PLAIN_DECORATORS = ("staticmethod", "classmethod", "property")
_DRIVING = ("send", "throw")


def spell_out(function: Function, place: Place) -> None:
    """Changes `function`, which is a copy of the one at `place`."""
    nodes = walk(function.body)
    inner = set(walk([one for one in nodes if isinstance(one, Scope | Comprehension)]))

    def rule(node: ast.AST) -> ast.AST:
        match node:
            case _ if node in inner:
                pass
            case ast.Call(ast.Name("super"), [], []):
                node.args = [ast.Name(name, LOAD) for name in _arguments_of_super(function, place)]
            # Only for a call: closing the generator would close an iterator that others still hold.
            case ast.Expr(ast.YieldFrom(ast.Call() as items)) if _is_only_iterated(function, place):
                passed_on = ast.Expr(ast.Yield(ast.Name("each item", LOAD)))
                return ast.For(ast.Name("each item", STORE), items, [passed_on], [])
        return node

    function.body = rewrite(function.body, rule)


def _arguments_of_super(function: Function, place: Place) -> list[str]:
    """None if the name of the class may stand for something else, as it may under a decorator."""
    owner, tree = place.parent, place.source.tree
    parameters = [*function.args.posonlyargs, *function.args.args]
    if not isinstance(owner, ast.ClassDef) or owner not in tree.body or owner.decorator_list:
        return []
    is_plain = parameters and bound_names(tree)[owner.name] == 1
    return [owner.name, parameters[0].arg] if is_plain else []


def _is_only_iterated(function: Function, place: Place) -> bool:
    """A decorator may throw into a generator, and an inner function may wrap any other one."""
    is_inner = bool(place.above and place.above.function)
    if is_inner or any(dotted_name(n) not in _PLAIN_DECORATORS for n in function.decorator_list):
        return False
    nodes = walk(place.source.tree)
    unread = {one.value for one in nodes if isinstance(one, ast.Expr)}
    receives = any(isinstance(n, ast.Yield | ast.YieldFrom) and n not in unread for n in nodes)
    return not receives and not any(last_name(one) in _DRIVING for one in nodes)
