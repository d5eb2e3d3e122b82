"""Follows one test through several runs, and says why it failed."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from fencewalk.record.base import file_of, function_of
from fencewalk.record.runs import Report, TestResult
from fencewalk.text import shorten

# `wrong`: a check did not hold, or the code under test crashed. Nothing else says that it is wrong.
Ending = Literal["passed", "wrong", "new_name", "own_bug", "unloaded", "skipped", "flaky"]
_DUMP = re.compile(r"\n\s*(?:assert |[-+?] )")


def result_of(report: Report, test: str) -> TestResult | None:
    """The test's result, or the error that kept it from loading. None if it was not there."""
    if test in report.tests:
        return report.tests[test]
    file = file_of(test)
    for error in report.load_errors:
        if f"{file}/".startswith(f"{error.id}/"):
            return error
    return report.load_errors[0] if report.load_errors and not report.tests else None


def has_passed(result: TestResult | None) -> bool:
    return result is not None and result.outcome == "passed"


def has_failed(result: TestResult | None) -> bool:
    return result is not None and result.is_failure


def lacks_a_name(result: TestResult) -> bool:
    """A name that the project's own code misses is a crash, bar a keyword that it passes on."""
    return bool(result.missing_name) and (
        result.raised_in != "project" or result.exception in ("TypeError", "ImportError")
    )


def ending(result: TestResult | None) -> Ending:
    if result is None or result.outcome == "skipped":
        return "skipped"
    if result.outcome == "passed":
        return "passed"
    if result.outcome == "failed":
        return "wrong"
    if lacks_a_name(result):
        return "new_name"
    if result.outcome == "error":
        return "unloaded"
    return "wrong" if result.raised_in == "project" else "own_bug"


def steady_ending(reports: Sequence[Report], test: str) -> Ending:
    endings = {ending(result_of(report, test)) for report in reports}
    return endings.pop() if len(endings) == 1 else "flaky"


def is_complete(report: Report) -> bool:
    """The runner gave an account of the run, even if only that nothing would load."""
    nothing_loads = bool(report.load_errors) and not (report.tests or report.died_in)
    return not report.timed_out and (report.finished or nothing_loads)


def ids_in(reports: Sequence[Report]) -> list[str]:
    """Every test that ran in any of them; failing that, what did not load."""
    tests = [test for report in reports for test in report.tests]
    errors = [error.id for report in reports for error in report.load_errors]
    return list(dict.fromkeys(tests or errors))


def describe(result: TestResult | None, *, with_dump: bool = False) -> str:
    """A runner's dump of both sides is noise to a reader, but may tell two failures apart."""
    if result is None:
        return "it did not run"
    message = result.message if with_dump else _DUMP.split(result.message)[0]
    named = message.startswith(result.exception)
    text = message if named else f"{result.exception}: {message}".rstrip(": ")
    return shorten(text or result.outcome, 200)


def align(reports: Sequence[Report], *also: str) -> list[Report]:
    """A function with random ids, or among `also`, stands for its cases by the worst result."""
    versions: dict[str, set[frozenset[str]]] = defaultdict(set)
    for report in reports:
        cases = defaultdict(set)
        for test in report.tests:
            cases[function_of(test)].add(test)
        for function, tests in cases.items():
            versions[function].add(frozenset(tests))
    random = {
        function for function, sets in versions.items() if len(set(map(len, sets))) < len(sets)
    }
    random.update(also)
    return [_fold(report, random) for report in reports] if random else list(reports)


def _fold(report: Report, functions: set[str]) -> Report:
    tests: dict[str, TestResult] = {}
    for result in report.tests.values():
        name = function_of(result.id) if function_of(result.id) in functions else result.id
        if name not in tests or _badness(result) > _badness(tests[name]):
            tests[name] = result.model_copy(update={"id": name})
    return replace(report, tests=tests)


def _badness(result: TestResult) -> tuple[bool, bool]:
    return result.is_failure, result.outcome == "passed"
