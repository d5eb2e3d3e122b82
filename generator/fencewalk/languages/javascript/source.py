"""Parses with tree-sitter. Offsets are bytes, so nothing outside an edit is ever re-encoded."""

import functools
import hashlib
import posixpath
import re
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
CLASSES = ("class_declaration", "abstract_class_declaration", "class")
VARIABLES = ("lexical_declaration", "variable_declaration")
FIELDS = ("field_definition", "public_field_definition")
NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_TYPES = ("interface_declaration", "type_alias_declaration")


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


def declaration_in(statement: Node) -> Node:
    """Without its `export`."""
    return child(statement, "declaration") or statement


def bound_by(statement: Node) -> list[Node]:
    """The names that a statement of a block declares."""
    node = declaration_in(statement)
    if node.type == "import_statement":
        names = (one for one in walk(node) if one.type == "identifier")
        return [one for one in names if child(one.parent, "alias") in (None, one)]
    holders = parts(node) if node.type in VARIABLES else [node]
    is_declaration = node.type.endswith("_declaration") and node.type not in (
        *_TYPES,
        "ambient_declaration",
    )
    return [n for one in holders if is_declaration for n in pattern_names(child(one, "name"))]


def pattern_names(pattern: Node | None) -> list[Node]:
    def is_no_default(node: Node) -> bool:
        is_value = node in (child(node.parent, "right"), child(node.parent, "value"))
        return not is_value or (node.parent is not None and node.parent.type == "pair_pattern")

    nodes = walk(pattern, is_no_default) if pattern else ()
    return [node for node in nodes if node.type in NAMES or node == pattern]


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


def import_statements(path: str, source: bytes, test_folder: str) -> list[str]:
    """As a test in `test_folder` would write them."""
    module = posixpath.relpath("/" + path, "/" + test_folder)
    module = module if module.startswith("../") else "./" + module
    module = re.sub(r"\.tsx?$", "", module)
    own_name = re.sub(r"\W|^\d", "_", posixpath.basename(path).partition(".")[0])
    lines = []
    for statement in parts(parse(path, source)):
        for name in exported(statement):
            clause = own_name if name == "default" else f"{{ {name} }}"
            lines.append((name, f'import {clause} from "{module}";'))
        for name in assigned_to_exports(statement):
            target = own_name if name == "default" else f"{{ {name} }}"
            lines.append((name, f'const {target} = require("{module}");'))
    return list(dict.fromkeys(line for name, line in lines if not name.startswith("_")))


def exported(statement: Node) -> list[str]:
    if statement.type != "export_statement":
        return []
    keywords = {one.type for one in statement.children}
    declaration = child(statement, "declaration")
    if "type" in keywords or (declaration and declaration.type in _TYPES):
        return []
    if "default" in keywords:
        return ["default"]
    if declaration:
        named = [declaration] if child(declaration, "name") else parts(declaration)
        names = [name for one in named if (name := child(one, "name"))]
        leaves = ("identifier", "type_identifier", "shorthand_property_identifier_pattern")
        return [text(node) for name in names for node in walk(name) if node.type in leaves]
    listed = [node for node in walk(statement) if node.type == "export_specifier"]
    values = [one for one in listed if one.children[0].type != "type"]
    return [text(child(one, "alias") or child(one, "name")) for one in values]


def assigned_to_exports(statement: Node) -> list[str]:
    assignment = next(iter(parts(statement)), None)
    target, value = text(child(assignment, "left")), child(assignment, "right")
    if match := re.fullmatch(r"(?:module\.)?exports\.([\w$]+)", target):
        return [match[1]]
    if target != "module.exports" or not value:
        return []
    if value.type != "object":
        return ["default"]
    names = [text(child(one, "key") or child(one, "name") or one) for one in parts(value)]
    return [name for name in names if re.fullmatch(r"[\w$]+", name)]
