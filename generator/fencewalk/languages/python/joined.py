"""Makes one project of several members of a workspace, so that a mutant meets all their tests.

Each member keeps its own folder, settings, interpreter and process.
"""

import json
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fencewalk.change.change import Change, ChangedFile
from fencewalk.errors import BadInput, CannotReview
from fencewalk.languages.host import Host
from fencewalk.languages.interface import (
    Environment,
    Example,
    Hints,
    Inspection,
    Mutation,
    Project,
    Reach,
    Runner,
    Selection,
    Survey,
    Syntax,
    TestEditor,
    WarmRun,
    Work,
)
from fencewalk.languages.python.layout import pytest_settings
from fencewalk.languages.python.workspace import Group
from fencewalk.paths import is_under, parent, relative
from fencewalk.record.base import file_of
from fencewalk.record.inputs import Note
from fencewalk.record.runs import Report
from fencewalk.sandbox.interface import SCRATCH, Edits, Job, JobResult

_DRIVER = Path(__file__).with_name("guest") / "fencewalk_members.py"
_MARK = re.compile(
    rb'^fencewalk-members \{"(member|exit|done)": (-?\d{1,9}|true)\}\n', re.MULTILINE
)


@dataclass(frozen=True, eq=False)
class Member:
    project: Project
    # Its own test files, where its runner would collect another member's too.
    tests: tuple[str, ...] = ()

    @property
    def runner(self) -> Runner:
        return self.project.runner

    @property
    def heading(self) -> str:
        return f"The tests in {self.project.root or '.'}/"


def project_of(
    change: Change, group: Group, hints: Hints, make: Callable[[str, Hints], Project]
) -> Project:
    """`make` gives the project at a root. The whole has the root of the first."""
    members: list[Member] = []
    notes = []
    for root, tests in group.members.items():
        # `--python` and an active environment are meant for the package that changed.
        python = change.checkout / root / ".venv/bin/python"
        is_apart = members and not is_under(members[0].project.root, root)
        has_own = is_apart and not hints.remote and python.is_file()
        try:
            project = make(root, replace(hints, python=str(python)) if has_own else hints)
        except (CannotReview, BadInput) as problem:
            if not members or root in group.folders:
                raise
            text = (
                f"{root or '.'}/ depends on the changed code, but its tests did not run. {problem}"
            )
            notes.append(Note(topic="scope", text=text))
        else:
            members.append(Member(project, tests))
    first = members[0].project
    if len(group.members) == 1 and not members[0].tests:
        return replace(first, folders=group.folders)
    environments = [member.project.environment for member in members]
    return replace(
        first,
        folders=group.folders.union(member.project.root for member in members),
        environment=Environment(
            tuple(dict.fromkeys(path for one in environments for path in one.mounts)),
            fingerprint=" ".join(one.fingerprint for one in environments),
        ),
        syntax=JoinedSyntax(members),
        runner=JoinedRunner(members, notes),
        editor=JoinedEditor(members),
    )


def _holder(members: Sequence[Member], test: str) -> Member:
    """The innermost member around a test or a file, else the first."""
    around = [member for member in members if is_under(file_of(test), member.project.root)]
    return max(around, key=lambda member: len(member.project.root), default=members[0])


def _held_by(member: Member, members: Sequence[Member], tests: Sequence[str]) -> tuple[str, ...]:
    return tuple(test for test in tests if _holder(members, test) is member)


class JoinedSyntax(Syntax):
    """Each file is read by the Python of the member that holds it."""

    def __init__(self, members: Sequence[Member]) -> None:
        self._members = members

    def survey(self, file: ChangedFile) -> Survey:
        return _holder(self._members, file.path).project.syntax.survey(file)

    def mutate(self, path: str, source: bytes, lines: Collection[int]) -> list[Mutation]:
        return _holder(self._members, path).project.syntax.mutate(path, source, lines)

    def code_digest(self, path: str, source: bytes) -> str | None:
        return _holder(self._members, path).project.syntax.code_digest(path, source)

    def canary(self, source: bytes) -> bytes:
        return self._members[0].project.syntax.canary(source)


class JoinedRunner(Runner):
    picks_tests = True

    def __init__(self, members: Sequence[Member], notes: Sequence[Note]) -> None:
        self._members, self._notes = members, notes
        self.arguments = ()
        self.chosen = "; ".join(
            f"{member.runner.chosen or f'`{member.runner.command(Selection())}`'}"
            f" in {member.project.root or '.'}/"
            for member in members
        )

    @property
    def name(self) -> str:
        return ", ".join(dict.fromkeys(member.runner.name for member in self._members))

    def nearest_tests(self, paths: Sequence[str]) -> list[str]:
        holders = [_holder(self._members, path) for path in paths]
        return [
            test
            for member in dict.fromkeys([*holders, *self._members])
            for test in _held_by(member, self._members, member.runner.nearest_tests(paths))
            if not member.tests or test in member.tests
        ]

    def job(self, selection: Selection, edits: Edits) -> Job:
        return self._job(selection, edits, lambda runner, share: runner.job(share, edits))

    def job_elsewhere(
        self, selection: Selection, edits: Edits, machine: int, *, on_import: bool
    ) -> Job:
        def make(runner: Runner, share: Selection) -> Job:
            return runner.job_elsewhere(share, edits, machine, on_import=on_import)

        return self._job(selection, edits, make)

    def command(self, selection: Selection) -> str:
        steps, here = [], self._members[0].project.root
        for member, share in self._shares(selection, {}):
            if (root := member.project.root) != here:
                steps.append(f"cd {shlex.quote(relative(root, here))}")
            steps.append(member.runner.command(share))
            here = root
        return " && ".join(steps)

    def read_report(self, result: JobResult) -> Report:
        parts, is_done = self._split(result)
        reports = [member.runner.read_report(part) for member, part in parts.items()]
        # A member whose set-up does not load is like a test file that does not: the rest count.
        started = [one for one in reports if one.tests or one.died_in or not one.load_errors]
        deaths = [one.died_in for one in reports if one.died_in]
        loaded = [one.loaded for one in reports if one.loaded is not None]
        return Report(
            tests={name: test for one in reports for name, test in one.tests.items()},
            load_errors=tuple(error for one in reports for error in one.load_errors),
            finished=is_done and all(one.finished for one in started or reports),
            timed_out=result.timed_out,
            died_in=deaths[-1] if deaths else None,
            failed_imports=frozenset().union(*(one.failed_imports for one in reports)),
            loaded=frozenset().union(*loaded) if loaded else None,
            shadowed=frozenset().union(*(one.shadowed for one in reports)),
        )

    def refusal(self, path: str) -> str:
        return _holder(self._members, path).runner.refusal(path)

    def notes(self) -> list[Note]:
        return [*self._notes, *(note for member in self._members for note in member.runner.notes())]

    def trace_job(self, selection: Selection, mutations: Sequence[Mutation]) -> Job:
        def make(runner: Runner, share: Selection) -> Job:
            return runner.trace_job(share, mutations) or runner.job(share, {})

        return self._job(selection, {}, make)

    def read_trace(self, result: JobResult, mutations: Sequence[Mutation]) -> dict[Mutation, Reach]:
        parts, _ = self._split(result)
        traces = [member.runner.read_trace(part, mutations) for member, part in parts.items()]
        found = {}
        for mutation in mutations:
            known = [trace[mutation] for trace in traces if mutation in trace]
            tests = tuple(test for reach in known for test in reach.tests)
            reach = Reach(tests, any(reach.elsewhere for reach in known))
            if len(known) == len(traces) and all(one.differing is not None for one in known):
                differing = tuple(test for one in known for test in one.differing or ())
                reach = replace(reach, differing=differing)
            if reach.reached or 0 < len(known) == len(traces):
                found[mutation] = reach
        return found

    def can_warm(self, reach: Reach) -> bool:
        return bool(reach.tests) and _holder(self._members, reach.tests[0]).runner.can_warm(reach)

    def warm_job(self, work: Work) -> Job | None:
        if not work.reach:
            return None
        member, share = self._share_of(work)
        return member.runner.warm_job(share)

    def read_worker(self, result: JobResult, work: Work) -> dict[Mutation, WarmRun]:
        member, share = self._share_of(work)
        return member.runner.read_worker(result, share)

    def _share_of(self, work: Work) -> tuple[Member, Work]:
        """A worker holds one member's tests. It leaves out the mutations that start elsewhere."""
        members = self._members
        firsts = {one: _holder(members, reach.tests[0]) for one, reach in work.reach.items()}
        member = next(iter(firsts.values()))
        reach = {
            mutation: replace(reach, tests=_held_by(member, members, reach.tests))
            for mutation, reach in work.reach.items()
            if firsts[mutation] is member
        }
        return member, replace(work, reach=reach)

    def _shares(self, selection: Selection, edits: Edits) -> Iterator[tuple[Member, Selection]]:
        for member in self._members:
            if selection.tests or member.tests:
                wanted = selection.tests or _after(edits, member)
                if tests := _held_by(member, self._members, wanted):
                    yield member, replace(selection, tests=tests)
            else:
                yield member, selection

    def _job(
        self, selection: Selection, edits: Edits, make: Callable[[Runner, Selection], Job]
    ) -> Job:
        """Each member's job, with a scratch folder of its own inside the whole's."""
        first = self._members[0].runner.job(Selection(), {})
        inputs, edits, steps = {_DRIVER.name: _DRIVER.read_bytes()}, dict(edits), []
        for member, share in self._shares(selection, edits):
            job, number = make(member.runner, share), self._members.index(member)
            inputs |= {f"{number}/{path}": content for path, content in job.inputs.items()}
            edits |= job.edits
            step = {"argv": job.argv, "env": dict(job.env)}
            step = json.loads(json.dumps(step).replace(SCRATCH, f"{SCRATCH}/{number}"))
            steps.append({**step, "cwd": job.cwd, "number": number, "heading": member.heading})
        return Job(
            argv=(first.argv[0], "-I", "-S", f"{SCRATCH}/{_DRIVER.name}"),
            edits=edits,
            inputs=inputs,
            # Only there does a sandbox fill in the scratch folder and the repeat number.
            env={"FENCEWALK_MEMBERS": json.dumps(steps)},
            keep=first.keep,
        )

    def _split(self, result: JobResult) -> tuple[dict[Member, JobResult], bool]:
        """The result of each member that started, and whether the job came to its end."""
        parts: dict[Member, JobResult] = {}
        member, is_done = None, False
        _, *pieces = _MARK.split(result.report)
        for kind, value, report in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            is_done = kind == b"done"
            if kind == b"member" and value.isdigit() and int(value) < len(self._members):
                member = self._members[int(value)]
                output = result.output.rpartition(member.heading.encode(errors="replace"))[2]
                output = output.partition(b"\nThe tests in ")[0]
                parts[member] = replace(result, exit_code=None, report=report, output=output)
            elif kind == b"exit" and member and value != b"true":
                parts[member] = replace(parts[member], exit_code=int(value), timed_out=False)
        return parts, is_done and result.exit_code is not None


def _after(edits: Edits, member: Member) -> list[str]:
    """A member's own test files, without those that `edits` delete and with those they restore."""
    change, root = member.project.change, member.project.root
    settings, folders = pytest_settings(change, root), {parent(test) for test in member.tests}
    added = [path for path in edits if settings.collects(path) and parent(path) in folders]
    return [test for test in sorted({*member.tests, *added}) if edits.get(test, b"") is not None]


class JoinedEditor(TestEditor):
    """A written test belongs to the member in whose folder it lies."""

    def __init__(self, members: Sequence[Member]) -> None:
        self._members = members

    def new_test_path(self, near: str | None, name: str) -> str:
        member = _holder(self._members, near) if near else self._members[0]
        return member.project.editor.new_test_path(near or next(iter(member.tests), None), name)

    def importable_names(self, path: str, source: bytes) -> list[str]:
        return self._editor(path).importable_names(path, source)

    def inspect_test(self, path: str, source: str, beside: str = "") -> Inspection:
        return self._editor(path).inspect_test(path, source, beside)

    def host(self, beside: str, data: bytes) -> Host:
        return self._editor(file_of(beside)).host(beside, data)

    def format_job(self, path: str, code: str) -> Job | None:
        return self._editor(path).format_job(path, code)

    def fit_test(self, source: str) -> str:
        return self._members[0].project.editor.fit_test(source)

    def issue_examples(self, issue: str) -> list[Example]:
        return self._members[0].project.editor.issue_examples(issue)

    def _editor(self, path: str) -> TestEditor:
        return _holder(self._members, path).project.editor
