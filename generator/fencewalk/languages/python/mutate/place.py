"""A node in its surroundings, and the edits that a rule can propose there."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.source import Source, last_name
from fencewalk.text import printable, shorten

Function = ast.FunctionDef | ast.AsyncFunctionDef
JUMPS = ast.Return | ast.Raise | ast.Continue | ast.Break
_Atom = ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.List | ast.Dict | ast.Set
_QUOTED_LENGTH = 60
_BETWEEN_OPERANDS = re.compile(rb"(?:[\s()\\]|#[^\r\n]*)*")


class Rank(IntEnum):
    """Which mutants a crowded line keeps."""

    SHARP = 0
    USEFUL = 1
    BLUNT = 2
    # Only for a statement that has no other.
    LAST_RESORT = 3


@dataclass(frozen=True)
class Edit:
    start: int
    end: int
    text: str
    family: str
    description: str
    rank: Rank


@dataclass(frozen=True, eq=False)
class Place:
    source: Source
    node: ast.AST
    above: "Place | None" = None
    # The field of the parent that holds the node, and its place if that is a list.
    field: str = ""
    index: int = 0

    @property
    def parent(self) -> ast.AST | None:
        return self.above.node if self.above else None

    @property
    def siblings(self) -> list[ast.AST]:
        held = getattr(self.parent, self.field, None)
        return held if isinstance(held, list) else [self.node]

    @property
    def function(self) -> Function | None:
        return next((s.node for s in self.outwards() if isinstance(s.node, Function)), None)

    @property
    def statement(self) -> "Place":
        return next(place for place in self.outwards() if isinstance(place.node, ast.stmt))

    @property
    def symbol(self) -> str:
        nodes = [place.node for place in self.outwards()]
        return ".".join(n.name for n in reversed(nodes) if isinstance(n, Function | ast.ClassDef))

    def outwards(self) -> Iterator["Place"]:
        place: Place | None = self
        while place:
            yield place
            place = place.above

    def children(self) -> Iterator["Place"]:
        for field, held in ast.iter_fields(self.node):
            for index, child in enumerate(held if isinstance(held, list) else [held]):
                if isinstance(child, ast.AST) and child._fields + child._attributes:
                    yield Place(self.source, child, self, field, index)

    def quote(self, node: ast.AST | None = None) -> str:
        start, end = self.source.span(node or self.node)
        # Enough for any quotation, so that naming a huge table is cheap.
        shown = self.source.data[start : min(end, start + 2000)]
        return quote(shown.decode(self.source.encoding, "ignore"))

    def replace(self, text: str, family: str, rank: Rank, description: str = "") -> Edit:
        description = description or f"{self.quote()} changed to {quote(text)}"
        return Edit(*self.source.span(self.node), text, family, description, rank)

    def reduce_to(self, part: ast.expr, family: str, rank: Rank) -> Edit:
        """Replace the node with a part of itself."""
        text = self.source.segment(part)
        bare = isinstance(part, _Atom) and "\n" not in text
        return self.replace(text if bare else f"({text})", family, rank)

    def swap_operator(
        self, left: ast.AST, old: str, new: str, family: str, rank: Rank
    ) -> Iterator[Edit]:
        """Replace the operator that follows `left`."""
        data = self.source.data
        gap = _BETWEEN_OPERANDS.match(data, self.source.span(left)[1])
        pattern = re.compile(rb"\s+".join(map(re.escape, old.encode().split())))
        if gap and (found := pattern.match(data, gap.end())):
            yield Edit(*found.span(), new, family, f"`{old}` changed to `{new}`", rank)

    def drop(self, family: str, rank: Rank, description: str) -> Edit:
        """Remove an argument or an element, with its comma."""
        data = self.source.data
        start, end = self.source.span(self.node)
        if comma := re.compile(rb"[ \t]*,[ \t]*").match(data, end):
            end = comma.end()
            line_start = self.source.line_span(self.source.line_at(start))[0]
            line_end = re.compile(rb"\r?\n").match(data, end)
            if line_end and not data[line_start:start].strip():
                start, end = line_start, line_end.end()
        elif comma := re.compile(rb",[ \t]*\Z").search(data, max(start - 20, 0), start):
            start = comma.start()
        return Edit(start, end, "", family, description, rank)


def quote(code: str) -> str:
    return "`" + shorten(printable(code).replace("`", "'"), _QUOTED_LENGTH) + "`"


def called_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c(...)`; empty for what is no call."""
    return last_name(node.func) if isinstance(node, ast.Call) else ""


def same(one: ast.AST | None, other: ast.AST | None) -> bool:
    return one is not None and other is not None and unparse(one) == unparse(other)


def is_constant(node: ast.AST | None, *values: object) -> bool:
    return isinstance(node, ast.Constant) and any(
        type(node.value) is type(value) and node.value == value for value in values
    )


def is_text(node: ast.AST | None) -> bool:
    """A string, or one being put together."""
    while isinstance(node, ast.BinOp):
        if isinstance(node.op, ast.Add) and is_text(node.right):
            return True
        node = node.left
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr in ("format", "join") and is_text(node.func.value)
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str | bytes)
    return isinstance(node, ast.JoinedStr)


def targets_of(node: ast.AST | None) -> list[ast.expr]:
    if isinstance(node, ast.Assign):
        return node.targets
    return [node.target] if isinstance(node, ast.AnnAssign | ast.AugAssign) else []


def sets_only_names(node: ast.AST) -> bool:
    targets = targets_of(node)
    return bool(targets) and all(isinstance(target, ast.Name) for target in targets)


@lru_cache(maxsize=2)
def bound_names(tree: ast.Module) -> Counter[str]:
    """How often the file binds each name, in whatever scope."""
    found: Counter[str] = Counter()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
                found[name] += 1
            case ast.alias(name, other):
                found[other or name.partition(".")[0]] += 1
            case _ if isinstance(own := getattr(node, "name", getattr(node, "rest", None)), str):
                found[own] += 1
    return found


def binds_or_yields(node: ast.AST) -> bool:
    """Removing such an expression breaks the code around it, which proves nothing."""
    return any(isinstance(n, ast.NamedExpr | ast.Yield | ast.YieldFrom) for n in ast.walk(node))
