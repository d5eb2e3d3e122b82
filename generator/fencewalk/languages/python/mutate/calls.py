"""Mistakes in calling: a wrong or missing argument, a missing copy, the wrong function."""

import ast
import builtins
import re
from collections.abc import Iterator

from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.mutate.place import (
    Edit,
    Place,
    Rank,
    binds_or_yields,
    called_name,
    is_constant,
    quote,
)
from fencewalk.languages.python.source import dotted_name

_FLAG = re.compile(
    r"_*(b|on|flag|(is|has|use|allow|should|can|keep|include)_\w+"
    r"|(\w+_)?(enabled?|disabled?|visible|active|strict|force|inplace|reverse|recursive))"
)
_Reference = ast.Name | ast.Attribute | ast.Subscript
_PAIRS = {"min": "max", "any": "all", "floor": "ceil", "startswith": "endswith"}
_OTHER_FUNCTION = _PAIRS | {second: first for first, second in _PAIRS.items()} | {"sorted": "list"}
_TIDYING_METHODS = ("strip", "lstrip", "rstrip", "lower", "upper", "casefold")
_TIDYING_FUNCTIONS = ("abs", "reversed", "round")


def dropped_keywords(place: Place) -> Iterator[Edit]:
    node = place.node
    if not isinstance(node, ast.keyword) or not isinstance(place.parent, ast.Call):
        return
    # A literal may be the default spelled out; changing it says more than dropping it.
    if not isinstance(node.value, ast.Constant) and not binds_or_yields(node):
        words = f"{place.quote()} dropped from the call to {place.quote(place.parent.func)}"
        yield place.drop("argument", Rank.SHARP, words)


def replaced_arguments(place: Place) -> Iterator[Edit]:
    node, call = place.node, place.parent
    if place.field != "args" or not isinstance(call, ast.Call) or not place.above:
        return
    if not isinstance(node, ast.Name | ast.Attribute) or dotted_name(node) in ("self", "cls"):
        return
    if hasattr(builtins, dotted_name(call.func)) or _copied(place.above):
        return
    if _is_flag(place, call):
        values, rank = ["False", "True"], Rank.SHARP
    elif isinstance(place.above.parent, ast.Expr) or dotted_name(node) in _parameters(place):
        values, rank = ["None"], Rank.BLUNT
    else:
        return
    for value in values:
        words = f"{place.quote()} changed to `{value}` in the call to {place.quote(call.func)}"
        yield place.replace(value, "argument", rank, words)


def dropped_copies(place: Place) -> Iterator[Edit]:
    if original := _copied(place):
        yield place.reduce_to(original, "copy", Rank.SHARP)


def wrong_functions(place: Place) -> Iterator[Edit]:
    node, name = place.node, called_name(place.node)
    if not isinstance(node, ast.Call):
        return
    is_method = isinstance(node.func, ast.Attribute)
    other = _OTHER_FUNCTION.get(name)
    # A bare `floor` was imported by name, and its opposite may not have been.
    if other and (hasattr(builtins, name) or is_method) and (name != "sorted" or not node.keywords):
        end = place.source.span(node.func)[1]
        words = f"`{name}` changed to {quote(other)}"
        yield Edit(end - len(name), end, other, "operator", words, Rank.USEFUL)
    if isinstance(node.func, ast.Attribute) and name in _TIDYING_METHODS:
        yield place.reduce_to(node.func.value, "call", Rank.USEFUL)
    elif not is_method and name in _TIDYING_FUNCTIONS and node.args:
        yield place.reduce_to(node.args[0], "call", Rank.USEFUL)
    elif not is_method and name in ("map", "filter") and len(node.args) == 2:
        yield place.reduce_to(node.args[1], "call", Rank.USEFUL)


def _copied(place: Place) -> ast.expr | None:
    node, name = place.node, called_name(place.node)
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        return node.value if unparse(node.slice) == ":" else None
    if isinstance(node, ast.Dict) and node.keys == [None]:
        return node.values[0]
    if not isinstance(node, ast.Call) or isinstance(place.parent, ast.Expr):
        return None
    if name in ("copy", "clone") and isinstance(node.func, ast.Attribute) and not node.args:
        return node.func.value
    if len(node.args) != 1 or isinstance(node.args[0], ast.Starred):
        return None
    if name == "deepcopy" or dotted_name(node.func) in ("copy", "copy.copy", "np.copy"):
        return node.args[0]
    # Handed straight to a function, `list(x)` is more often a conversion than a copy.
    is_kept = place.field in ("value", "iter") and not isinstance(place.parent, ast.Subscript)
    if dotted_name(node.func) in ("list", "dict") and is_kept and not node.keywords:
        return node.args[0] if isinstance(node.args[0], _Reference) else None
    return None


def _parameters(place: Place) -> dict[str, bool]:
    """The enclosing function's parameters, and whether each is declared as a boolean."""
    if not place.function:
        return {}
    arguments = place.function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    missing = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*missing, *arguments.defaults, *arguments.kw_defaults]
    return {
        parameter.arg: is_constant(default, True, False)
        or (parameter.annotation is not None and dotted_name(parameter.annotation) == "bool")
        for parameter, default in zip([*positional, *arguments.kwonlyargs], defaults, strict=True)
    }


def _is_flag(place: Place, call: ast.Call) -> bool:
    name = dotted_name(place.node)
    if _parameters(place).get(name):
        return True
    is_alone = len(call.args) == 1
    if is_alone and called_name(call).startswith("set_") and _FLAG.fullmatch(called_name(call)[4:]):
        return True
    # Beside an `a`, a `b` is just a second value.
    if name == "b":
        return is_alone and "a" not in _parameters(place)
    return bool(_FLAG.fullmatch(name.rpartition(".")[2]))
