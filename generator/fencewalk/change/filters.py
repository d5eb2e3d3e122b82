"""Files that git passes through a clean filter, such as LFS, git-crypt or nbstripout.

A filter is a program, so it is never run. Without it, such a file's bytes can't be compared with
git's, and may be the very secrets that the filter hides.
"""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from fencewalk.change.git import PrivateRepository, Repository, git, join_names, split_names

POINTER_SIZES = range(120, 200)
_POINTER = re.compile(rb"version https://git-lfs.github.com/spec/v1\s+oid sha256:([0-9a-f]{64})")


def keep_staged(private: PrivateRepository, options: Sequence[str]) -> list[str]:
    """Pins the index entries of filtered files. Returns those that may have been edited."""
    checkout = private.repository.checkout
    filters = _clean_filters(private.repository)
    if not filters:
        return []
    listing = private.git(*options, "ls-files", "-z", "--modified", "--stage", work=checkout)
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
    private.git(*pin, stdin=join_names(filtered), work=checkout)
    sizes = private.sizes(staged[path] for path in filtered)
    pointers = private.read(name for name, size in sizes.items() if size in POINTER_SIZES)

    def matches_its_pointer(path: str) -> bool:
        if not (digest := pointed_hash(pointers.get(staged[path]))):
            return False
        with (checkout / path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == digest

    return [path for path in filtered if not matches_its_pointer(path)]


def _clean_filters(repository: Repository) -> set[str]:
    keys = repository.ask("config", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$")
    return {key.removeprefix("filter.").rpartition(".")[0] for key in keys.splitlines()}


def pointed_hash(content: bytes | None) -> str | None:
    """The SHA-256 that a pointer names. None for any other content."""
    match = _POINTER.match(content or b"")
    return match[1].decode() if match else None


def stored_file(repository: Repository, digest: str) -> Path | None:
    file = repository.objects.parent / "lfs/objects" / digest[:2] / digest[2:4] / digest
    return file if file.is_file() else None
