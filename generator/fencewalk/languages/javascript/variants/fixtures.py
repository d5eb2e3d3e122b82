"""Inputs that a script does not spell out: its file's fixtures, and values that are computed."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from fencewalk.languages.javascript.cases import Case
from fencewalk.languages.javascript.source import (
    FUNCTIONS,
    ancestors,
    callee,
    child,
    parts,
    text,
    walk,
)
from fencewalk.languages.javascript.variants.hosts import Host, definitions
from fencewalk.languages.javascript.variants.literals import is_literal, value_of
from fencewalk.languages.javascript.variants.snippets import (
    ACCESSES,
    arguments_of,
    as_statement,
    body_of,
    bound_within,
    called_name,
    declared,
    expression_of,
    flush_left,
    key_of,
    mentioned,
    put,
    root_of,
    spliced,
    statement_text,
    tree,
    uses,
)

_MOST_FIXTURES = 3
_LONGEST_SET_UP = 500
_HUGE, _FEW = 10_000, "3"
_COMPUTED = (
    "identifier", "template_string", "binary_expression", "call_expression", "await_expression",
    *ACCESSES,
)  # fmt: skip
_IS_MOCK = re.compile(r"\.(fn|spyOn|mocked)\b")


def set_ups(host: Host, case: Case, root: Node) -> list[str]:
    """For each fixture of the file that the script uses, the code that makes one of its own."""
    small = (one for one in _set_ups(host, case, root) if not _huge_counts(tree(host.path, one)))
    return list(small)[:_MOST_FIXTURES]


def _set_ups(host: Host, case: Case, root: Node) -> Iterator[str]:
    scope, own = host.scope(case.anchor), bound_within(root)
    # A second one would never be closed.
    closed = {name for hook in _hooks(case, "after") for name in mentioned(hook)}
    for name in dict.fromkeys(map(text, uses(root))):
        if name not in scope or name in own or name in closed or name in host.imported:
            continue
        value = scope[name]
        code = _declaration(value) if value else _from_hook(host, case, name)
        if 0 < len(code) <= _LONGEST_SET_UP and not _IS_MOCK.search(code):
            yield code + "\n"


def scaled_down(host: Host, case: Case, root: Node) -> str:
    """With a few items where it or a fixture makes thousands, which are too slow to follow."""
    huge = [one for one in _set_ups(host, case, root) if _huge_counts(tree(host.path, one))]
    whole = tree(host.path, "".join(huge) + text(root))
    return spliced(whole, [put(one, _FEW) for one in _huge_counts(whole)])


def computed(host: Host, case: Case, root: Node) -> Iterator[tuple[Node, bool]]:
    """The arguments whose values only a run can tell, each with whether it is the tests' data.

    Of the others only a string may be replaced: an object or a number may have a stricter type.
    """
    scope = {**host.scope(case.anchor), **dict(definitions(parts(root)))}
    for node in walk(root, lambda one: one.type not in (*FUNCTIONS, "statement_block")):
        is_passed = node in arguments_of(node.parent and node.parent.parent)
        is_field = node.parent and node.parent.type == "pair" and node != child(node.parent, "key")
        if node.type not in _COMPUTED or not (is_passed or is_field) or is_literal(node):
            continue
        name = text(root_of(node))
        is_path = node.type in ("identifier", *ACCESSES)
        is_spelled = bool((value := scope.get(name)) and is_literal(value))
        if is_path and name in host.imported:
            yield from [(node, True)] * (name in host.test_data)
        elif not is_spelled or node.type != "identifier":
            yield node, is_path and is_spelled


def _declaration(value: Node) -> str:
    if value.type in FUNCTIONS or is_literal(value):
        return ""
    holder = next(one for one in ancestors(value) if one.type == "variable_declarator")
    return f"const {flush_left(holder)};"


def _from_hook(host: Host, case: Case, name: str) -> str:
    """The statements of the innermost hook that sets it, as far as they bear on it."""
    for hook in _hooks(case, "before"):
        kept, wanted = list[Node](), {name}
        for statement in reversed(statements := body_of(hook)):
            if mentioned(statement) & wanted and not host.assertions.within(statement):
                kept.insert(0, statement)
                wanted |= mentioned(statement).intersection(declared(statements))
        sets = [one for one in kept if text(child(expression_of(one) or one, "left")) == name]
        if len(sets) == 1:
            lines = ("const " * (one in sets) + statement_text(one) for one in kept)
            return as_statement("\n".join(lines))
    return ""


def _hooks(case: Case, when: str) -> Iterator[Node]:
    for block in ancestors(case.anchor):
        for call in filter(None, map(expression_of, parts(block))):
            if re.fullmatch(rf"{when}(Each|All)?", callee(call)):
                yield from (one for one in arguments_of(call) if one.type in FUNCTIONS)


def _huge_counts(root: Node) -> list[Node]:
    def is_count(number: Node) -> bool:
        parent, *outer = ancestors(number)
        if parent.type == "arguments":
            return called_name(outer[0]) in ("repeat", "Array")
        is_bound = bool(outer) and outer[0].type == "for_statement"
        return is_bound or (parent.type == "pair" and key_of(parent) == "length")

    numbers = (one for one in walk(root) if one.type == "number" and is_literal(one))
    return [one for one in numbers if float(str(value_of(one))) >= _HUGE and is_count(one)]
