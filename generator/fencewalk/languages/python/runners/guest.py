"""Makes the jobs that run a Python project's tests under the modules in `guest/`."""

import base64
import functools
import json
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fencewalk.change.change import Change
from fencewalk.languages.interface import REPEAT, Mutation, Reach, Runner, Selection, WarmRun, Work
from fencewalk.languages.python import layout, roles
from fencewalk.languages.python.interpreter import Interpreter
from fencewalk.languages.python.report import read_report, read_warm_runs
from fencewalk.languages.python.syntax import PythonSyntax
from fencewalk.paths import relative
from fencewalk.record.base import file_of
from fencewalk.record.runs import Report
from fencewalk.sandbox.interface import SCRATCH, Edits, Job, JobResult

_GUEST = Path(__file__).parent.with_name("guest")
# A survivor runs the whole scope again anyway, so a worker gives each mutant only a share of it.
SHARE_OF_SCOPE = 0.3
MIN_SECONDS = 0.25
# Each fork of a worker has limits of its own, and the review has its budget.
WORKER_TIMEOUT = 3600


class GuestRunner(Runner):
    picks_tests = True

    def __init__(
        self,
        change: Change,
        root: str,
        python: Interpreter,
        syntax: PythonSyntax,
        arguments: tuple[str, ...],
    ) -> None:
        self.change = change
        self.root = root
        self.arguments = arguments
        self._python = python
        self._syntax = syntax

    def nearest_tests(self, paths: Sequence[str]) -> list[str]:
        return layout.nearest_tests(self.change, self.root, paths)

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
        written = any(path in edits and path not in self._paths for path in files)
        description = {
            "up": relative("", self.root),
            "checkout": str(self.change.checkout),
            "mounts": [
                str(m) for m in self._python.mounts if not self.change.checkout.is_relative_to(m)
            ],
            "modules": self._modules,
            "arguments": self.arguments,
            "removed": [path for path, content in edits.items() if content is None],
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
            **self._python.env,
            # The repeats of a written test vary the seed, to expose one that pins a set's order.
            "PYTHONHASHSEED": REPEAT if written and not plugin else "0",
            # For the environment's console scripts.
            "PATH": posixpath.dirname(self._python.path),
        }
        return Job(
            argv=(str(self._python.path), f"{SCRATCH}/guest/fencewalk_main.py"),
            cwd=self.root,
            edits=edits,
            inputs={f"guest/{name}": content for name, content in modules.items()},
            env=env,
            keep=("__pycache__/*.pyc",),
        )

    def read_report(self, result: JobResult) -> Report:
        return read_report(result)

    def trace_job(self, selection: Selection, mutations: Sequence[Mutation]) -> Job:
        edits = self._syntax.trace.edits
        return self.guest_job(selection, edits, "fencewalk_trace", settings={"marked": list(edits)})

    def read_trace(self, result: JobResult, mutations: Sequence[Mutation]) -> dict[Mutation, Reach]:
        return self._syntax.trace.read(result, mutations)

    def can_warm(self, reach: Reach) -> bool:
        """Not code that also ran on import: swapping it afterwards would not be the mutant."""
        return bool(reach.tests) and not reach.elsewhere

    def warm_job(self, work: Work) -> Job:
        durations = {test: work.baseline.tests[test].duration for test in work.baseline.passed}
        tests = {test for reach in work.reach.values() for test in reach.tests}
        numbers = {test: number for number, test in enumerate(sorted(tests))}
        settings = {
            "mutants": [
                {**_describe(index, mutation), "tests": [numbers[test] for test in reach.tests]}
                for index, (mutation, reach) in enumerate(work.reach.items())
            ],
            "durations": {test: durations[test] for test in numbers},
            "seconds": max(MIN_SECONDS, SHARE_OF_SCOPE * sum(durations.values())),
        }
        files = tuple(dict.fromkeys(file_of(test) for test in durations if test in tests))
        job = self.guest_job(Selection(files), {}, "fencewalk_warm", settings=settings)
        return replace(job, timeout=WORKER_TIMEOUT)

    def branched_job(self, work: Work) -> Job:
        settings = {
            "mutants": [
                {**_describe(index, mutation), "first": reach.tests[0]}
                for index, (mutation, reach) in enumerate(work.reach.items())
            ],
            "durations": {test.id: test.duration for test in work.baseline.tests.values()},
        }
        job = self.guest_job(work.scope, {}, "fencewalk_branched", settings=settings)
        return replace(job, timeout=WORKER_TIMEOUT)

    def read_worker(self, result: JobResult, work: Work) -> dict[Mutation, WarmRun]:
        mutations = list(work.reach)
        return {mutations[index]: run for index, run in read_warm_runs(result, work.baseline)}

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


def _describe(index: int, mutation: Mutation) -> dict[str, Any]:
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
