"""Gathers what a change says of itself: its notes, and those of its tests that the base fails."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import PurePosixPath

from fencewalk.change.change import Change
from fencewalk.languages.registry import role_of
from fencewalk.languages.variants import Function
from fencewalk.record.base import file_of
from fencewalk.review.bench import Bench
from fencewalk.review.comparison import Comparison
from fencewalk.review.suite import Suite
from fencewalk.search.intent import Intent
from fencewalk.text import split_lines, utf8

_PROSE = (".md", ".mdx", ".rst", ".txt", ".adoc")
_NEWS = re.compile(r"change|news|history|release.?notes", re.IGNORECASE)


def intent_of(
    bench: Bench,
    suite: Suite,
    functions: Sequence[Function],
    entering: Callable[[Function], Collection[str]],
    lines: frozenset[tuple[str, int]],
    notes: Sequence[str],
) -> Intent:
    """`entering` gives the tests that enter a function. `lines` are the changed ones."""
    if not functions:
        return Intent(lines)
    comparison = Comparison(bench, suite)
    on_base = comparison.new_on_base(comparison.own_files)
    # Changed data or a changed helper may be what a test in any other file expects.
    has_shared = len(comparison.own_files) < len(suite.test_files)
    telling = {
        test for test in suite.trusted if has_shared or file_of(test) in comparison.own_files
    } - set(on_base.passed)
    entered = {
        test.id: [one for one in functions if test.id in entering(one)]
        for test in on_base.failures
        if not test.missing_name
    }
    return Intent(lines, functions, notes, telling, entered)


def mended(bench: Bench, suite: Suite, tests: Collection[str]) -> set[str]:
    """Those of the tests that the base fails. The change asks for them, though it edits none."""
    on_base = Comparison(bench, suite).new_on_base(sorted(set(map(file_of, tests))))
    return {test.id for test in on_base.failures} & set(tests)


def notes_of(change: Change, issue: str) -> list[str]:
    """The paragraphs and list items of its description, its issue and its new lines of docs."""
    texts = [change.description, issue]
    for file in change.files:
        is_prose = PurePosixPath(file.path).suffix in _PROSE or _NEWS.search(file.path)
        if is_prose and role_of(change, file) == "other":
            lines = enumerate(split_lines(utf8(file.after)), 1)
            texts.append("\n".join(line * (number in file.lines) for number, line in lines))
    items = (item.strip() for text in texts for item in re.split(r"\n\s*(?:\n|[-*] )", text))
    return list(filter(None, items))
