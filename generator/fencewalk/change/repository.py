"""The user's repository, and a private twin that borrows its objects."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fencewalk.change.git import NO_CONFIG, GitError, git, git_line, parse_objects
from fencewalk.errors import BadInput, CannotReview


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


class Twin:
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
        """A partial clone downloads files when git first needs them, which a twin cannot do."""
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
