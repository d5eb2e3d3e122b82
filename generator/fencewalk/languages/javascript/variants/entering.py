"""Edits that lead a script into a function, or into another part of it."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from tree_sitter import Node

from fencewalk.languages.javascript.source import ancestors, child, parts, text, walk
from fencewalk.languages.javascript.variants.calls import Calls
from fencewalk.languages.javascript.variants.declarations import Declarations
from fencewalk.languages.javascript.variants.hosts import Host
from fencewalk.languages.javascript.variants.shapes import Shapes, slots_of
from fencewalk.languages.javascript.variants.snippets import (
    CALLS,
    Splice,
    arguments_of,
    as_statement,
    called_name,
    mentioned,
    put,
    spliced,
    subject_of,
    tight,
    uses,
    words,
)
from fencewalk.languages.variants import IT, NEW_CALL, Function, Rewrite

_MOST_TWINS = 4


@dataclass(frozen=True)
class Lesson:
    """What a script's run taught."""

    lines: Collection[tuple[str, int]] = ()
    # A look, and the name of a method that its value has.
    owners: Collection[tuple[str, str]] = ()
    # By its code, how each computed argument is spelled.
    given: Mapping[str, str] = field(default_factory=dict)

    def enters(self, function: Function) -> bool:
        return any(path == function.path and line in function.lines for path, line in self.lines)


class Entering:
    def __init__(self, declarations: Declarations, shapes: Shapes, calls: Calls) -> None:
        self._declarations, self._shapes, self._calls = declarations, shapes, calls

    def rewrites(
        self, host: Host, root: Node, function: Function, lesson: Lesson
    ) -> Iterator[Rewrite]:
        calls = [one for one in walk(root) if one.type in CALLS]
        made = set(map(called_name, calls))
        ways = self._calls.ways_in(function)
        enters = lesson.enters(function)
        if enters or any(name.rpartition(".")[2] in made for _, name in ways):
            yield from self._twins(host, root, calls)
        for step, (node, name) in enumerate(ways):
            short = name.rpartition(".")[2]
            if enters and (step or short in made or short == "constructor"):
                continue
            cost = step / 2
            for code in self._in_place_of_sibling(host, root, calls, function.path, node, name):
                yield Rewrite(code, NEW_CALL, "", 1 + cost)
            holders = [look for look, method in lesson.owners if method == short]
            for look in holders:
                for ending in self._calls.endings(host, node):
                    code = _with_call(root, look, f".{short}{ending}", _waiting(node))
                    yield Rewrite(code, NEW_CALL, "", 1.5 + cost)
            for code in self._calls.alone(host, function.path, node, name):
                yield Rewrite(_waiting(node) + code, NEW_CALL, "", 2.5 + cost)

    def _in_place_of_sibling(
        self, host: Host, root: Node, calls: list[Node], path: str, node: Node, name: str
    ) -> Iterator[str]:
        """A real call's arguments make better sense than any made from types."""
        short, wanted = name.rpartition(".")[2], _takes(node)
        for call in (one for one in calls if called_name(one) != short):
            target = child(call, "function")
            siblings = [one for _, one in self._declarations.find(called_name(call))]
            is_alike = any(_takes(one) == wanted and one.type == node.type for one in siblings)
            if not target or not is_alike or len(arguments_of(call)) < len(wanted):
                continue
            if "." in name and (method := child(target, "property")):
                yield _ending_at(root, call, put(method, short))
            elif wanted and name == short and (known := self._declarations.reach(host, path, name)):
                yield _ending_at(root, call, put(target, known))

    def _twins(self, host: Host, root: Node, calls: list[Node]) -> Iterator[Rewrite]:
        """`ok(1)` for `err(1)`, where the result is used further: another kind of object."""
        subject = subject_of(root)
        for call in calls:
            target = child(call, "function") or child(call, "constructor")
            if not target or text(target) not in host.imported or call == subject:
                continue
            for twin in self._twins_of(host, text(target)):
                renamed = _renamed(root, call, words(text(target)), words(twin))
                code = spliced(root, [put(target, twin), *renamed])
                yield Rewrite(code, NEW_CALL, words(twin), 1.2)

    def _twins_of(self, host: Host, name: str) -> list[str]:
        """Those that the file imports with it, and that are declared alike and beside it."""

        def kind(one: str) -> tuple[str, str, int] | None:
            found = self._declarations.find(one)
            return (found[0][0], found[0][1].type, len(_takes(found[0][1]))) if found else None

        others = [one for one, source in host.imported.items() if source == host.imported[name]]
        alike = [one for one in others if one != name and kind(name) and kind(one) == kind(name)]
        shared = set(words(name).split())
        return sorted(alike, key=lambda one: -len(shared & set(words(one).split())))[:_MOST_TWINS]


def _takes(function: Node) -> list[str]:
    """What it needs: the types without their own details, or else the names."""
    needed = [one for one in slots_of(function) if not one.is_optional]
    return [re.sub(r"\(.*", "()", text(one.type), flags=re.DOTALL) or one.name for one in needed]


def _waiting(function: Node) -> str:
    return "await " * any(one.type == "async" for one in function.children)


def _ending_at(root: Node, call: Node, splice: Splice) -> str:
    """The script up to that call, whose result the rest might not fit."""
    statement = [call, *ancestors(call)][-2]
    waits = call.parent is not None and call.parent.type == "await_expression"
    is_nested = any(one.type.endswith("function") for one in ancestors(call))
    if is_nested or statement.type not in ("expression_statement", "lexical_declaration"):
        return spliced(root, [splice])
    before = [text(one) for one in parts(root) if one.start_byte < statement.start_byte]
    return "\n".join([*before, "await " * waits + spliced(call, [splice])])


def _with_call(root: Node, look: str, call: str, wait: str) -> str:
    statements, subject = parts(root), subject_of(root)
    if look == IT and subject:
        return spliced(root, [put(subject, wait + tight(subject) + call)])
    is_idle = subject is not None and not any(one.type in CALLS for one in walk(subject))
    last = [] if is_idle else [as_statement(text(statements[-1]))]
    return "\n".join([*map(text, statements[:-1]), *last, wait + look + call])


def _renamed(root: Node, call: Node, old: str, new: str) -> list[Splice]:
    """`okValue` for `errValue`, if the variable is named after the call."""
    name = text(child(call.parent, "name"))
    if not name or words(name).split()[:1] != old.split()[:1]:
        return []
    fresh = new.split()[0] + name[len(old.split()[0]) :]
    found = [one for one in uses(root) if text(one) == name]
    is_safe = fresh != new and fresh not in mentioned(root)
    is_safe = is_safe and all(one.type == "identifier" for one in found)
    return [put(one, fresh) for one in found if is_safe]
