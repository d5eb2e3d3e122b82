"""Collects once, then forks for each mutant. It tries only the tests that reach it."""

from __future__ import annotations

import gc
import math
import os
from collections import Counter
from typing import Any

import fencewalk_guest as guest
import fencewalk_imports
import fencewalk_swap
from fencewalk_forks import SLOWDOWN, WAIT_SECONDS, in_fork, run_tests, spin_limit
from fencewalk_leftovers import Leftovers
from fencewalk_outcomes import recorder
from fencewalk_session import Session

# A killer must pass without the mutant: this often if it is quick, and at least once.
MAX_CONTROLS = 4
CONTROL_SECONDS = 0.06


class Spoiled(Exception):
    """A fork changed a file for good. The mutants that are left get fresh processes."""


def take_over(session: Session) -> None:
    recorder.emit = lambda event: None
    session.silence()
    worker = Worker(session)
    try:
        for mutant in guest.settings["mutants"]:
            worker.try_mutant(mutant)
    except Spoiled:
        pass


class Worker:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._places = {
            test: place
            for place, test in enumerate(session.ids)
            if session.is_contained(session.items[place])
        }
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

    def try_mutant(self, mutant: dict[str, Any]) -> None:
        started = guest.now()
        path = mutant["path"]
        original, source = fencewalk_swap.versions(mutant)
        self._leftovers.write(path, source)
        events, spun = self._run(self._likeliest(mutant["tests"]), path, source)
        spun = spun and not _failure(events)
        suspect = _spinner(events) if spun else _failure(events)
        # A spin needs no second try, as load on the machine can't cause one.
        repeated = bool(suspect) and (spun or self._repeats(suspect, events, path, source))
        self._leftovers.write(path, original)
        alone = self._control(suspect) if repeated else None
        # Alone, a test pays for imports and fixtures that others shared. That is no spin.
        holds = alone is not None and not (
            spun and alone * 5 > spin_limit(self._durations[suspect])
        )
        if holds:
            self._kills[suspect] += 1
        result = {"event": "warm", "index": mutant["index"], "events": events, "spun": spun}
        repeats = {"suspect": suspect, "fails_again": repeated, "holds_without": holds}
        guest.emit({**result, **repeats, "duration": guest.now() - started})

    def _likeliest(self, indexes: list[int]) -> list[str]:
        """Recent killers, then the rest by the host's order, for a share of the scope's time."""
        tests = [self._tests[index] for index in indexes if self._tests[index] in self._places]
        tests.sort(key=lambda test: -self._kills[test])
        chosen: list[str] = []
        seconds = 0.0
        for test in tests:
            if chosen and seconds > guest.settings["seconds"]:
                break
            chosen.append(test)
            seconds += self._durations[test] + 0.001
        return chosen

    def _repeats(self, test: str, events: list[dict[str, Any]], path: str, source: bytes) -> bool:
        own = [{**e, "duration": 0} for e in events if e["event"] == "test" and e["id"] == test]
        if "passed" in _outcomes(own):
            return False
        # A different second failure may only mean that the test can't run twice in one process.
        return own[1:] == own[:1] or bool(_failure(self._run([test], path, source)[0]))

    def _control(self, test: str) -> float | None:
        if test not in self._controls:
            fit = math.ceil(CONTROL_SECONDS / (self._durations[test] + 0.001))
            times, before = min(MAX_CONTROLS, fit), _children_time()
            outcomes = _outcomes(self._run([test], times=times)[0])
            seconds = _children_time() - before
            if outcomes[:1] == ["passed"] and outcomes != ["passed"] * times:
                # It may be unable to run twice in one process.
                outcomes = [one for _ in range(times) for one in _outcomes(self._run([test])[0])]
            self._controls[test] = seconds if outcomes == ["passed"] * times else None
        return self._controls[test]

    def _run(
        self, tests: list[str], path: str = "", source: bytes = b"", times: int = 1
    ) -> tuple[list[dict[str, Any]], bool]:
        durations = [self._durations[test] for test in tests]

        def work() -> None:
            if path not in self._loaded or fencewalk_swap.swap(path, source):
                places = [self._places[test] for test in tests]
                for _ in range(times):
                    run_tests(self._session, places, durations)
                if path and tests and recorder.has_failed(tests[0]):  # A new fork would cost more.
                    run_tests(self._session, places[:1], durations)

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
        if event.get("outcome") in guest.FAILURES and not event.get("importing"):
            return str(event["id"])
    return ""


def _spinner(events: list[dict[str, Any]]) -> str:
    return str(events[-1]["id"]) if events and events[-1]["event"] == "start" else ""
