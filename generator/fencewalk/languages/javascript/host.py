"""A JavaScript or TypeScript test file, read for adding a test to it."""

import re
from collections.abc import Sequence
from functools import cached_property

from tree_sitter import Node

from fencewalk.languages.host import Group, Host, Import, Misfit, Piece
from fencewalk.languages.hunks import Splice
from fencewalk.languages.javascript import imports
from fencewalk.languages.javascript.cases import Case, cases_in, is_group, match_cases
from fencewalk.languages.javascript.source import (
    ancestors,
    child,
    marks_hole,
    parse,
    parts,
    string_value,
    text,
    walk,
)
from fencewalk.languages.layout import Breakable, margin_of
from fencewalk.record.base import name_of

_ONE_TEST = "It must be imports and then one `it` or `test` call, whose title is a plain string."
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier")
_STATEMENTS = ("expression_statement", "lexical_declaration", "return_statement")


class JavaScriptHost(Host):
    comment_mark = "//"
    group_opening = "{"
    group_closing = "}"

    def __init__(self, beside: str, data: bytes, width: int | None) -> None:
        super().__init__(beside, data, "utf-8", width)
        self.width = width or max(self.width, 80)
        self._root = parse(self.path, data)
        self._cases = cases_in(self._root)
        self._case = next(iter(match_cases(self._cases, name_of(beside))), None)
        self._block = (self._case and self._case.anchor.parent) or self._root
        groups = _groups_around(self._block)
        # Only the test's id knows a title that is computed.
        titles = [_plain_title(group) for group in groups]
        known = name_of(beside).split(" > ")[: len(groups)]
        self._prefix = "".join(f"{title} > " for title in (known if None in titles else titles))

    @cached_property
    def group(self) -> Group:
        statements, anchor = parts(self._block), self._case.anchor if self._case else None
        nodes = [node for node in statements if cases_in(node) or node == anchor] or statements[-1:]
        nodes = [node for node in nodes if self._has_own_lines(node)]
        if not nodes:
            raise Misfit(f"{self.path} has no line of its own for it.")
        at = anchor.start_byte if anchor else len(self.data)
        margin = margin_of(self.lines[nodes[0].start_point.row])
        return Group(
            members=[
                self.with_comments(one.start_point.row, one.end_point.row + 1) for one in nodes
            ],
            nearest=max(sum(node.start_byte <= at for node in nodes) - 1, 0),
            margin=margin,
            depth=len(margin) // len(self.unit),
            gap=1,
            may_precede=nodes[0].type != "import_statement",
        )

    @cached_property
    def unit(self) -> str:
        return next(filter(None, (_step(case, self.lines) for case in self._cases)), "  ")

    def split(self, code: str) -> Piece:
        root = self._parse(code)
        *before, last = parts(root) or [root]
        cases = [case for case in cases_in(root) if case.anchor == last and case.is_plain]
        wanted = [imports.singly(node) for node in before]
        if not cases or _plain_title(cases[0].call) is None or not all(wanted):
            raise Misfit(_ONE_TEST)
        start = before[-1].end_byte if before else 0
        test = self._ended_alike(code.encode()[start:].decode().strip())
        used, present = _names(last), imports.all_singly(self._root)
        known = set(map(imports.meaning, present))
        lacking = [
            one
            for statement in wanted
            for one in statement
            if one.name in used and imports.meaning(one) not in known
        ]
        taken = {one.name for one in present} | self._declared
        # The runner's own names are there already, be it as imports or as globals.
        given = taken | _names(self._root)
        lacking = [one for one in lacking if not (imports.is_runners(one) and one.name in given)]
        inner = [one for one in lacking if one.name in taken]
        outer = tuple(one for one in lacking if one not in inner)
        return Piece(self._with_imports(test, inner), outer)

    def imports_used_by(self, test: str) -> list[Import]:
        used = _names(self._parse(test))
        return [one for one in imports.all_singly(self._root) if one.name in used]

    def _hoisted(self, wanted: Sequence[Import]) -> list[Splice]:
        edits = imports.hoist(self._root, wanted, self.unit, self.width, self._spelled_alike)
        return [self.splice(*edit) for edit in edits]

    def _with_imports(self, test: str, wanted: Sequence[Import]) -> str:
        is_module = any(node.type == "import_statement" for node in self._root.children)
        lines = [imports.in_body(one, is_module=is_module) for one in wanted]
        if not any(lines):
            return test
        function = self._case_in(test).callback
        body = child(function, "body")
        if not body or body.type != "statement_block":
            raise Misfit("Its body must be a block.")
        added = "".join(f"\n{self.unit}{self._spelled_alike(line)}" for line in lines if line)
        data, start, inside = test.encode(), function.start_byte, body.start_byte + 1
        mark = b"async " * (is_module and not text(function).startswith("async"))
        return (data[:start] + mark + data[start:inside] + added.encode() + data[inside:]).decode()

    def _named(self, test: str, number: int) -> tuple[str, str | None]:
        title = _title(self._case_in(test).call)
        assert title
        suffix, end, data = f" {number}" * (number > 1), title.end_byte - 1, test.encode()
        name = self._prefix + _unescaped(string_value(title) or "") + suffix
        is_taken = name in self._names
        test = (data[:end] + suffix.encode() + data[end:]).decode()
        return test, None if is_taken else f"{self.path}::{name}"

    def _unit_of(self, test: str) -> str:
        return _step(self._case_in(test), test.split("\n"))

    def _verbatim(self, code: str) -> set[int]:
        strings = [node for node in walk(self._parse(code)) if node.type.endswith("string")]
        spans = (range(one.start_point.row + 1, one.end_point.row + 1) for one in strings)
        return {line for span in spans for line in span}

    def _strings(self, data: bytes) -> list[tuple[int, int]]:
        nodes = walk(parse(self.path, data), lambda node: node.type != "jsx_attribute")
        return [node.byte_range for node in nodes if node.type == "string" and node.is_named]

    def _breakables(self, code: str) -> list[Breakable]:
        nodes = walk(self._parse(code), lambda node: node.type != "template_string")
        return [one for node in nodes if (one := _breakable(node))]

    def _has_own_lines(self, node: Node) -> bool:
        before = self.data[: node.start_byte].rpartition(b"\n")[2].removeprefix(b"\xef\xbb\xbf")
        after = self.data[node.end_byte :].partition(b"\n")[0].strip()
        return not before.strip() and (not after or after.startswith(b"//"))

    @cached_property
    def _declared(self) -> set[str]:
        blocks = [self._block, *ancestors(self._block)]
        nodes = [node for block in blocks for node in parts(block) if "declaration" in node.type]
        targets = [child(one, "name") for node in nodes for one in (node, *parts(node))]
        return {text(one) for target in targets if target for one in walk(target)}

    @cached_property
    def _has_semicolons(self) -> bool:
        ends = [text(node)[-1] == ";" for node in walk(self._root) if node.type in _STATEMENTS]
        return sum(ends) * 2 >= len(ends)

    def _ended_alike(self, code: str) -> str:
        """With or without semicolons, unless the next line could be read as the same statement."""
        data = code.encode()
        nodes = [node for node in walk(parse(self.path, data)) if node.type in _STATEMENTS]
        for node in sorted(nodes, key=lambda node: -node.end_byte):
            head, tail = data[: node.end_byte], data[node.end_byte :]
            is_last = not tail.partition(b"\n")[0].strip()
            if is_last and not re.match(rb"\s*[(\[`+*/-]", tail):
                data = head.removesuffix(b";") + b";" * self._has_semicolons + tail
        return data.decode()

    def _spelled_alike(self, statement: str) -> str:
        return self._quoted_alike(statement) + ";" * self._has_semicolons

    @cached_property
    def _names(self) -> set[str]:
        nestings = ([*_groups_around(case.call), case.call] for case in self._cases)
        return {" > ".join(_plain_title(call) or "" for call in calls) for calls in nestings}

    def _case_in(self, test: str) -> Case:
        return cases_in(self._parse(test))[0]

    def _parse(self, code: str) -> Node:
        root = parse(self.path, code.encode(errors="replace"))
        if root.has_error:
            raise Misfit("It has a syntax error.")
        return root


def _title(call: Node) -> Node | None:
    return next(iter(parts(child(call, "arguments"))), None)


def _plain_title(call: Node) -> str | None:
    written = string_value(_title(call))
    return None if written is None else _unescaped(written)


def _groups_around(node: Node) -> list[Node]:
    return list(filter(is_group, ancestors(node)))[::-1]


def _unescaped(written: str) -> str:
    def value(match: re.Match[str]) -> str:
        if digits := match[1][1:].strip("{}"):
            return chr(min(int(digits, 16), 0x10FFFF))
        return {"n": "\n", "t": "\t", "r": "\r"}.get(match[1], match[1])

    return re.sub(r"\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|u\{[\da-fA-F]+\}|.)", value, written)


def _names(node: Node) -> set[str]:
    return {text(one) for one in walk(node) if one.type in _NAMES}


def _step(case: Case, lines: Sequence[str]) -> str:
    body = child(case.callback, "body")
    if not body or not parts(body):
        return ""
    outer, inner = (margin_of(lines[node.start_point.row]) for node in (body, parts(body)[0]))
    return inner.removeprefix(outer)


def _breakable(node: Node) -> Breakable | None:
    """As prettier has it, a call's last object or only array opens on the call's own line."""
    items = node.named_children
    if node.type not in ("arguments", "array", "object") or not items:
        return None
    if node.type == "arguments" and _hugs(items):
        return None
    if any(one.type == "comment" or (one.type == "," and marks_hole(one)) for one in node.children):
        return None
    written = text(node)
    return Breakable(*node.byte_range, written[0], tuple(map(text, items)), written[-1])


def _hugs(arguments: Sequence[Node]) -> bool:
    last = arguments[-1]
    is_alone = last.type not in (one.type for one in arguments[:-1])
    return last.type in ("object", "array") and bool(last.named_children) and is_alone
