"""Writes the head to a folder, with all that its tests need."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path

from fencewalk.change.change import IGNORED_FILES_LIMIT, ChangedFile, file_note
from fencewalk.change.filters import POINTER_SIZES, pointed_hash, stored_file
from fencewalk.change.git import SUBMODULE, GitError, PrivateRepository, Repository, split_names
from fencewalk.change.untracked import needed_ignored_files
from fencewalk.errors import BadInput
from fencewalk.languages.conventions import COMPILED, NATIVE_SOURCES
from fencewalk.record.inputs import Note
from fencewalk.text import count


class HeadTree:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths: set[str] = set()
        # The git-ignored files that were carried over.
        self.ignored: list[str] = []
        self.notes: list[Note] = []
        self.digest = hashlib.sha256()
        # LFS files whose content is not in this clone.
        self.pointers: list[str] = []

    def write(self, private: PrivateRepository, tree: str, files: Sequence[ChangedFile]) -> None:
        self.ignored = self._write_repository(private, tree, "")
        # Attributes may have converted line ends, but a changed file must match the diff.
        for file in files:
            if file.after and not pointed_hash(file.after) and self._is_direct(file.path):
                (self.folder / file.path).write_bytes(file.after)
        native = [file.path for file in files if file.path.endswith(NATIVE_SOURCES)]
        if native and any(path.endswith(COMPILED) for path in self.ignored):
            self._note(native[0], "Changed, but the tests ran with the checkout's compiled files.")
        if self.pointers:
            self._note(
                self.pointers[0],
                f"The tests saw a pointer in place of {count(len(self.pointers), 'Git LFS file')}"
                " that this clone has not downloaded. Run `git lfs pull`.",
            )

    def _write_repository(self, private: PrivateRepository, tree: str, prefix: str) -> list[str]:
        """Returns the ignored files that it carried over."""
        private.check_out(tree, self.folder / prefix)
        listing = private.git("ls-tree", "-r", "-z", "--long", tree)
        self.digest.update(os.fsencode(prefix) + b"\0" + listing)
        tracked, carried = set(), []
        for entry in split_names(listing):
            facts, path = entry.split("\t", 1)
            mode, _, name, size = facts.split()
            if mode == SUBMODULE:
                carried += self._fill_submodule(private, path, name, prefix)
                continue
            tracked.add(path)
            if size.isdigit() and int(size) in POINTER_SIZES:
                self._fill_large_file(private.repository, prefix + path)
        self.paths.update(prefix + path for path in tracked)
        return carried + self._carry_ignored(private.repository.checkout, tracked, prefix)

    def _fill_submodule(
        self, private: PrivateRepository, path: str, commit: str, prefix: str
    ) -> list[str]:
        place = private.repository.checkout / path
        try:
            if (place / ".git").exists():
                inner = PrivateRepository(Repository.find(place), private.folder / uuid.uuid4().hex)
                return self._write_repository(inner, commit, f"{prefix}{path}/")
        except (GitError, BadInput):
            pass
        self._note(
            prefix + path,
            f"A submodule whose commit {commit[:12]} is not in the checkout, so it was empty."
            " Run `git submodule update --init --recursive`.",
        )
        return []

    def _fill_large_file(self, repository: Repository, path: str) -> None:
        file = self.folder / path
        if not self._is_direct(path) or not (digest := pointed_hash(file.read_bytes())):
            return
        if stored := stored_file(repository, digest):
            shutil.copyfile(stored, file)
            self.digest.update(digest.encode())
        else:
            self.pointers.append(path)

    def _carry_ignored(self, checkout: Path, tracked: set[str], prefix: str) -> list[str]:
        sizes = {
            path: (checkout / path).lstat().st_size
            for path in needed_ignored_files(checkout, tracked)
        }
        room, carried = IGNORED_FILES_LIMIT, []
        for path in sorted(sizes, key=sizes.__getitem__):
            room -= sizes[path]
            if room < 0:
                limit = f"{IGNORED_FILES_LIMIT:,} bytes"
                self._note(
                    prefix + path, f"Left out with all larger git-ignored files, at {limit}."
                )
                break
            if self._copy(checkout / path, prefix + path):
                carried.append(prefix + path)
        self.paths.update(carried)
        return carried

    def _copy(self, source: Path, path: str) -> bool:
        target = self.folder / path
        if not self._is_direct(path) or os.path.lexists(target):
            return False
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return False
        shutil.copy(source, target, follow_symlinks=False)
        self.digest.update(os.fsencode(path) + b"\0")
        if target.is_symlink():
            self.digest.update(os.fsencode(target.readlink()))
        else:
            with target.open("rb") as file:
                self.digest.update(hashlib.file_digest(file, "sha1").digest())
        return True

    def _is_direct(self, path: str) -> bool:
        """No link lies on the way, so a write stays in the tree."""
        return os.path.realpath(self.folder / path) == str(self.folder / path)

    def _note(self, path: str, text: str) -> None:
        self.notes.append(file_note(path, text))
