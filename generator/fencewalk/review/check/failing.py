"""Checks a finding whose evidence is a failing test: a red one, a probe's or a difference's."""

from dataclasses import replace

from fencewalk.languages.interface import Selection
from fencewalk.record.base import file_of
from fencewalk.record.gaps import Finding
from fencewalk.review.bench import WRITTEN_TEST_SECONDS, Trial, reports
from fencewalk.review.check.since import Since
from fencewalk.review.gate.check import REVIEW_AGAIN, Verdict, on_red, out_of_time
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.state import Review
from fencewalk.review.suite import suite_that_runs
from fencewalk.sandbox.interface import Edits


def check_failing(review: Review, since: Since, finding: Finding) -> Verdict:
    tests, edits = _evidence(since, finding)
    files = sorted({file_of(test) for test in tests})
    if not edits and (gone := [one for one in files if not review.change.has_file(one)]):
        if since.then(gone[0]) is not None:
            why = f"{gone[0]} is gone."
            return Verdict(finding.id, "weakened", why, f"Put it back. {REVIEW_AGAIN}")
        why = "The tests got stuck outside any test file."
        return Verdict(finding.id, "unsettled", why, "Run `fencewalk review` again.")
    suite = suite_that_runs(review.suites, files[0])
    limit = max(suite.timeout, WRITTEN_TEST_SECONDS)
    review.bench.progress.step("Running the tests that failed")
    trial = Trial(suite, "gate", Selection(tuple(files), has_written_test=bool(edits)), edits)
    ran = review.bench.run([replace(trial, repeat=n, timeout=limit) for n in range(REPEATS)])
    if any(one.result.cut_short for one in ran):
        return out_of_time(finding.id)
    verdict = on_red(finding.id, tests, reports(ran))
    if edits and verdict.state == "fails":
        advice = "Mend the code. If it is meant to behave so, dismiss the finding and say why."
        return replace(verdict, advice=advice)
    for test in tests if verdict.state == "fixed" and not edits else ():
        then, now = since.bodies(test)
        if not now.keeps_checks_of(then):
            why = f"`{test}` passes, but no longer checks what it did."
            advice = f"Put its checks back, and mend the code. {REVIEW_AGAIN}"
            return Verdict(finding.id, "weakened", why, advice, test)
    return verdict


def _evidence(since: Since, finding: Finding) -> tuple[list[str], Edits]:
    """The tests that must pass. A written one runs as it was recorded, applied or not."""
    record = since.record
    if test := finding.test:
        return [test.id], {test.path: since.patched(test.path, test.patch)}
    for probe in record.board.probes if record.board else []:
        if probe.id == finding.probe:
            return [probe.path], {probe.path: probe.source.encode(errors="replace")}
    red = [test.id for test in record.red.failing] if record.red else []
    own = [test for test in red if file_of(test) == finding.path or f"`{test}`" in finding.summary]
    return own or [finding.path], {}
