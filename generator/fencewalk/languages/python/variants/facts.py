"""What running a test's scripts has taught, and the code that makes a script teach it."""

import ast
import functools
from dataclasses import dataclass, field
from typing import Any, TypedDict

from fencewalk.languages.python.source import last_name
from fencewalk.languages.python.variants.code import EXPECT, INSIDE, literal, read, write


class Parameter(TypedDict):
    name: str
    # As `inspect` names it, such as `KEYWORD_ONLY`.
    kind: str
    is_optional: bool
    default: str | None
    annotation: str
    # Those of its enum, spelled.
    members: list[str]


@dataclass
class Facts:
    """Each table is keyed by an expression as the scripts write it."""

    # None for what the repository does not define.
    signatures: dict[str, list[Parameter] | None] = field(default_factory=dict)
    # None for a value with no spelling.
    values: dict[str, str | None] = field(default_factory=dict)
    # The members of the enum that it is one of.
    others: dict[str, list[str]] = field(default_factory=dict)
    # For an object of the project's: the names of its classes, and what can be set on it.
    classes: dict[str, list[str]] = field(default_factory=dict)
    attributes: dict[str, dict[str, str | None]] = field(default_factory=dict)
    # For a data frame.
    columns: dict[str, list[str]] = field(default_factory=dict)

    def signature(self, callee: ast.expr) -> list[Parameter] | None:
        """An edit further left changes a callee's text, so it goes by its last name then."""
        if not self.signatures:
            return None
        text, ending = ast.unparse(callee), f").{last_name(callee)}"
        if text in self.signatures or "(" not in text:
            return self.signatures.get(text)
        return next((one for key, one in self.signatures.items() if key.endswith(ending)), None)

    def takes_any(self, call: ast.Call) -> bool:
        """Whether what it calls takes any keyword argument."""
        return any(one["kind"] == "VAR_KEYWORD" for one in self.signature(call.func) or [])

    def is_own(self, callee: ast.expr) -> bool:
        return self.signature(callee) is not None

    def add(self, found: dict[str, dict[str, Any]]) -> None:
        for name, table in vars(self).items():
            table.update({**found.get(name, {}), **table})


class _Teaching(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = last_name(node.func)
        if name in ("super", "locals", "globals", INSIDE):
            return node
        if name == EXPECT:  # It may be a value of a row.
            return ast.Call(node.func, [self._told("value", node.args[0])], [])
        arguments = [self._told("value", one) for one in node.args]
        keywords = [ast.keyword(one.arg, self._told("value", one.value)) for one in node.keywords]
        return ast.Call(self._told("callee", node.func), arguments, keywords)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        return node

    def _told(self, kind: str, node: ast.expr) -> ast.expr:
        if literal(node) or isinstance(node, ast.Starred):
            return node
        teacher = ast.parse(f"__fencewalk_run__.facts.{kind}", mode="eval").body
        return ast.Call(teacher, [ast.Constant(ast.unparse(node)), self.visit(node)], [])


@functools.lru_cache(maxsize=2048)
def teaching(code: str) -> str:
    """The same script, line for line, telling the guest of each callee and argument."""
    return write(_Teaching().visit(ast.parse(read(code).text)).body)
