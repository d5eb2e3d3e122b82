"""Running a test of the claim, before the change and after it."""

from collections.abc import Sequence
from dataclasses import dataclass

from fencewalk.errors import CannotReview
from fencewalk.languages.interface import Selection
from fencewalk.record.claim import Basis, ClaimTest
from fencewalk.record.runs import Purpose, Report, Tree
from fencewalk.review.bench import Ran, Trial
from fencewalk.review.claim.versions import Versions, suite_for
from fencewalk.review.context import Context
from fencewalk.review.gate.claim import Evidence, judge_test
from fencewalk.review.gate.offer import REPEATS
from fencewalk.sandbox.interface import Edits

# A written test may do far more than the suite does, so the suite's limit is too tight for it.
MIN_TIMEOUT = 60


@dataclass(frozen=True)
class ClaimRuns:
    test: ClaimTest
    before: list[Report]
    after: list[Report]
    unswayed: list[Report]

    def evidence(self, basis: Basis | None) -> Evidence:
        faithful = basis == "claim_test"
        return Evidence(
            self.before, self.after, self.unswayed, self.test.exception, self.test.doubt, faithful
        )


@dataclass(frozen=True)
class WrittenFile:
    """A test file that is no part of the project."""

    context: Context
    purpose: Purpose
    path: str
    source: str
    subject: str | None = None

    def trials(self, tree: Tree, edits: Edits, repeats: Sequence[int] = (0,)) -> list[Trial]:
        suite = suite_for(self.context.suites, self.path)
        if suite is None:
            raise CannotReview(f"No test runner here can run {self.path}. Install the project.")
        edits = {**edits, self.path: self.source.encode(errors="replace")}
        selection, subject = Selection((self.path,)), self.subject or self.path
        timeout = max(suite.timeout, MIN_TIMEOUT)
        return [
            Trial(suite, self.purpose, selection, edits, tree, subject, repeat, timeout)
            for repeat in repeats
        ]


def reports(ran: Sequence[Ran]) -> list[Report]:
    return [one.report for one in ran]


def run_ids(ran: Sequence[Ran]) -> list[str]:
    """A run that never started has no row to point at."""
    return [one.run.id for one in ran if one.result.duration or not one.result.cut_short]


def run_on_base(context: Context, test: ClaimTest, times: int = 1) -> list[Report]:
    file = WrittenFile(context, "claim", test.path, test.source)
    return reports(context.bench.run(file.trials("base", context.change.to_base(), range(times))))


def run_before_and_after(context: Context, versions: Versions, test: ClaimTest) -> ClaimRuns:
    file = WrittenFile(context, "claim", test.path, test.source)

    def run(times: int) -> tuple[list[Ran], list[Ran]]:
        before = file.trials("base", versions.base, range(times))
        # Numbered on, so that even an empty change gets runs of its own.
        after = file.trials("head", {}, range(REPEATS, REPEATS + times))
        ran = context.bench.run([*before, *after])
        return ran[:times], ran[times:]

    before, after = run(1)
    if not any(report.timed_out for report in reports([*before, *after])):
        before, after = run(REPEATS)
    test.before, test.after = run_ids(before), run_ids(after)
    runs = ClaimRuns(test, reports(before), reports(after), [])

    setup = dict(versions.old_setup(test.source))
    setup.pop(test.path, None)
    if setup and judge_test(runs.evidence("claim_test")).verdict != "unproven":
        subject = f"{test.path}, with the base's test set-up"
        unswayed = WrittenFile(context, "claim", test.path, test.source, subject)
        trials = unswayed.trials("head", setup, range(2 * REPEATS, 3 * REPEATS))
        runs.unswayed.extend(reports(context.bench.run(trials)))
    return runs
