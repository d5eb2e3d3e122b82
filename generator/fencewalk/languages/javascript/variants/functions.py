"""The functions that a change edits in one file."""

from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Mutation
from fencewalk.languages.javascript.harmless import TYPES
from fencewalk.languages.javascript.mutate import symbol_of
from fencewalk.languages.javascript.source import (
    FIELDS,
    FUNCTIONS,
    VARIABLES,
    ancestors,
    child,
    declaration_in,
    parse,
    parts,
    text,
    walk,
)
from fencewalk.languages.javascript.variants import clues
from fencewalk.languages.javascript.variants.snippets import (
    called_name,
    first_step,
    parameter_names,
)
from fencewalk.languages.variants import Function, Value

_CONSTANTS_PER_FUNCTION = 80


def edited_functions(file: ChangedFile) -> list[Function]:
    head = _Version(file.path, file.after or b"")
    base = _Version(file.path, file.before or b"")
    found = []
    for node, name in head.functions.items():
        earlier = base.by_name[name]
        used = head.constants_used(node)
        depends_on = frozenset(line for one in used for line in lines_of(one))
        is_same = head.own_code(node) in map(base.own_code, earlier)
        if (is_same and not depends_on & file.lines) or not (first := first_step(node)):
            continue
        place = (file.path, first.start_byte, first.end_byte)
        old = [part for one in earlier[:1] for part in (one, *base.constants_used(one))]
        old_names = {one for function in earlier for one in parameter_names(function)}
        now, before = _constants([node, *used]), _constants(old)
        nearby = _constants(head.helpers_of(node))
        constants = dict.fromkeys([*now, *before, *nearby])
        shared = {one for one in constants if (one in now) == (one in before)}
        found.append(
            Function(
                path=file.path,
                name=name,
                lines=lines_of(node),
                entrance=Mutation(*place, first.text or b"", "entrance", "nothing changed", name),
                depends_on=depends_on,
                constants=tuple(sorted(constants, key=shared.__contains__))[
                    :_CONSTANTS_PER_FUNCTION
                ],
                new_parameters=tuple(
                    one for one in parameter_names(node) if earlier and one not in old_names
                ),
                is_new=not earlier,
                lines_before=lines_of(earlier[0]) if earlier else range(0),
                expected=clues.expected(node),
            )
        )
    return found


def lines_of(node: Node) -> range:
    return range(node.start_point.row + 1, node.end_point.row + 2)


def named_functions(root: Node) -> dict[Node, str]:
    """A function with no name is a part of the one around it."""
    found = {}
    for node in walk(root):
        if node.type in FUNCTIONS and node.is_named and (body := child(node, "body")):
            is_outermost = not any(one.type in FUNCTIONS for one in ancestors(node))
            if (name := symbol_of(body)) != symbol_of(node) or is_outermost:
                found[node] = name
    return found


class _Version:
    def __init__(self, path: str, source: bytes) -> None:
        root = parse(path, source)
        self.functions = named_functions(root)
        self.by_name: dict[str, list[Node]] = defaultdict(list)
        for node, name in self.functions.items():
            self.by_name[name].append(node)
        variables = [declaration_in(one) for one in parts(root)]
        holders = [one for node in variables if node.type in VARIABLES for one in parts(node)]
        holders += [one for one in walk(root) if one.type in FIELDS]
        self._constants = {
            text(child(one, "name") or child(one, "property")): one
            for one in holders
            if (value := child(one, "value")) and value.type not in FUNCTIONS
        }

    def own_code(self, function: Node) -> list[bytes | None]:
        return [one.text for one in self._own(function) if not one.children]

    def constants_used(self, function: Node) -> list[Node]:
        """Also by way of another constant."""
        found = [function]
        for holder in found:
            names = (text(one) for one in self._own(holder) if one.type.endswith("identifier"))
            used = [
                self._constants[name] for name in dict.fromkeys(names) if name in self._constants
            ]
            found += [one for one in used if one not in found]
        return found[1:]

    def helpers_of(self, function: Node) -> list[Node]:
        """The functions of its file that it calls, and their constants."""
        called = {called_name(one) for one in self._own(function)}
        found = [one for one, name in self.functions.items() if name.rpartition(".")[2] in called]
        return [part for one in found for part in (one, *self.constants_used(one))]

    def _own(self, holder: Node) -> Iterator[Node]:
        def is_own(node: Node) -> bool:
            is_spelling = node.type in ("comment", ";", ",", '"', "'", *TYPES)
            return not is_spelling and (node == holder or node not in self.functions)

        return walk(holder, is_own)


def _constants(nodes: list[Node]) -> list[Value]:
    return clues.constants(nodes)[: 4 * _CONSTANTS_PER_FUNCTION]
