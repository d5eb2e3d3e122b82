"""Runs the tests of a JavaScript project, through a driver in `guest/` for each test runner."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fencewalk.change.change import Change
from fencewalk.languages.interface import Mutation, Reach, Runner, Selection, WarmRun, Work
from fencewalk.languages.javascript import nearby
from fencewalk.languages.javascript.discovery import other_runner, script_notes
from fencewalk.languages.javascript.installed import Node, runner_version
from fencewalk.languages.javascript.jobs import make_job, typed_call, typed_command
from fencewalk.languages.javascript.packages import Package, package_tested_by, read_package
from fencewalk.languages.javascript.report import fold, read_events, shadowed
from fencewalk.languages.javascript.roles import changed_sources
from fencewalk.languages.javascript.script import Command, commands_of, origin_of
from fencewalk.paths import is_under
from fencewalk.record.inputs import Note
from fencewalk.record.runs import Report
from fencewalk.sandbox.interface import Edits, Job, JobResult
from fencewalk.text import printable, shorten


class JavaScriptRunner(Runner):
    def __init__(
        self,
        change: Change,
        root: str,
        tested: Sequence[Package],
        packages: dict[str, Package],
        node: Node | None,
        arguments: tuple[str, ...],
    ) -> None:
        """`tested` are the packages whose tests run; `packages` are all, by folder.

        With no `node`, the tests run on another machine.
        """
        self.change = change
        self.packages = packages
        self.arguments = arguments
        self.sources = changed_sources(change)
        self._root = root
        self._tested = tested
        self._node_folder = str(node.program.parent) if node else None
        commands = self.commands({})
        versions = [runner_version(change.checkout, command, node) for command in commands if node]
        self._name = " ".join([commands[0].driver.title, *versions[:1]])
        self._warms = commands[0].driver.in_process
        self.picks_tests = all(one.driver.in_process for one in commands)
        calls = " && ".join(map(typed_call, commands_of(tested[0])))
        self.chosen = f"`{shorten(printable(calls), 120)}`, from {origin_of(tested[0])}"

    @property
    def name(self) -> str:
        return self._name

    def nearest_tests(self, paths: Sequence[str]) -> list[str]:
        return nearby.order_by_distance(
            self.change, self.test_files(), paths, self.packages.values()
        )

    def job(self, selection: Selection, edits: Edits) -> Job:
        return self._job(self.commands(edits), selection, edits)

    def command(self, selection: Selection) -> str:
        return typed_command(self.commands({}), selection, self._root)

    def read_report(self, result: JobResult) -> Report:
        events = read_events(result.report)
        loaded = {event.file for event in events if event.event == "loaded" and event.file}
        report = fold(events, timed_out=result.timed_out)
        return replace(report, shadowed=shadowed(self.sources, loaded, self.packages))

    def refusal(self, path: str) -> str:
        if self._tested[0].test_command:
            return ""
        return other_runner(self.change, self.packages, path)

    def notes(self) -> list[Note]:
        return script_notes(self._tested)

    def trace_job(self, selection: Selection, mutations: Sequence[Mutation]) -> Job | None:
        from fencewalk.languages.javascript.trace import place_markers

        return self.job(selection, place_markers(self.change.read, mutations).edits)

    def read_trace(self, result: JobResult, mutations: Sequence[Mutation]) -> dict[Mutation, Reach]:
        from fencewalk.languages.javascript.trace import place_markers, read_reach

        reach = read_reach(place_markers(self.change.read, mutations), read_events(result.report))
        hidden = self.read_report(result).shadowed
        return {one: found for one, found in reach.items() if one.path not in hidden}

    def can_warm(self, reach: Reach) -> bool:
        # ts-jest fails a file for a type error, even in a line that never runs.
        checks_types = any("ts-jest" in one.dependencies for one in self.packages.values())
        return self._warms and (reach.reached or checks_types)

    def warm_job(self, work: Work) -> Job:
        from fencewalk.languages.javascript.warm import plan_rounds

        stopping = Selection(stop_at_first_failure=True, unreliable=work.scope.unreliable)
        plan = plan_rounds(work, self.change.read)
        job = self._job(self.commands({})[:1], stopping, plan.edits, plan.orders)
        return replace(job, timeout=plan.timeout)

    def read_worker(self, result: JobResult, work: Work) -> dict[Mutation, WarmRun]:
        from fencewalk.languages.javascript.warm import read_rounds

        mutations = dict(enumerate(work.reach))
        runs = read_rounds(read_events(result.report), work.baseline)
        # Another command may run the same files in another way.
        is_alone = len(self.commands({})) == 1
        return {
            mutations[index]: replace(run, speaks_for_files=is_alone)
            for index, run in runs.items()
            if index in mutations
        }

    def script_job(self, files: Sequence[str], edits: Edits) -> Job:
        """Runs test files that hold the search's scripts, and prints no outcomes."""
        return self._job(self.commands(edits), Selection(tuple(files)), edits, {"scripts": True})

    def commands(self, edits: Edits) -> list[Command]:
        """Edits can bring back the base's package.json, and with it the base's test script."""

        def read(path: str) -> bytes | None:
            return edits[path] if path in edits else self.change.read(path)

        commands = []
        for package in self._tested:
            if package.test_command:
                edited = package_tested_by(package.test_command, read, package.folder)
            else:
                edited = read_package(read, package.folder) or package
            commands += commands_of(edited) or commands_of(package)
        # The user's arguments are for the project's own runner, and they choose the whole scope.
        if quoted := tuple(map(shlex.quote, self.arguments)):
            return [commands[0].followed_by(quoted)]
        return commands

    def test_files(self) -> list[str]:
        return nearby.tests_in(self.change, self.test_folders())

    def test_folders(self) -> list[str]:
        """A script may `cd` into a part of its package, or out of it."""
        return [
            command.folder if is_under(command.folder, package.folder) else package.folder
            for package in self._tested
            for command in commands_of(package)
        ]

    def _job(
        self,
        commands: Sequence[Command],
        selection: Selection,
        edits: Edits,
        extra: Mapping[str, object] | None = None,
    ) -> Job:
        names = sorted({package.name for package in self.packages.values()} - {""})
        return make_job(
            commands,
            selection,
            edits,
            node_folder=self._node_folder,
            package_names=names,
            new_files=[path for path in edits if self.change.read(path) is None],
            extra=extra,
        )
