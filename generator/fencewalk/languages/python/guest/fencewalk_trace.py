"""Notes which test runs which marker. Markers are in the files, so imports and children count."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import fencewalk_guest as guest
import fencewalk_marker


def fencewalk_start(run_pytest: Any) -> int:
    marker_path = os.path.join(guest.folder, "fencewalk_marker.py")
    for path in guest.settings["marked"]:
        _fill_in(os.path.join(guest.root, path), marker_path)
    marker = fencewalk_marker.install(guest.report_path)

    # Not before now: the project may be pytest itself, with markers in it.
    import pytest
    from fencewalk_outcomes import id_of

    class Trace:
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
            marker.begin(id_of(item))
            yield
            marker.begin(None)

    return int(run_pytest(Trace()))


def _fill_in(path: str, marker_path: str) -> None:
    status = os.stat(path)
    with open(path, "rb") as file:
        source = file.read()
    with open(path, "wb") as file:
        file.write(source.replace(b"FENCEWALK_MARKER_PATH", ascii(marker_path).encode()))
    os.utime(path, (status.st_atime, status.st_mtime))
