"""Mistakes in whole statements: one is left out, or gives nothing back."""

import ast
from collections.abc import Iterator
from types import UnionType

from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.mutate.conditions import is_decision
from fencewalk.languages.python.mutate.place import (
    Edit,
    Function,
    Place,
    Rank,
    binds_or_yields,
    is_constant,
    targets_of,
)
from fencewalk.languages.python.source import dotted_name

_Loop = ast.For | ast.AsyncFor | ast.While


def deleted_statements(place: Place) -> Iterator[Edit]:
    if isinstance(place.node, ast.stmt) and _can_go(place, place.node):
        yield place.replace("pass", "statement", Rank.SHARP, f"{place.quote()} deleted")


def emptied_values(place: Place) -> Iterator[Edit]:
    node, parent = place.node, place.parent
    if place.field != "value" or is_constant(node, None, True, False, ...):
        return
    if not isinstance(parent, ast.Return | ast.Assign | ast.AnnAssign | ast.Yield):
        return
    if binds_or_yields(node) or is_decision(place) or dotted_name(node) == "NotImplemented":
        return
    if isinstance(parent, ast.Return):
        # A number or a word has a subtler mutant of its own.
        rank = Rank.LAST_RESORT if isinstance(node, ast.Constant) else Rank.BLUNT
        yield place.replace("None", "return", rank, f"`None` returned instead of {place.quote()}")
    else:
        yield place.replace("None", "constant", Rank.LAST_RESORT)


def skipped_loops(place: Place) -> Iterator[Edit]:
    if place.field == "iter" and isinstance(place.parent, ast.For):
        yield place.replace(
            "()", "statement", Rank.LAST_RESORT, f"the loop over {place.quote()} skipped"
        )


def _can_go(place: Place, node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr):
        value = node.value.value if isinstance(node.value, ast.Await) else node.value
        if isinstance(value, ast.Yield | ast.YieldFrom):
            return _yields_elsewhere(place)
        return isinstance(value, ast.Call) and not _initialises_object(place, value)
    if isinstance(node, ast.Continue):
        return not _is_last_in(place, _Loop)
    if isinstance(node, ast.Return):
        gives_nothing = node.value is None or is_constant(node.value, None)
        return gives_nothing and not _is_last_in(place, Function)
    if isinstance(node, ast.Delete):
        return not all(isinstance(target, ast.Name) for target in node.targets)
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return not binds_or_yields(node) and all(_overwrites(place, t) for t in targets_of(node))
    return isinstance(node, ast.AugAssign | ast.Raise | ast.Break)


def _overwrites(place: Place, target: ast.expr) -> bool:
    """Without a name's first assignment there is only a NameError, which any test would catch."""
    if isinstance(target, ast.Tuple | ast.List):
        return all(_overwrites(place, part) for part in target.elts)
    if not isinstance(target, ast.Name):
        return isinstance(target, ast.Attribute | ast.Subscript)
    for outer in place.outwards():
        if isinstance(outer.node, Function):
            return any(getattr(n, "arg", "") == target.id for n in ast.walk(outer.node.args))
        if isinstance(outer.node, ast.ClassDef):
            return False
        if isinstance(outer.node, ast.For) and _binds(outer.node.target, target.id):
            return True
        for earlier in outer.siblings[: outer.index]:
            if isinstance(earlier, ast.Global | ast.Nonlocal) and target.id in earlier.names:
                return True
            if any(_binds(other, target.id) for other in targets_of(earlier)):
                return True
    return False


def _binds(target: ast.expr, name: str) -> bool:
    if isinstance(target, ast.Tuple | ast.List):
        return any(_binds(part, name) for part in target.elts)
    return isinstance(target, ast.Name) and target.id == name


def _is_last_in(place: Place, kind: type | UnionType) -> bool:
    """Whether the block would end here anyway."""
    for outer in place.outwards():
        if isinstance(outer.node, ast.stmt) and outer.index < len(outer.siblings) - 1:
            return False
        if outer.field == "body":
            if isinstance(outer.parent, kind):
                return True
            if isinstance(outer.parent, _Loop):
                return False
            if isinstance(outer.parent, ast.Try) and outer.parent.orelse:
                return False
    return False


def _yields_elsewhere(place: Place) -> bool:
    nodes = ast.walk(place.function) if place.function else ()
    return sum(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes) > 1


def _initialises_object(place: Place, call: ast.Call) -> bool:
    owner = next((s.node for s in place.outwards() if isinstance(s.node, ast.ClassDef)), None)
    bases = {dotted_name(base) for base in owner.bases} if owner else set()
    return unparse(call) == "super().__init__()" and bases <= {"object", "ABC", "abc.ABC"}
