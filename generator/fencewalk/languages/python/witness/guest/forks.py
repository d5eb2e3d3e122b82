"""Forked children that run functions on request, so that nothing they do outlasts them."""

from __future__ import annotations

import os
import signal
import traceback
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, Callable, TypeVar

import fencewalk_guest

T = TypeVar("T")
Serve = Callable[[], None]

# A child closes its copies of these, so that every child sees its own parent go.
_connections: list[Any] = []


class Fork:
    def __init__(self, around: Callable[[Serve], object] = lambda serve: serve()) -> None:
        """In the child, `around` sets things up, calls its argument, and tidies up."""
        self._connection, theirs = Pipe()
        _connections.append(self._connection)
        self._pid = os.fork()
        if self._pid:
            theirs.close()
            return
        try:
            for connection in _connections:
                connection.close()
            _connections[:] = [theirs]
            around(lambda: _serve(theirs))
        finally:
            os._exit(0)

    @property
    def alive(self) -> bool:
        return not self._connection.closed

    def call(self, seconds: float, function: Callable[..., T], *arguments: Any) -> T | None:
        """None if the call throws, or if the child dies or takes too long, which ends it."""
        with suppress(OSError, EOFError):
            self._connection.send((function, arguments))
            if self._connection.poll(seconds):
                reply: T | None = self._connection.recv()
                return reply
        self.close(patience=0)
        return None

    def close(self, patience: float = 2) -> None:
        if not self.alive:
            return
        with suppress(OSError):
            self._connection.send(None)
            self._connection.poll(patience)
        self._connection.close()
        _connections.remove(self._connection)
        with suppress(OSError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)


def once(seconds: float, function: Callable[..., T], *arguments: Any) -> T | None:
    fork = Fork()
    try:
        return fork.call(seconds, function, *arguments)
    finally:
        fork.close(patience=0)


def report_crash() -> None:
    """The job's output is kept in the record, for whoever wonders why."""
    traceback.print_exc()
    fencewalk_guest.emit({"crashed": True})


def _serve(connection: Any) -> None:
    with suppress(EOFError, OSError):
        for function, arguments in iter(connection.recv, None):
            try:
                reply = function(*arguments)
            except Exception:
                report_crash()
                reply = None
            connection.send(reply)
