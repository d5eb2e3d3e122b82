"""Rules that know the edit: each shows from the code's shape that a mutant would do no harm."""

import ast
import operator
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fencewalk.languages.python.mutate.site import (
    Function,
    Site,
    called_name,
    is_constant,
    same,
    sets_only_names,
    targets_of,
)
from fencewalk.languages.python.source import dotted_name, last_name
from fencewalk.languages.survey import FAST_PATH, MEMO, SWITCH, UNUSED_DEFAULT, Excuse

# A second one of these is not as good as the first.
_HOLDS_STATE = re.compile(
    r"lock|pool|session|conn|client|queue|engine|instance|registry|uuid|random|token|time|now"
    r"|open|list|dict|set|deque|counter|next|pop|read",
    re.IGNORECASE,
)
_CACHE = re.compile(r"cache|memo(?!ry)", re.IGNORECASE)
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.In: lambda one, many: one in many, ast.NotIn: lambda one, many: one not in many,
}  # fmt: skip


def excuses(
    statements: Sequence[Site], version: tuple[int, ...], is_used_elsewhere: Callable[[str], bool]
) -> Iterator[Excuse]:
    for site in statements:
        if isinstance(site.node, ast.If):
            yield from _memo(site, site.node)
            yield from _fast_path(site, site.node)
        elif isinstance(site.node, Function):
            yield from _unused_defaults(site, site.node, is_used_elsewhere)
        if any(_is_other_branch(outer, version) for outer in site.outwards()):
            yield Excuse(*site.source.span(site.node), SWITCH)


def _memo(site: Site, guard: ast.If) -> Iterator[Excuse]:
    """A slot is filled if it is empty and then returned, or returned if full and else filled."""
    rest = site.siblings[site.index + 1 :]
    slot, is_empty = _asked_slot(guard.test)
    if guard.orelse or not rest or not slot:
        return
    only_fills = len(guard.body) == 1 and slot in map(ast.unparse, targets_of(guard.body[0]))
    if is_empty and only_fills and _CACHE.search(slot):
        yield Excuse(*site.source.span(guard.test), MEMO, holding=b"True")
    filling, giving = (guard.body, rest) if is_empty else (rest, guard.body)
    returned = giving[0].value if len(giving) == 1 and isinstance(giving[0], ast.Return) else None
    stores = [one for one in filling if slot in map(ast.unparse, targets_of(one))]
    if returned is None or ast.unparse(returned) != slot or len(stores) != 1:
        return
    value = getattr(stores[0], "value", None)
    only_computes = all(
        one is stores[0] or isinstance(one, ast.Return) or sets_only_names(one) for one in filling
    )
    calls = [called_name(n) for one in filling for n in ast.walk(one) if isinstance(n, ast.Call)]
    is_value = calls and not any(map(_HOLDS_STATE.search, [*calls, slot.rpartition(".")[2]]))
    is_table = isinstance(returned, ast.Subscript)
    if value and only_computes and (_CACHE.search(slot) or (is_value and not is_table)):
        span = site.source.span
        yield Excuse(*span(guard.test), MEMO, holding=str(is_empty).encode())
        computed = site.source.data[slice(*span(value))]
        yield Excuse(span(guard)[0], span(rest[-1])[1], MEMO, "undo", computed)
        if not is_empty:
            yield Excuse(*span(stores[0]), MEMO, "statement")
            yield Excuse(*span(guard), MEMO, "undo", b"pass")


def _asked_slot(test: ast.expr) -> tuple[str, bool]:
    """The attribute or entry that a test asks about, and whether it holds when that is empty."""
    match test:
        case ast.UnaryOp(ast.Not(), ast.Call() as call):
            return _asked_slot(call)[0], True
        case ast.Call(ast.Name("hasattr"), [owner, ast.Constant(str(name))]):
            return f"{ast.unparse(owner)}.{name}", False
        case ast.Compare(ast.Attribute() as slot, [ast.Is() | ast.IsNot() as how], [none]):
            return ast.unparse(slot) if is_constant(none, None) else "", isinstance(how, ast.Is)
        case ast.Compare(key, [ast.In() | ast.NotIn() as how], [table]):
            return ast.unparse(ast.Subscript(table, key, ast.Load())), isinstance(how, ast.NotIn)
    return "", False


def _fast_path(site: Site, guard: ast.If) -> Iterator[Excuse]:
    early, rest = guard.body[0], site.siblings[site.index + 1 :]
    if guard.orelse or not isinstance(early, ast.Return) or not isinstance(site.parent, Function):
        return
    if _gives_the_same(guard.test, early.value, rest, site.parent):
        yield Excuse(*site.source.span(guard.test), FAST_PATH, holding=b"False")
        yield Excuse(*site.source.span(guard), FAST_PATH, "undo", b"pass")


def _gives_the_same(
    test: ast.expr, early: ast.expr | None, rest: Sequence[ast.AST], function: Function
) -> bool:
    match test, rest:
        case ast.Compare(part, [ast.NotIn()], [text]), [
            ast.Return(ast.Call(ast.Attribute(owner, "replace"), [old, _]))
        ]:
            return same(text, early) and same(text, owner) and same(part, old)
    items = _known_empty(test, function)
    match rest:
        case [ast.For(iter=looped, orelse=[])]:
            return same(looped, items) and early is None
        case [ast.For(iter=looped, orelse=[]), ast.Return(late)]:
            return same(looped, items) and same(early, late)
        case [ast.Assign([name], first), ast.For(iter=looped, orelse=[]), ast.Return(late)]:
            return same(looped, items) and same(name, late) and same(early, first)
        case [ast.Return(ast.expr() as late)] if items and early:
            return _result_for_nothing(late, items) == ast.unparse(early)
    return False


def _known_empty(test: ast.expr, function: Function) -> ast.expr | None:
    """`not items` also holds for None, on which a loop fails, unless a type rules that out."""
    match test:
        case ast.Compare(ast.Call(ast.Name("len"), [items]), [ast.Eq()], [ast.Constant(0)]):
            return items
        case ast.UnaryOp(ast.Not(), ast.Name(name) as items):
            parameters = [n for n in ast.walk(function.args) if isinstance(n, ast.arg)]
            hints = [
                ast.unparse(p.annotation) for p in parameters if p.arg == name and p.annotation
            ]
            is_sized = hints and not re.search(r"None|Optional|Any|object", hints[0])
            return items if is_sized or getattr(function.args.vararg, "arg", "") == name else None
    return None


def _result_for_nothing(value: ast.expr, items: ast.expr) -> str | None:
    """What the expression gives when `items` is empty."""
    if isinstance(value, ast.ListComp | ast.DictComp | ast.GeneratorExp):
        empty = {ast.ListComp: "[]", ast.DictComp: "{}"}.get(type(value), "nothing")
        return empty if same(value.generators[0].iter, items) else None
    if not isinstance(value, ast.Call) or len(value.args) != 1 or value.keywords:
        return None
    if not (same(value.args[0], items) or _result_for_nothing(value.args[0], items)):
        return None
    results = {"sum": "0", "len": "0", "any": "False", "all": "True", "list": "[]", "sorted": "[]"}
    is_join = called_name(value) == "join" and isinstance(
        getattr(value.func, "value", 0), ast.Constant
    )
    return "''" if is_join else results.get(dotted_name(value.func))


def _unused_defaults(
    site: Site, function: Function, is_used_elsewhere: Callable[[str], bool]
) -> Iterator[Excuse]:
    name, arguments = function.name, function.args
    if not name.startswith("_") or name.endswith("__") or function.decorator_list:
        return
    if not arguments.defaults and not any(arguments.kw_defaults):
        return
    is_method = isinstance(site.parent, ast.ClassDef)
    nodes = list(ast.walk(site.source.tree))
    calls = [node for node in nodes if isinstance(node, ast.Call) and called_name(node) == name]
    mentions = sum(last_name(n) == name or is_constant(n, name) for n in nodes)
    callers = {dotted_name(call.func) for call in calls}
    if callers != {f"self.{name}" if is_method else name} or mentions > len(calls):
        return
    if any(isinstance(argument, ast.Starred) for call in calls for argument in call.args):
        return
    positional = [*arguments.posonlyargs, *arguments.args][is_method:]
    pairs = [
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    for parameter, default in pairs:
        is_always_given = all(
            parameter in positional[: len(call.args)]
            or parameter.arg in (keyword.arg for keyword in call.keywords)
            for call in calls
        )
        if default and is_always_given and not is_used_elsewhere(name):
            yield Excuse(*site.source.span(default), UNUSED_DEFAULT)


def _is_other_branch(site: Site, version: tuple[int, ...]) -> bool:
    """It runs only on another platform, or under another version of Python."""
    if not isinstance(site.parent, ast.If) or site.field == "test":
        return False
    return _holds_here(site.parent.test, version) is (site.field != "body")


def _holds_here(test: ast.expr, version: tuple[int, ...]) -> bool | None:
    known: dict[str, object] = {
        "sys.platform": sys.platform,
        "os.name": os.name,
        "platform.system()": platform.system(),
    }
    if version:
        known |= {"sys.version_info": (*version, "final"), "sys.version_info[:2]": version[:2]}
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            holds = _holds_here(inner, version)
            return None if holds is None else not holds
        case ast.BoolOp(how, values):
            deciding = isinstance(how, ast.Or)
            return deciding if deciding in [_holds_here(v, version) for v in values] else None
        case ast.Call(ast.Attribute(owner, "startswith"), [ast.Constant(str(prefix))]):
            return sys.platform.startswith(prefix) if dotted_name(owner) == "sys.platform" else None
        case ast.Compare(left, [how], [right]) if ast.unparse(left) in known:
            try:
                return _COMPARISONS[type(how)](known[ast.unparse(left)], ast.literal_eval(right))
            except (KeyError, ValueError, TypeError):
                return None
    return None
