"""Runs the scope unmutated, and forks for each mutant just before the first test that reaches it.

The fork runs all the rest with the mutant. Where it could differ from a fresh process, there is no
fork, and the mutant is left to one.
"""

from __future__ import annotations

import gc
import os
import threading
from typing import Any

import fencewalk_guest as guest
import fencewalk_imports
import fencewalk_swap
from fencewalk_forks import SLOWDOWN, WAIT_SECONDS, in_fork, run_tests
from fencewalk_leftovers import Leftovers
from fencewalk_outcomes import recorder
from fencewalk_session import Session, count_descriptors

# For a test that the baseline knows under another id.
UNKNOWN_SECONDS = 1.0


def take_over(session: Session) -> None:
    session.silence()
    if all(map(session.is_contained, session.items)):
        Trunk(session).walk()


class Trunk:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._items, self._ids = session.items, session.ids
        self._positions = {test: place for place, test in reversed(list(enumerate(self._ids)))}
        known = guest.settings["durations"]
        self._durations = [known.get(test, UNKNOWN_SECONDS) for test in self._ids]
        self._events: list[dict[str, Any]] = []
        recorder.emit = self._events.append

    def walk(self) -> None:
        guest.emit({"event": "order", "ids": self._ids})
        forks: dict[int, list[dict[str, Any]]] = {}
        for mutant in guest.settings["mutants"]:
            if mutant["first"] in self._positions:
                forks.setdefault(self._positions[mutant["first"]], []).append(mutant)
        for place, item in enumerate(self._items):
            if place in forks and not self._branch(place, forks.pop(place)):
                return
            if not forks:
                return
            self._session.run(item, self._items[place + 1])
            if (
                recorder.has_failed(self._ids[place])
                and self._ids[place] not in guest.job["unreliable"]
            ):
                return

    def _branch(self, place: int, mutants: list[dict[str, Any]]) -> bool:
        """False once a fork has changed a file for good."""
        if not _stands_alone(self._session):
            return True
        gc.unfreeze()
        loaded = fencewalk_imports.loaded_files()["loaded"]
        files = {path: fencewalk_swap.prepare(path) for path in {one["path"] for one in mutants}}
        exact = {path for path, file in files.items() if file.is_as_written()}
        leftovers = Leftovers()
        gc.freeze()  # Or each fork copies every page that a collection touches.
        for mutant in mutants:
            path = mutant["path"]
            if path in exact:
                self._fork(place, mutant, leftovers, path in loaded or bool(files[path].functions))
                if not leftovers.remove():
                    return False
        return True

    def _fork(self, place: int, mutant: dict[str, Any], leftovers: Leftovers, loaded: bool) -> None:
        started, path = guest.now(), mutant["path"]
        original, source = fencewalk_swap.versions(mutant)
        durations = self._durations[place:]

        def work() -> None:
            if not loaded or fencewalk_swap.swap(path, source, exact=True):
                rest = range(place, len(self._ids))
                run_tests(self._session, rest, durations, guest.job["unreliable"])

        leftovers.write(path, source)
        events, _ = in_fork(work, WAIT_SECONDS + SLOWDOWN * sum(durations))
        leftovers.write(path, original)
        tests = [event for event in self._events + events if event["event"] == "test"]
        guest.emit(
            {
                "event": "branched",
                "index": mutant["index"],
                "passed": [self._positions[t["id"]] for t in tests if t["outcome"] == "passed"],
                "events": [test for test in tests if test["outcome"] != "passed"],
                "finished": events[-1:] == [{"event": "end"}] and len(tests) == len(self._ids),
                "duration": guest.now() - started,
            }
        )


def _stands_alone(session: Session) -> bool:
    """A fork would lose a thread, and share a child process, a socket or a file's position."""
    if threading.active_count() > 1 or not 0 < count_descriptors() <= session.descriptors:
        return False
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return True
    return False
