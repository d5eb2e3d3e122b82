"""What a function takes, by its declared types, or in plain JavaScript by what it does."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from fencewalk.languages.javascript.source import CLASSES, FUNCTIONS, child, parts, text, walk
from fencewalk.languages.javascript.variants.declarations import TYPE_DECLARATIONS, Declarations
from fencewalk.languages.javascript.variants.literals import is_literal, value_of
from fencewalk.languages.javascript.variants.snippets import (
    arguments_of,
    called_name,
    fields_of,
    key_of,
    parameters_of,
)
from fencewalk.languages.variants import Value

_DEPTH = 6
_PRIMITIVES = ("string", "number", "boolean", "null", "undefined")
_KINDS = {
    "true": "boolean", "false": "boolean", "template_string": "string",
    "unary_expression": "number",
}  # fmt: skip
# With no type, the first of these that the function does with a parameter tells its kind.
_USES = {
    "function": r"@\(",
    "string": r"@\.(split|trim|replace|match|char|substr|to\w+Case|\w+sWith)|\.(test|exec)\(@\)",
    "array": r"@\.(map|filter|forEach|reduce|push|some|every|join|sort)\(|of @\)|\.\.\.@",
    "number": r"@ [-*/%<>]|[-*/%<>]=? @|Math\.\w+\(@",
    "boolean": r"if \(!?@\)|@ \?",
}


@dataclass(frozen=True)
class Slot:
    """A parameter, or a key of an object."""

    name: str
    type: Node | None = None
    default: Node | None = None
    is_optional: bool = False
    is_rest: bool = False
    # Where it is taken apart or used, for what its type does not say.
    pattern: Node | None = None
    function: Node | None = None


@dataclass(frozen=True)
class Shape:
    """The values that a type allows. With the kind `any`, the other kinds are only a guess."""

    # Those of `_PRIMITIVES`, `array`, `object`, `function` and `any`.
    kinds: frozenset[str] = frozenset()
    literals: tuple[Value, ...] = ()
    element: Node | None = None
    fields: Mapping[str, Slot] = field(default_factory=dict)
    # Its objects have just these fields.
    is_closed: bool = False
    # The names of classes and enums.
    names: tuple[str, ...] = ()


_ANY = Shape(frozenset({"any"}))


class Shapes:
    def __init__(self, declarations: Declarations) -> None:
        self._declarations = declarations
        self._signatures: dict[tuple[str, str], list[list[Slot]]] = {}
        self._shapes: dict[Slot, Shape] = {}

    def signatures(self, call: Node) -> list[list[Slot]]:
        """Of all that the project declares under the called name."""
        key = (call.type, called_name(call))
        if key not in self._signatures:
            is_name = re.fullmatch(r"[\w$]+", key[1])
            nodes = [node for _, node in self._declarations.find(key[1])] if is_name else []
            if call.type == "new_expression":
                nodes = [
                    one for node in nodes if node.type in CLASSES for one in constructors(node)
                ]
            takes = [one for one in nodes if child(one, "parameters") or child(one, "parameter")]
            self._signatures[key] = list(map(slots_of, takes))
        return self._signatures[key]

    def signature(self, call: Node) -> list[Slot]:
        """The likeliest one."""
        return next((one for one in self.signatures(call) if self._accepts(one, call)), [])

    def allows(self, call: Node) -> bool:
        """False if a type checker would surely refuse its arguments."""
        signatures = self.signatures(call)
        return not signatures or any(self._accepts(one, call) for one in signatures)

    def of(self, slot: Slot) -> Shape:
        if slot not in self._shapes:
            shape = self._resolve(slot.type, 0) if slot.type else _guess(slot)
            used = {one.name: one for one in _used_keys(slot)}
            if shape.is_closed:
                used = {name: one for name, one in used.items() if name in shape.fields}
            fields = dict(shape.fields)
            for name, one in used.items():
                fields[name] = replace(fields.get(name, one), default=one.default)
            optional = {"undefined"} if slot.is_optional else set()
            self._shapes[slot] = replace(shape, kinds=shape.kinds | optional, fields=fields)
        return self._shapes[slot]

    def _accepts(self, slots: list[Slot], call: Node) -> bool:
        arguments = arguments_of(call)
        if any(one.type == "spread_element" for one in arguments):
            return True
        pairs = [(slot_at(slots, at), node) for at, node in enumerate(arguments)]
        lacks = any(one.type and not one.is_optional for one in slots[len(arguments) :])
        return not lacks and all(slot and self._fits(node, slot) for slot, node in pairs)

    def _fits(self, node: Node, slot: Slot) -> bool:
        shape, kind = self.of(slot), _KINDS.get(node.type, node.type)
        is_plain = kind in ("array", "object") or is_literal(node)
        if "any" in shape.kinds or not is_plain:
            return True
        if kind in _PRIMITIVES:
            is_listed = kind not in ("null", "undefined") and value_of(node) in shape.literals
            return kind in shape.kinds or is_listed
        if kind == "array":
            element = Slot("", shape.element)
            return kind in shape.kinds and all(self._fits(one, element) for one in parts(node))
        if not shape.is_closed:
            return kind in shape.kinds
        given = fields_of(node)
        needed = {name for name, one in shape.fields.items() if not one.is_optional}
        is_whole = needed <= given.keys() or len(given) < len(parts(node))
        return is_whole and all(
            name in shape.fields and self._fits(value, shape.fields[name])
            for name, value in given.items()
        )

    def _resolve(self, node: Node | None, depth: int) -> Shape:
        if not node or depth > _DEPTH:
            return _ANY
        kind, inner = node.type, parts(node)
        if kind in ("type_annotation", "parenthesized_type", "readonly_type"):
            return self._resolve(inner[0], depth)
        if text(node) in _PRIMITIVES:
            return Shape(frozenset({text(node)}))
        if kind == "literal_type" and is_literal(inner[0]):
            return Shape(literals=(value_of(inner[0]),))
        if kind == "union_type":
            return _either([self._resolve(one, depth) for one in inner])
        if kind == "intersection_type":
            return _both([self._resolve(one, depth) for one in inner])
        if kind == "array_type":
            return Shape(frozenset({"array"}), element=inner[0])
        if kind in ("function_type", "constructor_type"):
            return Shape(frozenset({"function"}))
        if kind in ("object_type", "interface_body"):
            return _object_shape(inner)
        if kind == "generic_type":
            return self._generic(text(inner[0]), parts(inner[-1]), depth + 1)
        return self._named(text(node), depth + 1) if kind == "type_identifier" else _ANY

    def _generic(self, name: str, arguments: list[Node], depth: int) -> Shape:
        if name in ("Array", "ReadonlyArray"):
            return Shape(frozenset({"array"}), element=arguments[0])
        if name == "Record":
            return Shape(frozenset({"object"}))
        if name not in ("Partial", "Readonly", "Omit", "Pick"):
            return self._named(name, depth)
        shape = self._resolve(arguments[0], depth)
        listed = self._resolve(arguments[-1], depth).literals
        fields = {
            key: replace(one, is_optional=one.is_optional or name == "Partial")
            for key, one in shape.fields.items()
            if name not in ("Omit", "Pick") or (key in listed) == (name == "Pick")
        }
        return replace(shape, fields=fields)

    def _named(self, name: str, depth: int) -> Shape:
        # One letter is a type parameter.
        found = self._declarations.find(name) if len(name) > 1 else []
        node = next((one for _, one in found if one.type in (*TYPE_DECLARATIONS, *CLASSES)), None)
        if node and node.type == "type_alias_declaration":
            return self._resolve(child(node, "value"), depth)
        if node and node.type == "interface_declaration":
            bases = [
                one for c in parts(node) if c.type == "extends_type_clause" for one in parts(c)
            ]
            return _both([self._resolve(one, depth) for one in (*bases, child(node, "body"))])
        return Shape(names=(name,)) if node else replace(_ANY, names=(name,))


def slots_of(function: Node) -> list[Slot]:
    slots = []
    for node in parameters_of(function):
        pattern = child(node, "pattern") or child(node, "left") or node
        default = child(node, "value") or child(node, "right")
        is_rest, declared = pattern.type == "rest_pattern", child(node, "type")
        if is_rest and declared:
            is_array = parts(declared)[0].type == "array_type"
            declared = parts(parts(declared)[0])[0] if is_array else None
        is_optional = node.type == "optional_parameter" or default is not None or is_rest
        name = "options" if pattern.type == "object_pattern" else text(pattern).lstrip(".")
        if name != "this":
            slots.append(Slot(name, declared, default, is_optional, is_rest, pattern, function))
    return slots


def slot_at(slots: list[Slot], index: int) -> Slot | None:
    if slots and slots[-1].is_rest:
        index = min(index, len(slots) - 1)
    return slots[index] if index < len(slots) else None


def constructors(node: Node) -> list[Node]:
    return [one for one in parts(child(node, "body")) if text(child(one, "name")) == "constructor"]


def _object_shape(members: list[Node]) -> Shape:
    fields = {}
    for one in (member for member in members if child(member, "name")):
        is_optional = any(mark.type == "?" for mark in one.children)
        fields[key_of(one)] = Slot(key_of(one), child(one, "type"), is_optional=is_optional)
    is_closed = len(fields) == len(members) > 0
    return Shape(frozenset({"object"}), fields=fields, is_closed=is_closed)


def _either(shapes: list[Shape]) -> Shape:
    objects = [one for one in shapes if "object" in one.kinds]
    arrays = [one for one in shapes if "array" in one.kinds]
    return Shape(
        kinds=frozenset(kind for one in shapes for kind in one.kinds),
        literals=tuple(value for one in shapes for value in one.literals),
        element=arrays[0].element if len(arrays) == 1 else None,
        fields=objects[0].fields if len(objects) == 1 else {},
        is_closed=len(objects) == 1 and objects[0].is_closed,
        names=tuple(name for one in shapes for name in one.names),
    )


def _both(shapes: list[Shape]) -> Shape:
    if not any("object" in one.kinds for one in shapes):
        return _ANY
    fields = {name: slot for one in shapes for name, slot in one.fields.items()}
    is_closed = all(one.is_closed for one in shapes)
    return Shape(frozenset({"object"}), fields=fields, is_closed=is_closed)


def _guess(slot: Slot) -> Shape:
    if (
        slot.default
        and (kind := _KINDS.get(slot.default.type, slot.default.type)) in _PRIMITIVES[:3]
    ):
        return Shape(frozenset({kind}))
    word, body = rf"(?<![\w$]){re.escape(slot.name)}(?![\w$])", text(child(slot.function, "body"))
    kinds = (kind for kind, use in _USES.items() if re.search(use.replace("@", word), body))
    return Shape(frozenset({"any", next(kinds, "any")}))


def _used_keys(slot: Slot) -> Iterator[Slot]:
    """The keys that the function takes from it, with their defaults."""
    function = slot.function
    if not slot.pattern or not function or function.type not in FUNCTIONS:
        return
    patterns = [slot.pattern]
    for node in walk(function):
        if node.type == "variable_declarator" and (value := child(node, "value")):
            if re.fullmatch(rf"{re.escape(slot.name)}( (\?\?|\|\|) \{{\}})?", text(value)):
                patterns.append(child(node, "name") or node)
        elif node.type == "member_expression" and text(child(node, "object")) == slot.name:
            name, parent = text(child(node, "property")), node.parent or node
            if name != "length" and node != child(parent, "function") and not slot.type:
                has_default = text(child(parent, "operator")) in ("??", "||")
                default = child(parent, "right") if has_default else None
                yield Slot(name, default=default, is_optional=True, function=function)
    for member in (one for p in patterns if p.type == "object_pattern" for one in parts(p)):
        default = child(member, "right") or child(child(member, "value"), "right")
        if member.type != "rest_pattern":
            name = key_of(child(member, "left") or member)
            yield Slot(name, default=default, is_optional=True, function=function)
