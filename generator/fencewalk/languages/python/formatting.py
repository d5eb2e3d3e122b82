"""The pieces of a string, be it an f-string, a `"".format()` or a `"" % ()`."""

import ast
import re
import string
from collections.abc import Iterator
from itertools import count

from fencewalk.languages.python.compiler import unparse

# Literal text, or a value with its conversion and its format.
Part = str | tuple[ast.expr, str, str]
# Not `%d`, which cuts off a fraction where `{:d}` refuses one and `{}` shows it.
_PERCENT = re.compile(r"%(?:\((\w+)\))?([sr%]|\.\d+f)?")


def text_parts(node: ast.AST) -> list[Part] | None:
    """None for anything else, and for what is not understood."""
    try:
        match node:
            case ast.Constant(str(text)):
                return [text] if text else []
            case ast.JoinedStr(values):
                parts = list(map(_field, values))
            case ast.Call(ast.Attribute(ast.Constant(str(text)), "format")):
                parts = list(_format_parts(text, node))
            case ast.BinOp(ast.Constant(str(text)), ast.Mod(), right):
                parts = list(_percent_parts(text, right))
            case _:
                return None
    except (ValueError, LookupError):
        return None
    used = [call for part in parts if not isinstance(part, str) for call in _calls(part[0])]
    if not isinstance(node, ast.JoinedStr) and used != [c for c in _calls(node) if c is not node]:
        # An f-string would make the calls in another order, or more often.
        return None
    merged: list[Part] = []
    for part in filter(None, map(_plain, parts)):
        if merged and isinstance(last := merged[-1], str) and isinstance(part, str):
            merged[-1] = last + part
        else:
            merged.append(part)
    return merged


def _calls(node: ast.AST) -> list[ast.AST]:
    inner = [call for part in ast.iter_child_nodes(node) for call in _calls(part)]
    return [node, *inner] if isinstance(node, ast.Call) else inner


def _plain(part: Part) -> Part:
    match part:
        case ast.Constant(str(text)), "" | "s", "":
            return text
        case ast.Call(ast.Name("repr"), [value], []), "", "":
            return value, "r", ""
        case (ast.Call(ast.Name("str"), [value], []), "", "") | (ast.expr() as value, "s", ""):
            return value, "", ""
    return part


def _field(value: ast.expr) -> Part:
    if not isinstance(value, ast.FormattedValue):
        return str(getattr(value, "value", ""))
    form = unparse(value.format_spec)[2:-1] if value.format_spec else ""
    return value.value, chr(max(value.conversion, 0)).strip("\0"), form


def _format_parts(text: str, call: ast.Call) -> Iterator[Part]:
    given = {str(n): value for n, value in enumerate(call.args)}
    given |= {keyword.arg or "*": keyword.value for keyword in call.keywords}
    numbers, unused = count(), set(given)
    for literal, field, form, how in string.Formatter().parse(text):
        yield literal
        if field is not None:
            name, *attributes = field.split(".")
            unused.discard(name := name or str(next(numbers)))
            value = given[name]
            if "{" in (form or "") or not all(map(str.isidentifier, attributes)):
                raise ValueError(field)
            for attribute in attributes:
                value = ast.Attribute(value, attribute, ast.Load())
            yield value, how or "", form or ""
    if unused:
        raise ValueError(text)


def _percent_parts(text: str, values: ast.expr) -> Iterator[Part]:
    named: dict[object, ast.expr] = {}
    left = list(values.elts) if isinstance(values, ast.Tuple) else [values]
    if isinstance(values, ast.Dict):
        keys = [getattr(key, "value", None) for key in values.keys]
        named, left = dict(zip(keys, values.values, strict=True)), []
    pieces = _PERCENT.split(text)
    for literal, name, how in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
        yield literal
        if not how:
            raise ValueError(text)
        if how == "%":
            yield "%"
        else:
            value = named[name] if name else left.pop(0)
            yield (value, "", how) if how.endswith("f") else (value, how, "")
    yield pieces[-1]
    if left:
        raise ValueError(text)
