"""Compares two versions of a file statement by statement, in any language."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, Literal

Block = Sequence["Statement"]


@dataclass(frozen=True, eq=False)
class Statement:
    start: int
    end: int
    # Equal for statements that do the same, whatever their layout, comments and types.
    code: str
    # The same, of the statement without its blocks.
    own_code: str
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
    if old.code == new.code:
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
