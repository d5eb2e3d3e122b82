"""Three separate opinions on each of the best gaps. They rank a finding, or quieten it."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from fencewalk.models import Models, Question
from fencewalk.models.prompts import render
from fencewalk.record.gaps import TriageLabel, Vote
from fencewalk.record.inputs import AddNote, Note
from fencewalk.review.gaps.material import gather
from fencewalk.review.gate.triage import ASKS, agreement, harmlessness
from fencewalk.review.mutant import Gap
from fencewalk.review.scrub import Scrubber
from fencewalk.text import count, shorten

MAX_TRIAGED = 6
EXPLANATION_CHARACTERS = 900


class Opinion(BaseModel):
    # It comes first, so that the label follows from it.
    explanation: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] = Field(
        description="Two or three plain sentences, with code in backticks."
    )
    label: TriageLabel


class OpinionOnWitnessed(Opinion):
    label: Literal["dead_code", "safety", "behaviour"]


def triage_gaps(models: Models, gaps: Sequence[Gap], scrubber: Scrubber, note: AddNote) -> None:
    """`gaps` come best first."""
    gaps, left_out = gaps[:MAX_TRIAGED], gaps[MAX_TRIAGED:]
    answers = models.ask([ask for gap in gaps for ask in _questions(gap, scrubber)])
    for number, gap in enumerate(gaps):
        votes = [
            Vote(
                label=answer.value.label,
                explanation=shorten(answer.value.explanation, EXPLANATION_CHARACTERS),
                model=answer.model,
            )
            for answer in answers[number * ASKS : (number + 1) * ASKS]
            if answer.value
        ]
        gap.finding.triage = agreement(votes, witnessed=_is_witnessed(gap))
        gap.finding.harmless = harmlessness(gap.finding)
    if left_out and any(gap.finding.triage for gap in gaps):
        text = f"No model was asked about {count(len(left_out), 'lesser gap')}."
        note(Note(topic="model", text=text))


def _questions(gap: Gap, scrubber: Scrubber) -> list[Question[Opinion]]:
    witnessed = _is_witnessed(gap)
    prompt = render("triage", gap=gather(gap, scrubber), witnessed=witnessed)
    reply = OpinionOnWitnessed if witnessed else Opinion
    return [Question("triage", prompt, reply, repeat) for repeat in range(ASKS)]


def _is_witnessed(gap: Gap) -> bool:
    return bool(gap.finding.witness or gap.finding.test)
