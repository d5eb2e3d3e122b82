"""Mistakes in computing: operators, constants, and members of a list of cases."""

import ast
import math
import re
from collections.abc import Iterator

from fencewalk.languages.python.mutate.site import (
    Edit,
    Rank,
    Site,
    called_name,
    is_constant,
    is_text,
)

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
_WORD = re.compile(r"[\w./:@-]{1,40}", re.ASCII)
# Below this a float is a tolerance, which no test can be asked to pin.
_TOLERANCE = 1e-4


def operators(site: Site) -> Iterator[Edit]:
    node = site.node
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
    if called_name(site.parent) in ("isinstance", "issubclass"):
        return
    neutral = (1, 1.0) if swap[0] in ("*", "/", "**") else (0, 0.0)
    if not is_constant(right, *neutral):
        old, new = (symbol + suffix for symbol in swap)
        yield from site.swap_operator(left, old, new, "operator", Rank.USEFUL)


def signs(site: Site) -> Iterator[Edit]:
    node = site.node
    flips = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.Invert)
    if flips and isinstance(node, ast.UnaryOp) and not isinstance(node.operand, ast.Constant):
        yield site.reduce_to(node.operand, "operator", Rank.USEFUL)


def constants(site: Site) -> Iterator[Edit]:
    if not isinstance(site.node, ast.Constant):
        return
    value = site.node.value
    if isinstance(value, bool):
        family = "return" if isinstance(site.parent, ast.Return) else "constant"
        yield site.replace(str(not value), family, Rank.SHARP)
    elif isinstance(value, int | float):
        yield from _number(site, value)
    elif isinstance(value, str) and _WORD.fullmatch(value) and _is_chosen_word(site):
        text = site.source.segment(site.node)
        if text[-2:-1] == value[-1]:
            rank = Rank.LAST_RESORT if isinstance(site.parent, ast.Compare) else Rank.BLUNT
            yield site.replace(f"{text[:-1]}_x{text[-1]}", "constant", rank)


def dropped_members(site: Site) -> Iterator[Edit]:
    """One case left out of `x in (a, b)`, `isinstance(x, (A, B))` or `except (A, B)`."""
    if site.field == "elts" and site.above and len(site.siblings) > 1 and _lists_cases(site.above):
        words = f"{site.quote()} dropped from {site.above.quote()}"
        if isinstance(site.parent, ast.Tuple) and len(site.siblings) == 2:
            # What is left of a pair needs a comma to stay a tuple.
            other = site.source.segment(site.siblings[1 - site.index])
            yield site.above.replace(f"({other},)", "constant", Rank.USEFUL, words)
        else:
            yield site.drop("constant", Rank.USEFUL, words)


def dropped_rows(site: Site) -> Iterator[Edit]:
    """A row of a table, on a line of its own, that has no number or word to change."""
    is_row = site.field == "elts" or (site.field == "values" and isinstance(site.parent, ast.Dict))
    if not is_row or not site.above or len(site.siblings) < 3:
        return
    if not isinstance(site.above.parent, ast.Assign | ast.AnnAssign) or site.above.field != "value":
        return
    lines = [
        getattr(row, "lineno", 0) for row in site.siblings[max(site.index - 1, 0) : site.index + 2]
    ]
    values = [node.value for node in ast.walk(site.node) if isinstance(node, ast.Constant)]
    is_word = isinstance(site.node, ast.Constant) and _WORD.fullmatch(str(site.node.value))
    if len(set(lines)) < len(lines) or any(isinstance(v, int | float) for v in values) or is_word:
        return
    if site.field == "values":
        yield site.replace("None", "constant", Rank.BLUNT)
    else:
        yield site.drop("constant", Rank.BLUNT, f"the row {site.quote()} dropped")


def longer_texts(site: Site) -> Iterator[Edit]:
    """A test that only sees that some text is there misses this."""
    is_kept = isinstance(site.parent, ast.Assign | ast.AnnAssign | ast.Return)
    if isinstance(site.node, ast.JoinedStr) and is_kept:
        longer = f'{site.source.segment(site.node)} "_x"'
        yield site.replace(longer, "constant", Rank.BLUNT, f"`_x` added to {site.quote()}")


def _lists_cases(site: Site) -> bool:
    if isinstance(site.parent, ast.Compare) and site.field == "comparators":
        return isinstance(site.parent.ops[site.index], ast.In | ast.NotIn)
    takes_cases = ("isinstance", "issubclass", "startswith", "endswith")
    return site.field == "type" or called_name(site.parent) in takes_cases


def _number(site: Site, value: float) -> Iterator[Edit]:
    negative = isinstance(site.parent, ast.UnaryOp) and isinstance(site.parent.op, ast.USub)
    whole = site.above if negative and site.above else site
    if _number_is_moot(whole, value):
        return
    text = site.source.segment(site.node)
    if isinstance(value, float):
        changed = repr(value * 2 if 0 < value < 1 else value + 1)
    else:
        spell = {"0x": hex, "0o": oct, "0b": bin}.get(text[:2].lower(), str)
        changed = spell(value + _step(whole))
    rank = Rank.BLUNT if whole.field == "slice" else Rank.USEFUL
    yield whole.replace(f"-{changed}" if negative else changed, "constant", rank)


def _step(site: Site) -> int:
    """`x >= 5` to `x >= 6` repeats the boundary mutant, so the limit moves the other way."""
    parent = site.parent
    if not isinstance(parent, ast.Compare) or not isinstance(site.node, ast.Constant):
        return 1
    on_right = site.field == "comparators"
    operator = parent.ops[site.index if on_right else 0]
    return -1 if isinstance(operator, ast.GtE | ast.Lt if on_right else ast.LtE | ast.Gt) else 1


def _number_is_moot(site: Site, value: float) -> bool:
    if isinstance(value, float) and (0 < value < _TOLERANCE or not math.isfinite(value)):
        return True
    if value > 2**64 or (site.field == "elts" and site.above and _lists_cases(site.above)):
        return True
    parent = site.parent
    if isinstance(parent, ast.Compare):
        # An inexact limit is off by a step of no meaning; a length is never below zero.
        ordered = isinstance(parent.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        return ordered and (isinstance(value, float) or (value == 0 and _step(site) < 0))
    if called_name(parent) in ("split", "rsplit") and site.above:
        # The outermost piece is the same however many cuts are made.
        return isinstance(site.above.parent, ast.Subscript)
    calls = [called_name(outer.node) for outer in site.outwards()][:3]
    return "reshape" in calls and isinstance(site.node, ast.UnaryOp)


def _is_chosen_word(site: Site) -> bool:
    """A string that the code stores, returns or compares, rather than a key, a name or a label."""
    if any(outer.field == "decorator_list" for outer in site.outwards()):
        return False
    if site.field == "elts" and site.above:
        is_stored = isinstance(site.above.parent, ast.Assign | ast.AnnAssign | ast.Return)
        return is_stored and not _lists_cases(site.above)
    if isinstance(site.parent, ast.Call):
        return called_name(site.parent) in ("get", "startswith", "endswith", "append", "add")
    holders = ast.Assign | ast.AnnAssign | ast.Return | ast.arguments | ast.keyword | ast.IfExp
    return isinstance(site.parent, holders | ast.Compare) or site.field == "values"
