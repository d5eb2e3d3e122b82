"""Reads a written test: it must use the public API, read no source, and mock no changed code."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping

from tree_sitter import Node

from fencewalk.languages.interface import Inspection
from fencewalk.languages.javascript.roles import SUFFIXES
from fencewalk.languages.javascript.source import (
    callee,
    child,
    parse,
    parts,
    string_value,
    text,
    unwrap,
    walk,
)

_PRIVATE = re.compile(r"_(?!_(proto__|dirname|filename|esModule)$)[\w$]+")
_MOCKS_MODULE = re.compile(
    r"(vi|vitest|jest)\.(mock|doMock|setMock|unstable_mockModule|importMock|createMockFromModule)"
    r"|(\w+\.)?mock\.module"
)
_MOCKS_MEMBER = re.compile(
    r"(vi|vitest|jest|sinon)\.(spyOn|replaceProperty|stub|mockObject|replace)"
    r"|(\w+\.)?mock\.(method|getter|setter|property)"
    r"|(Object|Reflect)\.(assign|set|defineProperty|defineProperties)"
)
_FILE_MODULES = re.compile(r"(node:)?(fs|fs/promises|child_process)|fs-extra|graceful-fs")


def inspect_test(
    path: str,
    source: str,
    *,
    resolve: Callable[[str], str | None],
    changed: Mapping[str, bytes],
    declared_private: Collection[str],
    used_by_tests: Callable[[str], bool],
) -> Inspection:
    """`resolve` maps an import to a file of the repository."""
    root = parse(path, source.encode(errors="replace"))
    if root.has_error:
        return Inspection(problems=("It has a syntax error.",))
    nodes = list(walk(root))
    bindings = {name: file for name, specifier in _bindings(nodes) if (file := resolve(specifier))}
    private = sorted(set(_private_names(nodes, declared_private)))
    problems = [
        f"It uses the private name `{name}`." for name in private if not used_by_tests(name)
    ]
    problems += _source_reads(nodes, bindings, changed)
    problems += _mocks(nodes, bindings, resolve, changed)
    allowed = tuple(name for name in private if used_by_tests(name))
    return Inspection(tuple(dict.fromkeys(problems)), allowed)


def private_members(path: str, source: bytes) -> set[str]:
    """What TypeScript marks `private` or `protected`. A test can still reach it at run time."""
    marks = [node for node in walk(parse(path, source)) if node.type == "accessibility_modifier"]
    members = [mark.parent for mark in marks if text(mark) != "public"]
    return {text(child(one, "name") or child(one, "pattern")) for one in members} - {"constructor"}


def _bindings(nodes: list[Node]) -> Iterator[tuple[str, str]]:
    """Each local name that an import or a `require` binds, with the module's specifier."""
    for node in nodes:
        specifier, bound = None, None
        if node.type == "import_statement":
            specifier, bound = string_value(child(node, "source")), node
        elif node.type == "variable_declarator" and (value := child(node, "value")):
            loads = [one for one in walk(value) if callee(one) in ("require", "import")]
            specifier = string_value(_first_argument(loads[0])) if loads else None
            bound = child(node, "name")
        if specifier and bound:
            names = [one for one in walk(bound) if "identifier" in one.type]
            yield from ((text(name), specifier) for name in names)


def _private_names(nodes: list[Node], declared: Collection[str]) -> Iterator[str]:
    own = {text(child(node, "key")) for node in nodes if node.type == "pair"}
    for node in nodes:
        if node.type == "member_expression":
            name = text(child(node, "property"))
        elif node.type == "subscript_expression":
            name = string_value(child(node, "index")) or ""
        elif node.type in ("import_specifier", "pair_pattern"):
            name = text(child(node, "name") or child(node, "key"))
        elif node.type == "shorthand_property_identifier_pattern":
            name = text(node)
        else:
            continue
        # A declared name such as `length` may be public on another type, so it takes a way round.
        goes_round = node.type != "member_expression" or re.search(r"\bas\b", text(node))
        if name not in own and (_PRIVATE.fullmatch(name) or (name in declared and goes_round)):
            yield name


def _source_reads(
    nodes: list[Node], bindings: Mapping[str, str], changed: Mapping[str, bytes]
) -> Iterator[str]:
    strings = {node: value for node in nodes if (value := string_value(node))}
    has_files = any(_FILE_MODULES.fullmatch(value) for value in strings.values())
    names = {path.rpartition("/")[2] for path in changed}
    reads = any(re.search(r"\b(readFile|open|createReadStream)", callee(node)) for node in nodes)
    for node, value in strings.items():
        if re.search(r"\?(raw|inline)\b", value) and value.partition("?")[0].startswith("."):
            yield f"It reads source code: `{value}`."
        names_code = value.rpartition("/")[2] in names or (
            "/" in value and value.endswith(SUFFIXES)
        )
        if has_files and reads and names_code and not _is_imported(node):
            yield f"It reads source code: `{value}`."
    for node in nodes:
        name = callee(node)
        if name in ("String", "Function.prototype.toString.call"):
            shown = text(_first_argument(node))
        elif node.type == "template_substitution":
            shown = text(node)[2:-1].strip()
        else:
            shown = name.removesuffix(".toString") if name.endswith(".toString") else ""
        if shown.partition(".")[0] in bindings and _defines(changed, shown.rpartition(".")[2]):
            yield f"It reads source code: the text of `{shown}`."


def _mocks(
    nodes: list[Node],
    bindings: Mapping[str, str],
    resolve: Callable[[str], str | None],
    changed: Mapping[str, bytes],
) -> Iterator[str]:
    for node in nodes:
        first = _first_argument(node)
        if _MOCKS_MODULE.fullmatch(callee(node)) and first:
            specifier = next(filter(None, map(string_value, walk(first))), "")
            if not specifier or resolve(specifier) in changed:
                yield f"It mocks the code under test: `{specifier or text(first)}`."
            continue
        target = None
        if _MOCKS_MEMBER.fullmatch(callee(node)):
            target = first
        elif node.type == "assignment_expression":
            target = child(child(node, "left"), "object")
        if target and _is_changed_code(target, node, bindings, changed):
            yield f"It mocks the code under test: `{text(target)}`."


def _is_changed_code(
    target: Node, edit: Node, bindings: Mapping[str, str], changed: Mapping[str, bytes]
) -> bool:
    """It was imported from a changed file, or the member is a function that one defines."""
    owner = re.split(r"[.\[]", text(unwrap(target)))[0]
    if bindings.get(owner) in changed:
        return True
    arguments = parts(child(edit, "arguments"))
    member = string_value(arguments[1]) if len(arguments) > 1 else None
    member = member or text(child(child(edit, "left"), "property"))
    return _defines(changed, member)


def _defines(changed: Mapping[str, bytes], name: str) -> bool:
    """Whether a changed file has a function, a class or a method of that name."""
    word = re.escape(name)
    forms = (
        rf"\b(function\*?|class)\s+{word}(?![\w$])",
        rf"(?<![\w$]){word}\s*[=:]\s*(async\s*)?(function\b|\([^)]*\)[^;\n]*=>|[\w$]+\s*=>)",
        rf"^\s*((async|static|public)\s+)*{word}\s*\([^)]*\)\s*(:[^;\n]*)?\{{",
    )
    pattern = re.compile("|".join(forms).encode(errors="replace"), re.MULTILINE)
    return bool(name) and any(pattern.search(source) for source in changed.values())


def _first_argument(call: Node) -> Node | None:
    return next(iter(parts(child(call, "arguments"))), None)


def _is_imported(string: Node) -> bool:
    parent = string.parent
    call = parent.parent if parent else None
    by_call = call is not None and callee(call) in ("require", "import")
    return by_call or (parent is not None and parent.type == "import_statement")
