"""Turns a loop over a table, or a call of a helper, into the plain statements that it runs."""

from collections.abc import Mapping

from tree_sitter import Node

from fencewalk.languages.javascript.source import (
    FUNCTIONS,
    callee,
    child,
    parts,
    text,
    unwrap,
)
from fencewalk.languages.javascript.variants.hosts import Host, Scope
from fencewalk.languages.javascript.variants.snippets import (
    arguments_of,
    body_of,
    called_name,
    fields_of,
    flush_left,
    key_of,
    named_as,
    parameters_of,
    spliced,
    tight,
    tree,
    unawaited,
    uses,
)

_ROWS_PER_LOOP = 12


class Unfolder:
    def __init__(self, host: Host) -> None:
        self._path, self._assertions = host.path, host.assertions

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
        if statement.type == "for_in_statement" and text(child(statement, "operator")) == "of":
            rows = self._rows(child(statement, "right"), scope)
            left = child(statement, "left") or statement
            return self._bound(body_of(statement), [left], [[row] for row in rows])
        visitor = next((one for one in arguments_of(call) if one.type in FUNCTIONS), None)
        owner = child(child(call, "function"), "object")
        if visitor and owner and called_name(call) == "forEach":
            rows = self._rows(owner, scope)
            return self._bound(body_of(visitor), parameters_of(visitor), [[row] for row in rows])
        if owner and called_name(call) in ("then", "catch"):
            return [parts(tree(self._path, f"await {flush_left(owner)}"))]
        return []

    def _rows(self, table: Node | None, scope: Scope) -> list[Node]:
        if not table:
            return []
        table = scope.get(text(table)) or unwrap(table)
        if callee(table) == "Object.entries" and arguments_of(table):
            source = scope.get(text(arguments_of(table)[0])) or unwrap(arguments_of(table)[0])
            pairs = [one for one in parts(source) if one.type == "pair"]
            code = ", ".join(f"[{_key_literal(one)}, {text(child(one, 'value'))}]" for one in pairs)
            table = parts(parts(tree(self._path, f"[{code}]"))[0])[0]
        rows = parts(table) if table.type == "array" else []
        return rows[:: -(-len(rows) // _ROWS_PER_LOOP) or 1]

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
            is_owner = value is not None and use == child(use.parent, "object")
            splices.append(named_as(use, tight(value) if value and is_owner else code))
        return spliced(root, splices)


def action_of(statement: Node) -> Node | None:
    """Its expression. A short arrow function has that in place of a statement."""
    if statement.type in ("expression_statement", "return_statement"):
        return next(iter(parts(statement)), None)
    is_statement = statement.type.endswith(("_statement", "_declaration", "_block"))
    return None if is_statement else statement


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
    return False
