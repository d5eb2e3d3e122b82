"""One spelling for each expression."""

import ast

from fencewalk.languages.python.normal.conditions import (
    as_boolean,
    choice,
    flattened,
    is_boolean,
    joined,
    negation,
    truth,
)
from fencewalk.languages.python.normal.trees import LOAD, LOCAL, bindings, call, clone, is_pure
from fencewalk.languages.python.source import unstarred

# They read all of their one argument at once, so its kind of sequence is of no account.
CONSUMERS = ("list", "tuple", "set", "frozenset", "dict", "sorted", "sum", "min", "max")
# How many arguments a compiled pattern's method shares with the function of its name.
_PATTERN_METHODS = dict.fromkeys(("match", "fullmatch", "search", "findall", "finditer"), 1)
_PATTERN_METHODS |= {"split": 2, "sub": 3, "subn": 3}


def respelled(node: ast.AST) -> ast.AST:
    """The node's parts have their one spelling already."""
    if isinstance(node, ast.Name | ast.Constant | ast.Attribute):
        return node
    match node:
        case ast.Call():
            node.args = unstarred(node.args)
            return node if any(isinstance(one, ast.Starred) for one in node.args) else _call(node)
        case ast.Tuple(ctx=ast.Load()) | ast.List(ctx=ast.Load()):
            node.elts = unstarred(node.elts)
        case ast.IfExp(test, then, otherwise):
            return choice(test, then, otherwise)
        case ast.UnaryOp(ast.Not()):
            return as_boolean(truth(node))
        case ast.BoolOp(how, values):
            node.values = flattened(how, values)
            return as_boolean(truth(node)) if is_boolean(node) else node
        case ast.Compare(_, [ast.In() | ast.NotIn()], [ast.List(cases)]):
            node.comparators = [ast.Tuple(cases, LOAD)]
        case ast.Compare(ast.Constant() as left, [ast.Eq() | ast.NotEq()], [right]) if (
            not isinstance(right, ast.Constant)
        ):
            node.left, node.comparators = right, [left]
        case ast.ExceptHandler(_, str(name), [*before, ast.Raise(ast.Name(raised), None) as last]):
            if raised == name and LOCAL in name and name not in bindings(before):
                last.exc = None
        case ast.comprehension() | ast.For():
            if isinstance(node.iter, ast.List):
                node.iter = ast.Tuple(node.iter.elts, LOAD)
            if isinstance(node, ast.comprehension) and node.ifs:
                node.ifs = [truth(ast.BoolOp(ast.And(), node.ifs))]
    return node


def _call(node: ast.Call) -> ast.expr:
    match node.func, node.args, node.keywords:
        case ast.Name("typing.cast"), [_, value], []:
            return value
        case ast.Name("bool"), [value], []:
            return as_boolean(truth(value))
        case ast.Name("str"), [ast.Constant(str()) | ast.JoinedStr() as text], []:
            return text
        case ast.Name("isinstance"), [value, ast.Tuple(kinds)], [] if (
            kinds and is_pure(value) and is_pure(kinds)
        ):
            return joined(ast.Or(), *(call("isinstance", clone(value), kind) for kind in kinds))
        case ast.Name("all"), [ast.GeneratorExp(item, loops)], []:
            return negation(call("any", ast.GeneratorExp(negation(truth(item)), loops)))
        case ast.Name("any"), [ast.GeneratorExp(item, [*loops, last])], []:
            test, last.ifs = joined(ast.And(), *last.ifs, truth(item)), []
            return call("any", ast.GeneratorExp(test, [*loops, last]))
        case ast.Name("dict"), [], keywords if all(one.arg for one in keywords):
            return ast.Dict([ast.Constant(k.arg) for k in keywords], [k.value for k in keywords])
        case ast.Name("list" | "tuple" as kind), [], []:
            return ast.List([], LOAD) if kind == "list" else ast.Tuple([], LOAD)
        case ast.Name(kind), [items], [] if kind in CONSUMERS:
            return _collected(kind, _as_read_once(items))
        case ast.Attribute(ast.Constant(), "join"), [items], []:
            node.args = [_as_read_once(items)]
        case ast.Attribute(ast.Call(ast.Name("re.compile"), [pattern, *flags], named), how), _, []:
            if len(node.args) <= _PATTERN_METHODS.get(how, -1) and is_pure([pattern, flags]):
                named = [*named, *(ast.keyword("flags", one) for one in flags)]
                return ast.Call(ast.Name(f"re.{how}", LOAD), [pattern, *node.args], named)
    return node


def _as_read_once(items: ast.expr) -> ast.expr:
    match items:
        case ast.ListComp(item, loops):
            return ast.GeneratorExp(item, loops)
        case ast.List(parts):
            return ast.Tuple(parts, LOAD)
    return items


def _collected(kind: str, items: ast.expr) -> ast.expr:
    match kind, items:
        case "list", ast.GeneratorExp(item, loops):
            return ast.ListComp(item, loops)
        case "set", ast.GeneratorExp(item, loops):
            return ast.SetComp(item, loops)
        case "dict", ast.GeneratorExp(ast.Tuple([key, value]), loops):
            return ast.DictComp(key, value, loops)
        case "list", ast.Tuple(parts):
            return ast.List(parts, LOAD)
        case "set", ast.Tuple([_, *_] as parts):
            return ast.Set(parts)
        case "tuple", ast.Tuple():
            return items
    return call(kind, items)
