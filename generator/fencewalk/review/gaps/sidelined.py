"""Finds the tests that are meant for a mutant's code, but fail or are skipped in this review.

Such a test is no evidence for a gap: where it passes, it may run the line and catch the mutant.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from fencewalk.change.change import Change
from fencewalk.languages.bodies import body_of
from fencewalk.record.base import file_of, function_of, name_of
from fencewalk.review.mutant import Mutant
from fencewalk.review.suite import Suite

# With no test of a file running, the file stands for the code that it is nearest to or names.
NEAREST_FILES = 2


@dataclass(frozen=True)
class _Test:
    id: str
    # The words of its source.
    names: frozenset[str]
    is_changed: bool
    # No test of its file passes.
    whole_file: bool


def mark_sidelined(suite: Suite, mutants: Sequence[Mutant], only_here: Collection[str]) -> None:
    """`only_here` are the tests that may well pass for their authors, or will once mended."""
    tests = sorted(_sidelined_tests(suite), key=lambda test: test.id not in only_here)
    functions: dict[tuple[str, str], list[Mutant]] = {}
    for mutant in mutants if tests else ():
        functions.setdefault((mutant.info.path, mutant.info.symbol), []).append(mutant)
    paths = {path for path, _ in functions if any(test.whole_file for test in tests)}
    nearest = {path: suite.runner.nearest_tests([path])[:NEAREST_FILES] for path in paths}
    for (path, symbol), own in functions.items():
        entered = {test for mutant in own if mutant.reach for test in mutant.reach.tests}
        name = next((p for p in reversed(symbol.split(".")) if not p.startswith("__")), "")
        meant = [
            test.id
            for test in tests
            if test.id in entered
            or test.is_changed
            or name in test.names
            or (test.whole_file and file_of(test.id) in nearest[path])
            or (test.whole_file and PurePosixPath(path).stem in test.names)
        ]
        for mutant in own if meant else ():
            mutant.evidence.sidelined = meant[0]
            mutant.evidence.sidelined_only_here = meant[0] in only_here


def _sidelined_tests(suite: Suite) -> Iterator[_Test]:
    change, trusted = suite.change, suite.trusted
    running = {function_of(test) for test in trusted}
    unreliable = set(suite.unreliable)
    by_file: dict[str, list[str]] = {error.id: [error.id] for error in suite.baseline.load_errors}
    for test in suite.baseline.tests:
        by_file.setdefault(file_of(test), []).append(test)
    for file, tests in by_file.items():
        # One skipped row of a table leaves the test's other rows to run the code.
        out = [test for test in tests if test in unreliable or function_of(test) not in running]
        if not out:
            continue
        source, changed = change.read(file) or b"", _changed_lines(change, file)
        lines = source.decode(errors="replace").split("\n")
        for test in out:
            span = body_of(source, test).span if name_of(test) else range(1, len(lines) + 1)
            names = frozenset(re.findall(r"\w+", " ".join(lines[number - 1] for number in span)))
            yield _Test(test, names, not changed.isdisjoint(span), len(out) == len(tests))


def _changed_lines(change: Change, path: str) -> frozenset[int]:
    return next((file.lines for file in change.files if file.path == path), frozenset())
