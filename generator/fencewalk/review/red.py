"""The first step after the baseline: why does each failing test fail, and is that red?"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from fencewalk.languages.bodies import Bodies, line_of
from fencewalk.record import Record
from fencewalk.record.base import file_of, function_of
from fencewalk.record.gaps import Finding
from fencewalk.record.inputs import Note
from fencewalk.record.red import Cause, FailingTest, Red
from fencewalk.record.runs import Report, TestResult
from fencewalk.review.bench import Bench, Run, Trial, reports, run_ids
from fencewalk.review.comparison import Comparison, with_death
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.gate.outcomes import describe, has_passed, is_complete, result_of
from fencewalk.review.gate.red import Failure, Lack, cause_of_failure, cause_of_stall
from fencewalk.review.options import Options
from fencewalk.review.state import Review
from fencewalk.review.suite import Suite
from fencewalk.review.withheld import Surroundings
from fencewalk.text import count

# A few files are settled first, so that a budget which ends in the rest still leaves an answer.
FIRST_FILES = 5
NAMED_TESTS = 3
_STRAYS_REMEDY = "Remove what a test run left behind, and `git add` what belongs to the change."
_WORDS: dict[Cause, str] = {
    "broken": "passed before the change and fails now",
    "hangs": "ended before the change and hangs now",
    "new": "is new or rewritten, and fails",
}


@dataclass
class _Explained:
    """A test that does not pass, with its cause."""

    result: TestResult
    cause: Cause
    lack: Lack | None = None
    runs: list[str] = field(default_factory=list)


def find_red(review: Review) -> None:
    """Fills in `record.red`, and adds a finding for each root cause of a red test."""
    review.record.red = red = Red()
    settled = True
    for suite in review.suites:
        explained: list[_Explained] = []
        try:
            explained.extend(_explain(review.bench, suite, review.options))
        finally:  # What is known stays known after Ctrl-C.
            for finding in _enter(review.record, suite, explained, red)[:NAMED_TESTS]:
                review.bench.progress.say(
                    f"Red      {review.bench.scrubber.clean(finding.summary)}"
                )
        causes = {one.cause for one in explained if one.result.is_failure}
        # Where nothing passes, with or without the change, the tests say nothing about it.
        is_blind = bool(causes) and not suite.trusted and not causes & set(_WORDS)
        settled &= is_complete(suite.baseline) and "unsettled" not in causes and not is_blind
    red.settled = settled
    if settled and review.suites and not any(test.cause in _WORDS for test in red.tests):
        review.bench.progress.say("Red      none, in the tests as they stand")


def _explain(bench: Bench, suite: Suite, options: Options) -> Iterator[_Explained]:
    surroundings = Surroundings(suite.project, options)
    for result in suite.baseline.tests.values():
        if result.outcome == "skipped" and (lack := surroundings.lack_of(result)):
            yield _Explained(result, "environment", lack)
    if (stall := suite.stall) and (cause := cause_of_stall(stall)):
        message = f"It had not ended after {stall.seconds:.0f} s."
        name = stall.test or suite.runner.command(suite.scope)
        result = TestResult(id=name, outcome="error", message=message)
        yield _Explained(result, cause, runs=suite.baseline_runs)
    if with_death(suite.baseline).problems:
        bench.progress.step("Running the failing tests on the base")
        yield from _explain_failures(bench, suite, surroundings)


def _explain_failures(
    bench: Bench, suite: Suite, surroundings: Surroundings
) -> Iterator[_Explained]:
    comparison = Comparison(bench, suite)
    head, bodies = with_death(suite.baseline), Bodies(suite.change)
    # A change that stops the tests from loading makes the baseline no measure of their time.
    timeout = max(suite.timeout, bench.remaining / 3)
    first = comparison.on_base(sorted({file_of(one.id) for one in head.problems}), [0], timeout)
    on_base = _reports(first)[0] if first else Report(finished=True)
    failures = [
        Failure(
            result=result,
            on_change=[head],
            on_base=[Report(finished=True) if bodies.is_in_new_file(result.id) else on_base],
            is_own=bodies.is_edited(result.id),
            lack=surroundings.lack_of(result),
        )
        for result in _failing(head, on_base)
    ]
    suspects = []
    for failure in failures:
        if (cause := cause_of_failure(failure)) == "unsettled":
            suspects.append(failure)
        else:
            yield _Explained(failure.result, cause, failure.lack, run_ids(first))
    files = list(dict.fromkeys(file_of(one.result.id) for one in suspects))
    for some in filter(None, (files[:FIRST_FILES], files[FIRST_FILES:])):
        batch = [one for one in suspects if file_of(one.result.id) in some]
        for one in _run_again(comparison, batch, timeout):
            one.runs = [*suite.baseline_runs, *run_ids(first), *one.runs]
            yield _blame_strays(bench, suite, one, timeout) if one.cause in _WORDS else one


def _blame_strays(bench: Bench, suite: Suite, one: _Explained, timeout: float) -> _Explained:
    """Only the change has the untracked files, so an earlier run's litter would seem its fault."""
    if not (strays := suite.versions.without_strays()):
        return one
    subject = "no untracked data"
    trial = Trial(suite, "regression", suite.scope, strays, subject=subject, timeout=timeout)
    ran = bench.run([trial])
    if not has_passed(result_of(ran[0].report, one.result.id)):
        return one
    lack = Lack(f"a checkout without the untracked {_named(list(strays))}", _STRAYS_REMEDY)
    return _Explained(one.result, "environment", lack, [*one.runs, *run_ids(ran)])


def _failing(head: Report, on_base: Report) -> list[TestResult]:
    """A file that does not load stands for the tests that it held, if any of them passed."""
    results = []
    lost = {test: result_of(head, test) for test in on_base.passed if test not in head.tests}
    for error in head.load_errors:
        tests = [test for test, result in lost.items() if result is error]
        results += [error.model_copy(update={"id": test}) for test in tests] or [error]
    return [*results, *head.failures]


def _run_again(
    comparison: Comparison, suspects: Sequence[Failure], timeout: float, *, whole: bool = False
) -> Iterator[_Explained]:
    """In their own files. Those that pass there may need the `whole` scope to fail."""
    tests = [one.result.id for one in suspects]
    files = None if whole else sorted(set(map(file_of, tests)))
    after = comparison.on_change(files, range(1, REPEATS), timeout)
    old = [one for one in suspects if result_of(one.on_base[0], one.result.id)]
    old_files = None if whole else sorted({file_of(one.result.id) for one in old})
    repeats = range(0 if whole else 1, REPEATS)
    before = comparison.on_base(old_files, repeats, timeout) if old else []
    old_tests = {one.result.id for one in old}
    passing_alone = []
    for one in suspects:
        failure = replace(one, on_change=[*one.on_change, *_reports(after)])
        if one.result.id in old_tests:
            failure = replace(failure, on_base=[*([] if whole else one.on_base), *_reports(before)])
        cause = cause_of_failure(failure)
        if cause == "flaky" and not whole:
            passing_alone.append(one)
        else:
            yield _Explained(one.result, cause, one.lack, run_ids([*before, *after]))
    if passing_alone:
        yield from _run_again(comparison, passing_alone, timeout, whole=True)


def _reports(ran: Sequence[Run]) -> list[Report]:
    return [with_death(report) for report in reports(ran)]


def _enter(
    record: Record, suite: Suite, explained: Sequence[_Explained], red: Red
) -> list[Finding]:
    known = {test.id for test in red.tests}  # Nested projects may run the same test.
    explained = [one for one in explained if one.result.id not in known]
    by_root: dict[tuple[str, ...], list[_Explained]] = defaultdict(list)
    by_lack: dict[tuple[Lack, bool], list[str]] = defaultdict(list)
    for one in sorted(explained, key=lambda one: one.cause not in _WORDS):
        test = FailingTest(id=one.result.id, cause=one.cause, message=describe(one.result))
        if one.cause == "environment" and one.lack:
            test.message, test.remedy = f"It needs {one.lack.need}.", one.lack.remedy
            test.skipped = not one.result.is_failure
            by_lack[replace(one.lack, is_certain=False), test.skipped].append(test.id)
        elif one.cause == "flaky":
            suite.flaky.add(test.id)
        elif one.cause in _WORDS:
            by_root[_root_cause(one)].append(one)
        red.tests.append(test)
    red.runs += dict.fromkeys(run for one in explained for run in one.runs)

    findings = [_finding(suite, root, tests) for root, tests in by_root.items()]
    findings.sort(key=lambda finding: finding.kind != "regression")
    record.findings += findings
    for (lack, skipped), names in by_lack.items():
        record.note(_environment_note(lack, skipped, names))
    _note_the_rest(record, explained)
    return findings


def _root_cause(one: _Explained) -> tuple[str, ...]:
    """Crashes go together by what was thrown, and failed checks by their file."""
    if one.result.outcome == "failed":
        return one.cause, file_of(one.result.id)
    return one.cause, re.sub(r"0x\w+|\d+", "", describe(one.result))


def _finding(suite: Suite, root: Sequence[str], tests: Sequence[_Explained]) -> Finding:
    first = tests[0]
    name, path = first.result.id, file_of(first.result.id)
    line = line_of(suite.change.read(path), name)
    if not suite.change.has_file(path):
        file = (suite.sources or suite.change.files)[0]
        path, line = file.path, min(file.lines, default=1)
    others = f", like {count(len(tests) - 1, 'other test')}" if tests[1:] else ""
    digest = hashlib.sha256(f"{function_of(name)} {root}".encode(errors="replace")).hexdigest()
    return Finding(
        id=f"{'failing' if first.cause == 'new' else 'regression'}-{digest[:8]}",
        kind="failing" if first.cause == "new" else "regression",
        headline=True,
        path=path,
        line=line or 1,
        end_line=line or 1,
        summary=f"`{name}` {_WORDS[first.cause]}{others}. {describe(first.result)}",
        runs=first.runs,
    )


def _environment_note(lack: Lack, skipped: bool, tests: Sequence[str]) -> Note:
    one, many = ("is skipped", "are skipped") if skipped else ("fails", "fail")
    what = count(len(tests), f"test {one}", f"tests {many}")
    text = f"{what} here for want of {lack.need}: {_named(tests)}. {lack.remedy}"
    return Note(topic="environment", text=text.strip())


def _note_the_rest(record: Record, explained: Sequence[_Explained]) -> None:
    words = {
        "already": "Failing before the change too, so unable to catch anything",
        "unsettled": "Not passing on the change, for a cause that the review could not settle",
    }
    for cause, text in words.items():
        if tests := [one.result.id for one in explained if one.cause == cause]:
            record.note(Note(topic="tests", text=f"{text}: {_named(tests)}."))


def _named(tests: Sequence[str]) -> str:
    rest = f" and {len(tests) - NAMED_TESTS:,} more" if tests[NAMED_TESTS:] else ""
    return ", ".join(f"`{test}`" for test in tests[:NAMED_TESTS]) + rest
