"""Git LFS: a commit holds a pointer, and the content lies in a store beside git's objects."""

import re
from pathlib import Path

from fencewalk.change.repository import Repository

POINTER_SIZES = range(120, 200)
_POINTER = re.compile(rb"version https://git-lfs.github.com/spec/v1\s+oid sha256:([0-9a-f]{64})")


def pointed_hash(content: bytes | None) -> str | None:
    """The SHA-256 that a pointer names. None for any other content."""
    match = _POINTER.match(content or b"")
    return match[1].decode() if match else None


def stored_file(repository: Repository, digest: str) -> Path | None:
    file = repository.objects.parent / "lfs/objects" / digest[:2] / digest[2:4] / digest
    return file if file.is_file() else None
