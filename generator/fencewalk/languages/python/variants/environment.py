"""Runs a script with an environment variable that the changed function reads."""

import ast
import textwrap
from collections.abc import Collection, Iterator

from fencewalk.languages.python.source import dotted_name, last_name
from fencewalk.languages.python.variants.code import Code, literal
from fencewalk.languages.python.variants.functions import Definition
from fencewalk.languages.variants import Rewrite

_READERS = ("environ.get", "getenv")


def settings(code: Code, function: Definition, fixtures: Collection[str]) -> Iterator[Rewrite]:
    """With each value that the function compares the variable with, or else with "1"."""
    values: dict[str, list[str]] = {}
    for node in ast.walk(function):
        if name := _variable(node):
            values.setdefault(name, [])
        if isinstance(node, ast.Compare) and (name := _variable(node.left)):
            sides = getattr(node.comparators[0], "elts", node.comparators)
            found = [one for side in sides for one in literal(side) if isinstance(one, str)]
            values.setdefault(name, []).extend(found)
    for name, compared in values.items():
        for value in () if repr(name) in code.text else compared or ["1"]:
            edited = _with_variable(code, name, value, "monkeypatch" in fixtures)
            yield Rewrite(edited, "an environment variable", f"with {name}", 0.9, name)


def _variable(node: ast.AST) -> str:
    match node:
        case ast.Call(func, [ast.Constant(str() as name), *_]):
            return name * dotted_name(func).endswith(_READERS)
        case ast.Subscript(table, ast.Constant(str() as name), ast.Load()) | ast.Compare(
            ast.Constant(str() as name), [ast.In() | ast.NotIn()], [table]
        ):
            return name * (last_name(table) == "environ")
    return ""


def _with_variable(code: Code, name: str, value: str, has_monkeypatch: bool) -> str:
    if has_monkeypatch:
        return f"monkeypatch.setenv({name!r}, {value!r})\n{code.text}"
    header = f"with mock.patch.dict(os.environ, {{{name!r}: {value!r}}}):"
    return f"import os\nfrom unittest import mock\n{header}\n{textwrap.indent(code.text, '    ')}"
