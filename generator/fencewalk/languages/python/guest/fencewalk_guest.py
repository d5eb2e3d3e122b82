"""What the guest modules share.

They run in the reviewed project's own interpreter, 3.8 or later, so they use only the standard
library and the test runner. Settings are read once, here, as a test may clear the environment.
"""

from __future__ import annotations

import functools
import json
import os
import time
from collections.abc import Callable
from json import dumps
from os import O_APPEND, O_CREAT, O_WRONLY, close, write
from os import open as open_descriptor
from typing import Any

folder = os.path.dirname(os.path.abspath(__file__))
scratch = os.path.dirname(folder)
report_path = os.path.join(scratch, "report")

with open(os.path.join(folder, "job.json"), encoding="utf-8") as _file:
    job: dict[str, Any] = json.load(_file)
# For the job's extra plugin.
settings: dict[str, Any] = job["settings"]
# The copy's git root.
root = os.path.realpath(os.path.join(os.getcwd(), job["up"]))
bytecode_cache = os.path.expanduser("~/.cache/bytecode")

FAILURES = ("failed", "raised", "error")


def emit(event: dict[str, Any]) -> None:
    """One line of the report, written at once. The functions were bound before any mock."""
    descriptor = open_descriptor(report_path, O_WRONLY | O_APPEND | O_CREAT, 0o644)
    try:
        write(descriptor, dumps(event).encode() + b"\n")
    finally:
        close(descriptor)


def now(clock: Callable[[], float] = time.monotonic) -> float:
    """A test may freeze the clock, under every name that a module has for it."""
    return clock()


def is_under(path: str, parent: str) -> bool:
    return path == parent or path.startswith(parent.rstrip("/") + "/")


def repository_path(path: str) -> str | None:
    """The path from the git root, for a file of the repository and not of its environment."""
    return _repository_path(path if os.path.isabs(path) else os.path.realpath(path))


@functools.lru_cache(maxsize=None)
def _repository_path(path: str) -> str | None:
    real = os.path.realpath(path)
    if not is_under(real, root) or any(is_under(real, mount) for mount in job["mounts"]):
        return None
    return os.path.relpath(real, root)
