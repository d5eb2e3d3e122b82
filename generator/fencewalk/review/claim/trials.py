"""Running a test of the claim, before the change and after it."""

import posixpath
from dataclasses import dataclass

from fencewalk.record.claim import Basis, ClaimTest
from fencewalk.record.runs import Report
from fencewalk.review.bench import Ran, reports, run_ids
from fencewalk.review.claim.versions import Versions
from fencewalk.review.context import Context
from fencewalk.review.gate.claim import Evidence, judge_test
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.written import WrittenFile


@dataclass(frozen=True)
class ClaimRuns:
    test: ClaimTest
    before: list[Report]
    after: list[Report]
    unswayed: list[Report]
    new_files: list[str]

    def evidence(self, basis: Basis | None) -> Evidence:
        return Evidence(
            self.before,
            self.after,
            self.unswayed,
            self.test.exception,
            self.test.doubt,
            faithful=basis == "claim_test",
            new_files=self.new_files,
        )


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
    new_files = [posixpath.basename(path) for path, data in versions.base.items() if data is None]
    runs = ClaimRuns(test, reports(before), reports(after), [], new_files)

    setup = dict(versions.old_setup(test.source))
    setup.pop(test.path, None)
    if setup and judge_test(runs.evidence("claim_test")).verdict != "unproven":
        subject = f"{test.path}, with the base's test set-up"
        unswayed = WrittenFile(context, "claim", test.path, test.source, subject)
        trials = unswayed.trials("head", setup, range(2 * REPEATS, 3 * REPEATS))
        runs.unswayed.extend(reports(context.bench.run(trials)))
    return runs
