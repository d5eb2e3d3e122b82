"""A mutant while the review works on it, and the gap that surviving mutants make."""

from dataclasses import dataclass, field

from fencewalk.languages.interface import Mutation, Reach
from fencewalk.record.gaps import Finding, MutantInfo
from fencewalk.review.gate.status import Evidence, Status, status_of
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits


@dataclass(eq=False)
class Mutant:
    """The change with one mutation in it, and all that runs have shown of that."""

    # Its entry in the record.
    info: MutantInfo
    mutation: Mutation
    suite: Suite
    # None where no trace can be trusted.
    reach: Reach | None = None
    evidence: Evidence = field(default_factory=Evidence)

    @property
    def status(self) -> Status:
        return status_of(self.evidence, self.suite.flaky)

    @property
    def own_tests(self) -> tuple[str, ...]:
        """Those that it can upset directly. Any other, only by what these leave behind."""
        reach = self.reach or Reach()
        return reach.tests if reach.differing is None else reach.differing

    @property
    def edits(self) -> Edits:
        source = self.suite.change.read(self.mutation.path) or b""
        return {self.mutation.path: self.mutation.apply(source)}


@dataclass(eq=False)
class Gap:
    """Missed or unreached mutants with one root cause, best first, and their finding."""

    finding: Finding
    mutants: list[Mutant]
    # The tests catch another mutant of its line.
    partly_checked: bool = False

    @property
    def lead(self) -> Mutant:
        """The one that the finding shows."""
        return next(mutant for mutant in self.mutants if mutant.info.id == self.finding.mutant)

    @property
    def is_settled(self) -> bool:
        """Every test that passes here has had its chance, so a new one is worth looking for."""
        status, evidence = self.lead.status, self.lead.evidence
        return status.name != "missed_so_far" or (status.final and evidence.sidelined_only_here)
