"""One suite's tests in four settings: each version of the tests, on each version of the code."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from fencewalk.languages.interface import Selection
from fencewalk.record.base import file_of, function_of
from fencewalk.record.runs import Report, TestResult, Tree
from fencewalk.review.bench import Bench, Run, Trial
from fencewalk.review.gate.outcomes import align
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits

MAX_SKIPPED = 200


@dataclass(frozen=True)
class Reports:
    on_base: Report
    old_on_change: Report
    new_on_change: Report
    new_on_base: Report
    # Or else `old_on_change` is only the baseline again, as the change edits no earlier test.
    old_ran: bool


class Comparison:
    """Makes only the runs that can matter: none for a green change that edits no test."""

    def __init__(self, bench: Bench, suite: Suite) -> None:
        self._bench = bench
        self._versions = versions = suite.versions
        self.suite = suite
        self._modules = suite.modules
        self._changed = suite.test_files
        self.own_files = [file.path for file in self._changed if file.path in self._modules]
        # A new file that the user's scope names stays, or the scope might come to mean everything.
        new_files = [path for path in self.own_files if versions.base.get(path) is None]
        given = suite.runner.arguments
        kept = [path for path in new_files if path.endswith(tuple(map(file_of, given)))]
        self.old_tests = versions.old_tests(kept) if self._changed else {}
        self._base = {path: data for path, data in versions.base.items() if path not in kept}

    def run(self, edited: Collection[str]) -> Reports:
        """`edited` are the files in which the change rewrites an existing test."""
        head = with_death(self.suite.baseline)
        old = head
        new_on_base = Report(finished=True)
        trials = self._old_trial() + self._new_trial(self.own_files)
        for trial, ran in zip(trials, self._bench.run(trials), strict=True):
            if trial.tree == "base":
                new_on_base = ran.report
            else:
                old = with_death(ran.report)

        # What fails on the change as it stands has been explained already, in `record.red`.
        known = {result.id for result in head.problems}
        red = [result.id for result in old.problems if result.id not in known]
        were, are = align([old, head])
        gone = [test for test in were.tests if test not in are.tests]
        on_base = self._run_base({*map(file_of, [*red, *gone]), *edited}, head)

        # Red in the base's set-up, green in the change's: does the latter ask for new behaviour?
        swayed = (
            {*map(file_of, head.passed)} & {*map(file_of, on_base.passed)} & {*map(file_of, red)}
        )
        if self.old_tests and (more := sorted(swayed - set(self.own_files))):
            (ran,) = self._bench.run(self._new_trial(more))
            new_on_base = _merged([new_on_base, ran.report])
        old_ran = old is not head
        on_base, old, head, new_on_base = align([on_base, old, head, new_on_base])
        return Reports(on_base, old, head, new_on_base, old_ran)

    def new_on_base(self, files: Sequence[str]) -> Report:
        """Those test files as the change has them, on the base's code."""
        ran = self._bench.run(self._new_trial(files))
        return _merged([one.report for one in ran])

    def on_base(
        self, tests: Sequence[str] | None, repeats: Iterable[int], timeout: float
    ) -> list[Run]:
        """The base's own version of those tests, or of the scope. No run if it has none of them.

        Tests in a file that the change moves are asked for, and reported, under the new path.
        """
        files = self.suite.change.files
        moved = {file.path: file.old_path for file in files if file.old_path}
        if tests is not None and self._are_modules(tests):
            added = {file.path for file in files if file.status == "added"}
            tests = [_in_file(test, moved) for test in tests if file_of(test) not in added]
        ran = self._repeat("base", self._base, tests, repeats, timeout) if tests != [] else []
        back = {old: new for new, old in moved.items()}
        return [replace(one, report=_renamed(one.report, back)) for one in ran]

    def on_change(
        self, tests: Sequence[str] | None, repeats: Iterable[int], timeout: float
    ) -> list[Run]:
        return self._repeat("head", {}, tests, repeats, timeout)

    def repeat(self, tests: Sequence[str], times: int) -> list[list[Run]]:
        """More runs of the base's version of those tests: on the base, and on the change."""
        settings: list[tuple[Tree, Edits]] = [("base", self._base), ("head", self.old_tests)]
        return [self._repeat(*one, tests, range(1, times + 1), None) for one in settings]

    def _repeat(
        self,
        tree: Tree,
        edits: Edits,
        tests: Sequence[str] | None,
        repeats: Iterable[int],
        timeout: float | None,
    ) -> list[Run]:
        trial = self._trial(tree, edits, tests if tests and self._are_modules(tests) else None)
        return self._bench.run(
            [replace(trial, repeat=number, timeout=timeout) for number in repeats]
        )

    def _are_modules(self, tests: Iterable[str]) -> bool:
        """Where the set-up itself does not load, any test may be the one that passed before."""
        return all(map(self._is_module, set(map(file_of, tests))))

    def _old_trial(self) -> list[Trial]:
        existing = [file for file in self._changed if file.status != "added"]
        harness = [file for file in self._changed if file.path in self._versions.harness]
        if harness or any(file.path not in self._modules for file in existing):
            return [self._trial("head", self.old_tests, None)]
        files = [file.old_path or file.path for file in existing]
        return [self._trial("head", self.old_tests, files)] if files else []

    def _new_trial(self, files: Sequence[str]) -> list[Trial]:
        return [self._trial("base", self._versions.new_tests(), files)] if files else []

    def _run_base(self, files: set[str], head: Report) -> Report:
        """Those files, and the tests that are skipped now, in case they were not before."""
        added = {path for path, data in self._versions.base.items() if data is None}
        skipped = {test.id for test in head.tests.values() if test.outcome == "skipped"}
        functions = {function_of(test) for test in skipped if file_of(test) not in files | added}
        tests = [*sorted(files - added), *sorted(functions)[:MAX_SKIPPED]]
        everything = not self._are_modules(files)
        if not self.suite.change.files or not (tests or everything):
            return Report(finished=True)
        (ran,) = self._bench.run([self._trial("base", self._base, None if everything else tests)])
        return ran.report

    def _is_module(self, path: str) -> bool:
        change, project = self.suite.change, self.suite.project
        source = change.read(path) or change.read_base(path)
        return source is not None and project.language.role(path, source) != "harness"

    def _trial(self, tree: Tree, edits: Edits, tests: Sequence[str] | None) -> Trial:
        # A scope of single tests must not widen to their files.
        by_test = any(
            "::" in test for test in (*self.suite.runner.arguments, *self.suite.scope.tests)
        )
        if tests is None or (by_test and not all("::" in test for test in tests)):
            selection = self._scope(edits)
        else:
            selection = Selection(tuple(tests))
        subject = None
        if tree == "head" and edits:
            subject = "the base's tests"
        elif tree == "base" and edits is not self._base:
            subject = "the change's tests"
        return Trial(self.suite, "regression", selection, edits, tree, subject)

    def _scope(self, edits: Edits) -> Selection:
        """A list of files loses those that `edits` delete, and gains those that they restore."""
        scope = self.suite.scope
        if not scope.tests:
            return scope
        restored = [
            path
            for file in self._changed
            if file.status in ("deleted", "renamed")
            and edits.get(path := file.old_path or file.path)
            if self.suite.project.speaks(path) and self._is_module(path)
        ]
        present = [test for test in scope.tests if edits.get(file_of(test), b"") is not None]
        return replace(scope, tests=(*present, *restored))


def with_death(report: Report) -> Report:
    """A test that takes the process down has failed. One that runs out of time has not."""
    if not report.died_in or report.timed_out:
        return report
    result = TestResult(
        id=report.died_in, outcome="raised", message="The process died.", raised_in="project"
    )
    return replace(report, tests={**report.tests, result.id: result})


def _in_file(test: str, paths: Mapping[str, str]) -> str:
    file = file_of(test)
    return paths.get(file, file) + test.removeprefix(file)


def _renamed(report: Report, paths: Mapping[str, str]) -> Report:
    def move(result: TestResult) -> TestResult:
        return result.model_copy(update={"id": _in_file(result.id, paths)})

    tests = {result.id: result for result in map(move, report.tests.values())}
    return replace(report, tests=tests, load_errors=tuple(map(move, report.load_errors)))


def _merged(reports: Sequence[Report]) -> Report:
    return Report(
        tests={test: result for report in reports for test, result in report.tests.items()},
        load_errors=tuple(error for report in reports for error in report.load_errors),
        finished=all(report.finished for report in reports),
        timed_out=any(report.timed_out for report in reports),
    )
