"""The one table of runs, with outcomes that mean the same in every language."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from fencewalk.record.base import Id, Part, Seconds

Outcome = Literal["passed", "failed", "raised", "error", "skipped"]
Tree = Literal["head", "base", "mutant", "reference", "fix"]
Purpose = Literal[
    "baseline", "trace", "canary", "mutant", "confirm", "witness", "gate", "claim", "regression",
    "probe", "fix",
]  # fmt: skip
RunResult = Literal["passed", "failed", "broken", "timeout", "unfinished"]


class TestResult(Part):
    """What became of one test, or of one file that did not load."""

    id: str
    """`path::name`, with the path relative to the git root."""
    outcome: Outcome
    """`failed`: a check in the body did not hold. `raised`: the body threw something else.
    `error`: loading, set-up or tear-down threw. `skipped` includes expected failures."""
    exception: str = ""
    """The name of the type that was thrown."""
    message: str = ""
    raised_in: Literal["test", "project"] | None = None
    """`project` when the exception came out of the code under test."""
    missing_name: str = ""
    """The module, attribute or keyword that was not found, if that is what went wrong."""
    duration: Seconds = 0

    @property
    def is_failure(self) -> bool:
        return self.outcome in ("failed", "raised", "error")


class RunInfo(Part):
    """One execution in one clean copy."""

    id: Id
    purpose: Purpose
    subject: str | None = None
    """The id of the mutant or probe, or the path, that the run is about."""
    tree: Tree = "head"
    language: str
    command: str
    """What to type in the project's folder to do the same."""
    warm: bool = False
    """Forked from a worker that had already collected the tests."""
    slot: int = Field(default=0, ge=0)
    start: Seconds
    end: Seconds
    """Measured durations, laid end to end in each slot, so that a resumed review replays whole."""
    result: RunResult
    """`broken`: something did not load. `unfinished`: the runner died, or the budget ran out."""
    counts: dict[Outcome, int] = {}
    tests: list[TestResult] = []
    """Every test of a small run; the first failures of a large one."""
    output: str = ""
    """The end of what the run printed."""


@dataclass(frozen=True)
class Report:
    """Every outcome of one run. The gate reads reports; a `RunInfo` keeps a digest of one."""

    tests: dict[str, TestResult] = field(default_factory=dict)
    load_errors: tuple[TestResult, ...] = ()
    # The runner reached its end and accounted for every test that it was asked to run.
    finished: bool = False
    timed_out: bool = False
    # The test that was running when an unfinished run ended.
    died_in: str | None = None
    # Tests that failed because importing a changed file threw.
    failed_imports: frozenset[str] = frozenset()
    # Changed files that the tests loaded from the copy (None: the runner cannot tell),
    # and those of which they loaded another copy.
    loaded: frozenset[str] | None = None
    shadowed: frozenset[str] = frozenset()

    @property
    def passed(self) -> list[str]:
        return [test.id for test in self.tests.values() if test.outcome == "passed"]

    @property
    def failures(self) -> list[TestResult]:
        return [test for test in self.tests.values() if test.is_failure]

    @property
    def problems(self) -> list[TestResult]:
        return [*self.load_errors, *self.failures]

    @property
    def result(self) -> RunResult:
        if self.timed_out:
            return "timeout"
        if self.load_errors:
            return "broken"
        if self.failures:
            return "failed"
        return "passed" if self.finished else "unfinished"


@dataclass(frozen=True)
class Repeat:
    """Further runs of a test that failed with a mutant."""

    test: str
    fails_with: tuple[bool, ...]
    holds_without: tuple[bool, ...]
    fresh: bool
    # It fails by spinning, which a busy machine can't cause.
    never_ends: bool = False
