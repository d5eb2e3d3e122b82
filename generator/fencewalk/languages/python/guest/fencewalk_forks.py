"""Runs some of the collected tests in a fork of the warm worker."""

from __future__ import annotations

import contextlib
import json
import os
import random
import select
import signal
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import fencewalk_guest as guest
from fencewalk_outcomes import recorder
from fencewalk_session import Session

# A spinning test is judged by processor time, which a busy machine does not inflate.
SPIN_SECONDS = 1.5
WAIT_SECONDS = 10
SLOWDOWN = 20
# A test that is merely starved by a busy machine gets more processor time than this while we wait.
ASLEEP_SECONDS = 0.3


def in_fork(work: Callable[[], object], seconds: float) -> tuple[list[dict[str, Any]], bool]:
    """The events that `work` emits in a child, and whether it was stopped for spinning."""
    end = guest.now() + seconds
    events, ending = _fork(work, lambda event: end - guest.now())
    return events, ending.has_spun


def watch_fork(
    work: Callable[[], object], durations: Mapping[str, float]
) -> tuple[list[dict[str, Any]], str]:
    """Like `in_fork`, with a limit for each test. Says if the last one "spun" or "slept"."""

    def patience(event: dict[str, Any]) -> float:
        return wait_limit(durations.get(event.get("id", ""), 0))

    events, ending = _fork(work, patience)
    usual = sum(durations.get(event["id"], 0) for event in events if event["event"] == "start")
    has_slept = ending.was_late and ending.processor_seconds < ASLEEP_SECONDS + 3 * usual
    return events, "spun" if ending.has_spun else "slept" * has_slept


class _Ending(NamedTuple):
    has_spun: bool
    was_late: bool
    processor_seconds: float


def _fork(
    work: Callable[[], object], patience: Callable[[dict[str, Any]], float]
) -> tuple[list[dict[str, Any]], _Ending]:
    """`patience` says how long to wait after an event."""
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
    events, was_late = _read(reader, patience)
    os.close(reader)
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    _, status, usage = os.wait4(child, 0)
    has_spun = os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF
    return events, _Ending(has_spun, was_late, usage.ru_utime + usage.ru_stime)


def spin_limit(duration: float) -> float:
    return SPIN_SECONDS + SLOWDOWN * duration


def wait_limit(duration: float) -> float:
    return WAIT_SECONDS + SLOWDOWN * duration


def run_tests(session: Session, places: Sequence[int], durations: list[float]) -> None:
    """Up to the first failure. Fixtures are torn down, as they may hold something outside."""
    set_timer = signal.setitimer
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    followers = [*(session.items[place] for place in places[1:]), None]
    for place, duration, following in zip(places, durations, followers):
        set_timer(signal.ITIMER_PROF, spin_limit(duration))
        session.run(session.items[place], following)
        if recorder.has_failed(session.ids[place]):
            with contextlib.suppress(BaseException):
                session.tear_down()
            return


def _writer(descriptor: int) -> Callable[[dict[str, Any]], None]:
    write, dumps = os.write, json.dumps

    def emit(event: dict[str, Any]) -> None:
        write(descriptor, dumps(event).encode() + b"\n")

    return emit


def _read(
    descriptor: int, patience: Callable[[dict[str, Any]], float]
) -> tuple[list[dict[str, Any]], bool]:
    """The events, and whether patience ran out."""
    events: list[dict[str, Any]] = []
    rest = b""
    while events[-1:] != [{"event": "end"}]:
        seconds = patience(events[-1] if events else {})
        if seconds <= 0 or not select.select([descriptor], [], [], seconds)[0]:
            return events, True
        chunk = os.read(descriptor, 1 << 16)
        if not chunk:
            break
        *lines, rest = (rest + chunk).split(b"\n")
        events += map(json.loads, lines)
    return events, False
