"""A change with its head written out to a folder, and how large one may be."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fencewalk.change.secrets import Secrets
from fencewalk.files import Executable, Regular, Symlink, is_same_file
from fencewalk.paths import join, parent
from fencewalk.record.inputs import FileStatus, Note
from fencewalk.text import printable

_LINKS_IN_A_ROW = 8
DIFF_LIMIT = 20_000_000
CHANGED_FILE_LIMIT = 20_000_000
# Past these two a file is left out with a note: nobody asked for it to be reviewed.
UNTRACKED_FILE_LIMIT = 2_000_000
IGNORED_FILES_LIMIT = 1_000_000_000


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
    # What the base has at each changed path; see `to_base`.
    undo: Mapping[str, bytes | None] = field(default_factory=dict)
    # Those of `paths` that git ignores. They come from the checkout, and may hold secrets.
    ignored: tuple[str, ...] = ()
    # Those of `paths` that git neither tracks nor ignores.
    untracked: tuple[str, ...] = ()

    @functools.cached_property
    def secrets(self) -> Secrets:
        return Secrets(self)

    def read(self, path: str) -> bytes | None:
        """A file of the head."""
        return read_inside(self.tree, path)

    def has_file(self, *parts: str) -> bool:
        return os.path.isfile(self.tree.joinpath(*parts))

    def read_base(self, path: str) -> bytes | None:
        for _ in range(_LINKS_IN_A_ROW):
            content = self.undo[path] if path in self.undo else self.entry(path)
            if not isinstance(content, Symlink):
                return content
            path = join(parent(path), os.fsdecode(content))
        return None

    def entry(self, path: str) -> bytes | None:
        """A file of the head with its mode, or a link as it is."""
        place = self.tree / path
        if os.path.islink(place) and place.parent.resolve().is_relative_to(self.tree.resolve()):
            return Symlink(os.fsencode(os.readlink(place)))
        if (content := self.read(path)) is None:
            return None
        return Executable(content) if place.stat().st_mode & 0o100 else Regular(content)

    def to_base(self) -> dict[str, bytes | None]:
        """The edits that turn the head back into the base, with its modes and links."""
        return dict(self.undo)

    def real_edits(self, edits: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
        """Without those that would leave the head as it is."""
        return {
            path: content
            for path, content in edits.items()
            if not is_same_file(content, self.entry(path))
        }


def read_inside(folder: Path, path: str) -> bytes | None:
    """A link that leaves the folder reads as absent, as does a path that no file could have."""
    try:
        file = (folder / path).resolve()
        if file.is_relative_to(folder.resolve()) and file.is_file():
            return file.read_bytes()
    except (OSError, RuntimeError, ValueError):
        pass
    return None


def file_note(path: str, text: str) -> Note:
    """Whatever shows a note puts the path beside it, so the text leaves it out."""
    return Note(topic="file", text=text, path=printable(path))
