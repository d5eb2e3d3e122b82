"""Rewrites a source file so that one process can watch its functions and switch its mutants on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from fencewalk.languages.interface import Mutation
from fencewalk.languages.javascript.harmless import TYPES
from fencewalk.languages.javascript.source import (
    BLOCKS,
    FIELDS,
    FUNCTIONS,
    ancestors,
    child,
    count_errors,
    parse,
    parts,
    text,
    walk,
)
from fencewalk.languages.javascript.trace import unchecked_at, wrapping
from fencewalk.languages.javascript.variants.beside import difference
from fencewalk.languages.javascript.variants.snippets import (
    bound_within,
    declared,
    encode,
    first_step,
    parameter_names,
    uses,
)

# A function, so that it is there before the file has run, as in a cycle of imports.
FINDS_LAB = b"""
var __lab;
function __fw() { return __lab || (__lab = globalThis.process.__fencewalk.require("./lab.cjs")); }
"""
# A path, a line and an offset.
Place = tuple[str, int, int]
_VAR = re.compile(rb"\bvar\s+(\S+)")
_COMPARISONS = ("===", "!==", "==", "!=", "<", "<=", ">", ">=")
# In these, and as a `value`, any expression can stand in for another.
_HOLDS_ANY = (
    "arguments", "array", "return_statement", "throw_statement", "template_substitution",
    "jsx_expression", "spread_element", "computed_property_name",
)  # fmt: skip


@dataclass(frozen=True)
class _Wrap:
    start: int
    end: int
    before: bytes
    after: bytes


@dataclass(frozen=True)
class Instrumented:
    source: bytes
    # The line of the original for each of its own, from 1.
    origins: list[int]


class Schema:
    """One source file of the head."""

    def __init__(self, path: str, source: bytes) -> None:
        self._path, self._source = path, source
        self._root = parse(path, source)
        self._switches: dict[Mutation, list[_Wrap]] = {}

    def can_switch(self, mutation: Mutation) -> bool:
        if mutation not in self._switches:
            wraps = self._switch(mutation)
            switched = parse(self._path, _woven(self._source, _numbered(wraps, 0)).source)
            is_sound = count_errors(switched) <= count_errors(self._root)
            self._switches[mutation] = wraps if is_sound else []
        return bool(self._switches[mutation])

    def instrument(
        self, spans: Sequence[range], mutations: dict[int, Mutation], places: list[Place]
    ) -> Instrumented:
        """Watches the lines in `spans`. A marker's number is its index in `places`, which grows."""
        wraps: list[_Wrap] = []
        added: dict[str, bytes] = {}
        for number, mutation in mutations.items():
            if self.can_switch(mutation):
                wraps += _numbered(self._switches[mutation], number)
                appended = parts(parse(self._path, mutation.appendix))
                added |= {" ".join(declared([one])): one.text or b"" for one in appended}
        for node in self._within(spans):
            for target, before, after in _markers(node):
                wrap = _Wrap(target.start_byte, target.end_byte, before, after)
                wraps += _numbered([wrap], len(places))
                places += [(self._path, target.start_point.row + 1, target.start_byte)] * (
                    b"@" in before
                )
        at = unchecked_at(self._source)
        header = _Wrap(at, len(self._source) + 1, b"// @ts-nocheck\n", b"")
        woven = _woven(self._source, [header, *wraps])
        return Instrumented(b"\n".join([woven.source, *added.values(), FINDS_LAB]), woven.origins)

    def _within(self, spans: Sequence[range]) -> Iterator[Node]:
        def overlaps(node: Node) -> bool:
            first, last = node.start_point.row + 1, node.end_point.row + 1
            return node.type not in TYPES and any(first < s.stop and s.start <= last for s in spans)

        return (
            one
            for one in walk(self._root, overlaps)
            if one.is_named and _runs_later(child(one, "body") or one)
        )

    def _switch(self, mutation: Mutation) -> list[_Wrap]:
        start, end = mutation.start, mutation.end
        # A new `var` would be there for the whole function, with the mutant or without.
        if set(_VAR.findall(mutation.replacement)) - set(_VAR.findall(self._source[start:end])):
            return []
        node = self._root.named_descendant_for_byte_range(start, end)
        if node and start == end and node.type not in BLOCKS:
            edges = [one for one in (node, *ancestors(node)) if start in one.byte_range]
            node = next((one.parent for one in edges if _is_statement(one)), node)
        for unit in [node, *ancestors(node)] if node else []:
            if unit.type == "statement_block" and _runs_later(unit):
                return [self._switch_block(unit, mutation)]
            if _is_statement(unit) and _runs_later(unit):
                code = self._mutated(unit, mutation)
                if not self._declares(unit.text or b"") and not self._declares(code):
                    return [_either(unit.start_byte, unit.end_byte, code)]
            elif _takes_any_expression(unit):
                code = self._mutated(unit, mutation)
                if _runs_later(unit):
                    test = difference(self._path, unit, code)
                    before = b" (__fw().on(@%b) ? (%b) : (" % (test and b", " + test, code)
                    return [_Wrap(unit.start_byte, unit.end_byte, before, b"))")]
                if wraps := self._switch_constant(unit, mutation):
                    return wraps
        return []

    def _switch_block(self, block: Node, mutation: Mutation) -> _Wrap:
        old = self._source[mutation.start : mutation.end]
        is_inside = block.start_byte < mutation.start and mutation.end < block.end_byte
        edges = {edge for one in parts(block) for edge in one.byte_range}
        declares = self._declares(old) or self._declares(mutation.replacement)
        if is_inside and {mutation.start, mutation.end} <= edges and not declares:
            return _either(mutation.start, mutation.end, mutation.replacement)
        # What is declared is seen by the whole block, so the mutant gets a copy of all of it.
        code = self._mutated(block, mutation)
        if block.parent and block.parent.type in FUNCTIONS:
            before = b"if (__fw().on(@)) { %b return; }" % code
            return _Wrap(block.start_byte + 1, block.end_byte - 1, before, b"")
        return _Wrap(block.start_byte, block.end_byte, b"{if (__fw().on(@)) %b else " % code, b"}")

    def _switch_constant(self, unit: Node, mutation: Mutation) -> list[_Wrap]:
        """A constant of the file has its value already, so each use of it chooses."""
        line = [unit, *ancestors(unit)]
        if len(line) < 4 or line[-2].type != "lexical_declaration":
            return []
        name, value = child(line[-3], "name"), child(line[-3], "value")
        if not name or not value or name.children or not text(line[-2]).startswith("const"):
            return []
        others = [one for one in parts(self._root) if one != line[-2]]
        found = [use for one in others for use in uses(one) if text(use) == text(name)]
        is_plain = all(
            use.type == "identifier"
            and _runs_later(use)
            and use != child(use.parent, "constructor")
            for use in found
        )
        if not is_plain or any(text(name) in bound_within(one) for one in others):
            return []
        before = b" __fw().either(@, () => (%b), " % self._mutated(value, mutation)
        return [_Wrap(use.start_byte, use.end_byte, before, b")") for use in found]

    def _mutated(self, node: Node, mutation: Mutation) -> bytes:
        head = self._source[node.start_byte : mutation.start]
        return head + mutation.replacement + self._source[mutation.end : node.end_byte]

    def _declares(self, code: bytes) -> bool:
        return bool(declared(parts(parse(self._path, code))))


def _numbered(wraps: list[_Wrap], number: int) -> list[_Wrap]:
    """The first `@` of each is its own: the code that it carries comes later."""
    mark = b"%d" % number
    return [
        _Wrap(one.start, one.end, one.before.replace(b"@", mark, 1), one.after) for one in wraps
    ]


def _either(start: int, end: int, mutated: bytes) -> _Wrap:
    return _Wrap(start, end, b"{if (__fw().on(@)) {%b\n} else {" % mutated, b"}}")


def _is_statement(node: Node) -> bool:
    holder = node.parent.type if node.parent else ""
    is_free = holder in BLOCKS or holder in ("if_statement", "else_clause")
    is_free = is_free or (holder != "labeled_statement" and node == child(node.parent, "body"))
    return is_free and node.type.endswith(("_statement", "_declaration"))


def _takes_any_expression(node: Node) -> bool:
    parent = node.parent
    if not parent or node.type in ("spread_element", "statement_block", "empty_statement"):
        return False
    if parent.type == "parenthesized_expression":
        return parent in (child(parent.parent, "condition"), child(parent.parent, "value"))
    is_default = parent.type.endswith("assignment_pattern") and node == child(parent, "right")
    is_body = parent.type == "arrow_function" and node == child(parent, "body")
    is_value = parent.type not in ("switch_statement", "pair_pattern") and node == child(
        parent, "value"
    )
    return parent.type in _HOLDS_ANY or is_default or is_body or is_value


def _is_called_at_once(function: Node) -> bool:
    wrapped = function.parent
    return wrapped is not None and wrapped == child(wrapped.parent, "function")


def _runs_later(node: Node) -> bool:
    """It runs when something is called, and not while its file loads."""
    return any(
        (one.type in FUNCTIONS and not _is_called_at_once(one))
        or (one.type in FIELDS and not re.search(r"^[\w ]*static ", text(one)))
        for one in ancestors(node)
    )


def _markers(node: Node) -> Iterator[tuple[Node, bytes, bytes]]:
    if around := wrapping(node, b"__fw().at(@)"):
        yield node, *around
    body = child(node, "body") if node.type in FUNCTIONS else None
    if body and (names := parameter_names(node)):
        got = encode(f"__fw().got([{', '.join(names)}])")
        if body.type != "statement_block":
            yield body, b" (%b, " % got, b")"
        elif first := first_step(node):
            yield first, b";%b; " % got, b""
    operator = text(child(node, "operator")) if node.type == "binary_expression" else ""
    left, right = child(node, "left"), child(node, "right")
    if left and right and operator in _COMPARISONS:
        yield left, b" __fw().left((", b"))"
        yield right, b" __fw().right(@, (", b"))"
    if node.type == "switch_statement":
        yield from ((one, b" __fw().left((", b"))") for one in parts(child(node, "value"))[-1:])
    if node.type == "switch_case" and (label := child(node, "value")):
        yield label, b" __fw().right(@, (", b"))"
    arms = [right] if operator in ("&&", "||", "??") else []
    if node.type == "ternary_expression":
        arms = [child(node, "consequence"), child(node, "alternative")]
    yield from ((arm, b" (__fw().at(@), ", b")") for arm in arms if arm)


def _woven(source: bytes, wraps: Sequence[_Wrap]) -> Instrumented:
    # At one offset: what closes comes first, inner before outer; then what opens, outer first.
    inserts: list[tuple[int, int, int, int, bytes]] = []
    for order, wrap in enumerate(wraps):
        if wrap.start == wrap.end:
            inserts.append((wrap.start, 1, 0, order, wrap.before + wrap.after))
        else:
            inserts.append((wrap.start, 2, -wrap.end, order, wrap.before))
            inserts.append((min(wrap.end, len(source)), 0, -wrap.start, -order, wrap.after))
    pieces, origins, done = [], [0, 1], 0
    for offset, *_, code in [*sorted(inserts), (len(source), 0, 0, 0, b"")]:
        kept = source[done:offset]
        origins += range(origins[-1] + 1, origins[-1] + 1 + kept.count(b"\n"))
        origins += origins[-1:] * code.count(b"\n")
        pieces += [kept, code]
        done = offset
    return Instrumented(b"".join(pieces), origins)
