"""What the patch of an offered test does to its file, line by line."""

from dataclasses import dataclass, field

from unidiff.errors import UnidiffParseError

from fencewalk.text import read_diff


@dataclass
class Edit:
    """Lines without their ends."""

    # How many lines of the old file come before it.
    start: int
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)


def edits_of(patch: str) -> list[Edit]:
    """In the file's order. Empty for a patch that is binary, damaged or for several files."""
    try:
        [file] = read_diff(patch)
    except (UnidiffParseError, ValueError):
        return []
    edits: list[Edit] = []
    for hunk in file:
        passed, is_open = max(hunk.source_start - 1, 0), False
        for line in hunk:
            if line.is_added or line.is_removed:
                edits += [] if is_open else [Edit(passed)]
                side = edits[-1].added if line.is_added else edits[-1].removed
                side.append(line.value.rstrip("\r\n"))
                is_open = True
            is_open &= not line.is_context
            passed += line.is_context or line.is_removed
    return edits
