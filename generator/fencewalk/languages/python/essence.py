"""What Python code does, as text that is blind to how the code was written."""

import ast
import copy
import re
from collections.abc import Callable, Mapping

from fencewalk.languages.python.formatting import text_parts
from fencewalk.languages.python.mutate.place import Function, called_name
from fencewalk.languages.python.source import last_name

_SPELLING = ("ctx", "kind", "type_comment", "type_params", "simple")
# Where a library reads annotations, to check or convert values.
_TYPED_CLASS = re.compile(r"\w*(Model|Schema|Settings|Struct|Base)")
_TYPED_FUNCTION = re.compile(r"get|post|put|patch|delete|command|register|validate_\w+|beartype")


def essence(
    value: object,
    *,
    typed: bool = False,
    renamed: Mapping[str, str] | None = None,
    within: str = "",
    skip: Callable[[ast.AST], bool] = lambda node: False,
) -> str:
    """Blind to docstrings, casts, the way a string is formatted and, unless `typed`, types.

    `within` is the class around the code, which `super` need not be told.
    """

    def dump(value: object, typed: bool) -> str:
        if isinstance(value, list | tuple):
            return "[" + ",".join(filter(None, (dump(one, typed) for one in value))) + "]"
        if not isinstance(value, ast.AST):
            # `repr` refuses a very long integer.
            return hex(value) if type(value) is int else repr(value)
        if skip(value) or is_filler(value):
            return ""
        if isinstance(value, ast.Name):
            return (renamed or {}).get(value.id, value.id)
        if isinstance(value, ast.Call) and called_name(value) == "cast" and _is_typing_cast(value):
            return dump(value.args[1], typed)
        match value:
            case ast.Call(ast.Name("super"), [ast.Name(owner), ast.Name("self")]) if (
                owner == within
            ):
                return dump(ast.Call(value.func, [], []), typed)
            case ast.Raise(error, ast.expr()):  # Its cause shows only in a traceback.
                return dump(ast.Raise(error, None), typed)
            case ast.ClassDef(bases=[ast.Name("object")]):
                value = copy.copy(value)
                value.bases = []
            case ast.Call(ast.Name("range"), [ast.Constant(0), end], []):
                return dump(ast.Call(value.func, [end], []), typed)
            case ast.Call(
                ast.Name("set" | "list" as kind), [ast.GeneratorExp() | ast.ListComp() as made], []
            ):
                shape = ast.SetComp if kind == "set" else ast.ListComp
                return dump(shape(made.elt, made.generators), typed)
            case ast.Return(ast.Constant(None)):
                return dump(ast.Return(None), typed)
        if (parts := text_parts(value)) is not None:
            return f"Text{dump(parts, typed)}"
        if isinstance(value, ast.AnnAssign) and not typed:
            return f"Assign[{dump([value.target], typed)},{dump(value.value, typed)}]"
        if isinstance(value, Function | ast.ClassDef):
            typed = reads_annotations(value)
        hidden = _SPELLING if typed else (*_SPELLING, "annotation", "returns")
        fields = [held for name, held in ast.iter_fields(value) if name not in hidden]
        return type(value).__name__ + dump(fields, typed)

    return dump(value, typed)


def is_filler(node: ast.AST) -> bool:
    """A docstring, `...` or `pass`."""
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, ast.Pass)


def reads_annotations(node: ast.AST | None) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(_TYPED_CLASS.fullmatch(last_name(base)) for base in node.bases)
    marks = node.decorator_list if isinstance(node, Function) else []
    return any(_TYPED_FUNCTION.fullmatch(called_name(one) or last_name(one)) for one in marks)


def numbered_locals(function: Function) -> dict[str, str]:
    """A name for each local variable that does not depend on what it was called."""
    nodes = list(ast.walk(function))
    fixed = {node.arg for node in nodes if isinstance(node, ast.arg)}
    fixed |= {name for n in nodes if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names}
    if any(isinstance(n, ast.ClassDef) or called_name(n) in ("locals", "vars") for n in nodes):
        return {}
    stored = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    names = dict.fromkeys(name for name in stored if name not in fixed)
    return {name: f"#{number}" for number, name in enumerate(names)}


def _is_typing_cast(call: ast.Call) -> bool:
    """SQLAlchemy and ctypes have a `cast` too, which takes the value first."""
    if len(call.args) != 2:
        return False
    if isinstance(call.func, ast.Attribute):
        return last_name(call.func.value) in ("t", "typing")
    first, second = (last_name(argument) for argument in call.args)
    is_type = isinstance(call.args[0], ast.Constant) or first[:1].isupper()
    return is_type and not second[:1].isupper() and not second.startswith("c_")
