"""The record of one review: the only thing that the terminal, site, GitHub and studies read."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from fencewalk import __version__
from fencewalk.errors import BadInput
from fencewalk.files import write_atomically
from fencewalk.record.base import Id, Part, Seconds
from fencewalk.record.claim import Claim
from fencewalk.record.differences import Compared, Difference
from fencewalk.record.gaps import Finding, MutantInfo
from fencewalk.record.inputs import ChangeInfo, ModelCall, Note, Setup, Story, SuiteInfo
from fencewalk.record.migrations import migrate
from fencewalk.record.probes import Board
from fencewalk.record.red import Red
from fencewalk.record.runs import RunInfo
from fencewalk.text import read_text

SCHEMA_VERSION = 2
MAX_HEADLINES = 3
MAX_RECORD_BYTES = 100_000_000


class Record(Part):
    schema_version: int = SCHEMA_VERSION
    id: Id
    title: str
    tool_version: str = __version__
    created: str
    """UTC, in ISO 8601."""
    status: Literal["complete", "out_of_budget", "interrupted", "failed"] = "complete"
    error: str = ""
    duration: Seconds = 0
    story: Story | None = None
    change: ChangeInfo | None = None
    """Null only in a failed review."""
    setup: Setup | None = None
    suites: list[SuiteInfo] = []
    findings: list[Finding] = []
    """Worst first."""
    red: Red | None = None
    """Null in a failed review, and in a record from before the field was added."""
    claim: Claim | None = None
    board: Board | None = None
    differences: list[Difference] = []
    """All of them, those of the findings included."""
    compared: Compared | None = None
    """Null if the review did not look for differences, or does not say how far."""
    not_checked: list[Note] = []
    mutants: list[MutantInfo] = []
    runs: list[RunInfo] = []
    model_calls: list[ModelCall] = []

    @property
    def headlines(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.headline]

    def note(self, note: Note) -> None:
        """Lists something as not checked, once."""
        if note not in self.not_checked:
            self.not_checked.append(note)

    def finding(self, finding_id: str) -> Finding | None:
        return next((finding for finding in self.findings if finding.id == finding_id), None)

    def mutant(self, mutant_id: str | None) -> MutantInfo | None:
        return next((mutant for mutant in self.mutants if mutant.id == mutant_id), None)

    def runs_with(self, run_ids: Iterable[str]) -> list[RunInfo]:
        wanted = set(run_ids)
        return [run for run in self.runs if run.id in wanted]


def load(path: Path) -> Record:
    text = read_text(path, what="a record", limit=MAX_RECORD_BYTES)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"{path} is cut off or is not JSON ({error}). Run the review again."
        ) from None
    _check_version(path, data)
    try:
        migrate(data)
    except (LookupError, TypeError, AttributeError):
        raise BadInput(
            f"{path} is not a valid record of format {data['schema_version']}. "
            "Run the review again."
        ) from None
    try:
        return Record.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(step) for step in first["loc"])
        raise BadInput(
            f"{path} is not a valid record: {place}: {first['msg']}. Run the review again."
        ) from None


def save(record: Record, path: Path) -> None:
    try:
        write_atomically(path, to_json(record))
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None


def to_json(record: Record) -> bytes:
    text = json.dumps(record.model_dump(), indent=1, ensure_ascii=False)
    return f"{text}\n".encode(errors="replace")


def json_schema() -> dict[str, Any]:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **Record.model_json_schema()}


def _check_version(path: Path, data: object) -> None:
    version = data.get("schema_version") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise BadInput(
            f"{path} is not a fencewalk record: it has no schema_version. "
            "Give a file that `fencewalk review` wrote."
        )
    if version > SCHEMA_VERSION:
        raise BadInput(
            f"{path} comes from a newer fencewalk (format {version}; this one reads up to "
            f"{SCHEMA_VERSION}). Upgrade fencewalk."
        )
