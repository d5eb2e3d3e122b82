"""Rule-made mutations of the changed lines of one file."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import chain

from tree_sitter import Node

from fencewalk.languages.interface import Mutation
from fencewalk.languages.javascript.exclusions import is_excluded
from fencewalk.languages.javascript.rules import Edit, edits_of, last_resort
from fencewalk.languages.javascript.syntax import (
    BLOCKS,
    FUNCTIONS,
    ancestors,
    child,
    count_errors,
    parse,
    text,
    walk,
)

# A table on one line is not worth a mutant for each of its cells.
PER_LINE = 20
_NAMED = FUNCTIONS | {"class_declaration", "abstract_class_declaration", "class"}
_WORD = re.compile(rb"[\w$]{2}|\+\+|--|//|/\*")


def mutate(path: str, source: bytes, lines: Collection[int]) -> list[Mutation]:
    root = parse(path, source)
    # The grammar lags behind the language, so a file that runs may still have a few.
    known_errors = count_errors(root)
    wanted = set(lines)

    def enter(node: Node) -> bool:
        span = range(node.start_point.row + 1, node.end_point.row + 2)
        return any(line in wanted for line in span) and not is_excluded(node)

    seen = {hash(source)}
    found: list[Mutation] = []
    taken: Counter[int] = Counter()
    nodes = list(walk(root, enter))
    ruled = ((edit, PER_LINE) for node in nodes for edit in edits_of(node))
    spare = ((edit, 1) for node in nodes for edit in last_resort(node))
    for edit, most in chain(ruled, spare):
        line = edit.node.start_point.row + 1
        if line not in wanted or taken[line] >= most or is_excluded(edit.node):
            continue
        mutation = _mutation(path, source, edit)
        mutated = mutation.apply(source)
        if hash(mutated) not in seen and count_errors(parse(path, mutated)) <= known_errors:
            seen.add(hash(mutated))
            found.append(mutation)
            taken[line] += 1
    return sorted(found, key=lambda mutation: mutation.start)


def _mutation(path: str, source: bytes, edit: Edit) -> Mutation:
    start, end = edit.node.start_byte, edit.node.end_byte
    code = _fit_statement_start(edit).encode(errors="surrogateescape")
    # `return-x` must not become `returnx`, nor `a+-b` become `a--b`.
    if code and _WORD.fullmatch(source[start - 1 : start] + code[:1]):
        code = b" " + code
    if code and _WORD.fullmatch(code[-1:] + source[end : end + 1]):
        code += b" "
    return Mutation(path, start, end, code, edit.family, edit.description, symbol_of(edit.node))


def _fit_statement_start(edit: Edit) -> str:
    """At the start of a statement or of an arrow's body, some tokens take another meaning."""
    code = edit.replacement
    for outer in (edit.node, *ancestors(edit.node)):
        if outer.start_byte != edit.node.start_byte or not outer.parent:
            break
        is_statement = outer.type == "expression_statement"
        if is_statement or outer.parent.type == "arrow_function":
            if re.match(r"\{|(async\s+)?function\b|class\b", code):
                code = f"({code})"
            # Where semicolons are left out, it would continue the line above.
            if is_statement and outer.parent.type in BLOCKS and re.match(r"[(\[`+/<-]", code):
                code = ";" + code
            break
    return code


def symbol_of(node: Node) -> str:
    names = []
    for scope in (one for one in ancestors(node) if one.type in _NAMED):
        holder = scope.parent
        labels = [child(holder, field) for field in ("name", "key", "property", "left")]
        is_value = scope in (child(holder, "value"), child(holder, "right"))
        label = child(scope, "name") or (next(filter(None, labels), None) if is_value else None)
        if re.fullmatch(r"[\w$#.]+", name := text(label)):
            names.append(name)
    return ".".join(reversed(names))
