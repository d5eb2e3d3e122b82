"""Finds the tests in a test file's source, and the one that a runner's name for a test means."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from fencewalk.languages.javascript.source import (
    FUNCTIONS,
    ancestors,
    child,
    parts,
    text,
    unwrap,
    walk,
)

TESTS = ("it", "test", "specify", "fit", "xit", "xtest")
GROUPS = ("describe", "suite", "context", "fdescribe", "xdescribe")
# What a table's row fills in, and escapes, whose spelling the runner's name does not keep.
_FILLED_IN = re.compile(r"%[a-zA-Z#$%]|\$[\w.]+|\\u\{\w+\}|\\u\w{4}|\\x\w\w|\\.", re.DOTALL)


@dataclass(frozen=True)
class Case:
    """One call of `it` or `test`. In a loop, a table or a helper it makes many tests."""

    call: Node
    callback: Node
    # The outermost statement around it that lies in nothing but plain groups. A test put beside
    # that statement is made once.
    anchor: Node

    @property
    def maker(self) -> str:
        """`it` or `test`, without what focuses or skips."""
        return head_of(self.call).lstrip("fx")

    @property
    def is_plain(self) -> bool:
        return self.call.parent == self.anchor and not has_table(self.call)


def head_of(call: Node) -> str:
    """`it` for `it.skip.each(rows)(...)`."""
    node = call
    while inner := child(node, "function") or child(node, "object"):
        node = inner
    return text(node) if call.type == "call_expression" else ""


def callback_of(call: Node) -> Node | None:
    return next((one for one in parts(child(call, "arguments"))[1:] if one.type in FUNCTIONS), None)


def has_table(call: Node) -> bool:
    maker = child(child(call, "function"), "function")
    return text(child(maker, "property")) in ("each", "for")


def is_group(node: Node) -> bool:
    return node.type == "call_expression" and head_of(node) in GROUPS and bool(callback_of(node))


def cases_in(root: Node) -> list[Case]:
    found: list[Case] = []
    for node in walk(root, lambda node: not found or node != found[-1].callback):
        is_test = node.type == "call_expression" and head_of(node) in TESTS
        if is_test and (callback := callback_of(node)):
            found.append(Case(node, callback, _anchor(node)))
    return found


def find_case(root: Node, name: str) -> Case | None:
    """`name` is as in a test's id: `group > title`."""
    return next(iter(match_cases(cases_in(root), name)), None)


def match_cases(cases: list[Case], name: str) -> list[Case]:
    """The likeliest first. Where rows give tests their names, several may fit as well."""
    readings = [(name, 1)]
    if repeat := re.fullmatch(r"(.*) \((\d+)\)", name, re.DOTALL):
        readings.append((repeat[1], int(repeat[2])))
    patterns = {case: _pieces(case) for case in cases}
    matches = [
        (sum(map(len, pieces)), plain, number, case)
        for plain, number in readings
        for case, pieces in patterns.items()
        if _fits(pieces, plain)
    ]
    if not matches:
        return []
    best = max(matches, key=lambda match: match[0])
    alike = [case for *key, case in matches if tuple(key) == best[:3]]
    first = alike[min(best[2], len(alike)) - 1]
    return [first, *(one for one in alike if one != first and not one.is_plain)]


def _anchor(call: Node) -> Node:
    line = [call, *ancestors(call)]
    statement = line[-2]
    while True:
        group = next(iter(parts(statement)), statement)
        is_plain = is_group(group) and not has_table(group)
        body = child(callback_of(group), "body") if is_plain else None
        if not body or body.type != "statement_block" or body not in line:
            return statement
        statement = line[line.index(body) - 1]


def _pieces(case: Case) -> list[str]:
    """What is certain of its name. Anything may stand between two pieces."""
    calls = [*filter(is_group, reversed(list(ancestors(case.call)))), case.call]
    titles = [_title(parts(child(call, "arguments"))[0]) for call in calls]
    # A helper may be called from within any group.
    start = "" if case.anchor.type == "expression_statement" else "\0"
    return (start + " > ".join(filter(None, titles))).split("\0")


def _title(node: Node) -> str:
    node = unwrap(node)
    if node.type == "binary_expression":
        return "".join(map(_title, parts(node)))
    if not node.type.endswith("string"):
        return "\0"
    pieces = ["\0" if one.type == "template_substitution" else text(one) for one in parts(node)]
    return _FILLED_IN.sub("\0", "".join(pieces))


def _fits(pieces: list[str], name: str) -> bool:
    if len(pieces) == 1:
        return name == pieces[0]
    at = len(pieces[0])
    for piece in pieces[1:-1]:
        if (at := name.find(piece, at)) < 0:
            return False
        at += len(piece)
    return name.startswith(pieces[0]) and name[at:].endswith(pieces[-1])
