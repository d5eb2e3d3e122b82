"""Runs a batch of scripts, each in place of its test's body: plainly, and then with each mutant."""

from __future__ import annotations

import gc
import os
import re
import signal
import time
from collections.abc import Callable, Sequence
from typing import Any, Dict

import fencewalk_guest as guest
import fencewalk_imports
import fencewalk_lenient
import fencewalk_state
import fencewalk_swap
from fencewalk_forks import in_fork
from fencewalk_leftovers import Leftovers
from fencewalk_outcomes import recorder
from fencewalk_script import Hang, Script
from fencewalk_session import Session
from fencewalk_watch import Watch

# Of the batch's time, the plain runs get this much if mutants are waiting.
PLAIN_SHARE = 0.6
# Waiting counts for a part of its time, so that a busy machine changes little.
WAITING_WEIGHT = 0.25
MAX_BYSTANDERS = 12
FEWEST_SCRIPTS = 3
MAX_HANGS = 2
MAX_DIFFERENCES = 40
_NOISE = frozenset(guest.settings["noise"])
Event = Dict[str, Any]


def start() -> None:
    fencewalk_swap.allow_defaults()
    if not guest.settings["functions"]:  # It may be the base.
        fencewalk_lenient.install()
    # A test file that still does not load must not stop the others.
    options = os.environ.get("PYTEST_ADDOPTS", "")
    os.environ["PYTEST_ADDOPTS"] = f"{options} --continue-on-collection-errors"


def take_over(session: Session) -> None:
    recorder.emit = lambda event: None
    session.silence()
    guest.emit({"event": "started", "seconds": _processor_time()})
    Worker(session).run()
    guest.emit({"event": "spent", "seconds": _processor_time()})


def _processor_time(times: Callable[[], Any] = os.times) -> float:
    return float(sum(times()[:4]))


class Stopwatch:
    def __init__(self, clock: Callable[[], float] = time.process_time) -> None:
        self._clock, self._started = clock, (clock(), guest.now())

    def read(self) -> float:
        worked, passed = self._clock() - self._started[0], guest.now() - self._started[1]
        return max(worked, WAITING_WEIGHT * passed)


class Worker:
    def __init__(self, session: Session) -> None:
        self._session, self._settings = session, guest.settings
        items = dict(zip(session.ids, session.items))
        self._scripts = {
            number: Script(items[script["test"]], script)
            for number, script in enumerate(self._settings["scripts"])
            if script["test"] in items and session.is_contained(items[script["test"]])
        }
        self._loaded = fencewalk_imports.loaded_files()["loaded"]
        self._leftovers = Leftovers()
        self._is_spoiled = False
        self._stopwatch = Stopwatch(_processor_time)

    def run(self) -> None:
        seconds, mutants = self._settings["seconds"], self._settings["mutants"]
        gc.freeze()  # Or each fork copies every page that a collection touches.
        plain = self._run_plainly(seconds * (PLAIN_SHARE if mutants else 1))
        work = [(mutant, self._worth_trying(mutant, plain)) for mutant in mutants]
        work = [(mutant, numbers) for mutant, numbers in work if numbers]
        gc.unfreeze()  # Frozen functions are not found.
        for path in {mutant["path"] for mutant, _ in work}.intersection(self._loaded):
            fencewalk_swap.prepare(path)
        gc.freeze()
        # In a large project the steps so far may overrun, and are worth nothing without this one.
        seconds = max(seconds, self._stopwatch.read() + seconds * (1 - PLAIN_SHARE))
        for done, (mutant, numbers) in enumerate(work):
            left = seconds - self._stopwatch.read()
            if left > 0 and not self._is_spoiled:
                # A fork is costly, so it gets to its first few scripts whatever its share.
                fewest = sum(plain[number]["seconds"] for number in numbers[:FEWEST_SCRIPTS])
                share = left / max(1, (len(work) - done) / 1.5)
                self._run_mutated(mutant, numbers, plain, max(share, min(fewest, left)))

    def _worth_trying(self, mutant: dict[str, Any], plain: dict[int, Event]) -> list[int]:
        """The scripts that infect it: those made for no function or for its own, and a few more."""
        scripts = self._settings["scripts"]
        numbers = [number for number in plain if mutant["index"] in plain[number]["infected"]]
        others = [one for one in numbers if scripts[one]["aim"] not in (None, *mutant["aims"])]
        chosen = sorted(set(numbers) - set(others)) + others[:: len(others) // MAX_BYSTANDERS + 1]
        # There may be time for only a few, and no test is written from a crash.
        return sorted(chosen, key=lambda number: _is_crash(plain[number]))

    def _run_plainly(self, seconds: float) -> dict[int, Event]:
        """A script that ends its process is passed over, and the rest go on in a new one."""
        waiting = [number for number, script in self._scripts.items() if script.compile()]
        plain = {}
        watch = Watch(self._settings["functions"], self._settings["mutants"])

        def observe(number: int, run: Callable[..., Event]) -> Event:
            event = run(watch)
            return {**event, **watch.take()}

        while waiting and not self._is_spoiled and (left := seconds - self._stopwatch.read()) > 0:
            events = self._in_fork(waiting, observe, left)
            waiting = waiting[len(events) + 1 :]
            for event in events:
                if "seen" in event:
                    plain[event["script"]] = event
                    guest.emit({**event, "looks": None})
        return plain

    def _run_mutated(
        self, mutant: dict[str, Any], numbers: list[int], plain: dict[int, Event], seconds: float
    ) -> None:
        counts = {"hangs": 0, "differences": 0}

        def observe(number: int, run: Callable[..., Event]) -> Event | None:
            if counts["hangs"] == MAX_HANGS or counts["differences"] == MAX_DIFFERENCES:
                return None
            event = run(None, plain[number]["looks"])
            counts["hangs"] += "seen" not in event
            if "seen" not in event or _outcome(event) == _outcome(plain[number]):
                return {}
            counts["differences"] += 1
            return {**event, "looks": None, "mutant": mutant["index"]}

        def switch() -> bool:
            if path not in self._loaded:
                return True
            if "constant" in mutant:
                is_done = fencewalk_state.assign(path, *mutant["constant"])
            else:
                is_done = fencewalk_swap.swap(path, source)
            if not is_done:
                guest.emit({"event": "unswitchable", "mutant": mutant["index"]})
            return is_done

        path, (original, source) = mutant["path"], fencewalk_swap.versions(mutant)
        self._leftovers.write(path, source)  # For a late import.
        for event in self._in_fork(numbers, observe, seconds, switch):
            if "seen" in event:
                guest.emit(event)
        self._leftovers.write(path, original)

    def _in_fork(
        self,
        numbers: Sequence[int],
        observe: Callable[[int, Callable[..., Event]], Event | None],
        seconds: float,
        prepare: Callable[[], bool] = lambda: True,
    ) -> list[Event]:
        def work() -> None:
            emit, recorder.emit = recorder.emit, lambda event: None
            stopwatch = Stopwatch()
            for timer in (signal.SIGPROF, signal.SIGALRM):
                signal.signal(timer, _hang)
            for place, number in enumerate(numbers if prepare() else ()):
                following = self._scripts[numbers[place + 1]] if place + 1 < len(numbers) else None
                event = observe(number, self._runner(self._scripts[number], following))
                if event is None:
                    break
                emit({**event, "event": "script", "script": number})
                if stopwatch.read() > seconds:
                    break
            self._session.tear_down()
            recorder.emit = emit

        events, _ = in_fork(work, 10 + seconds / WAITING_WEIGHT)
        self._is_spoiled = not self._leftovers.remove()
        return [event for event in events if event["event"] == "script"]

    def _runner(self, script: Script, following: Script | None) -> Callable[..., Event]:
        def run(watch: Watch | None, looks: Any = None) -> Event:
            stopwatch, after = Stopwatch(), following.item if following else None
            if after is script.item:  # pytest would keep this test's own fixtures for it.
                after = getattr(after, "parent", after)
            with script.in_place(watch, looks) as event:
                self._session.run(script.item, after)
            return {**event, "seconds": stopwatch.read()}

        return run


def _hang(*_: object) -> None:
    raise Hang


def _is_crash(event: Event) -> bool:
    return bool(event["thrown"] and not event["thrown"]["is_deliberate"])


def _outcome(event: Event) -> object:
    thrown = event["thrown"]
    # A message's later words may hold what differs from run to run.
    words = thrown and re.split(r"[^A-Za-z_ ]", thrown["message"])[0]
    seen = {look: sight for look, sight in event["seen"].items() if look not in _NOISE}
    return seen, thrown and (thrown["name"], words)
