"""A script's code as a syntax tree: its statements, names and places."""

import ast
import copy
import functools
import warnings
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from fencewalk.languages.python.source import last_name
from fencewalk.languages.variants import Value

# Around the expected value in a call to one of the project's own assertion helpers.
EXPECT = "__expect__"
# Opens a block that stands for a function of the test's own.
INSIDE = "__inside__"
Block = ast.With | ast.AsyncWith
Import = ast.Import | ast.ImportFrom
# A greater number is a key or a hash, and not every one fits a float.
MAX_NUMBER = 10**40


class Code:
    """Its tree is shared, so edit a copy."""

    def __init__(self, text: str) -> None:
        self.text, self.tree = text, ast.parse(text)
        self._lines = text.split("\n")
        self._starts = list(accumulate((len(line) + 1 for line in self._lines), initial=0))

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self._offset(node.lineno, node.col_offset), end

    def replaced(self, node: ast.expr | ast.stmt, text: str) -> str:
        start, end = self.span(node)
        return self.text[:start] + text + self.text[end:]

    @property
    def last(self) -> ast.stmt:
        return last_block(self.tree.body)[-1]

    @property
    def subject(self) -> ast.expr | None:
        return self.last.value if isinstance(self.last, ast.Expr) else None

    @property
    def line_break(self) -> str:
        """What separates a statement from the last one."""
        return "\n" + " " * self.last.col_offset

    def inputs(self) -> Iterator[ast.AST]:
        """Its nodes, but for a helper's expected value and the names of what it patches.

        Nor those inside an f-string, where not every value can be spelled.
        """
        waiting: list[ast.AST] = [self.tree]
        for node in waiting:
            called = last_name(node.func) if isinstance(node, ast.Call) else ""
            if called not in (EXPECT, INSIDE, "patch", "object", "setattr", "getattr", "skip"):
                yield node
                waiting += () if isinstance(node, ast.JoinedStr) else ast.iter_child_nodes(node)

    def _offset(self, line: int, column: int) -> int:
        """Columns count UTF-8 bytes."""
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())


@functools.lru_cache(maxsize=256)
def read(text: str) -> Code:
    return Code(text)


@functools.lru_cache(maxsize=4096)
def is_script(text: str) -> bool:
    """Whether it can stand as the body of a test, and does more than import."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<script>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return not all(isinstance(one, Import | ast.Pass) for one in read(text).tree.body)


def with_keyword(code: Code, call: ast.Call, name: str, text: str) -> str:
    more = [*call.keywords, ast.keyword(name, ast.Name(text))]
    return code.replaced(call, ast.unparse(ast.Call(call.func, call.args, more)))


def write(body: Sequence[ast.stmt]) -> str:
    return ast.unparse(ast.fix_missing_locations(ast.Module(list(body), [])))


def last_block(body: list[ast.stmt]) -> list[ast.stmt]:
    return last_block(body[-1].body) if isinstance(body[-1], Block) else body


def up_to(text: str, line: int) -> str:
    """Without the statements that start after a line."""

    def kept(body: list[ast.stmt]) -> list[ast.stmt]:
        *before, last = [one for one in body if one.lineno <= line] or body[:1]
        if isinstance(last, Block):
            last = copy.copy(last)
            last.body = kept(last.body)
        return [*before, last]

    return write(kept(read(text).tree.body))


def bound(node: ast.AST) -> set[str]:
    """The names that it assigns, defines or imports."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.alias):
        return {(node.asname or node.name).partition(".")[0]}
    if isinstance(node, ast.Name) and isinstance(getattr(node, "ctx", None), ast.Store):
        return {node.id}
    children = () if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
    return {name for child in children for name in bound(child)}


def used(node: ast.AST) -> set[str]:
    return {
        one.id
        for one in ast.walk(node)
        if isinstance(one, ast.Name) and not isinstance(getattr(one, "ctx", None), ast.Store)
    }


def literal(node: ast.AST | str | None) -> list[Value]:
    """Its value in a list, which is empty if it is no plain literal."""
    try:
        value: Any = ast.literal_eval(node) if isinstance(node, ast.expr | str) else ...
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return []
    return [value] if _is_plain(value) else []


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    if isinstance(value, int | float):
        return abs(value) < MAX_NUMBER
    return value is None or isinstance(value, str | bytes)
