"""What the names of a file stand for: imports, constants and signatures."""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import PurePosixPath

from fencewalk.languages.python.mutate.place import Function, called_name, targets_of
from fencewalk.languages.python.mutate.switches import Switches
from fencewalk.languages.python.normal.trees import Block, bindings, inner_blocks, walk
from fencewalk.languages.python.source import dotted_name

_OTHER_SPELLINGS = {
    r"IOError|EnvironmentError|(os|socket|select)\.error": "OSError",
    r"zipfile\.BadZipfile": "zipfile.BadZipFile",
    r"io\.open": "open",
    r"six\.moves\.(urllib\..+|configparser.*|queue.*)": r"\1",
    r"six\.text_type": "str",
    r"six\.binary_type": "bytes",
    r"builtins\.(\w+)|six\.moves\.(range|zip|map|filter|input)": r"\1\2",
    r"typing_extensions\.(\w+)": r"typing.\1",
    r"typing\.(Callable|Iterable|Iterator|(?:Mutable)?(?:Mapping|Sequence))": r"collections.abc.\1",
}
_SPELLINGS = [(re.compile(old), new) for old, new in _OTHER_SPELLINGS.items()]
_SOURCE_FOLDERS = ("src", "lib")
_FIXED = ast.Constant | ast.Tuple | ast.BinOp | ast.UnaryOp | ast.keyword
_BUILTINS = frozenset(dir(builtins))


class File:
    """What one version of a file defines."""

    def __init__(self, path: str, tree: ast.Module, version: tuple[int, ...]) -> None:
        self.path, self._tree = path, tree
        # The code for another platform is still in use, and a test can pretend to be there.
        switches = Switches(tree, version, knows_platform=False)
        # For each switch on the version of Python, the branch that runs.
        self.branches: dict[ast.stmt, Block] = {
            one: one.body if holds else one.orelse
            for one in _statements(tree.body)
            if isinstance(one, ast.If) and (holds := switches.holds(one.test)) is not None
        }
        self._body = running(tree.body, self.branches)

    @cached_property
    def bound(self) -> Counter[str]:
        found: Counter[str] = Counter()
        for statement in _outside_definitions(self._body):
            if isinstance(statement, Function | ast.ClassDef):
                found[statement.name] += 1
            elif isinstance(statement, ast.For | ast.With) or not any(inner_blocks(statement)):
                found += bindings(statement)
        declared = (one for one in _statements(self._body) if isinstance(one, ast.Global))
        return found + bindings(list(declared))

    @cached_property
    def imports(self) -> dict[str, str]:
        """Those that always run, and that nothing else binds."""
        found = [pair for one in self._body for pair in imported(one, self.path)]
        counts = Counter(found)
        return {name: full for name, full in found if self.bound[name] == counts[name, full]}

    @cached_property
    def definitions(self) -> dict[str, ast.stmt]:
        """The functions and values that are bound only once."""
        found: dict[str, ast.stmt] = {}
        for one in self._body:
            if isinstance(one, Function):
                found[one.name] = one
            elif len(targets := targets_of(one)) == 1 and isinstance(targets[0], ast.Name):
                found[targets[0].id] = one
        return {name: one for name, one in found.items() if self.bound[name] == 1}

    def is_only_read(self, name: str) -> bool:
        """A table that is only looked into."""
        nodes = walk(self._tree)
        looks = [n.value for n in nodes if isinstance(n, ast.Subscript) and _is_load(n)]
        looks += [n.comparators[-1] for n in nodes if isinstance(n, ast.Compare)]
        looks += [n.iter for n in nodes if isinstance(n, ast.For | ast.comprehension)]
        uses = (n for n in nodes if isinstance(n, ast.Name) and n.id == name and _is_load(n))
        return set(uses) <= set(looks)


class Names:
    """The names of one version, and for those that it lacks, of the other."""

    def __init__(self, own: File, other: File) -> None:
        self.own, self._other = own, other
        self._constants: dict[str, ast.expr | None] = {}

    def _file_of(self, name: str) -> File:
        return self.own if name in self.own.bound else self._other

    def import_of(self, name: str) -> str | None:
        return self._file_of(name).imports.get(name)

    def is_builtin(self, name: str) -> bool:
        return name in _BUILTINS and name not in self.own.bound

    def signature(self, name: str) -> ast.arguments | None:
        found = self._file_of(name).definitions.get(name)
        return found.args if isinstance(found, Function) and not found.decorator_list else None

    def constant(self, name: str) -> ast.expr | None:
        """The value of a name that the change adds or removes, if it is the same at any time.

        A name that both versions have needs no closer look: its own hunk tells of a change.
        """
        if name not in self._constants:
            value = getattr(self._file_of(name).definitions.get(name), "value", None)
            is_one_sided = (name in self.own.bound) != (name in self._other.bound)
            is_fixed = value and is_one_sided and self._is_fixed(name, value)
            self._constants[name] = value if is_fixed else None
        return self._constants[name]

    def _is_fixed(self, name: str, value: ast.expr) -> bool:
        file = self._file_of(name)
        is_table = isinstance(value, ast.Dict | ast.List | ast.Set) and file.is_only_read(name)
        return all(
            isinstance(node, _FIXED)
            or (node is value and is_table)
            or (isinstance(node, ast.Name) and file.bound[node.id] <= 1 and node.id != name)
            or (isinstance(node, ast.Attribute) and dotted_name(node.value) == "re")
            or (called_name(node) == "compile" and dotted_name(node.func) == "re.compile")
            for node in walk(value)
        )


def running(block: Block, branches: Mapping[ast.stmt, Block]) -> Block:
    """With the branch that runs in place of each switch."""
    kept: Block = []
    for one in block:
        kept += running(branches[one], branches) if one in branches else [one]
    return kept


def imported(statement: ast.AST, path: str) -> Iterator[tuple[str, str]]:
    """Each name that it binds, and the full name of what that stands for."""
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            first = alias.name.partition(".")[0]
            yield alias.asname or first, alias.name if alias.asname else first
    elif isinstance(statement, ast.ImportFrom):
        folders, level = PurePosixPath(path).parts[:-1], statement.level
        top = max((n + 1 for n, one in enumerate(folders) if one in _SOURCE_FOLDERS), default=0)
        package = folders[top : max(len(folders) + 1 - level, 0)] if level else ()
        dots = "" if package else "." * level
        for alias in statement.names:
            full = ".".join(filter(None, [*package, statement.module, alias.name]))
            yield alias.asname or alias.name, dots + full


def usual_spelling(full_name: str) -> str:
    for pattern, usual in _SPELLINGS:
        if found := pattern.fullmatch(full_name):
            return found.expand(usual)
    return full_name


def _is_load(node: ast.Name | ast.Subscript) -> bool:
    return isinstance(node.ctx, ast.Load)


def _outside_definitions(block: Block) -> Iterator[ast.stmt]:
    for statement in block:
        yield statement
        for inner in inner_blocks(statement):
            yield from _outside_definitions(inner)


def _statements(block: Block) -> Iterator[ast.stmt]:
    for statement in _outside_definitions(block):
        yield statement
        if isinstance(statement, Function | ast.ClassDef):
            yield from _statements(statement.body)
