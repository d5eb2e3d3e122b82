"""Notes which test runs which marker. Markers are in the files, so imports and children count."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

import fencewalk_beside
import fencewalk_guest as guest
import fencewalk_marker

_marker = fencewalk_marker.install(guest.report_path)


def start() -> None:
    marker_path = os.path.join(guest.folder, "fencewalk_marker.py")
    for path in guest.settings["marked"]:
        _fill_in(os.path.join(guest.root, path), marker_path)
    for number, pairs in guest.settings["contrasts"]:
        _marker.comparers[number] = fencewalk_beside.comparer(pairs)


@contextlib.contextmanager
def around_test(test: str) -> Iterator[None]:
    _marker.begin(test)
    yield
    _marker.begin(None)


def _fill_in(path: str, marker_path: str) -> None:
    status = os.stat(path)
    with open(path, "rb") as file:
        source = file.read()
    with open(path, "wb") as file:
        file.write(source.replace(b"FENCEWALK_MARKER_PATH", ascii(marker_path).encode()))
    os.utime(path, (status.st_atime, status.st_mtime))
