"""A mutant of a constant that only functions read can be tried without loading its module again."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from fencewalk.languages.interface import Mutation
from fencewalk.languages.python.source import Source, last_name
from fencewalk.languages.python.variants.functions import Definition


class Constant(NamedTuple):
    # The classes that it is in, outermost first.
    owners: list[str]
    name: str
    # Its value with the mutation.
    code: str

    @property
    def attribute(self) -> str:
        """A class mangles a name that starts with two underscores."""
        is_mangled = self.owners and self.name.startswith("__") and not self.name.endswith("__")
        return f"_{self.owners[-1].lstrip('_')}{self.name}" if is_mangled else self.name


def constant_at(source: Source, mutation: Mutation) -> Constant | None:
    """None unless it edits only the value of a constant that nothing reads as the module loads."""
    for owners, name, value in _assignments(source.tree.body, []):
        start, end = source.span(value)
        if start <= mutation.start and mutation.end <= end and not mutation.appendix:
            data = source.data
            edited = data[start : mutation.start] + mutation.replacement + data[mutation.end : end]
            is_alone = sum(last_name(one) == name for one in _named_at_load(source.tree)) == 1
            code = f"({edited.decode(source.encoding, 'replace')}\n)"
            return Constant(owners, name, code) if is_alone else None
    return None


def lines_naming(node: Definition, name: str) -> list[int]:
    named = (one for one in ast.walk(node) if isinstance(one, ast.Name | ast.Attribute))
    return sorted({one.lineno for one in named if last_name(one) == name})


def variables_at(node: Definition, lines: list[int]) -> list[tuple[int, str]]:
    names = (one for one in ast.walk(node) if isinstance(one, ast.Name) and one.lineno in lines)
    return sorted({(one.lineno, one.id) for one in names})


def _assignments(
    body: list[ast.stmt], owners: list[str]
) -> Iterator[tuple[list[str], str, ast.expr]]:
    for node in body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                yield owners, name, value
            # A metaclass or a decorator may have copied the values of any other class.
            case ast.ClassDef(name, _, [], inner, []):
                yield from _assignments(inner, [*owners, name])


def _named_at_load(node: ast.AST) -> Iterator[ast.Name | ast.Attribute]:
    if isinstance(node, ast.Name | ast.Attribute):
        yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, Definition) and isinstance(child, ast.stmt)):
            yield from _named_at_load(child)
