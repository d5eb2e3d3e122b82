"""Checks a finding whose evidence is a failing test: a red one, a probe's or a difference's."""

from dataclasses import dataclass, replace

from fencewalk.languages.interface import Selection
from fencewalk.record.base import file_of
from fencewalk.record.gaps import Finding
from fencewalk.review.bench import WRITTEN_TEST_SECONDS, Trial, reports
from fencewalk.review.check.since import Since
from fencewalk.review.gate.check import REVIEW_AGAIN, Verdict, on_mend, on_red, out_of_time
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.state import Review
from fencewalk.review.suite import suite_for, suite_that_runs
from fencewalk.sandbox.interface import Edits

_MEND_OR_DISMISS = (
    "This is the test as the review wrote it. Mend the code. "
    "If it is meant to behave so, dismiss the finding and say why."
)
_MEND_OR_REWRITE = (
    "This is the test as the base has it. Mend the code. If it is meant to behave so, keep the "
    "test and make it expect that, then run `fencewalk review` again."
)


@dataclass(frozen=True)
class _Evidence:
    """The tests that must pass."""

    tests: list[str]
    # What brings in a test that need not be in the working tree, and what to do while it fails.
    edits: Edits | None = None
    advice: str = ""


def check_failing(review: Review, since: Since, finding: Finding) -> Verdict:
    evidence = _evidence(review, since, finding)
    if evidence.edits is not None:
        selection = Selection(tuple(evidence.tests), has_written_test=True)
        verdict = _run(review, finding, evidence, selection)
        if verdict.state == "fixed" and (finding.test or finding.probe):
            return _with_other_tests(review, since, finding, verdict)
        return replace(verdict, advice=evidence.advice) if verdict.state == "fails" else verdict
    files = sorted({file_of(test) for test in evidence.tests})
    if gone := [one for one in files if not review.change.has_file(one)]:
        if since.then(gone[0]) is not None:
            why = f"{gone[0]} is gone."
            return Verdict(finding.id, "weakened", why, f"Put it back. {REVIEW_AGAIN}")
        why = "The tests got stuck outside any test file."
        return Verdict(finding.id, "unsettled", why, "Run `fencewalk review` again.")
    verdict = _run(review, finding, evidence, Selection(tuple(files)))
    for test in evidence.tests if verdict.state == "fixed" else ():
        then, now = since.bodies(test)
        if not now.keeps_checks_of(then):
            why = f"`{test}` passes, but no longer checks what it did."
            advice = f"Put its checks back, and mend the code. {REVIEW_AGAIN}"
            return Verdict(finding.id, "weakened", why, advice, test)
    return verdict


def _run(review: Review, finding: Finding, evidence: _Evidence, selection: Selection) -> Verdict:
    """Only a pass needs repeating."""
    suite = suite_that_runs(review.suites, file_of(evidence.tests[0]))
    limit = max(suite.timeout, WRITTEN_TEST_SECONDS)
    trial = Trial(suite, "gate", selection, evidence.edits or {}, timeout=limit)
    review.bench.progress.step("Running the tests that failed")
    ran = review.bench.run([trial])
    if on_red(finding.id, evidence.tests, reports(ran)).state == "fixed":
        ran += review.bench.run([replace(trial, repeat=number) for number in range(1, REPEATS)])
    if any(one.result.cut_short for one in ran):
        return out_of_time(finding.id)
    return on_red(finding.id, evidence.tests, reports(ran))


def _with_other_tests(review: Review, since: Since, finding: Finding, fixed: Verdict) -> Verdict:
    """Taking the change back would pass a written test too, so the review's tests must hold."""
    suite, known = suite_that_runs(review.suites, file_of(fixed.test)), since.unreliable()
    scope = since.scope(set(suite.runner.nearest_tests([finding.path])))
    scope = replace(scope, stop_at_first_failure=True, unreliable=tuple(sorted(known)))
    limit = max(suite.timeout, WRITTEN_TEST_SECONDS)
    review.bench.progress.step("Running the review's tests on the mended code")
    trial = Trial(suite, "gate", scope, since.undone("test", "harness"), timeout=limit)
    [ran] = review.bench.run([trial])
    return out_of_time(finding.id) if ran.result.cut_short else on_mend(fixed, ran.report, known)


def _evidence(review: Review, since: Since, finding: Finding) -> _Evidence:
    """A written test runs as it was recorded, applied or not."""
    record = since.record
    if test := finding.test:
        edits = {test.path: since.patched(test.path, test.patch)}
        return _Evidence([test.id], edits, _MEND_OR_DISMISS)
    for probe in record.board.probes if record.board else []:
        if probe.id == finding.probe:
            edits = {probe.path: probe.source.encode(errors="replace")}
            return _Evidence([probe.path], edits, _MEND_OR_DISMISS)
    red = [test.id for test in record.red.failing] if record.red else []
    if own := [one for one in red if file_of(one) == finding.path or f"`{one}`" in finding.summary]:
        return _Evidence(own)
    existing = record.claim.existing_tests if record.claim else []
    broken = [one.id for one in existing if one.state == "broken" and one.id not in red]
    if named := [one for one in broken if f"`{one}`" in finding.summary]:
        # The change hides these: it deletes, skips or weakens them, or edits their set-up.
        suite = suite_that_runs(review.suites, file_of(named[0]))
        own = [one for one in broken if suite_for(review.suites, file_of(one)) is suite]
        return _Evidence(own, suite.versions.old_tests(), _MEND_OR_REWRITE)
    return _Evidence([finding.path])
