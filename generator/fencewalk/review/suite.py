"""A project's tests: which of them run, how they did unchanged, and their versions."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from fencewalk.change.change import Change, ChangedFile
from fencewalk.errors import CannotReview
from fencewalk.languages.conventions import CODE_SUFFIXES
from fencewalk.languages.interface import Project, Runner, Selection
from fencewalk.languages.registry import role_of
from fencewalk.record.base import file_of
from fencewalk.record.inputs import FileRole, SuiteInfo
from fencewalk.record.runs import Report
from fencewalk.review.gate.red import Stall
from fencewalk.sandbox.interface import Edits

# A healthy run on a busy machine must fit, so limits scale generously and have a floor.
TIMEOUT_FACTOR = 4
TIMEOUT_FLOOR = 10


class Versions:
    """The change's code and its tests, each as the base or the change has it."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._roles = {file.path: role_of(change, file) for file in change.files}
        self.base: Edits = change.to_base()
        self.harness = [file.path for file in self.files("harness")]

    def files(self, *roles: FileRole) -> list[ChangedFile]:
        return [file for file in self._change.files if self._roles.get(file.path) in roles]

    def old_tests(self, keep: Sequence[str] = ()) -> Edits:
        """The change's code under the base's tests and set-up."""
        return self._undo([file for file in self.files("test", "harness") if file.path not in keep])

    def new_tests(self) -> Edits:
        """The base's code under the change's tests and set-up."""
        old = self.old_tests()
        return {path: data for path, data in self.base.items() if path not in old}

    def without_strays(self) -> Edits:
        """The change, less the untracked files that a test run could have left behind."""
        new = {file.path for file in self._change.files if file.status == "added"}
        strays = new.intersection(self._change.untracked).difference(self.harness)
        return dict.fromkeys(path for path in sorted(strays) if not path.endswith(CODE_SUFFIXES))

    def old_setup(self, source: str, modules: Collection[str]) -> Edits:
        """The change, less each edit that could sway the test file `source`. Often empty."""
        helpers = [
            file
            for file in self.files("test")
            if file.path not in modules or file.path.rpartition("/")[2].partition(".")[0] in source
        ]
        return self._undo([*self.files("harness"), *helpers])

    def _undo(self, files: Sequence[ChangedFile]) -> Edits:
        paths = {path for file in files for path in (file.path, file.old_path)}
        return {path: data for path, data in self.base.items() if path in paths}


@dataclass(eq=False)
class Suite:
    project: Project
    versions: Versions
    # The changed files that these tests answer for: source, and tests with their set-up.
    sources: list[ChangedFile] = field(default_factory=list)
    test_files: list[ChangedFile] = field(default_factory=list)
    scope: Selection = field(default_factory=Selection)
    baseline: Report = field(default_factory=Report)
    baseline_exit_code: int | None = None
    # How long the baseline took.
    duration: float = 0
    # How long the latest run of the whole scope took.
    latest_duration: float = 0
    # The least that a run has spent outside its tests. The baseline compiles every file too.
    start_up: float = math.inf
    # Set where the baseline got stuck and the base does not.
    stall: Stall | None = None
    # The baseline's own run, and those that looked into its stall.
    baseline_runs: list[str] = field(default_factory=list)
    flaky: set[str] = field(default_factory=set)

    @property
    def change(self) -> Change:
        return self.project.change

    @property
    def runner(self) -> Runner:
        return self.project.runner

    @property
    def timeout(self) -> float:
        return TIMEOUT_FLOOR + TIMEOUT_FACTOR * self.duration

    @property
    def pace(self) -> float:
        """How long the next run of the scope should take."""
        return self.latest_duration or self.duration

    @property
    def trusted(self) -> set[str]:
        """The tests whose failure is evidence."""
        return set(self.baseline.passed) - self.flaky

    @property
    def unreliable(self) -> tuple[str, ...]:
        """The tests that fail, always or sometimes, with nothing changed."""
        return tuple(sorted({test.id for test in self.baseline.failures} | self.flaky))

    @property
    def whole_scope(self) -> Selection:
        """For a mutant: all the tests, up to the first failure that says something."""
        return replace(self.scope, stop_at_first_failure=True, unreliable=self.unreliable)

    @property
    def modules(self) -> set[str]:
        """The files that hold the tests in scope."""
        errors = [error.id for error in self.baseline.load_errors]
        return {file_of(test) for test in (*self.baseline.tests, *errors)}

    @property
    def is_usable(self) -> bool:
        return self.baseline.finished and bool(self.trusted)

    @property
    def info(self) -> SuiteInfo:
        """Its entry in the record, as things stand."""
        project, arguments = self.project, self.runner.arguments
        return SuiteInfo(
            language=project.language.name,
            root=project.root,
            runtime=project.runtime,
            found_by=project.found_by,
            runner=self.runner.name,
            chosen=self.runner.chosen,
            scope="given" if arguments else "nearest" if self.scope.tests else "whole",
            arguments=list(arguments or self.scope.tests),
            tests=len(self.baseline.passed),
            failing=[test.id for test in self.baseline.problems],
            flaky=sorted(self.flaky),
            duration=self.duration,
        )


def is_in_project(path: str, suite: Suite) -> bool:
    return suite.project.depth_over(path) >= 0


def suite_for(suites: Sequence[Suite], path: str) -> Suite | None:
    """The suite that can run a test file: the innermost that holds it, else the most changed."""
    able = [suite for suite in suites if suite.project.speaks(path)]
    return max(
        able,
        key=lambda one: (one.project.depth_over(path), len(one.project.root), len(one.sources)),
        default=None,
    )


def suite_that_runs(suites: Sequence[Suite], path: str) -> Suite:
    if suite := suite_for(suites, path):
        return suite
    raise CannotReview(f"No test runner here can run {path}. Install the project.")


def main_suite(suites: Sequence[Suite]) -> Suite:
    return max(suites, key=lambda suite: sum(len(file.lines) for file in suite.sources))
