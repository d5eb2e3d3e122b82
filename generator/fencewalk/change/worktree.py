"""Uncommitted work as a git tree, made without touching the user's index."""

import functools
import os
import shutil
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fencewalk.change.change import UNTRACKED_FILE_LIMIT, file_note
from fencewalk.change.filters import keep_staged
from fencewalk.change.git import PrivateRepository, git, join_names, split_names
from fencewalk.change.untracked import TOOL_FOLDERS, holds_keys, is_tool_folder, may_hold_keys
from fencewalk.languages.conventions import CODE_SUFFIXES
from fencewalk.record.inputs import Note

_FILTERED = (
    "Has a git filter, which fencewalk never runs, so any unstaged edit was left out."
    " Stage it with `git add`."
)


@dataclass(frozen=True)
class Snapshot:
    tree: str
    is_clean: bool
    # A stray note or log beside a clean checkout is no work to review.
    has_work: bool
    notes: list[Note]
    untracked: tuple[str, ...]


def snapshot(private: PrivateRepository, head: str) -> Snapshot:
    """Staged, unstaged and untracked files."""
    repository = private.repository
    if repository.index.exists():
        # With its time stamp, by which git tells which entries it may trust.
        for file in (repository.index, *repository.index.parent.glob("sharedindex.*")):
            shutil.copy2(file, private.folder / file.name)
    else:
        private.git("read-tree", head)
    # These describe the file system, so they hold for us too.
    facts = repository.ask("config", "--get-regexp", r"^core\.(filemode|symlinks|ignorecase)$")
    options = [part for fact in facts.splitlines() for part in ("-c", fact.replace(" ", "=", 1))]
    notes = [file_note(path, _FILTERED) for path in keep_staged(private, options)]
    # `input` keeps a file's committed line ends, however it was checked out.
    private.git("-c", "core.autocrlf=input", *options, "add", "--update", work=repository.checkout)
    tree = private.write_tree()
    edited = tree != repository.ask("rev-parse", f"{head}^{{tree}}")
    untracked, left_out = _untracked(repository.checkout)
    if untracked:
        add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        private.git(*options, *add, stdin=join_names(untracked), work=repository.checkout)
        tree = private.write_tree()
    has_work = edited or any(path.endswith(CODE_SUFFIXES) for path in untracked)
    is_clean = not edited and not untracked
    return Snapshot(tree, is_clean, has_work, notes + left_out, tuple(untracked))


def _untracked(checkout: Path) -> tuple[list[str], list[Note]]:
    @functools.cache
    def belongs_to_a_tool(folder: PurePosixPath) -> bool:
        if not folder.name:
            return False
        return belongs_to_a_tool(folder.parent) or is_tool_folder(checkout / folder)

    excluded = [f"--exclude={name}" for name in sorted(TOOL_FOLDERS)]
    listing = git(checkout, "ls-files", "-z", "--others", "--exclude-standard", *excluded)
    kept, notes = [], []
    for path in split_names(listing):
        if belongs_to_a_tool(PurePosixPath(path).parent):
            continue
        if reason := _reason_to_leave_out(checkout, path):
            notes.append(file_note(path, f"Untracked and {reason}, so it was left out."))
        elif not ((checkout / path).is_symlink() and is_tool_folder(checkout / path)):
            kept.append(path)
    return kept, notes


def _reason_to_leave_out(checkout: Path, path: str) -> str:
    file = checkout / path
    if path.endswith("/"):
        return "a repository of its own"
    if may_hold_keys(file.name):
        return "may hold keys"
    if file.is_symlink():
        return ""
    if not os.access(file, os.R_OK):
        return "cannot be read"
    if file.stat().st_size > UNTRACKED_FILE_LIMIT:
        return f"larger than {UNTRACKED_FILE_LIMIT:,} bytes"
    if file.is_file() and holds_keys(file.name, file.read_text("utf-8", errors="replace")):
        return "holds what looks like a key (`git add` it to have it reviewed)"
    return ""
