"""Finds the calls that a file's tests mark as known to go wrong. No offered test may pin one."""

import ast
from collections.abc import Iterator, Mapping

from fencewalk.languages.python.source import last_name
from fencewalk.languages.python.variants.code import literal
from fencewalk.languages.python.variants.functions import Definition
from fencewalk.languages.python.variants.seeds import is_table, rows_of

_MARKS = ("xfail", "expectedFailure")


def pinned_bugs(test: ast.Module, host: ast.Module) -> Iterator[str]:
    """A call that a passing test makes too is only set-up."""
    made = list(_calls_of_tests(host, is_marked=False)) if _marks(host) else []
    failing = {call for call, is_marked in made if is_marked}
    failing -= {call for call, is_marked in made if not is_marked}
    for call in sorted(failing & {call for call, _ in _calls_of_tests(test, is_marked=False)}):
        yield f"It pins `{call}`, which a test of the project marks as an expected failure."


def _calls_of_tests(
    owner: ast.Module | ast.ClassDef, *, is_marked: bool
) -> Iterator[tuple[str, bool]]:
    for node in owner.body:
        if not isinstance(node, Definition | ast.ClassDef):
            continue
        tables = [one for one in node.decorator_list if isinstance(one, ast.Call) and is_table(one)]
        fails = is_marked or any(_marks(one) for one in node.decorator_list if one not in tables)
        if isinstance(node, ast.ClassDef):
            yield from _calls_of_tests(node, is_marked=fails)
            continue
        rows = [(_marks(row), values) for table in tables for row, values in rows_of(table)]
        for row_fails, values in rows or [(False, {})]:
            yield from ((call, fails or row_fails) for call in _calls(node, values))


def _marks(node: ast.AST) -> bool:
    return any(last_name(one) in _MARKS for one in ast.walk(node))


def _calls(function: Definition, row: Mapping[str, ast.expr]) -> Iterator[str]:
    """Those whose arguments are all known, without their owner and their keywords."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    known = {last_name(one.targets[0]): one.value for one in nodes if isinstance(one, ast.Assign)}
    known = {**row, **known}
    for node in nodes:
        if isinstance(node, ast.Call):
            given = [*node.args, *(one.value for one in node.keywords)]
            values = [
                literal(known.get(one.id) if isinstance(one, ast.Name) else one) for one in given
            ]
            if values and all(values):
                yield f"{last_name(node.func)}({', '.join(repr(value) for [value] in values)})"
