"""A Python file as statements to compare, and the edit that puts back a hunk of the base."""

import ast
import builtins
import copy
import re
import textwrap
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from importlib.util import decode_source
from typing import Self

from fencewalk.languages.interface import Mutation
from fencewalk.languages.python import compiler
from fencewalk.languages.python.essence import (
    essence,
    is_filler,
    numbered_locals,
    reads_annotations,
)
from fencewalk.languages.python.mutate import harmless, mutate_source
from fencewalk.languages.python.mutate.harmless import asks_environment, is_quiet
from fencewalk.languages.python.mutate.place import Function, Place, targets_of
from fencewalk.languages.python.mutate.switches import Switches
from fencewalk.languages.python.normal.names import File, imported, usual_spelling
from fencewalk.languages.python.normal.rewrites import Rewrites
from fencewalk.languages.python.source import Source, is_docstring, last_name
from fencewalk.languages.survey import (
    DECLARATION,
    QUIET,
    SWITCH,
    Block,
    Excuse,
    Hunk,
    Outline,
    Statement,
    descendants,
    describe_undo,
)

_Import = ast.Import | ast.ImportFrom
_Definition = Function | ast.ClassDef
# They compute nothing themselves: a mistake would be in what they hold or lead to.
_STRUCTURE = (
    _Definition | _Import | ast.Try | ast.TryStar | ast.Global | ast.Nonlocal | ast.Delete
    | ast.Continue | ast.With | ast.AsyncWith | ast.Match
)  # fmt: skip
# Never mutated by a rule, yet a change to one can be undone.
_UNDONE_FIELDS = ("bases", "pattern")
_GLOBAL = re.compile(rb"\bglobal\b")


class PythonOutline(Outline):
    """Raises `SyntaxError` for whatever the project's Python could not compile."""

    def __init__(
        self,
        path: str,
        data: bytes,
        version: tuple[int, ...] = (),
        is_used_elsewhere: Callable[[str], bool] = lambda name: False,
    ) -> None:
        """`version` is that of the Python that runs the tests, if it is known."""
        self.path, self.data = path, data
        self._source = Source(data)
        self._undefined = _undefined(self._source.text)
        self._version, self._is_used_elsewhere = version, is_used_elsewhere
        self._rewrites: dict[Self, Rewrites] = {}
        self.statements = [
            self._read(s) for s in _blocks(Place(self._source, self._source.tree))[0]
        ]

    def mutate(self, lines: Collection[int]) -> list[Mutation]:
        return mutate_source(self.path, self._source, lines, self._switches)

    def excuses(self, statements: Sequence[Statement]) -> Iterator[Excuse]:
        sites = [statement.node for statement in statements]
        yield from harmless.excuses(sites, self._is_used_elsewhere)
        yield from (Excuse(*span, SWITCH) for span in self._switches.other_branches(self._source))

    def why_unmutated(self, statement: Statement) -> str:
        place: Place = statement.node
        node = place.node
        if statement.kind == "inert" or isinstance(node, _STRUCTURE):
            return DECLARATION
        if isinstance(node, ast.If | ast.While) and asks_environment(node.test):
            return DECLARATION if isinstance(node, ast.While) else SWITCH
        if any(is_quiet(outer) for outer in place.outwards()):
            return QUIET
        if self._switches.is_switch(getattr(node, "test", getattr(node, "value", None))):
            return SWITCH
        gives_nothing = isinstance(node, ast.Return) and essence(node.value) in _NO_VALUES
        return DECLARATION if gives_nothing or essence(node) == _PLAIN_INIT else ""

    def effect(self, statements: Block) -> str:
        statements = [one for one in statements if not _does_nothing(one.node)]
        quiet, stack = set(), [statement.node for statement in statements]
        while stack:
            place = stack.pop()
            if is_quiet(place) and not _is_worth_undoing(place):
                quiet.add(place.node)
            else:
                stack += place.children()
        typed = any(reads_annotations(statement.node.parent) for statement in statements)
        return essence([s.node.node for s in statements], typed=typed, skip=quiet.__contains__)

    def is_rewrite(self, hunk: Hunk, base: Self) -> bool:
        if base not in self._rewrites:
            old, new = (File(one.path, one._source.tree, self._version) for one in (base, self))
            self._rewrites[base] = Rewrites(base, self, old, new)
        return self._rewrites[base].holds_for(hunk)

    def undo(self, hunk: Hunk, base: Self) -> Mutation | None:
        if not hunk.block:
            return None
        indent = self.indent_at(hunk.block[0].start)
        gap = (b"\r\n" if b"\r\n" in self.data else b"\n") + indent
        old = gap.join(base._texts(hunk, indent))
        if hunk.new:
            start, end = hunk.new[0].start, hunk.new[-1].end
            end = (hunk.new[0].header_end or end) if hunk.is_header else end
            before, after = b"", b""
        elif hunk.following:
            start = end = hunk.following.start
            before, after = b"", gap
        else:
            start = end = hunk.block[-1].end
            before, after = gap, b""
        place: Place = hunk.new[0].node if hunk.is_header else (hunk.block[0].node.above)
        words = describe_undo(old, self.data[start:end])
        if hunk.is_header and isinstance(place.node, Function) and b"\n" in old:
            words = f"the earlier signature and decorators of `{place.node.name}` put back"

        def edit(needed: Sequence[bytes]) -> Mutation:
            text = before + gap.join([*needed, old or b"pass"]) + after
            return Mutation(self.path, start, end, text, "undo", words, place.symbol)

        needed: list[bytes] = []
        restored: set[str] = set()
        while missing := self._left_undefined(edit(needed), base):
            is_restorable = old and missing <= base._bindings.keys() - self._bindings.keys()
            if not is_restorable or missing & restored:
                return None
            restored |= missing
            needed[:0] = [_unparse(base._bindings[name], indent) for name in sorted(missing)]
        return None if missing is None else edit(needed)

    def undo_imports(self, base: Self) -> Iterator[Mutation]:
        for statement in self.statements:
            for name, new in _imported(statement.node.node).items():
                old = base._top_imports.get(name)
                is_moved = old and base._origins(old) != self._origins(new)
                if old and is_moved and "typing" not in compiler.unparse(old):
                    text, was = self.data[statement.start : statement.end], _unparse(old, b"")
                    words = describe_undo(was, _unparse(new, b""))
                    edit = text + b"; " + was
                    yield Mutation(self.path, statement.start, statement.end, edit, "undo", words)

    def words(self, *, with_members: bool) -> bytes:
        return b" ".join(self._words) if with_members else self._words[0]

    @cached_property
    def _words(self) -> tuple[bytes, bytes]:
        """All but the names of members, and those."""
        nodes = list(ast.walk(self._source.tree))
        prose = {one.value for one in nodes if isinstance(one, ast.Expr) and is_docstring(one)}
        fields = (field for one in nodes if one not in prose for field in ast.iter_fields(one))
        held = (value for field, value in fields if field not in ("module", "attr"))
        others = " ".join(one for one in held if isinstance(one, str))
        members = " ".join(one.attr for one in nodes if isinstance(one, ast.Attribute))
        return others.encode(errors="replace"), members.encode(errors="replace")

    @cached_property
    def _switches(self) -> Switches:
        return Switches(self._source.tree, self._version)

    def _origins(self, statement: ast.stmt) -> list[str]:
        return [usual_spelling(full) for _, full in imported(statement, self.path)]

    def _read(self, place: Place) -> Statement:
        node = place.node
        assert isinstance(node, ast.stmt)
        start, end = self._source.start_of(node), self._source.span(node)[1]
        inner = _blocks(place)
        # A block on its header's line can't take another statement, so it is no block.
        if not all(self._starts_line(block[0].node) for block in inner):
            inner = []
        blocks = [[self._read(one) for one in block] for block in inner]
        typed = reads_annotations(place.parent) and isinstance(place.parent, ast.ClassDef)
        code = own = partial(_own_code, place, inner, typed)
        if isinstance(node, Function) or blocks:
            code = partial(_whole_code, node)
        if isinstance(node, Function) and "overload" in map(last_name, node.decorator_list):
            # An overload must not be taken for the function of its name.
            return Statement(start, end, code, own, "inert", node=place)
        if isinstance(node, _Definition):
            header_end = (
                start + len(self.data[start : blocks[0][0].start].rstrip()) if blocks else 0
            )
            parts = node.name, blocks, header_end, isinstance(node, ast.ClassDef), place
            return Statement(start, end, code, own, "definition", *parts, self.data[start:end])
        only_types = isinstance(node, ast.AnnAssign) and not (node.value or typed)
        if is_filler(node) or isinstance(node, _Import) or only_types:
            return Statement(start, end, code, own, "inert", node=place)
        targets = [] if isinstance(node, ast.AugAssign) else targets_of(node)
        name = targets[0].id if len(targets) == 1 and isinstance(targets[0], ast.Name) else ""
        return Statement(start, end, code, own, "action", name, blocks, node=place)

    def _starts_line(self, node: ast.AST) -> bool:
        assert isinstance(node, ast.stmt)
        start = self._source.start_of(node)
        return not self.data[self.data.rfind(b"\n", 0, start) + 1 : start].strip()

    def _texts(self, hunk: Hunk, indent: bytes) -> Iterator[bytes]:
        """This version's side of a hunk, as it was written if that fits the indentation."""
        for statement in hunk.old:
            end = statement.header_end if hunk.is_header else statement.end
            fits = hunk.is_header or self.indent_at(statement.start) == indent
            yield (
                self.data[statement.start : end] if fits else _unparse(statement.node.node, indent)
            )

    def _left_undefined(self, mutation: Mutation, base: Self) -> set[str] | None:
        """None if it does not compile."""
        mutated, done = [], 0
        for one in sorted([mutation, *self._beside(mutation)], key=lambda one: one.start):
            mutated += [self.data[done : one.start], one.replacement]
            done = one.end
        try:
            text = decode_source(b"".join([*mutated, self.data[done:]]))
            return _undefined(text) - self._undefined - base._undefined
        except (SyntaxError, ValueError):
            return None

    def _beside(self, mutation: Mutation) -> list[Mutation]:
        """Empties the functions that an edit inside another can't affect, to compile less."""
        others = [one for one in self._bodies if one[1] < mutation.start or mutation.end < one[0]]
        is_inside = any(a <= mutation.start and mutation.end <= b for a, b in self._bodies)
        emptied = [replace(mutation, start=a, end=b, replacement=b"pass") for a, b in others]
        return emptied if is_inside else []

    @cached_property
    def _bodies(self) -> list[tuple[int, int]]:
        """Those of the outermost functions, if they bind no global name."""
        spans, statements = [], list(self.statements)
        for one in statements:
            if one.kind != "definition" or one.is_class:
                statements += [inner for block in one.blocks for inner in block]
            elif one.blocks and not _GLOBAL.search(self.data, one.start, one.end):
                spans.append((one.blocks[0][0].start, one.end))
        return spans

    @cached_property
    def _top_imports(self) -> dict[str, ast.stmt]:
        return {k: v for s in self.statements for k, v in _imported(s.node.node).items()}

    @cached_property
    def _bindings(self) -> dict[str, ast.stmt]:
        """The statement that gives each imported or top-level name its value."""
        everywhere = descendants(self.statements)
        imports = {k: v for s in everywhere for k, v in _imported(s.node.node).items()}
        return imports | {s.name: s.node.node for s in self.statements if s.name}


_NO_VALUES = {essence(None), essence(ast.Constant(None)), "NotImplemented"}
_PLAIN_INIT = essence(ast.parse("super().__init__()").body[0])


def _own_code(place: Place, blocks: Sequence[Sequence[Place]], typed: bool) -> str:
    held = {one.node for block in blocks for one in block}
    classes = (one.node.name for one in place.outwards() if isinstance(one.node, ast.ClassDef))
    code = essence(place.node, typed=typed, within=next(classes, ""), skip=held.__contains__)
    if blocks and not isinstance(place.node, Function):
        code += str([(block[0].field, type(block[0].parent)) for block in blocks])
    return code


def _whole_code(node: ast.stmt) -> str:
    return essence(node, renamed=numbered_locals(node) if isinstance(node, Function) else None)


def _blocks(place: Place) -> list[list[Place]]:
    """In source order. The branches of an `if` with `elif` all belong to the `if`."""
    blocks: dict[str, list[Place]] = {}
    for child in place.children():
        if isinstance(child.node, ast.ExceptHandler | ast.match_case) or _is_elif(child):
            blocks |= {f"{child.field}{child.index}.{n}": b for n, b in enumerate(_blocks(child))}
        elif isinstance(child.node, ast.stmt):
            blocks.setdefault(child.field, []).append(child)
    return list(blocks.values()) or ([] if place.above else [[]])


def _is_elif(place: Place) -> bool:
    is_branch = place.field == "orelse" and isinstance(place.node, ast.If)
    return is_branch and place.source.data.startswith(b"elif", place.source.span(place.node)[0])


def _does_nothing(place: Place) -> bool:
    """A block for the type checker, or a `return` of nothing as a function's last statement."""
    node = place.node
    if isinstance(node, ast.If):
        return last_name(node.test) == "TYPE_CHECKING" and not node.orelse
    is_last = isinstance(place.parent, Function) and node is place.parent.body[-1]
    return is_last and essence(node) == essence(ast.Return(None))


def _is_worth_undoing(place: Place) -> bool:
    """Code that the rules pass over as a whole, though it holds more than wording."""
    node = place.node
    if isinstance(node, ast.AnnAssign):
        return not node.value and reads_annotations(place.parent)
    if place.field == "annotation":
        return True
    is_raised = place.above is not None and isinstance(place.above.parent, ast.Raise)
    value = node.value if isinstance(node, ast.keyword) else node
    is_code = isinstance(value, ast.Constant) and isinstance(value.value, int)
    return place.field in _UNDONE_FIELDS or (is_raised and is_code)


def _imported(node: ast.AST) -> dict[str, ast.stmt]:
    """An import of its own for each name that the statement imports."""
    found: dict[str, ast.stmt] = {}
    if isinstance(node, _Import):
        for alias in node.names:
            single = copy.copy(node)
            # `import a as a` only tells a type checker that the name is passed on.
            single.names = [ast.alias(alias.name) if alias.asname == alias.name else alias]
            found[alias.asname or alias.name] = single
    found.pop("*", None)
    return found


def _unparse(node: ast.AST, indent: bytes) -> bytes:
    return textwrap.indent(compiler.unparse(node), indent.decode()).lstrip().encode()


def _undefined(text: str) -> set[str]:
    """The global names that the file reads and never binds."""
    names = compiler.global_names(text)
    return names.read - names.assigned - names.imported - set(dir(builtins))
