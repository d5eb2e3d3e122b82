"""Collects once, then forks for each mutant. It tries only the tests that reach it."""

from __future__ import annotations

import gc
import math
import os
from typing import Any

import fencewalk_guest as guest
import fencewalk_imports
import fencewalk_swap
from fencewalk_forks import run_tests, spin_limit, wait_limit, watch_fork
from fencewalk_leftovers import Leftovers
from fencewalk_outcomes import recorder
from fencewalk_session import Session

# A killer must pass without the mutant: this often if it is quick, and at least once.
MAX_CONTROLS = 4
CONTROL_SECONDS = 0.06
# How many killers of the nearest mutants go before a mutant's other tests.
NEIGHBOURS = 4
# An endless test must end in a fifth of its limit without the mutant, or it is merely slow.
MARGIN = 5


class Spoiled(Exception):
    """A fork changed a file for good. The mutants that are left get fresh processes."""


def start() -> None:
    if any(mutant["on_import"] for mutant in guest.settings["mutants"]):
        fencewalk_swap.watch_defaults()


def take_over(session: Session) -> None:
    """Every mutant gets a short try first, as the budget may end before the long ones do."""
    recorder.emit = lambda event: None
    session.silence()
    worker = Worker(session)
    try:
        attempts = [worker.begin(mutant) for mutant in guest.settings["mutants"]]
        for attempt in attempts:
            worker.complete(attempt)
    except Spoiled:
        pass


class Attempt:
    """One mutant, and how far its tests have got."""

    def __init__(self, mutant: dict[str, Any], tests: list[str]) -> None:
        self.mutant, self.untried = mutant, tests
        self.passed: list[str] = []
        self.seconds = 0.0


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
        self._numbers = {test: number for number, test in enumerate(self._tests)}
        self._kills: list[tuple[dict[str, Any], str]] = []
        # The processor time and the wall time of a test, alone and unmutated. None if it fails so.
        self._controls: dict[str, tuple[float, float] | None] = {}
        self._loaded = fencewalk_imports.loaded_files()["loaded"]
        for path in {mutant["path"] for mutant in guest.settings["mutants"]}:
            if path in self._loaded:
                fencewalk_swap.prepare(path)
        self._leftovers = Leftovers()
        gc.freeze()  # Or each fork copies every page that a collection touches.

    def begin(self, mutant: dict[str, Any]) -> Attempt:
        """Its likeliest killer by the host's order, those of its neighbours, then some more."""
        tests = [self._tests[number] for number in mutant["tests"]]
        attempt = Attempt(mutant, [test for test in tests if test in self._places])
        first = attempt.untried[: mutant["was_caught"]]
        chosen: list[str] = []
        seconds = 0.0
        for test in dict.fromkeys([*first, *self._killers_near(attempt), *attempt.untried]):
            seconds += self._cost([test])
            if chosen and seconds > guest.settings["first_seconds"]:
                break
            chosen.append(test)
        self._try(attempt, chosen)
        return attempt

    def complete(self, attempt: Attempt) -> None:
        """The other tests, in the suite's order, so that they share their fixtures."""
        if not attempt.untried:
            return
        tests = self._killers_near(attempt)
        most = 0 if attempt.mutant["only_briefly"] else guest.settings["most_seconds"]
        if self._cost(attempt.untried) <= most:
            tests += sorted(set(attempt.untried) - set(tests), key=self._places.__getitem__)
        attempt.untried = []
        self._try(attempt, tests)

    def _cost(self, tests: list[str]) -> float:
        return sum(self._durations[test] + 0.001 for test in tests)

    def _killers_near(self, attempt: Attempt) -> list[str]:
        own, untried = attempt.mutant, set(attempt.untried)
        kills = sorted(
            (mutant["path"] != own["path"], abs(mutant["start"] - own["start"]), test)
            for mutant, test in self._kills
            if test in untried
        )
        return list(dict.fromkeys(test for *_, test in kills))[:NEIGHBOURS]

    def _try(self, attempt: Attempt, tests: list[str]) -> None:
        """Reports the mutant, unless it passes and has more tests to try."""
        started, mutant = guest.now(), attempt.mutant
        path = mutant["path"]
        original, source = fencewalk_swap.versions(mutant)
        self._leftovers.write(path, source)
        events, hang = self._run(tests, path, source) if tests else ([{"event": "end"}], "")
        hang = "" if _failure(events) else hang
        suspect = _running(events) if hang else _failure(events)
        # An endless test needs no second try, as load on the machine can't cause one.
        repeated = bool(suspect) and (bool(hang) or self._repeats(suspect, events, path, source))
        self._leftovers.write(path, original)
        holds = repeated and self._holds(suspect, hang)
        if holds and not hang:
            self._kills.append((mutant, suspect))
        results = [event for event in events if event["event"] == "test"]
        passed = [result["id"] for result in results if result["outcome"] == "passed"]
        finished = events[-1:] == [{"event": "end"}]
        attempt.passed += passed
        attempt.seconds += guest.now() - started
        tried = set(tests)
        lives = finished and passed == tests
        attempt.untried = [test for test in attempt.untried if lives and test not in tried]
        if not attempt.untried:
            guest.emit(
                {
                    "event": "warm",
                    "index": mutant["index"],
                    "passed": [self._numbers[test] for test in attempt.passed],
                    "events": [result for result in results if result["outcome"] != "passed"],
                    "finished": finished,
                    "never_ends": bool(hang),
                    "suspect": suspect,
                    "fails_again": repeated,
                    "holds_without": holds,
                    "duration": attempt.seconds,
                }
            )

    def _repeats(self, test: str, events: list[dict[str, Any]], path: str, source: bytes) -> bool:
        own = [{**e, "duration": 0} for e in events if e["event"] == "test" and e["id"] == test]
        if "passed" in _outcomes(own):
            return False
        # A different second failure may only mean that the test can't run twice in one process.
        return own[1:] == own[:1] or bool(_failure(self._run([test], path, source)[0]))

    def _holds(self, test: str, hang: str) -> bool:
        """Alone, a test pays for imports and fixtures that others shared. That is no hang."""
        if test not in self._controls:
            self._controls[test] = self._control(test)
        alone, duration = self._controls[test], self._durations[test]
        if alone and hang == "spun":
            return alone[0] * MARGIN <= spin_limit(duration)
        if alone and hang == "slept":
            return alone[1] * MARGIN <= wait_limit(duration)
        return bool(alone)

    def _control(self, test: str) -> tuple[float, float] | None:
        times = min(MAX_CONTROLS, math.ceil(CONTROL_SECONDS / self._cost([test])))
        used, started = _children_time(), guest.now()
        outcomes = _outcomes(self._run([test], times=times)[0])
        seconds = _children_time() - used, guest.now() - started
        if outcomes[:1] == ["passed"] and outcomes != ["passed"] * times:
            # It may be unable to run twice in one process.
            outcomes = [one for _ in range(times) for one in _outcomes(self._run([test])[0])]
        return seconds if outcomes == ["passed"] * times else None

    def _run(
        self, tests: list[str], path: str = "", source: bytes = b"", times: int = 1
    ) -> tuple[list[dict[str, Any]], str]:
        durations = [self._durations[test] for test in tests]

        def work() -> None:
            if path not in self._loaded or fencewalk_swap.swap(path, source):
                places = [self._places[test] for test in tests]
                for _ in range(times):
                    run_tests(self._session, places, durations)
                if path and recorder.has_failed(tests[0]):  # A new fork would cost more.
                    run_tests(self._session, places[:1], durations)

        ran = watch_fork(work, self._durations)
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


def _running(events: list[dict[str, Any]]) -> str:
    return str(events[-1]["id"]) if events and events[-1]["event"] == "start" else ""
