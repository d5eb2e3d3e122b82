"""What a search job reports. The project's code ran in that job, so every line is checked."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from fencewalk.languages.python.witness.guest.script import Frame
from fencewalk.languages.python.witness.guest.syntax import parse, parses
from fencewalk.sandbox.interface import Result


def _check_code(code: str) -> str:
    if not parses(code) or not parse(code).tree.body:
        raise ValueError("not Python that this interpreter can read")
    return code


Code = Annotated[str, AfterValidator(_check_code)]


class Steps(BaseModel):
    frame: Frame
    steps: list[Code]
    technique: str
    phrase: str


class Found(BaseModel):
    """A `Proof` of the guest's, with the version that it tells from the change."""

    rival: str
    score: float
    is_existing: bool
    script: Steps
    subject: Code
    ours: str
    theirs: str
    test: Steps


class Searched(BaseModel):
    rival: str
    tried: int
    inputs: int
    spread: int
    hangs: int
    cut_short: bool


class Event(BaseModel):
    witness: Found | None = None
    searched: Searched | None = None


def read_events(results: Sequence[Result]) -> Iterator[Event]:
    for result in results:
        for line in result.report.splitlines():
            try:
                yield Event.model_validate_json(line)
            except ValidationError:
                continue
