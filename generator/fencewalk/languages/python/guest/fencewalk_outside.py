"""Watches what an offered test does beyond its own process: files, programs and the network."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import tempfile
from shutil import which
from typing import Any

import fencewalk_guest as guest

_HOME, _TEMPORARY = os.path.expanduser("~"), tempfile.gettempdir()
_OWN_FOLDERS = (guest.root, guest.scratch, _TEMPORARY, _HOME, "/dev")
_WRITING = os.O_WRONLY | os.O_RDWR
_LOOPBACK = re.compile(r"localhost|127\..*|::1?|0\.0\.0\.0|")
_CACHE = re.compile(r"/(__pycache__|\.cache|\.pytest_cache|\.hypothesis)(/|$)")


class Refused(BaseException):
    """No `except Exception` in the project may hide it."""


class Watcher:
    def __init__(self) -> None:
        self.is_in_body = False
        self._text = ""
        self._written: set[str] = set()

    def begin(self, test: str, open_file: Any = open) -> None:
        """`open` was bound before any mock."""
        self._written = set()
        path = os.path.join(guest.root, test.partition("::")[0])
        with contextlib.suppress(OSError), open_file(path, errors="replace") as file:
            self._text = file.read()

    def names(self, missing: object) -> bool:
        """A program or package that the test's file names is meant to be missing everywhere."""
        return bool(re.search(rf"""['"]{re.escape(str(missing))}['" ]""", self._text))

    def litter(self) -> list[str]:
        """What the test wrote in the checkout or the home folder, and nothing took away."""
        return [
            path
            for path in sorted(self._written)
            if _is_within(path, guest.root, _HOME) and not _CACHE.search(path)
            if _is_within(path, guest.root) or not _is_within(path, _TEMPORARY)
            if os.path.lexists(path)
        ]

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """The sandbox stops these or throws them away, and a user's machine would not."""
        if not self.is_in_body:
            return
        if event in ("os.mkdir", "os.remove") or (event == "open" and arguments[2] & _WRITING):
            # A folder that exists is not made again.
            if not (event == "os.mkdir" and os.path.isdir(arguments[0])):
                self._write(arguments[0], is_kept=event != "os.remove")
        elif event == "os.rename":
            self._write(arguments[1])
        elif event == "subprocess.Popen":
            program = os.fsdecode(arguments[0])
            path = os.pathsep.join(os.get_exec_path(arguments[3]))
            if os.sep not in program and not which(program, path=path) and not self.names(program):
                raise Refused(f"It needs the program {program} to be missing.")
        elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
            address = arguments[1] if event == "socket.connect" else arguments
            host = address[0] if isinstance(address, tuple) else None
            if isinstance(host, str) and not _LOOPBACK.fullmatch(host):
                raise Refused(f"It needs the network to reach {host}, or to fail to.")

    def _write(self, path: Any, *, is_kept: bool = True) -> None:
        if is_outside(path):
            raise Refused(f"It writes to {path}, outside the project.")
        if is_kept and not isinstance(path, int):
            self._written.add(os.path.realpath(os.fsdecode(path)))


def is_outside(path: Any) -> bool:
    if not isinstance(path, (str, bytes, os.PathLike)):
        return False
    real = os.path.realpath(os.fsdecode(path))
    return not _is_within(real, *_OWN_FOLDERS) and "__pycache__" not in real


def is_installed(program: str) -> bool:
    """Whether it is this machine's: neither the project, its environment nor the test has it."""
    folder = os.path.dirname(program)
    return is_outside(folder) and (sys.prefix == sys.base_prefix or sys.prefix not in folder)


def _is_within(real: str, *folders: str) -> bool:
    return any(guest.is_under(real, os.path.realpath(folder)) for folder in folders)
