"""The names that a module exports."""

import posixpath
import re

from tree_sitter import Node

from fencewalk.languages.javascript.syntax import child, parse, parts, text, walk

_TYPES = ("interface_declaration", "type_alias_declaration")


def import_statements(path: str, source: bytes, test_folder: str) -> list[str]:
    """As a test in `test_folder` would write them."""
    module = posixpath.relpath("/" + path, "/" + test_folder)
    module = module if module.startswith("../") else "./" + module
    module = re.sub(r"\.tsx?$", "", module)
    own_name = re.sub(r"\W|^\d", "_", posixpath.basename(path).partition(".")[0])
    lines = []
    for statement in parts(parse(path, source)):
        for name in _exported(statement):
            clause = own_name if name == "default" else f"{{ {name} }}"
            lines.append((name, f'import {clause} from "{module}";'))
        for name in _assigned_to_exports(statement):
            target = own_name if name == "default" else f"{{ {name} }}"
            lines.append((name, f'const {target} = require("{module}");'))
    return list(dict.fromkeys(line for name, line in lines if not name.startswith("_")))


def _exported(statement: Node) -> list[str]:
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


def _assigned_to_exports(statement: Node) -> list[str]:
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
