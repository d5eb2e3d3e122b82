"""A change, with its head written out to a folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from fencewalk.record.setting import FileStatus, Note


@dataclass(frozen=True)
class ChangedFile:
    path: str
    status: FileStatus
    old_path: str | None = None
    # None where the file is absent, or is a link or a submodule.
    before: bytes | None = None
    after: bytes | None = None
    # Added or edited lines, numbered as on the head.
    lines: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Change:
    # The git root of the user's checkout. Every other path here is relative to it.
    checkout: Path
    # The folder that the user pointed at; empty for the git root.
    folder: str
    # The head's files, with the ignored files and submodules that the project needs. No `.git`.
    tree: Path
    paths: tuple[str, ...]
    # Covers everything in `tree`.
    tree_hash: str
    base: str
    base_label: str
    # None for uncommitted work and for a patch file.
    head: str | None
    head_label: str
    # The commit messages, or the text above a patch.
    description: str
    # `git apply` takes it on the base, and the result is the head.
    diff: str
    files: tuple[ChangedFile, ...]
    notes: tuple[Note, ...] = ()

    def read(self, path: str) -> bytes | None:
        """A file of the head."""
        return read_inside(self.tree, path)

    def has_file(self, *parts: str) -> bool:
        return os.path.isfile(self.tree.joinpath(*parts))

    def read_base(self, path: str) -> bytes | None:
        edits = self.to_base()
        return edits[path] if path in edits else self.read(path)

    def to_base(self) -> dict[str, bytes | None]:
        """The edits that turn the head back into the base."""
        real = [file for file in self.files if file.before is not None or file.after is not None]
        removed: dict[str, bytes | None] = {file.path: None for file in real}
        return removed | {file.old_path or file.path: file.before for file in real}


def read_inside(folder: Path, path: str) -> bytes | None:
    """A link that leaves the folder reads as absent, as does a path that no file could have."""
    try:
        file = (folder / path).resolve()
        if file.is_relative_to(folder.resolve()) and file.is_file():
            return file.read_bytes()
    except (OSError, RuntimeError, ValueError):
        pass
    return None
