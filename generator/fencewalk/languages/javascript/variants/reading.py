"""What `guest/lab.cjs` reports. The project's code can write there too."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from fencewalk.languages.variants import Sight

_OURS = re.compile(rb'^\{"event":"(?:script|ready|spent)".*', re.MULTILINE)


class Throw(BaseModel):
    name: str
    message: str = ""
    is_check: bool = False
    # The innermost frame in the repository, with its line as the file was in that job.
    place: tuple[str, int] | None = None
    # The index of the script's statement.
    step: int = 0


class Mutated(BaseModel):
    mutation: int
    thrown: Throw | None = None
    # It ended as the plain run did, and `seen` holds only what differs.
    is_alike: bool
    seen: list[tuple[str, Sight]]


class Ran(BaseModel):
    event: Literal["script"]
    id: int
    seen: list[tuple[str, Sight]]
    thrown: Throw | None = None
    seconds: float
    markers: list[int]
    branches: list[int]
    kinds: list[str]
    # A marker, and the two sides.
    compared: list[tuple[int, str | int | float, str | int | float]]
    received: list[str | float]
    infected: list[int]
    # By its code, how each hole is spelled.
    holes: dict[str, str | None]
    # The same for the arguments that were computed.
    given: dict[str, str] = {}
    # The subject was a promise, and what it gave was looked at.
    is_promise: bool = False
    owners: list[tuple[str, str]]
    changes: list[Mutated]


class Time(BaseModel):
    """A process's processor time so far: before a seed's scripts, or after."""

    event: Literal["ready", "spent"]
    process: int
    seconds: Annotated[float, Field(allow_inf_nan=False)]


_EVENT: TypeAdapter[Ran | Time] = TypeAdapter(Annotated[Ran | Time, Field(discriminator="event")])


def read_lab(report: bytes) -> list[Ran | Time]:
    events = []
    for line in _OURS.findall(report):
        try:
            events.append(_EVENT.validate_json(line))
        except ValidationError:
            continue  # Half a line, or a string with half a character, which no file could hold.
    return events
