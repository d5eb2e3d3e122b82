"""Chooses the project's tests among which a written test must pass too."""

from collections.abc import Iterable

from fencewalk.record.ids import file_of
from fencewalk.review.context import Case

FILES = 5
TESTS = 200
SECONDS = 1


def neighbours(case: Case) -> list[str]:
    """Quick tests from the files that use the same code, which may share its state."""
    suite = case.suite
    if not suite.project.picks_tests:
        return []
    trusted = suite.trusted
    reaching = trusted.intersection(case.reach.tests if case.reach else ())
    nearest = suite.project.nearest_tests([case.mutant.path])
    in_scope = {file_of(test) for test in trusted}
    related = dict.fromkeys([*sorted(map(file_of, reaching)), *nearest])
    files = [file for file in related if file in in_scope][:FILES]
    tests = [test for test in suite.baseline.tests.values() if file_of(test.id) in files]
    chosen, seconds = [], 0.0
    for test in sorted(tests, key=lambda test: test.id not in reaching):
        if test.id in trusted and seconds + test.duration <= SECONDS:
            chosen.append(test.id)
            seconds += test.duration
    return chosen[:TESTS]


def in_running_order(tests: Iterable[str]) -> tuple[str, ...]:
    """As a run of the whole suite would take their files."""
    return tuple(sorted(tests, key=lambda test: file_of(test).split("/")))
