"""Reads the imports of a JavaScript or TypeScript file, and adds to them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from fencewalk.languages.host import Import
from fencewalk.languages.javascript.drivers import MODULES
from fencewalk.languages.javascript.source import child, parts, text, walk

# The lines `start` to `end`, counted from 0, and their new text.
_Edit = tuple[int, int, str]
_SINGLE = re.compile(r'import (type )?(\{ )?(?:(\S+) as )?(\S+)(?: \})? from "(.*)"')
_ITEM = re.compile(r"(type )?([\w$*]+)(?:(?: as |: ?)([\w$]+))?")
_REQUIRE = re.compile(r"""require\((['"])([^'"]+)\1\)""")
_EXTENSION = re.compile(r"\.[cm]?[jt]sx?$")


@dataclass(frozen=True)
class _Binding:
    name: str
    module: str
    # The export's name, `default`, or `*` for the whole module.
    export: str
    is_type: bool

    @property
    def is_braced(self) -> bool:
        return self.export not in ("default", "*")

    def item(self, *, is_module: bool) -> str:
        link = " as " if is_module else ": "
        return (
            self.name if self.export in (self.name, "default") else self.export + link + self.name
        )

    def statement(self, *, is_module: bool) -> str:
        target = f"{{ {self.item(is_module=is_module)} }}" if self.is_braced else self.name
        if not is_module:
            return f'const {target} = require("{self.module}")'
        target = f"* as {target}" if self.export == "*" else target
        return f'import {"type " * self.is_type}{target} from "{self.module}"'


def singly(node: Node) -> list[Import]:
    """What an `import` or a plain `require` binds, each written as an `import` of its own."""
    if (module := _module(node)) is None:
        return []
    holder, is_type = parts(node)[0], text(node).startswith("import type ")
    found = []
    for part in parts(holder) if holder.type == "import_clause" else parts(holder)[:1]:
        is_braced = part.type in ("named_imports", "object_pattern")
        for item in parts(part) if is_braced else [part]:
            if not (words := _ITEM.fullmatch(text(item))):
                return []
            export = words[2] if is_braced or words[3] else "default"
            one = _Binding(words[3] or words[2], module, export, is_type or bool(words[1]))
            found.append(Import(one.name, one.statement(is_module=True)))
    return found


def all_singly(root: Node) -> list[Import]:
    return [one for node in parts(root) for one in singly(node)]


def meaning(one: Import) -> tuple[str, str, str]:
    binding = _binding(one)
    return binding.name, _EXTENSION.sub("", binding.module), binding.export


def is_runners(one: Import) -> bool:
    return _binding(one).module in MODULES


def in_body(one: Import, *, is_module: bool) -> str:
    """A statement that binds the same name inside a function."""
    binding = _binding(one)
    if binding.is_type:
        return f'type {binding.name} = import("{binding.module}").{binding.export}'
    if not is_module:
        return binding.statement(is_module=False)
    item = f"default: {one.name}" if binding.export == "default" else binding.item(is_module=False)
    target = binding.name if binding.export == "*" else f"{{ {item} }}"
    return f'const {target} = await import("{binding.module}")'


def hoist(
    root: Node, wanted: Sequence[Import], unit: str, width: int, spell: Callable[[str], str]
) -> list[_Edit]:
    """A name joins the braces of a statement for its module, or follows the last import."""
    present = [node for node in parts(root) if node.type == "import_statement" or singly(node)]
    is_module = not present or any(node.type == "import_statement" for node in present)
    joining: dict[Node, list[str]] = {}
    added = ""
    for binding in map(_binding, wanted):
        if node := next((one for one in present if _can_take(one, binding)), None):
            joining.setdefault(node, []).append(binding.item(is_module=is_module))
        else:
            added += f"{spell(binding.statement(is_module=is_module))}\n"
    edits = [_joined(node, items, unit, width) for node, items in joining.items()]
    if added and present:
        edits.append((present[-1].end_point.row + 1, present[-1].end_point.row + 1, added))
    elif added:
        first = next(node for node in parts(root) if not re.match(r"""['"]|#!""", text(node)))
        edits.append((first.start_point.row, first.start_point.row, f"{added}\n"))
    return edits


def _can_take(node: Node, binding: _Binding) -> bool:
    if not binding.is_braced or _module(node) != binding.module or not _braces(node):
        return False
    after = node.next_sibling
    has_own_lines = not node.start_point.column and not (
        after and after.start_point.row == node.end_point.row
    )
    has_comment = any(one.type == "comment" for one in walk(node))
    is_type = text(node).startswith("import type ")
    return has_own_lines and not has_comment and is_type == binding.is_type


def _joined(node: Node, new: list[str], unit: str, width: int) -> _Edit:
    braces = _braces(node)
    assert braces
    old, written = [text(one) for one in parts(braces)], text(braces)
    is_sorted = old == sorted(old, key=str.lower)
    items = sorted([*old, *new], key=str.lower) if is_sorted else [*old, *new]
    space = " " * written.startswith("{ ")
    statement = text(node).replace(written, f"{{{space}{', '.join(items)}{space}}}", 1)
    if "\n" in written or len(statement) > width:
        comma = "," * ("\n" not in written or written[:-1].rstrip().endswith(","))
        tall = ",\n".join(unit + item for item in items)
        statement = text(node).replace(written, f"{{\n{tall}{comma}\n}}", 1)
    before, after = text(node).replace("\r", "").split("\n"), statement.split("\n")
    start = node.start_point.row
    while before and after and before[0] == after[0]:
        start, before, after = start + 1, before[1:], after[1:]
    while before and after and before[-1] == after[-1]:
        before, after = before[:-1], after[:-1]
    return start, start + len(before), "".join(f"{line}\n" for line in after)


def _braces(node: Node) -> Node | None:
    return next(
        (one for one in walk(node) if one.type in ("named_imports", "object_pattern")), None
    )


def _binding(one: Import) -> _Binding:
    match = _SINGLE.fullmatch(one.text)
    assert match
    is_type, is_braced, export, name, module = match.groups()
    return _Binding(name, module, export or (name if is_braced else "default"), bool(is_type))


def _module(node: Node) -> str | None:
    if node.type == "import_statement":
        has_clause = parts(node)[0].type == "import_clause"
        return text(child(node, "source"))[1:-1] if has_clause else None
    if node.type in ("lexical_declaration", "variable_declaration") and len(parts(node)) == 1:
        match = _REQUIRE.fullmatch(text(child(parts(node)[0], "value")))
        return match[2] if match else None
    return None
