"""Adds an offered test to an existing test file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from fencewalk.languages.javascript.drivers import MODULES
from fencewalk.languages.javascript.source import parse, text, walk

GAP = "\n\n"

_TEST_FILE = re.compile(r"\.(test|spec)\.\w+$|(^|/)__tests__/")
# Each of these acts on every test of its file, wherever it stands.
_FILE_WIDE = re.compile(
    r"\b(vi|jest)\s*\.\s*(mock|doMock|unstable_mockModule|useFakeTimers|spyOn|stub\w+)\b"
    r"|\.only\b|\b(fit|fdescribe)\s*\(|@(vitest|jest)-environment"
)
_TEST_CALL = re.compile(r"(describe|suite|it|test)\b")
_EXTENSION = re.compile(r"\.[cm]?[jt]sx?$")
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier")
_PATTERN_NAMES = ("identifier", "shorthand_property_identifier_pattern")


@dataclass(frozen=True)
class _Binding:
    name: str
    # The module, and what is taken from it.
    meaning: tuple[str, str]
    # How it is written: inside the braces, or alone.
    text: str
    braced: bool


@dataclass
class _Module:
    statements: list[Node]
    imports: dict[Node, list[_Binding]] = field(default_factory=dict)
    declared: set[str] = field(default_factory=set)
    mentioned: set[str] = field(default_factory=set)
    titles: set[str] = field(default_factory=set)

    @property
    def imported(self) -> dict[str, tuple[str, str]]:
        return {one.name: one.meaning for bindings in self.imports.values() for one in bindings}


def seams(path: str, host: str) -> set[int]:
    module = _read(path, host)
    if not module or not _TEST_FILE.search(path):
        return set()
    nodes = module.statements
    last_import = max((node.start_byte for node in module.imports), default=0)
    return {
        node.end_point.row + 1
        for node, following in zip(nodes, [*nodes[1:], None], strict=False)
        if node.start_byte >= last_import
        and (node.type != "comment" or following is None)
        and (following is None or following.start_point.row > node.end_point.row)
    }


def addition(path: str, host: str, offer: str) -> str | None:
    old, new = _read(path, host), _read(path, offer)
    if not old or not new or _clash(old, new):
        return None
    data, present = offer.encode(), old.imported
    for node, bindings in reversed(new.imports.items()):
        missing = [one for one in bindings if one.name not in present]
        if len(missing) < len(bindings):
            line = _spell(node, missing).encode()
            rest = data[node.end_byte :]
            data = data[: node.start_byte] + line + (rest if line else rest.removeprefix(b"\n"))
    return data.decode().strip("\n") or None


def _clash(old: _Module, new: _Module) -> bool:
    # `import` beside `require` breaks one of them.
    if len({node.type == "import_statement" for node in (*old.imports, *new.imports)}) > 1:
        return True
    if old.titles & new.titles or new.declared & old.mentioned:
        return True
    before, imported = old.imported, new.imported
    for name, meaning in imported.items():
        # A runner's globals are the same things as its exports.
        is_runners = meaning[0] in MODULES and name not in old.declared
        is_free = name not in old.mentioned or is_runners
        if before[name] != meaning if name in before else not is_free:
            return True
    taken = old.declared | {name for name, (source, _) in before.items() if source not in MODULES}
    return bool(taken & (new.mentioned - set(imported)))


def _read(path: str, source: str) -> _Module | None:
    """None for a file that does not parse, or whose effect on a neighbour cannot be read off."""
    root = parse(path, source.encode(errors="replace"))
    if root.has_error or _FILE_WIDE.search(source):
        return None
    module = _Module(list(root.named_children))
    for node in module.statements:
        if bindings := _imports(node):
            module.imports[node] = bindings
        elif node.type in ("lexical_declaration", "variable_declaration"):
            if _calls_on_import(node):
                return None
            targets = [one.child_by_field_name("name") for one in node.named_children]
            module.declared |= {
                text(name) for target in targets for name in _find(target, *_PATTERN_NAMES)
            }
        elif node.type.endswith("_declaration"):
            module.declared.add(text(node.child_by_field_name("name")))
        elif node.type != "comment" and not _is_test_or_directive(node):
            return None
    module.mentioned = {text(node) for node in _find(root, *_NAMES, *_PATTERN_NAMES)}
    for call in _find(root, "call_expression"):
        arguments = call.child_by_field_name("arguments")
        callee = call.children[0]
        is_test = callee.type == "identifier" and text(callee) in ("it", "test")
        if is_test and arguments and arguments.named_children:
            module.titles.add(text(arguments.named_children[0])[1:-1])
    return module


def _calls_on_import(declaration: Node) -> bool:
    """Such as `const old = shop.setLimit(3)`, which every test of the file would feel."""
    nodes = [declaration]
    for node in nodes:
        if node.type == "call_expression" and text(node.children[0]) != "require":
            return True
        if node.child_by_field_name("body") is None:
            nodes += node.named_children
    return False


def _is_test_or_directive(node: Node) -> bool:
    inner = node.named_children[0] if node.type == "expression_statement" else node
    is_test = inner.type == "call_expression" and _TEST_CALL.match(text(inner))
    return bool(is_test) or inner.type == "string"


def _imports(node: Node) -> list[_Binding]:
    """What an `import`, or a plain `const ... = require(...)`, binds."""
    source = _source(node)
    if source is None:
        return []
    module = _EXTENSION.sub("", text(source)[1:-1])
    kind = "type " if text(node).startswith("import type ") else ""
    holder = node.named_children[0]
    parts = holder.named_children if holder.type == "import_clause" else holder.named_children[:1]
    bindings = []
    for part in parts:
        braced = part.type in ("named_imports", "object_pattern")
        for item in part.named_children if braced else [part]:
            if item.type == "comment":
                continue
            words = re.fullmatch(r"((?:type )?[\w$*]+)(?:(?: as |: ?)([\w$]+))?", text(item))
            if not words:
                return []
            taken = words[1] if braced or words[2] else "the module's default"
            name = words[2] or words[1].removeprefix("type ")
            bindings.append(_Binding(name, (module, kind + taken), text(item), braced))
    return bindings


def _source(node: Node) -> Node | None:
    if node.type == "import_statement":
        has_clause = node.named_children[0].type == "import_clause"
        return node.child_by_field_name("source") if has_clause else None
    if node.type in ("lexical_declaration", "variable_declaration") and node.named_child_count == 1:
        value = node.named_children[0].child_by_field_name("value")
        if re.fullmatch(r"""require\((['"])[^'"]+\1\)""", text(value)):
            return next(_find(value, "string"))
    return None


def _spell(node: Node, bindings: list[_Binding]) -> str:
    """The same import, with only these names."""
    if not bindings:
        return ""
    braced = ", ".join(one.text for one in bindings if one.braced)
    parts = [one.text for one in bindings if not one.braced] + [f"{{ {braced} }}"] * bool(braced)
    names, source = ", ".join(parts), text(_source(node))
    if node.type != "import_statement":
        return f"const {names} = require({source});"
    keyword = "import type" if text(node).startswith("import type ") else "import"
    return f"{keyword} {names} from {source};"


def _find(root: Node | None, *types: str) -> Iterator[Node]:
    return (node for node in (walk(root) if root else ()) if node.type in types and node.is_named)
