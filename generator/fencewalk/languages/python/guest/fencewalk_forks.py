"""Runs some of the collected tests in a fork of the warm worker."""

from __future__ import annotations

import contextlib
import json
import os
import random
import select
import signal
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

import fencewalk_guest as guest
from fencewalk_outcomes import recorder
from fencewalk_session import Session

# A spinning test is judged by processor time, which a busy machine does not inflate.
SPIN_SECONDS = 1.5
WAIT_SECONDS = 10
SLOWDOWN = 20


def in_fork(work: Callable[[], object], seconds: float) -> tuple[list[dict[str, Any]], bool]:
    """The events that `work` emits in a child, and whether it was stopped for spinning."""
    reader, writer = os.pipe()
    luck = random.getstate()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        child = os.fork()
    if child == 0:
        try:
            os.setpgid(0, 0)
            os.close(reader)
            random.setstate(luck)  # A fork seeds itself anew.
            recorder.emit = _writer(writer)
            work()
            recorder.emit({"event": "end"})
        finally:
            os._exit(0)
    os.close(writer)
    data = _read(reader, guest.now() + seconds)
    os.close(reader)
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    spun = os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF
    return [json.loads(line) for line in data.split(b"\n")[:-1]], spun


def spin_limit(duration: float) -> float:
    return SPIN_SECONDS + SLOWDOWN * duration


def run_tests(
    session: Session,
    places: Sequence[int],
    durations: list[float],
    unreliable: Collection[str] = (),
) -> None:
    """Up to the first failure. Fixtures are torn down, as they may hold something outside."""
    set_timer = signal.setitimer
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    followers = [*(session.items[place] for place in places[1:]), None]
    for place, duration, following in zip(places, durations, followers):
        set_timer(signal.ITIMER_PROF, spin_limit(duration))
        session.run(session.items[place], following)
        if recorder.has_failed(session.ids[place]) and session.ids[place] not in unreliable:
            with contextlib.suppress(BaseException):
                session.tear_down()
            return


def _writer(descriptor: int) -> Callable[[dict[str, Any]], None]:
    write, dumps = os.write, json.dumps

    def emit(event: dict[str, Any]) -> None:
        write(descriptor, dumps(event).encode() + b"\n")

    return emit


def _read(descriptor: int, end: float) -> bytes:
    data = bytearray()
    while not data.endswith(b'{"event": "end"}\n'):
        if not select.select([descriptor], [], [], max(0, end - guest.now()))[0]:
            break
        chunk = os.read(descriptor, 1 << 16)
        if not chunk:
            break
        data += chunk
    return bytes(data)
