"""Read and edit code as text, so that a written test keeps the look of the one it came from."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from functools import lru_cache
from itertools import accumulate
from typing import Any, Callable, Union

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
IMPORTS = (ast.Import, ast.ImportFrom)
_DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
NOT_LITERAL = object()
# fencewalk writes tests with this module too. It puts a parser here that reads newer syntax.
parse_tree: Callable[[str], ast.Module] = ast.parse


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        with warnings.catch_warnings():  # Such as for an invalid escape, which is not ours.
            warnings.simplefilter("ignore")
            self.tree = parse_tree(text)
        self.lines: list[str] = _LINE.findall(text)
        self._starts = [0, *accumulate(map(len, self.lines))]

    def span(self, node: Any) -> tuple[int, int]:
        start = self._offset(node.lineno, node.col_offset)
        if getattr(node, "decorator_list", None):
            start = self.text.rindex("@", 0, self.span(node.decorator_list[0])[0])
        return start, self._offset(node.end_lineno, node.end_col_offset)

    def of(self, node: Any) -> str:
        """A node's code, moved to the left margin."""
        start, end = self.span(node)
        line = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        margin: str = line[: len(line) - len(line.lstrip())]
        code: str = self.text[start:end]
        if "\n" not in code:
            return code
        if isinstance(node, ast.expr) and not parses(code):
            code = f"({code})"
        first, *rest = map(str, _LINE.findall(code))
        kept = _inside_strings(margin + code)
        return first + "".join(
            line[len(margin) :] if number not in kept and line.startswith(margin) else line
            for number, line in enumerate(rest, 2)
        )

    def edit(self, *replacements: tuple[ast.AST, str]) -> str:
        text = self.text
        for (start, end), new in sorted(
            ((self.span(node), new) for node, new in replacements), reverse=True
        ):
            text = text[:start] + new + text[end:]
        return text

    def _offset(self, line: int, column: int) -> int:
        # Columns count UTF-8 bytes.
        return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())


@lru_cache(maxsize=4096)
def parse(text: str) -> Source:
    return Source(text)


def parses(text: str) -> bool:
    try:
        parse(text)
    except (SyntaxError, ValueError):
        return False
    return True


def statement(code: str) -> ast.stmt:
    return parse(code).tree.body[0]


def expression(code: str) -> ast.expr | None:
    """The expression that `code` consists of, if it is one."""
    node = statement(code)
    return node.value if isinstance(node, ast.Expr) else None


def indent(code: str, margin: str = "    ") -> str:
    kept = _inside_strings(code)
    return "".join(
        line if number in kept or not line.strip() else margin + line
        for number, line in enumerate(_LINE.findall(code), 1)
    )


def _inside_strings(code: str) -> set[int]:
    """The numbers of the lines that start inside a string, where white space is data."""
    inside: set[int] = set()
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        inside.update(range(token.start[0] + 1, token.end[0] + 1))
    return inside


def binds(node: ast.AST) -> set[str]:
    """The names that a statement gives a value to in its own scope."""
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, IMPORTS):
        return {(alias.asname or alias.name).split(".")[0] for alias in node.names}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    if isinstance(node, (ast.comprehension, ast.Lambda)):
        return set()
    return {name for child in ast.iter_child_nodes(node) for name in binds(child)}


def reads(node: ast.AST) -> set[str]:
    """The names that code takes from the scope around it."""
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Store) else {node.id}
    names = {name for child in ast.iter_child_nodes(node) for name in reads(child)}
    if isinstance(node, ast.AugAssign):
        names |= binds(node.target)
    if isinstance(node, (*FUNCTIONS, ast.Lambda)):
        names -= set(parameters(node))
    if isinstance(node, FUNCTIONS):
        names -= {name for child in node.body for name in binds(child)}
    for loop in getattr(node, "generators", ()):
        names -= binds(loop.target)
    return names


def parameters(function: Function | ast.Lambda) -> list[str]:
    given = function.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [argument.arg for argument in every if argument]


def gives_value(function: Function) -> bool:
    exits = (ast.Return, ast.Yield, ast.YieldFrom)
    return any(isinstance(node, exits) and node.value for node in ast.walk(function))


def mentions(node: ast.AST) -> set[str]:
    """Every name and attribute in the code."""
    return {last_name(child) for child in ast.walk(node)} - {""}


def last_name(node: ast.AST) -> str:
    """`c` for each of `c`, `a.b.c` and `a.b.c(d)`."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def is_dotted(node: ast.AST) -> bool:
    return is_dotted(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)


def private_attributes(node: ast.AST) -> set[str]:
    found = [child for child in ast.walk(node) if isinstance(child, ast.Attribute)]
    return {one.attr for one in found if is_private(one.attr) and last_name(one.value) != "self"}


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def has_call(node: ast.AST) -> bool:
    return any(isinstance(child, ast.Call) for child in ast.walk(node))


def value_of(node: ast.AST | None) -> Any:
    try:
        return ast.literal_eval(node)  # type: ignore[arg-type]
    except (ValueError, TypeError, SyntaxError):
        return NOT_LITERAL


def assigned_name(node: ast.stmt) -> str:
    """`x` for `x = ...`, and nothing for any other statement."""
    if isinstance(node, ast.Assign) and len(node.targets) == 1:
        return node.targets[0].id if isinstance(node.targets[0], ast.Name) else ""
    return ""


def substitute(code: str, name: str, new: str) -> str:
    """Put an expression wherever `name` is read."""
    source = parse(code)
    operands = {
        child
        for parent in ast.walk(source.tree)
        if isinstance(parent, (ast.Attribute, ast.BinOp, ast.UnaryOp, ast.Await))
        for child in ast.iter_child_nodes(parent)
    }
    node = expression(new)
    tight = (ast.Name, ast.Call, ast.Attribute, ast.Subscript, ast.List, ast.Dict, ast.Constant)
    bracketed = new if isinstance(node, tight) else f"({new})"
    if isinstance(node, (ast.Tuple, ast.IfExp, ast.Lambda)) and not new.startswith("("):
        new = bracketed
    return source.edit(
        *(
            (found, bracketed if found in operands else new)
            for found in ast.walk(source.tree)
            if isinstance(found, ast.Name) and found.id == name and isinstance(found.ctx, ast.Load)
        )
    )


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def is_autouse(node: ast.stmt) -> bool:
    calls = [call for call in getattr(node, "decorator_list", ()) if isinstance(call, ast.Call)]
    return any(keyword.arg == "autouse" for call in calls for keyword in call.keywords)
