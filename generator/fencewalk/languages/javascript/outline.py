"""A JavaScript file as statements to compare, and the edit that puts back a hunk of the base."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

from tree_sitter import Node

from fencewalk.languages.interface import Mutation
from fencewalk.languages.javascript import harmless
from fencewalk.languages.javascript.harmless import TYPES, is_excluded, jumps_nowhere
from fencewalk.languages.javascript.mutate import mutate, symbol_of
from fencewalk.languages.javascript.rewritten import do_the_same
from fencewalk.languages.javascript.source import (
    CLASSES,
    FIELDS,
    FUNCTIONS,
    NAMES,
    VARIABLES,
    ancestors,
    bound_by,
    callee,
    child,
    count_errors,
    declaration_in,
    marks_hole,
    parse,
    parts,
    pattern_names,
    text,
    unwrap,
    walk,
)
from fencewalk.languages.survey import (
    DECLARATION,
    QUIET,
    Block,
    Excuse,
    Hunk,
    Outline,
    Statement,
    describe_undo,
)

_BODIES = ("statement_block", "class_body")
_SPELLING = (
    "comment", ";", '"', "'", "accessibility_modifier", "readonly", "override_modifier", "let",
    "const",
)  # fmt: skip
# They compute nothing themselves: a mistake would be in what they hold or lead to.
_STRUCTURE = (
    "try_statement", "statement_block", "labeled_statement", "for_in_statement", "export_statement",
    "switch_statement", "while_statement", "enum_declaration",
)  # fmt: skip


class JavaScriptOutline(Outline):
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        self._root = parse(path, data)
        self.statements = _read_block(self._root)

    def mutate(self, lines: Collection[int]) -> list[Mutation]:
        return mutate(self.path, self.data, lines)

    def excuses(self, statements: Sequence[Statement]) -> Iterator[Excuse]:
        return harmless.excuses(self._root, [statement.node for statement in statements])

    def why_unmutated(self, statement: Statement) -> str:
        node = statement.node
        if node.has_error:
            return ""
        inner = declaration_in(node)
        value = _value(inner)
        if statement.kind != "action" or inner.type in _STRUCTURE or jumps_nowhere(node):
            return DECLARATION
        if any(map(is_excluded, [node, *ancestors(node), *([value] if value else [])])):
            return QUIET
        if inner.type in (*VARIABLES, *FIELDS, "return_statement"):
            return DECLARATION if text(value) in ("", "null", "undefined", "[]", "{}") else ""
        return DECLARATION if re.match(r"(module\.)?exports\b|super\(", text(node)) else ""

    def effect(self, statements: Block) -> str:
        def is_quiet(node: Node) -> bool:
            return is_excluded(node) and node.type not in ("decorator", "enum_declaration", "ERROR")

        return "".join(_essence(statement.node, is_quiet) for statement in statements)

    def is_rewrite(self, hunk: Hunk, base: Self) -> bool:
        old, new = ([one.node for one in side] for side in (hunk.old, hunk.new))
        return not hunk.is_header and do_the_same(old, new, _essence)

    def undo(self, hunk: Hunk, base: Self) -> Mutation | None:
        if not hunk.block:
            return None
        gap = (b"\r\n" if b"\r\n" in self.data else b"\n") + self.indent_at(hunk.block[0].start)
        ends = [(one.start, one.header_end if hunk.is_header else one.end) for one in hunk.old]
        old = gap.join(base.data[start:end] for start, end in ends)
        # Where semicolons are left out, a line may otherwise continue the one above.
        code = b";" + old if re.match(rb"[(\[`+/<-]|$", old) else old
        if hunk.is_header:
            start, end = hunk.new[0].start, hunk.new[0].header_end or 0
        elif hunk.new:
            start, end = hunk.new[0].start, hunk.new[-1].end
            code += b";" * (self.data[end - 1 : end] == b";" and not code.endswith(b";"))
        elif hunk.following:
            start = end = hunk.following.start
            code += gap
        else:
            start = end = hunk.block[-1].end
            code = gap + code
        words = describe_undo(old, self.data[start:end])
        symbol = symbol_of((hunk.new or hunk.block)[0].node)
        mutation = Mutation(self.path, start, end, code, "undo", words, symbol)
        restored: set[str] = set()
        while True:
            root = parse(self.path, mutation.apply(self.data))
            if count_errors(root) > count_errors(self._root) or _clashes(root) > self._clashes:
                return None
            if not (missing := _undefined(root) - self._undefined - base._undefined):
                return mutation
            if missing & restored or not missing <= base._bindings.keys() - self._bindings.keys():
                return None
            restored |= missing
            # Imports and functions are hoisted. A value comes too late for top-level code.
            needed = sorted({base._bindings[name] for name in missing})
            if not hunk.around and not all(re.match(rb"import|function", one) for one in needed):
                return None
            mutation = replace(
                mutation, appendix=b"\n%b\n" % b"\n".join(needed) + mutation.appendix
            )

    @cached_property
    def _undefined(self) -> set[str]:
        return _undefined(self._root)

    @cached_property
    def _clashes(self) -> int:
        return _clashes(self._root)

    @cached_property
    def _bindings(self) -> dict[str, bytes]:
        """The statement that gives each imported or top-level name its value."""
        found = {}
        for statement in self.statements:
            node = statement.node
            for name in bound_by(node):
                code = _import_of(name, node) if node.type == "import_statement" else text(node)
                found[text(name)] = code.removeprefix("export ").encode(errors="surrogateescape")
        return found


def _read_block(block: Node) -> list[Statement]:
    # A decorator of a method stands beside it; `#!` is no statement.
    return [_read(one) for one in parts(block) if one.type != "hash_bang_line"]


def _read(node: Node) -> Statement:
    bodies = list(_bodies(node))
    blocks = [_read_block(body) for body in bodies]
    own = partial(_essence, node, lambda inner: inner != node and inner in bodies)
    inner = declaration_in(node)
    value = _value(inner)
    defined = unwrap(value) if value and inner.type in (*VARIABLES, *FIELDS) else inner
    holder = parts(inner)[0] if inner.type in VARIABLES and len(parts(inner)) == 1 else inner
    label = child(holder, "name") or child(holder, "property")
    name = text(label) if label and label.type.endswith("identifier") else ""
    start, end = node.start_byte, node.end_byte
    is_import = node.type == "import_statement" or callee(defined) == "require"
    is_reexport = node.type == "export_statement" and inner == node and not child(node, "value")
    if is_import or is_reexport or inner.type in (*TYPES, "empty_statement"):
        return Statement(start, end, own, own, "inert", node=node)
    if defined.type in (*FUNCTIONS, *CLASSES):
        is_last = bodies == [child(defined, "body")] and bodies[0].end_byte >= end - 1
        header_end = bodies[0].start_byte if is_last else None
        code = partial(_whole_code, node, defined)
        rest = name, blocks, header_end, defined.type in CLASSES, node, node.text or b""
        return Statement(start, end, code, own, "definition", *rest)
    code = partial(_essence, node) if bodies else own
    return Statement(start, end, code, own, "action", name, blocks, node=node)


def _whole_code(node: Node, defined: Node) -> str:
    return _essence(node, renamed=_numbered_locals(defined))


def _bodies(statement: Node) -> Iterator[Node]:
    """The outermost blocks within a statement, in source order."""
    stack = [statement]
    while stack:
        if (node := stack.pop()).type in _BODIES:
            yield node
        else:
            stack += reversed(node.named_children)


def _value(node: Node) -> Node | None:
    if node.type == "return_statement":
        return next(iter(parts(node)), None)
    return child(parts(node)[0] if node.type in VARIABLES and parts(node) else node, "value")


def _essence(
    root: Node,
    skip: Callable[[Node], bool] = lambda node: False,
    renamed: dict[str, str] | None = None,
) -> str:
    """Blind to layout, comments, types, redundant parentheses and the style of quotes."""
    words: list[str] = []
    stack: list[Node | None] = [root]
    while stack:
        if (node := stack.pop()) is None:
            words.append(")")
            continue
        node = unwrap(node)
        if node.type in (*TYPES, *_SPELLING) or skip(node):
            continue
        if node.type == "," and not marks_hole(node):
            continue
        if node.children:
            is_parameter = node.type in ("required_parameter", "optional_parameter")
            words.append("parameter(" if is_parameter else f"{node.type}(")
            stack += [None, *(c for c in node.children[::-1] if not is_parameter or c.type != "?")]
        else:
            is_local = renamed and node.type == "identifier" and text(node) in renamed
            words.append(renamed[text(node)] if renamed and is_local else repr(text(node)))
    return "".join(words)


def _numbered_locals(function: Node) -> dict[str, str]:
    nodes = list(walk(function))
    # In `{ total }`, the name is a key too.
    keys = {text(node) for node in nodes if node.type.startswith("shorthand_property")}
    declared = [child(node, "name") for node in nodes if node.type == "variable_declarator"]
    names = dict.fromkeys(text(name) for name in declared if text(name) not in keys)
    return {name: f"#{number}" for number, name in enumerate(names)}


def _import_of(name: Node, statement: Node) -> str:
    holder = name.parent
    clause = text(holder if holder and holder.type != "import_clause" else name)
    clause = f"{{ {clause} }}" if holder and holder.type == "import_specifier" else clause
    return f"import {clause} from {text(child(statement, 'source'))};"


def _undefined(root: Node) -> set[str]:
    """The names that the file reads where no scope around them declares them."""
    found = set()
    stack: list[tuple[Node, frozenset[str]]] = [(root, frozenset())]
    while stack:
        node, visible = stack.pop()
        if node.type in NAMES and text(node) not in visible:
            found.add(text(node))
        elif node.type not in (*TYPES, "import_statement") and node.named_children:
            names = [name for one in parts(node) for name in bound_by(one)]
            for field in ("parameters", "parameter"):
                names += pattern_names(child(node, field))
            if node.type == "for_in_statement":
                names += pattern_names(child(node, "left"))
            inside = visible | set(map(text, names)) if names else visible
            stack += [(one, inside) for one in node.named_children]
    return found


def _clashes(root: Node) -> int:
    """How often a block declares a name again, which the grammar lets through."""
    total = 0
    for block in (node for node in walk(root) if node.type in ("program", "statement_block")):
        names = [text(name) for one in parts(block) for name in bound_by(one)]
        total += len(names) - len(set(names))
    return total
