"""Turns a loop over a table, or a call of a helper, into the plain statements that it runs."""

import re
from collections.abc import Mapping

from tree_sitter import Node

from fencewalk.languages.javascript.source import (
    FUNCTIONS,
    callee,
    child,
    parts,
    text,
    unwrap,
    walk,
)
from fencewalk.languages.javascript.variants.hosts import Host, Scope
from fencewalk.languages.javascript.variants.literals import is_literal
from fencewalk.languages.javascript.variants.rows import ROW, ROWS_PER_LOOP
from fencewalk.languages.javascript.variants.snippets import (
    CALLS,
    WORD,
    arguments_of,
    body_of,
    bound_within,
    called_name,
    fields_of,
    flush_left,
    key_of,
    mentioned,
    named_as,
    parameters_of,
    put,
    spliced,
    tight,
    tree,
    unawaited,
    uses,
)

_COUNTS_ROWS = re.compile(r"for \((?:let|var) (\w+) = 0; \1 < ([\w$.]+)\.length; (\1\+\+|\+\+\1)\)")
_RESHAPES = ("entries", "keys", "values", "filter", "map", "flat", "slice", "concat", "from", ROW)


class Unfolder:
    def __init__(self, host: Host, outer: Scope) -> None:
        """`outer` holds the names around the test."""
        self._path, self._assertions, self._outer = host.path, host.assertions, outer
        self._unset = host.unset

    def blocks(self, statement: Node, scope: Scope) -> list[list[Node]]:
        """The blocks that it stands for, if they hold assertions: rows, a helper, a `try`."""
        action = action_of(statement)
        call = unawaited(action) if action else statement
        helper = scope.get(callee(call))
        if helper and helper.type in FUNCTIONS and self._assertions.within(helper):
            return self._bound(body_of(helper), parameters_of(helper), [arguments_of(call)])
        if not self._assertions.within(statement):
            return []
        if statement.type == "statement_block":
            return [parts(statement)]
        if statement.type == "try_statement":
            return [body_of(statement)]
        if statement.type == "for_in_statement" and (table := child(statement, "right")):
            if text(child(statement, "operator")) == "in":
                table = _expression(f"Object.keys({text(table)})")
            return self._looped(statement, [child(statement, "left") or statement], table, scope)
        if counts := _COUNTS_ROWS.match(text(statement)):
            table = _expression(f"{counts[2]}.keys()")
            return self._looped(statement, [_expression(counts[1])], table, scope)
        visitor = next((one for one in arguments_of(call) if one.type in FUNCTIONS), None)
        owner = child(child(call, "function"), "object")
        if visitor and owner and called_name(call) == "forEach":
            return self._looped(visitor, parameters_of(visitor), owner, scope)
        if owner and called_name(call) in ("then", "catch"):
            return [parts(tree(self._path, f"await {flush_left(owner)}"))]
        return []

    def unwrapped(self, root: Node) -> str:
        """A script with the call that a one-line helper makes, so that all of it can be varied."""
        splices, own = [], bound_within(root)
        for call in walk(root):
            helper, arguments = self._outer.get(callee(call)), arguments_of(call)
            body = body_of(helper) if helper and helper.type in FUNCTIONS else []
            value = action_of(body[0]) if len(body) == 1 else None
            if not helper or not value or value.type not in CALLS:
                continue
            is_safe = all(is_literal(one) or one.type == "identifier" for one in arguments)
            is_safe &= not own & (mentioned(helper) - bound_within(helper))
            if is_safe and not re.search(r"\.\.\.|\bawait\b", text(helper)):
                blocks = self._bound([value], parameters_of(helper), [arguments])
                splices += [put(call, text(block[0])) for block in blocks]
        return spliced(root, splices)

    def _looped(
        self, loop: Node, patterns: list[Node], table: Node, scope: Scope
    ) -> list[list[Node]]:
        rows = _written_rows(table, scope)
        rows = rows[:: -(-len(rows) // ROWS_PER_LOOP) or 1]
        if text(table) not in self._outer:
            table = scope.get(text(table)) or table
        if not rows and self._is_fixed(table, scope):
            rows = [_expression(f"{ROW}({text(table)}, {n})") for n in range(ROWS_PER_LOOP)]
        return self._bound(body_of(loop), patterns, [[row] for row in rows])

    def _is_fixed(self, table: Node, scope: Scope) -> bool:
        """It is there before the test runs. Any other is likely the result that it checks."""
        names = mentioned(table)
        is_outer = all(self._outer.get(one, ...) == scope[one] for one in names if one in scope)
        calls = (one for one in walk(table) if one.type in CALLS)
        return (
            is_outer
            and not names & self._unset
            and all(called_name(one) in _RESHAPES for one in calls)
        )

    def _bound(
        self, body: list[Node], patterns: list[Node], rows: list[list[Node]]
    ) -> list[list[Node]]:
        """The body once for each row, with the row's values in place of the patterns' names."""
        blocks = []
        for row in rows:
            values: dict[str, Node | None] = {}
            if _bind_each(patterns, row, values):
                lines = [self._filled(one, values) for one in body]
                blocks.append([one for line in lines for one in parts(tree(self._path, line))])
        return blocks

    def _filled(self, statement: Node, values: Mapping[str, Node | None]) -> str:
        root = tree(self._path, flush_left(statement))
        splices = []
        for use in (one for one in uses(root) if text(one) in values):
            value, parent = values[text(use)], use.parent or use
            if value and value.type == "object" and parent.type == "member_expression":
                use, value = parent, fields_of(value).get(text(child(parent, "property")))
            code = flush_left(value) if value else "undefined"
            is_head = use in (child(use.parent, "object"), child(use.parent, "function"))
            splices.append(named_as(use, tight(value) if value and is_head else code))
        return spliced(root, splices)


def action_of(statement: Node) -> Node | None:
    """Its expression. A short arrow function has that in place of a statement."""
    if statement.type in ("expression_statement", "return_statement"):
        return next(iter(parts(statement)), None)
    is_statement = statement.type.endswith(("_statement", "_declaration", "_block"))
    return None if is_statement else statement


def _expression(code: str) -> Node:
    return parts(parts(tree("ts", code))[0])[0]


def _written_rows(table: Node, scope: Scope) -> list[Node]:
    """Empty unless the file spells out each of them."""
    table = scope.get(text(table)) or unwrap(table)
    if callee(table) in ("Object.entries", "Object.keys") and arguments_of(table):
        source = scope.get(text(arguments_of(table)[0])) or unwrap(arguments_of(table)[0])
        pairs = [one for one in parts(source) if one.type == "pair"]
        row = "{}" if callee(table) == "Object.keys" else "[{}, {}]"
        rows = (row.format(_key_literal(one), text(child(one, "value"))) for one in pairs)
        table = _expression(f"[{', '.join(rows)}]")
    is_whole = table.type == "array" and all(one.type != "spread_element" for one in parts(table))
    return parts(table) if is_whole else []


def _key_literal(pair: Node) -> str:
    key = child(pair, "key") or pair
    if key.type == "computed_property_name":
        return text(parts(key)[0])
    return text(key) if key.type == "string" else f'"{text(key)}"'


def _bind_each(patterns: list[Node], nodes: list[Node], values: dict[str, Node | None]) -> bool:
    if any(one.type == "spread_element" for one in nodes):
        return False
    padded: list[Node | None] = [*nodes, *[None] * len(patterns)]
    return all(_bind(one, node, values) for one, node in zip(patterns, padded, strict=False))


def _bind(pattern: Node, node: Node | None, values: dict[str, Node | None]) -> bool:
    if inner := child(pattern, "pattern") or child(pattern, "left"):
        return _bind(inner, node or child(pattern, "value") or child(pattern, "right"), values)
    if not pattern.children:
        values[text(pattern)] = node
        return True
    node = unwrap(node) if node else None
    if node and (pattern.type, node.type) == ("array_pattern", "array"):
        return _bind_each(parts(pattern), parts(node), values)
    if node and (pattern.type, node.type) == ("object_pattern", "object"):
        fields = fields_of(node)
        return all(
            _bind(child(one, "value") or one, fields.get(key_of(child(one, "left") or one)), values)
            for one in parts(pattern)
        )
    if not node or ROW not in text(node) or "..." in text(pattern):
        return False
    return all(
        _bind(child(one, "value") or one, _expression(text(node) + _step(one)), values)
        for one in parts(pattern)
    )


def _step(member: Node) -> str:
    """From a row to the part of it that a member of a pattern takes."""
    pattern = member.parent or member
    if pattern.type == "array_pattern":
        commas = (one for one in pattern.children if one.type == ",")
        return f"[{sum(one.start_byte < member.start_byte for one in commas)}]"
    key = key_of(child(member, "left") or member)
    return f".{key}" if WORD.fullmatch(key) else f'["{key}"]'
