"""Where a verified test can go as a suggested change.

A suggestion replaces lines of the diff, so it cannot create a file. It repeats one line that ends
a top-level block of a changed test file, and puts the new tests after it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from unidiff.errors import UnidiffParseError

from fencewalk.languages.registry import language_of
from fencewalk.record import Record
from fencewalk.record.gaps import Finding, OfferedTest
from fencewalk.record.inputs import FileInfo
from fencewalk.render.markdown import LIMIT, code, fence, prose
from fencewalk.render.wording import grid_caption, pins_caption
from fencewalk.text import printable, read_diff, split_lines

CONTEXT_LINES = 3
MAX_TESTS = 10
MAX_FILES = 20
MAX_FILE_CHARACTERS = 300_000


@dataclass(frozen=True)
class Suggestion:
    path: str
    line: int
    body: str
    findings: tuple[str, ...]


def suggest(record: Record, patches: Mapping[str, str] | None = None) -> list[Suggestion]:
    """`patches` is GitHub's own diff of each file; without it the record's lines stand in."""
    # A test that fails on the change, as a probe's does, would turn the pull request red.
    waiting = [
        (finding, finding.test)
        for finding in record.headlines[:MAX_TESTS]
        if finding.test and finding.test.result_on("head") == "passed"
    ]
    files = record.change.files if record.change else []
    hosts = [file for file in files if any(_are_neighbours(file, test) for _, test in waiting)]
    suggestions = []
    for file in list({file.path: file for file in hosts}.values())[:MAX_FILES]:
        if suggestion := _place(file, waiting, patches):
            suggestions.append(suggestion)
            waiting = [pair for pair in waiting if pair[0].id not in suggestion.findings]
    return suggestions


def _are_neighbours(file: FileInfo, test: OfferedTest) -> bool:
    """In another folder, relative imports, `conftest.py` files and the runner may all differ."""
    host, offer = PurePosixPath(file.path), PurePosixPath(test.path)
    is_test_file = file.role == "test" and file.status != "deleted"
    return is_test_file and (host.parent, host.suffix) == (offer.parent, offer.suffix)


def _place(
    file: FileInfo, waiting: list[tuple[Finding, OfferedTest]], patches: Mapping[str, str] | None
) -> Suggestion | None:
    """All the tests for one file make one suggestion: two on one line cannot both be accepted."""
    text = (file.head_text or "").removeprefix("\ufeff").replace("\r\n", "\n")
    language = language_of(file.path)
    if not language or len(text) > MAX_FILE_CHARACTERS or "\r" in text:
        return None
    appender = language.appender()
    lines = [line.removesuffix("\n") for line in split_lines(text)]
    seams = appender.seams(file.path, text) & _commentable(file, lines, patches)
    line = max((seam for seam in seams if _survives_a_comment(lines[seam - 1])), default=None)
    if line is None or not _survives_a_comment(file.path):
        return None
    replacement = lines[line - 1]
    placed: list[tuple[Finding, OfferedTest]] = []
    for finding, test in waiting:
        source = test.source.replace("\r\n", "\n")
        if not _are_neighbours(file, test) or not _survives_a_comment(source):
            continue
        host = "\n".join([*lines[: line - 1], replacement, *lines[line:], ""])
        if addition := appender.addition(file.path, host, source):
            longer = replacement + appender.GAP + addition
            if len(_body([*placed, (finding, test)], longer).encode()) <= LIMIT:
                replacement = longer
                placed.append((finding, test))
    ids = tuple(finding.id for finding, _ in placed)
    return Suggestion(file.path, line, _body(placed, replacement), ids) if placed else None


def _survives_a_comment(text: str) -> bool:
    return len(text) <= LIMIT and printable(text) == text and "\ufffd" not in text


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


def _body(placed: list[tuple[Finding, OfferedTest]], replacement: str) -> str:
    reasons = [
        f"{code(f'{finding.path}:{finding.line}')} {prose(finding.summary)}\n"
        f"Run as a file of its own, its test {grid_caption(test)}. {pins_caption(test)}"
        for finding, test in placed
    ]
    return "\n\n".join([*reasons, fence(replacement, "suggestion")])
