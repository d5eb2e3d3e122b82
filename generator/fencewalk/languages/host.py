"""Adds a test to a file of the project, beside another test. A language reads the syntax."""

import codecs
import itertools
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from fencewalk.change.diffs import make_patch
from fencewalk.languages import layout
from fencewalk.languages.hunks import Hunk, Splice, fit, patch_of, spliced
from fencewalk.record.base import file_of

_CONTEXT = 3


class Misfit(Exception):
    """The code can't be added to the file. The message is a sentence that says why."""


@dataclass(frozen=True)
class Import:
    """A statement that binds one name."""

    name: str
    text: str


@dataclass(frozen=True)
class Piece:
    """One test at indent 0, and the imports that it needs and its file lacks."""

    test: str
    imports: tuple[Import, ...] = ()


@dataclass(frozen=True)
class Placement:
    """A test in its place."""

    id: str
    # The test and the imports that it adds.
    code: str
    # The file without it. With no hunks, the file with it.
    host: bytes
    hunks: tuple[Hunk, ...] = ()
    imports: tuple[Import, ...] = ()
    # It is a row or an assertion in a test that exists. Until it has run, `id` is that test's.
    is_folded: bool = False

    @property
    def path(self) -> str:
        return file_of(self.id)

    def patch(self, before: bytes | None) -> str:
        if self.hunks:
            return patch_of(self.path, self.host, self.hunks)
        return make_patch(self.path, before, self.host)


def files_with(placements: Sequence[Placement]) -> dict[str, bytes]:
    """Each file that they touch, with all of its tests in it."""
    return {
        one.path: spliced(
            one.host,
            [hunk for other in placements if other.path == one.path for hunk in other.hunks],
        )
        for one in placements
    }


@dataclass(frozen=True)
class Group:
    """The class, the `describe` or the file that takes the test."""

    # The lines of each of its tests; or, if it has none, of what a test may follow.
    members: Sequence[range]
    # Which of them the new test belongs after.
    nearest: int
    margin: str
    # How many groups are around its tests.
    depth: int
    # Blank lines between two tests, if the group does not show that.
    gap: int
    may_precede: bool = True


class Host(ABC):
    """A test file, read for adding a test beside the test `beside`. Raises `Misfit`."""

    comment_mark: ClassVar[str]
    # The lines that open and close a group.
    group_opening: ClassVar[str]
    group_closing: ClassVar[str]

    def __init__(self, beside: str, data: bytes, encoding: str, width: int | None) -> None:
        self.beside, self.path, self.data, self._encoding = beside, file_of(beside), data, encoding
        if re.search(rb"\r(?!\n)", data):
            raise Misfit(f"{self.path} has line ends that git does not count.")
        self._raw = data.splitlines(keepends=True)
        self.lines = [
            line.decode(encoding, "surrogateescape").lstrip("\ufeff").rstrip("\r\n")
            for line in self._raw
        ]
        self.width = width or layout.usual_width(self.lines)

    @property
    @abstractmethod
    def group(self) -> Group: ...

    @property
    @abstractmethod
    def unit(self) -> str:
        """One step of the file's indentation."""

    @abstractmethod
    def split(self, code: str) -> Piece:
        """An import of a name that means something else in the file goes into the test's body."""

    @abstractmethod
    def imports_used_by(self, test: str) -> list[Import]:
        """The file's own."""

    @abstractmethod
    def _hoisted(self, imports: Sequence[Import]) -> list[Splice]:
        """The edits that add them to the file's imports."""

    @abstractmethod
    def _with_imports(self, test: str, imports: Sequence[Import]) -> str:
        """With them at the start of its body."""

    @abstractmethod
    def _named(self, test: str, number: int) -> tuple[str, str | None]:
        """The test with a suffix if `number` is over 1, and its id; None if the file has that."""

    @abstractmethod
    def _unit_of(self, test: str) -> str: ...

    @abstractmethod
    def _verbatim(self, code: str) -> set[int]:
        """The lines that start inside a string, counted from 0."""

    @abstractmethod
    def _strings(self, data: bytes) -> list[tuple[int, int]]:
        """The spans of the string literals whose quotes are a matter of style."""

    @abstractmethod
    def _breakables(self, code: str) -> list[layout.Breakable]: ...

    def laid_out(self, piece: Piece) -> Piece:
        """With the file's quotes, indentation and width."""
        test = self._indented_alike(self._quoted_alike(piece.test))
        width = self.width - len(self.group.margin.expandtabs(4))
        test = layout.wrapped(test, self._breakables, width, self.unit)
        return replace(piece, test=self._quoted_alike(test))

    def nested(self, piece: Piece) -> str:
        """The test at its depth, for a formatter that is shown nothing else of the file."""
        code = piece.test
        for _ in range(self.group.depth):
            code = f"{self.group_opening}\n{self._shifted(code, '    ')}\n{self.group_closing}"
        return code

    def unnested(self, piece: Piece, formatted: str) -> Piece:
        """`formatted` is what a formatter made of `nested`."""
        verbatim, depth = self._verbatim(formatted), self.group.depth
        lines = formatted.rstrip().split("\n")
        kept = slice(depth, len(lines) - depth * bool(self.group_closing))
        margin = layout.margin_of(next(filter(str.strip, lines[kept]), ""))
        flat = layout.map_lines("\n".join(lines), verbatim, lambda line: line.removeprefix(margin))
        test = "\n".join(flat.split("\n")[kept]).strip("\n")
        self.split(test)  # It must still be one test.
        return replace(piece, test=self._indented_alike(test))

    def place(self, piece: Piece, others: Sequence[Placement], *, hoist: bool = True) -> Placement:
        """So that its patch and those of `others` apply in any order.

        Two patches can't both add one import, so the later test has it in its own body.
        """
        others = [other for other in others if other.path == self.path]
        taken = [hunk for other in others for hunk in other.hunks]
        bound = {one.name for other in others for one in other.imports}
        test, imports = piece.test, piece.imports
        is_free = hoist and bound.isdisjoint(one.name for one in imports)
        hunks = self._import_hunks(imports, taken) if is_free else None
        if hunks is None:
            test, imports, hunks = self._with_imports(test, imports), (), []
        ids = {None, *(other.id for other in others)}
        names = (self._named(test, number) for number in itertools.count(1))
        test, test_id = next(named for named in names if named[1] not in ids)
        for splice, wanted, room in self._seams(self._shifted(test, self.group.margin)):
            if test_id and (hunk := fit(self._raw, splice, taken, wanted, room)):
                code = "\n\n".join(filter(None, ["\n".join(one.text for one in imports), test]))
                return Placement(test_id, f"{code}\n", self.data, (*hunks, hunk), imports)
        raise Misfit(f"{self.path} has no free place for it.")

    def fold(self, piece: Piece, others: Sequence[Placement]) -> Placement | None:
        """As one more case of a test that the file has, if it can be written so."""
        return None

    def splice(self, start: int, end: int, text: str) -> Splice:
        """`text` is whole lines. It gets the file's line ends and encoding."""
        newline = b"\r\n" if self.data.count(b"\r\n") * 2 > self.data.count(b"\n") else b"\n"
        try:
            data = text.encode(self._encoding, "surrogateescape").replace(b"\n", newline)
        except UnicodeEncodeError:
            raise Misfit(f"It has a character that the encoding of {self.path} lacks.") from None
        if start == 0 and self.data.startswith(codecs.BOM_UTF8):
            first = b"" if end else self._raw[0].removeprefix(codecs.BOM_UTF8)
            return Splice(0, max(end, 1), codecs.BOM_UTF8 + data + first)
        if start == len(self._raw) and self._raw and not self.data.endswith(b"\n"):
            return Splice(start - 1, end, self._raw[-1] + newline + data)
        return Splice(start, end, data)

    def with_comments(self, start: int, end: int) -> range:
        """A statement's lines, with the comments right above it and the indented ones below."""
        margin = layout.margin_of(self.lines[start])
        while start and self.lines[start - 1].lstrip().startswith((self.comment_mark, "/*", "*")):
            start -= 1
        deeper = re.compile(rf"{margin}\s+{self.comment_mark}")
        while end < len(self.lines) and deeper.match(self.lines[end]):
            end += 1
        return range(start, end)

    def _import_hunks(self, imports: Sequence[Import], taken: Sequence[Hunk]) -> list[Hunk] | None:
        """With one line of context, so that other tests can still add imports nearby."""
        splices, whole = self._hoisted(imports) if imports else [], range(len(self._raw))
        hunks = [fit(self._raw, s, taken, range(s.start - 1, s.end + 1), whole) for s in splices]
        return None if None in hunks else list(filter(None, hunks))

    def _seams(self, test: str) -> Iterator[tuple[Splice, range, range]]:
        """Nearest first, each with the context that it wants and the most that it may take.

        No context reaches over the place above a group's first test, which has room for any number.
        """
        members, nearest, size = self.group.members, self.group.nearest, len(self._raw)
        gap = "\n" * self._gap

        def below(index: int) -> tuple[Splice, range, range]:
            start, end = members[index].start, members[index].stop
            code = next((at for at in range(end, size) if self.lines[at].strip()), size)
            stop = members[index + 1].stop if members[index + 1 :] else max(code, end + 1)
            wanted, room = range(end - _CONTEXT, code + 1), range(start, min(stop, size))
            return self.splice(end, end, f"{gap}{test}\n"), wanted, room

        def above(index: int) -> tuple[Splice, range, range]:
            start = members[index].start
            # A test below may have to give the last line its line end.
            room = members[index][:-1] or members[index]
            return self.splice(start, start, f"{test}\n{gap}"), room[: 2 * _CONTEXT], room

        earlier = range(nearest, -1, -1) if self.group.may_precede else range(0)
        for down, up in itertools.zip_longest(range(nearest, len(members)), earlier):
            yield from [below(down)] if down is not None else ()
            yield from [above(up)] if up is not None else ()
        # The lines of a class with no tests of its own may all stand in another class too.
        splice, wanted, room = below(len(members) - 1)
        yield splice, wanted, range(room.stop)

    @property
    def _gap(self) -> int:
        pairs = itertools.pairwise(self.group.members)
        between = [self.lines[one.stop : other.start] for one, other in pairs]
        gaps = Counter(len(lines) for lines in between if not "".join(lines).strip())
        return gaps.most_common(1)[0][0] if gaps else self.group.gap

    @cached_property
    def _quote(self) -> bytes | None:
        return layout.usual_quote(self.data[start:end] for start, end in self._strings(self.data))

    def _quoted_alike(self, code: str) -> str:
        return layout.with_quote(code, self._strings(code.encode()), self._quote)

    def _indented_alike(self, test: str) -> str:
        return layout.with_unit(test, self._verbatim(test), self._unit_of(test), self.unit)

    def _shifted(self, code: str, margin: str) -> str:
        return layout.map_lines(code, self._verbatim(code), lambda line: margin + line)
