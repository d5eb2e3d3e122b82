"""The claim lens: does the change do what it says?"""

from fencewalk.record.claim import Basis, Claim
from fencewalk.review.claim.blind_test import Writer
from fencewalk.review.claim.existing import check_existing_tests
from fencewalk.review.claim.trials import (
    ClaimRuns,
    given_test,
    run_before_and_after,
    tests_from_examples,
)
from fencewalk.review.gate.claim import Ruling, judge_claim, judge_test
from fencewalk.review.state import Review
from fencewalk.review.suite import Versions
from fencewalk.text import count


def check_claim(review: Review) -> None:
    review.bench.progress.step("Checking the claim and the existing tests")
    claim = _stated_claim(review)
    bench, suites = review.bench, review.suites
    versions = suites[0].versions if suites else Versions(review.change)
    writer = _open_writer(review, claim, versions)

    # The tests are settled before anything of theirs runs on the change.
    without_test = _choose_tests(review, claim, writer) or _nothing_to_run(claim, versions)
    runs = [run_before_and_after(bench, suites, test) for test in claim.tests]
    existing = check_existing_tests(bench, suites, review.record, claim.text)

    if writer and claim.basis == "model" and not existing.broken:
        _second_opinion(writer, runs)
    ruling = judge_claim(
        [one.evidence(claim.basis) for one in runs],
        without_test=without_test,
        broken=existing.broken,
        unsettled=existing.unsettled,
    )

    claim.verdict, claim.rule = ruling.verdict, ruling.rule
    claim.existing_tests = existing.tests
    if ruling is without_test and versions.files("source"):
        claim.rule = f"{_own_tests(claim)} {ruling.rule}".strip()
    claim.harness_changes = versions.harness
    claim.runs = [run.id for run in review.record.runs if run.purpose in ("claim", "regression")]
    review.record.claim = claim
    review.record.findings += existing.findings


def _open_writer(review: Review, claim: Claim, versions: Versions) -> Writer | None:
    has_work = review.suites and (claim.source == "issue" or versions.files("source"))
    if review.models and has_work and review.options.may_invent_inputs:
        return Writer(review.bench, review.suites, review.models, claim, review.cache)
    return None


def _own_tests(claim: Claim) -> str:
    """What the change's own tests show, where there is no test of the claim."""
    if telling := claim.telling_tests:
        tests = count(len(telling), "test of its own fails", "tests of its own fail")
        passes = "pass" if telling[1:] else "passes"
        return f"{tests} before the change and {passes} after it, but a change can't prove itself."
    if idle := claim.idle_tests:
        tests = count(len(idle), "new test passes", "new tests pass")
        return f"Its {tests} without it."
    return ""


def _stated_claim(review: Review) -> Claim:
    claim = Claim(verdict="unproven", rule="")
    if review.issue.strip():
        claim.source, claim.text = "issue", review.issue
    elif review.options.claim_test:
        claim.source = "claim_test"
    elif review.change.description.strip():
        claim.source, claim.text = "description", review.change.description
    return claim


def _choose_tests(review: Review, claim: Claim, writer: Writer | None) -> Ruling | None:
    """Fills in the tests and their basis. It may know why there are none, and returns that."""
    if review.options.claim_test:
        claim.basis, claim.tests = (
            "claim_test",
            [given_test(review.change, review.suites, review.options.claim_test)],
        )
        return Ruling("unproven", "The test was not run.")
    if not claim.text or not review.suites:
        return None

    written = writer.write() if writer else None
    basis: Basis = "model"
    tests = [written.test] if written and written.test else []
    if not (written and written.usable):
        examples, reproduced = tests_from_examples(
            review.bench, review.suites, claim.text, review.record.note
        )
        if reproduced or not (tests or written):
            basis, tests = "issue_example", examples
    if tests:
        claim.basis, claim.tests = basis, tests
    if written and not written.test:
        return Ruling("no_checkable_claim", f"A model found nothing to test: {written.reason}")
    return None


def _nothing_to_run(claim: Claim, versions: Versions) -> Ruling:
    if not claim.text:
        return Ruling("no_checkable_claim", "No claim was given: pass --issue or --claim-test.")
    if versions.base and not versions.files("source"):
        return Ruling("no_checkable_claim", "The change edits no source code.")
    if claim.source == "issue":
        rule = "The issue has no example to run, and no model wrote a test: pass --claim-test."
        return Ruling("unproven", rule)
    rule = "The change's description has no example to run: pass --issue or --claim-test."
    return Ruling("no_checkable_claim", rule)


def _second_opinion(writer: Writer, runs: list[ClaimRuns]) -> None:
    """Before a model's test refutes a change, any doubt about the test is heard."""
    for one in runs:
        if judge_test(one.evidence("model")).verdict == "refuted":
            one.test.doubt = writer.doubt_about(one.test)
