"""The board: what else should hold?"""

from typing import Literal

from fencewalk.record.base import Id, Part, RepoPath
from fencewalk.record.runs import RunResult

ProbeStatus = Literal["handled", "confirmed_gap", "broken_test"]


class Fix(Part):
    """An edit that turned a failing test green and broke nothing."""

    patch: str
    """A diff that `git apply` takes on the head."""
    explanation: str
    model: str
    runs: list[Id] = []


class Probe(Part):
    id: Id
    behaviour: str
    shape: str
    """The shape of input that it tries."""
    path: RepoPath
    source: str
    model: str
    status: ProbeStatus
    reason: str
    on_base: RunResult | None = None
    """For a confirmed gap: `passed` means that the change brought it in, `failed` that it fails
    in the same way on the base, and `broken` that it needs the new code to get that far."""
    base_error: str = ""
    """For `broken`: what stopped it on the base."""
    flag: str = ""
    """The auditor's doubt. It leaves the status, and keeps the gap out of the headlines."""
    fix: Fix | None = None
    runs: list[Id] = []


class Board(Part):
    shapes: list[str] = []
    probes: list[Probe] = []
