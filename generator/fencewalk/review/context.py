"""What the lenses share during one review."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fencewalk.change.change import Change
from fencewalk.languages.interface import Mutation, Reach
from fencewalk.models import Models
from fencewalk.record import Record
from fencewalk.record.gaps import Finding, Mutant
from fencewalk.record.setting import Note
from fencewalk.review.bench import Bench
from fencewalk.review.gate.status import Evidence, Status, status_of
from fencewalk.review.options import Options
from fencewalk.review.settings import Settings
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits


@dataclass
class Case:
    """A mutant, with what it takes to run it."""

    mutant: Mutant
    mutation: Mutation
    suite: Suite
    # None where no trace can be trusted.
    reach: Reach | None = None
    evidence: Evidence = field(default_factory=Evidence)

    @property
    def status(self) -> Status:
        return status_of(self.evidence, self.suite.project.info.flaky)

    @property
    def edits(self) -> Edits:
        source = self.suite.project.change.read(self.mutation.path) or b""
        return {self.mutation.path: self.mutation.apply(source)}


@dataclass
class Gap:
    """Missed or unreached mutants with one root cause, best first, and their finding."""

    finding: Finding
    cases: list[Case]

    @property
    def lead(self) -> Case:
        return next(case for case in self.cases if case.mutant.id == self.finding.mutant)


@dataclass
class Context:
    options: Options
    change: Change
    suites: Sequence[Suite]
    bench: Bench
    record: Record
    # The text of --issue.
    issue: str = ""
    # None with no key, and with --offline.
    models: Models | None = None
    # The edits that turn the head into --reference. They may grade a test, never guide one.
    reference: Edits | None = None
    # Announces the step that is starting.
    step: Callable[[str], None] = field(default=lambda text: None)
    settings: Settings = field(default_factory=Settings)
    # A folder for what a resumed review should not fetch again.
    cache: Path | None = None
    # Tells the user something at once.
    say: Callable[[str], None] = field(default=lambda text: None)

    def note(self, note: Note) -> None:
        if note not in self.record.not_checked:
            self.record.not_checked.append(note)
