"""Finds the tests that are meant for a mutant's code, but fail or are skipped in this review.

Such a test is no evidence for a gap: where it passes, it may run the line and catch the mutant.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from fencewalk.change.change import Change
from fencewalk.record.ids import file_of, function_of, name_of
from fencewalk.review.context import Case
from fencewalk.review.suite import Suite

# With no test of a file running, the file stands for the code that it is nearest to.
NEAREST_FILES = 2


@dataclass(frozen=True)
class _Test:
    id: str
    # The words of its source.
    names: frozenset[str]
    is_changed: bool
    # No test of its file passes.
    whole_file: bool


def mark_sidelined(suite: Suite, cases: Sequence[Case], only_here: Collection[str]) -> None:
    """`only_here` are the tests that may well pass for their authors, or will once mended."""
    tests = sorted(_sidelined_tests(suite), key=lambda test: test.id not in only_here)
    functions: dict[tuple[str, str], list[Case]] = {}
    for case in cases if tests else ():
        functions.setdefault((case.mutant.path, case.mutant.symbol), []).append(case)
    paths = {path for path, _ in functions if any(test.whole_file for test in tests)}
    nearest = {path: suite.project.nearest_tests([path])[:NEAREST_FILES] for path in paths}
    for (path, symbol), own in functions.items():
        entered = {test for case in own if case.reach for test in case.reach.tests}
        name = next((p for p in reversed(symbol.split(".")) if not p.startswith("__")), "")
        meant = [
            test.id
            for test in tests
            if test.id in entered
            or test.is_changed
            or name in test.names
            or (test.whole_file and file_of(test.id) in nearest[path])
        ]
        for case in own if meant else ():
            case.evidence.sidelined = meant[0]
            case.evidence.sidelined_only_here = meant[0] in only_here


def _sidelined_tests(suite: Suite) -> Iterator[_Test]:
    change, trusted = suite.project.change, suite.trusted
    running = {function_of(test) for test in trusted}
    barred = set(suite.barred)
    by_file: dict[str, list[str]] = {error.id: [error.id] for error in suite.baseline.load_errors}
    for test in suite.baseline.tests:
        by_file.setdefault(file_of(test), []).append(test)
    for file, tests in by_file.items():
        # One skipped row of a table leaves the test's other rows to run the code.
        out = [test for test in tests if test in barred or function_of(test) not in running]
        if not out:
            continue
        lines = (change.read(file) or b"").decode(errors="replace").split("\n")
        spans, changed = _spans(tests, lines), _changed_lines(change, file)
        for test in out:
            span = spans[test]
            names = frozenset(re.findall(r"\w+", " ".join(lines[span.start - 1 : span.stop - 1])))
            yield _Test(test, names, not changed.isdisjoint(span), len(out) == len(tests))


def _spans(tests: Sequence[str], lines: Sequence[str]) -> dict[str, range]:
    """From the line that names each test to the next that names one, in any language."""
    titles = {test: re.split(r"::| > ", name_of(function_of(test)))[-1] for test in tests}
    text = "\n".join(lines)
    starts = {
        title: text.count("\n", 0, found.start()) + 1
        for title in set(titles.values()) - {""}
        if (found := re.search(rf"(?<!\w){re.escape(title)}(?!\w)", text))
    }
    ordered = sorted({*starts.values(), len(lines) + 1})
    ends = dict(pairwise(ordered))
    # A file that does not load is one span. An inherited or generated test has none.
    others = range(1, 1) if any(titles.values()) else range(1, len(lines) + 1)
    return {
        test: range(starts[title], ends[starts[title]]) if title in starts else others
        for test, title in titles.items()
    }


def _changed_lines(change: Change, path: str) -> frozenset[int]:
    return next((file.lines for file in change.files if file.path == path), frozenset())
