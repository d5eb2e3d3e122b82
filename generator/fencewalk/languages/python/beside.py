"""Finds the expression that a mutation changes, so that a run can evaluate both versions of it."""

import ast
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fencewalk.languages.interface import Mutation
from fencewalk.languages.python.source import Source, is_docstring

# These words act on their whole function, whether or not their line runs.
_ACTS_UNREACHED = re.compile(rb"\b(?:yield|global|nonlocal)\b")
# No call can stand in these, or Python reads them as text.
_CLOSED_FIELDS = ("annotation", "pattern")
_TEMPLATES = ("JoinedStr", "TemplateStr")
# What `guest/fencewalk_beside.py` can evaluate without running any of the project's code.
_EVALUATED = (
    ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.Tuple, ast.List, ast.Set,
    ast.BoolOp, ast.UnaryOp, ast.BinOp, ast.Compare, ast.IfExp, ast.Call,
    ast.Load, ast.boolop, ast.unaryop, ast.operator, ast.cmpop,
)  # fmt: skip
_LONGEST = 2000

# An expression, its mutated version, and whether only their truth is used.
Pair = tuple[str, str, bool]


@dataclass(frozen=True)
class Contrast:
    """A mutation does nothing unless the expression at these bytes is evaluated.

    Even then it does nothing if one of `pairs` has equal values. They are that expression and
    those around it, from the inside out.
    """

    start: int
    end: int
    pairs: tuple[Pair, ...]


@dataclass(frozen=True)
class _Step:
    old: ast.AST
    new: ast.AST
    is_truth: bool = False


def acts_unreached(source: bytes, mutation: Mutation) -> bool:
    old = source[mutation.start : mutation.end]
    return bool(_ACTS_UNREACHED.search(old + b" " + mutation.replacement))


def contrast_of(source: Source, mutation: Mutation) -> Contrast | None:
    """None unless the mutation comes down to another value for one expression."""
    if mutation.appendix or acts_unreached(source.data, mutation):
        return None
    try:
        steps = _path_to_edit(source, mutation)
        while steps and not _can_be_marked(steps):
            steps.pop()
        if not steps:
            return None
        levels = itertools.takewhile(_can_be_evaluated, reversed(steps))
        pairs = [
            (ast.unparse(one.old), ast.unparse(one.new), one.is_truth)
            for one in levels
            if _stands_alone(one.old)
        ]
    except (SyntaxError, ValueError, RecursionError):
        return None
    short = itertools.takewhile(lambda pair: len(pair[0]) < _LONGEST, pairs)
    return Contrast(*source.span(steps[-1].old), tuple(short))


def _path_to_edit(source: Source, mutation: Mutation) -> list[_Step]:
    """From the innermost statement that differs, down to the least node that holds the edit."""
    old = source.data[mutation.start : mutation.end]
    start = mutation.start + len(old) - len(old.lstrip())
    statement = _statement_around(source, source.tree, start, start + len(old.strip()))
    if not statement or not old.strip():
        return []
    edited = _edited(source, statement, mutation)
    if all(isinstance(one, ast.Pass) for one in edited) and _is_lone_if(statement):
        assert isinstance(statement, ast.If)
        edited = [ast.If(ast.Constant(False), statement.body, [])]
    if len(edited) != 1:
        return []
    steps = [_Step(statement, edited[0])]
    while inner := _only_difference(steps[-1]):
        steps = [inner] if isinstance(inner.old, ast.stmt) else [*steps, inner]
    return steps


def _is_lone_if(statement: ast.stmt) -> bool:
    """Taking it out is making its condition false, and leaves every name in its scope."""
    parts = ast.walk(statement)
    binds = any(isinstance(one, ast.Name) and not isinstance(one.ctx, ast.Load) for one in parts)
    return isinstance(statement, ast.If) and not statement.orelse and not binds


def _statement_around(source: Source, node: ast.AST, start: int, end: int) -> ast.stmt | None:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            first, last = source.span(child)
            if first <= start and end <= last:
                return _statement_around(source, child, start, end) or child
        elif not isinstance(child, ast.expr) and (
            found := _statement_around(source, child, start, end)
        ):
            return found
    return None


def _edited(source: Source, statement: ast.stmt, mutation: Mutation) -> list[ast.stmt]:
    """What stands in the statement's place. Only that is parsed, as the file may be large."""
    data, (first, last) = source.data, source.span(statement)
    margin = data[data.rfind(b"\n", 0, first) + 1 : first]
    start = min(first - len(margin) * margin.isspace(), mutation.start)
    text = data[start : mutation.start] + mutation.replacement + data[mutation.end : last]
    if data.startswith(b"elif", first):
        text, count = re.subn(rb"^(\s*)elif\b", rb"\1if", text)
        if not count:
            raise SyntaxError("no longer a branch of its `if`")
    if not margin.isspace():
        return ast.parse(text.decode(source.encoding)).body
    [block] = ast.parse(f"if 1:\n{margin.decode()}pass\n{text.decode(source.encoding)}").body
    assert isinstance(block, ast.If)
    return block.body[1:]


def _only_difference(step: _Step) -> _Step | None:
    old, new = step.old, step.new
    if type(old) is not type(new) or type(old).__name__ in _TEMPLATES:
        return None
    differing = list(itertools.islice(_differences(old, new), 2))
    if len(differing) != 1:
        return None
    field, one, other = differing[0]
    if field in _CLOSED_FIELDS or not (isinstance(one, ast.AST) and isinstance(other, ast.AST)):
        return None
    is_negated = isinstance(old, ast.UnaryOp) and isinstance(old.op, ast.Not)
    is_operand = isinstance(old, ast.BoolOp) and step.is_truth
    return _Step(one, other, field in ("test", "ifs", "guard") or is_negated or is_operand)


def _differences(old: ast.AST, new: ast.AST) -> Iterator[tuple[str, object, object]]:
    for field, one in ast.iter_fields(old):
        other = getattr(new, field, None)
        if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            pairs = list(zip(one, other, strict=True))
        else:
            pairs = [(one, other)]
        yield from ((field, a, b) for a, b in pairs if _dump(a) != _dump(b))


def _dump(value: object) -> str:
    return ast.dump(value) if isinstance(value, ast.AST) else repr(value)


def _can_be_marked(steps: list[_Step]) -> bool:
    """Whether `(marker() or (it))` can stand in the place of the last node, and mean the same."""
    statement, node = steps[0].old, steps[-1].old
    is_declaration = hasattr(statement, "decorator_list") or type(statement).__name__ == "TypeAlias"
    binds = any(isinstance(part, ast.NamedExpr) for part in ast.walk(node))
    return _stands_alone(node) and not (is_declaration or is_docstring(statement) or binds)


def _stands_alone(node: ast.AST) -> bool:
    parts = node.elts if isinstance(node, ast.Tuple) else [node]
    return (
        isinstance(node, ast.expr)
        and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        and not any(isinstance(part, ast.Slice | ast.Starred) for part in parts)
    )


def _can_be_evaluated(step: _Step) -> bool:
    """A name that only the mutant uses might be out of the frame's sight."""
    old, new = (list(ast.walk(node)) for node in (step.old, step.new))
    names = [{one.id for one in parts if isinstance(one, ast.Name)} for parts in (old, new)]
    return names[1] <= names[0] and all(isinstance(one, _EVALUATED) for one in [*old, *new])
