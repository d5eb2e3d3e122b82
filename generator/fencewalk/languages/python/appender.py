"""Adds an offered test to a pytest file."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from fencewalk.languages.python import compiler
from fencewalk.text import split_lines

GAP = "\n\n\n"

_TEST_FILE = re.compile(r"(^|/)test_[^/]*\.py$|_test\.py$")
_OTHER_ENCODING = re.compile(r"\A(.*\n)?[ \t]*#.*coding[:=](?![ \t]*utf-?8)", re.IGNORECASE)
# Any of these, outside a class, acts on every test of its file.
_FILE_WIDE = frozenset({
    "pytestmark", "autouse", "importorskip", "allow_module_level", "SkipTest", "__test__",
    "pytest_generate_tests", "pytest_plugins", "setup", "setup_module", "setup_function",
    "setUpModule", "teardown", "teardown_module", "teardown_function", "tearDownModule",
})  # fmt: skip
_MAKES_A_VALUE = re.compile(
    r"pytest\.(param|approx|mark\.\w+)|re\.compile|(pathlib\.)?Path(\(__file__\)\.resolve)?"
    r"|(decimal\.)?Decimal|(datetime\.)?(date|datetime|timedelta)"
    r"|dict|float|frozenset|len|list|object|range|set|sorted|str|tuple"
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_OWN = "defined here"

Import = ast.Import | ast.ImportFrom


@dataclass(frozen=True)
class _Module:
    tree: ast.Module
    # Each global name, with everything that it may stand for.
    bound: dict[str, set[str]]
    # The globals that it reads, and its parameters, which pytest fills with fixtures by name.
    used: set[str]

    @property
    def imports(self) -> list[Import]:
        return [node for node in self.tree.body if isinstance(node, Import)]


def seams(path: str, host: str) -> set[int]:
    module = _parse(host)
    if not module or not _TEST_FILE.search(path) or _OTHER_ENCODING.match(host):
        return set()
    body, lines = module.tree.body, split_lines(host)
    last_import = max((node.lineno for node in module.imports), default=0)
    found = set()
    for index, node in enumerate(body):
        end = node.end_lineno or node.lineno
        goes_on = _runs_on(node, body[index + 1 : index + 2]) or lines[end - 1].endswith("\\\n")
        if node.lineno >= last_import and not goes_on:
            # An indented comment still belongs to the block.
            while end < len(lines) and re.match(r"[ \t]+#", lines[end]):
                end += 1
            found.add(end)
    return found


def addition(path: str, host: str, offer: str) -> str | None:
    old, new = _parse(host), _parse(offer)
    if not old or not new or _clash(old, new):
        return None
    present = {_spell(node, alias) for node in old.imports for alias in node.names}
    lines = split_lines(offer)
    for index, node in reversed(list(enumerate(new.tree.body))):
        if isinstance(node, Import):
            missing = [_spell(node, alias) for alias in node.names]
            missing = [line for line in missing if line not in present]
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                # It is legal only at the top of a file.
                if missing and _has_annotations(new.tree):
                    return None
                missing = []
            replacement = [f"{line}  # noqa: E402\n" for line in missing]
        elif index == 0 and ast.get_docstring(new.tree) is not None:
            replacement = []
        else:
            continue
        if node.col_offset or _runs_on(node, new.tree.body[index + 1 : index + 2]):
            return None
        lines[node.lineno - 1 : node.end_lineno] = replacement
    return "".join(lines).strip("\n") or None


def _clash(old: _Module, new: _Module) -> bool:
    for name, meanings in new.bound.items():
        if name in old.bound:
            if _OWN in meanings or len(meanings | old.bound[name]) > 1:
                return True
        elif name in old.used:
            return True
    return any(name in old.bound and name not in new.bound for name in new.used)


def _parse(source: str) -> _Module | None:
    """None for a file that does not parse, or whose effect on a neighbour cannot be read off."""
    try:
        tree, names = _read(source)
    except (SyntaxError, RecursionError):
        return None
    if any(_acts_on_the_file(node) for node in tree.body):
        return None
    bound = defaultdict(set, {name: {_OWN} for name in names.assigned})
    used = _parameters(tree) | names.read
    for node in _outside_definitions(tree):
        if isinstance(node, Import):
            for alias in node.names:
                name, meaning = _binding(node, alias)
                bound[name].add(meaning)
    return None if "*" in bound or _FILE_WIDE & set(bound) else _Module(tree, dict(bound), used)


def _read(source: str) -> tuple[ast.Module, compiler.GlobalNames]:
    """A record is posted far from its project, so new syntax needs a Python from PATH."""
    try:
        return compiler.parse(source), compiler.global_names(source)
    except SyntaxError:
        with compiler.Compiler.newest_on_path().in_use():
            return compiler.parse(source), compiler.global_names(source)


def _acts_on_the_file(statement: ast.stmt) -> bool:
    if (
        isinstance(statement, ast.If)
        and compiler.unparse(statement.test) == "__name__ == '__main__'"
    ):
        return any(map(_acts_on_the_file, statement.orelse))
    is_definition = isinstance(statement, _DEFINITIONS)
    roots = statement.decorator_list if isinstance(statement, _DEFINITIONS) else [statement]
    for node in (node for root in roots for node in ast.walk(root)):
        if {getattr(node, field, None) for field in ("id", "attr", "arg")} & _FILE_WIDE:
            return True
        # A fixture that goes by another name.
        if is_definition and isinstance(node, ast.keyword) and node.arg == "name":
            return True
    return _may_change_state(statement)


def _may_change_state(node: ast.AST) -> bool:
    """On import, as `shop.LIMIT = 3`, `del shop.LIMIT` and `shop.set_limit(3)` do."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        return False
    if isinstance(node, ast.Delete | ast.AugAssign):
        return True
    if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
        return True
    if isinstance(node, ast.Call) and not _MAKES_A_VALUE.fullmatch(compiler.unparse(node.func)):
        return True
    return any(map(_may_change_state, ast.iter_child_nodes(node)))


def _outside_definitions(tree: ast.Module) -> Iterator[ast.AST]:
    for statement in tree.body:
        if not isinstance(statement, _DEFINITIONS):
            yield from ast.walk(statement)


def _parameters(tree: ast.Module) -> set[str]:
    return {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}


def _binding(node: Import, alias: ast.alias) -> tuple[str, str]:
    """The name that an import binds, and what to. `import a.b` binds `a` to `a`."""
    if isinstance(node, ast.ImportFrom):
        return alias.asname or alias.name, f"{'.' * node.level}{node.module or ''}.{alias.name}"
    package = alias.name.partition(".")[0]
    return (alias.asname, alias.name) if alias.asname else (package, package)


def _spell(node: Import, alias: ast.alias) -> str:
    if isinstance(node, ast.ImportFrom):
        return compiler.unparse(ast.ImportFrom(node.module, [alias], node.level))
    return compiler.unparse(ast.Import([alias]))


def _runs_on(node: ast.stmt, following: list[ast.stmt]) -> bool:
    """The next statement starts on its last line, after a semicolon."""
    return any(other.lineno == node.end_lineno for other in following)


def _has_annotations(tree: ast.Module) -> bool:
    fields = (getattr(node, f, None) for node in ast.walk(tree) for f in ("annotation", "returns"))
    return any(field and not isinstance(field, ast.Constant) for field in fields)
