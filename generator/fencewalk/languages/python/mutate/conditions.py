"""Mistakes in deciding: forced conditions, dropped guards, comparisons and their boundaries."""

import ast
import re
from collections.abc import Iterator

from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.mutate.harmless import does_nothing
from fencewalk.languages.python.mutate.place import (
    Edit,
    Place,
    Rank,
    binds_or_yields,
    called_name,
    is_constant,
    same,
    targets_of,
)
from fencewalk.languages.python.source import dotted_name

_BOUNDARIES = {ast.Lt: ("<", "<="), ast.LtE: ("<=", "<"), ast.Gt: (">", ">="), ast.GtE: (">=", ">")}
_OPPOSITES = {
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
    ast.Is: ("is", "is not"),
    ast.IsNot: ("is not", "is"),
    ast.In: ("in", "not in"),
    ast.NotIn: ("not in", "in"),
}


def forced_conditions(place: Place) -> Iterator[Edit]:
    node = place.node
    if not is_decision(place) or isinstance(node, ast.Constant) or binds_or_yields(node):
        return
    for value in (False, True):
        # Forcing each operand of `a and b` to True says more than forcing the whole.
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And) == value:
            continue
        if not _is_pointless(place, value):
            yield _force(place, value)


def forced_operands(place: Place) -> Iterator[Edit]:
    node, parent = place.node, place.parent
    if not isinstance(parent, ast.BoolOp) or not place.above or isinstance(node, ast.Constant):
        return
    if binds_or_yields(node):
        return
    neutral = isinstance(parent.op, ast.And)
    if _only_truth_counts(place) or place.index < len(parent.values) - 1:
        if not (isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And) == neutral):
            words = f"{place.quote()} treated as always {str(neutral).lower()}"
            yield place.replace(str(neutral), "condition", Rank.SHARP, words)
    elif len(parent.values) == 2:
        yield place.above.reduce_to(parent.values[0], "guard", Rank.USEFUL)


def comparisons(place: Place) -> Iterator[Edit]:
    node = place.node
    if not isinstance(node, ast.Compare):
        return
    for left, operator, right in zip(
        [node.left, *node.comparators], node.ops, node.comparators, strict=False
    ):
        if swap := _BOUNDARIES.get(type(operator)):
            if not _boundary_is_moot(place, left, right):
                yield from place.swap_operator(left, *swap, "boundary", Rank.SHARP)
        else:
            # Whatever catches a forced condition catches its opposite too.
            rank = Rank.LAST_RESORT if _only_truth_counts(place) else Rank.USEFUL
            yield from place.swap_operator(left, *_OPPOSITES[type(operator)], "operator", rank)


def negations(place: Place) -> Iterator[Edit]:
    node = place.node
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        rank = Rank.LAST_RESORT if _only_truth_counts(place) else Rank.USEFUL
        yield place.reduce_to(node.operand, "operator", rank)


def dropped_handlers(place: Place) -> Iterator[Edit]:
    caught = isinstance(place.parent, ast.ExceptHandler) and place.field == "type"
    if not caught or re.search("ImportError|ModuleNotFound", place.source.segment(place.node)):
        return
    body = getattr(place.parent, "body", [])
    only_rethrows = isinstance(body[-1], ast.Raise) and not body[-1].exc
    if not (only_rethrows and does_nothing(body[:-1])):
        yield place.replace("()", "guard", Rank.USEFUL, f"{place.quote()} no longer handled")


def is_decision(place: Place) -> bool:
    if isinstance(place.parent, ast.Return):
        return _is_boolean(place.node)
    return place.field in ("test", "ifs", "guard")


def _force(place: Place, value: bool) -> Edit:
    parent = place.parent
    if isinstance(parent, ast.Return):
        return place.replace(str(value), "return", Rank.USEFUL)
    if not value and isinstance(parent, ast.If) and _is_guard(parent):
        return place.replace("False", "guard", Rank.SHARP, f"the check {place.quote()} dropped")
    words = f"{place.quote()} treated as always {str(value).lower()}"
    return place.replace(str(value), "condition", Rank.SHARP, words)


def _is_guard(node: ast.If) -> bool:
    leaves = isinstance(node.body[-1], ast.Raise | ast.Return | ast.Continue | ast.Break)
    return leaves and not node.orelse


def _is_boolean(node: ast.AST) -> bool:
    if isinstance(node, ast.BoolOp):
        return _is_boolean(node.values[-1])
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    predicates = ("isinstance", "issubclass", "hasattr", "bool", "any", "all")
    return isinstance(node, ast.Compare) or called_name(node) in predicates


def _only_truth_counts(place: Place) -> bool:
    while place.above and isinstance(place.parent, ast.BoolOp | ast.UnaryOp):
        if isinstance(place.parent, ast.BoolOp) and _is_boolean(place.parent):
            return True
        place = place.above
    return is_decision(place)


def _is_pointless(place: Place, value: bool) -> bool:
    """It would loop for ever, or only take a slower way to the same result."""
    node, parent = place.node, place.parent
    if isinstance(parent, ast.While):
        return value
    if not isinstance(parent, ast.If) or parent.orelse or not place.above:
        return False
    first = parent.body[0]
    return value and len(parent.body) == 1 and isinstance(first, ast.For) and same(first.iter, node)


def _boundary_is_moot(place: Place, left: ast.expr, right: ast.expr) -> bool:
    """In a clamp, both branches agree where the two sides are equal."""
    if called_name(left) == "len" and is_constant(right, 0):
        return True
    if place.field != "test" or not place.above:
        return False
    outcomes = _outcomes(place.above)
    if outcomes is None:
        return False
    if is_constant(right, 0) and {unparse(one).lstrip("-") for one in outcomes} == {
        dotted_name(left)
    }:
        return True
    return all(same(one, left) or same(one, right) for one in outcomes)


def _outcomes(place: Place) -> tuple[ast.expr, ast.expr] | None:
    """The two values that a conditional chooses between, if that is all it does."""
    node = place.node
    if isinstance(node, ast.IfExp):
        return node.body, node.orelse
    if not isinstance(node, ast.If) or len(node.body) != 1:
        return None
    first = node.body[0]
    if isinstance(first, ast.Assign):
        other = node.orelse[0] if node.orelse else None
        if isinstance(other, ast.Assign) and same(first.targets[0], targets_of(other)[0]):
            return first.value, other.value
        return (first.value, first.targets[0]) if isinstance(other, ast.If | None) else None
    last = (node.orelse or place.siblings)[-1]
    between = node.orelse[:-1] or place.siblings[place.index + 1 : -1]
    if not all(isinstance(statement, ast.If) for statement in between):
        return None
    if isinstance(first, ast.Return) and isinstance(last, ast.Return) and first.value:
        return (first.value, last.value) if last.value else None
    return None
