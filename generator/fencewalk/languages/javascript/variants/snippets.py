"""Small pieces of code as syntax trees, and edits of them as text."""

import functools
import re
from collections.abc import Iterable, Mapping

from tree_sitter import Node

from fencewalk.languages.javascript.harmless import TYPES
from fencewalk.languages.javascript.source import (
    FUNCTIONS,
    bound_by,
    child,
    parse,
    parts,
    pattern_names,
    text,
    unwrap,
    walk,
)

CALLS = ("call_expression", "new_expression")
ACCESSES = ("member_expression", "subscript_expression")
WORD = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
_TIGHT = ("identifier", "string", "template_string", "array", "regex", "this", *ACCESSES, *CALLS)
# Bytes from, bytes to, and the text in their place.
Splice = tuple[int, int, str]


def encode(code: str) -> bytes:
    return code.encode(errors="surrogateescape")


@functools.lru_cache(maxsize=4096)
def _parsed(suffix: str, code: str) -> Node:
    return parse(suffix, encode(code))


def tree(path: str, code: str) -> Node:
    """`code` has no space before it, and is in the language of the file at `path`."""
    return _parsed(path.rpartition(".")[2], code)


def spliced(node: Node, splices: Iterable[Splice]) -> str:
    """The node's text after the edits. One that lies inside another is ignored."""
    data, pieces, done = node.text or b"", [], 0
    for start, end, code in sorted(splices, key=lambda one: (one[0], -one[1])):
        if start - node.start_byte >= done:
            pieces += [data[done : start - node.start_byte], encode(code)]
            done = end - node.start_byte
    return b"".join([*pieces, data[done:]]).decode(errors="surrogateescape")


def put(node: Node, code: str) -> Splice:
    return node.start_byte, node.end_byte, code


def without(node: Node) -> Splice:
    """Takes a member out of its list, with a comma."""
    siblings = parts(node.parent)
    at = siblings.index(node)
    if at + 1 < len(siblings):
        return node.start_byte, siblings[at + 1].start_byte, ""
    if at:
        return siblings[at - 1].end_byte, node.end_byte, ""
    holder = node.parent or node
    return holder.start_byte + 1, holder.end_byte - 1, ""


def flush_left(node: Node) -> str:
    """Its text, with later lines indented as if its first line began at the margin."""
    top = node
    while top.parent and top.parent.start_point.row == node.start_point.row:
        top = top.parent
    return shifted(node, -top.start_point.column)


def shifted(node: Node, by: int | str) -> str:
    """Takes some columns off each later line, or puts an indent there. Templates stay."""
    templates = [one for one in walk(node) if one.type == "template_string"]
    pattern = rb"\r?\n(?=[^\r\n])[ \t]{0,%d}" % (-by if isinstance(by, int) else 0)
    splices = []
    for match in re.finditer(pattern, node.text or b""):
        start, end = node.start_byte + match.start(), node.start_byte + match.end()
        if not any(one.start_byte < start < one.end_byte for one in templates):
            splices.append((start, end, "\n" + (by if isinstance(by, str) else "")))
    return spliced(node, splices)


def as_statement(code: str) -> str:
    return code if code.endswith(";") else code + ";"


def statement_text(node: Node) -> str:
    """With its semicolon, so that it can stand before any other."""
    is_open = node.type in ("expression_statement", "lexical_declaration", "variable_declaration")
    return as_statement(flush_left(node)) if is_open else flush_left(node)


def expression_of(statement: Node | None) -> Node | None:
    is_one = statement is not None and statement.type == "expression_statement"
    return parts(statement)[0] if is_one else None


def subject_of(root: Node) -> Node | None:
    statements = parts(root)
    return expression_of(statements[-1]) if statements else None


def arguments_of(call: Node | None) -> list[Node]:
    listed = child(call, "arguments")
    return parts(listed) if listed and listed.type == "arguments" else []


def body_of(function: Node) -> list[Node]:
    """Its statements, or the one expression of a short arrow function."""
    body = child(function, "body")
    return parts(body) if not body or body.type == "statement_block" else [body]


def parameters_of(function: Node) -> list[Node]:
    lone = child(function, "parameter")
    return [lone] if lone else parts(child(function, "parameters"))


def parameter_names(function: Node) -> list[str]:
    patterns = [child(one, "pattern") or one for one in parameters_of(function)]
    leaves = [name for one in patterns for name in pattern_names(one) if not name.children]
    return list(map(text, leaves))


def unawaited(node: Node) -> Node:
    node = unwrap(node)
    return unawaited(parts(node)[0]) if node.type == "await_expression" else node


def root_of(node: Node) -> Node:
    """`cart` in `cart.items[0].total()`."""
    node = unawaited(node)
    inner = child(node, "object") or child(node, "function")
    return root_of(inner) if inner else node


def called_name(call: Node) -> str:
    """`add` for `cart.add(1)`, and `Cart` for `new Cart()`."""
    target = child(call, "function") or child(call, "constructor")
    return text(child(target, "property") or target) if call.type in CALLS else ""


def tight(node: Node) -> str:
    """Its text, fit to have a property put after it."""
    is_tight = node.type in _TIGHT or node.type == "parenthesized_expression"
    return flush_left(node) if is_tight else f"({flush_left(node)})"


def uses(node: Node) -> list[Node]:
    return [
        one for one in walk(node) if one.type in ("identifier", "shorthand_property_identifier")
    ]


def mentioned(node: Node) -> set[str]:
    return set(map(text, uses(node)))


def declared(statements: Iterable[Node]) -> list[str]:
    return [text(name) for one in statements for name in bound_by(one) if not name.children]


def bound_within(node: Node) -> set[str]:
    """Every name that something inside it declares, in whatever scope."""
    found: set[str] = set()
    for inner in walk(node):
        if inner.type in FUNCTIONS:
            found.update(parameter_names(inner))
        elif inner.type == "for_in_statement":
            found.update(map(text, pattern_names(child(inner, "left"))))
        found.update(declared([inner]))
    return found


def named_as(use: Node, code: str) -> Splice:
    """Puts a value where a name was used, also in `{ name }`."""
    return put(use, f"{text(use)}: {code}" if use.type.startswith("shorthand") else code)


def fields_of(literal: Node) -> Mapping[str, Node]:
    """The values of an object literal, by key."""
    members = [one for one in parts(literal) if one.type != "spread_element"]
    return {key_of(one): child(one, "value") or one for one in members}


def key_of(member: Node) -> str:
    return text(child(member, "key") or child(member, "name") or member).strip("\"'")


def words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


def first_step(function: Node) -> Node | None:
    """The first statement that runs: not a directive, and not a function that is only declared."""
    for node in body_of(function):
        is_directive = node.type == "expression_statement" and parts(node)[0].type == "string"
        if not is_directive and node.type not in ("function_declaration", *TYPES):
            return node
    return None
