"""Rule-made mutants: a few plausible mistakes for each changed line."""

import ast
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from fencewalk.languages.interface import Mutation
from fencewalk.languages.python import compiler
from fencewalk.languages.python.mutate import calls, conditions, patterns, statements, values
from fencewalk.languages.python.mutate.harmless import does_nothing, is_quiet
from fencewalk.languages.python.mutate.place import Edit, Place, Rank
from fencewalk.languages.python.mutate.switches import Switches
from fencewalk.languages.python.source import Source, code_digest

PER_LINE = 5
# Past this many, a long statement gets only one for each of its lines.
PER_STATEMENT = 12
# The most that is compiled to see whether an edit makes new code.
_COMPILED_BYTES = 4000
# The nodes of f-strings and t-strings. By name, as our own Python may be too old for the latter.
_TEMPLATES = ("JoinedStr", "TemplateStr")
_TEMPLATE_FIELDS = ("FormattedValue", "Interpolation")

_RULES: tuple[Callable[[Place], Iterator[Edit]], ...] = (
    conditions.forced_conditions,
    conditions.forced_operands,
    conditions.comparisons,
    conditions.negations,
    conditions.dropped_handlers,
    values.operators,
    values.signs,
    values.constants,
    values.dropped_members,
    values.dropped_rows,
    values.longer_texts,
    patterns.patterns,
    calls.dropped_keywords,
    calls.replaced_arguments,
    calls.dropped_copies,
    calls.wrong_functions,
    statements.deleted_statements,
    statements.emptied_values,
    statements.skipped_loops,
)
_Proposal = tuple[Place, Edit]


def mutate(path: str, source: bytes, lines: Collection[int]) -> list[Mutation]:
    """In source order. Raises `SyntaxError` for a file that Python could not parse."""
    parsed = Source(source)
    return mutate_source(path, parsed, lines, Switches(parsed.tree))


def mutate_source(
    path: str, parsed: Source, lines: Collection[int], switches: Switches
) -> list[Mutation]:
    try:
        chosen = _choose(_propose(parsed, frozenset(lines), switches))
    except RecursionError:
        raise SyntaxError("too deeply nested") from None
    mutations = [
        Mutation(path, e.start, e.end, _fitted(parsed, e), e.family, e.description, place.symbol)
        for place, e in chosen
    ]
    return sorted(mutations, key=lambda one: (one.start, -one.end, one.replacement))


def _places(source: Source, changed: list[int], switches: Switches) -> Iterator[Place]:
    """The nodes that touch a changed line, outside quiet code and switches."""
    stack = [Place(source, source.tree)]
    while stack:
        place = stack.pop()
        if not _has_its_place(place):
            continue
        if hasattr(place.node, "end_col_offset"):
            decorators = getattr(place.node, "decorator_list", None)
            first = source.line_at(source.span(decorators[0] if decorators else place.node)[0])
            index = bisect_left(changed, first)
            if index == len(changed) or changed[index] > source.line_at(source.span(place.node)[1]):
                continue
        if not is_quiet(place) and not switches.is_switch(place.node):
            yield place
            stack += reversed(list(place.children()))


def _has_its_place(place: Place) -> bool:
    """Only the expressions in a template have one, and before Python 3.12 not always rightly."""
    if type(place.parent).__name__ in _TEMPLATES:
        return type(place.node).__name__ in _TEMPLATE_FIELDS
    if type(place.parent).__name__ not in _TEMPLATE_FIELDS:
        return True
    if place.field != "value":
        return False
    try:
        [found] = compiler.parse(place.source.segment(place.node)).body
    except (SyntaxError, ValueError, IndexError):
        return False
    return isinstance(found, ast.Expr) and ast.dump(found.value) == ast.dump(place.node)


def _propose(source: Source, changed: frozenset[int], switches: Switches) -> list[_Proposal]:
    proposals = []
    switched_off = set()
    for place in _places(source, sorted(changed), switches):
        if type(place.node).__name__ in _TEMPLATE_FIELDS:
            continue
        for edit in (edit for rule in _RULES for edit in rule(place)):
            first, last = source.line_at(edit.start), source.line_at(edit.end - 1)
            if first not in changed:
                continue
            unchanged = [source.line_span(n) for n in range(first, last + 1) if n not in changed]
            if any(source.data[start:end].strip(b" \t\r\n)]},:") for start, end in unchanged):
                edit = replace(edit, rank=Rank.LAST_RESORT)
            if place.field == "test" and edit.text == "False":
                switched_off.add(place.parent)
            if not (edit.text == "pass" and place.parent in switched_off and _is_whole_body(place)):
                proposals.append((place, edit))
    return proposals


def _is_whole_body(place: Place) -> bool:
    """Deleting it would repeat the mutant that switches its `if` off."""
    parent = place.parent
    if not isinstance(parent, ast.If) or parent.orelse:
        return False
    return does_nothing([statement for statement in parent.body if statement is not place.node])


def _choose(proposals: list[_Proposal]) -> list[_Proposal]:
    """The best of each line, taken in turns so that a long statement's lines all get some."""
    served = {place.statement.node for place, edit in proposals if edit.rank != Rank.LAST_RESORT}
    by_line: dict[int, list[_Proposal]] = defaultdict(list)
    for place, edit in sorted(proposals, key=lambda proposal: proposal[1].rank):
        if edit.rank != Rank.LAST_RESORT or place.statement.node not in served:
            by_line[place.source.line_at(edit.start)].append((place, edit))
    by_statement: dict[ast.AST, list[_Proposal]] = defaultdict(list)
    seen: dict[ast.AST, set[str | None]] = {}
    for turn in range(PER_LINE):
        for line in sorted(by_line):
            queue = by_line[line]
            while queue:
                place, edit = queue.pop(0)
                kept = by_statement[place.statement.node]
                if turn and (len(kept) >= PER_STATEMENT or edit.rank == Rank.LAST_RESORT):
                    continue
                if _is_new_code(place, edit, seen):
                    kept.append((place, edit))
                    break
    return [proposal for kept in by_statement.values() for proposal in kept]


def _is_new_code(place: Place, edit: Edit, seen: dict[ast.AST, set[str | None]]) -> bool:
    """Compiles only the outermost expression around the edit, so a large file costs no more."""
    source = place.source
    around = [outer.node for outer in place.outwards() if isinstance(outer.node, ast.expr)]
    if around and len(range(*source.span(around[-1]))) > _COMPILED_BYTES:
        rows = (node for node in around if isinstance(node, ast.Call | ast.JoinedStr | ast.Tuple))
        around = [node for node in rows if len(range(*source.span(node))) <= _COMPILED_BYTES]
    if not around or edit.end > source.span(around[-1])[1]:
        return True
    expression = around[-1]
    start, end = source.span(expression)
    if expression not in seen:
        seen[expression] = {None, _digest(source, source.data[start:end])}
    edited = source.data[start : edit.start] + _fitted(source, edit) + source.data[edit.end : end]
    digest = _digest(source, edited)
    is_new = digest not in seen[expression]
    seen[expression].add(digest)
    return is_new


def _digest(source: Source, expression: bytes) -> str | None:
    keyword = b"def" if b"yield from" in expression else b"async def"
    wrapped = b"%b f():\n _ = (%b\n)" % (keyword, expression.decode(source.encoding).encode())
    return code_digest(wrapped)


def _fitted(source: Source, edit: Edit) -> bytes:
    """The replacement, kept from running into a word beside it, as in `return[1]`."""
    text = edit.text.encode(source.encoding)
    if text[:1].isalnum() and source.data[edit.start - 1 : edit.start].isalnum():
        text = b" " + text
    if text[-1:].isalnum() and source.data[edit.end : edit.end + 1].isalnum():
        text += b" "
    return text
