"""Edits of a script that are more than a new value, and the cuts that make it shorter."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from fencewalk.languages.javascript.source import FUNCTIONS, child, parts, text, walk
from fencewalk.languages.javascript.variants.calls import Calls
from fencewalk.languages.javascript.variants.hosts import Host, Scope
from fencewalk.languages.javascript.variants.knobs import Knobs
from fencewalk.languages.javascript.variants.literals import is_literal
from fencewalk.languages.javascript.variants.shapes import Shapes
from fencewalk.languages.javascript.variants.snippets import (
    CALLS,
    arguments_of,
    as_statement,
    called_name,
    declared,
    expression_of,
    key_of,
    mentioned,
    put,
    spliced,
    subject_of,
    unawaited,
    uses,
    without,
    words,
)
from fencewalk.languages.variants import Rewrite

_MEMBERS_PER_ENUM = 6


class Rewriter:
    def __init__(self, shapes: Shapes, knobs: Knobs, calls: Calls) -> None:
        self._shapes, self._knobs, self._calls = shapes, knobs, calls

    def rewrites(self, host: Host, scope: Scope, root: Node, source: str) -> Iterator[Rewrite]:
        """`source` is that of the function which they are for."""
        yield from _reordered(root)
        for node in walk(root):
            if node.type in CALLS:
                yield from self._fewer_arguments(root, node)
            if node.parent and node.parent.type in ("arguments", "pair"):
                yield from self._other_values(host, scope, root, node)
                yield from _other_callbacks(root, node, source)
            for at, slot, template in self._knobs.left_out(node):
                for code in self._beyond_literals(host, self._shapes.of(slot).names):
                    edited = spliced(root, [(at, at, template.replace("{}", code, 1))])
                    yield Rewrite(edited, "an optional argument", words(slot.name), 2)

    def _fewer_arguments(self, root: Node, call: Node) -> Iterator[Rewrite]:
        arguments = arguments_of(call)
        if arguments and self._is_optional(arguments[-1]):
            name = words(self._knobs.slot_of(arguments[-1]).name)
            code = spliced(root, [without(arguments[-1])])
            yield Rewrite(code, "an optional argument", f"no {name}", 1)
        for options in (one for one in arguments if one.type == "object" and not is_literal(one)):
            for member in parts(options):
                code = spliced(root, [without(member)])
                yield Rewrite(code, "an optional argument", f"no {words(key_of(member))[:30]}", 1.5)

    def _other_values(self, host: Host, scope: Scope, root: Node, node: Node) -> Iterator[Rewrite]:
        if not node.is_named or node == child(node.parent, "key") or node.type == "comment":
            return
        slot = self._knobs.slot_of(node)
        shape, name = self._shapes.of(slot), words(slot.name)
        owner = text(child(node, "object")) if node.type == "member_expression" else ""
        enums = [owner] if re.fullmatch(r"[A-Z]\w+", owner) else []
        for code in self._beyond_literals(host, enums):
            if code != text(node):
                choice = words(code.rpartition(".")[2])
                yield Rewrite(spliced(root, [put(node, code)]), "a flipped literal", choice, 1)
        # What a constant of the file was made from, such as a table before it was tidied.
        for source in arguments_of(scope.get(text(node))) if node.type == "identifier" else ():
            if text(source) in scope or is_literal(source):
                yield Rewrite(
                    spliced(root, [put(node, text(source))]), "other data", f"raw {name}", 1.5
                )
        if "null" in shape.kinds and node.type != "null":
            yield Rewrite(spliced(root, [put(node, "null")]), "other data", f"null {name}", 1.5)
        # The knobs can't touch these, as they are not all literal.
        if node.type == "array" and parts(node) and not is_literal(node):
            first, last = parts(node)[0], parts(node)[-1]
            for splice, said in (
                (put(node, "[]"), "empty"),
                (without(first), "shorter"),
                (put(last, f"{text(last)}, {text(first)}"), "longer"),
            ):
                yield Rewrite(spliced(root, [splice]), "other data", f"{said} {name}", 1.5)

    def _beyond_literals(self, host: Host, names: Collection[str]) -> list[str]:
        return [code for name in names for code in self._calls.named(host, name)][
            :_MEMBERS_PER_ENUM
        ]

    def shortened(self, root: Node) -> Iterator[str]:
        statements = parts(root)
        for start in range(len(statements) - 1):
            for size in dict.fromkeys([len(statements) - 1 - start, 1]):
                kept = [*statements[:start], *statements[start + size :]]
                needed = {name for one in kept for name in mentioned(one)}
                if not needed.intersection(declared(statements[start : start + size])):
                    yield "\n".join(map(text, kept))
        if inlined := _inlined(root):
            yield inlined
        for node in walk(root):
            ending = f"{text(child(node, 'operator'))} {text(child(node, 'right'))}"
            if node.type == "binary_expression" and ending in ("+ 0", "- 0", "* 1"):
                yield spliced(root, [put(node, text(child(node, "left")))])
            arguments = arguments_of(node) if node.type in CALLS else []
            if arguments and self._is_optional(arguments[-1]):
                yield spliced(root, [without(arguments[-1])])
            is_body = node.parent is not None and node.parent.type in FUNCTIONS
            if node.type in ("object", "array") and not is_literal(node):
                yield from (spliced(root, [without(one)]) for one in parts(node))
            elif node.type == "statement_block" and is_body and len(parts(node)) > 1:
                yield from (spliced(root, [without(one)]) for one in parts(node)[:-1])

    def _is_optional(self, argument: Node) -> bool:
        slot = self._knobs.slot_of(argument)
        # In plain JavaScript, a function shows that it can do without a value by testing it.
        word = re.escape(slot.name)
        tested = rf"\b{word} (\|\||\?\?|[!=]==? (undefined|null))|!{word}\b|typeof {word}\b"
        return slot.is_optional or (not slot.type and bool(re.search(tested, text(slot.function))))


def _other_callbacks(root: Node, node: Node, source: str) -> Iterator[Rewrite]:
    body = child(node, "body")
    if node.type not in FUNCTIONS or not body:
        return
    if re.search(r"\b(catch|finally)\b", source) and "throw" not in text(body):
        failing = put(body, '{ throw new Error("failed"); }')
        yield Rewrite(spliced(root, [failing]), "another callback", "failing callback", 1.5)
    if re.search(r"\b(await|then)\b", source) and not text(node).startswith("async"):
        waiting = put(node, "async " + text(node))
        yield Rewrite(spliced(root, [waiting]), "another callback", "async callback", 1.5)


def _reordered(root: Node) -> Iterator[Rewrite]:
    statements = parts(root)
    for statement in statements:
        action = expression_of(statement)
        if not action or unawaited(action).type != "call_expression":
            continue
        name, again = words(called_name(unawaited(action))), as_statement(text(statement))
        start = statement.start_byte
        if len(statements) > 1 or child(child(unawaited(action), "function"), "object"):
            code = spliced(root, [(start, start, again + "\n")])
            yield Rewrite(code, "a repeated call", f"{name} twice", 1.5)
        if statement != statements[-1]:
            rest = [text(one) for one in statements if one != statement]
            yield Rewrite("\n".join(rest), "a dropped call", f"no {name}", 1.5)


def _inlined(root: Node) -> str | None:
    """`f(1)` for `const result = f(1); result`, and likewise for a literal that is used once."""
    statements = parts(root)
    for statement in reversed(statements[:-1]):
        holder = parts(statement)[0] if len(parts(statement)) == 1 else statement
        name, value = child(holder, "name"), child(holder, "value")
        if holder.type != "variable_declarator" or not value or child(holder, "type"):
            continue
        found = [one for one in uses(root) if text(one) == text(name) and one != name]
        if len(found) != 1 or found[0].type != "identifier":
            continue
        is_subject = statement == statements[-2] and found[0] == subject_of(root)
        is_passed = found[0].parent is not None and found[0].parent.type == "arguments"
        if is_subject or (is_passed and is_literal(value) and len(text(value)) < 30):
            code = f"({text(value)})" if is_subject and value.type == "object" else text(value)
            following = statement.next_named_sibling or statement
            return spliced(
                root, [(statement.start_byte, following.start_byte, ""), put(found[0], code)]
            )
    return None
