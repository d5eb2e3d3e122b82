"""Collects once, then forks for each mutant. It can only find kills."""

from __future__ import annotations

import gc
import os
import time
from collections import Counter
from typing import Any

import fencewalk_guest as guest
import fencewalk_imports
import fencewalk_swap
import pytest
from fencewalk_forks import SLOWDOWN, WAIT_SECONDS, in_fork, run_tests, spin_limit
from fencewalk_leftovers import Leftovers
from fencewalk_outcomes import id_of, recorder

# A killer must pass without the mutant: this often if it is quick, and at least once.
MAX_CONTROLS = 4
CONTROL_SECONDS = 0.06


class Spoiled(Exception):
    """A fork changed a file for good. The mutants that are left get fresh processes."""


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: Any) -> bool:
    recorder.emit = lambda event: None
    session.config.option.tbstyle = "native"  # The other styles parse every file in a traceback.
    worker = Worker(session)
    try:
        for mutant in guest.settings["mutants"]:
            worker.screen(mutant)
    except Spoiled:
        pass
    return True


class Worker:
    def __init__(self, session: Any) -> None:
        self._items = {id_of(item): item for item in session.items}
        self._durations: dict[str, float] = guest.settings["durations"]
        self._tests = list(self._durations)
        self._kills: Counter[str] = Counter()
        # The processor time that a test takes alone and unmutated; None if it does not pass so.
        self._controls: dict[str, float | None] = {}
        self._loaded = fencewalk_imports.loaded_files()["loaded"]
        for path in {mutant["path"] for mutant in guest.settings["mutants"]}:
            if path in self._loaded:
                fencewalk_swap.prepare(path)
        self._leftovers = Leftovers()
        gc.freeze()  # Or each fork copies every page that a collection touches.

    def screen(self, mutant: dict[str, Any]) -> None:
        started = time.monotonic()
        path = mutant["path"]
        original, source = fencewalk_swap.versions(mutant)
        self._leftovers.write(path, source)
        events, spun = self._run(self._likeliest(mutant["tests"]), path, source)
        suspect = _spinner(events) if spun else _failure(events)
        # A spin needs no second try, as load on the machine can't cause one.
        repeated = bool(suspect) and (spun or bool(_failure(self._run([suspect], path, source)[0])))
        self._leftovers.write(path, original)
        alone = self._control(suspect) if repeated else None
        # Alone, a test pays for imports and fixtures that others shared. That is no spin.
        killed = alone is not None and not (
            spun and alone * 5 > spin_limit(self._durations[suspect])
        )
        if killed:
            self._kills[suspect] += 1
        result = {"event": "screened", "index": mutant["index"], "events": events, "spun": spun}
        killers = [suspect] if killed else []
        guest.emit({**result, "killers": killers, "duration": time.monotonic() - started})

    def _likeliest(self, indexes: list[int]) -> list[str]:
        """Recent killers, then the rest by the host's order, for a share of the scope's time."""
        tests = [self._tests[index] for index in indexes if self._tests[index] in self._items]
        tests.sort(key=lambda test: -self._kills[test])
        chosen: list[str] = []
        seconds = 0.0
        for test in tests:
            if chosen and seconds > guest.settings["seconds"]:
                break
            chosen.append(test)
            seconds += self._durations[test] + 0.001
        return chosen

    def _control(self, test: str) -> float | None:
        if test not in self._controls:
            before, passes = _children_time(), 0
            while passes < MAX_CONTROLS and _children_time() - before < CONTROL_SECONDS:
                if _outcomes(self._run([test])[0]) != ["passed"]:
                    self._controls[test] = None
                    return None
                passes += 1
            self._controls[test] = (_children_time() - before) / passes
        return self._controls[test]

    def _run(
        self, tests: list[str], path: str = "", source: bytes = b""
    ) -> tuple[list[dict[str, Any]], bool]:
        durations = [self._durations[test] for test in tests]

        def work() -> None:
            if path not in self._loaded or fencewalk_swap.swap(path, source):
                run_tests([self._items[test] for test in tests], durations)

        ran = in_fork(work, WAIT_SECONDS + SLOWDOWN * sum(durations))
        if not self._leftovers.remove():
            raise Spoiled
        return ran


def _children_time() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _outcomes(events: list[dict[str, Any]]) -> list[str]:
    return [event["outcome"] for event in events if event["event"] == "test"]


def _failure(events: list[dict[str, Any]]) -> str:
    for event in events:
        if event.get("outcome") in ("failed", "raised", "error") and not event.get("importing"):
            return str(event["id"])
    return ""


def _spinner(events: list[dict[str, Any]]) -> str:
    return str(events[-1]["id"]) if events and events[-1]["event"] == "start" else ""
