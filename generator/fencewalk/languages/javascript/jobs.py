"""Turns runner commands into a sandbox job."""

import functools
import json
import shlex
from collections.abc import Collection, Mapping, Sequence
from importlib import resources

from fencewalk.languages.interface import REPEAT, Selection
from fencewalk.languages.javascript.script import Command, Script
from fencewalk.languages.javascript.shell import unquote
from fencewalk.paths import is_under, relative
from fencewalk.record.base import file_of, name_of
from fencewalk.sandbox.interface import SCRATCH, Edits, Job


def files_of(selection: Selection) -> list[str]:
    return list(dict.fromkeys(map(file_of, selection.tests)))


def _picked(selection: Selection) -> dict[str, list[str]]:
    """The guest skips the others itself: name filters differ between versions, and may miss."""
    picked: dict[str, list[str]] = {}
    whole = {one for one in selection.tests if one == file_of(one)}
    for test in selection.tests:
        if file_of(test) not in whole:
            picked.setdefault(file_of(test), []).append(name_of(test))
    return picked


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
        "picked": _picked(selection),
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
