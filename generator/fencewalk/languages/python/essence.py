"""What Python code does, as text that is blind to how the code was written."""

import ast
import copy
import re
import string
from collections.abc import Callable, Mapping

from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.mutate.place import Function, called_name
from fencewalk.languages.python.source import last_name

_SPELLING = ("ctx", "kind", "type_comment", "type_params", "simple")
# Where a library reads annotations, to check or convert values.
_TYPED_CLASS = re.compile(r"\w*(Model|Schema|Settings|Struct|Base)")
_TYPED_FUNCTION = re.compile(r"get|post|put|patch|delete|command|register|validate_\w+|beartype")
_Part = str | tuple[ast.expr, str, str]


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
        if (parts := _formatted(value)) is not None:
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


def _formatted(node: ast.AST) -> list[_Part] | None:
    """The pieces of an f-string, of `"".format()` or of `"" % ()`. None for anything else."""
    parts: list[_Part] = []
    match node:
        case ast.Constant(value=str(text)):
            parts = [text]
        case ast.JoinedStr(values=values):
            for value in values:
                if isinstance(value, ast.FormattedValue):
                    spec = unparse(value.format_spec)[2:-1] if value.format_spec else ""
                    parts.append((value.value, chr(max(value.conversion, 0)).strip("\0"), spec))
                else:
                    parts.append(str(getattr(value, "value", "")))
        case ast.Call(func=ast.Attribute(ast.Constant(str(text)), "format"), args=args):
            given = {str(n): arg for n, arg in enumerate(args)}
            given |= {keyword.arg or "*": keyword.value for keyword in node.keywords}
            try:
                for number, (literal, name, form, how) in enumerate(string.Formatter().parse(text)):
                    parts.append(literal)
                    if name is not None:
                        parts.append((given[name or str(number)], how or "", form or ""))
            except (ValueError, KeyError):
                return None
        case ast.BinOp(ast.Constant(str(text)), ast.Mod(), right):
            operands = right.elts if isinstance(right, ast.Tuple) else [right]
            pieces = re.split(r"%([sr])", text)
            if len(pieces) != 2 * len(operands) + 1 or "%" in "".join(pieces):
                return None
            for literal, how, operand in zip(pieces[::2], pieces[1::2], operands, strict=False):
                parts += [literal, (operand, how, "")]
            parts.append(pieces[-1])
        case _:
            return None
    plain = [(p[0], "", "") if isinstance(p, tuple) and p[1:] == ("s", "") else p for p in parts]
    return [part for part in plain if part]
