"""The answer and the exit status must be true alone."""

from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.github.post import Posting
from fencewalk.record.claim import Verdict
from fencewalk.record.gaps import Dismissal, FindingKind, MutantStatus
from fencewalk.record.inputs import Note
from fencewalk.record.red import Cause, FailingTest, Red
from fencewalk.render.view import View
from tests.support import records


def made(*statuses, causes=(), settled=True, findings=(), notes=(), scope="whole", **more):
    """`findings` holds the fields of each. With no verdict, the claim was skipped."""
    record = records.bare_record()
    for status in statuses:
        records.add_mutant(record, 6, ">=", ">", status)
    for fields in findings:
        records.add_gap(record, record.mutants[-1], **fields)
    tests = [FailingTest(id=f"t.py::{n}", cause=cause) for n, cause in enumerate(causes)]
    record.red = Red(settled=settled, tests=tests)
    record.not_checked = [Note(topic=topic, text="A note.") for topic in notes]
    record.suites[0].scope = scope
    if verdict := more.pop("verdict", None):
        record.claim = records.claim_record(verdict).claim.model_copy(update={"runs": []})
    record.setup.skipped = more.pop("skipped", [] if verdict else ["claim"])
    return record.model_copy(update=more)


def with_unfinished_claim():
    record = made("caught", verdict="unproven", status="out_of_budget")
    record.claim.tests[0].after.pop()
    return record


def old(record, failing=()):
    record.suites[0].failing = list(failing)
    return record.model_copy(update={"red": None})


HEADLINE, HARMLESS = {"headline": True}, {"harmless": "It only memoises."}
OWN = Dismissal(reason="Later.", with_change=True)
SKIPPED = FailingTest(id="t.py::a", cause="environment", skipped=True)
ONE = "the tests caught 1 of 1 deliberate mistake"
# The record; its tone; the exit statuses for `claim` and `finding`; its answer.
ANSWERS = [
    (made("caught", "timeout", "invalid"), "good", 0, 0,
     "Well tested: the tests caught 2 of 2 deliberate mistakes."),
    (made("caught", scope="nearest"), "good", 0, 0,
     f"Well tested: {ONE} (only the tests nearest the change were run)."),
    (made("caught", notes=["scope"]), "good", 0, 0,
     f"Well tested: {ONE} (only some of the tests were run)."),
    (made("caught", notes=["ignored"]), "good", 0, 0,
     f"Well tested: {ONE} (some changed code is set to be ignored)."),
    (made("caught", "missed", findings=[HARMLESS]), "good", 0, 0,
     "No gap that matters: the tests caught 1 of 2 deliberate mistakes, "
     "and what was found is harmless."),
    (made("caught", "missed"), "unknown", 0, 0,
     "The tests caught 1 of 2 deliberate mistakes, and missed the rest."),
    (made("caught", "not_run"), "unknown", 0, 5, f"Partly checked: {ONE}; 1 mistake not run."),
    (made("caught", "missed_so_far"), "unknown", 0, 5,
     "Partly checked: the tests caught 1 of 2 deliberate mistakes; 1 mistake missed so far."),
    (made("caught", notes=["unmeasured"]), "unknown", 0, 0,
     f"Partly checked: {ONE}; some changed code was not measured."),
    (made("caught", causes=["already", "environment"]), "unknown", 0, 0,
     f"Partly checked: {ONE}; 2 tests fail here."),
    (old(made("caught"), ["t.py::a"]), "unknown", 0, 0,
     f"Partly checked: {ONE}; 1 test fails here."),
    (made("caught", red=Red(settled=True, tests=[SKIPPED])), "good", 0, 0, f"Well tested: {ONE}."),
    (made("caught", status="interrupted"), "unknown", 130, 130,
     f"The review was interrupted. Partly checked: {ONE}."),
    (made(), "unknown", 0, 0, "There was no changed code to try mistakes on."),
    (made(notes=["unmeasured"]), "unknown", 0, 0,
     "Could not look for gaps; some changed code was not measured."),
    (made(skipped=["gaps"], verdict="proven"), "good", 0, 0,
     "This change does what it claims. Gaps were not looked for."),
    (made("not_run", verdict="proven"), "unknown", 0, 5,
     "This change does what it claims. Could not look for gaps; 1 mistake not run."),
    (made(settled=False, status="out_of_budget"), "unknown", 5, 5,
     "Could not tell whether this change breaks a test. Could not look for gaps; time ran out."),
    (with_unfinished_claim(), "unknown", 5, 5,
     f"The review ended before it could check the claim. Partly checked: {ONE}; time ran out."),
    (made("caught", verdict="unproven", status="out_of_budget"), "unknown", 0, 5,
     f"The claim is unproven. Partly checked: {ONE}; time ran out."),
    (made("missed", findings=[HEADLINE] * 3 + [{}, HARMLESS]), "warning", 0, 1,
     "The tests leave 4 gaps in the changed code."),
    (made("missed", findings=[{}]), "warning", 0, 0,
     "The tests may leave 1 gap in the changed code."),
    (made("missed", findings=[HEADLINE | {"kind": "probe"}, HEADLINE]), "warning", 0, 1,
     "This change gets 1 case wrong, and the tests leave 1 gap in the changed code."),
    (made("missed", findings=[HEADLINE, HEADLINE | {"kind": "difference"}]), "warning", 0, 1,
     "1 call behaves differently now, perhaps by mistake, "
     "and the tests leave 1 gap in the changed code."),
    (made("caught", "missed", findings=[HARMLESS | {"dismissal": OWN}]), "good", 0, 0,
     "No gap is left open: the tests caught 1 of 2 deliberate mistakes, "
     "and what was found is dismissed (this change dismisses 1 finding itself)."),
    (records.undone_record(status="complete", not_checked=[]), "warning", 0, 1,
     "The tests leave 3 gaps in the changed code: in 1 place, this change can be undone and "
     "every test still passes, and its new test passes without it; 1 mistake missed so far."),
    (made("caught", causes=["broken", "broken"], settled=False), "bad", 1, 1,
     "This change breaks 2 tests that passed before."),
    (made(causes=["hangs", "new"]), "bad", 1, 1,
     "This change makes a test hang, and adds or rewrites a test that fails."),
    (old(made(verdict="regression")), "bad", 1, 1, "This change breaks a test that passed before."),
    (made("caught", verdict="refuted"), "bad", 1, 1, "This change does not do what it claims."),
    (records.failed_record(), "unknown", 3, 3, "This change could not be reviewed."),
]  # fmt: skip


@pytest.mark.parametrize(
    ("record", "tone", "on_claim", "on_finding", "text"), ANSWERS, ids=[row[-1] for row in ANSWERS]
)
def test_each_state_has_its_answer_and_exit_status(record, tone, on_claim, on_finding, text):
    view = View(record)
    assert (view.answer.tone, view.answer.text) == (tone, text)
    assert (view.exit_status("claim"), view.exit_status("finding")) == (on_claim, on_finding)


def one_of(kind):
    return st.sampled_from(get_args(kind))


FINDING = st.fixed_dictionaries(
    {
        "kind": one_of(FindingKind),
        "headline": st.booleans(),
        "harmless": st.sampled_from(["", "A."]),
    }
)
TROUBLES = {
    "statuses": st.lists(one_of(MutantStatus), min_size=1, max_size=3),
    "causes": st.lists(one_of(Cause), min_size=1, max_size=2),
    "settled": st.just(False),
    "findings": st.lists(FINDING, min_size=1, max_size=5),
    "notes": st.lists(one_of(Note.model_fields["topic"].annotation), min_size=1, max_size=2),
    "scope": st.sampled_from(["given", "nearest"]),
    "verdict": one_of(Verdict),
    "status": st.sampled_from(["out_of_budget", "interrupted"]),
}


@st.composite
def any_record(draw):
    """A well-tested change with a few troubles, so that no trouble hides behind another."""
    names = draw(st.lists(st.sampled_from(list(TROUBLES)), max_size=4, unique=True))
    troubles = {name: draw(TROUBLES[name]) for name in names}
    return made("caught", *troubles.pop("statuses", ()), **troubles)


seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@seeded
@given(any_record())
def test_well_tested_must_be_earned(record):
    is_earned = (
        record.status == "complete"
        and record.red.settled
        and not record.red.tests
        and not record.findings
        and not (record.claim and record.claim.verdict in ("refuted", "regression"))
        and all(note.topic != "unmeasured" for note in record.not_checked)
        and all(mutant.status in ("caught", "timeout", "invalid") for mutant in record.mutants)
    )
    answer = View(record).answer
    assert ("well tested" in answer.text.lower()) == is_earned
    if answer.tone != "bad" and record.suites[0].scope != "whole":
        assert "(only the tests" in answer.text
    assert answer.text.startswith("The review was interrupted.") == (record.status == "interrupted")


@seeded
@given(any_record())
def test_the_answer_the_exit_status_and_the_check_agree(record):
    view, conclusion = View(record), Posting(record, "a/b", 1).conclusion
    if {test.cause for test in record.red.tests} & {"broken", "hangs", "new"}:
        assert conclusion == "failure"
    never, on_claim, on_finding = map(view.exit_status, ("never", "claim", "finding"))
    if record.status == "interrupted":
        assert (never, on_claim, on_finding) == (130, 130, 130)
        assert conclusion != "success"
        return
    assert never == 0
    assert (on_claim == 1) == (conclusion == "failure")
    assert on_finding or not on_claim
    assert on_claim or record.red.settled
    assert conclusion != "success" or not on_finding


@seeded
@given(any_record())
def test_no_finding_is_hidden(record):
    view = View(record)
    counted = [finding for finding in record.findings if not finding.harmless]
    assert sorted(one.id for one in view.leading + view.others) == [f.id for f in record.findings]
    assert len(view.leading) >= min(3, len(counted))
    assert all(finding in counted for finding in view.leading)
    gaps = sum(finding.kind in ("gap", "unreached", "undone") for finding in counted)
    assert view.answer.tone == "bad" or not gaps or f"leave {gaps} gap" in view.answer.text
