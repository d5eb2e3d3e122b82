"""The function that a marker calls. A child process runs this file by its path, with no help."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable
from json import dumps
from os import O_APPEND, O_CREAT, O_WRONLY, close, getpid, write
from os import open as open_descriptor
from sys import _getframe
from types import FrameType

# In a hot loop, comparing would cost more than it saves. After so many times, a value differs.
COMPARISONS_PER_TEST = 50


class Marker:
    def __init__(self, report_path: str) -> None:
        self._report_path = report_path
        self._process = getpid()
        self._test: str | None = None
        self._seen: set[int] = set()
        # A marker with one of these counts only where its mutant's value is not the same.
        self.comparers: dict[int, Callable[[FrameType], bool]] = {}
        self._compared: dict[int, int] = {}

    def __call__(self, marker: int) -> None:
        if marker in self._seen:
            return
        if marker in self.comparers:
            self._compared[marker] = times = self._compared.get(marker, 0) + 1
            if times <= COMPARISONS_PER_TEST and self.comparers[marker](_getframe(1)):
                return
        self._seen.add(marker)
        # A test's hits go out together at its end, which a forked child never sees.
        if self._test is None or getpid() != self._process:
            self._write([marker])

    def begin(self, test: str | None) -> None:
        seen, self._seen, self._compared = self._seen, set(), {}
        if self._test and seen:
            self._write(sorted(seen))
        self._test = test

    def _write(self, markers: list[int]) -> None:
        line = dumps({"event": "hits", "test": self._test, "markers": markers})
        descriptor = open_descriptor(self._report_path, O_WRONLY | O_APPEND | O_CREAT, 0o644)
        write(descriptor, line.encode() + b"\n")
        close(descriptor)


def install(report_path: str) -> Marker:
    marker = builtins.__dict__["__fencewalk__"] = Marker(report_path)
    return marker


if __name__ == "fencewalk_child":
    install(os.path.join(os.path.dirname(os.path.dirname(__file__)), "report"))
