"""A record's diff as rows to draw, each changed line with the mutants that were tried on it."""

import codecs
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from markupsafe import Markup
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk

from fencewalk.record import Record
from fencewalk.record.gaps import MutantInfo, OfferedTest
from fencewalk.record.inputs import FileInfo
from fencewalk.site.code import highlight
from fencewalk.site.fence import worst_first
from fencewalk.text import printable, read_diff, shorten

_MAX_LINE = 1_000
_MAX_TEST_ROWS = 300


@dataclass(frozen=True)
class Row:
    sign: Literal["+", "-", " ", "@"]
    """`@` stands for the unchanged lines between two hunks."""
    number: int | None
    code: Markup
    mutants: list[MutantInfo]
    """Worst first."""


@dataclass(frozen=True)
class FileDiff:
    file: FileInfo
    rows: list[Row]
    rows_left_out: int


def file_diffs(record: Record, limit: int) -> list[FileDiff]:
    """Files with a finding first, then source files, with at most `limit` rows between them."""
    if not record.change:
        return []
    hunks = dict(_hunks_by_path(record.change.diff))
    tried: dict[str, dict[int, list[MutantInfo]]] = defaultdict(lambda: defaultdict(list))
    for mutant in worst_first(record.mutants):
        tried[mutant.path][mutant.line].append(mutant)
    found = {finding.path for finding in record.findings}
    files = sorted(record.change.files, key=lambda file: file.role != "source")
    diffs = []
    for file in sorted(files, key=lambda file: file.path not in found):
        its_hunks = hunks.get(file.path, [])
        rows = list(islice(_rows(file.path, its_hunks, tried[file.path], limit), limit))
        total = sum(len(lines) + 1 for _, lines in its_hunks) - bool(its_hunks)
        diffs.append(FileDiff(file, rows, total - len(rows)))
        limit -= len(rows)
    return diffs


def rows_of_test(test: OfferedTest) -> list[Row]:
    """Its patch. Empty if that is binary, or too long to draw."""
    hunks = dict(_hunks_by_path(test.patch)).get(test.path, [])
    fits = sum(len(lines) for _, lines in hunks) <= _MAX_TEST_ROWS
    return list(_rows(test.path, hunks, {}, _MAX_TEST_ROWS)) if fits else []


def _hunks_by_path(diff: str) -> Iterator[tuple[str, list[tuple[int, list[str]]]]]:
    """A record may come from anyone, so a diff that can't be read is drawn as empty."""
    with suppress(UnidiffParseError):
        for file in read_diff(diff):
            name = file.source_file if file.is_removed_file else file.target_file
            path = _unquote(name[1:-1]) if name.startswith('"') else name
            yield path[2:], [(hunk.target_start, _signed_lines(hunk)) for hunk in file]


def _signed_lines(hunk: Hunk) -> list[str]:
    return [str(line).removesuffix("\n") for line in hunk if line.line_type in ("+", "-", " ")]


def _unquote(path: str) -> str:
    """Git writes an unusual name as C does, byte by byte."""
    escaped = path.encode(errors="replace")
    return (
        codecs.decode(escaped, "unicode_escape", "replace")
        .encode("latin-1", "replace")
        .decode(errors="replace")
    )


def _rows(
    path: str,
    hunks: list[tuple[int, list[str]]],
    tried: dict[int, list[MutantInfo]],
    limit: int,
) -> Iterator[Row]:
    for index, (number, lines) in enumerate(hunks):
        if index:
            yield Row("@", None, Markup(), [])
        old, new = (_side(lines[:limit], other, path) for other in "+-")
        for line in lines[:limit]:
            if line[0] == "-":
                yield Row("-", None, next(old), [])
                continue
            if line[0] == " ":
                next(old)
            yield Row("+" if line[0] == "+" else " ", number, next(new), tried.get(number, []))
            number += 1


def _side(lines: list[str], other_sign: str, path: str) -> Iterator[Markup]:
    """One version of a hunk, coloured as a whole so that strings may span lines."""
    code = [printable(line[1:].removesuffix("\r")) for line in lines if line[0] != other_sign]
    text = "".join(f"{shorten(line, _MAX_LINE) if line[_MAX_LINE:] else line}\n" for line in code)
    return iter(highlight(text, path))
