"""Compares two versions of a file, and accounts for each changed statement, in any language.

Each is mutated, harmless or unmeasured.
"""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import groupby
from typing import Any, Literal, Self, TypeVar

from fencewalk.languages.interface import Mutation, Survey
from fencewalk.languages.moves import is_extracted
from fencewalk.text import printable, shorten

Block = Sequence["Statement"]
# A syntax tree takes some 300 times the bytes of a dense table.
MAX_SOURCE_BYTES = 500_000
MAX_LINES_PER_STATEMENT = 40
MAX_LINES_PER_FILE = 1000
# Each is checked by parsing the whole file again.
MAX_UNDONE_BYTES = 30_000_000
# After this many hunks of a file that do change something, the rest are not checked for rewrites.
MAX_CHECKED_HUNKS = 100

SAME_CODE = "Only comments, types, layout or local names changed."
REWRITTEN = "A rewrite: the old code does the same here, so it was not put back."
MOVED = "Moved to a new function, which has mutants of its own, so it was not put back."
DECLARATION = "Imports and declarations."
QUIET = "Logging, messages, types, tuning or version stamps."
MEMO = "Memoising: the value would only be computed again."
FAST_PATH = "A fast path: the code below it gives the same result."
UNUSED_DEFAULT = "A private function's default that every caller overrides."
SWITCH = "A switch on the platform, a version or an optional package."
NO_MUTANT = "No rule makes a mutant of this code."
TOO_MANY = "Too many changed lines to mutate each; an even sample of them was."
NOT_UNDONE = "Code was deleted here, and was not put back as a mutant."
_QUOTED_LENGTH = 60
_COMMENT = re.compile(rb"\s*(# |#$|//|/\*|\* |\*/|$)")


@dataclass(frozen=True, eq=False)
class Statement:
    start: int
    end: int
    # These are called on demand, as most of a changed file is as it was.
    read_code: Callable[[], str]
    read_own_code: Callable[[], str]
    # An inert statement, such as an import or a docstring, is never part of a hunk.
    kind: Literal["action", "definition", "inert"] = "action"
    # What a definition, or an assignment to one plain name, binds.
    name: str = ""
    blocks: Sequence[Block] = ()
    # Where a definition's header ends, if its one block is all that follows.
    header_end: int | None = None
    # Its blocks hold the members of a class.
    is_class: bool = False
    # The language's own node.
    node: Any = None
    # A definition as it is written.
    text: bytes = b""

    @cached_property
    def code(self) -> str:
        """Equal for statements that do the same, whatever their layout, comments and types."""
        return self.read_code()

    @cached_property
    def own_code(self) -> str:
        """The same, of the statement without its blocks."""
        return self.read_own_code()

    def own_spans(self) -> list[tuple[int, int]]:
        inner = [edge for b in self.blocks if b for edge in (b[0].start, b[-1].end)]
        edges = [self.start, *inner, self.end]
        return list(zip(edges[::2], edges[1::2], strict=True))


@dataclass(frozen=True)
class Hunk:
    """Neighbouring statements of the head, and those that the base has in their place."""

    old: Block
    new: Block
    # The head's block that holds them, and the statements around that, outermost first.
    block: Block
    around: tuple[Statement, ...]
    # With no new statement: the one that the old ones came before. None at the block's end.
    following: Statement | None = None
    # Only the header of the one definition is meant.
    is_header: bool = False


@dataclass
class Comparison:
    hunks: list[Hunk] = field(default_factory=list)
    # The head's statements whose own code is as on the base.
    same: set[Statement] = field(default_factory=set)


def compare(old: Block, new: Block) -> Comparison:
    found = Comparison()
    _compare_blocks(old, new, (), found)
    return found


def descendants(block: Block) -> Iterator[Statement]:
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from descendants(inner)


def _compare_blocks(
    old: Block, new: Block, around: tuple[Statement, ...], found: Comparison
) -> None:
    """Members of a file or a class are paired by name, since they may move. The rest, in order."""
    has_members = not around or around[-1].is_class
    before, after = _by_name(old, has_members), _by_name(new, has_members)
    for key, statement in after.items():
        if key in before:
            _compare_pair(before[key], statement, new, around, found)
    for key, statement in before.items():
        if key not in after:
            found.hunks.append(Hunk([statement], [], new, around))
    named = {*before.values(), *after.values()}
    olds, news = ([s for s in b if s.kind != "inert" and s not in named] for b in (old, new))
    places = {statement: place for place, statement in enumerate(new)}
    done_old = done_new = 0
    for at_old, at_new in [*_pairs(olds, news), (len(olds), len(news))]:
        removed, added = olds[done_old:at_old], news[done_new:at_new]
        following = news[at_new] if at_new < len(news) else None
        runs = groupby(enumerate(added), key=lambda item: places[item[1]] - item[0])
        for run in [[statement for _, statement in run] for _, run in runs] or [[]]:
            if removed or run:
                found.hunks.append(Hunk(removed, run, new, around, following))
            removed = []
        if following:
            _compare_pair(olds[at_old], following, new, around, found)
        done_old, done_new = at_old + 1, at_new + 1


def _by_name(block: Block, has_members: bool) -> dict[tuple[str, int], Statement]:
    seen: Counter[str] = Counter()
    named = {}
    for statement in block:
        if statement.name and (has_members or statement.kind == "definition"):
            seen[statement.name] += 1
            named[statement.name, seen[statement.name]] = statement
    return named


def _pairs(old: Block, new: Block) -> list[tuple[int, int]]:
    """The places of the statements that stayed. All that a move passed over is one hunk with it."""
    matcher = SequenceMatcher(None, [s.own_code for s in old], [s.own_code for s in new])
    pairs = [(a + n, b + n) for a, b, size in matcher.get_matching_blocks() for n in range(size)]
    kept_old, kept_new = {a for a, _ in pairs}, {b for _, b in pairs}
    removed = {s.code: place for place, s in enumerate(old) if place not in kept_old}
    for place, statement in enumerate(new):
        if place not in kept_new and statement.code in removed:
            origin = removed[statement.code]
            pairs = [(a, b) for a, b in pairs if (a < origin) == (b < place)]
    return pairs


def _compare_pair(
    old: Statement, new: Statement, block: Block, around: tuple[Statement, ...], found: Comparison
) -> None:
    if (old.text and old.text == new.text) or old.code == new.code:
        found.same.update(descendants([new]))
        return
    if old.own_code == new.own_code and 0 < len(old.blocks) == len(new.blocks):
        found.same.add(new)
    elif old.header_end and new.header_end:
        found.hunks.append(Hunk([old], [new], block, around, is_header=True))
    else:
        found.hunks.append(Hunk([old], [new], block, around))
        return
    for before, after in zip(old.blocks, new.blocks, strict=True):
        _compare_blocks(before, after, (*around, new), found)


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
            # What is inserted at the very end may belong to the block around.
            self.start <= mutation.start < self.end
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
    def is_rewrite(self, hunk: Hunk, base: Self) -> bool:
        """Whether the hunk is shown to do what the base did, only in other words."""

    @abstractmethod
    def undo(self, hunk: Hunk, base: Self) -> Mutation | None:
        """None if the result would not compile, or would leave a name undefined."""

    def undo_imports(self, base: Self) -> Iterator[Mutation]:
        """One for each import that takes a name from another place than the base does."""
        return iter(())

    def words(self, *, with_members: bool) -> bytes:
        """Holds each name and string of the code. It may leave out comments, and members' names."""
        return self.data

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


def survey(
    base: Version | None,
    head: Version,
    lines: Collection[int],
    elsewhere: Callable[[], bytes] = bytes,
) -> Survey:
    """`base` is None for a new file, and for one whose earlier version can't be parsed.

    `elsewhere` gives the words that the change adds to other files.
    """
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
    not_undone: dict[Statement, str] = {}
    if base:
        hunks: list[Hunk] = []
        added, elsewhere = _added_functions(base, head), cache(elsewhere)
        for hunk in comparison.hunks:
            if not hunk.is_header and base.effect(hunk.old) == head.effect(hunk.new):
                not_undone |= dict.fromkeys(descendants(hunk.new), QUIET)
            elif _is_unused(hunk, base, head) or _has_left(hunk, base, elsewhere):
                continue
            elif is_extracted(_text(hunk.old, base), _text(hunk.new, head), added):
                not_undone |= dict.fromkeys(descendants(hunk.new), MOVED)
                found.harmless.setdefault(MOVED, set()).add(_line_of(hunk, head))
            elif len(hunks) < MAX_CHECKED_HUNKS and head.is_rewrite(hunk, base):
                not_undone |= dict.fromkeys(descendants(hunk.new), REWRITTEN)
                found.harmless.setdefault(REWRITTEN, set()).add(_line_of(hunk, head))
            else:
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
        if reason or (not is_accounted and statement in not_undone):
            found.harmless.setdefault(reason or not_undone[statement], set()).update(own)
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
            found.unmeasured.setdefault(NOT_UNDONE, set()).add(_line_of(hunk, head))


def _line_of(hunk: Hunk, head: Outline) -> int:
    near = [*hunk.new[:1], hunk.following, *hunk.block[-1:], *hunk.around[-1:]]
    return next((head.line_at(one.start) for one in near if one), 1)


def _text(block: Block, version: Outline) -> bytes:
    return b"\n".join(version.data[one.start : one.end] for one in block)


def _added_functions(base: Outline, head: Outline) -> dict[str, bytes]:
    """Their bodies, by name."""
    known = {one.name for one in descendants(base.statements)}
    return {
        one.name: _text(one.blocks[0], head)
        for one in descendants(head.statements)
        if one.kind == "definition" and one.blocks and not one.is_class and one.name not in known
    }


def _has_left(hunk: Hunk, base: Outline, elsewhere: Callable[[], bytes]) -> bool:
    """A definition stands in another file now, such as that of a base class."""
    is_deleted = not hunk.new and all(one.kind == "definition" for one in hunk.old)
    return is_deleted and b" ".join(_text(hunk.old, base).split()) in elsewhere()


def _declared(statement: Statement) -> list[Statement] | None:
    """What a statement defines, itself or in its branches. None if it does more than that."""
    if statement.name or statement.kind == "inert":
        return [statement] if statement.name else []
    inner = [_declared(one) for block in statement.blocks for one in block]
    return None if not inner or None in inner else [one for each in inner for one in each or ()]


def _is_unused(hunk: Hunk, base: Outline, head: Outline) -> bool:
    """The change only deleted names that nothing reads any more, or that it defines elsewhere."""
    # At the top of a file they may stand in branches, as imports with a fallback do.
    declared = [_declared(one) if one.name or not hunk.around else None for one in hunk.old]
    if hunk.new or None in declared:
        return False
    is_member = bool(hunk.around) and hunk.around[-1].is_class
    functions = [one for one in hunk.around if one.kind == "definition" and not one.is_class]
    scope = _text(functions[:1], head) or head.words(with_members=is_member)
    for statement in (one for each in declared for one in each or ()):
        # A base class or the language itself may be what reads a member.
        overrides = b"super" in base.data[statement.start : statement.end]
        if is_member and (overrides or statement.kind == "action" or statement.name[:2] == "__"):
            return False
        namesakes = (one for one in descendants(head.statements) if one.name == statement.name)
        may_move = statement.kind == "definition" and not functions
        if may_move and any(one.code == statement.code for one in namesakes):
            continue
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
