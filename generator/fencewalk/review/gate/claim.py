"""The gate for a claim: from the outcomes of its tests to a verdict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fencewalk.record.base import file_of
from fencewalk.record.claim import Verdict
from fencewalk.record.runs import Report, TestResult
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.gate.outcomes import (
    Ending,
    align,
    describe,
    ids_in,
    is_complete,
    result_of,
    steady_ending,
)
from fencewalk.text import count

PROVEN = (
    "The test fails 3 of 3 times before the change and passes 3 of 3 after it, "
    "and nothing that passed before fails."
)
CRASH_IS_GONE = (
    "The crash that the issue reports is gone, 3 of 3 times. That would also be so if the error "
    "were only swallowed: say in the issue what the result should be, or pass --claim-test."
)
# When several cases leave the claim open, the first of these gives the reason.
_OBSTACLES: dict[Ending, str] = {
    "flaky": "The test is flaky: its three runs {when} do not agree.",
    "unloaded": "The test can't load {when}: {detail}",
    "new_name": "The test uses a name that does not exist {when}: {detail}",
    "own_bug": "The test has a bug of its own: {detail}",
    "skipped": "The test was skipped {when}.",
}


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    rule: str


@dataclass(frozen=True)
class Evidence:
    """The runs of one test file."""

    before: Sequence[Report]
    after: Sequence[Report]
    # On the change with the base's test set-up, if the change edits that.
    with_base_setup: Sequence[Report] = ()
    # The exception that the claim reports. With one, no other failure is the claimed one.
    exception: str = ""
    doubt: str = ""
    # The user wrote it, so what it shows to have worked before was meant to.
    faithful: bool = False
    # The names of the files that the change adds.
    new_files: Sequence[str] = ()


@dataclass(frozen=True)
class _Case:
    name: str
    before: Ending
    after: Ending
    result_before: TestResult | None
    result_after: TestResult | None


def judge_claim(
    tests: Sequence[Evidence], *, without_test: Ruling, broken: Sequence[str], unsettled: str
) -> Ruling:
    """`broken` are the existing tests that the change breaks; `unsettled`, why more might be."""
    if broken:
        others = f", as {count(len(broken) - 1, 'other')} did" if broken[1:] else ""
        rule = f"`{broken[0]}` passed before the change and failed 3 of 3 times after it"
        return Ruling("regression", f"{rule}{others}.")
    rulings = [judge_test(test) for test in tests]
    for verdict in ("regression", "refuted", "unproven"):
        for ruling in rulings:
            if ruling.verdict == verdict:
                return ruling
    if not rulings:
        return without_test
    if unsettled:
        return Ruling("unproven", f"The test fails before and passes after, but {unsettled}.")
    if all(test.exception for test in tests):
        return _unproven(CRASH_IS_GONE)
    return Ruling("proven", PROVEN)


def judge_test(test: Evidence) -> Ruling:
    ruling = _judge(test, test.after)
    if not test.with_base_setup or ruling.verdict == "unproven":
        return ruling
    if _judge(test, test.with_base_setup).verdict == ruling.verdict:
        return ruling
    does = "passes" if ruling.verdict == "proven" else "fails"
    return _unproven(f"The test {does} only with the change's own edits to the test set-up.")


def reproduces(before: Sequence[Report], exception: str = "") -> bool:
    """Does it fail on the base, each time, in a way that shows the code to be wrong?"""
    return any(case.before == "wrong" for case in _cases(before, before, exception))


def _judge(test: Evidence, after: Sequence[Report]) -> Ruling:
    reports = [*test.before, *after]
    if any(report.timed_out for report in reports):
        return _unproven("The harness failed: a run of the test timed out.")
    if min(len(test.before), len(after)) < REPEATS or not all(map(is_complete, reports)):
        return _unproven("The harness failed: a run of the test did not finish.")
    cases = _cases(test.before, after, test.exception)
    if not cases:
        return _unproven("The file holds no test that ran.")
    if not any("flaky" in (case.before, case.after) for case in cases):
        if ruling := _against(test, cases):
            return ruling
        if all(case.after == "passed" for case in cases) and (ruling := _in_favour(test, cases)):
            return ruling
    return _obstacle(test, cases)


def _cases(before: Sequence[Report], after: Sequence[Report], exception: str) -> list[_Case]:
    reports = align([*before, *after])
    before, after = reports[: len(before)], reports[len(before) :]

    def ending(runs: Sequence[Report], test: str) -> Ending:
        found = steady_ending(runs, test)
        if not exception or found not in ("wrong", "own_bug", "new_name"):
            return found
        results = [result for run in runs if (result := result_of(run, test))]
        return "wrong" if all(_throws(result, exception) for result in results) else "own_bug"

    return [
        _Case(
            test.removeprefix(f"{file_of(test)}::"),
            ending(before, test),
            ending(after, test),
            result_of(before[0], test),
            result_of(after[0], test),
        )
        for test in ids_in(reports)
    ]


def _throws(result: TestResult, exception: str) -> bool:
    """Or the project crashes with another exception that wraps it, and says so."""
    crashed = result.outcome == "raised" and result.raised_in == "project"
    names_it = not result.missing_name and exception in re.findall(r"\w+", result.message)
    return result.exception == exception or (crashed and names_it)


def _against(test: Evidence, cases: Sequence[_Case]) -> Ruling | None:
    failing = [case for case in cases if case.after == "wrong"]
    broken = [case for case in failing if case.before == "passed"]
    unfixed = [case for case in failing if case.before in ("wrong", "new_name")]
    if broken and test.faithful:
        rule = "The test passes 3 of 3 times before the change and fails 3 of 3 after it"
        return Ruling("regression", f"{rule}: {describe(broken[0].result_after)}")
    if unfixed:
        detail = describe(unfixed[0].result_after)
        results = unfixed[0].result_before, unfixed[0].result_after
        before, after = (describe(result, with_dump=True) for result in results)
        if test.exception and after != before:
            return _unproven(f"The test still fails after the change, but differently: {detail}")
        if test.doubt:
            return _unproven(f"The test fails before and after, but is in doubt: {test.doubt}")
        rule = "The test fails 3 of 3 times before the change and 3 of 3 after it"
        if cases[1:]:
            failed = sum(case.before in ("wrong", "new_name") for case in cases)
            rule += (
                f". Of its {len(cases)} cases, {failed} failed before and {len(unfixed)} of those "
                f"still {'do' if unfixed[1:] else 'does'}, such as `{unfixed[0].name}`"
            )
        return Ruling("refuted", f"{rule}: {detail}")
    if broken:
        rule = "A case that passed before fails after, but the project itself never asked for it"
        return _unproven(f"{rule}: {describe(broken[0].result_after)}")
    return None


def _in_favour(test: Evidence, cases: Sequence[_Case]) -> Ruling | None:
    """Every case passes after the change."""
    before = {_in_hindsight(test, case) for case in cases}
    if "skipped" in before:
        return None
    if "wrong" in before:
        return Ruling("proven", PROVEN)
    if "new_name" in before:
        return _unproven(
            "The change adds a new name; the test passes afterwards. Before, it failed only for "
            "lack of that name, which any code with the name would mend."
        )
    return None


def _in_hindsight(test: Evidence, case: _Case) -> Ending:
    """It runs through now, so it tripped over the base's answer, or over a file that is new."""
    if case.before != "own_bug" or test.exception:
        return case.before
    named = re.findall(r"[\w.-]+", case.result_before.message if case.result_before else "")
    return "new_name" if set(named) & set(test.new_files) else "wrong"


def _obstacle(test: Evidence, cases: Sequence[_Case]) -> Ruling:
    sides = [(case.before, "before the change", case.result_before) for case in cases]
    sides += [(case.after, "after the change", case.result_after) for case in cases]
    if any(case.before == "new_name" for case in cases):
        sides.reverse()  # That was to be expected; what went wrong afterwards says more.
    for obstacle, words in _OBSTACLES.items():
        for found, when, result in sides:
            if found != obstacle:
                continue
            if obstacle == "own_bug" and test.exception:
                words = f"The test fails {{when}}, but not with `{test.exception}`: {{detail}}"
            return _unproven(words.format(when=when, detail=describe(result)))
    return _unproven("The test passed before the change, so it does not show the problem.")


def _unproven(rule: str) -> Ruling:
    return Ruling("unproven", rule)
