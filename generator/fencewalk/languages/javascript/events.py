"""What the guest scripts write to the report. The project's code can write there too."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

# JavaScript strings may hold half a character. JSON.stringify escapes only those.
_LONE_SURROGATE = re.compile(rb"\\\\|\\ud[89a-f][0-9a-f]{2}")


class Thrown(BaseModel):
    type: str = ""
    message: str = ""
    # It signals a check that did not hold.
    check: bool = False
    # The repository's files on its stack, innermost first.
    frames: list[str] = []


class Event(BaseModel):
    # `stray`: an error outside every test. `shared`: test files share their modules.
    # `end` closes one command or one warm round, and `done` the whole job.
    event: Literal[
        "start", "test", "stray", "unloadable", "loaded", "reach", "shared", "round", "end", "done"
    ]
    file: str | None = None
    name: str | None = None
    state: Literal["pass", "fail", "hook", "skip"] = "skip"
    error: Thrown = Thrown()
    # In milliseconds.
    duration: Annotated[float, Field(allow_inf_nan=False)] = 0
    probe: int = -1
    kind: Literal["mutant", "again", "control"] = "control"
    mutant: int | None = None
    stopped: bool = False

    @property
    def test_id(self) -> str:
        return f"{self.file}::{self.name}"

    @property
    def seconds(self) -> float:
        return max(0.0, round(self.duration / 1000, 4))


def read_events(report: bytes) -> list[Event]:
    events = []
    for line in _LONE_SURROGATE.sub(_keep_escapes, report).split(b"\n"):
        try:
            events.append(Event.model_validate_json(line))
        except ValidationError:
            continue  # A killed process leaves half a line.
    return events


def _keep_escapes(match: re.Match[bytes]) -> bytes:
    return match[0] if match[0] == b"\\\\" else b"\\ufffd"
