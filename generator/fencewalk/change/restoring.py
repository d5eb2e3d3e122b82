"""Edits that turn the head into another commit, and notes on where they fall short."""

from collections.abc import Collection

from fencewalk.change.compare import Comparison
from fencewalk.change.lfs import pointed_hash, stored_file
from fencewalk.change.limits import CHANGED_FILE_LIMIT
from fencewalk.change.notes import file_note
from fencewalk.change.repository import Repository
from fencewalk.record.setting import Note

_NOT_RESTORED = "so runs on the base had it as the change does."
_SUBMODULE = f"A changed submodule, {_NOT_RESTORED}"
_LARGE_FILE = (
    f"Its earlier version is in Git LFS, and is not downloaded or is over {CHANGED_FILE_LIMIT:,}"
    f" bytes, {_NOT_RESTORED} `git lfs fetch --all` downloads it."
)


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
