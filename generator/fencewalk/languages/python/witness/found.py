"""What a search job reports. The project's code ran in that job, so every line is checked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from fencewalk.languages.python.witness.guest.script import Frame
from fencewalk.languages.python.witness.guest.syntax import parse, parses
from fencewalk.sandbox.interface import JobResult


def _check_code(code: str) -> str:
    if not parses(code) or not parse(code).tree.body:
        raise ValueError("not Python")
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
    # Some of the search in its job threw or died, so what it did not see may still be there.
    crashed: bool = False


class Event(BaseModel):
    witness: Found | None = None
    searched: Searched | None = None
    crashed: bool = False


def read_events(results: Sequence[JobResult]) -> Iterator[Event]:
    for result in results:
        events = []
        for line in result.report.splitlines():
            with suppress(ValidationError):
                events.append(Event.model_validate_json(line))
        crashed = bool(result.exit_code) or any(event.crashed for event in events)
        for event in events:
            if event.searched:
                event.searched.crashed = crashed
                event.searched.cut_short |= result.exit_code is None and not event.searched.spread
        yield from events
        if crashed:
            yield Event(crashed=True)
