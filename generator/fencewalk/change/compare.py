"""Finds what differs between two git trees, and the edits that turn one into the other."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import groupby

from fencewalk.change.change import CHANGED_FILE_LIMIT, DIFF_LIMIT, ChangedFile, file_note
from fencewalk.change.diffs import AS_BINARY, is_text
from fencewalk.change.filters import pointed_hash, stored_file
from fencewalk.change.git import SUBMODULE, PrivateRepository, Repository, split_names
from fencewalk.errors import BadInput, CannotReview
from fencewalk.files import Executable, Regular, Symlink
from fencewalk.record.inputs import FileStatus, Note
from fencewalk.text import printable, read_diff

_DIFF = ("diff-tree", "-r", "--find-renames")
_STATUSES: dict[str, FileStatus] = {"A": "added", "D": "deleted", "R": "renamed"}
_KINDS: dict[str, type[bytes]] = {"100644": Regular, "100755": Executable, "120000": Symlink}
_SMALLER = "Review it in parts, with a nearer --base."
_NOT_RESTORED = "so runs on the base had it as the change does."
_SUBMODULE = f"A changed submodule, {_NOT_RESTORED}"
_LARGE_FILE = (
    f"Its earlier version is in Git LFS, and is not downloaded or is over {CHANGED_FILE_LIMIT:,}"
    f" bytes, {_NOT_RESTORED} `git lfs fetch --all` downloads it."
)


@dataclass(frozen=True)
class Comparison:
    files: list[ChangedFile]
    # The edits that turn the second tree into the first, but for its submodules.
    undo: dict[str, bytes | None]
    # The changed submodules that the first tree has.
    submodules: list[str]


@dataclass(frozen=True)
class _Side:
    path: str
    mode: str
    object_id: str


@dataclass(frozen=True)
class _Entry:
    status: FileStatus
    old: _Side
    new: _Side


def compare(private: PrivateRepository, base: str, head: str) -> Comparison:
    """The files have their contents, but not yet their changed lines."""
    entries = _entries(private, base, head)
    contents = _read(private, entries) if entries else {}

    def plain(side: _Side) -> bytes | None:
        return None if isinstance(contents.get(side), Symlink) else contents.get(side)

    files = [
        ChangedFile(
            entry.new.path,
            entry.status,
            entry.old.path if entry.status == "renamed" else None,
            plain(entry.old),
            plain(entry.new),
        )
        for entry in entries
    ]
    undo: dict[str, bytes | None] = {e.new.path: None for e in entries if e.old.mode != SUBMODULE}
    undo |= {e.old.path: contents[e.old] for e in entries if e.old in contents}
    return Comparison(files, undo, [e.new.path for e in entries if e.old.mode == SUBMODULE])


def diff_of(
    private: PrivateRepository, base: str, head: str, changed: list[ChangedFile]
) -> tuple[list[ChangedFile], str]:
    """The files with their changed lines, and a diff that JSON can hold."""
    if not changed:
        return [], ""
    patch = (*_DIFF, "--patch", "--binary", "--full-index", base, head)
    output = private.git(*patch)
    _check_size(len(output))
    sections = _sections(output)
    files = [
        replace(file, lines=_added_lines(section)) if file.after is not None else file
        for file, section in zip(changed, sections, strict=True)
    ]
    if not is_text(output):
        binary = _sections(private.git(*AS_BINARY, *patch))
        sections = [one if is_text(one) else binary[index] for index, one in enumerate(sections)]
    return files, b"".join(sections).decode(errors="replace")


def _sections(diff: bytes) -> list[bytes]:
    """One for each file. A file that becomes a link is deleted and added, under one heading."""
    parts = re.split(rb"(?m)^(?=diff --git )", diff)[1:]
    return [b"".join(same) for _, same in groupby(parts, lambda part: part.partition(b"\n")[0])]


def _added_lines(section: bytes) -> frozenset[int]:
    lines = (
        line for file in read_diff(section.decode("latin-1")) for hunk in file for line in hunk
    )
    return frozenset(line.target_line_no or 0 for line in lines if line.is_added)


def _read(private: PrivateRepository, entries: list[_Entry]) -> dict[_Side, bytes]:
    """Each side that is a file or a link."""
    sides = [side for entry in entries for side in (entry.old, entry.new) if side.mode in _KINDS]
    sizes = private.sizes(side.object_id for side in sides)
    for side in sides:
        name = printable(side.path)
        if side.object_id not in sizes:
            raise CannotReview(
                f"The repository lacks the content of `{name}`. Check it with `git fsck`."
            )
        if sizes[side.object_id] > CHANGED_FILE_LIMIT:
            raise BadInput(
                f"The change touches `{name}`, which is past the limit for one file,"
                f" {CHANGED_FILE_LIMIT:,} bytes. Leave it out, and give the rest with --patch."
            )
    growth = sum(
        abs(sizes.get(e.new.object_id, 0) - sizes.get(e.old.object_id, 0)) for e in entries
    )
    # Refuse a huge change before reading it. Only half counts, as a diff compresses binary files.
    _check_size(growth // 2)
    contents = private.read(side.object_id for side in sides)
    return {side: _KINDS[side.mode](contents[side.object_id] or b"") for side in sides}


def _check_size(size: int) -> None:
    if size > DIFF_LIMIT:
        raise BadInput(f"The change is past the limit for a diff, {DIFF_LIMIT:,} bytes. {_SMALLER}")


def _entries(private: PrivateRepository, base: str, head: str) -> list[_Entry]:
    fields = iter(split_names(private.git(*_DIFF, "--raw", "-z", base, head)))
    entries = []
    for field in fields:
        old_mode, new_mode, old_id, new_id, letters = field.removeprefix(":").split()
        status = _STATUSES.get(letters[0], "modified")
        old_path = next(fields)
        new_path = next(fields) if status == "renamed" else old_path
        old, new = _Side(old_path, old_mode, old_id), _Side(new_path, new_mode, new_id)
        entries.append(_Entry(status, old, new))
    return entries


def restoring_edits(
    repository: Repository, comparison: Comparison, pointers: Collection[str] = ()
) -> tuple[dict[str, bytes | None], list[Note]]:
    """What can't be put back stays as it is, as do the head's LFS `pointers`.

    With a file on one side and its pointer on the other, a test would prove a fix or a regression.
    """
    edits: dict[str, bytes | None] = {}
    notes = [file_note(path, _SUBMODULE) for path in comparison.submodules]
    for path, content in comparison.undo.items():
        if content is not None and path in pointers:
            continue
        if content is None or not (digest := pointed_hash(content)):
            edits[path] = content
        elif (stored := stored_file(repository, digest)) and (
            stored.stat().st_size <= CHANGED_FILE_LIMIT
        ):
            edits[path] = type(content)(stored.read_bytes())
        else:
            notes.append(file_note(path, _LARGE_FILE))
    return edits, notes
