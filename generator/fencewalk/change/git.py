"""Runs git: in the user's repository to read it, and in a private one for everything else."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fencewalk.errors import BadInput, CannotReview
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


@dataclass(frozen=True)
class Repository:
    checkout: Path
    # Where the user pointed, from the git root.
    folder: str
    objects: Path
    index: Path
    shallow: bool
    object_format: str

    @classmethod
    def find(cls, place: Path) -> "Repository":
        if not place.is_dir():
            raise BadInput(f"{place} is not a folder. Give the folder of a git checkout.")
        questions = (
            "--show-toplevel --show-prefix --git-path objects --git-path index"
            " --is-shallow-repository --show-object-format"
        )
        try:
            answers = os.fsdecode(git(place, "rev-parse", *questions.split())).split("\n")
        except GitError as error:
            if "not a git repository" in error.detail or "work tree" in error.detail:
                raise BadInput(
                    f"{place.resolve()} is not in a git repository with a working tree."
                    " Run fencewalk inside a checkout, or give the folder of one."
                ) from None
            raise
        checkout, prefix, objects, index, shallow, object_format = answers[:6]
        return cls(
            Path(checkout),
            prefix.rstrip("/"),
            (place / objects).resolve(),
            (place / index).resolve(),
            shallow == "true",
            object_format,
        )

    def ask(self, *args: str) -> str:
        return git_line(self.checkout, *args)


class PrivateRepository:
    """A repository of our own that can read the user's objects.

    Whatever git writes lands here, and none of the user's settings, hooks or filters apply.
    """

    def __init__(self, repository: Repository, folder: Path) -> None:
        self.repository = repository
        self.folder = folder
        config = "[core]\nrepositoryformatversion = 1\nlooseCompression = 1\nsafecrlf = false\n"
        if repository.object_format != "sha1":
            config += f"[extensions]\nobjectformat = {repository.object_format}\n"
        # Written by hand, as `git init` would cost a process.
        for name in ("objects/info", "refs", "info", "empty"):
            (folder / name).mkdir(parents=True)
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        (folder / "config").write_text(config)
        (folder / "info/attributes").write_text("* !diff !filter -ident\n")
        (folder / "objects/info/alternates").write_bytes(os.fsencode(repository.objects) + b"\n")

    def git(self, *args: str, stdin: bytes = b"", work: Path | None = None) -> bytes:
        work = work or self.folder / "empty"
        env = {**NO_CONFIG, "GIT_DIR": str(self.folder), "GIT_WORK_TREE": str(work)}
        return git(work, *args, stdin=stdin, env=env)

    def require_content(self, commit: str) -> None:
        """A partial clone downloads files when git first needs them. Our repository cannot."""
        if not any(self.repository.objects.glob("pack/*.promisor")):
            return
        listing = self.git("rev-list", "--objects", "--no-walk", "--missing=print", commit, "--")
        if b"\n?" in listing:
            raise CannotReview(
                f"This partial clone (`git clone --filter`) lacks files of commit {commit[:12]}."
                f" Run `git archive {commit[:12]} >/dev/null` to download them,"
                " or `git fetch --refetch --no-filter` for those of every commit."
            )

    def write_tree(self) -> str:
        return self.git("write-tree").decode().strip()

    def check_out(self, tree: str, destination: Path) -> None:
        (self.folder / "index").unlink(missing_ok=True)
        destination.mkdir(parents=True, exist_ok=True)
        self.git("read-tree", "--reset", "-u", tree, work=destination)

    def read(self, names: Iterable[str]) -> dict[str, bytes | None]:
        """Files by object id, or by `tree:path`."""
        wanted = [name for name in dict.fromkeys(names) if "\n" not in name]
        if not wanted:
            return {}
        return parse_objects(self.git("cat-file", "--batch", stdin=_lines(wanted)), wanted)

    def sizes(self, objects: Iterable[str]) -> dict[str, int]:
        output = self.git("cat-file", "--batch-check", stdin=_lines(objects)).decode()
        rows = [line.split() for line in output.splitlines()]
        return {row[0]: int(row[2]) for row in rows if len(row) == 3}


def _lines(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\n" for name in names)
