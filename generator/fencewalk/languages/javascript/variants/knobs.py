"""The values in a script that the search may replace, and those that the script leaves out."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tree_sitter import Node

from fencewalk.languages.javascript.source import child, parts, text, walk
from fencewalk.languages.javascript.variants.hosts import Scope
from fencewalk.languages.javascript.variants.literals import is_literal, spell_key, value_of
from fencewalk.languages.javascript.variants.shapes import Shapes, Slot, slot_at
from fencewalk.languages.javascript.variants.snippets import (
    CALLS,
    arguments_of,
    bound_within,
    called_name,
    fields_of,
    key_of,
    tree,
)
from fencewalk.languages.variants import Knob, Value

_SAMPLES: dict[str, tuple[Value, ...]] = {
    "boolean": (True, False), "number": (1, 0, 2), "string": ("a", ""), "object": ({},),
}  # fmt: skip
# Their strings name code, or are messages.
_FIXED = re.compile(r"(require|import)(Actual)?|spyOn|method|stub|\w*Error")
_KEYS_PER_OBJECT = 25


class Knobs:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes

    def of(self, root: Node, scope: Scope, given: Mapping[str, str]) -> list[Knob]:
        """`scope` holds the test file's own constants, and `given` what a run computed."""
        data, own = root.text or b"", bound_within(root)

        def index(offset: int) -> int:
            return len(data[:offset].decode(errors="surrogateescape"))

        knobs = []
        for node in walk(root, _may_vary):
            is_constant = node.type == "identifier" and text(node) not in own and _is_passed(node)
            literal = scope.get(text(node)) if is_constant else node
            if _is_passed(node) and (spelled := given.get(text(node))):
                literal = parts(parts(parts(tree("js", f"({spelled})"))[0])[0])[0]
            if literal and literal.is_named and is_literal(literal):
                slot = self.slot_of(node)
                place = index(node.start_byte), index(node.end_byte)
                knobs.append(Knob(*place, value_of(literal), slot.name, likely=self.likely(slot)))
            for at, slot, template in self.left_out(node):
                default = (
                    value_of(slot.default) if slot.default and is_literal(slot.default) else None
                )
                if (likely := self.likely(slot)) or default is not None:
                    knobs.append(Knob(index(at), index(at), default, slot.name, template, likely))
        return knobs

    def of_set_up(self, path: str, set_up: str, code: str, scope: Scope) -> Iterator[Knob]:
        """Those of the code that makes a fixture. An edit brings that code into the script."""
        for knob in self.of(tree(path, set_up + code), scope, {}):
            if knob.end < len(set_up):
                # The search fills the first `{}`.
                before = set_up[: knob.start].replace("{}", "{ }")
                replaced = code * (knob.start < knob.end)
                template = before + knob.template + set_up[knob.end :] + replaced
                yield replace(knob, start=0, end=len(replaced), template=template)

    def slot_of(self, node: Node) -> Slot:
        """What takes the value. Of many, only the name is known."""
        parent = node.parent or node
        holder = parent.parent or parent
        if parent.type == "arguments":
            slots = self._shapes.signature(holder)
            return slot_at(slots, parts(parent).index(node)) or Slot("")
        if parent.type == "pair":
            fields = self._shapes.of(self.slot_of(holder)).fields
            return fields.get(key_of(parent), Slot(key_of(parent)))
        if parent.type == "array":
            outer = self.slot_of(parent)
            return Slot(outer.name, self._shapes.of(outer).element)
        if parent.type == "variable_declarator" and node.type != "identifier":
            name = text(child(parent, "name"))
            passed = (one for one in walk(holder.parent or holder) if text(one) == name)
            use = next(
                (one for one in passed if one.parent and one.parent.type == "arguments"), None
            )
            slot = self.slot_of(use) if use else Slot("")
            return slot if slot.name else Slot(name, child(parent, "type"))
        target = child(parent, "left") if parent.type == "assignment_expression" else None
        return Slot(text(child(target, "property") or target))

    def likely(self, slot: Slot) -> tuple[Value, ...]:
        shape = self._shapes.of(slot)
        values = [
            *shape.literals,
            *(v for kind in sorted(shape.kinds) for v in _SAMPLES.get(kind, ())),
        ]
        if "array" in shape.kinds:
            is_simple = shape.element is not None and "[]" not in text(shape.element)
            items = self._shapes.of(Slot("", shape.element)) if is_simple else None
            first = (
                [*items.literals, *(_SAMPLES[k][0] for k in _SAMPLES if k in items.kinds)]
                if items
                else []
            )
            values += [[first[0]], []] if first else [[]]
        # Of a key with no type and no telling use, a switch is the best guess.
        is_switch = not values and not slot.type and slot.is_optional and slot.function is not None
        return (True, False) if is_switch and "function" not in shape.kinds else tuple(values)

    def left_out(self, node: Node) -> Iterator[tuple[int, Slot, str]]:
        """Each with its offset and its template."""
        if node.type == "object":
            given, members = fields_of(node), parts(node)
            for key in self._keys(self.slot_of(node)):
                if key.name not in given:
                    pair = spell_key(key.name) + ": {}"
                    at = members[-1].end_byte if members else node.start_byte + 1
                    yield at, key, f", {pair}" if members else f" {pair} "
        listed = child(node, "arguments")
        if node.type not in CALLS or not listed or listed.type != "arguments":
            return
        arguments = arguments_of(node)
        if any(one.type == "spread_element" for one in arguments):
            return
        at = arguments[-1].end_byte if arguments else listed.start_byte + 1
        slots = self._shapes.signature(node)
        rest = slots[len(arguments) :] or [one for one in slots[-1:] if one.is_rest]
        for skipped, slot in enumerate(rest[:3]):
            lead = ", " * bool(arguments) + "undefined, " * skipped
            keys = self._keys(slot)
            if not keys or self._shapes.of(slot).kinds & {"string", "number", "boolean"}:
                yield at, slot, lead + "{}"
            yield from ((at, key, f"{lead}{{ {spell_key(key.name)}: {{}} }}") for key in keys)

    def _keys(self, slot: Slot) -> list[Slot]:
        return list(self._shapes.of(slot).fields.values())[:_KEYS_PER_OBJECT]


def named_values(root: Node) -> Iterator[tuple[str, Value]]:
    """The strings and numbers that a test file passes or stores, but for its titles and imports."""
    for node in walk(root, _may_vary):
        parent = node.parent
        if parent and node.type in ("string", "template_string", "number") and is_literal(node):
            call = parent.parent if parent.type == "arguments" else None
            is_title = call is not None and "function" in arguments_of(call)[-1].type
            if not is_title and node.is_named:
                is_named = parent.type in ("pair", "variable_declarator")
                yield key_of(parent) if is_named else "", value_of(node)


def _is_passed(node: Node) -> bool:
    return node.parent is not None and node.parent.type in ("arguments", "pair", "array")


def _may_vary(node: Node) -> bool:
    parent = node.parent
    if not parent:
        return True
    if node.type in ("import_statement", "type_annotation", "type_arguments", "literal_type"):
        return False
    is_tagged = node.type == "template_string" and node == child(parent, "arguments")
    is_fixed = node.type == "arguments" and bool(_FIXED.fullmatch(called_name(parent)))
    is_signed = parent.type == "unary_expression" and is_literal(parent)
    is_part_of_jsx = parent.type == "jsx_attribute" and node.type == "string"
    return not (
        is_tagged or is_fixed or is_signed or is_part_of_jsx or node == child(parent, "key")
    )
