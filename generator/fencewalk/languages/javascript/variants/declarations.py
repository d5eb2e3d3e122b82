"""Finds a project's declarations by name, and how a test would import them.

No types are inferred, so a name may have several declarations. Those of changed files come first.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from tree_sitter import Node

from fencewalk.change.change import Change
from fencewalk.languages.javascript import nearby
from fencewalk.languages.javascript.inspection import private_members
from fencewalk.languages.javascript.packages import Package
from fencewalk.languages.javascript.roles import SUFFIXES, role_of
from fencewalk.languages.javascript.source import (
    CLASSES,
    FIELDS,
    FUNCTIONS,
    assigned_to_exports,
    child,
    exported,
    parse,
    parts,
    string_value,
    text,
    unwrap,
    walk,
)
from fencewalk.languages.javascript.variants.hosts import Host
from fencewalk.languages.javascript.variants.snippets import encode
from fencewalk.languages.survey import MAX_SOURCE_BYTES
from fencewalk.paths import is_under

TYPE_DECLARATIONS = ("interface_declaration", "type_alias_declaration", "enum_declaration")
_SIGNATURES = ("function_signature", "method_signature", "abstract_method_signature")
_HOLDERS = ("variable_declarator", "pair", "property_signature", "assignment_expression", *FIELDS)
_MOST_FILES = 1500
_FILES_PER_NAME = 6


class Declarations:
    def __init__(self, change: Change, root: str, packages: Collection[Package]) -> None:
        self._change, self._root, self._packages = change, root, packages
        self._paths = frozenset(change.paths)
        self._trees: dict[str, Node] = {}
        self._indexes: dict[str, dict[str, list[Node]]] = {}
        self._found: dict[str, list[tuple[str, Node]]] = {}

    def tree(self, path: str) -> Node:
        if path not in self._trees:
            self._trees[path] = parse(path, self._change.read(path) or b"")
        return self._trees[path]

    def find(self, name: str) -> list[tuple[str, Node]]:
        """Functions, signatures, classes and types, each with its file."""
        if name not in self._found:
            word = re.escape(encode(name))
            declares = re.compile(
                rb"\b(function\*?|class|interface|type|enum) +%b\b" % word
                + rb"|\b%b\??(\s*[:=]\s*(async\b|function\b|[(<]|\w+ =>)" % word
                + rb"|(<.*>)?\((\s*$|.*\)(:| *\{)))",
                re.MULTILINE,
            )
            files = (path for path, data in self._sources.items() if encode(name) in data)
            likely = [path for path in files if declares.search(self._sources[path])]
            self._found[name] = [
                (path, node)
                for path in likely[:_FILES_PER_NAME]
                for node in self._index(path).get(name, ())
            ]
        return self._found[name]

    @cached_property
    def hidden(self) -> dict[str, list[str]]:
        """By class, the members that TypeScript keeps from a test, though they are there."""
        found: dict[str, set[str]] = defaultdict(set)
        marked = re.compile(rb"^\s*(private|protected) ", re.MULTILINE)
        files = [path for path, data in self._sources.items() if marked.search(data)]
        for path in files[:100]:
            tops = [child(one, "declaration") or one for one in parts(self.tree(path))]
            for node in (one for one in tops if one.type in CLASSES):
                found[text(child(node, "name"))] |= private_members(path, node.text or b"")
        return {name: sorted(members) for name, members in found.items()}

    def test_data(self, host: Host) -> set[str]:
        files = {
            name: nearby.resolve(source, host.path, self._paths, self._packages)
            for name, source in host.imported.items()
        }
        return {name for name, file in files.items() if file and role_of(file, b"") != "source"}

    def reach(self, host: Host, path: str, name: str) -> str | None:
        """What a test in `host` calls a name that `path` exports. Any import that this takes is
        added to `host.additions`."""
        is_default = _is_default(self.tree(path), name)
        wanted = "default" if is_default else name
        specifier = None
        for local, source in host.imported.items():
            file = nearby.resolve(source, host.path, self._paths, self._packages)
            if not file or not (file == path if is_default else self._exports(file, name, path)):
                continue
            whole = rf"(\* as|const|let|var) {re.escape(local)}\b".encode()
            alone = rf"(import|const|let|var) {re.escape(local)}\b".encode()
            if local == name or (is_default and re.search(alone, host.source)):
                return local
            if not is_default and re.search(whole, host.source):
                return f"{local}.{name}"
            specifier = specifier or source
        is_taken = re.search(
            rb"(?<![\w$.])%b(?![\w$])\s*[=(]" % re.escape(encode(name)), host.source
        )
        if is_taken or name in host.imported or not self._exports(path, wanted, path):
            return None
        clause, module = (
            name if is_default else f"{{ {name} }}",
            specifier or _specifier(host, path),
        )
        line = f'import {clause} from "{module}";'
        host.additions[name] = line if host.is_module else f'const {clause} = require("{module}");'
        return name

    def _exports(self, file: str, name: str, origin: str, depth: int = 0) -> bool:
        for statement in parts(self.tree(file)):
            if name in (*exported(statement), *assigned_to_exports(statement)):
                return file == origin or all(one == origin for one, _ in self.find(name))
            source = string_value(child(statement, "source"))
            if source and depth < 3 and re.match(r"export\s*\*\s*from", text(statement)):
                inner = nearby.resolve(source, file, self._paths, self._packages)
                if inner and self._exports(inner, name, origin, depth + 1):
                    return True
        return False

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        changed = {one.path for one in self._change.files}
        own = [one for one in self._change.paths if one.endswith(SUFFIXES)]
        own = [one for one in own if one in changed or is_under(one, self._root)]
        own = [one for one in own if role_of(one, b"") == "source" or _declares_types(one)]

        def distance(path: str) -> int:
            return -max((len(posixpath.commonprefix([path, one])) for one in changed), default=0)

        own.sort(key=lambda path: (path not in changed, distance(path), path))
        read = {path: self._change.read(path) or b"" for path in own[:_MOST_FILES]}
        return {path: data for path, data in read.items() if len(data) < MAX_SOURCE_BYTES}

    def _index(self, path: str) -> dict[str, list[Node]]:
        if path not in self._indexes:
            index = self._indexes[path] = defaultdict(list)
            for node in walk(self.tree(path), lambda node: node.is_named):
                if node.type in (*FUNCTIONS, *_SIGNATURES, *CLASSES, *TYPE_DECLARATIONS):
                    index[text(child(node, "name"))].append(node)
                elif node.type in _HOLDERS and (function := _held_function(node)):
                    labels = (child(node, field) for field in ("name", "key", "property", "left"))
                    index[text(next(filter(None, labels))).rpartition(".")[2]].append(function)
        return self._indexes[path]


def _declares_types(path: str) -> bool:
    return path.endswith(".d.ts") and not re.search(r"(^|/)(dist|build|node_modules)/", path)


def _held_function(holder: Node) -> Node | None:
    value = child(holder, "value") or child(holder, "right")
    value = unwrap(value) if value else next(iter(parts(child(holder, "type"))), None)
    return value if value and value.type in (*FUNCTIONS, "function_type") else None


def _is_default(root: Node, name: str) -> bool:
    is_default = rf"(export default|module\.exports =) (async )?(function\*? |class )?{name}\b"
    return any(re.match(is_default, text(one)[:200]) for one in parts(root))


def _specifier(host: Host, path: str) -> str:
    """With the kind of ending that the file's other imports have."""
    module = posixpath.relpath("/" + path, "/" + posixpath.dirname(host.path))
    module = module if module.startswith("../") else "./" + module
    stem, suffix = posixpath.splitext(module)
    endings = {posixpath.splitext(one)[1] for one in host.imported.values() if one[:1] == "."}
    if suffix in endings or suffix[1] in "cm":
        return module
    return stem + ".js" if ".js" in endings else stem
