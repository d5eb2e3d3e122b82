"""A verified test as a suggested change: exactly its patch, where GitHub can take that.

A suggestion replaces a line that the pull request's diff shows. So it repeats the line beside the
test's place, and it can neither create a file nor reach a part of one that is far from the change.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from unidiff.errors import UnidiffParseError

from fencewalk.record import Record
from fencewalk.record.gaps import Finding, OfferedTest
from fencewalk.record.inputs import FileInfo
from fencewalk.render.edits import Edit, edits_of
from fencewalk.render.markdown import LIMIT, code, fence, prose
from fencewalk.render.wording import grid_caption, pins_caption
from fencewalk.text import printable, read_diff, split_lines

CONTEXT_LINES = 3
MAX_TESTS = 10
MAX_FILE_CHARACTERS = 300_000
# Several tests may share one comment.
_MAX_TEST_BYTES = LIMIT // (2 * MAX_TESTS)


@dataclass(frozen=True)
class Suggestion:
    path: str
    line: int
    body: str
    findings: tuple[str, ...]


@dataclass
class _Line:
    """All the edits of one line make one suggestion: two on a line cannot both be accepted."""

    text: list[str]
    above: list[str] = field(default_factory=list)
    below: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)


def suggest(record: Record, patches: Mapping[str, str] | None = None) -> list[Suggestion]:
    """`patches` is GitHub's own diff of each file; without it the record's lines stand in."""
    files = {file.path: file for file in record.change.files} if record.change else {}
    edited: dict[tuple[str, int], _Line] = {}
    for finding in record.headlines[:MAX_TESTS]:
        # A test that fails on the change would turn the pull request red.
        test = finding.test if not finding.harmless else None
        if test and test.result_on("head") == "passed" and (file := files.get(test.path)):
            _add(finding, test, file, patches, edited)
    return [
        Suggestion(path, number, _body(line), tuple(line.reasons))
        for (path, number), line in edited.items()
    ]


def _add(
    finding: Finding,
    test: OfferedTest,
    file: FileInfo,
    patches: Mapping[str, str] | None,
    edited: dict[tuple[str, int], _Line],
) -> None:
    """All of its edits, or none."""
    text = (file.head_text or "").replace("\r\n", "\n")
    is_small = (
        len(text) <= MAX_FILE_CHARACTERS
        and len(test.patch.encode(errors="replace")) <= _MAX_TEST_BYTES
    )
    if file.role != "test" or not is_small or not _survives_a_comment(file.path):
        return
    lines = [line.removesuffix("\n") for line in split_lines(text)]
    shown = _commentable(file, lines, patches)
    edits = edits_of(test.patch)
    numbers = [_line_for(edit, lines, shown) for edit in edits]
    for edit, number in zip(edits, numbers, strict=True) if all(numbers) else ():
        line = edited.setdefault((file.path, number), _Line([lines[number - 1]]))
        if edit.removed:
            line.text = edit.added
        elif number == edit.start:
            line.below += edit.added
        else:
            line.above += edit.added
        reason = f"{code(f'{finding.path}:{finding.line}')} {prose(finding.summary)}\n"
        if edit is edits[-1]:
            reason += f"In this place, its test {grid_caption(test)}. {pins_caption(test)}"
            reason += " Accept the suggestion for its imports too." * (len(edits) > 1)
        else:
            reason += "Its test, which is suggested further down, needs this import."
        line.reasons[finding.id] = reason


def _line_for(edit: Edit, lines: list[str], shown: set[int]) -> int:
    """The line that can carry the edit, or 0."""
    if not _survives_a_comment("\n".join(edit.added)):
        return 0
    if edit.removed:
        numbers = [edit.start + 1] * (lines[edit.start : edit.start + 1] == edit.removed)
    else:
        numbers = [number for number in (edit.start, edit.start + 1) if 0 < number <= len(lines)]
    return next((one for one in numbers if one in shown and _survives_a_comment(lines[one - 1])), 0)


def _survives_a_comment(text: str) -> bool:
    is_short = len(text) <= _MAX_TEST_BYTES
    return is_short and printable(text) == text and not {"\ufffd", "\ufeff"} & set(text)


def _commentable(file: FileInfo, lines: list[str], patches: Mapping[str, str] | None) -> set[int]:
    if patches is None:
        # GitHub shows each changed line with its context. The slice only bounds the work, should a
        # record list more changed lines than the file has.
        near = range(-CONTEXT_LINES, CONTEXT_LINES + 1)
        return {line + step for line in set(file.lines[: len(lines)]) for step in near}
    try:
        shown = read_diff(f"--- a\n+++ b\n{patches.get(file.path, '')}")
    except UnidiffParseError:
        return set()
    # The suggestion repeats the line, so the record must be right about it.
    return {
        number
        for row in (row for one in shown for hunk in one for row in hunk.target_lines())
        if (number := row.target_line_no or 0)
        and lines[number - 1 : number] == [row.value.rstrip("\r\n")]
    }


def _body(line: _Line) -> str:
    replacement = "".join(f"{text}\n" for text in (*line.above, *line.text, *line.below))
    return "\n\n".join([*line.reasons.values(), fence(replacement, "suggestion")])
