"""The yardstick for the claim lens: a model that reads the issue and the diff, and runs nothing."""

from pydantic import BaseModel, Field

from fencewalk.models import Question
from fencewalk.models.prompts import render
from fencewalk.models.questions import parse_reply
from fencewalk.record import Record

ROLE = "read_diff"
MAX_CHARACTERS = 40_000


class Reading(BaseModel):
    reason: str = Field(description="One or two sentences.")
    fixed: bool = Field(description="Whether the diff resolves the issue.")


def reader_question(issue: str, diff: str) -> Question[Reading]:
    return Question("read_diff", render(ROLE, issue=_cut(issue), diff=_cut(diff)), Reading)


def reading_in(record: Record) -> str:
    for call in record.model_calls:
        if call.role == ROLE and not call.error:
            return "fixed" if parse_reply(call.reply, Reading).fixed else "not_fixed"
    return "no_answer"


def _cut(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}\n[...]"
