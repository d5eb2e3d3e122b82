"""Patches for one file that `git apply` takes in any order.

git finds a hunk by its unchanged lines, so two hunks commute when neither edits inside the other's.
A hunk with only the lines after it even shares its place with any number of others.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from fencewalk.change.diffs import is_text, make_patch

_MORE_CONTEXT = 30


@dataclass(frozen=True)
class Splice:
    """The lines `start` to `end` of a file, counted from 0, become `text`."""

    start: int
    end: int
    text: bytes


@dataclass(frozen=True)
class Hunk:
    splice: Splice
    # The lines that git must find. One beyond the file means that git ties the hunk to that end.
    first: int
    last: int

    def disturbs(self, other: "Hunk") -> bool:
        return self.splice.start < other.last and self.splice.end > other.first


def fit(
    lines: Sequence[bytes], splice: Splice, taken: Sequence[Hunk], wanted: range, room: range
) -> Hunk | None:
    """The splice with context that only this place has, if it commutes with `taken`.

    The context is the lines `wanted`, and more of `room` where those are not enough.
    """
    others = [hunk.splice for hunk in taken]
    low = max([room.start, *(one.end for one in others if one.end <= splice.start)])
    high = min([room.stop, *(one.start for one in others if one.start > splice.start)])
    texts = [one.text.splitlines(keepends=True) for one in (splice, *others)]
    everything = [*lines, *(line for text in texts for line in text)]
    is_at_end = splice.end == len(lines)
    for more in range(_MORE_CONTEXT):
        first = min(max(low, wanted.start - more), splice.start)
        last = max(min(high, wanted.stop + more), splice.end)
        if (last > splice.end or is_at_end) and _is_unique(everything, first, last):
            hunk = Hunk(splice, first or -1, last + is_at_end)
            if not is_text(b"".join([*lines[first:last], splice.text])):
                # A binary patch names the whole file.
                hunk = Hunk(splice, -1, len(lines) + 1)
            is_clear = not any(hunk.disturbs(one) or one.disturbs(hunk) for one in taken)
            return hunk if is_clear else None
    return None


def _is_unique(lines: Sequence[bytes], first: int, last: int) -> bool:
    wanted = lines[first:last]
    starts = [at for at, line in enumerate(lines) if wanted and line == wanted[0]]
    return sum(lines[at : at + len(wanted)] == wanted for at in starts) == 1


def spliced(source: bytes, hunks: Iterable[Hunk]) -> bytes:
    lines = source.splitlines(keepends=True)
    for splice in sorted((hunk.splice for hunk in hunks), key=_place)[::-1]:
        lines[splice.start : splice.end] = [splice.text]
    return b"".join(lines)


def patch_of(path: str, source: bytes, hunks: Sequence[Hunk]) -> str:
    lines = source.splitlines(keepends=True)
    body, shift = b"", 0
    for group in _overlapping(hunks):
        first, last = max(group[0].first, 0), min(max(one.last for one in group), len(lines))
        rows, done = [], first
        for splice in (hunk.splice for hunk in group):
            rows += [b" " + line for line in lines[done : splice.start]]
            rows += [b"-" + line for line in lines[splice.start : splice.end]]
            rows += [b"+" + line for line in splice.text.splitlines(keepends=True)]
            done = splice.end
        rows += [b" " + line for line in lines[done:last]]
        size = sum(row[:1] != b"-" for row in rows)
        body += b"@@ -%d,%d +%d,%d @@\n" % (first + 1, last - first, first + 1 + shift, size)
        body += b"".join(map(_ended, rows))
        shift += size - (last - first)
    plain = make_patch(path, source, spliced(source, hunks))
    header, has_hunks, _ = plain.partition("\n@@ ")
    return f"{header}\n{body.decode()}" if has_hunks and is_text(body) else plain


def _overlapping(hunks: Sequence[Hunk]) -> Iterator[list[Hunk]]:
    """Within one patch, git lets no two hunks share a line."""
    group: list[Hunk] = []
    for hunk in sorted(hunks, key=lambda hunk: _place(hunk.splice)):
        if group and hunk.first >= max(one.last for one in group):
            yield group
            group = []
        group.append(hunk)
    yield group


def _place(splice: Splice) -> tuple[int, int]:
    return splice.start, splice.end


def _ended(row: bytes) -> bytes:
    return row if row.endswith(b"\n") else row + b"\n\\ No newline at end of file\n"
