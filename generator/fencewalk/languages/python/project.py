"""A Python project behind the language interface. The work is done by the modules beside it."""

import contextlib
import functools
import json
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from fencewalk.change.change import Change, ChangedFile
from fencewalk.languages.interface import (
    REPEAT,
    Audit,
    Environment,
    Example,
    Hints,
    Mutation,
    Project,
    Reach,
    RunJobs,
    Screened,
    Search,
    Selection,
    Survey,
    Target,
)
from fencewalk.languages.python import layout, report, resume, roles, source, warm
from fencewalk.languages.python.audit import audit_test
from fencewalk.languages.python.command import shown_command
from fencewalk.languages.python.interpreter import find_interpreter
from fencewalk.languages.python.mutate import mutate
from fencewalk.languages.python.names import importable_names
from fencewalk.languages.python.outline import PythonOutline
from fencewalk.languages.python.trace import Trace
from fencewalk.languages.survey import MAX_SOURCE_BYTES, survey
from fencewalk.paths import relative
from fencewalk.record.ids import file_of
from fencewalk.record.runs import Report
from fencewalk.record.setting import FileRole, SuiteInfo
from fencewalk.sandbox.interface import SCRATCH, Edits, Job, Result

_GUEST = Path(__file__).with_name("guest")


class PythonProject(Project):
    language = "python"
    suffixes = (".py",)
    picks_tests = True

    def __init__(self, change: Change, root: str, hints: Hints) -> None:
        self.change = change
        self.root = root
        self.info = SuiteInfo(
            language=self.language,
            root=root,
            runtime="Python",
            found_by="the image",
            runner="pytest",
            arguments=list(hints.runner_args),
        )
        self.environment = Environment()
        self._arguments = hints.runner_args
        self._python = hints.python or "python"
        self._env: Mapping[str, str] = {}
        self._surveys: dict[ChangedFile, Survey] = {}
        if not hints.remote:
            found = find_interpreter(change.checkout, root, hints.python)
            self._python, self._env = str(found.path), found.env
            self.environment = Environment(tuple(found.mounts), fingerprint=found.fingerprint)
            self.info.runtime += f" {found.version}"
            self.info.runner += f" {found.pytest_version}"
            self.info.found_by = found.found_by

    @classmethod
    def discover(cls, change: Change, paths: Sequence[str], hints: Hints) -> list[Self]:
        if not paths and not any(path.endswith(".py") for path in change.paths):
            return []
        places = paths or [posixpath.join(change.folder, "conftest.py")]
        roots = {layout.project_root(change, path) for path in places}
        if hints.runner_args:  # They were typed for the folder that the user pointed at.
            roots = {cls._folder_for(change, hints.runner_args, roots)}
        elif len(roots) > 1:
            roots = {root for root in roots if layout.nearest_tests(change, root, [])} or roots
        return [cls(change, root, hints) for root in sorted(roots)]

    @staticmethod
    def _folder_for(change: Change, arguments: Sequence[str], roots: set[str]) -> str:
        here = change.tree / change.folder
        names_path = any((here / file_of(word)).exists() for word in arguments if len(word) < 250)
        return change.folder if names_path or len(roots) > 1 else min(roots)

    @classmethod
    def role(cls, path: str, source: bytes, change: Change | None = None) -> FileRole:
        return roles.role_in(change, path, source) if change else roles.role(path, source)

    @classmethod
    def test_settings(cls, path: str, source: bytes) -> object:
        return roles.test_settings(path, source)

    def mutate(self, path: str, source: bytes, lines: Collection[int]) -> list[Mutation]:
        return mutate(path, source, lines)

    def survey(self, file: ChangedFile) -> Survey:
        def is_used_elsewhere(name: str) -> bool:
            others = (p for p in self.change.paths if p.endswith(".py") and p != file.path)
            return any(name.encode() in (self.change.read(path) or b"") for path in others)

        if file not in self._surveys:
            version = tuple(map(int, re.findall(r"\d+", self.info.runtime)[:3]))
            try:
                head = PythonOutline(file.path, file.after or b"", version, is_used_elsewhere)
                base = None
                with contextlib.suppress(SyntaxError):
                    base = PythonOutline(file.path, file.before) if file.before else None
                self._surveys[file] = survey(base, head, file.lines)
            except RecursionError:
                raise SyntaxError("too deeply nested") from None
        return self._surveys[file]

    def code_digest(self, path: str, text: bytes) -> str | None:
        return source.code_digest(path, text)

    def canary(self, text: bytes) -> bytes:
        return source.canary(text)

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
        """pytest with the guest modules, and with `plugin`, one of them or of `inputs`."""
        files = {file_of(test) for test in selection.tests}
        written = any(path in edits and path not in self._paths for path in files)
        description = {
            "up": relative("", self.root),
            "checkout": str(self.change.checkout),
            "mounts": [
                str(m)
                for m in self.environment.mounts
                if not self.change.checkout.is_relative_to(m)
            ],
            "modules": self._modules,
            "arguments": self._arguments,
            "removed": [path for path, content in edits.items() if content is None],
            "tests": selection.tests,
            "written": written,
            "stop": selection.stop_at_first_failure,
            "barred": selection.barred,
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
            **self._env,
            # The repeats of a written test vary the seed, to expose one that pins a set's order.
            "PYTHONHASHSEED": REPEAT if written and not plugin else "0",
            # For the environment's console scripts.
            "PATH": posixpath.dirname(self._python),
        }
        return Job(
            argv=(self._python, f"{SCRATCH}/guest/fencewalk_main.py"),
            cwd=self.root,
            edits=edits,
            inputs={f"guest/{name}": content for name, content in modules.items()},
            env=env,
            keep=("__pycache__/*.pyc",),
        )

    def command(self, selection: Selection) -> str:
        return shown_command(self.change, self.root, self._arguments, selection)

    def read_report(self, result: Result) -> Report:
        return report.read_report(result)

    def nearest_tests(self, paths: Sequence[str]) -> list[str]:
        return layout.nearest_tests(self.change, self.root, paths)

    def new_test_path(self, near: str | None, name: str) -> str:
        return layout.new_test_path(self.change, self.root, near, name)

    def importable_names(self, path: str, source: bytes) -> list[str]:
        return importable_names(self.change, path, source)

    def audit_test(self, path: str, source: str) -> Audit:
        return audit_test(self.change, path, source)

    def trace_job(self, selection: Selection, mutations: Sequence[Mutation]) -> Job | None:
        edits = self._trace.edits
        return self.guest_job(selection, edits, "fencewalk_trace", settings={"probed": list(edits)})

    def read_trace(self, result: Result, mutations: Sequence[Mutation]) -> dict[Mutation, Reach]:
        return self._trace.read(result, mutations)

    def screen(
        self,
        selection: Selection,
        reach: Mapping[Mutation, Reach],
        baseline: Report,
        run: RunJobs,
        slots: int,
    ) -> dict[Mutation, Screened]:
        def make_job(files: tuple[str, ...], settings: dict[str, Any]) -> Job:
            return self.guest_job(Selection(files), {}, "fencewalk_warm", settings=settings)

        return warm.screen(make_job, reach, baseline, run, slots)

    def resume(
        self,
        selection: Selection,
        reach: Mapping[Mutation, Reach],
        baseline: Report,
        run: RunJobs,
        slots: int,
    ) -> dict[Mutation, Screened]:
        def make_job(settings: dict[str, Any]) -> Job:
            return self.guest_job(selection, {}, "fencewalk_resume", settings=settings)

        return resume.resume(make_job, reach, baseline, run, slots, self.info.duration)

    def issue_examples(self, issue: str) -> list[Example]:
        from fencewalk.languages.python.examples import issue_examples

        return issue_examples(issue, self.change)

    def search_witnesses(
        self,
        targets: Sequence[Target],
        seeds: Sequence[str],
        run: RunJobs,
        seconds: float,
        slots: int,
    ) -> Search | None:
        from fencewalk.languages.python.witness import search

        return search(self, targets, seeds, run, seconds, slots)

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

    @functools.cached_property
    def _trace(self) -> Trace:
        trace = Trace()
        for file in self.change.files:
            if file.path in self._modules and file.after and len(file.after) <= MAX_SOURCE_BYTES:
                with contextlib.suppress(SyntaxError):
                    # An undone hunk may start on a line that did not change.
                    undone = [m.start for m in self.survey(file).mutations if m.family == "undo"]
                    starts = {file.after.count(b"\n", 0, start) + 1 for start in undone}
                    if lines := file.lines | starts:
                        trace.add(file.path, file.after, lines)
        return trace


@functools.cache
def _guest_modules() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(_GUEST.glob("*.py"))}
