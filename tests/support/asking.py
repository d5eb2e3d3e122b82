"""Small questions, for tests of the model layer."""

from pydantic import BaseModel

from fencewalk.cache import Cache
from fencewalk.models import Question, open_models
from fencewalk.record import Record


class Number(BaseModel):
    number: int


def question(prompt="How many?", role="triage", repeat=0):
    return Question(role, prompt, Number, repeat)


def ask(*questions, cache=None, **options):
    """The numbers that a fresh review gets, None for a failed call, and its record."""
    record = Record(id="review", title="", created="")
    answers = open_models(record, cache=Cache(cache), **options).ask(questions or [question()])
    return [answer.value and answer.value.number for answer in answers], record
