"""Keeps runs, replies and searches by content, so that running a review again resumes it."""

import hashlib
import json
import zlib
from contextlib import suppress
from pathlib import Path

from fencewalk.files import write_atomically


class Cache:
    def __init__(self, folder: Path | None = None) -> None:
        """With no folder, nothing outlasts the process."""
        self._folder = folder
        self._held: dict[str, bytes] = {}

    def get(self, key: str) -> bytes | None:
        if not self._folder:
            return self._held.get(key)
        try:
            return zlib.decompress((self._folder / key).read_bytes())
        except (OSError, zlib.error):
            return None

    def put(self, key: str, data: bytes) -> None:
        if not self._folder:
            self._held[key] = data
            return
        with suppress(OSError):  # A full disk must not lose what was just run or paid for.
            write_atomically(self._folder / key, zlib.compress(data, 1))

    def drop(self, key: str) -> None:
        self._held.pop(key, None)
        if self._folder:
            with suppress(OSError):
                (self._folder / key).unlink()


def key_of(kind: str, *parts: object) -> str:
    """`parts` are all that the value depends on, in a form that JSON can hold."""
    return f"{kind}/{hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()}"
