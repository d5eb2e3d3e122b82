"""Files that git passes through a clean filter, such as LFS, git-crypt or nbstripout.

A filter is a program, so it is never run. Without it, such a file's bytes can't be compared with
git's, and may be the very secrets that the filter hides.
"""

import hashlib
from collections.abc import Sequence

from fencewalk.change.git import git, join_names, split_names
from fencewalk.change.lfs import POINTER_SIZES, pointed_hash
from fencewalk.change.repository import Repository, Twin


def keep_staged(twin: Twin, options: Sequence[str]) -> list[str]:
    """Pins the twin's index entries of filtered files. Returns those that may have been edited."""
    checkout = twin.repository.checkout
    filters = _clean_filters(twin.repository)
    if not filters:
        return []
    listing = twin.git(*options, "ls-files", "-z", "--modified", "--stage", work=checkout)
    staged = {}
    for entry in split_names(listing):
        facts, path = entry.split("\t", 1)
        _, name, stage = facts.split()
        if stage == "0" and (checkout / path).is_file() and not (checkout / path).is_symlink():
            staged[path] = name
    answer = git(checkout, "check-attr", "-z", "--stdin", "filter", stdin=join_names(staged))
    # Three fields a file: its path, the attribute, and the value, which may be empty.
    values = answer.decode(errors="replace").split("\0")[2::3]
    filtered = [path for path, value in zip(staged, values, strict=True) if value in filters]
    pin = ("update-index", "--assume-unchanged", "-z", "--stdin")
    twin.git(*pin, stdin=join_names(filtered), work=checkout)
    sizes = twin.sizes(staged[path] for path in filtered)
    pointers = twin.read(name for name, size in sizes.items() if size in POINTER_SIZES)

    def matches_its_pointer(path: str) -> bool:
        if not (digest := pointed_hash(pointers.get(staged[path]))):
            return False
        with (checkout / path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == digest

    return [path for path in filtered if not matches_its_pointer(path)]


def _clean_filters(repository: Repository) -> set[str]:
    keys = repository.ask("config", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$")
    return {key.removeprefix("filter.").rpartition(".")[0] for key in keys.splitlines()}
