"""Parsing with tree-sitter. Offsets are bytes, so nothing outside an edit is ever re-encoded."""

import functools
import hashlib
from collections.abc import Callable, Iterator

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

FUNCTIONS = frozenset({
    "arrow_function", "function_declaration", "function_expression", "generator_function",
    "generator_function_declaration", "method_definition",
})  # fmt: skip
# Their children are lists of statements.
BLOCKS = frozenset({"program", "statement_block", "switch_case", "switch_default"})


def parse(path: str, source: bytes) -> Node:
    return Parser(_grammar(path.rpartition(".")[2])).parse(source).root_node


@functools.cache
def _grammar(suffix: str) -> Language:
    if suffix == "tsx":
        return Language(tree_sitter_typescript.language_tsx())
    if suffix in ("ts", "mts", "cts"):
        return Language(tree_sitter_typescript.language_typescript())
    return Language(tree_sitter_javascript.language())


def walk(root: Node, enter: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """In source order. A node that `enter` refuses is left out, with all that it holds."""
    stack = [root]
    while stack:
        if enter(node := stack.pop()):
            yield node
            stack += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def text(node: Node | None) -> str:
    """Encoding it with `surrogateescape` gives the same bytes back."""
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def child(node: Node | None, field: str) -> Node | None:
    return node.child_by_field_name(field) if node else None


def parts(node: Node | None) -> list[Node]:
    return [one for one in node.named_children if one.type != "comment"] if node else []


def unwrap(node: Node) -> Node:
    """Without the parentheses and type assertions around it."""
    wrappers = ("parenthesized", "as", "satisfies", "non_null")
    while node.type.removesuffix("_expression") in wrappers and parts(node):
        node = parts(node)[0]
    return node


def callee(node: Node) -> str:
    """`console.log` for a call of it, `Error` for `new Error()`, and nothing for other nodes."""
    return text(child(node, "function") or child(node, "constructor")).replace("?.", ".")


def string_value(node: Node | None) -> str | None:
    is_plain = node and all(part.type != "template_substitution" for part in node.children)
    return text(node)[1:-1] if node and is_plain and node.type.endswith("string") else None


def count_errors(root: Node) -> int:
    return sum(node.is_error or node.is_missing for node in walk(root, lambda n: n.has_error))


def digest(root: Node) -> str:
    """Blind to layout, comments, semicolons, trailing commas and the style of quotes."""
    found = hashlib.sha256()
    for node in walk(root, lambda node: node.type not in ("comment", ";", '"', "'")):
        if node.type == "," and not marks_hole(node):
            continue
        leaf = b"" if node.children else node.text
        found.update(f"{node.type} {len(parts(node))} {leaf!r}\n".encode())
    return found.hexdigest()


def marks_hole(comma: Node) -> bool:
    """As in `[a, , b]`."""
    before = comma.prev_sibling
    while before and before.type == "comment":
        before = before.prev_sibling
    return before is not None and before.type in ("[", ",")
