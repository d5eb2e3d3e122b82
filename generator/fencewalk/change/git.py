"""Running git: in the user's repository to read it, and in a private one for everything else."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fencewalk.errors import CannotReview
from fencewalk.text import printable

# How to find settings and reach a remote. Every other GIT_ variable is dropped: a hook that starts
# fencewalk sets some, and they would point git at another repository.
_KEPT_VARIABLES = (
    "GIT_CONFIG", "GIT_EXEC_PATH", "GIT_CEILING_DIRECTORIES", "GIT_ALLOW_PROTOCOL", "GIT_ASKPASS",
    "GIT_HTTP_", "GIT_PROXY_", "GIT_SSH", "GIT_SSL",
)  # fmt: skip
_READ_ONLY = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
_NO_PROGRAMS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# The mode of a submodule in a tree.
SUBMODULE = "160000"
NO_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_ATTR_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": os.devnull,
}


class GitError(CannotReview):
    def __init__(self, command: str, detail: str) -> None:
        super().__init__(f"`git {command}` failed: {detail}")
        self.detail = detail


def git(
    folder: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    check: bool = True,
) -> bytes:
    """What git prints. A failure raises `GitError`, or with `check=False` gives nothing."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *_NO_PROGRAMS, *args],
            input=stdin,
            capture_output=True,
            env={**inherited, **_READ_ONLY, **(env or {})},
        )
    except FileNotFoundError:
        raise CannotReview("git is not on PATH. Install it, then run this again.") from None
    if done.returncode == 0:
        return done.stdout
    if check:
        detail = printable(done.stderr.decode(errors="replace").strip())
        # Settings come before the command, in pairs.
        command = next(word for word in args[::2] if word != "-c")
        raise GitError(command, detail[-2000:])
    return b""


def git_line(folder: Path, *args: str) -> str:
    """A one-line answer; empty if git has none."""
    return os.fsdecode(git(folder, *args, check=False)).removesuffix("\n")


def split_names(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def join_names(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def parse_objects(output: bytes, names: Sequence[str]) -> dict[str, bytes | None]:
    """The answer of `cat-file --batch`. Whatever is missing or no file reads as None."""
    found: dict[str, bytes | None] = {}
    position = 0
    for name in names:
        end = output.index(b"\n", position)
        header = output[position:end].rsplit(b" ", 2)
        position = end + 1
        found[name] = None
        if header[-1].isdigit():
            size = int(header[-1])
            if header[-2] == b"blob":
                found[name] = output[position : position + size]
            position += size + 1
    return found


def read_at(checkout: Path, commit: str, path: str) -> bytes | None:
    """A file as a commit holds it, or None if it has no such file."""
    name = f"{commit}:{path}"
    if "\n" in name:
        return None
    output = git(checkout, "cat-file", "--batch", stdin=os.fsencode(name) + b"\n")
    return parse_objects(output, [name])[name]
