"""A test in a loop, a table or a helper takes its values from a row, which only a run can tell.

Its script has holes for them. The first run fills each from the real test's own variables, and
spells it; from then on the script is plain. So it is with a loop inside a test, over a table that
is imported or computed.
"""

import re
from collections.abc import Collection, Iterator, Mapping

from tree_sitter import Node

from fencewalk.languages.javascript.cases import Case, callback_of, has_table, is_group
from fencewalk.languages.javascript.source import (
    FUNCTIONS,
    VARIABLES,
    ancestors,
    callee,
    child,
    parts,
    pattern_names,
    text,
    walk,
)
from fencewalk.languages.javascript.variants.snippets import (
    ACCESSES,
    CALLS,
    Splice,
    arguments_of,
    body_of,
    bound_within,
    declared,
    expression_of,
    mentioned,
    named_as,
    parameter_names,
    put,
    spliced,
    uses,
    without,
)

# `__row__(table, n)` is the nth of so many rows, evenly spread over the table.
ROW = "__row__"
ROWS_PER_LOOP = 24
_MADE = ("member_expression", "arrow_function", "function_expression", *CALLS)


def set_up_of(case: Case) -> list[Node]:
    """What the groups between the test and its anchor set up, which a script must do itself."""
    found = []
    for block in reversed([one for one in _around(case) if one.type == "statement_block"]):
        for statement in parts(block):
            action = expression_of(statement)
            values = [child(one, "value") for one in parts(statement)]
            if action and callee(action) == "beforeEach":
                hook = callback_of(action) or next(iter(arguments_of(action)), action)
                found += body_of(hook) if hook.type in FUNCTIONS else []
            elif statement.type in VARIABLES and all(map(_is_no_row, values)):
                found.append(statement)
    return found


def holes_in(case: Case, root: Node) -> list[Node]:
    if case.is_plain and ROW not in text(root):
        return []
    own = set(declared(parts(root)))
    free = {ROW, *_row_names(case)} - bound_within(root)
    holes = dict.fromkeys(_widest(use, own) for use in uses(root) if text(use) in free)
    return [hole for hole in holes if not any(outer in holes for outer in ancestors(hole))]


def filled(root: Node, holes: list[Node], spelled: Mapping[str, str]) -> str:
    return spliced(root, (_filled(hole, spelled[text(hole)]) for hole in holes))


def made_values(root: Node, helpers: Collection[str]) -> Iterator[Node]:
    """What a file's rows hold that no literal could spell, such as `new Cart()` or `Mode.Fast`."""

    def runs_at_once(node: Node) -> bool:
        call = node.parent and node.parent.type in FUNCTIONS and node.parent.parent
        return not call or bool(call.parent and is_group(call.parent))

    for node in walk(root, runs_at_once):
        if node.type in _MADE and (parent := node.parent):
            is_handed = parent.type == "arguments" and callee(parent.parent or parent) in helpers
            if is_handed or parent.type in ("array", "pair"):
                yield node


def _filled(hole: Node, code: str) -> Splice:
    parent = hole.parent or hole
    is_spread = parent.type == "spread_element" and parent.parent and parent.parent.type != "object"
    if is_spread and code.startswith("["):
        return put(parent, code[1:-1]) if code != "[]" else without(parent)
    is_head = hole in (child(parent, "object"), child(parent, "function"))
    is_loose = is_head and re.match(r"[-{(\d]|(async|function)\b|[\w$]+ =>", code)
    return named_as(hole, f"({code})" if is_loose else code)


def _around(case: Case) -> list[Node]:
    line = list(ancestors(case.call))
    return line[: line.index(case.anchor) + 1]


def _is_no_row(value: Node | None) -> bool:
    return value is None or value.type in ("new_expression", *FUNCTIONS)


def _row_names(case: Case) -> set[str]:
    names = set(parameter_names(case.callback) if has_table(case.call) else ())
    for node in _around(case):
        if node.type in FUNCTIONS:
            names.update(parameter_names(node))
        elif node.type == "for_in_statement":
            names.update(map(text, pattern_names(child(node, "left"))))
        names.update(declared(parts(node)))
    return names


def _widest(use: Node, own: set[str]) -> Node:
    """`row.input` for `row`, and all of a template or a spread that needs nothing else."""
    for outer in ancestors(use):
        if outer.type in ("spread_element", "template_string") and not mentioned(outer) & own:
            return parts(outer)[0] if outer.type == "spread_element" else outer
    node = use.parent if use.parent and text(use) == ROW else use
    while node.parent and node.parent.type in ACCESSES and not mentioned(node.parent) & own:
        is_method = node.parent == child(node.parent.parent, "function")
        if is_method and node == child(node.parent, "object"):
            break
        node = node.parent
    return node
