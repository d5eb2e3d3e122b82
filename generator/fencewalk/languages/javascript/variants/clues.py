"""Reads from the code which values matter to it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from tree_sitter import Node

from fencewalk.languages.interface import Mutation
from fencewalk.languages.javascript.harmless import is_excluded
from fencewalk.languages.javascript.source import BLOCKS, ancestors, child, parse, parts, text, walk
from fencewalk.languages.javascript.variants.hosts import definitions
from fencewalk.languages.javascript.variants.literals import constants_in, is_literal, value_of
from fencewalk.languages.javascript.variants.snippets import mentioned
from fencewalk.languages.variants import Value, distinctive

# How many steps of names are followed from a mutated statement to what it uses.
_DEPTH = 3
_LEAVES = ("string", "template_string", "number", "regex", "unary_expression")
_EQUALITIES = ("===", "!==", "==", "!=")


def constants(nodes: Iterable[Node]) -> list[Value]:
    """Not those of messages and types."""
    found = (
        value
        for node in nodes
        for one in walk(node, lambda inner: not is_excluded(inner))
        if one.type in _LEAVES
        for value in constants_in(one)
    )
    return list(dict.fromkeys(found))


def clues(root: Node, source: bytes, mutation: Mutation) -> list[Value]:
    """What only one of the two versions has; then what its statement and its guards mention.

    Last, what they use by name.
    """
    mutated = parse(mutation.path, mutation.apply(source))
    node = root.descendant_for_byte_range(mutation.start, mutation.end) or root
    end = mutation.start + len(mutation.replacement)
    now = constants([node])
    then = constants([mutated.descendant_for_byte_range(mutation.start, end) or mutated])
    found = distinctive(mutation, now, then)
    line = [node, *ancestors(node)]
    own = next((one for one in line if one.parent and one.parent.type in BLOCKS), node)
    near = [_test_of(own) or own, *filter(None, map(_test_of, ancestors(own)))]
    blocks = reversed([one for one in line if one.type in BLOCKS])
    defined = dict(pair for one in blocks for pair in definitions(parts(one)))
    for _ in range(_DEPTH + 1):
        found += constants(near)
        names = sorted({name for one in near for name in mentioned(one)})
        near = [value for name in names if (value := defined.pop(name, None))]
    return list(dict.fromkeys(found))


def _test_of(node: Node) -> Node | None:
    return child(node, "value" if node.type == "switch_case" else "condition")


def expected(function: Node) -> Mapping[str, tuple[Value, ...]]:
    """By a variable's or a property's name: the values that it is compared with."""
    found: dict[str, list[Value]] = defaultdict(list)
    for subject, other in _compared(function):
        name = text(child(subject, "property") or subject).lstrip("_#")
        if other and name.isidentifier() and other.type != "null" and is_literal(other):
            found[name].append(value_of(other))
    return {name: tuple(values) for name, values in found.items()}


def _compared(function: Node) -> Iterator[tuple[Node | None, Node | None]]:
    for node in walk(function):
        if node.type == "binary_expression" and text(child(node, "operator")) in _EQUALITIES:
            yield child(node, "left"), child(node, "right")
        elif node.type == "switch_statement":
            subject = next(iter(parts(child(node, "value"))), None)
            yield from ((subject, child(case, "value")) for case in parts(child(node, "body")))
