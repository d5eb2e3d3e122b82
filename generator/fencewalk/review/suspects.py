"""What a model adds to the differences: whether each was meant, and a fix for one that was not."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from fencewalk.models import Question
from fencewalk.models.prompts import render
from fencewalk.record.differences import Difference, Intent, IntentVote
from fencewalk.record.gaps import Finding, OfferedTest
from fencewalk.record.inputs import Note
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.review import staging
from fencewalk.review.gaps.triage import EXPLANATION_CHARACTERS, MAX_TRIAGED
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.gate.triage import ASKS, judgement_of
from fencewalk.review.offer import recorded
from fencewalk.review.probes import fixes
from fencewalk.review.probes.proposer import Proposer
from fencewalk.review.prompting import steady
from fencewalk.review.state import Review
from fencewalk.review.suite import main_suite, suite_that_runs
from fencewalk.sandbox.interface import Edits
from fencewalk.text import count, shorten

FIX_TRIES = 2


class OpinionOnIntent(BaseModel):
    # It comes first, so that the label follows from it.
    explanation: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] = Field(
        description="One or two plain sentences, with code in backticks."
    )
    label: Intent


def judge_suspects(review: Review, findings: Sequence[Finding]) -> None:
    """The findings' differences first, then those that are only listed. It creates no finding."""
    if not review.models or not _intent(review).strip():
        return
    rows = [finding.difference for finding in findings if finding.difference]
    rows += [row for row in review.record.differences if row.sort == "listed" and row not in rows]
    rows, left_out = rows[:MAX_TRIAGED], rows[MAX_TRIAGED:]
    prompts = [render("intent", **_brief(review), difference=row) for row in rows]
    answers = review.models.ask(
        [Question("intent", prompt, OpinionOnIntent, n) for prompt in prompts for n in range(ASKS)]
    )
    for number, row in enumerate(rows):
        votes = [
            IntentVote(
                label=answer.value.label,
                explanation=shorten(answer.value.explanation, EXPLANATION_CHARACTERS),
                model=answer.model,
            )
            for answer in answers[number * ASKS : (number + 1) * ASKS]
            if answer.value
        ]
        row.judgement = judgement_of(votes)
    for finding in findings:
        judgement = finding.difference.judgement if finding.difference else None
        if judgement and judgement.verdict == "intended" and not finding.harmless:
            finding.harmless = "A model read the description as asking for it, 3 of 3."
            finding.headline = False
    if left_out and any(row.judgement for row in rows):
        text = f"No model was asked about {count(len(left_out), 'lesser difference')}."
        review.record.note(Note(topic="model", text=text))


def fix_suspects(review: Review, findings: Sequence[Finding]) -> None:
    """A fix is kept if the finding's test passes with it, and all that passed still does."""
    cases = [
        (finding, finding.test, finding.difference)
        for finding in findings
        if finding.test and finding.difference and not finding.harmless
    ][:MAX_HEADLINES]
    refused: dict[str, dict[str, str]] = {}
    for _ in range(FIX_TRIES):
        if not (review.models and cases) or review.bench.ran_out:
            break
        questions = [
            _fix_question(review, test, difference, refused.get(finding.id))
            for finding, test, difference in cases
        ]
        again = []
        for case, answer in zip(cases, review.models.ask(questions), strict=True):
            finding, test, _difference = case
            if not (answer.value and answer.value.edits):
                continue
            try:
                edits = fixes.edited_files(review.suites, answer.value.edits)
                runs = check_suspects_fix(review, finding.id, test, edits)
            except fixes.Refused as refusal:
                tried = answer.value.model_dump_json(include={"edits"}, indent=1)
                refused[finding.id] = {"edits": tried, "reason": steady(str(refusal))}
                again.append(case)
            else:
                finding.fix = fixes.fix_of(review.change, edits, answer, runs)
        cases = again
    for finding in findings:
        if finding.id in refused and not finding.fix:
            reason = refused[finding.id]["reason"]
            finding.caveat = f"{finding.caveat} A proposed fix was refused. {reason}".strip()


def check_suspects_fix(review: Review, subject: str, test: OfferedTest, edits: Edits) -> list[str]:
    """Its runs. Raises `Refused`."""
    new = recorded(suite_that_runs(review.suites, test.path), test)
    staged = replace(staging.alone(new).under(edits, "fix"), subject=subject)
    on_test = staging.run(review.bench, [replace(staged, repeat=n) for n in range(REPEATS)])
    others = fixes.must_stay_green([], review.record.claim)
    refusal, runs = fixes.check_rest(review.bench, review.suites, on_test, subject, edits, others)
    if refusal:
        raise fixes.Refused(refusal)
    return runs


def _intent(review: Review) -> str:
    return "\n\n".join(filter(None, [review.change.description, review.issue]))


def _brief(review: Review) -> dict[str, object]:
    assert review.models
    return Proposer(review.models, main_suite(review.suites), _intent(review)).brief


def _fix_question(
    review: Review, test: OfferedTest, difference: Difference, failed: dict[str, str] | None
) -> Question[fixes.Proposal]:
    before = "passes before the change" if test.pins == "existing" else "needs the change"
    outcomes = (
        f"It {before}, and fails on it. Keep what the change means to do.\n"
        f"{difference.call}\nbefore: {difference.before}\nnow: {difference.after}"
    )
    prompt = render("fix", **_brief(review), source=test.code, outcomes=outcomes, failed=failed)
    return Question("fix", prompt, fixes.Proposal)
