"""Finds the functions that a change edits, and says what to watch in them as a script runs."""

import ast
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Mutation
from fencewalk.languages.python.essence import essence
from fencewalk.languages.python.source import Source, is_docstring, last_name, parse
from fencewalk.languages.python.variants.clues import constants, expected, names_in
from fencewalk.languages.python.variants.code import literal
from fencewalk.languages.variants import Function, Value

Definition = ast.FunctionDef | ast.AsyncFunctionDef
MAX_HELPERS = 3
_PURE_CALLS = re.compile(
    r"len|isinstance|issubclass|hasattr|callable|type|min|max|abs|int|float|str|bool|round"
    r"|lower|upper|[lr]?strip|(starts|ends)with|get|r?find|r?split|r?partition"
    r"|is(alnum|alpha|ascii|decimal|digit|identifier|lower|numeric|space|upper|nan|inf|finite)"
)
_IMPURE = (ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.Lambda, ast.comprehension)


@dataclass(frozen=True)
class Surroundings:
    """A changed function's definition, the one on the base, and its class's `__init__`."""

    node: Definition
    before: Definition | None
    constructor: Definition | None

    @functools.cached_property
    def text(self) -> str:
        return ast.unparse(self.node)


def definitions(node: ast.AST, within: str = "") -> Iterator[tuple[str, Definition]]:
    """The outermost functions, by their dotted names."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield within + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from definitions(child, f"{within}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions(child, within)


def changed_functions(file: ChangedFile, source: Source) -> dict[Function, Surroundings]:
    before: dict[str, list[Definition]] = {}
    for name, node in definitions(parse(file.before)):
        before.setdefault(name, []).append(node)
    settings = list(_settings(source.tree))
    classes = [one for one in ast.walk(source.tree) if isinstance(one, ast.ClassDef)]
    defined = dict(definitions(source.tree))
    helpers = [node for node in defined.values() if node.name.startswith("_")]
    old_lines, new_lines = (file.before or b"").splitlines(), source.data.splitlines()
    found = {}
    for name, node in definitions(source.tree):
        used = _used_settings(node, settings)
        lines = {line for one in used for line in lines_of(one)}
        edited = (lines | {one.lineno for one in classes if node in one.body}) & file.lines
        old = before.get(name, [])
        is_same = any(
            _text(one, old_lines) == _text(node, new_lines) or essence(one) == essence(node)
            for one in old
        )
        first = next((one for one in node.body if not is_docstring(one)), None)
        if first is None or (is_same and not edited):
            continue
        named = names_in(node)
        near: list[ast.stmt] = [*[one for one in helpers if one.name in named][:MAX_HELPERS]]
        near += [setting for one in near for setting in _used_settings(one, settings)]
        start, end = source.span(first)
        known = {one.arg for other in old for one in parameters(other)}
        function = Function(
            file.path,
            name,
            lines_of(node),
            Mutation(file.path, start, end, source.data[start:end], "entrance", "", name),
            frozenset(edited),
            _edited_first([node, *used], old, near),
            tuple(one.arg for one in parameters(node) if old and one.arg not in known),
            is_new=not old,
            lines_before=lines_of(old[0]) if old else range(0),
            expected=expected(node),
        )
        constructor = defined.get(f"{name.rpartition('.')[0]}.__init__")
        found[function] = Surroundings(node, old[-1] if len(old) == 1 else None, constructor)
    return found


def parameters(node: Definition) -> list[ast.arg]:
    return [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]


def defaults(node: Definition) -> dict[str, ast.expr]:
    given = node.args
    pairs = [
        *zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False),
        *zip(given.kwonlyargs, given.kw_defaults, strict=True),
    ]
    return {one.arg: default for one, default in pairs if default}


def default_at(source: Source, node: Definition, mutation: Mutation) -> str | None:
    """The parameter whose literal default it replaces with another."""
    for name, default in defaults(node).items():
        if source.span(default) == (mutation.start, mutation.end):
            other = mutation.replacement.decode(errors="replace")
            return name if literal(default) and literal(other) else None
    return None


def lines_of(node: ast.stmt) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


def _text(node: ast.stmt, lines: list[bytes]) -> list[bytes]:
    own = lines_of(node)
    return lines[own.start - 1 : own.stop - 1]


def _settings(node: ast.AST) -> Iterator[tuple[str, ast.stmt]]:
    """The assignments outside functions, by the name that they set."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Assign | ast.AnnAssign) and child.value:
            yield (
                last_name(child.targets[0] if isinstance(child, ast.Assign) else child.target),
                child,
            )
        elif not isinstance(child, Definition | ast.expr):
            yield from _settings(child)


def _used_settings(node: ast.AST, settings: list[tuple[str, ast.stmt]]) -> list[ast.stmt]:
    """Those that it names, and those that they name."""
    names = set(names_in(node))
    names |= {more for name, one in settings if name in names for more in names_in(one)}
    return [one for name, one in settings if name in names]


@functools.lru_cache(maxsize=32)
def named_in(tree: ast.Module) -> dict[str, list[ast.stmt]]:
    """A file's settings and functions, by the last part of their names."""
    found: dict[str, list[ast.stmt]] = {}
    for name, node in [*_settings(tree), *definitions(tree)]:
        found.setdefault(name.rpartition(".")[2], []).append(node)
    return found


def _edited_first(*groups: Sequence[ast.stmt]) -> tuple[Value, ...]:
    """The constants of the head, the base and the helpers. First, those of one version only."""
    now, before, near = ([one for part in group for one in constants(part)] for group in groups)
    return (*sorted([*now, *before], key=lambda one: one in now and one in before), *near)


@functools.lru_cache(maxsize=256)
def comparisons(node: Definition) -> list[tuple[int, str]]:
    """By line: a pair of the two sides, for each comparison that can safely be evaluated again."""
    found = []
    for one in ast.walk(node):
        match one:
            case ast.Compare(left, [ast.Is() | ast.IsNot()]):
                continue
            case ast.Compare(left, _, rights):
                pairs = list(zip([left, *rights], rights, strict=False))
            case ast.Call(ast.Attribute(left, "startswith" | "endswith" | "get"), [right, *_]):
                pairs = [(left, right)]
            case _:
                continue
        found += [
            (one.lineno, ast.unparse(ast.Tuple(list(pair))))
            for pair in pairs
            if all(map(is_pure, pair))
        ]
    return found


@functools.lru_cache(maxsize=512)
def infection(source: Source, node: Definition, mutation: Mutation) -> dict[str, Any]:
    """The lines at which a mutation acts, their variables, and if pure, two values that tell."""
    line = source.line_at(mutation.start)
    if name := default_at(source, node, mutation):
        first = lines_of(next(one for one in node.body if not is_docstring(one)))
        is_default = f"bool({name} == {ast.unparse(defaults(node)[name])})"
        return {"lines": [*first], "values": [is_default, "False"]}
    statements = [
        one
        for one in ast.walk(node)
        if isinstance(one, ast.stmt) and one is not node
        if source.span(one)[0] <= mutation.start and mutation.end <= source.span(one)[1]
    ]
    if not statements or mutation.family == "undo":
        start = min(line, node.end_lineno or line) - 1
        return {"lines": [*range(start, source.line_at(mutation.end) + 2)]}
    statement = min(statements, key=lambda one: source.span(one)[1] - source.span(one)[0])
    head = getattr(statement, "test", None) or getattr(statement, "iter", None)
    if head and mutation.end > source.span(head)[1] + 1:
        return {"lines": [*range(line, source.line_at(mutation.end) + 1)]}
    last = (head or statement).end_lineno or line
    names = {one.id for one in ast.walk(head or statement) if isinstance(one, ast.Name)}
    return {
        "lines": [*range(statement.lineno, last + 1)],
        "values": _values(source, statement, mutation),
        "operands": [(line, name) for name in sorted(names)],
    }


def _values(source: Source, statement: ast.stmt, mutation: Mutation) -> list[str]:
    """The widest pure expression around the mutation, without it and with it."""
    for one in ast.walk(statement):
        if not isinstance(one, ast.expr) or isinstance(getattr(one, "ctx", None), ast.Store):
            continue
        start, end = source.span(one)
        if start <= mutation.start and mutation.end <= end and is_pure(one):
            data = source.data
            edited = data[start : mutation.start] + mutation.replacement + data[mutation.end : end]
            try:
                mutated = ast.parse(f"({edited.decode(source.encoding)}\n)", mode="eval").body
            except SyntaxError:
                return []
            shape = "bool({})" if one is getattr(statement, "test", None) else "({})"
            both = [shape.format(ast.unparse(side)) for side in (one, mutated)]
            return both if is_pure(mutated) else []
    return []


def is_pure(node: ast.AST) -> bool:
    calls = [one for one in ast.walk(node) if isinstance(one, ast.Call)]
    return not any(isinstance(one, _IMPURE) for one in ast.walk(node)) and all(
        _PURE_CALLS.fullmatch(last_name(call.func)) and not _may_fetch(call) for call in calls
    )


def _may_fetch(call: ast.Call) -> bool:
    """`get` may be a queue's or a client's. A table's is mostly given a literal key."""
    key = literal(call.args[0]) if call.args and not call.keywords else []
    return last_name(call.func) == "get" and not (key and "/" not in str(key))
