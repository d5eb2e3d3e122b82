"""Turns runner commands into a sandbox job."""

import functools
import json
import shlex
from collections.abc import Mapping, Sequence
from importlib import resources

from fencewalk.languages.interface import REPEAT, Selection
from fencewalk.languages.javascript.script import Command
from fencewalk.languages.javascript.shell import unquote
from fencewalk.paths import is_under, relative
from fencewalk.record.ids import file_of
from fencewalk.sandbox.interface import SCRATCH, Edits, Job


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
    extra: Mapping[str, object] | None = None,
) -> Job:
    commands = _owners(commands, selection)
    plan = {
        "commands": [
            {
                "runner": command.runner,
                "toRoot": relative("", command.folder),
            }
            for command in commands
        ],
        "files": files_of(selection) or None,
        "stop": selection.stop_at_first_failure,
        "barred": sorted(selection.barred),
        "names": package_names,
        **(extra or {}),
    }
    # A command ends with status 0 unless it stopped at a failure or died.
    steps = [_step(index, command) for index, command in enumerate(commands)]
    script = " && ".join([*steps, 'echo \'{"event":"done"}\' >> "$FENCEWALK_GUEST/../report"'])
    env = {"FENCEWALK_GUEST": f"{SCRATCH}/guest", "NO_COLOR": "1"}
    # The repeats of a written test vary the seed, so that it does not pass by luck.
    env["FENCEWALK_SEED"] = REPEAT if any(file in edits for file in files_of(selection)) else "0"
    return Job(
        argv=("sh", "-c", script),
        edits=edits,
        inputs={**_guest(), "guest/plan.json": json.dumps(plan).encode()},
        env=env | ({"PATH": node_folder} if node_folder else {}),
        keep=("home/.cache/jest/jest-transform-cache-*/*/*",),
    )


def typed_command(commands: Sequence[Command], selection: Selection, root: str) -> str:
    lines = []
    for command in _owners(commands, selection):
        files = [file for file in files_of(selection) if is_under(file, command.folder)]
        options = [dict(command.env).get("NODE_OPTIONS", ""), *map(unquote, command.node_flags)]
        flags = " ".join(options).strip()
        env = dict(command.env) | ({"NODE_OPTIONS": flags} if flags else {})
        words = ["npx", command.runner, *(["run"] if command.runner == "vitest" else [])]
        words += [relative(file, command.folder) for file in files]
        line = " ".join([*_assignments(env), shlex.join(words), *command.arguments])
        folder = shlex.quote(relative(command.folder, root))
        lines.append(line if command.folder == root else f"(cd {folder} && {line})")
    return " && ".join(lines)


def _owners(commands: Sequence[Command], selection: Selection) -> Sequence[Command]:
    files = files_of(selection)
    owners = [one for one in commands if any(is_under(file, one.folder) for file in files)]
    return owners or commands


def _step(index: int, command: Command) -> str:
    # As under `npm test`, the project's own tools are on the path.
    depth = len(command.folder.split("/")) if command.folder else 0
    tools = "".join(f"$PWD/{'../' * up}node_modules/.bin:" for up in range(depth + 1))
    words = [f'PATH="{tools}$PATH"', *_assignments(dict(command.env)), "node"]
    words += [*command.node_flags, '"$FENCEWALK_GUEST/main.cjs"', str(index), *command.arguments]
    return f"(cd {shlex.quote('./' + command.folder)} && {' '.join(words)})"


def _assignments(env: Mapping[str, str]) -> list[str]:
    return [f"{name}={shlex.quote(value)}" for name, value in env.items() if name != "PATH"]


@functools.cache
def _guest() -> dict[str, bytes]:
    scripts = resources.files(__package__).joinpath("guest").iterdir()
    return {f"guest/{one.name}": one.read_bytes() for one in scripts if one.name.endswith("js")}
