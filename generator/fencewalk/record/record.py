"""The record of one review: the only thing that the terminal, site, GitHub and studies read."""

from collections.abc import Iterable
from typing import Literal

from fencewalk import __version__
from fencewalk.record.base import Id, Part, Seconds
from fencewalk.record.claim import Claim
from fencewalk.record.gaps import Difference, Finding, Mutant
from fencewalk.record.probes import Board
from fencewalk.record.red import Red
from fencewalk.record.runs import Run
from fencewalk.record.setting import ChangeInfo, ModelCall, Note, Setup, Story, SuiteInfo

SCHEMA_VERSION = 1
MAX_HEADLINES = 3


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
    not_checked: list[Note] = []
    mutants: list[Mutant] = []
    runs: list[Run] = []
    model_calls: list[ModelCall] = []

    @property
    def headlines(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.headline]

    def finding(self, finding_id: str) -> Finding | None:
        return next((finding for finding in self.findings if finding.id == finding_id), None)

    def mutant(self, mutant_id: str | None) -> Mutant | None:
        return next((mutant for mutant in self.mutants if mutant.id == mutant_id), None)

    def runs_with(self, run_ids: Iterable[str]) -> list[Run]:
        wanted = set(run_ids)
        return [run for run in self.runs if run.id in wanted]
