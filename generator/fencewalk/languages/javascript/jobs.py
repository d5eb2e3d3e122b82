"""Turns runner commands into a sandbox job, and plans and reads the rounds of a warm one."""

import base64
import functools
import json
import shlex
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources

from fencewalk.languages.interface import REPEAT, Mutation, Reach, Selection, WarmRun, Work
from fencewalk.languages.javascript.report import Event, fold
from fencewalk.languages.javascript.script import Command, Script
from fencewalk.languages.javascript.shell import unquote
from fencewalk.paths import is_under, relative
from fencewalk.record.base import file_of
from fencewalk.record.runs import Repeat, Report
from fencewalk.sandbox.interface import SCRATCH, Edits, Job

# A kill nearly always comes from the first files. A miss is run again in full anyway.
FILES_PER_MUTANT = 3
ROUND_FLOOR = 10


def files_of(selection: Selection) -> list[str]:
    """Tests are selected by file: name filters differ between versions, and miss silently."""
    return list(dict.fromkeys(map(file_of, selection.tests)))


def make_job(
    commands: Sequence[Command],
    selection: Selection,
    edits: Edits,
    *,
    node_folder: str | None,
    package_names: Sequence[str],
    new_files: Collection[str],
    extra: Mapping[str, object] | None = None,
) -> Job:
    commands = _owners(commands, selection)
    plan = {
        "commands": [_planned(command) for command in commands],
        "files": files_of(selection) or None,
        # A script that lists its test files can't name one that was written since.
        "added": [file for file in files_of(selection) if file in new_files and len(commands) == 1],
        "stop": selection.stop_at_first_failure,
        "unreliable": sorted(selection.unreliable),
        "names": package_names,
        **(extra or {}),
    }
    # A command ends with status 0 unless it stopped at a failure or died.
    steps = [_step(index, command) for index, command in enumerate(commands)]
    script = " && ".join([*steps, 'echo \'{"event":"done"}\' >> "$FENCEWALK_GUEST/../report"'])
    env = {"FENCEWALK_GUEST": f"{SCRATCH}/guest"}
    # The repeats of a written test vary the seed, so that it does not pass by luck.
    env["FENCEWALK_SEED"] = REPEAT if any(file in edits for file in files_of(selection)) else "0"
    return Job(
        argv=("sh", "-c", script),
        edits=edits,
        inputs={**guest_files(__package__), "guest/plan.json": json.dumps(plan).encode()},
        env=env | ({"PATH": node_folder} if node_folder else {}),
        keep=tuple(dict.fromkeys(name for one in commands for name in one.driver.keep)),
    )


def typed_command(commands: Sequence[Command], selection: Selection, root: str) -> str:
    lines = []
    for command in _owners(commands, selection):
        files = [file for file in files_of(selection) if is_under(file, command.folder)]
        line = typed_call(command, [shlex.quote(relative(file, command.folder)) for file in files])
        folder = shlex.quote(relative(command.folder, root))
        lines.append(line if command.folder == root else f"(cd {folder} && {line})")
    return " && ".join(lines)


def typed_call(command: Command, files: Sequence[str] = ()) -> str:
    env, driver = dict(command.env), command.driver
    if not driver.package:
        program = "node" if command.program == "node" else f"npx {command.program}"
        words = [program, *command.node_flags, *(files or command.arguments)]
        return " ".join([*_assignments(env), *words])
    if command.node_flags:
        flags = [env.get("NODE_OPTIONS", ""), *map(unquote, command.node_flags)]
        env["NODE_OPTIONS"] = " ".join(flags).strip()
    return " ".join([*_assignments(env), driver.typed, *files, *command.arguments])


def _planned(command: Command) -> dict[str, object]:
    script = command.script or Script(command.folder, "test")
    return {
        "driver": command.driver.guest,
        "toRoot": relative("", command.folder),
        "program": unquote(command.program),
        "flags": [unquote(flag) for flag in command.node_flags],
        "package": script.folder,
        "script": script.name,
    }


def _owners(commands: Sequence[Command], selection: Selection) -> Sequence[Command]:
    files = files_of(selection)
    owners = [one for one in commands if any(is_under(file, one.folder) for file in files)]
    return owners or commands


def _step(index: int, command: Command) -> str:
    # As under `npm test`, the project's own tools are on the path.
    depth = len(command.folder.split("/")) if command.folder else 0
    tools = "".join(f"$PWD/{'../' * up}node_modules/.bin:" for up in range(depth + 1))
    words = [f'PATH="{tools}$PATH"', *_assignments(dict(command.env)), "node"]
    words += command.node_flags if command.driver.in_process else ()
    words += ['"$FENCEWALK_GUEST/main.cjs"', str(index), *command.arguments]
    return f"(cd {shlex.quote('./' + command.folder)} && {' '.join(words)})"


def _assignments(env: Mapping[str, str]) -> list[str]:
    return [f"{name}={shlex.quote(value)}" for name, value in env.items() if name != "PATH"]


@functools.cache
def guest_files(package: str) -> dict[str, bytes]:
    scripts = resources.files(package).joinpath("guest").iterdir()
    return {f"guest/{one.name}": one.read_bytes() for one in scripts if one.name.endswith("js")}


@dataclass(frozen=True)
class _Round:
    kind: str
    mutant: int | None
    report: Report
    seconds: float


def plan_rounds(work: Work) -> tuple[dict[str, object], float]:
    """What the guest is told, and the job's time limit."""
    limit = ROUND_FLOOR + 3 * work.scope_seconds
    seconds_by_file: dict[str, float] = {}
    for test in work.baseline.tests.values():
        file = file_of(test.id)
        seconds_by_file[file] = seconds_by_file.get(file, 0) + test.duration
    mutants = [
        _entry(index, mutation, _likely_files(reach, mutation.path, seconds_by_file))
        for index, (mutation, reach) in enumerate(work.reach.items())
    ]
    timeout = limit * (len(mutants) + 1) * (FILES_PER_MUTANT + 1)
    return {"mutants": mutants, "limit": limit, "testSeconds": seconds_by_file}, timeout


def read_rounds(events: Sequence[Event], trusted: Collection[str]) -> dict[int, WarmRun]:
    """By index. A mutant that failed a test is left out until the control after it has run."""
    runs: dict[int, WarmRun] = {}
    failed_again: dict[int, set[str]] = {}
    for one in _rounds(events):
        if one.mutant is None:
            for index, again in failed_again.items() if one.report.finished else ():
                passed = set(one.report.passed)
                repeats = tuple(
                    Repeat(test.id, (test.id in again,), (test.id in passed,), fresh=False)
                    for test in runs[index].report.failures
                    if test.id in trusted
                )
                runs[index] = replace(runs[index], repeats=repeats)
            failed_again = {} if one.report.finished else failed_again
        elif one.kind == "mutant":
            runs[one.mutant] = _joined(runs.get(one.mutant), one)
        elif one.mutant in runs and one.report.finished and not one.report.load_errors:
            failed_again[one.mutant] = {test.id for test in one.report.failures}
    return {index: run for index, run in runs.items() if index not in failed_again}


def _joined(earlier: WarmRun | None, one: _Round) -> WarmRun:
    """A mutant has a round for each of its test files."""
    tests = (earlier.report.tests if earlier else {}) | one.report.tests
    seconds = one.seconds + (earlier.duration if earlier else 0)
    return WarmRun(replace(one.report, tests=tests), seconds)


def _likely_files(reach: Reach, path: str, seconds_by_file: Mapping[str, float]) -> list[str]:
    """Its own test file first, then those where most tests reach it."""
    hits = Counter(map(file_of, reach.tests))
    stem = path.rpartition("/")[2].partition(".")[0]
    others = reach.swayed_files or (seconds_by_file if reach.elsewhere else ())
    files = [file for file in dict.fromkeys([*hits, *others]) if file in seconds_by_file]
    files.sort(key=lambda file: (f"/{stem}." not in "/" + file, -hits[file], file))
    return files[:FILES_PER_MUTANT]


def _entry(index: int, mutation: Mutation, files: list[str]) -> dict[str, object]:
    replacement = base64.b64encode(mutation.replacement).decode()
    place = {"path": mutation.path, "start": mutation.start, "end": mutation.end}
    appendix = base64.b64encode(mutation.appendix).decode()
    return {"id": index, **place, "replacement": replacement, "appendix": appendix, "files": files}


def _rounds(events: Sequence[Event]) -> list[_Round]:
    starts = [at for at, event in enumerate(events) if event.event == "round"]
    rounds = []
    for start, end in zip(starts, [*starts[1:], len(events)], strict=False):
        own = [event for event in events[start:end] if event.event != "done"]
        ends = [event for event in own if event.event == "end"]
        report = replace(fold(own), finished=bool(ends))
        rounds.append(_Round(own[0].kind, own[0].mutant, report, sum(one.seconds for one in ends)))
    return rounds
