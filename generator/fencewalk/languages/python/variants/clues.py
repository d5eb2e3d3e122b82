"""Reads from the code which values matter to it."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from fencewalk.languages.interface import Mutation
from fencewalk.languages.python.source import Source, dotted_name, is_docstring, last_name, parse
from fencewalk.languages.python.variants.code import literal
from fencewalk.languages.variants import Pattern, Value, distinctive

# How many steps of names are followed from a mutated statement to what it uses.
DEPTH = 3
MAX_DOCUMENTED = 6
_SENTENCE_END = re.compile(r"(?<=\w\.)\s|\n\s*(?:\n|(?=:|>>>|\w+ ?[:(]))")
_QUOTED_WORD = re.compile(r"""(?<!\w)["']([A-Za-z][\w-]{0,20})["']""")
_REGEX_CALLS = re.compile(r"compile|match|search|fullmatch|subn?|findall|finditer|split")


@functools.lru_cache(maxsize=512)
def names_in(node: ast.AST) -> frozenset[str]:
    named = (one for one in ast.walk(node) if isinstance(one, ast.Name | ast.Attribute))
    return frozenset(map(last_name, named))


def constants(node: ast.AST) -> Iterator[Value]:
    """Not those of messages and annotations."""
    if isinstance(node, ast.Raise | ast.arg | ast.JoinedStr) or is_docstring(node):
        return
    match node:
        case ast.Call(
            ast.Attribute(ast.Name("re"), call), [ast.Constant(str() | bytes() as text), *_]
        ) if _REGEX_CALLS.fullmatch(call):
            yield Pattern(text.decode("latin-1") if isinstance(text, bytes) else text)
        case ast.Call(func) if re.search(r"log|warn", dotted_name(func), re.IGNORECASE):
            return
        case ast.Constant():
            yield from literal(node)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from constants(child)


def clues(
    source: Source, mutation: Mutation, defined: Mapping[str, Sequence[ast.stmt]]
) -> list[Value]:
    """What only one of the two versions has; then what its statement and its guards mention.

    Last, what they use by name. `defined` are the file's settings and functions.
    """
    blocks = list(_around(source, source.tree, mutation))
    if not blocks:
        return []
    start, end = source.span(blocks[0])
    edited = source.data[start : mutation.start] + mutation.replacement
    edited += source.data[mutation.end : end]
    # In a block, so that its lines may keep their indentation.
    opening = b"if 1:\n" + source.data[source.line_span(source.line_at(start))[0] : start]
    twin = parse(opening * bool(blocks[0].col_offset) + edited)
    now, then = list(constants(blocks[0])), list(constants(twin))[bool(blocks[0].col_offset) :]
    # A table within a function is more often a result than something to look up.
    keys = row_keys(source, blocks[0], mutation) if len(blocks) == 1 else []
    found = [*keys, *distinctive(mutation, now, then)]
    near: list[ast.AST] = [getattr(blocks[-1], "test", blocks[-1])]
    near += [one.test for one in blocks[-2::-1] if isinstance(one, ast.If | ast.While)]
    followed: set[str] = set()
    for _ in range(DEPTH + 1):
        found += [one for node in near for one in constants(node)]
        names = sorted({name for node in near for name in names_in(node)} - followed)
        followed.update(names)
        near = [node for name in names for node in defined.get(name, ())]
    return found


def row_keys(source: Source, node: ast.AST, mutation: Mutation) -> list[str]:
    """Where it edits a row of a table: the words by which a caller gets to that row."""
    return [
        key.value
        for table in ast.walk(node)
        if isinstance(table, ast.Dict)
        for key, value in zip(table.keys, table.values, strict=True)
        if isinstance(key, ast.Constant) and isinstance(key.value, str)
        if source.span(key)[0] < mutation.end and mutation.start < source.span(value)[1]
    ]


def _around(source: Source, node: ast.AST, mutation: Mutation) -> Iterator[ast.stmt]:
    """The statements that hold it, the outermost first; but no class."""
    for one in ast.iter_child_nodes(node):
        if isinstance(one, ast.ExceptHandler | ast.match_case):
            yield from _around(source, one, mutation)
        elif isinstance(one, ast.stmt):
            start, end = source.span(one)
            if start <= mutation.start and mutation.end <= end:
                yield from () if isinstance(one, ast.ClassDef) else (one,)
                yield from _around(source, one, mutation)


def expected(node: ast.AST) -> dict[str, tuple[Value, ...]]:
    """By a variable's or an attribute's name: the values that it is compared or documented with."""
    found: dict[str, list[Value]] = defaultdict(list)
    for one in ast.walk(node):
        match one:
            case ast.Compare(
                left,
                [ast.In() | ast.NotIn()],
                [ast.Tuple(items) | ast.List(items) | ast.Set(items)],
            ):
                found[last_name(left).lstrip("_")] += [v for item in items for v in literal(item)]
            case ast.Compare(left, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq()], [right]):
                found[last_name(left).lstrip("_")] += literal(right)
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        names = [one.arg for one in ast.walk(node.args) if isinstance(one, ast.arg)]
        sentences = _SENTENCE_END.split(ast.get_docstring(node) or "")
        for name in names:
            found[name] += _documented(name, sentences)
        if any(last_name(mark) == "setter" for mark in node.decorator_list):
            found[node.name] += found[names[-1]]
    return {name: tuple(values) for name, values in found.items() if name and values}


def _documented(name: str, sentences: Sequence[str]) -> list[Value]:
    """The words in quotes, in the sentences that speak of a parameter."""
    own = [one for one in sentences if name in re.findall(r"\w+", one) and ">>>" not in one]
    words = (word for one in own for word in _QUOTED_WORD.findall(one))
    return [*dict.fromkeys(word for word in words if word != name)][:MAX_DOCUMENTED]


@functools.lru_cache(maxsize=128)
def tested_types(node: ast.AST) -> set[str]:
    """The names of the types that it asks `isinstance` about."""
    return {
        name
        for one in ast.walk(node)
        if isinstance(one, ast.Call) and last_name(one.func) == "isinstance" and one.args[1:]
        for name in names_in(one.args[1])
    }
