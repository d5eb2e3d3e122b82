"""Builds calls from signatures, for a function that a script does not enter."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from fencewalk.languages.javascript.source import CLASSES, ancestors, child, parts, text
from fencewalk.languages.javascript.variants.declarations import Declarations
from fencewalk.languages.javascript.variants.functions import lines_of, named_functions
from fencewalk.languages.javascript.variants.hosts import Host
from fencewalk.languages.javascript.variants.literals import is_literal, spell, spell_key
from fencewalk.languages.javascript.variants.shapes import Shapes, Slot, constructors, slots_of
from fencewalk.languages.variants import Function

_SAMPLES = {"string": '"a"', "number": "2", "boolean": "true", "function": "() => {}"}
_UNKNOWN = ('"a"', "2", "[1, 2, 3]", "{ a: 1 }")
_BUILT_IN = {
    "Date": "new Date(2020, 0, 15)", "RegExp": "/a/", "Error": 'new Error("a")',
    "Map": "new Map()", "Set": "new Set()", "URL": 'new URL("https://example.com/a")',
    "Uint8Array": "new Uint8Array([1, 2])", "Buffer": 'Buffer.from("a")',
}  # fmt: skip
_MOST_WAYS_IN = 4
_DEPTH = 3


class Calls:
    def __init__(self, declarations: Declarations, shapes: Shapes) -> None:
        self._declarations, self._shapes = declarations, shapes
        self._ways: dict[Function, list[tuple[Node, str]]] = {}

    def ways_in(self, function: Function) -> list[tuple[Node, str]]:
        """The function, then those of its file that use it, each with its dotted name."""
        if function not in self._ways:
            named = named_functions(self._declarations.tree(function.path))
            ways = [(one, name) for one, name in named.items() if lines_of(one) == function.lines]
            for _, name in ways:
                word = re.compile(rf"(?<![\w$]){re.escape(name.rpartition('.')[2] or '@')}\b")
                users = [one for one in named.items() if word.search(text(child(one[0], "body")))]
                ways += [one for one in users if one not in ways][: 3 * _MOST_WAYS_IN - len(ways)]
            self._ways[function] = [one for one in ways if _is_public(*one)][:_MOST_WAYS_IN]
        return self._ways[function]

    def alone(self, host: Host, path: str, node: Node, name: str) -> Iterator[str]:
        """Whole expressions that call it, on a new object if it is a method."""
        first, *rest = name.split(".")
        if first in ("exports", "module"):
            first, rest = rest[-1], []
        owner = next((one for one in ancestors(node) if one.type in CLASSES), None)
        if len(rest) > bool(owner) or not (target := self._declarations.reach(host, path, first)):
            return
        if not owner or not rest:
            yield from (target + ending for ending in self.endings(host, node))
        elif rest == ["constructor"]:
            yield from (f"new {target}{ending}" for ending in self.endings(host, node))
        else:
            is_static = any(one.type == "static" for one in node.children)
            made = target if is_static else self._instance(host, target, owner, 0)
            yield from (f"{made}.{rest[0]}{ending}" for ending in self.endings(host, node) if made)

    def endings(self, host: Host, function: Node, depth: int = 0) -> list[str]:
        """What follows its name in a call: a few lists of the arguments that it needs."""
        if any(one.type == "get" for one in function.children):
            return [""]
        needed = [one for one in slots_of(function) if not one.is_optional or one.is_rest]
        choices = [self.samples(host, one, depth) for one in needed]
        if not all(choices):
            return []
        count = max(map(len, choices), default=1)
        return [f"({', '.join(one[n % len(one)] for one in choices)})" for n in range(count)]

    def samples(self, host: Host, slot: Slot, depth: int = 0) -> Sequence[str]:
        """Code for values of its type. Empty if none can be made."""
        if depth > _DEPTH:
            return []
        shape = self._shapes.of(slot)
        found = [code for value in shape.literals[:2] if (code := spell(value))]
        found += [code for kind, code in _SAMPLES.items() if kind in shape.kinds]
        if "array" in shape.kinds:
            items = self.samples(host, Slot("", shape.element), depth + 1)[:1]
            found.append(
                "[1, 2, 3]" if not shape.element or items == ["2"] else f"[{''.join(items)}]"
            )
        if "object" in shape.kinds or shape.fields:
            needed = [one for one in shape.fields.values() if not one.is_optional]
            values = [self.samples(host, one, depth + 1) for one in needed]
            pairs = [
                f"{spell_key(a.name)}: {b[0]}" for a, b in zip(needed, values, strict=True) if b
            ]
            found += [f"{{ {', '.join(pairs)} }}" if pairs else "{}"] * all(values)
        found += [code for name in shape.names for code in self.named(host, name, depth)[:2]]
        is_free = "any" in shape.kinds and all(len(name) <= 2 for name in shape.names)
        return found[:4] or (_UNKNOWN if is_free else [])

    def named(self, host: Host, name: str, depth: int = 0) -> list[str]:
        """The members of an enum, or an instance of a class."""
        for path, node in self._declarations.find(name):
            is_value = node.type in ("enum_declaration", *CLASSES)
            if is_value and (target := self._declarations.reach(host, path, name)):
                if node.type in CLASSES:
                    return list(filter(None, [self._instance(host, target, node, depth + 1)]))
                members = (child(one, "name") or one for one in parts(child(node, "body")))
                return [f"{target}.{text(one)}" for one in members if not is_literal(one)]
        return [_BUILT_IN[name]] if name in _BUILT_IN else []

    def _instance(self, host: Host, target: str, node: Node, depth: int) -> str:
        own = constructors(node)
        if node.type.startswith("abstract") or (own and not _is_public(own[0], "")):
            return ""
        endings = self.endings(host, own[0], depth) if own else ["()"]
        return f"new {target}{endings[0]}" if endings else ""


def _is_public(node: Node, name: str) -> bool:
    holder = node if node.type == "method_definition" else node.parent or node
    marks = {text(one) for one in holder.children if one.type in ("accessibility_modifier", "set")}
    return marks <= {"public"} and not re.search(r"(^|\.)[#_]", name)
