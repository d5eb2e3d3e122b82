"""A JavaScript or TypeScript project. What needs tree-sitter is imported where it is used."""

import functools
import posixpath
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Self

from fencewalk.change.change import Change, ChangedFile
from fencewalk.languages.interface import (
    Audit,
    Environment,
    Hints,
    Mutation,
    Project,
    Reach,
    RunJobs,
    Screened,
    Selection,
    Survey,
)
from fencewalk.languages.javascript import imports, nearby, warm
from fencewalk.languages.javascript.discovery import find_test_packages, other_runner, script_notes
from fencewalk.languages.javascript.events import read_events
from fencewalk.languages.javascript.installed import environment_of, find_node, runner_version
from fencewalk.languages.javascript.jobs import make_job, typed_command
from fencewalk.languages.javascript.packages import (
    Package,
    read_package,
    read_packages,
)
from fencewalk.languages.javascript.report import fold
from fencewalk.languages.javascript.roles import SUFFIXES, role_of, test_settings
from fencewalk.languages.javascript.script import Command, commands_of
from fencewalk.languages.javascript.shadows import shadowed
from fencewalk.languages.survey import survey
from fencewalk.paths import is_under, outwards, parent
from fencewalk.record.runs import Report
from fencewalk.record.setting import FileRole, Note, SuiteInfo
from fencewalk.sandbox.interface import Edits, Job, Result


class JavaScriptProject(Project):
    language = "javascript"
    suffixes = SUFFIXES

    def __init__(
        self,
        change: Change,
        root: str,
        tested: Sequence[Package],
        packages: dict[str, Package],
        hints: Hints,
    ) -> None:
        """`tested` are the packages whose tests run; `packages` are all, by folder."""
        self.change = change
        self._tested = tested
        self._packages = packages
        self._user_arguments = tuple(map(shlex.quote, hints.runner_args))
        self._sources = {
            file.path: file.after
            for file in change.files
            if file.after is not None and self.role(file.path, file.after, change) == "source"
        }
        commands = self._commands({})
        self.info = SuiteInfo(
            language=self.language,
            root=root,
            runtime="Node",
            found_by="PATH",
            runner=commands[0].runner,
            arguments=list(hints.runner_args),
        )
        self.environment = Environment()
        self._node_folder: str | None = None
        if not hints.remote:
            node = find_node()
            versions = [runner_version(change.checkout, command) for command in commands]
            self.info.runtime += f" {node.version}"
            self.info.runner += f" {versions[0]}"
            self.environment = environment_of(change.checkout, packages, node, commands)
            self._node_folder = str(node.program.parent)

    @classmethod
    def discover(cls, change: Change, paths: Sequence[str], hints: Hints) -> list[Self]:
        packages = read_packages(change.read, change.paths)
        found = find_test_packages(change, packages, paths)
        return [cls(change, root, tested, packages, hints) for root, tested in found.items()]

    @classmethod
    def role(cls, path: str, source: bytes, change: Change | None = None) -> FileRole:
        above = outwards(parent(path))
        roots = [folder for folder in above if change and change.read(f"{folder}/package.json")]
        return role_of(path, source, roots)

    @classmethod
    def test_settings(cls, path: str, source: bytes) -> object:
        return test_settings(path, source)

    def mutate(self, path: str, source: bytes, lines: Collection[int]) -> list[Mutation]:
        from fencewalk.languages.javascript.mutate import mutate

        return mutate(path, source, lines)

    def survey(self, file: ChangedFile) -> Survey:
        from fencewalk.languages.javascript.outline import JavaScriptOutline

        try:
            base = JavaScriptOutline(file.path, file.before) if file.before else None
            return survey(base, JavaScriptOutline(file.path, file.after or b""), file.lines)
        except RecursionError:
            raise SyntaxError("too deeply nested") from None

    def code_digest(self, path: str, source: bytes) -> str | None:
        from fencewalk.languages.javascript.syntax import count_errors, digest, parse

        root = parse(path, source)
        # What the grammar can't read in the head's own version is not held against another.
        allowed = count_errors(parse(path, self.change.read(path) or b"")) if root.has_error else 0
        return digest(root) if count_errors(root) <= allowed else None

    def canary(self, source: bytes) -> bytes:
        # The rest stays, or a type checker would fail files that import only its types.
        return source + b'\n;(() => { throw new Error("fencewalk canary"); })();\n'

    def job(self, selection: Selection, edits: Edits) -> Job:
        return self._job(self._commands(edits), selection, edits)

    def command(self, selection: Selection) -> str:
        return typed_command(self._commands({}), selection, self.info.root)

    def read_report(self, result: Result) -> Report:
        events = read_events(result.report)
        loaded = {event.file for event in events if event.event == "loaded" and event.file}
        report = fold(events, timed_out=result.timed_out)
        return replace(report, shadowed=shadowed(self._sources, loaded, self._packages))

    def nearest_tests(self, paths: Sequence[str]) -> list[str]:
        return nearby.order_by_distance(self.change, self._tests(), paths, self._packages.values())

    def new_test_path(self, near: str | None, name: str) -> str:
        return nearby.free_test_path(
            near or self._test_near(self._sources), name, self.change.paths
        )

    def importable_names(self, path: str, source: bytes) -> list[str]:
        from fencewalk.languages.javascript.names import import_statements

        return import_statements(path, source, posixpath.dirname(self._test_near([path])))

    def audit_test(self, path: str, source: str) -> Audit:
        from fencewalk.languages.javascript.audit import audit, private_members

        paths, packages = frozenset(self.change.paths), self._packages.values()

        def used_by_tests(name: str) -> bool:
            use = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])".encode(errors="replace"))
            return any(use.search(self.change.read(test) or b"") for test in self._tests())

        return audit(
            path,
            source,
            resolve=lambda specifier: imports.resolve(specifier, path, paths, packages),
            changed=self._sources,
            declared_private={n for item in self._sources.items() for n in private_members(*item)},
            used_by_tests=used_by_tests,
        )

    def refusal(self, path: str) -> str:
        return other_runner(self.change, self._packages, path)

    def notes(self) -> list[Note]:
        return script_notes(self._tested)

    def trace_job(self, selection: Selection, mutations: Sequence[Mutation]) -> Job | None:
        from fencewalk.languages.javascript.trace import place_probes

        return self.job(selection, place_probes(self.change.read, mutations).edits)

    def read_trace(self, result: Result, mutations: Sequence[Mutation]) -> dict[Mutation, Reach]:
        from fencewalk.languages.javascript.trace import place_probes, read_reach

        reach = read_reach(place_probes(self.change.read, mutations), read_events(result.report))
        hidden = self.read_report(result).shadowed
        # ts-jest fails a file for a type error, even in a line that never runs.
        checks_types = any("ts-jest" in one.dependencies for one in self._packages.values())
        return {
            mutation: found
            for mutation, found in reach.items()
            if mutation.path not in hidden and (found.reached or not checks_types)
        }

    def screen(
        self,
        selection: Selection,
        reach: Mapping[Mutation, Reach],
        baseline: Report,
        run: RunJobs,
        slots: int,
    ) -> dict[Mutation, Screened]:
        barred = {*selection.barred, *(test.id for test in baseline.failures)}
        stopping = Selection(stop_at_first_failure=True, barred=tuple(barred))
        own = self._commands({})[:1]
        job = functools.partial(self._job, own, stopping, {})
        return warm.screen(job, reach, baseline, run, slots, self.info.duration)

    def _job(
        self,
        commands: Sequence[Command],
        selection: Selection,
        edits: Edits,
        extra: Mapping[str, object] | None = None,
    ) -> Job:
        names = sorted({package.name for package in self._packages.values()} - {""})
        return make_job(
            commands,
            selection,
            edits,
            node_folder=self._node_folder,
            package_names=names,
            extra=extra,
        )

    def _commands(self, edits: Edits) -> list[Command]:
        """Edits can bring back the base's package.json, and with it the base's test script."""

        def read(path: str) -> bytes | None:
            return edits[path] if path in edits else self.change.read(path)

        commands = []
        for package in self._tested:
            commands += commands_of(read_package(read, package.folder) or package) or commands_of(
                package
            )
        # The user's arguments are for the project's own runner, and they choose the whole scope.
        if self._user_arguments:
            return [replace(commands[0], arguments=commands[0].arguments + self._user_arguments)]
        return commands

    def _tests(self) -> list[str]:
        return nearby.tests_in(self.change, self._test_folders())

    def _test_folders(self) -> list[str]:
        """A script may `cd` into a part of its package, or out of it."""
        return [
            command.folder if is_under(command.folder, package.folder) else package.folder
            for package in self._tested
            for command in commands_of(package)
        ]

    def _test_near(self, paths: Collection[str]) -> str:
        suffix = ".ts" if any(path.endswith((".ts", ".tsx")) for path in paths) else ".js"
        fallback = posixpath.join(self._test_folders()[0], f"test/new.test{suffix}")
        return next(iter(self.nearest_tests(list(paths))), fallback)
