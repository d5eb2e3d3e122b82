"""What the change does to the project's own tests, which run in their base versions too."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from fencewalk.change.change import Change
from fencewalk.languages.bodies import Bodies, is_announced, line_of
from fencewalk.record import Record
from fencewalk.record.base import file_of, function_of
from fencewalk.record.claim import ExistingTest, State
from fencewalk.record.gaps import Finding
from fencewalk.record.inputs import Note
from fencewalk.record.red import FailingTest
from fencewalk.record.runs import Outcome, TestResult
from fencewalk.review.bench import Bench, reports, run_ids
from fencewalk.review.comparison import Comparison, Reports, with_death
from fencewalk.review.gate.existing import History, always_passes, fate, repeats
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.gate.outcomes import describe, has_failed, has_passed, is_complete, result_of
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


def check_existing_tests(
    bench: Bench, suites: Sequence[Suite], record: Record, claim: str
) -> Existing:
    """It reads `record.red` for the tests that fail on the change as it stands."""
    found = Existing()
    for suite in suites:
        if not suite.baseline.timed_out:
            _check_suite(bench, suite, claim, found)
    red = record.red
    if not (red and red.settled):
        found.unsettled = "a run of the existing tests did not finish"
    for test in red.tests if red else []:
        _take_from_red(test, found)
    # Nested projects may run the same test. The entry that knows most about it stays.
    by_id = {test.id: test for test in sorted(found.tests, key=lambda test: bool(test.before))}
    found.tests = sorted(
        by_id.values(), key=lambda test: (_ORDER.index(test.state), not test.is_telling)
    )
    if unlisted := found.tests[MAX_LISTED:]:
        text = f"The claim's receipt leaves out {count(len(unlisted), 'more changed test')}."
        record.note(Note(topic="tests", text=text))
        del found.tests[MAX_LISTED:]
    if found.unsettled and not found.broken:
        text = f"A regression is not ruled out: {found.unsettled}."
        record.note(Note(topic="tests", text=text))
    for test in red.tests if red else []:
        if test.cause == "new":
            found.unsettled = f"`{test.id}`, which the change adds or rewrites, fails"
        elif test.cause == "environment" and not test.skipped:
            found.unsettled = found.unsettled or f"`{test.id}` can't pass in the sandbox"
    return found


def _take_from_red(test: FailingTest, found: Existing) -> None:
    if test.cause in ("broken", "hangs", "flaky"):
        state: State = "flaky" if test.cause == "flaky" else "broken"
        found.tests = [one for one in found.tests if one.id != test.id]
        before: Outcome | None = None if test.cause == "flaky" else "passed"
        listed = ExistingTest(
            id=test.id, state=state, before=before, after="failed", message=test.message
        )
        found.tests.append(listed)


def _check_suite(bench: Bench, suite: Suite, claim: str, found: Existing) -> None:
    bodies = Bodies(suite.change)
    comparison = Comparison(bench, suite)
    ran = comparison.run({file_of(test) for test in suite.baseline.tests if bodies.is_edited(test)})
    histories = Histories(suite.change, bodies, ran, claim, bool(suite.versions.harness))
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
            failure = history.old_on_change
            found.unsettled = f"`{test}` fails for what may be the set-up: {describe(failure)}"
        elif state != "kept" and complete:
            found.tests.append(_listed(test, state, history, old_ran=ran.old_ran))
    found.tests += [_own(test, "added", ran) for test in histories.added]
    found.tests += [_own(test, "rewritten", ran) for test in histories.mended]

    broken, runs = _confirm(comparison, suspects, found)
    if broken:
        found.findings.append(_finding(suite, broken, runs))


def _confirm(
    comparison: Comparison, suspects: dict[str, History], found: Existing
) -> tuple[list[ExistingTest], list[str]]:
    """The suspects that pass every time before and fail every time after, and the runs."""
    for tests in _batches(suspects):
        # Alone: beside the base's other tests, one may only trip over what another leaves behind.
        before, after = comparison.repeat(list(dict.fromkeys(map(function_of, tests))), REPEATS)
        on_change = [with_death(report) for report in reports(after)]
        answers = {test: repeats(test, reports(before), on_change) for test in tests}
        broken = [_listed(test, "broken", suspects[test]) for test in tests if answers[test]]
        found.tests += broken
        for test in tests:
            if answers[test] is None:
                found.unsettled = f"`{test}` failed on the change and could not be run again"
            elif not answers[test] and not always_passes(test, on_change):
                comparison.suite.flaky.add(test)
                found.tests.append(_listed(test, "flaky", suspects[test]))
        if broken:
            return broken, run_ids([*before, *after])
    return [], []


def _batches(suspects: Collection[str]) -> Iterator[list[str]]:
    files = list(dict.fromkeys(map(file_of, suspects)))
    for start in range(0, len(files), FILES_AT_ONCE):
        some = files[start : start + FILES_AT_ONCE]
        yield [test for test in suspects if file_of(test) in some]


def _listed(test: str, state: State, history: History, *, old_ran: bool = True) -> ExistingTest:
    old, now = history.old_on_change, history.new_on_change
    message = describe(now) if has_failed(now) else ""
    if has_failed(old) and not has_failed(now):
        message = f"Its base version fails on the change: {describe(old)}"
        if state == "broken":
            message = f"{_cover(history)} {message}"
    return ExistingTest(
        id=test,
        state=state,
        before=_outcome(history.new_on_base) if state == "rewritten" else "passed",
        after=_outcome(old if state in ("broken", "flaky") else now),
        earlier=_outcome(old) if old_ran else None,
        message=message,
    )


def _outcome(result: TestResult | None) -> Outcome | None:
    return result.outcome if result else None


def _cover(history: History) -> str:
    """How the change keeps a broken test from showing."""
    if history.new_on_change is None:
        return "The change deletes it." if history.edited else "The change keeps it from running."
    if history.new_on_change.outcome == "skipped":
        return "The change skips it."
    if history.edited:
        return "The change weakens it."
    return "It passes only with the change's edits to the test set-up."


def _own(test: str, state: State, ran: Reports) -> ExistingTest:
    after = ran.new_on_change.tests[test]
    has_earlier = state == "rewritten" and ran.old_ran
    return ExistingTest(
        id=test,
        state=state,
        before=_outcome(result_of(ran.new_on_base, test)),
        after=after.outcome,
        earlier=_outcome(result_of(ran.old_on_change, test)) if has_earlier else None,
        message=describe(after) if after.is_failure else "",
    )


def _finding(suite: Suite, broken: Sequence[ExistingTest], runs: list[str]) -> Finding:
    """One for a suite, at the first broken test, or where that stood."""
    first = broken[0]
    path = file_of(first.id)
    line = line_of(suite.change.read(path), first.id) or _place_of_deleted(suite.change, first.id)
    if not suite.change.has_file(path) and suite.sources:
        file = max(suite.sources, key=lambda one: len(one.lines))
        path, line = file.path, min(file.lines, default=1)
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


def _place_of_deleted(change: Change, test: str) -> int | None:
    """The line of its file that now stands there."""
    before, after = change.read_base(file_of(test)), change.read(file_of(test))
    if not (before and after and (line := line_of(before, test))):
        return None
    old, new = before.splitlines(), after.splitlines()
    edits = SequenceMatcher(None, old, new).get_opcodes()
    return next(min(first + 1, len(new)) for _, _, end, first, _ in edits if line <= end)


class Histories:
    def __init__(
        self, change: Change, bodies: Bodies, reports: Reports, claim: str, harness_changed: bool
    ) -> None:
        self._bodies = bodies
        self._reports = reports
        self._claim = claim
        self._harness_changed = harness_changed
        known = {*reports.on_base.tests, *reports.old_on_change.tests}
        changed = change.to_base()
        self._arrivals = [
            test
            for test in reports.new_on_change.tests
            if file_of(test) in changed and (test not in known or changed[file_of(test)] is None)
        ]
        arrivals = set(self._arrivals)
        self._pinning = [
            test
            for test in reports.new_on_change.passed
            if has_failed(result_of(reports.new_on_base, test))
            and (test in arrivals or bodies.is_edited(test))
        ]
        # What each test of the base is called on the change.
        self.names = {
            test: self._new_name(test)
            for test in reports.on_base.passed
            if changed.get(file_of(test), b"") is not None
        }
        moved = set(self.names.values())
        self.added = [test for test in self._arrivals if test not in moved]
        # Rewritten tests with no history to follow, as they did not pass on the base.
        self.mended = [
            test
            for test in reports.new_on_change.tests
            if test not in moved and test not in arrivals and bodies.is_edited(test)
        ]

    def of(self, test: str) -> History:
        reports, name = self._reports, self.names[test]
        old, new = self._bodies.old(test), self._bodies.new(name)
        new_on_change = result_of(reports.new_on_change, name)
        if not new.lines and old.lines and name not in reports.new_on_change.tests:
            new_on_change = None  # It is gone, whatever else fails to load.
        old_on_change = result_of(reports.old_on_change, test)
        suspect = has_failed(old_on_change)
        return History(
            old_on_change=old_on_change,
            new_on_change=new_on_change,
            new_on_base=result_of(reports.new_on_base, name),
            edited=old != new,
            keeps_its_checks=suspect and new.keeps_checks_of(old),
            replaced=suspect and self._is_replaced(test, has_passed(new_on_change)),
            announced=suspect and is_announced(self._claim, test, reports.new_on_change.tests),
            harness_changed=self._harness_changed,
        )

    def _new_name(self, test: str) -> str:
        if test in self._reports.new_on_change.tests:
            return test
        body, cases = self._bodies.old(test), test.removeprefix(function_of(test))
        same_cases = [other for other in self._arrivals if other == function_of(other) + cases]
        same_text = (
            other for other in same_cases if body.lines and self._bodies.new(other) == body
        )
        same_name = (other for other in same_cases if _leaf(other) == _leaf(test))
        return next(same_text, None) or next(same_name, test)

    def _is_replaced(self, test: str, still_there: bool) -> bool:
        """A case whose parameters were edited has a new id, in the same function."""
        old, function = self._bodies.old(test), function_of(test)
        return any(
            not still_there if other == function else self._bodies.new(other).takes_over_from(old)
            for other in set(map(function_of, self._pinning))
        )


def _leaf(test: str) -> str:
    return re.split(r"::| > ", test)[-1]
