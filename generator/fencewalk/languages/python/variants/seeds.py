"""Finds a test's definition, and reads the habits of its file."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fencewalk.languages.python.source import dotted_name, last_name, parse
from fencewalk.languages.python.variants.functions import Definition, parameters


class TestFile:
    def __init__(self, data: bytes | None, conftests: list[bytes]) -> None:
        self.tree = parse(data)
        self.text = (data or b"").decode(errors="replace")
        self._conftests = conftests

    def seed(self, test: str) -> "Seed | None":
        """A method may be inherited from a class of the same file."""
        *classes, name = test.partition("[")[0].split("::")[1:] or [""]
        owners: list[ast.Module | ast.ClassDef] = [self.tree]
        for one in classes:
            owners = list(self._lineage(one, owners[0]))
            if not owners:
                return None
        members = [node for owner in owners for node in reversed(owner.body)]
        functions = [node for node in members if isinstance(node, Definition)]
        node = next((node for node in functions if node.name == name), None)
        return Seed(self, node, functions if classes else []) if node else None

    def _lineage(self, name: str, within: ast.Module | ast.ClassDef) -> Iterator[ast.ClassDef]:
        for node in reversed(within.body):
            if isinstance(node, ast.ClassDef) and node.name == name:
                yield node
                for base in node.bases:
                    if isinstance(base, ast.Name) and base.id != name:
                        yield from self._lineage(base.id, self.tree)
                return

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
    def checkers(self) -> set[str]:
        """Its own helpers that assert."""
        return {
            node.name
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
    def quote(self) -> str:
        opened = re.findall(r"""[(\[=,:] ?[rbfu]?(['"])""", self.text)
        return "'" if opened.count("'") > opened.count('"') else '"'

    @cached_property
    def names(self) -> set[str]:
        """What it imports or defines at its top."""
        found = {
            node.name for node in self.tree.body if isinstance(node, Definition | ast.ClassDef)
        }
        for node in self.tree.body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                found |= {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
        return found


@dataclass(frozen=True)
class Seed:
    """A real test, which scripts are cut from and written after."""

    file: TestFile
    node: Definition
    # The methods of its class and of that class's bases, nearest first.
    methods: list[Definition]

    @property
    def arguments(self) -> list[str]:
        return [one.arg for one in parameters(self.node)]

    @property
    def columns(self) -> set[str]:
        """The arguments that its own `parametrize` marks fill."""
        marks = [one for one in self.node.decorator_list if isinstance(one, ast.Call)]
        names = " ".join(ast.unparse(mark.args[0]) for mark in marks if is_table(mark))
        return set(re.findall(r"\w+", names)) & set(self.arguments)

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


def _is_check(node: ast.AST) -> bool:
    is_call = isinstance(node, ast.Call) and last_name(node.func).startswith(("assert", "expect"))
    return is_call or isinstance(node, ast.Assert)
