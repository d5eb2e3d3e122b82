"""A Python test file, read for adding a test to it."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from fencewalk.languages.host import Group, Host, Import, Misfit, Piece, Placement
from fencewalk.languages.hunks import Hunk, Splice, fit
from fencewalk.languages.layout import (
    Breakable,
    map_lines,
    margin_of,
    usual_quote,
    with_quote,
    wrapped,
)
from fencewalk.languages.python import folding, imports
from fencewalk.languages.python.compiler import Compiler, unparse
from fencewalk.languages.python.source import Source
from fencewalk.languages.python.tables import Table, table_of
from fencewalk.record.base import function_of, name_of

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_ONE_TEST = "It must be imports and then one test function, with no class or helper beside it."
# As black and ruff have it, where a short file shows no width of its own.
_DEFAULT_WIDTH = 88
_TELLING_LINES = 100
_CONTEXT = 3


class _Fold(NamedTuple):
    """One more case for a test that exists."""

    test: _Function
    code: str
    # The lines to replace, counted from 0, and their new text.
    edit: tuple[int, int, str]
    # It has an id of its own, which no other new case of that test would change.
    may_share: bool = False


class PythonHost(Host):
    comment_mark = "#"
    group_opening = "class _:"
    group_closing = ""

    def __init__(self, beside: str, data: bytes, width: int | None, compiler: Compiler) -> None:
        self._compiler = compiler
        self._source = self._parse(data, "Its file")
        super().__init__(beside, data, self._source.encoding, width)
        if not width and len(self.lines) < _TELLING_LINES:
            self.width = max(self.width, _DEFAULT_WIDTH)
        *self._classes, self._name = name_of(function_of(beside)).split("::")
        self._body = self._source.tree.body
        for name in self._classes:
            found = [one for one in _unconditional(self._body) if getattr(one, "name", "") == name]
            if not found or not isinstance(found[-1], ast.ClassDef):
                raise Misfit(f"{self.path} does not define the class `{name}`.")
            self._body = found[-1].body

    @cached_property
    def group(self) -> Group:
        functions = [node for node in self._body if isinstance(node, _Function)]
        tests = [one for one in functions if one.name.startswith("test") or one.name == self._name]
        others = [node for node in self._body if not _is_main_guard(node)][-1:]
        if not (nodes := tests or others):
            raise Misfit(f"{self.path} is empty.")
        margin = margin_of(self.lines[nodes[0].lineno - 1])
        if nodes[0].col_offset != len(margin):
            raise Misfit(f"{self.path} has no line of its own for it.")
        names = [getattr(node, "name", None) for node in nodes]
        return Group(
            members=[self._lines_of(node) for node in nodes],
            nearest=names.index(self._name) if self._name in names else len(nodes) - 1,
            margin=margin,
            depth=len(self._classes),
            gap=1 if self._classes else 2,
            may_precede=not isinstance(nodes[0], ast.Expr | ast.Import | ast.ImportFrom),
        )

    @cached_property
    def unit(self) -> str:
        nodes = [*self._body, *ast.walk(self._source.tree)]
        steps = (_step(node, self.lines) for node in nodes if isinstance(node, _Function))
        return next(filter(None, steps), "    ")

    def split(self, code: str) -> Piece:
        source = self._parse(code.encode(errors="replace"))
        *before, function = source.tree.body or [ast.Pass()]
        if not isinstance(function, _Function) or not all(map(imports.is_import, before)):
            raise Misfit(_ONE_TEST)
        start = (before[-1].end_lineno or 0) if before else 0
        if start >= function.lineno:
            raise Misfit(_ONE_TEST)
        test = "\n".join(source.text.split("\n")[start:]).strip("\n").rstrip()
        wanted = imports.singly(before)
        if any(one.name == "*" for one in wanted):
            raise Misfit("It must name what it imports.")
        used, present = _names(function), imports.singly(_unconditional(self._source.tree.body))
        lacking = [one for one in wanted if one.name in used and one not in present]
        # `import a.b` may stand beside `import a`, as both bind the same.
        taken = {one.name for one in present if not imports.binds_package(one)} | self._defined
        inner = [one for one in lacking if one.name in taken]
        outer = tuple(one for one in lacking if one not in inner)
        return Piece(self._with_imports(test, inner), outer)

    def imports_used_by(self, test: str) -> list[Import]:
        used = _names(self._parse(test.encode()).tree)
        present = imports.singly(_unconditional(self._source.tree.body))
        return [one for one in present if one.name in used]

    def fold(self, piece: Piece, others: Sequence[Placement]) -> Placement | None:
        others = [other for other in others if other.path == self.path]
        taken = [hunk for other in others for hunk in other.hunks]
        for fold in () if piece.imports else self._folds(piece):
            test = "::".join([self.path, *self._classes, fold.test.name])
            is_shared = any(function_of(other.id) == test for other in others)
            splice = self.splice(*fold.edit)
            if (is_shared and not fold.may_share) or self._looks_applied(splice, taken):
                continue
            # With no lines before them, later rows can all share one place.
            lead = 0 if is_shared else 1 if fold.may_share else _CONTEXT
            wanted = range(splice.start - lead, splice.end + _CONTEXT)
            room = range(self._lines_of(fold.test).stop + _CONTEXT)
            if hunk := fit(self._raw, splice, taken, wanted, room):
                return Placement(test, f"{fold.code}\n", self.data, (hunk,), is_folded=True)
        return None

    def _looks_applied(self, splice: Splice, taken: Sequence[Hunk]) -> bool:
        """`apply` knows by its text whether a test is there already, so no two may look alike."""
        own = splice.text.lstrip()
        added = [hunk.splice.text.lstrip() for hunk in taken]
        return own in self.data or any(own in one or one in own for one in added)

    def _folds(self, piece: Piece) -> Iterator[_Fold]:
        """Into its neighbour first."""
        new = self._function(piece.test)
        tests = [one for one in self._body if isinstance(one, _Function)]
        for old in sorted(tests, key=lambda one: one.name != self._name):
            yield from self._as_row(new, old)
            if old.name == self._name:
                yield from self._as_assertion(piece.test, new, old)

    def _as_row(self, new: _Function, old: _Function) -> Iterator[_Fold]:
        table = table_of(old, self._source.tree)
        whole = old.name != self._name
        if table and (values := folding.row_for(new, old, table.columns, whole=whole)):
            row = table.row(values, new.name.removeprefix("test_"))
            code, is_steady = self._written_row(table, row), table.has_steady_ids(row)
            for start, end, text in table.edits(self.lines, code, self.unit, anywhere=is_steady):
                if start == end or max(map(len, text.split("\n"))) <= self.width:
                    yield _Fold(old, code, (start, end, text), may_share=is_steady)

    def _as_assertion(self, test: str, new: _Function, old: _Function) -> Iterator[_Fold]:
        """It keeps its comment where the test that takes it has comments."""
        if found := folding.assertion_for(new, old):
            (added, after, replaces), whole = found, test.split("\n")
            lines = whole[added[0].lineno - 1 : added[-1].end_lineno]
            if any(map(_is_comment, self.lines[old.lineno : old.end_lineno])):
                lines[:0] = filter(_is_comment, whole[: added[0].lineno - 1])
            code, unit = "\n".join(lines), self._unit_of(test)
            verbatim = self._verbatim(f"def _():\n{code}")
            code = map_lines(code, {at - 1 for at in verbatim}, lambda one: one.removeprefix(unit))
            margin, at = margin_of(self.lines[after.lineno - 1]), after.end_lineno or 0
            # Cases that stand apart stay apart.
            is_apart = not self.lines[self._lines_of(after).start - 1].strip()
            gap = "\n" * (is_apart and len(lines) > 1 and not replaces)
            start = after.lineno - 1 if replaces else at
            # What shares its lines, such as a comment, would be lost with it.
            old_text, own = "\n".join(self.lines[start:at]), self._source.segment(after)
            if not replaces or (old_text.split() == own.split() and "#" not in own):
                yield _Fold(old, code, (start, at, f"{gap}{self._shifted(code, margin)}\n"))

    def _written_row(self, table: Table, row: ast.expr) -> str:
        start, end = self._source.span(table.node)
        quote = usual_quote(one[0] for one in _STRING.finditer(self.data, start, end))
        width = self.width - len(table.margin(self.lines).expandtabs(4)) - len(",")
        code = wrapped(unparse(row), self._breakables, width, self.unit)
        return with_quote(code, self._strings(code.encode()), quote or self._quote)

    def _hoisted(self, wanted: Sequence[Import]) -> list[Splice]:
        edits = imports.hoist(self._source, self.lines, wanted, self.width, self.unit)
        return [self.splice(*edit) for edit in edits]

    def _with_imports(self, test: str, wanted: Sequence[Import]) -> str:
        if not wanted:
            return test
        function, lines = self._function(test), test.split("\n")
        first = function.body[0]
        if not (unit := _step(function, lines)):
            raise Misfit("Its body must start on a line of its own.")
        added = [unit + one.text for one in wanted]
        if ast.get_docstring(function) is not None:
            at = first.end_lineno or first.lineno
        else:
            at = min(node.lineno for node in [first, *getattr(first, "decorator_list", [])]) - 1
            while lines[at - 1].lstrip().startswith("#"):
                at -= 1
        return "\n".join([*lines[:at], *added, "", *lines[at:]]).rstrip()

    def _named(self, test: str, number: int) -> tuple[str, str | None]:
        old = self._function(test).name
        name = f"{old}_{number}" if number > 1 else old
        test = re.sub(rf"(?m)^((?:async +)?def +){old}\b", rf"\g<1>{name}", test, count=1)
        # Anywhere in the file, as it might hide a test that the class inherits.
        is_taken = any(getattr(node, "name", "") == name for node in ast.walk(self._source.tree))
        return test, None if is_taken else "::".join([self.path, *self._classes, name])

    def _unit_of(self, test: str) -> str:
        return _step(self._function(test), test.split("\n"))

    def _verbatim(self, code: str) -> set[int]:
        source = self._parse(code.encode())
        nodes = list(ast.walk(source.tree))
        docstrings = {node.body[0] for node in nodes if isinstance(node, _Function)}
        prose = {node.value for node in docstrings if isinstance(node, ast.Expr)}
        spans = [source.span(node) for node in _literals(source.tree) if node not in prose]
        lines: set[int] = set()
        for start, end in spans:
            for match in _STRING.finditer(source.data, start, end):
                lines.update(range(source.line_at(match.start()), source.line_at(match.end() - 1)))
        return lines

    def _strings(self, data: bytes) -> list[tuple[int, int]]:
        source = self._parse(data)
        spans = [source.span(node) for node in _literals(source.tree)]
        return [match.span() for span in spans for match in _STRING.finditer(data, *span)]

    def _breakables(self, code: str) -> list[Breakable]:
        source = self._parse(code.encode())
        nodes = _outside_strings(source.tree)
        return [one for node in nodes if (one := _breakable(source, node))]

    @cached_property
    def _defined(self) -> set[str]:
        body = list(_unconditional(self._source.tree.body))
        names = {node.name for node in body if isinstance(node, _Function | ast.ClassDef)}
        assignments = [node for node in body if isinstance(node, ast.Assign | ast.AnnAssign)]
        stored = [
            one for node in assignments for one in ast.walk(node) if isinstance(one, ast.Name)
        ]
        return names | {one.id for one in stored if isinstance(one.ctx, ast.Store)}

    def _lines_of(self, node: ast.stmt) -> range:
        start = self._source.line_at(self._source.start_of(node)) - 1
        return self.with_comments(start, node.end_lineno or node.lineno)

    def _function(self, test: str) -> _Function:
        function = self._parse(test.encode()).tree.body[-1]
        assert isinstance(function, _Function)
        return function

    def _parse(self, data: bytes, subject: str = "It") -> Source:
        try:
            with self._compiler.in_use():
                return Source(data)
        except SyntaxError as error:
            raise Misfit(f"{subject} is not valid Python: {error}.") from None


# One literal of those that stand side by side, or a comment between them.
_STRING = re.compile(
    rb'''#.*|\w*(?s:"""(?:\\.|[^\\])*?"""|'{3}(?:\\.|[^\\])*?'{3}'''
    rb"""|"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*')"""
)


def _unconditional(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """With the statements under an `if` or a `try`, but for those that only a type checker sees."""
    for node in body:
        if isinstance(node, ast.If | ast.Try):
            is_typing = isinstance(node, ast.If) and "TYPE_CHECKING" in unparse(node.test)
            yield from _unconditional([*([] if is_typing else node.body), *node.orelse])
        else:
            yield node


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in _names(node.test)


def _names(node: ast.AST) -> set[str]:
    """Parameters too, as pytest fills them with the fixtures of those names."""
    nodes = list(ast.walk(node))
    names = {one.id for one in nodes if isinstance(one, ast.Name)}
    return names | {one.arg for one in nodes if isinstance(one, ast.arg)}


def _step(function: _Function, lines: Sequence[str]) -> str:
    outer, inner = (margin_of(lines[node.lineno - 1]) for node in (function, function.body[0]))
    return inner.removeprefix(outer)


def _is_literal(node: ast.AST) -> bool:
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_text or type(node).__name__ in ("JoinedStr", "TemplateStr")


def _outside_strings(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in () if _is_literal(node) else ast.iter_child_nodes(node):
        yield from _outside_strings(child)


def _literals(tree: ast.AST) -> Iterator[ast.AST]:
    return filter(_is_literal, _outside_strings(tree))


def _breakable(source: Source, node: ast.AST) -> Breakable | None:
    if not isinstance(node, ast.expr) or node.lineno != node.end_lineno:
        return None
    (start, end), text = source.span(node), source.segment(node)
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and "\n" in node.value[:-1]:
        lines = tuple(map(repr, re.findall(r".*\n|.+", node.value)))
        return Breakable(start, end, "(", lines, ")", separator="")
    if isinstance(node, ast.Call):
        start = source.data.index(b"(", source.span(node.func)[1])
        parts: list[ast.AST] = sorted([*node.args, *node.keywords], key=source.span)
    elif isinstance(node, ast.Dict):
        parts = list(node.values)
    elif isinstance(node, ast.List | ast.Set) or (
        isinstance(node, ast.Tuple) and _in_brackets(text)
    ):
        parts = list(node.elts)
    else:
        return None
    if not parts or any(isinstance(part, ast.GeneratorExp) for part in parts):
        return None
    # Cut at the commas, so that keys and an item's own brackets stay with it.
    commas = [source.data.index(b",", source.span(part)[1]) for part in parts[:-1]]
    cuts = zip([start, *commas], [*commas, end - 1], strict=True)
    items = [source.data[left + 1 : right].decode().strip().rstrip(",") for left, right in cuts]
    opening, closing = chr(source.data[start]), text[-1]
    is_call = isinstance(node, ast.Call)
    return Breakable(start, end, opening, tuple(items), closing, may_share=is_call)


def _in_brackets(text: str) -> bool:
    """`(a, b)` is, and `(a), (b)` is not."""
    try:
        return text[0] + text[-1] == "()" and bool(ast.parse(f"[{text[1:-1]}]"))
    except SyntaxError:
        return False
