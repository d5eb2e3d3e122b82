"""One spelling for each condition, and for each choice between two values."""

import ast

from fencewalk.languages.python.normal.trees import call, clone, equal, is_pure

# `not a < b` is not `a >= b`, for sets and NaN.
_PAIRS: dict[type, type] = {ast.Eq: ast.NotEq, ast.Is: ast.IsNot, ast.In: ast.NotIn}
_OPPOSITES = _PAIRS | {second: first for first, second in _PAIRS.items()}


def truth(test: ast.expr) -> ast.expr:
    """For an expression of which only the truth counts. Each `not` is moved inwards."""
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            return negation(truth(inner))
        case ast.Call(ast.Name("bool"), [inner], []) if not isinstance(inner, ast.Starred):
            return truth(inner)
        case ast.BoolOp(how, values):
            return joined(how, *map(truth, values))
        case ast.IfExp(first, then, ast.Constant(False)):
            return joined(ast.And(), first, truth(then))
        case ast.IfExp(first, ast.Constant(False), otherwise):
            return joined(ast.And(), negation(first), truth(otherwise))
        case ast.Compare(left, [ast.In() | ast.NotIn() as how], [ast.Tuple(cases)]) if (
            cases and is_pure(left) and all(isinstance(one, ast.Constant) for one in cases)
        ):
            each = [ast.Compare(clone(left), [ast.Eq()], [one]) for one in cases]
            either = joined(ast.Or(), *each)
            return either if isinstance(how, ast.In) else negation(either)
    return test


def negation(test: ast.expr) -> ast.expr:
    """Of what `truth` gave."""
    match test:
        case ast.Constant(value):
            return ast.Constant(not value)
        case ast.UnaryOp(ast.Not(), inner):
            return inner
        case ast.BoolOp(how, values):
            other = ast.Or() if isinstance(how, ast.And) else ast.And()
            return ast.BoolOp(other, [negation(one) for one in values])
        case ast.Compare(left, [comparison], right) if type(comparison) in _OPPOSITES:
            return ast.Compare(left, [_OPPOSITES[type(comparison)]()], right)
    return ast.UnaryOp(ast.Not(), test)


def joined(how: ast.boolop, *tests: ast.expr) -> ast.expr:
    neutral = isinstance(how, ast.And)
    kept: list[ast.expr] = []
    for test in flattened(how, list(tests)):
        if not isinstance(test, ast.Constant) or bool(test.value) != neutral:
            kept.append(test)
            if isinstance(test, ast.Constant):
                break
    return ast.BoolOp(how, kept) if kept[1:] else kept[0] if kept else ast.Constant(neutral)


def flattened(how: ast.boolop, values: list[ast.expr]) -> list[ast.expr]:
    return [
        part
        for one in values
        for part in (one.values if isinstance(one, ast.BoolOp) and equal(one.op, how) else [one])
    ]


def is_negative(test: ast.expr) -> bool:
    """True for exactly one of a test and its negation."""
    match test:
        case ast.BoolOp(_, [first, *_]):
            return is_negative(first)
        case ast.Compare(_, [ast.NotEq() | ast.IsNot() | ast.NotIn()]) | ast.UnaryOp(ast.Not()):
            return True
    return False


def as_boolean(test: ast.expr) -> ast.expr:
    return test if is_boolean(test) else call("bool", test)


def is_boolean(node: ast.expr) -> bool:
    """Not `==` or `<`, which give an array in numpy and a clause in SQLAlchemy."""
    match node:
        case ast.BoolOp(_, values):
            return all(map(is_boolean, values))
        case ast.Compare(_, [ast.Is() | ast.IsNot() | ast.In() | ast.NotIn()]):
            return True
        case ast.UnaryOp(ast.Not()) | ast.Constant(bool()):
            return True
        case ast.Call(ast.Name("bool" | "isinstance" | "hasattr" | "callable" | "any" | "all")):
            return True
    return False


def choice(test: ast.expr, then: ast.expr, otherwise: ast.expr) -> ast.expr:
    test = truth(test)
    if isinstance(test, ast.Constant):
        return then if test.value else otherwise
    if is_negative(test):
        test, then, otherwise = negation(test), otherwise, then
    match then, otherwise:
        case ast.Constant(True), ast.Constant(False):
            return as_boolean(test)
        case ast.Constant(False), ast.Constant(True):
            return as_boolean(negation(test))
    if equal(test, then) and is_pure(test):
        return ast.BoolOp(ast.Or(), flattened(ast.Or(), [test, otherwise]))
    for outer, inner, other in (test, then, otherwise), (negation(test), otherwise, then):
        if isinstance(inner, ast.IfExp) and equal(inner.orelse, other):
            return choice(joined(ast.And(), outer, inner.test), inner.body, other)
        if isinstance(inner, ast.IfExp) and equal(inner.body, other):
            return choice(joined(ast.And(), outer, negation(inner.test)), inner.orelse, other)
    return ast.IfExp(test, then, otherwise)
