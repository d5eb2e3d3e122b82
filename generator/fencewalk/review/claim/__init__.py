"""The claim lens: does the change do what it says?"""

from fencewalk.record.claim import Basis, Claim
from fencewalk.review.claim.existing import check_existing_tests
from fencewalk.review.claim.given import given_test, tests_from_examples
from fencewalk.review.claim.trials import ClaimRuns, run_before_and_after
from fencewalk.review.claim.versions import Versions
from fencewalk.review.claim.writer import Writer
from fencewalk.review.context import Context
from fencewalk.review.gate.claim import Ruling, judge_claim, judge_test
from fencewalk.text import count


def check_claim(context: Context) -> None:
    context.step("Checking the claim and the existing tests")
    claim = _stated_claim(context)
    versions = Versions(context)
    writer = Writer.open(context, claim)

    # The tests are settled before anything of theirs runs on the change.
    without_test = _choose_tests(context, claim, writer)
    runs = [run_before_and_after(context, versions, test) for test in claim.tests]
    existing = check_existing_tests(context, versions, claim.text)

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
    claim.runs = [run.id for run in context.record.runs if run.purpose in ("claim", "regression")]
    context.record.claim = claim
    context.record.findings += existing.findings


def _own_tests(claim: Claim) -> str:
    """What the change's own tests show, where there is no test of the claim."""
    if telling := claim.telling_tests:
        tests = count(len(telling), "test of its own fails", "tests of its own fail")
        passes = "pass" if telling[1:] else "passes"
        return f"{tests} before the change and {passes} after it, but a change can't prove itself."
    if idle := claim.idle_tests:
        tests = count(len(idle), "test that it adds passes", "tests that it adds pass")
        return f"{tests} without the change too."
    return ""


def _stated_claim(context: Context) -> Claim:
    claim = Claim(verdict="unproven", rule="")
    if context.issue.strip():
        claim.source, claim.text = "issue", context.issue
    elif context.options.claim_test:
        claim.source = "claim_test"
    elif context.change.description.strip():
        claim.source, claim.text = "description", context.change.description
    return claim


def _choose_tests(context: Context, claim: Claim, writer: Writer | None) -> Ruling:
    """Fills in the tests and their basis, and returns the ruling for when there are none."""
    if context.options.claim_test:
        claim.basis, claim.tests = "claim_test", [given_test(context, context.options.claim_test)]
        return Ruling("unproven", "The test was not run.")
    if not claim.text or not context.suites:
        return _nothing_to_run(context, claim)

    written = writer.write() if writer else None
    basis: Basis = "model"
    tests = [written.test] if written and written.test else []
    if not (written and written.usable):
        examples, reproduced = tests_from_examples(context, claim.text)
        if reproduced or not (tests or written):
            basis, tests = "issue_example", examples
    if tests:
        claim.basis, claim.tests = basis, tests
    if written and not written.test:
        return Ruling("no_checkable_claim", f"A model found nothing to test: {written.reason}")
    return _nothing_to_run(context, claim)


def _nothing_to_run(context: Context, claim: Claim) -> Ruling:
    if not claim.text:
        return Ruling("no_checkable_claim", "No claim was given: pass --issue or --claim-test.")
    if context.change.files and not Versions(context).files("source"):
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
