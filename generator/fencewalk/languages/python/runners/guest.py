"""Makes the jobs that run a Python project's tests under the modules in `guest/`."""

import base64
import functools
import json
import posixpath
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from fencewalk.change.change import Change
from fencewalk.languages.interface import (
    REPEAT,
    Hints,
    Mutation,
    Reach,
    Runner,
    Selection,
    WarmRun,
    Work,
)
from fencewalk.languages.python import layout, roles
from fencewalk.languages.python.interpreter import Interpreter
from fencewalk.languages.python.layout import Collection
from fencewalk.languages.python.report import read_report, read_warm_runs
from fencewalk.languages.python.runners.commands import Command
from fencewalk.languages.python.syntax import PythonSyntax
from fencewalk.paths import join, relative
from fencewalk.record.base import file_of
from fencewalk.record.inputs import Note
from fencewalk.record.runs import Report, TestResult
from fencewalk.sandbox.interface import SCRATCH, Edits, Job, JobResult

_GUEST = Path(__file__).parent.with_name("guest")
# Of the tests' time, for each mutant's first try.
FIRST_SHARE = 0.05
MIN_FIRST_SECONDS = 0.05
# Of a fresh run's time. Where a mutant's own tests take longer, it may as well get that run.
MOST_SHARE = 0.7
# Each fork of a worker has limits of its own, and the review has its budget.
WORKER_TIMEOUT = 3600
MAX_NAMED = 20


class GuestRunner(Runner):
    picks_tests = True
    # The guest module that starts the runner is `fencewalk_` and this.
    guest: ClassVar[str]

    def __init__(
        self,
        change: Change,
        root: str,
        python: Interpreter,
        syntax: PythonSyntax,
        command: Command,
        hints: Hints,
        notes: Sequence[Note] = (),
    ) -> None:
        self.change = change
        self.root = root
        self.python = python
        self.syntax = syntax
        self.arguments = hints.runner_args
        # The folder in which the command runs, from the git root.
        self.folder = join(root, command.folder)
        self.call = self._fitted(command, is_given=bool(hints.test_command))
        self._notes = list(notes)
        if command.origin:
            self.chosen = f"`{self.call.typed}`, from {command.origin}"
        elif command != Command():
            self.chosen = f"`{self.call.typed}`, by the look of the project"

    @abstractmethod
    def _fitted(self, command: Command, *, is_given: bool) -> Command:
        """The command as it will run, with the user's arguments."""

    @property
    @abstractmethod
    def collection(self) -> Collection:
        """Which files the command takes for tests."""

    def in_own_style(self, source: str) -> str | None:
        """A test file in pytest's style, as this runner can run it. None if it can't."""
        return source

    def places(self) -> list[str]:
        """The files, folders and tests that the user named, where the guest must pick them."""
        return []

    def notes(self) -> list[Note]:
        return self._notes

    def nearest_tests(self, paths: Sequence[str]) -> list[str]:
        return layout.nearest_tests(self.change, self.root, paths, self.collection)

    def new_test_path(self, near: str | None, name: str) -> str:
        return layout.new_test_path(self.change, self.root, near, name, self.collection)

    def job(self, selection: Selection, edits: Edits) -> Job:
        return self.guest_job(selection, edits)

    def job_elsewhere(
        self, selection: Selection, edits: Edits, machine: int, *, on_import: bool
    ) -> Job:
        settings = {"machine": machine, "on_import": on_import}
        job = self.guest_job(selection, edits, "fencewalk_elsewhere", settings=settings)
        return replace(job, env={**job.env, "PYTHONHASHSEED": REPEAT})

    def guest_job(
        self,
        selection: Selection,
        edits: Edits,
        plugin: str | None = None,
        inputs: Mapping[str, bytes] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Job:
        """The runner with the guest modules, and with `plugin`, one of them or of `inputs`."""
        files = {file_of(test) for test in selection.tests}
        edited = files.intersection(edits)
        written = sorted(edited if selection.has_written_test else edited - self._paths)
        description = {
            "runner": self.guest,
            "program": self.call.program,
            "places": self.places(),
            "up": relative("", self.folder),
            "checkout": str(self.change.checkout),
            "mounts": [
                str(m) for m in self.python.mounts if not self.change.checkout.is_relative_to(m)
            ],
            "modules": self._modules,
            "arguments": self.call.arguments,
            "removed": [path for path, content in edits.items() if content is None],
            "edited": sorted(p for p in edits if p.endswith(".py") and edits[p] is not None),
            "tests": selection.tests,
            "written": written,
            "stop": selection.stop_at_first_failure,
            "unreliable": selection.unreliable,
            "give_up_after": selection.give_up_after,
            "prefer": selection.prefer,
            "plugin": plugin,
            "settings": settings or {},
        }
        modules = {
            **_guest_modules(),
            **(inputs or {}),
            "job.json": json.dumps(description).encode(),
        }
        env = {
            **self.call.env,
            **self.python.env,
            # The repeats of a written test vary the seed, to expose one that pins a set's order.
            "PYTHONHASHSEED": REPEAT if written and not plugin else "0",
            # For the environment's console scripts.
            "PATH": posixpath.dirname(self.python.path),
        }
        return Job(
            argv=(str(self.python.path), *self.call.flags, f"{SCRATCH}/guest/fencewalk_main.py"),
            cwd=self.folder,
            edits=edits,
            inputs={f"guest/{name}": content for name, content in modules.items()},
            env=env,
            keep=("__pycache__/*.pyc",),
        )

    def read_report(self, result: JobResult) -> Report:
        return read_report(result)

    def trace_job(self, selection: Selection, mutations: Sequence[Mutation]) -> Job:
        edits, contrasts = self.syntax.trace.with_contrasts(mutations)
        settings = {"marked": list(edits), "contrasts": contrasts}
        return self.guest_job(selection, edits, "fencewalk_trace", settings=settings)

    def read_trace(self, result: JobResult, mutations: Sequence[Mutation]) -> dict[Mutation, Reach]:
        return self.syntax.trace.read(result, mutations)

    def can_warm(self, reach: Reach) -> bool:
        """Not code that also had its effect on import: swapping it would come too late."""
        return bool(reach.tests) and (not reach.elsewhere or reach.differing is not None)

    def warm_job(self, work: Work) -> Job:
        tests = _tests_of(work)
        numbers = {test.id: number for number, test in enumerate(tests)}
        mutants = [
            {
                **describe_mutation(index, mutation),
                "tests": [numbers[test] for test in reach.tests],
                "on_import": reach.elsewhere,
                "was_caught": mutation in work.were_caught,
                "only_briefly": mutation in work.only_briefly,
            }
            for index, (mutation, reach) in enumerate(work.reach.items())
        ]
        seconds = sum(test.duration for test in work.baseline.tests.values())
        settings = {
            "mutants": mutants,
            "durations": {test.id: test.duration for test in tests},
            "first_seconds": max(MIN_FIRST_SECONDS, FIRST_SHARE * seconds),
            "most_seconds": MOST_SHARE * work.scope_seconds,
        }
        files = tuple(dict.fromkeys(file_of(test.id) for test in tests))
        job = self.guest_job(Selection(files), {}, "fencewalk_warm", settings=settings)
        return replace(job, timeout=WORKER_TIMEOUT)

    def read_worker(self, result: JobResult, work: Work) -> dict[Mutation, WarmRun]:
        mutations = list(work.reach)
        return {mutations[index]: run for index, run in read_warm_runs(result, _tests_of(work))}

    @functools.cached_property
    def _paths(self) -> frozenset[str]:
        return frozenset(self.change.paths)

    @functools.cached_property
    def _modules(self) -> dict[str, tuple[str, str]]:
        """The import root and dotted name of each changed source file."""
        return {
            file.path: layout.import_name(self.change, file.path)
            for file in roles.changed_sources(self.change)
        }


def _tests_of(work: Work) -> list[TestResult]:
    """In the suite's order."""
    wanted = {test for reach in work.reach.values() for test in reach.tests}
    return [test for test in work.baseline.tests.values() if test.id in wanted]


def describe_mutation(index: int, mutation: Mutation) -> dict[str, Any]:
    return {
        "index": index,
        "path": mutation.path,
        "start": mutation.start,
        "end": mutation.end,
        "replacement": base64.b64encode(mutation.replacement).decode(),
    }


@functools.cache
def _guest_modules() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(_GUEST.glob("*.py"))}


def with_the_rest(call: Command, selection: Selection) -> str:
    """A command that names only the first tests of a selection."""
    more = len(selection.tests) - MAX_NAMED
    return f"{call.typed}  # and {more} more" if more > 0 else call.typed
