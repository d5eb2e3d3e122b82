"""Mistakes in computing: operators, constants, and members of a list of cases."""

import ast
import builtins
import collections.abc
import math
import re
from collections.abc import Iterator

from fencewalk.languages.python.mutate.place import (
    Edit,
    Place,
    Rank,
    bound_names,
    called_name,
    is_constant,
    is_text,
)
from fencewalk.languages.python.source import dotted_name

_OPERATORS = {
    ast.Add: ("+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "/"),
    ast.Div: ("/", "*"),
    ast.FloorDiv: ("//", "/"),
    ast.Mod: ("%", "//"),
    ast.Pow: ("**", "*"),
    ast.LShift: ("<<", ">>"),
    ast.RShift: (">>", "<<"),
    ast.BitAnd: ("&", "|"),
    ast.BitOr: ("|", "&"),
    ast.BitXor: ("^", "|"),
}
_Sequence = ast.List | ast.Tuple | ast.ListComp
# Not `Hashable`, which a subclass of a hashable class need not be.
_ABSTRACT = re.compile(r"(?:collections\.abc|typing)\.((?:Mutable)?(?:Mapping|Sequence)|Iterable)")
_WORD = re.compile(r"[\w./:@-]{1,40}", re.ASCII)
# Below this a float is a tolerance, which no test can be asked to pin.
_TOLERANCE = 1e-4


def operators(place: Place) -> Iterator[Edit]:
    node = place.node
    if isinstance(node, ast.BinOp):
        left, right, suffix = node.left, node.right, ""
    elif isinstance(node, ast.AugAssign):
        left, right, suffix = node.target, node.value, "="
    else:
        return
    swap = _OPERATORS.get(type(node.op))
    # On text, paths, lists and types, another operator only raises TypeError.
    if not swap or any(is_text(side) or isinstance(side, _Sequence) for side in (left, right)):
        return
    if called_name(place.parent) in ("isinstance", "issubclass"):
        return
    neutral = (1, 1.0) if swap[0] in ("*", "/", "**") else (0, 0.0)
    if not is_constant(right, *neutral):
        old, new = (symbol + suffix for symbol in swap)
        yield from place.swap_operator(left, old, new, "operator", Rank.USEFUL)


def signs(place: Place) -> Iterator[Edit]:
    node = place.node
    flips = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.Invert)
    if flips and isinstance(node, ast.UnaryOp) and not isinstance(node.operand, ast.Constant):
        yield place.reduce_to(node.operand, "operator", Rank.USEFUL)


def constants(place: Place) -> Iterator[Edit]:
    if not isinstance(place.node, ast.Constant):
        return
    value = place.node.value
    if isinstance(value, bool):
        family = "return" if isinstance(place.parent, ast.Return) else "constant"
        yield place.replace(str(not value), family, Rank.SHARP)
    elif isinstance(value, int | float):
        yield from _number(place, value)
    elif isinstance(value, str) and _WORD.fullmatch(value) and _is_chosen_word(place):
        text = place.source.segment(place.node)
        if text[-2:-1] == value[-1]:
            rank = Rank.LAST_RESORT if isinstance(place.parent, ast.Compare) else Rank.BLUNT
            yield place.replace(f"{text[:-1]}_x{text[-1]}", "constant", rank)


def dropped_members(place: Place) -> Iterator[Edit]:
    """One case left out of `x in (a, b)`, `isinstance(x, (A, B))` or `except (A, B)`."""
    if (
        place.field == "elts"
        and place.above
        and len(place.siblings) > 1
        and _lists_cases(place.above)
        and not _is_covered(place)
    ):
        words = f"{place.quote()} dropped from {place.above.quote()}"
        if isinstance(place.parent, ast.Tuple) and len(place.siblings) == 2:
            # What is left of a pair needs a comma to stay a tuple.
            other = place.source.segment(place.siblings[1 - place.index])
            yield place.above.replace(f"({other},)", "constant", Rank.USEFUL, words)
        else:
            yield place.drop("constant", Rank.USEFUL, words)


def dropped_rows(place: Place) -> Iterator[Edit]:
    """A row of a table, on a line of its own, that has no number or word to change."""
    is_row = place.field == "elts" or (
        place.field == "values" and isinstance(place.parent, ast.Dict)
    )
    if not is_row or not place.above or len(place.siblings) < 3:
        return
    if (
        not isinstance(place.above.parent, ast.Assign | ast.AnnAssign)
        or place.above.field != "value"
    ):
        return
    lines = [
        getattr(row, "lineno", 0)
        for row in place.siblings[max(place.index - 1, 0) : place.index + 2]
    ]
    values = [node.value for node in ast.walk(place.node) if isinstance(node, ast.Constant)]
    is_word = isinstance(place.node, ast.Constant) and _WORD.fullmatch(str(place.node.value))
    if len(set(lines)) < len(lines) or any(isinstance(v, int | float) for v in values) or is_word:
        return
    if place.field == "values":
        yield place.replace("None", "constant", Rank.BLUNT)
    else:
        yield place.drop("constant", Rank.BLUNT, f"the row {place.quote()} dropped")


def longer_texts(place: Place) -> Iterator[Edit]:
    """A test that only sees that some text is there misses this."""
    is_kept = isinstance(place.parent, ast.Assign | ast.AnnAssign | ast.Return)
    if isinstance(place.node, ast.JoinedStr) and is_kept:
        longer = f'{place.source.segment(place.node)} "_x"'
        yield place.replace(longer, "constant", Rank.BLUNT, f"`_x` added to {place.quote()}")


def _lists_cases(place: Place) -> bool:
    if isinstance(place.parent, ast.Compare) and place.field == "comparators":
        return isinstance(place.parent.ops[place.index], ast.In | ast.NotIn)
    takes_cases = ("isinstance", "issubclass", "startswith", "endswith")
    return place.field == "type" or called_name(place.parent) in takes_cases


def _is_covered(place: Place) -> bool:
    """Another class of the tuple takes in this one, as `Mapping` does `dict`."""
    owner = place.above
    if not owner or not (owner.field == "type" or called_name(owner.parent) == "isinstance"):
        return False
    kinds = [_standard_class(one, place.source.tree) for one in place.siblings]
    own = kinds.pop(place.index)
    return own is not None and any(other and issubclass(own, other) for other in kinds)


def _standard_class(node: ast.AST, tree: ast.Module) -> type | None:
    name = dotted_name(node)
    first, dot, rest = name.partition(".")
    if not bound_names(tree)[first] and not bound_names(tree)["*"]:
        found = getattr(builtins, name, None)
        return found if isinstance(found, type) else None
    origins = [
        f"{one.module}.{alias.name}{dot}{rest}" if isinstance(one, ast.ImportFrom) else name
        for one in tree.body
        if isinstance(one, ast.Import | ast.ImportFrom) and not getattr(one, "level", 0)
        for alias in one.names
        if first == (alias.asname or alias.name.partition(".")[0])
    ]
    is_only_imported = origins and len(origins) == bound_names(tree)[first]
    abstract = _ABSTRACT.fullmatch(origins[-1]) if is_only_imported else None
    return getattr(collections.abc, abstract[1]) if abstract else None


def _number(place: Place, value: float) -> Iterator[Edit]:
    negative = isinstance(place.parent, ast.UnaryOp) and isinstance(place.parent.op, ast.USub)
    whole = place.above if negative and place.above else place
    if _number_is_moot(whole, value):
        return
    text = place.source.segment(place.node)
    if isinstance(value, float):
        changed = repr(value * 2 if 0 < value < 1 else value + 1)
    else:
        spell = {"0x": hex, "0o": oct, "0b": bin}.get(text[:2].lower(), str)
        changed = spell(value + _step(whole))
    rank = Rank.BLUNT if whole.field == "slice" else Rank.USEFUL
    yield whole.replace(f"-{changed}" if negative else changed, "constant", rank)


def _step(place: Place) -> int:
    """`x >= 5` to `x >= 6` repeats the boundary mutant, so the limit moves the other way."""
    parent = place.parent
    if not isinstance(parent, ast.Compare) or not isinstance(place.node, ast.Constant):
        return 1
    on_right = place.field == "comparators"
    operator = parent.ops[place.index if on_right else 0]
    return -1 if isinstance(operator, ast.GtE | ast.Lt if on_right else ast.LtE | ast.Gt) else 1


def _number_is_moot(place: Place, value: float) -> bool:
    if isinstance(value, float) and (0 < value < _TOLERANCE or not math.isfinite(value)):
        return True
    if value > 2**64 or (place.field == "elts" and place.above and _lists_cases(place.above)):
        return True
    parent = place.parent
    if isinstance(parent, ast.Compare):
        # An inexact limit is off by a step of no meaning; a length is never below zero.
        ordered = isinstance(parent.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        return ordered and (isinstance(value, float) or (value == 0 and _step(place) < 0))
    if called_name(parent) in ("split", "rsplit") and place.above:
        # The outermost piece is the same however many cuts are made.
        return isinstance(place.above.parent, ast.Subscript)
    calls = [called_name(outer.node) for outer in place.outwards()][:3]
    return "reshape" in calls and isinstance(place.node, ast.UnaryOp)


def _is_chosen_word(place: Place) -> bool:
    """A string that the code stores, returns or compares, rather than a key, a name or a label."""
    if any(outer.field == "decorator_list" for outer in place.outwards()):
        return False
    if place.field == "elts" and place.above:
        is_stored = isinstance(place.above.parent, ast.Assign | ast.AnnAssign | ast.Return)
        return is_stored and not _lists_cases(place.above)
    if isinstance(place.parent, ast.Call):
        return called_name(place.parent) in ("get", "startswith", "endswith", "append", "add")
    holders = ast.Assign | ast.AnnAssign | ast.Return | ast.arguments | ast.keyword | ast.IfExp
    return isinstance(place.parent, holders | ast.Compare) or place.field == "values"
