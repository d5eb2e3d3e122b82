"""Finds a test's definition, and reads the habits of its file."""

import ast
import builtins
import copy
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from fencewalk.languages.python.source import dotted_name, last_name, parse
from fencewalk.languages.python.variants.code import bound, used
from fencewalk.languages.python.variants.functions import Definition, parameters

MAX_ANCESTORS = 30
_BUILT_IN = frozenset(vars(builtins))
_Class = tuple["TestFile", ast.ClassDef]


class Step(NamedTuple):
    """A statement by which a test acts on an object: it calls a method, or sets something."""

    owner: str
    # Of that method, attribute or key.
    name: str
    code: str


class TestFile:
    def __init__(
        self,
        data: bytes | None,
        conftests: list[bytes],
        path: str,
        read: Callable[[str], bytes | None],
    ) -> None:
        """`read` gives the repository's other files, from which a class may inherit its tests."""
        self.tree = parse(data)
        for node in ast.walk(self.tree):  # A newer Python's compiler, which can't be copied.
            vars(node).pop("parsed_by", None)
        self.text = (data or b"").decode(errors="replace")
        self._conftests, self._path, self._read = conftests, path, read
        self._modules: dict[str, TestFile | None] = {}

    def seed(self, test: str) -> "Seed | None":
        function, _, case = test.partition("[")
        *classes, name = function.split("::")[1:] or [""]
        owners: Sequence[tuple[TestFile, ast.Module | ast.ClassDef]] = [(self, self.tree)]
        for one in classes:
            if not (found := _class_in(owners[0][1], one)):
                return None
            owners = list(islice(self._lineage(found), MAX_ANCESTORS))
        members = [
            (home, node)
            for home, owner in owners
            for node in reversed(owner.body)
            if isinstance(node, Definition)
        ]
        for home, node in members:
            if node.name == name:
                methods = [one for file, one in members if classes and file in (self, home)]
                return Seed(self, home, node, methods, case.removesuffix("]"))
        return None

    def _lineage(self, node: ast.ClassDef) -> Iterator[_Class]:
        yield self, node
        for base in node.bases:
            origin = self.imports.get(dotted_name(base), "")
            module, name = _module_of(origin), origin.rpartition(".")[2]
            if isinstance(base, ast.Attribute):
                module, name = self.imports.get(dotted_name(base.value), ""), base.attr
            if (own := _class_in(self.tree, dotted_name(base))) and own.lineno < node.lineno:
                yield from self._lineage(own)
            elif (home := self._module(module)) and (other := _class_in(home.tree, name)):
                yield from home._lineage(other)

    def _module(self, name: str) -> "TestFile | None":
        """By its dotted name as this file imports it."""
        if name not in self._modules:
            dots, stem = len(name) - len(name.lstrip(".")), name.lstrip(".").replace(".", "/")
            folders = list(PurePosixPath(self._path).parents)
            paths = [
                str(folder / path)
                for folder in (folders[dots - 1 : dots] if dots else folders)
                for path in (f"{stem}.py", PurePosixPath(stem, "__init__.py"))
            ]
            found = ((path, data) for path in paths if name and (data := self._read(path)))
            self._modules[name] = next(
                (TestFile(data, [], path, self._read) for path, data in found), None
            )
        return self._modules[name]

    def import_from(self, home: "TestFile", name: str) -> str | None:
        """A statement by which this file gets a name that the home of a base class has."""
        for node in home.tree.body:
            if isinstance(node, ast.Import) or (
                isinstance(node, ast.ImportFrom) and not node.level
            ):
                own = copy.copy(node)
                own.names = [alias for alias in node.names if name in bound(alias)]
                if own.names:
                    return ast.unparse(own)
        modules = [module for module, file in self._modules.items() if file is home]
        return f"from {modules[0]} import {name}" if modules and name in bound(home.tree) else None

    @cached_property
    def imports(self) -> dict[str, str]:
        """What each imported name stands for, dotted. A relative one starts with a dot."""
        found: dict[str, str] = {}
        for node in self.tree.body:
            if isinstance(node, ast.Import):
                found |= {alias.asname or alias.name: alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                within = "." * node.level + (f"{node.module}." if node.module else "")
                found |= {alias.asname or alias.name: within + alias.name for alias in node.names}
        return found

    @cached_property
    def fixtures(self) -> dict[str, Definition]:
        trees = [*map(parse, self._conftests), self.tree]
        return {
            node.name: node
            for tree in trees
            for node in tree.body
            if isinstance(node, Definition)
            and any("fixture" in ast.unparse(one) for one in node.decorator_list)
        }

    @cached_property
    def checkers(self) -> dict[str, Definition]:
        """The helpers that assert: its own, and those that it imports from other test code."""
        found = {}
        for name, origin in self.imports.items():
            module, own = _module_of(origin), origin.rpartition(".")[2]
            is_near = "test" in module or (module.startswith(".") and "test" in self._path)
            if is_near and (home := self._module(module)) and own in home._own_checkers:
                found[name] = home._own_checkers[own]
        return found | self._own_checkers

    @cached_property
    def _own_checkers(self) -> dict[str, Definition]:
        return {
            node.name: node
            for node in ast.walk(self.tree)
            if isinstance(node, Definition) and not node.name.startswith("test")
            if any(_is_check(one) for one in ast.walk(node))
            if not any(isinstance(one, ast.Return) and one.value for one in ast.walk(node))
        }

    @cached_property
    def habits(self) -> set[str]:
        """What its assertions look at, as ".status" or ".json()"."""
        found = set()
        for check in filter(_is_check, ast.walk(self.tree)):
            called = {id(one.func): one for one in ast.walk(check) if isinstance(one, ast.Call)}
            for one in ast.walk(check):
                if isinstance(one, ast.Attribute) and id(one) not in called:
                    found.add(f".{one.attr}")
                elif isinstance(one, ast.Attribute) and not called[id(one)].args:
                    found.add(f".{one.attr}()")
        return found

    @cached_property
    def objects(self) -> dict[str, list[str]]:
        """By the keyword or variable that takes it: code that makes an object in any test here."""
        found: dict[str, list[str]] = defaultdict(list)
        for node in ast.walk(self.tree):
            match node:
                case ast.keyword(str() as name, value) | ast.Assign([ast.Name(name)], value):
                    names = used(value)
                    if names and names <= self.names | _BUILT_IN:
                        found[name].append(ast.unparse(value))
        return {name: sorted(set(texts), key=_shortest)[:2] for name, texts in found.items()}

    @cached_property
    def steps(self) -> list[Step]:
        """Those that need none of their own test's variables but the object. The shortest first."""
        found = set()
        for node in ast.walk(self.tree):
            match node:
                case ast.Expr(ast.Call(ast.Attribute(owner, name))) | ast.Assign(
                    [ast.Attribute(owner, name) | ast.Subscript(owner, ast.Constant(str() as name))]
                ):
                    root = re.match(r"(self\.)?\w*", dotted_name(owner))
                    others = used(node) - used(owner) - self.names - _BUILT_IN
                    is_free = not others and not name.startswith("assert")
                    if root and root[0] not in ("", "self") and is_free:
                        found.add(Step(root[0], name, ast.unparse(node)))
        return sorted(found, key=lambda step: _shortest(step.code))

    @cached_property
    def quote(self) -> str:
        opened = re.findall(r"""[(\[=,:] ?[rbfu]?(['"])""", self.text)
        return "'" if opened.count("'") > opened.count('"') else '"'

    @cached_property
    def names(self) -> set[str]:
        """What it imports or defines at its top."""
        return bound(self.tree)


@dataclass(frozen=True)
class Seed:
    """A real test, which scripts are cut from and written after."""

    file: TestFile
    # The file that defines it: another, if its class inherits it from there.
    home: TestFile
    node: Definition
    # The methods of its class and of that class's bases, nearest first.
    methods: list[Definition]
    # What its id has in square brackets.
    case: str

    @cached_property
    def arguments(self) -> list[str]:
        return [one.arg for one in parameters(self.node)]

    @cached_property
    def columns(self) -> set[str]:
        """The arguments that its own `parametrize` marks fill."""
        marks = [one for one in self.node.decorator_list if isinstance(one, ast.Call)]
        names = " ".join(ast.unparse(mark.args[0]) for mark in marks if is_table(mark))
        return set(re.findall(r"\w+", names)) & set(self.arguments)

    @property
    def row(self) -> list[ast.stmt]:
        """Assignments of those values of its row that are made by code, and so have no spelling."""
        found: list[ast.stmt] = []
        for mark in self.node.decorator_list:
            if isinstance(mark, ast.Call) and is_table(mark):
                found += [
                    ast.Assign([ast.Name(name, ast.Store())], value)
                    for name, value in _row_of(mark, self.case).items()
                    if any(isinstance(one, ast.Call | ast.Lambda) for one in ast.walk(value))
                ]
        return found

    def imports_for(self, names: set[str]) -> list[str]:
        """For those names of its home that its own file lacks."""
        lacking = (names & self.home.names) - self.file.names - set(self.arguments)
        return [one for name in sorted(lacking) if (one := self.file.import_from(self.home, name))]

    @property
    def uses_assert_methods(self) -> bool:
        nodes = list(ast.walk(self.node))
        if not self.methods or any(isinstance(one, ast.Assert) for one in nodes):
            return False
        is_bare = re.search(r"^\s*assert\b", self.file.text, re.MULTILINE)
        return any(dotted_name(one).startswith("self.assert") for one in nodes) or not is_bare


def is_table(mark: ast.expr) -> bool:
    """A `parametrize` mark that gives its values straight to the test."""
    return (
        isinstance(mark, ast.Call)
        and last_name(mark.func) == "parametrize"
        and bool(mark.args)
        and not any(one.arg == "indirect" for one in mark.keywords)
    )


def rows_of(mark: ast.Call) -> Iterator[tuple[ast.expr, dict[str, ast.expr]]]:
    """The rows that a `parametrize` mark writes out, each with its values by column."""
    names = re.findall(r"\w+", ast.unparse(mark.args[0]))
    for row in getattr(mark.args[1], "elts", ()) if len(mark.args) > 1 else ():
        if isinstance(row, ast.Call) and last_name(row.func) == "param":
            values = row.args
        else:
            values = [row] if len(names) == 1 else getattr(row, "elts", [])
        yield row, dict(zip(names, values, strict=True)) if len(names) == len(values) else {}


def _row_of(mark: ast.Call, case: str) -> dict[str, ast.expr]:
    """pytest calls a row by the id that it was given, or by a column's name and its number."""
    ids = [getattr(one.value, "elts", []) for one in mark.keywords if one.arg == "ids"]
    for number, (row, values) in enumerate(rows_of(mark)):
        given = [one.value for one in getattr(row, "keywords", ()) if one.arg == "id"]
        given += [one for listed in ids for one in listed[number : number + 1]]
        labels = [one.value for one in given if isinstance(one, ast.Constant)]
        labels += [f"{name}{number}" for name in values]
        if any(f"-{label!s}-" in f"-{case}-" for label in labels):
            return values
    return {}


def _module_of(origin: str) -> str:
    return re.sub(r"(?<=\w)\.\w+$|\w+$", "", origin)


def _shortest(text: str) -> tuple[int, str]:
    return len(text), text


def _class_in(owner: ast.Module | ast.ClassDef, name: str) -> ast.ClassDef | None:
    classes = [node for node in owner.body if isinstance(node, ast.ClassDef)]
    return next((node for node in reversed(classes) if node.name == name), None)


def _is_check(node: ast.AST) -> bool:
    is_call = isinstance(node, ast.Call) and last_name(node.func).startswith(("assert", "expect"))
    return is_call or isinstance(node, ast.Assert)
