"""What the change does to the project's own tests, which run in their base versions too."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fencewalk.record.claim import ExistingTest
from fencewalk.record.gaps import Finding
from fencewalk.record.ids import file_of, function_of
from fencewalk.record.runs import CaseResult
from fencewalk.record.setting import Note
from fencewalk.review.bench import reports, run_ids
from fencewalk.review.claim.comparison import Comparison, Reports, with_death
from fencewalk.review.claim.histories import Bodies, Histories
from fencewalk.review.claim.rewrites import line_of
from fencewalk.review.claim.versions import Versions
from fencewalk.review.context import Context
from fencewalk.review.gate.cases import describe, has_failed, is_complete, result_of
from fencewalk.review.gate.existing import History, always_passes, fate, repeats
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.suite import Suite
from fencewalk.text import count

# One confirmed break settles the verdict, so suspects are run again a few files at a time.
FILES_AT_ONCE = 5
MAX_LISTED = 200
_ORDER = ("broken", "flaky", "silenced", "removed", "rewritten", "added")


@dataclass
class Existing:
    tests: list[ExistingTest] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # Why a regression could not be ruled out; it completes "..., but".
    unsettled: str = ""

    @property
    def broken(self) -> list[str]:
        return [test.id for test in self.tests if test.state == "broken"]


def check_existing_tests(context: Context, versions: Versions, claim: str) -> Existing:
    found = Existing()
    for suite in context.suites:
        _check_suite(context, versions, suite, claim, found)
    found.tests.sort(key=lambda test: _ORDER.index(test.state))
    if unlisted := found.tests[MAX_LISTED:]:
        text = f"The claim's receipt leaves out {count(len(unlisted), 'more changed test')}."
        context.note(Note(topic="tests", text=text))
        del found.tests[MAX_LISTED:]
    if found.unsettled and not found.broken:
        text = f"A regression is not ruled out: {found.unsettled}."
        context.note(Note(topic="tests", text=text))
    return found


def _check_suite(
    context: Context, versions: Versions, suite: Suite, claim: str, found: Existing
) -> None:
    bodies = Bodies(context.change)
    comparison = Comparison(context, versions, suite)
    ran = comparison.run({file_of(test) for test in suite.baseline.tests if bodies.is_edited(test)})
    histories = Histories(context.change, bodies, ran, claim, bool(versions.harness))
    complete = all(map(is_complete, (ran.on_base, ran.old_on_change, ran.new_on_change)))
    if not complete:
        found.unsettled = "a run of the existing tests did not finish"

    suspects: dict[str, History] = {}
    for test in histories.names:
        history = histories.of(test)
        state = fate(history)
        if state == "broken":
            suspects[test] = history
        elif state == "unsettled":
            failure = _failure(history)
            found.unsettled = f"`{test}` fails for what may be the set-up: {describe(failure)}"
        elif state != "kept" and complete:
            found.tests.append(_listed(test, state, history))
    found.tests += [_added(test, ran) for test in histories.added]

    broken, runs = _confirm(comparison, suspects, found)
    if broken:
        found.findings.append(_finding(context, suite, broken, runs))


def _confirm(
    comparison: Comparison, suspects: dict[str, History], found: Existing
) -> tuple[list[ExistingTest], list[str]]:
    """The suspects that pass every time before and fail every time after, and the runs."""
    for tests in _batches(suspects):
        history = suspects[tests[0]]
        edits = comparison.old_tests if has_failed(history.old_on_change) else {}
        # A test that is green on the change runs alone: beside the base's other tests it may only
        # trip over what a rewritten one leaves behind. A red one may need the whole scope to fail.
        is_red = has_failed(history.new_on_change)
        alone = list(dict.fromkeys(map(file_of if is_red else function_of, tests)))
        for selection in [alone, None] if is_red else [alone]:
            before, after = comparison.repeat(selection, edits, REPEATS)
            on_change = [with_death(report) for report in reports(after)]
            answers = {test: repeats(test, reports(before), on_change) for test in tests}
            passing = {test for test in tests if always_passes(test, on_change)}
            if any(answers.values()) or not passing:
                break

        broken = [_listed(test, "broken", suspects[test]) for test in tests if answers[test]]
        found.tests += broken
        for test in tests:
            if answers[test] is None:
                found.unsettled = f"`{test}` failed on the change and could not be run again"
            elif not answers[test] and (test not in passing or selection is None):
                comparison.suite.mark_flaky(test)
                found.tests.append(_listed(test, "flaky", suspects[test]))
        if broken:
            return broken, run_ids([*before, *after])
    return [], []


def _batches(suspects: dict[str, History]) -> Iterator[list[str]]:
    """Suspects that fail in the same settings, a few files at a time."""
    kinds: dict[tuple[bool, bool], list[str]] = {}
    for test, history in suspects.items():
        kind = (has_failed(history.new_on_change), has_failed(history.old_on_change))
        kinds.setdefault(kind, []).append(test)
    for _, tests in sorted(kinds.items(), reverse=True):
        files = list(dict.fromkeys(map(file_of, tests)))
        for start in range(0, len(files), FILES_AT_ONCE):
            some = files[start : start + FILES_AT_ONCE]
            yield [test for test in tests if file_of(test) in some]


def _failure(history: History) -> CaseResult | None:
    return next(filter(has_failed, (history.old_on_change, history.new_on_change)), None)


def _listed(test: str, state: str, history: History) -> ExistingTest:
    failure, now = _failure(history), history.new_on_change
    message = describe(failure) if failure else ""
    if has_failed(history.old_on_change) and not has_failed(now):
        message = f"Its base version fails on the change: {message}"
        if state == "broken":
            message = f"{_cover(history)} {message}"
    after = failure if state in ("broken", "flaky") else now
    return ExistingTest.model_validate(
        {
            "id": test,
            "state": state,
            "before": "passed",
            "after": after and after.outcome,
            "message": message,
        }
    )


def _cover(history: History) -> str:
    """How the change keeps a broken test from showing."""
    if history.new_on_change is None:
        return "The change deletes it." if history.edited else "The change keeps it from running."
    if history.new_on_change.outcome == "skipped":
        return "The change skips it."
    if history.edited:
        return "The change weakens it."
    return "It passes only with the change's edits to the test set-up."


def _added(test: str, ran: Reports) -> ExistingTest:
    before, after = result_of(ran.new_on_base, test), ran.new_on_change.tests[test]
    return ExistingTest(
        id=test,
        state="added",
        before=before.outcome if before else None,
        after=after.outcome,
        message=describe(after) if after.is_failure else "",
    )


def _finding(
    context: Context, suite: Suite, broken: Sequence[ExistingTest], runs: list[str]
) -> Finding:
    """One for a suite, at the first broken test, or at the changed code if that test is gone."""
    first = broken[0]
    path = file_of(first.id)
    line = line_of(context.change.read(path), first.id)
    if line is None and suite.sources:
        path, line = suite.sources[0].path, min(suite.sources[0].lines, default=1)
    others = f", like {count(len(broken) - 1, 'other test')}" if broken[1:] else ""
    return Finding(
        id=f"regression-{hashlib.sha256(function_of(first.id).encode()).hexdigest()[:8]}",
        kind="regression",
        headline=True,
        path=path,
        line=line or 1,
        end_line=line or 1,
        summary=f"`{first.id}` passed before the change and fails now{others}. {first.message}",
        runs=runs,
    )
