"""A project's tests, as they ran on the unchanged head."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Project, Selection
from fencewalk.paths import is_under
from fencewalk.record.runs import Report
from fencewalk.review.gate.red import Stall

# A healthy run on a busy machine must fit, so limits scale generously and have a floor.
TIMEOUT_FACTOR = 4
TIMEOUT_FLOOR = 10


@dataclass
class Suite:
    project: Project
    # The changed source files that these tests answer for.
    sources: list[ChangedFile] = field(default_factory=list)
    scope: Selection = field(default_factory=Selection)
    baseline: Report = field(default_factory=Report)
    baseline_exit_code: int | None = None
    # The least that a run has spent outside its tests. The baseline compiles every file too.
    start_up: float = math.inf
    # Set where the baseline got stuck and the base does not.
    stall: Stall | None = None
    # The baseline's own run, and those that looked into its stall.
    baseline_runs: list[str] = field(default_factory=list)

    @property
    def timeout(self) -> float:
        return TIMEOUT_FLOOR + TIMEOUT_FACTOR * self.project.info.duration

    @property
    def trusted(self) -> set[str]:
        """The tests whose failure is evidence."""
        return set(self.baseline.passed) - set(self.project.info.flaky)

    @property
    def barred(self) -> tuple[str, ...]:
        """The tests that fail, always or sometimes, with nothing changed."""
        return tuple(sorted({t.id for t in self.baseline.failures} | {*self.project.info.flaky}))

    @property
    def is_usable(self) -> bool:
        return self.baseline.finished and bool(self.trusted)

    def mark_flaky(self, test: str) -> None:
        if test not in self.project.info.flaky:
            bisect.insort(self.project.info.flaky, test)


def is_in_project(path: str, suite: Suite) -> bool:
    return is_under(path, suite.project.info.root)


def suite_for(suites: Sequence[Suite], path: str) -> Suite | None:
    """The suite that can run a test file: the innermost that holds it, else the most changed."""
    able = [suite for suite in suites if path.endswith(suite.project.suffixes)]
    return max(
        able,
        key=lambda one: (is_in_project(path, one), len(one.project.info.root), len(one.sources)),
        default=None,
    )


def main_suite(suites: Sequence[Suite]) -> Suite:
    return max(suites, key=lambda suite: sum(len(file.lines) for file in suite.sources))
