"""Finds the code in which a mistake would do no harm, or that no maintainer wants pinned."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache

from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.mutate.place import (
    JUMPS,
    Function,
    Place,
    called_name,
    is_constant,
    is_text,
    same,
    sets_only_names,
    targets_of,
)
from fencewalk.languages.python.mutate.switches import ENVIRONMENT
from fencewalk.languages.python.source import dotted_name, last_name
from fencewalk.languages.survey import FAST_PATH, MEMO, UNUSED_DEFAULT, Excuse

_LOG_METHOD = re.compile(
    r"debug|info|warn|warning|error|exception|critical|fatal|log|trace|success"
)
_LOGGER = re.compile(r"(.*_)?(log|logs|logging|tracer)|.*logger", re.IGNORECASE)
_LOG_FUNCTION = re.compile(r"_*(print|pprint|print_exc|debug|getLogger|get_logger|log_\w+|_log)")
_TYPING_CALLS = frozenset(
    {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypedDict", "NamedTuple", "namedtuple"}
    | {"assert_never", "assert_type", "reveal_type"}
)
_TUNING_CALLS = frozenset({"sleep", "lru_cache", "settimeout", "set_default_timeout"})
_MESSAGE_CALL = re.compile(
    r"\w*(Error|Exception|Warning)|_*(warn\w*|deprecat\w*|n?gettext\w*|s?echo|fail|abort|error)|_"
)
_MESSAGE_NAME = re.compile(
    r"(.*_)?(msg|message|errmsg|help|description|doc|docstring|hint|question|usage|epilog|metavar)",
    re.IGNORECASE,
)
_TUNING_NAME = re.compile(
    r"(.*_)?(timeout(_.*)?|stacklevel|maxsize|buffering|(buf|buffer|chunk|block|cache|pool)_?size"
    r"|max_workers|poll_interval|log_?level|verbose)",
    re.IGNORECASE,
)
_STAMP_NAME = re.compile(
    r"__(\w*version\w*|author\w*|copyright|licen[cs]e|credits|e?mail|date|url|title|description"
    r"|maintainer|build|status|all|slots|doc|docformat|tracebackhide)__"
)
_VERSION_NAME = re.compile(
    r"_*((app_|package_)?version(_info|_tuple|_string|_json)?|release|major|minor|micro|patch)"
)
_UNREACHABLE = ("NotImplementedError", "AssertionError")
# A second one of these is not as good as the first.
_HOLDS_STATE = re.compile(
    r"lock|pool|session|conn|client|queue|engine|instance|registry|uuid|random|token|time|now"
    r"|open|list|dict|set|deque|counter|next|pop|read",
    re.IGNORECASE,
)
_CACHE = re.compile(r"cache|memo(?!ry)", re.IGNORECASE)


def is_quiet(place: Place) -> bool:
    """Whether to pass over a node and all that is inside it."""
    node = place.node
    if place.field in ("annotation", "returns", "type_params", "pattern", "bases", "cause"):
        return True
    if _prints_the_result(place):
        return False
    if isinstance(node, ast.stmt):
        return _is_quiet_statement(place, node) or _never_runs(place)
    if isinstance(node, ast.keyword):
        return _is_quiet_value(node.arg or "", node.value) or _is_message_part(place)
    if isinstance(place.parent, ast.arguments) and isinstance(node, ast.expr):
        return _is_quiet_value(_parameter_of(place, place.parent), node)
    if isinstance(place.parent, ast.Dict) and place.field == "values":
        key = place.parent.keys[place.index]
        if isinstance(key, ast.Constant) and _is_quiet_value(str(key.value), node):
            return True
    if place.field == "test" and asks_environment(node):
        return True
    if place.field == "args" and place.index == 0 and called_name(place.parent) == "cast":
        return True
    return _is_quiet_call(node) or _is_message_part(place)


def _prints_the_result(place: Place) -> bool:
    """Where a function does nothing but compute and print, the printing is what it is for."""
    if not isinstance(place.node, ast.Expr | ast.If | ast.For | ast.Call) or not place.function:
        return False
    prints = (node for node in ast.walk(place.node) if isinstance(node, ast.Call))
    if not any(dotted_name(n.func) == "print" and "stderr" not in unparse(n) for n in prints):
        return False
    return all(_is_idle(one) or sets_only_names(one) for one in place.function.body)


def does_nothing(block: list[ast.stmt], wording: Collection[str] = ()) -> bool:
    """Nothing but logging, or setting messages and the variables in `wording`."""
    return all(_is_idle(statement, wording) for statement in block)


def _is_idle(node: ast.stmt, wording: Collection[str] = ()) -> bool:
    if isinstance(node, ast.If | ast.For):
        return does_nothing([*node.body, *node.orelse], wording)
    if isinstance(node, ast.Expr):
        value = node.value.value if isinstance(node.value, ast.Await) else node.value
        return isinstance(value, ast.Constant) or _is_quiet_call(value)
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
        if is_text(node.value) and all(dotted_name(one) in wording for one in targets_of(node)):
            return True
        return all(_is_message(last_name(one), node.value) for one in targets_of(node))
    return isinstance(node, ast.Pass | ast.Assert)


def _is_quiet_statement(place: Place, node: ast.stmt) -> bool:
    if isinstance(node, Function):
        return any(last_name(mark) == "overload" for mark in node.decorator_list)
    may_word = isinstance(node, ast.If) or sets_only_names(node)
    if may_word and _is_idle(node, _only_raised(place.function)):
        return True
    if isinstance(node, ast.Raise):
        return (called_name(node.exc) or last_name(node.exc)) in _UNREACHABLE
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return node.value is None or _is_quiet_assignment(place, node.value)
    return type(node).__name__ == "TypeAlias" or _is_idle(node)


@lru_cache(maxsize=8)
def _only_raised(function: Function | None) -> set[str]:
    """The variables that are read only as the message of an error, whatever they are called."""
    nodes = list(ast.walk(function)) if function else []
    errors = [one.exc for one in nodes if isinstance(one, ast.Raise)]
    messages = {part for one in errors if isinstance(one, ast.Call) for part in one.args[:1]}
    reads = [one for one in nodes if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Load)]
    return {one.id for one in reads} - {one.id for one in reads if one not in messages}


def _is_quiet_assignment(place: Place, value: ast.expr) -> bool:
    names = [last_name(target) for target in targets_of(place.node)]
    if _is_quiet_call(value):
        return True
    if any(_STAMP_NAME.fullmatch(name) or _is_quiet_value(name, value) for name in names):
        return True
    if isinstance(place.node, ast.AnnAssign) and last_name(place.node.annotation) == "TypeAlias":
        return True
    if place.function:
        return False
    if isinstance(place.parent, ast.ClassDef) and _is_enum(place.parent):
        return called_name(value) == "auto" or isinstance(getattr(value, "value", None), int)
    is_alias = isinstance(value, ast.Subscript | ast.BinOp | ast.Name | ast.Attribute)
    return any(
        _VERSION_NAME.fullmatch(name.lower())
        or name == "TYPE_CHECKING"
        or (is_alias and re.fullmatch(r"_*[A-Z]\w*[a-z]\w*", name))
        for name in names
    )


def _is_enum(node: ast.ClassDef) -> bool:
    return any(last_name(base) in ("Enum", "Flag") for base in node.bases)


def _is_quiet_value(name: str, value: ast.AST) -> bool:
    if _TUNING_NAME.fullmatch(name):
        return not any(isinstance(n, ast.Name) for n in ast.walk(value)) or name == "stacklevel"
    return _is_message(name, value) or (name == "encoding" and is_text(value))


def _is_message(name: str, value: ast.AST) -> bool:
    if not _MESSAGE_NAME.fullmatch(name):
        return False
    if last_name(value) == "__doc__":
        return True
    options = [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]
    return any(is_text(part) or called_name(part) in ("_", "format", "dedent") for part in options)


def _is_quiet_call(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = called_name(node)
    if name in _TYPING_CALLS or name in _TUNING_CALLS or _LOG_FUNCTION.fullmatch(name):
        # `log_softmax(x)` is arithmetic.
        return not name.startswith("log_") or any(map(is_text, node.args))
    if not isinstance(node.func, ast.Attribute):
        return name == "log" and any(map(is_text, node.args))
    owner = node.func.value
    if dotted_name(node.func) == "sys.stderr.write":
        return True
    if _LOG_METHOD.fullmatch(name) or name in ("isEnabledFor", "setLevel", "basicConfig"):
        by_name = any(_LOGGER.fullmatch(last_name(part)) for part in ast.walk(owner))
        chatty = name in ("debug", "info", "log") and any(map(is_text, node.args))
        return by_name or chatty
    return False


def _is_message_part(place: Place) -> bool:
    if place.field not in ("args", "keywords") or not place.above:
        return False
    is_raised = isinstance(place.above.parent, ast.Raise)
    return is_raised or takes_message(place.parent)


def takes_message(call: ast.AST | None) -> bool:
    return bool(_MESSAGE_CALL.fullmatch(called_name(call)))


def asks_environment(test: ast.AST) -> bool:
    """One machine can run only one side of such a test."""
    names = {dotted_name(node) for node in ast.walk(test)}
    return bool(names & ENVIRONMENT) or _fixed_truth(test) is not None


def _fixed_truth(test: ast.AST) -> bool | None:
    if isinstance(test, ast.Constant):
        return bool(test.value)
    is_main = isinstance(test, ast.Compare) and is_constant(test.comparators[0], "__main__")
    return False if is_main or last_name(test) == "TYPE_CHECKING" else None


def _never_runs(place: Place) -> bool:
    if isinstance(place.parent, ast.If | ast.While):
        truth = _fixed_truth(place.parent.test)
        if truth is not None and truth != (place.field == "body"):
            return True
    return place.function is not None and any(
        isinstance(earlier, JUMPS) for earlier in place.siblings[: place.index]
    )


def _parameter_of(place: Place, arguments: ast.arguments) -> str:
    if place.field == "kw_defaults":
        return arguments.kwonlyargs[place.index].arg
    return [*arguments.posonlyargs, *arguments.args][place.index - len(arguments.defaults)].arg


def excuses(
    statements: Sequence[Place], is_used_elsewhere: Callable[[str], bool]
) -> Iterator[Excuse]:
    for place in statements:
        if isinstance(place.node, ast.If):
            yield from _memo(place, place.node)
            yield from _fast_path(place, place.node)
        elif isinstance(place.node, Function):
            yield from _unused_defaults(place, place.node, is_used_elsewhere)
            yield from _cached(place, place.node)


def _memo(place: Place, guard: ast.If) -> Iterator[Excuse]:
    """A slot is filled if it is empty and then returned, or returned if full and else filled."""
    rest = place.siblings[place.index + 1 :]
    slot, is_empty = _asked_slot(guard.test)
    if guard.orelse or not rest or not slot:
        return
    only_fills = len(guard.body) == 1 and slot in map(unparse, targets_of(guard.body[0]))
    if is_empty and only_fills and _CACHE.search(slot):
        yield Excuse(*place.source.span(guard.test), MEMO, holding=b"True")
    filling, giving = (guard.body, rest) if is_empty else (rest, guard.body)
    returned = giving[0].value if len(giving) == 1 and isinstance(giving[0], ast.Return) else None
    stores = [one for one in filling if slot in map(unparse, targets_of(one))]
    if returned is None or unparse(returned) != slot or len(stores) != 1:
        return
    value = getattr(stores[0], "value", None)
    only_computes = all(
        one is stores[0] or isinstance(one, ast.Return) or sets_only_names(one) for one in filling
    )
    calls = [called_name(n) for one in filling for n in ast.walk(one) if isinstance(n, ast.Call)]
    is_value = calls and not any(map(_HOLDS_STATE.search, [*calls, slot.rpartition(".")[2]]))
    is_table = isinstance(returned, ast.Subscript)
    if value and only_computes and (_CACHE.search(slot) or (is_value and not is_table)):
        span = place.source.span
        yield Excuse(*span(guard.test), MEMO, holding=str(is_empty).encode())
        computed = place.source.data[slice(*span(value))]
        yield Excuse(span(guard)[0], span(rest[-1])[1], MEMO, "undo", computed)
        if not is_empty:
            yield Excuse(*span(stores[0]), MEMO, "statement")
            yield Excuse(*span(guard), MEMO, "undo", b"pass")


def _cached(place: Place, function: Function) -> Iterator[Excuse]:
    """An undo that leaves all of a header but the cache above it."""
    names = [called_name(mark) or last_name(mark) for mark in function.decorator_list]
    if names in (["lru_cache"], ["cache"]):
        source = place.source
        start, end = source.span(function)[0], source.start_of(function.body[0])
        yield Excuse(source.start_of(function), end, MEMO, "undo", source.data[start:end].rstrip())


def _asked_slot(test: ast.expr) -> tuple[str, bool]:
    """The attribute or entry that a test asks about, and whether it holds when that is empty."""
    match test:
        case ast.UnaryOp(ast.Not(), ast.Call() as call):
            return _asked_slot(call)[0], True
        case ast.Call(ast.Name("hasattr"), [owner, ast.Constant(str(name))]):
            return f"{unparse(owner)}.{name}", False
        case ast.Compare(ast.Attribute() as slot, [ast.Is() | ast.IsNot() as how], [none]):
            return unparse(slot) if is_constant(none, None) else "", isinstance(how, ast.Is)
        case ast.Compare(key, [ast.In() | ast.NotIn() as how], [table]):
            return unparse(ast.Subscript(table, key, ast.Load())), isinstance(how, ast.NotIn)
    return "", False


def _fast_path(place: Place, guard: ast.If) -> Iterator[Excuse]:
    early, rest = guard.body[0], place.siblings[place.index + 1 :]
    if guard.orelse or not isinstance(early, ast.Return) or not isinstance(place.parent, Function):
        return
    if _gives_the_same(guard.test, early.value, rest, place.parent):
        yield Excuse(*place.source.span(guard.test), FAST_PATH, holding=b"False")
        yield Excuse(*place.source.span(guard), FAST_PATH, "undo", b"pass")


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
            return _result_for_nothing(late, items) == unparse(early)
    return False


def _known_empty(test: ast.expr, function: Function) -> ast.expr | None:
    """`not items` also holds for None, on which a loop fails, unless a type rules that out."""
    match test:
        case ast.Compare(ast.Call(ast.Name("len"), [items]), [ast.Eq()], [ast.Constant(0)]):
            return items
        case ast.UnaryOp(ast.Not(), ast.Name(name) as items):
            parameters = [n for n in ast.walk(function.args) if isinstance(n, ast.arg)]
            hints = [unparse(p.annotation) for p in parameters if p.arg == name and p.annotation]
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
    place: Place, function: Function, is_used_elsewhere: Callable[[str], bool]
) -> Iterator[Excuse]:
    name, arguments = function.name, function.args
    if not name.startswith("_") or name.endswith("__") or function.decorator_list:
        return
    if not arguments.defaults and not any(arguments.kw_defaults):
        return
    is_method = isinstance(place.parent, ast.ClassDef)
    nodes = list(ast.walk(place.source.tree))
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
            yield Excuse(*place.source.span(default), UNUSED_DEFAULT)
