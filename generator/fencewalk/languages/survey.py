"""Accounts for each changed statement of a file: it is mutated, harmless or unmeasured."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

from fencewalk.languages.hunks import Block, Hunk, Statement, compare, descendants
from fencewalk.languages.interface import Mutation, Survey
from fencewalk.text import printable, shorten

# A syntax tree takes some 300 times the bytes of a dense table.
MAX_SOURCE_BYTES = 500_000
MAX_LINES_PER_STATEMENT = 40
MAX_LINES_PER_FILE = 1000
# Each is checked by parsing the whole file again.
MAX_UNDONE_BYTES = 30_000_000

SAME_CODE = "Only comments, types, layout or local names changed."
DECLARATION = "Imports and declarations."
QUIET = "Logging, messages, types, tuning or version stamps."
MEMO = "Memoising: the value would only be computed again."
FAST_PATH = "A fast path: the code below it gives the same result."
UNUSED_DEFAULT = "A private function's default that every caller overrides."
SWITCH = "A switch on the platform or a version."
NO_MUTANT = "No rule makes a mutant of this code."
TOO_MANY = "Too many changed lines to mutate each; an even sample of them was."
NOT_UNDONE = "Code was deleted here, and was not put back as a mutant."
_QUOTED_LENGTH = 60
_COMMENT = re.compile(rb"\s*(# |#$|//|/\*|\* |\*/|$)")


@dataclass(frozen=True)
class Excuse:
    """Evidence that mutations within some bytes of the head do no harm."""

    start: int
    end: int
    reason: str
    # If given: only those of this family, and only those whose replacement holds this.
    family: str = ""
    holding: bytes = b""

    def covers(self, mutation: Mutation) -> bool:
        return (
            self.start <= mutation.start
            and mutation.end <= self.end
            and self.family in ("", mutation.family)
            and self.holding in mutation.replacement
        )


class Outline(ABC):
    """One version of a source file, as its language reads it."""

    path: str
    data: bytes
    statements: Block

    @abstractmethod
    def mutate(self, lines: Collection[int]) -> list[Mutation]: ...

    @abstractmethod
    def excuses(self, statements: Sequence[Statement]) -> Iterator[Excuse]:
        """What the rules that know the edit leave out of those statements."""

    @abstractmethod
    def why_unmutated(self, statement: Statement) -> str:
        """Why the statement needs no mutant. Empty if it does need one."""

    @abstractmethod
    def effect(self, statements: Block) -> str:
        """Equal for statements that differ only in what is never mutated, such as messages."""

    @abstractmethod
    def undo(self, hunk: Hunk, base: Self) -> Mutation | None:
        """None if the result would not compile, or would leave a name undefined."""

    def undo_imports(self, base: Self) -> Iterator[Mutation]:
        """One for each import that takes a name from another place than the base does."""
        return iter(())

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def indent_at(self, offset: int) -> bytes:
        line = self.data[self._line_starts[self.line_at(offset) - 1] : offset]
        return line[: len(line) - len(line.lstrip())]

    def own_lines(self, statement: Statement) -> set[int]:
        """Without its blocks, and without blank lines and comments."""
        lines = set()
        for start, end in statement.own_spans():
            pieces = enumerate(self.data[start:end].split(b"\n"), self.line_at(start))
            lines |= {line for line, text in pieces if not _COMMENT.match(text)}
        return lines or {self.line_at(statement.start)}

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(b"\n", self.data))]


Version = TypeVar("Version", bound=Outline)


def survey(base: Version | None, head: Version, lines: Collection[int]) -> Survey:
    """`base` is None for a new file, and for one whose earlier version can't be parsed."""
    comparison = compare(base.statements if base else (), head.statements)
    found, wanted = Survey(), set(lines)
    changed: dict[Statement, set[int]] = {}
    for statement in descendants(head.statements):
        if own := head.own_lines(statement) & wanted:
            if statement in comparison.same:
                found.harmless.setdefault(SAME_CODE, set()).update(own)
            else:
                changed[statement] = own
    sampled = {line for own in changed.values() for line in _sample(own, MAX_LINES_PER_STATEMENT)}
    sampled = set(_sample(sampled, MAX_LINES_PER_FILE))
    mutations = head.mutate(sampled)
    reworded: set[Statement] = set()
    if base:
        hunks = []
        for hunk in comparison.hunks:
            if not hunk.is_header and base.effect(hunk.old) == head.effect(hunk.new):
                reworded.update(descendants(hunk.new))
            elif not _is_unused(hunk, base, head):
                hunks.append(hunk)
        undone = [*_undo_hunks(hunks, base, head, found), *head.undo_imports(base)]
        mutations = [one for one in mutations if not _repeats(one, undone, head.data)] + undone
    excuses = list(head.excuses([one for one, own in changed.items() if own & sampled]))
    accounted: set[int] = set()
    for mutation in sorted(mutations, key=lambda one: one.start):
        first, last = head.line_at(mutation.start), head.line_at(mutation.end - 1)
        if mutation.start < mutation.end:
            accounted.update(range(first, last + 1))
        if excuse := next((one for one in excuses if one.covers(mutation)), None):
            found.harmless.setdefault(excuse.reason, set()).add(first)
        else:
            found.mutations.append(mutation)
    for statement, own in changed.items():
        is_accounted = not accounted.isdisjoint(head.own_lines(statement))
        if is_accounted and statement.kind == "action" and len(statement.blocks) == 1:
            # Switching off an `if` is the same as deleting all that it does.
            acts = [one for one in statement.blocks[0] if not head.why_unmutated(one)]
            accounted.update(head.own_lines(acts[0]) if len(acts) == 1 else ())
        reason = "" if is_accounted else head.why_unmutated(statement)
        if reason or (not is_accounted and statement in reworded):
            found.harmless.setdefault(reason or QUIET, set()).update(own)
        elif own - sampled:
            found.unmeasured.setdefault(TOO_MANY, set()).update(own - sampled)
        elif not is_accounted:
            found.unmeasured.setdefault(NO_MUTANT, set()).update(own)
    return found


def describe_undo(old: bytes, new: bytes) -> str:
    """Quotes both from a little before they first differ."""
    before, after = _words(old), _words(new)
    if not before or not after:
        return f"the deleted {_quote(before)} put back" if before else f"{_quote(after)} taken out"
    is_same = [one.strip() == other.strip() for one, other in zip(before, after, strict=False)]
    shared = [*is_same, False].index(False)
    if len("".join(before[:shared])) > _QUOTED_LENGTH // 2:
        before, after = (["…", *words[max(shared - 4, 0) :]] for words in (before, after))
    return f"{_quote(after)} changed back to {_quote(before)}"


def _words(code: bytes) -> list[str]:
    lines = [line.strip() for line in code.splitlines() if not _COMMENT.match(line)]
    return re.findall(r"\s*(?:\w+|\S)", b" ".join(lines).decode(errors="replace"))


def _quote(words: Sequence[str]) -> str:
    return "`" + shorten(printable("".join(words[:99])).replace("`", "'"), _QUOTED_LENGTH) + "`"


def _sample(lines: Collection[int], most: int) -> list[int]:
    """Evenly spread, with the first and the last."""
    ordered = sorted(lines)
    if len(ordered) <= most:
        return ordered
    return [ordered[step * (len(ordered) - 1) // (most - 1)] for step in range(most)]


def _undo_hunks(
    hunks: Sequence[Hunk], base: Version, head: Version, found: Survey
) -> Iterator[Mutation]:
    left = MAX_UNDONE_BYTES // max(len(head.data), 10_000)
    for hunk in hunks:
        left -= 1
        if left >= 0 and (mutation := head.undo(hunk, base)):
            yield mutation
        elif not hunk.new:
            near = [hunk.following, *hunk.block[-1:], *hunk.around[-1:]]
            line = next((head.line_at(one.start) for one in near if one), 1)
            found.unmeasured.setdefault(NOT_UNDONE, set()).add(line)


def _is_unused(hunk: Hunk, base: Outline, head: Outline) -> bool:
    """The change only deleted names that nothing reads any more."""
    if hunk.new or not all(statement.name for statement in hunk.old):
        return False
    is_member = bool(hunk.around) and hunk.around[-1].is_class
    functions = [one for one in hunk.around if one.kind == "definition" and not one.is_class]
    scope = head.data[functions[0].start : functions[0].end] if functions else head.data
    for statement in hunk.old:
        # A base class or the language itself may be what reads a member.
        overrides = b"super" in base.data[statement.start : statement.end]
        if is_member and (overrides or statement.kind == "action" or statement.name[:2] == "__"):
            return False
        if re.search(rb"(?<![\w$])%b(?![\w$])" % re.escape(statement.name.encode()), scope):
            return False
    return True


def _repeats(mutation: Mutation, undone: Sequence[Mutation], data: bytes) -> bool:
    """A rule may hit on the very code that the base had."""
    return any(
        undo.replacement
        == data[undo.start : mutation.start] + mutation.replacement + data[mutation.end : undo.end]
        for undo in undone
        if undo.start <= mutation.start and mutation.end <= undo.end
    )
