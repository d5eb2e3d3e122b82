"""Finds which tests reach each mutation, by markers in the sources, which every loader runs."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tree_sitter import Node

from fencewalk.languages.interface import Mutation, Reach
from fencewalk.languages.javascript.packages import Read
from fencewalk.languages.javascript.report import Event
from fencewalk.languages.javascript.source import BLOCKS, FUNCTIONS, ancestors, child, parse, parts

# Where the agent is missing, as in a child with an emptied environment, a marker throws. The test
# then fails and the trace is not used, which is better than a line wrongly called unreached.
_MARKER = b"globalThis.process.__fencewalk.reach(%d)"
_HOISTED = ("function_declaration", "generator_function_declaration", "import_statement")
_DECLARES = re.compile(rb"\b(var|let|const|function|class|import|export)\b")
_PREAMBLE = re.compile(rb"(\xef\xbb\xbf)?(#![^\n]*\n)?(\s*/\*.*?\*/)?", re.DOTALL)


@dataclass(frozen=True)
class Markers:
    edits: dict[str, bytes]
    # Leaves out a mutation that no marker stands for.
    numbers: dict[Mutation, int]


def place_markers(read: Read, mutations: Sequence[Mutation]) -> Markers:
    markers = Markers({}, {})
    for path in dict.fromkeys(mutation.path for mutation in mutations):
        source = read(path) or b""
        root = parse(path, source)
        anchors: dict[Node, int] = {}
        for mutation in (one for one in mutations if one.path == path):
            if anchor := _anchor(root, source, mutation):
                markers.numbers[mutation] = anchors[anchor] = _number_of(path, anchor)
        markers.edits[path] = _instrument(source, anchors)
    return markers


def read_reach(markers: Markers, events: Sequence[Event]) -> dict[Mutation, Reach]:
    if any("__fencewalk" in event.error.message for event in events):
        return {}
    hits: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        if event.event == "reach":
            hits[event.marker].append(event)
    isolated = not any(event.event == "shared" for event in events)
    return {one: _reach(hits[number], isolated) for one, number in markers.numbers.items()}


def _number_of(path: str, anchor: Node) -> int:
    """By its place alone, so that a trace can be read for any part of what it was made for."""
    place = repr((path, anchor.byte_range)).encode()
    return int.from_bytes(hashlib.sha256(place).digest()[:6], "big")


def _reach(hits: list[Event], isolated: bool) -> Reach:
    files = [hit.file for hit in hits if hit.file]
    return Reach(
        tests=tuple(dict.fromkeys(hit.test_id for hit in hits if hit.name is not None)),
        elsewhere=any(hit.name is None for hit in hits),
        # Each test file loads its modules afresh, so it can't be swayed by code that it never ran.
        swayed_files=tuple(sorted(set(files))) if isolated and len(files) == len(hits) else (),
    )


def _anchor(root: Node, source: bytes, mutation: Mutation) -> Node | None:
    """The nearest statement or arrow body that must start for the mutated code to run.

    For an edit of several statements, that may be the first of their function.
    """
    if mutation.appendix:
        return None
    old = source[mutation.start : mutation.end]
    start, end = mutation.end - len(old.lstrip()), mutation.start + len(old.rstrip())
    node = root.descendant_for_byte_range(min(start, end), end)
    # A declaration acts on its whole scope, whether or not it runs.
    declares = len(_DECLARES.findall(mutation.replacement)) > len(_DECLARES.findall(old))
    is_local = bool(old) and not declares
    for one in (node, *ancestors(node)) if node else ():
        if is_local and wrapping(one):
            return one
        is_body = one.type == "statement_block" and one.parent and one.parent.type in FUNCTIONS
        if is_body and (first := next(filter(wrapping, parts(one)), None)):
            return first
    return None


def wrapping(node: Node, marker: bytes = _MARKER) -> tuple[bytes, bytes] | None:
    """What goes before and after the node, if a marker can stand there."""
    parent = node.parent
    if not parent or node.has_error or node.type in (*_HOISTED, "statement_block"):
        return None
    if parent.type == "arrow_function" and node == child(parent, "body"):
        return b"(" + marker + b", ", b")"
    if not node.type.endswith(("_statement", "_declaration")):
        return None
    if parent.type in BLOCKS:
        return b";" + marker + b"; ", b""
    is_branch = parent.type == "else_clause" or node == child(parent, "consequence")
    return (b"{" + marker + b"; ", b"}") if is_branch else None


def unchecked_at(source: bytes) -> int:
    """Where `// @ts-nocheck` may go: before all code, and after what must come first."""
    preamble = _PREAMBLE.match(source)
    return preamble.end() if preamble else 0


def _instrument(source: bytes, anchors: dict[Node, int]) -> bytes:
    # At one offset: what closes comes first, inner before outer; then what opens, outer first.
    inserts = [(unchecked_at(source), -1, 0, b"// @ts-nocheck\n")]
    for node, number in anchors.items():
        before, after = wrapping(node) or (b"%d", b"")
        depth = sum(1 for _ in ancestors(node))
        inserts += [(node.start_byte, 1, depth, before % number), (node.end_byte, 0, -depth, after)]
    pieces, done = [], 0
    for offset, _, _, code in sorted(inserts):
        pieces += [source[done:offset], code]
        done = offset
    return b"".join([*pieces, source[done:]])
