"""Takes out of a tree what is there only for a type checker or for a reader of errors."""

import ast

from fencewalk.languages.python.mutate.harmless import takes_message
from fencewalk.languages.python.mutate.place import Function, called_name, is_text
from fencewalk.languages.python.normal.trees import STORE, only_reads, walk
from fencewalk.languages.python.source import dotted_name

_MARKS = ("typing.override", "typing.final", "typing.no_type_check")
_CONTAINERS = ("dict", "list", "set", "tuple", "collections.", "typing.")
_WORDING = ("format", "join", "repr", "str", "sorted")


def undeclared(node: ast.AST) -> ast.AST:
    match node:
        case ast.Raise():  # Its cause shows only in a traceback.
            node.cause = None
        case ast.Assign(
            [ast.Name(name)],
            ast.Call(ast.Name("typing.NamedTuple") as base, [ast.Constant(same), fields], []),
        ) if name == same:
            names = [one.elts[0] for one in getattr(fields, "elts", ()) if hasattr(one, "elts")]
            body: list[ast.stmt] = [
                ast.AnnAssign(ast.Name(getattr(one, "value", ""), STORE), base, None, 1)
                for one in names
            ]
            made = ast.parse(f"class {name}: pass").body[0]
            if isinstance(made, ast.ClassDef) and body:
                made.bases, made.body = [base], body
                return made
    if isinstance(node, Function | ast.ClassDef):
        node.decorator_list = [one for one in node.decorator_list if dotted_name(one) not in _MARKS]
    if isinstance(node, ast.ClassDef):
        bases = map(_unsubscripted, node.bases)
        node.bases = [one for one in bases if dotted_name(one) not in ("typing.Generic", "object")]
    return node


def _unsubscripted(base: ast.expr) -> ast.expr:
    if isinstance(base, ast.Subscript):
        first, dot, _ = dotted_name(base.value).partition(".")
        return base.value if first + dot in _CONTAINERS else base
    return base


def unworded(node: ast.AST) -> ast.AST:
    raised = node.exc if isinstance(node, ast.Raise) else None
    if isinstance(message := raised or node, ast.Call) and (raised or takes_message(message)):
        message.args = [ast.Constant(...) if _is_prose(one) else one for one in message.args]
        message.keywords = [one for one in message.keywords if one.arg != "stacklevel"]
        for keyword in message.keywords:
            keyword.value = ast.Constant(...) if _is_prose(keyword.value) else keyword.value
    return node


def _is_prose(node: ast.expr) -> bool:
    """One word may be a code that callers go by."""
    parts = walk(node) if is_text(node) else []
    has_words = any(isinstance(one, ast.Constant) and " " in str(one.value) for one in parts)
    return has_words and all(only_reads(one) or called_name(one) in _WORDING for one in parts)
