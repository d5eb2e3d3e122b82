"""Removes what one fork of a warm worker left behind, before the next one runs."""

from __future__ import annotations

import os
import shutil
import tempfile
import zlib

import fencewalk_guest as guest


class Leftovers:
    def __init__(self) -> None:
        self._roots = {guest.root, os.path.expanduser("~"), tempfile.gettempdir()}
        self._skipped = self._roots | {*guest.job["mounts"], guest.bytecode_cache}
        self._clean = self._scan()

    def write(self, path: str, source: bytes) -> None:
        """A version of a source file, for late imports and child processes. It is no leftover."""
        file = os.path.join(guest.root, path)
        with open(file, "wb") as stream:
            stream.write(source)
        # A time that follows from the content: bytecode of another version never looks current.
        moment = 1_000_000_000 + zlib.crc32(source) % 500_000_000
        os.utime(file, (moment, moment))
        self._clean[file] = _stamp(os.lstat(file))

    def remove(self) -> bool:
        """False when a file was changed or lost, which only a clean copy can undo."""
        try:
            found = self._scan()
            for path in sorted(found.keys() - self._clean.keys()):
                if found[path] is None and os.path.isdir(path):
                    shutil.rmtree(path)
                elif os.path.lexists(path):
                    os.unlink(path)
        except OSError:
            return False
        return all(found.get(path, False) == stamp for path, stamp in self._clean.items())

    def _scan(self) -> dict[str, tuple[int, int] | None]:
        found: dict[str, tuple[int, int] | None] = {}
        folders = list(self._roots)
        for folder in folders:
            for entry in list(os.scandir(folder)):
                if not entry.is_dir(follow_symlinks=False):
                    found[entry.path] = _stamp(entry.stat(follow_symlinks=False))
                elif (
                    entry.name not in ("__pycache__", ".cache") and entry.path not in self._skipped
                ):
                    found[entry.path] = None
                    folders.append(entry.path)
                elif entry.name == ".cache":
                    folders.append(entry.path)
        return found


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_ctime_ns
