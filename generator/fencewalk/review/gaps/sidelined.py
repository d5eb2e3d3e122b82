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
    # The words of its source, and those of its whole file.
    names: frozenset[str]
    file_names: frozenset[str]
    is_changed: bool
    # No test of its file passes.
    whole_file: bool


def mark_sidelined(suite: Suite, mutants: Sequence[Mutant], only_here: Collection[str]) -> None:
    """`only_here` are the tests that may well pass for their authors, or will once mended."""
    tests = sorted(_sidelined_tests(suite), key=lambda test: test.id not in only_here)
    functions: dict[tuple[str, str], list[Mutant]] = {}
    for mutant in mutants if tests else ():
        functions.setdefault((mutant.info.path, mutant.info.symbol), []).append(mutant)
    paths = {path for path, _ in functions}
    nearest = {path: suite.runner.nearest_tests([path])[:NEAREST_FILES] for path in paths}
    for (path, symbol), own in functions.items():
        entered = {test for mutant in own if mutant.reach for test in mutant.reach.tests}
        meant = [
            test.id
            for test in tests
            if test.id in entered
            or test.is_changed
            or _speaks_of(test, symbol, PurePosixPath(path).stem, file_of(test.id) in nearest[path])
        ]
        for mutant in own if meant else ():
            mutant.evidence.sidelined = meant[0]
            mutant.evidence.sidelined_only_here = meant[0] in only_here


def _speaks_of(test: _Test, symbol: str, module: str, is_near: bool) -> bool:
    if test.whole_file and (is_near or module in test.names):
        return True
    parts = [part for part in symbol.split(".") if not part.startswith("__")]
    if not parts or parts[-1] not in test.names:
        return False
    # Many classes have a `get` or an `execute`, so something must point to this one.
    return is_near or not test.file_names.isdisjoint([parts[0], module])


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
        file_names = _words(lines)
        for test in out:
            span = body_of(source, test).span if name_of(test) else range(1, len(lines) + 1)
            names = _words([lines[number - 1] for number in span])
            is_changed = not changed.isdisjoint(span)
            yield _Test(test, names, file_names, is_changed, len(out) == len(tests))


def _words(lines: Sequence[str]) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(lines)))


def _changed_lines(change: Change, path: str) -> frozenset[int]:
    return next((file.lines for file in change.files if file.path == path), frozenset())
