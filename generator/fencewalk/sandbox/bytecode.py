"""Lends a copy the bytecode that the checkout already has, so that the first run compiles less."""

import contextlib
import os
import re
import struct
from pathlib import Path

from fencewalk.languages.conventions import BYTECODE_FOLDER, BYTECODE_NAME

# The kind of check, and the source's time and size.
_HEADER = struct.Struct("<4sIII")
_SOURCE_OF = re.compile(rf"{BYTECODE_FOLDER}/{BYTECODE_NAME}$")


def source_of(path: str) -> str:
    """The file that this one was compiled from, or else itself."""
    return _SOURCE_OF.sub(r"\1.py", path)


def gather_bytecode(tree: Path, checkout: Path, folder: Path, moment: int) -> dict[str, Path]:
    """Writes it to `folder`, for sources with the time `moment`. Returns each by its place."""
    found: dict[str, Path] = {}
    for place, inner, _ in os.walk(tree):
        cache = Path(os.path.relpath(place, tree), BYTECODE_FOLDER)
        # What came with the change proves nothing about its source.
        if BYTECODE_FOLDER in inner or os.path.realpath(checkout / cache) != str(checkout / cache):
            continue
        for name in os.listdir(checkout / cache) if os.path.isdir(checkout / cache) else ():
            path = str(cache / name)
            with contextlib.suppress(OSError, struct.error):
                if data := _current(tree, checkout, path, moment):
                    found[path] = folder / f"{len(found)}.pyc"
                    found[path].write_bytes(data)
    return found


def _current(tree: Path, checkout: Path, path: str, moment: int) -> bytes | None:
    """Only if it was compiled here, after the source last changed, from the reviewed text."""
    source = source_of(path)
    files = checkout / path, checkout / source, tree / source
    if source == path or any(file.is_symlink() or not file.is_file() for file in files):
        return None
    compiled, own, reviewed = files
    data, status = compiled.read_bytes(), own.stat()
    magic, *check = _HEADER.unpack_from(data)
    is_current = check == [0, int(status.st_mtime), status.st_size]
    is_current &= compiled.stat().st_mtime_ns > status.st_ctime_ns and bytes(own) in data
    if not is_current or own.read_bytes() != reviewed.read_bytes():
        return None
    return _HEADER.pack(magic, 0, moment, status.st_size) + data[_HEADER.size :]
