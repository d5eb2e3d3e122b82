"""What the roles of the gaps lens are shown: code, tests and what running showed."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from fencewalk.change.change import Change
from fencewalk.change.diffs import is_text, make_patch
from fencewalk.record.base import file_of, name_of
from fencewalk.record.gaps import Diagnosis, MutantInfo, Witness
from fencewalk.review.mutant import Gap, Mutant
from fencewalk.review.offer import Draft
from fencewalk.review.scrub import Scrubber
from fencewalk.text import split_lines

CODE_CHARACTERS = 24_000
DIFF_CHARACTERS = 12_000
TEST_CHARACTERS = 10_000
_LINE_CHARACTERS = 400
# The top of a file, where its imports are.
_OPENING_LINES = 40
_LISTED_TESTS = 8


@dataclass(frozen=True)
class Material:
    """Holds nothing of the reference, and nothing that the proposer said."""

    language: str
    mutant: MutantInfo
    code: str
    diff: str
    scope: str
    reached_by: list[str]
    test_path: str | None
    test_code: str
    # The test in that file beside which a new one belongs.
    beside: str | None
    witness: Witness | None
    diagnosis: Diagnosis | None


def gather(gap: Gap, scrubber: Scrubber, draft: Draft | None = None) -> Material:
    """A draft has its own mutant of the gap, and its own place."""
    mutant = draft.mutant if draft else gap.lead
    info, change = mutant.info, mutant.suite.change
    reached_by = sorted(mutant.reach.tests if mutant.reach else ())
    test_path = file_of(draft.beside) if draft else _nearby_test(mutant, reached_by)
    test_source = (change.read(test_path) if test_path else None) or b""
    names = [name_of(test) for test in reached_by if test.startswith(f"{test_path}::")]
    beside = draft.beside if draft else test_path and _neighbour(mutant, test_path, reached_by)
    named = [name_of(beside or ""), *names[:_LISTED_TESTS], info.symbol]
    focus = _lines_naming(test_source, named)
    return Material(
        language=info.language,
        mutant=info,
        code=excerpt(change.read(info.path) or b"", [info.line], CODE_CHARACTERS),
        diff=diff_of(change, info.path),
        scope="the whole test suite"
        if mutant.suite.info.scope == "whole"
        else "a part of the test suite",
        reached_by=[scrubber.clean(test) for test in reached_by[:_LISTED_TESTS]],
        test_path=test_path,
        beside=beside,
        test_code=excerpt(test_source, focus, TEST_CHARACTERS, numbered=False),
        witness=gap.finding.witness,
        diagnosis=gap.finding.diagnosis,
    )


def excerpt(
    source: bytes,
    focus: Collection[int],
    limit: int,
    *,
    numbered: bool = True,
    marked: Collection[int] = (),
) -> str:
    """The whole file if it fits; else its opening, and the lines nearest to `focus`."""
    rows = {}
    for number, line in enumerate(split_lines(source.decode("utf-8-sig", errors="replace")), 1):
        margin = f"{'*' if number in marked else ' '}{number:>5}| " if numbered else ""
        rows[number] = margin + line.rstrip("\r\n")[:_LINE_CHARACTERS]

    def distance(number: int) -> int:
        nearest = min((abs(number - line) for line in focus), default=number)
        return min(nearest, 10) if number <= _OPENING_LINES else nearest

    kept = set()
    for number in sorted(rows, key=distance):
        limit -= len(rows[number]) + 1
        if limit < 0:
            break
        kept.add(number)
    return "\n".join(
        row if number in kept else "[...]"
        for number, row in rows.items()
        if number in kept or number - 1 in kept or number == 1
    )


def diff_of(change: Change, path: str) -> str:
    """Empty for a new file, whose diff would only repeat it."""
    file = next((file for file in change.files if file.path == path), None)
    if not file or not file.before or not file.after or not is_text(file.before + file.after):
        return ""
    diff = make_patch(path, file.before, file.after).replace("\r\n", "\n")
    return diff if len(diff) <= DIFF_CHARACTERS else f"{diff[:DIFF_CHARACTERS]}\n[...]"


def _nearby_test(mutant: Mutant, reached_by: list[str]) -> str | None:
    """The nearest test file, with a preference for those that run the mutated code."""
    project = mutant.suite.project
    # A pull request can take a test as a suggestion only beside a file that it changes.
    changed = {file.path for file in project.change.files}
    nearest = project.runner.nearest_tests([mutant.info.path])
    nearest = sorted(nearest, key=lambda path: path not in changed)
    for tests in (reached_by, mutant.suite.baseline.passed):
        files = {file_of(test) for test in tests}
        if found := next((path for path in nearest if path in files), None):
            return found
    return next(iter(nearest), None)


def _neighbour(mutant: Mutant, path: str, reached_by: list[str]) -> str | None:
    """One that runs the code. A suggestion can only stand near a line that the change edits."""
    change = mutant.suite.change
    tests = [test for test in mutant.suite.baseline.passed if file_of(test) == path]
    changed = {line for file in change.files if file.path == path for line in file.lines}
    source = change.read(path) or b""
    lines = split_lines(source.decode(errors="replace"))
    edited = "".join(line for number, line in enumerate(lines, 1) if number in changed)
    reaching, symbol = set(reached_by), _last_part(mutant.info.symbol).lower()

    def fit(test: str) -> tuple[bool, bool, bool]:
        return test in reaching, _last_part(name_of(test)) in edited, symbol in test.lower()

    return max(reversed(tests), key=fit, default=None)


def _last_part(name: str) -> str:
    """Of a test's name or a dotted symbol: what the source spells."""
    return re.split(r"::|\.| > ", name.partition("[")[0])[-1]


def _lines_naming(source: bytes, names: list[str]) -> list[int]:
    parts = set(map(_last_part, names)) - {""}
    lines = split_lines(source.decode(errors="replace"))
    found = [number for number, line in enumerate(lines, 1) if any(part in line for part in parts)]
    # A test's body follows its name.
    return [number + 5 for number in found[:_LISTED_TESTS]]
