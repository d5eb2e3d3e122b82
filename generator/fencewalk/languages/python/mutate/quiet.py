"""Code that is never mutated: no maintainer wants a test that pins it."""

import ast
import re

from fencewalk.languages.python.mutate.site import (
    Function,
    Site,
    called_name,
    is_constant,
    is_text,
    sets_only_names,
    targets_of,
)
from fencewalk.languages.python.source import dotted_name, last_name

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
    r"(.*_)?(msg|message|errmsg|help|description|doc|docstring|hint|usage|epilog|metavar)",
    re.IGNORECASE,
)
_TUNING_NAME = re.compile(
    r"(.*_)?(timeout(_.*)?|stacklevel|maxsize|buffering|(buf|buffer|chunk|block|cache|pool)_?size"
    r"|max_workers|poll_interval|log_?level)",
    re.IGNORECASE,
)
_STAMP_NAME = re.compile(
    r"__(\w*version\w*|author\w*|copyright|licen[cs]e|credits|e?mail|date|url|title|description"
    r"|maintainer|status|all|slots|doc|docformat|tracebackhide)__"
)
_VERSION_NAME = re.compile(r"_*(version(_info|_tuple|_string)?|release|major|minor|micro|patch)")
_ENVIRONMENT = frozenset({"sys.version_info", "sys.platform", "os.name", "platform.system"})
_UNREACHABLE = ("NotImplementedError", "AssertionError")
_JUMPS = (ast.Return, ast.Raise, ast.Continue, ast.Break)


def is_quiet(site: Site) -> bool:
    """Whether to pass over a node and all that is inside it."""
    node = site.node
    if site.field in ("annotation", "returns", "type_params", "pattern", "bases", "cause"):
        return True
    if _prints_the_result(site):
        return False
    if isinstance(node, ast.stmt):
        return _is_quiet_statement(site, node) or _never_runs(site)
    if isinstance(node, ast.keyword):
        return _is_quiet_value(node.arg or "", node.value) or _is_message_part(site)
    if isinstance(site.parent, ast.arguments) and isinstance(node, ast.expr):
        return _is_quiet_value(_parameter_of(site, site.parent), node)
    if isinstance(site.parent, ast.Dict) and site.field == "values":
        key = site.parent.keys[site.index]
        if isinstance(key, ast.Constant) and _is_quiet_value(str(key.value), node):
            return True
    if site.field == "test" and asks_environment(node):
        return True
    if site.field == "args" and site.index == 0 and called_name(site.parent) == "cast":
        return True
    return _is_quiet_call(node) or _is_message_part(site)


def _prints_the_result(site: Site) -> bool:
    """Where a function does nothing but compute and print, the printing is what it is for."""
    if not isinstance(site.node, ast.Expr | ast.If | ast.For | ast.Call) or not site.function:
        return False
    prints = (node for node in ast.walk(site.node) if isinstance(node, ast.Call))
    if not any(dotted_name(n.func) == "print" and "stderr" not in ast.unparse(n) for n in prints):
        return False
    return all(_is_idle(one) or sets_only_names(one) for one in site.function.body)


def does_nothing(block: list[ast.stmt]) -> bool:
    """Nothing but logging, that is."""
    return all(_is_idle(statement) for statement in block)


def _is_idle(node: ast.stmt) -> bool:
    if isinstance(node, ast.If | ast.For):
        return does_nothing(node.body) and does_nothing(node.orelse)
    if isinstance(node, ast.Expr):
        value = node.value.value if isinstance(node.value, ast.Await) else node.value
        return isinstance(value, ast.Constant) or _is_quiet_call(value)
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
        names = [last_name(target) for target in targets_of(node)]
        return all(_is_message(name, node.value) for name in names)
    return isinstance(node, ast.Pass | ast.Assert)


def _is_quiet_statement(site: Site, node: ast.stmt) -> bool:
    if isinstance(node, Function):
        return any(last_name(mark) == "overload" for mark in node.decorator_list)
    if isinstance(node, ast.If) and _is_idle(node):
        return True
    if isinstance(node, ast.Raise):
        return (called_name(node.exc) or last_name(node.exc)) in _UNREACHABLE
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return node.value is None or _is_quiet_assignment(site, node.value)
    return type(node).__name__ == "TypeAlias" or _is_idle(node)


def _is_quiet_assignment(site: Site, value: ast.expr) -> bool:
    names = [last_name(target) for target in targets_of(site.node)]
    if _is_quiet_call(value):
        return True
    if any(_STAMP_NAME.fullmatch(name) or _is_quiet_value(name, value) for name in names):
        return True
    if isinstance(site.node, ast.AnnAssign):
        is_new_alias = re.match(r"type\s+\w", site.source.segment(site.node))
        if is_new_alias or last_name(site.node.annotation) == "TypeAlias":
            return True
    if site.function:
        return False
    if isinstance(site.parent, ast.ClassDef) and _is_enum(site.parent):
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


def _is_message_part(site: Site) -> bool:
    if site.field not in ("args", "keywords") or not site.above:
        return False
    is_raised = isinstance(site.above.parent, ast.Raise)
    return is_raised or bool(_MESSAGE_CALL.fullmatch(called_name(site.parent)))


def asks_environment(test: ast.AST) -> bool:
    """One machine can run only one side of such a test."""
    names = {dotted_name(node) for node in ast.walk(test)}
    return bool(names & _ENVIRONMENT) or _fixed_truth(test) is not None


def _fixed_truth(test: ast.AST) -> bool | None:
    if isinstance(test, ast.Constant):
        return bool(test.value)
    is_main = isinstance(test, ast.Compare) and is_constant(test.comparators[0], "__main__")
    return False if is_main or last_name(test) == "TYPE_CHECKING" else None


def _never_runs(site: Site) -> bool:
    if isinstance(site.parent, ast.If | ast.While):
        truth = _fixed_truth(site.parent.test)
        if truth is not None and truth != (site.field == "body"):
            return True
    return site.function is not None and any(
        isinstance(earlier, _JUMPS) for earlier in site.siblings[: site.index]
    )


def _parameter_of(site: Site, arguments: ast.arguments) -> str:
    if site.field == "kw_defaults":
        return arguments.kwonlyargs[site.index].arg
    return [*arguments.posonlyargs, *arguments.args][site.index - len(arguments.defaults)].arg
