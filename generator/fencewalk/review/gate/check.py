"""The gate for `check`: what runs of the working tree's tests say of a finding, and what to do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fencewalk.record.base import file_of, function_of
from fencewalk.record.runs import Report, TestResult
from fencewalk.review.gate.offer import Refusal, fails_in_body, passes
from fencewalk.review.gate.outcomes import describe, has_failed, has_passed, result_of

State = Literal[
    "caught", "fixed", "dismissed",
    "missed", "fails", "flaky", "refused", "weakened", "code_edited", "unsettled",
]  # fmt: skip
CLOSED: tuple[State, ...] = ("caught", "fixed", "dismissed")

REVIEW_AGAIN = "If that edit is meant, run `fencewalk review` again."
STEADY = (
    "Take out whatever varies: the clock, random numbers, the order of a set, "
    "and what other tests leave behind."
)
BEHAVIOUR = "Call the real code through its public API, and assert on what a caller sees."


@dataclass(frozen=True)
class Verdict:
    finding: str
    state: State
    why: str
    advice: str = ""
    test: str = ""
    # The ids of the finding's other mutants that the same tests let through.
    still_missed: tuple[str, ...] = ()


def out_of_time(finding: str) -> Verdict:
    return Verdict(finding, "unsettled", "The budget ran out.", "Run it again, or raise --budget.")


def new_problem(report: Report, known: Collection[str]) -> TestResult | None:
    """A test that does not pass, and was not known for that. Any run that broke off has one."""
    if fresh := [one for one in report.problems if one.id not in known]:
        return fresh[0]
    if report.finished:
        return None
    how = "It never ends." if report.timed_out else "It ends the test run."
    return TestResult(id=report.died_in or "the test run", outcome="error", message=how)


def on_failure(finding: str, problem: TestResult, again: Sequence[Report]) -> Verdict:
    """`again` are runs of that test by itself."""
    said = describe(problem, with_dump=True)
    if passed := sum(has_passed(result_of(report, problem.id)) for report in again):
        why = f"`{problem.id}` failed, and then passed {passed} of {len(again)} times alone: {said}"
        return Verdict(finding, "flaky", why, STEADY, problem.id)
    advice = (
        "A test must pass on the code as it is. If the test is right, it has found a bug: "
        "mend the code, then run `fencewalk review` again."
    )
    why = f"`{problem.id}` does not pass on the change: {said}"
    return Verdict(finding, "fails", why, advice, problem.id)


def catching_test(on_change: Report, on_mutant: Report, known: Collection[str]) -> str | None:
    steady = {function_of(test) for test in on_change.passed if test not in known}
    failed = [one.id for one in on_mutant.failures if one.id not in known]
    return next((test for test in failed if function_of(test) in steady), None)


def refused(finding: str, test: str, reason: str, advice: str) -> Verdict:
    why = f"`{test}` fails with the mistake, but is refused. {reason}"
    return Verdict(finding, "refused", why, advice, test)


def with_cause(refusal: Refusal, report: Report) -> str:
    return " ".join([refusal.reason, *map(describe, report.problems[:1])])


def on_repeats(
    finding: str, test: str, on_change: Sequence[Report], on_mutant: Sequence[Report]
) -> Verdict | None:
    """Runs of one test by itself, which among its neighbours told the two versions apart."""
    if failed := [report for report in on_change if not passes(report)]:
        said = "".join(f": {describe(one)}" for one in failed[0].problems[:1]) or "."
        why = f"By itself, `{test}` fails on the change in {len(failed)} of {len(on_change)} runs"
        return Verdict(finding, "flaky", why + said, STEADY, test)
    if passed := sum(report.result == "passed" for report in on_mutant):
        why = f"By itself, `{test}` passes with the mistake in {passed} of {len(on_mutant)} runs."
        return Verdict(finding, "flaky", why, STEADY, test)
    if not all(map(fails_in_body, on_mutant)):
        advice = "Call the code in the test itself, and not in its set-up."
        return refused(finding, test, "It does not fail inside its own body.", advice)
    return None


def on_breakdown(finding: str, edit: str, on_mutant: Report) -> Verdict | None:
    """With the mistake the run fell over, but no test failed."""
    if on_mutant.finished and not on_mutant.load_errors:
        return None
    what = "hang" if on_mutant.timed_out else "do not load" if on_mutant.load_errors else "crash"
    advice = "Call the code inside the test, with an input for which the mistake ends otherwise."
    why = f"With {edit}, the tests {what}, and none fails in its own body."
    return Verdict(finding, "refused", why, advice)


def on_miss(
    finding: str, edit: str, line: int, new: Sequence[TestResult], reaching: Collection[str] | None
) -> Verdict:
    """`new` are the tests that were added or edited. `reaching` run the line, if that is known."""
    ran = [test.id for test in new if test.outcome == "passed"]
    if new and not ran:
        why = f"`{new[0].id}` is skipped here, or expected to fail, so it catches nothing."
        return Verdict(finding, "missed", why, "Make it run and pass.", new[0].id)
    through = [test for test in ran if test in (reaching or ())]
    if ran and reaching is not None and not through:
        which = f"`{ran[0]}` never runs" if len(ran) == 1 else "None of the new tests runs"
        advice = "Choose an input that gets there, and do not mock the code on the way."
        return Verdict(finding, "missed", f"{which} line {line}.", advice, ran[0])
    advice = (
        "Choose an input for which the two versions differ, and assert on that difference. "
        "If there is no such input, dismiss the finding and say why."
    )
    if through:
        why = f"`{through[0]}` runs line {line}, but still passes with {edit}."
        if through[1:]:
            why = f"{len(through)} new or edited tests run line {line}, but still pass with {edit}."
        return Verdict(finding, "missed", why, advice, through[0])
    why = f"The tests still pass with {edit}."
    if not new:
        why += " The runner found no new or edited test among them."
    return Verdict(finding, "missed", why, advice)


def on_red(finding: str, tests: Sequence[str], runs: Sequence[Report]) -> Verdict:
    """Tests, or files of them, that failed in the review. They must run, and pass every time."""
    for test in tests:
        results = [_results(report, test) for report in runs]
        failing = [next(filter(has_failed, one)) for one in results if any(map(has_failed, one))]
        if failing and len(failing) < len(runs):
            why = f"`{test}` fails in {len(failing)} of {len(runs)} runs: {describe(failing[0])}"
            return Verdict(finding, "flaky", why, STEADY, test)
        if failing:
            why = f"`{test}` still fails: {describe(failing[0], with_dump=True)}"
            return Verdict(finding, "fails", why, "Mend the code so that it passes.", test)
        if not all(report.finished for report in runs):
            why = f"The run of `{test}` still does not reach its end."
            return Verdict(finding, "fails", why, "Mend the code so that it ends.", test)
        if not all(any(map(has_passed, one)) for one in results):
            why = f"`{test}` is now skipped, renamed or gone."
            return Verdict(finding, "weakened", why, f"Put it back. {REVIEW_AGAIN}", test)
    which = f"`{tests[0]}` passes" if len(tests) == 1 else f"All {len(tests)} tests pass"
    advice = "The code has changed, so run `fencewalk review` again before you finish."
    return Verdict(finding, "fixed", f"{which} now, in {len(runs)} runs.", advice, tests[0])


def on_mend(fixed: Verdict, others: Report, known: Collection[str]) -> Verdict:
    """A written test passes now. `others` is the run of the review's tests, as they were then."""
    if not (problem := new_problem(others, known)):
        return replace(fixed, advice=f"Keep that test, with `fencewalk apply`. {fixed.advice}")
    why = f"`{fixed.test}` passes now, but the edit breaks `{problem.id}`: {describe(problem)}"
    advice = f"Mend the code so that both pass. {REVIEW_AGAIN}"
    return Verdict(fixed.finding, "fails", why, advice, problem.id)


def _results(report: Report, test: str) -> list[TestResult]:
    own = [one for one in report.tests.values() if test in (one.id, function_of(one.id))]
    own = own or [one for one in report.tests.values() if file_of(one.id) == test]
    return own or list(filter(None, [result_of(report, test)]))
