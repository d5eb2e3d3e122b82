"""The gate for a test that is offered: to close a gap, or to show a difference."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from fencewalk.record.base import file_of, function_of
from fencewalk.record.runs import Report, RunResult, Tree
from fencewalk.review.gate.outcomes import lacks_a_name

REPEATS = 3
# How many other machines an offered test is told that it runs on.
MACHINES = 2

Rule = Callable[[Report], bool]
Cause = Literal[
    "place", "inspection", "fails", "flaky", "not_caught", "outside_body", "machine", "decoys",
    "clash", "budget",
]  # fmt: skip


class Refusal(NamedTuple):
    cause: Cause
    reason: str


FAILS = Refusal("fails", "It does not pass on the change.")
FAILS_BEFORE = Refusal("fails", "It does not pass before the change.")
PINS_MACHINE = Refusal(
    "machine",
    "It depends on this machine or on luck: it ends otherwise with another Python, platform, user, "
    "date, speed, folder or set of programs, or it leaves a file behind.",
)
FAILS_WITH_DECOYS = Refusal(
    "decoys", "It does not pass with other values in the git-ignored files."
)
ONLY_ALONE = Refusal("clash", "It passes alone, but not among the project's tests.")
FAILS_IN_SUBCLASS = Refusal("clash", "It fails in a class that inherits it.")
OUT_OF_BUDGET = Refusal("budget", "The budget ran out before it was verified.")


def only(report: Report, test: str) -> Report:
    """What a run says of one test, with its cases, or of one file."""
    file = file_of(test)
    tests = {
        name: result
        for name, result in report.tests.items()
        if test in (name, function_of(name), file_of(name)) or name.startswith(f"{test} > ")
    }
    own = tuple(error for error in report.load_errors if error.id in (file, ""))
    return replace(report, tests=tests, load_errors=own if tests else report.load_errors)


def passes(report: Report) -> bool:
    """Only an explicit pass counts: not a skip, an empty file or a run that died."""
    return report.result == "passed" and 0 < len(report.passed) == len(report.tests)


def fails_in_body(report: Report) -> bool:
    outcomes = {test.outcome for test in report.failures}
    return report.finished and report.result == "failed" and "error" not in outcomes


def cell_result(report: Report, tree: Tree = "head") -> RunResult:
    if tree == "base" and report.failures and all(map(lacks_a_name, report.failures)):
        return "broken"
    return "unfinished" if report.result == "passed" and not passes(report) else report.result


def refusal_on_change(on_change: Sequence[Report]) -> Refusal | None:
    passed = sum(map(passes, on_change))
    if passed < max(REPEATS, len(on_change)):
        reason = f"It passes on the change in {passed} of {len(on_change)} runs; it must in all 3."
        return Refusal("flaky" if passed else "fails", reason)
    return None


def refusal_on_mutant(on_mutant: Report) -> Refusal | None:
    if on_mutant.result == "passed":
        return Refusal("not_caught", "It does not fail on the mutant.")
    if not fails_in_body(on_mutant):
        return Refusal("outside_body", "On the mutant it does not fail inside its own body.")
    return None


def refusal_of_difference(on_change: Sequence[Report]) -> Refusal | None:
    failed = sum(map(fails_in_body, on_change))
    if failed >= max(REPEATS, len(on_change)):
        return None
    if failed:
        reason = f"It fails on the change in {failed} of {len(on_change)} runs; it must in all 3."
        return Refusal("flaky", reason)
    if all(map(passes, on_change)):
        return Refusal("not_caught", "It passes on the change too.")
    return Refusal("outside_body", "On the change it does not fail inside its own body.")


def could_not_load(report: Report) -> bool:
    """Code that is told of another platform or version may ask for what is not installed here."""
    problems = report.problems
    return bool(report.load_errors) or (bool(problems) and all(p.missing_name for p in problems))


def fails_its_check(report: Report) -> bool:
    return any(test.outcome == "failed" for test in report.failures)


def clash(together: Report, without: Report) -> Refusal | None:
    """From the runs of the project's tests with the new ones and without them."""
    if broken := set(without.passed) - set(together.passed):
        return Refusal("clash", f"It leaves something behind that makes `{min(broken)}` fail.")
    return None
