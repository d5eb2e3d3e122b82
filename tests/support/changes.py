"""A `Change` made straight from files, for code that only reads one."""

from fencewalk.change import Change, ChangedFile
from tests.support.projects import write_files


def change_of(folder, files, changed=None):
    """`changed` gives the changed lines of each changed file."""
    write_files(folder, files)
    edited = tuple(
        ChangedFile(path, "added", after=(folder / path).read_bytes(), lines=frozenset(lines))
        for path, lines in (changed or {}).items()
    )
    return Change(folder, "", folder, tuple(sorted(files)), "", "", "", None, "", "", "", edited)
