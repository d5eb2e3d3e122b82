"""Runs a batch of scripts, each in place of its test's body: plainly, and then with each mutant."""

from __future__ import annotations

import gc
import os
import re
import signal
import time
from collections import Counter, defaultdict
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
MAX_DEPTHS = 3
# A script that is quicker than this runs a second time, to show what differs by itself.
QUICK_SECONDS = 0.05
STEADY_RUNS = 3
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


class Noise:
    """What one test's scripts leave differently each time, such as a token or a temporary name."""

    def __init__(self) -> None:
        self._steady: Counter[str] = Counter()
        self._unsteady: set[str] = set()

    def among(self, event: Event, again: Callable[[], Event]) -> list[str]:
        """It runs the script again, unless all of its looks have been steady often enough."""
        seen = {**event["depths"], **event["seen"]}
        if all(self._steady[one] >= STEADY_RUNS and one not in self._unsteady for one in seen):
            return []
        other = again()
        second = {**other.get("depths", {}), **other.get("seen", {})}
        found = [look for look in seen if second.get(look, seen[look]) != seen[look]]
        self._steady.update(seen.keys())
        self._unsteady.update(found)
        return found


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
        # Every script that reads a table infects the mutants of all its rows.
        keys = mutant.get("keys", ())
        keyed = [one for one in numbers if any(key in scripts[one]["code"] for key in keys)]
        others = [one for one in numbers if scripts[one]["aim"] not in (None, *mutant["aims"])]
        chosen = sorted(set(numbers) - set(others)) + others[:: len(others) // MAX_BYSTANDERS + 1]
        chosen = list(dict.fromkeys(keyed + chosen))
        # There may be time for only a few, and no test is written from a crash.
        return sorted(chosen, key=lambda number: _is_crash(plain[number]))

    def _run_plainly(self, seconds: float) -> dict[int, Event]:
        """A script that ends its process is passed over, and the rest go on in a new one."""
        waiting = [number for number, script in self._scripts.items() if script.compile()]
        plain = {}
        watch = Watch(self._settings["functions"], self._settings["mutants"])
        noise: dict[str, Noise] = defaultdict(Noise)
        # The tests whose fixtures stay out of the changed code.
        unwatched: set[str] = set()

        def observe(number: int, run: Callable[..., Event]) -> Event:
            test = self._settings["scripts"][number]["test"]
            watch.skips_set_up = test in unwatched
            event = {**run(watch), **watch.take()}
            if "seen" in event and not event["set_up"]:
                unwatched.add(test)
            if "seen" in event and event["infected"] and event["seconds"] < QUICK_SECONDS:
                event["noise"] = noise[test].among(event, lambda: run(None, event["looks"]))
            return event

        while waiting and not self._is_spoiled and (left := seconds - self._stopwatch.read()) > 0:
            events = self._in_fork(waiting, observe, left)
            waiting = waiting[len(events) + 1 :]
            for event in events:
                if "seen" in event:
                    plain[event["script"]] = event
                    guest.emit(_reported(event, event))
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
            if "seen" not in event:
                return {}
            own, other = (_reported(one, plain[number]) for one in (plain[number], event))
            if _outcome(own) == _outcome(other):
                if not (looks := _differing_depths(plain[number], event)):
                    return {}
                other["seen"].update((look, event["depths"][look]) for look in looks)
                other["plainly"] = {look: plain[number]["depths"][look] for look in looks}
            counts["differences"] += 1
            return {**other, "mutant": mutant["index"]}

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
    return event["seen"], thrown and (thrown["name"], words)


def _reported(event: Event, plain: Event) -> Event:
    """Without the looks that differed by themselves in the script's plain runs, or that threw."""
    noise, asked = plain.get("noise", ()), plain["seen"]
    seen = {
        look: sight
        for look, sight in event["seen"].items()
        if look not in noise and (look in asked or sight[0][0] != "!")
    }
    return {**event, "seen": seen, "looks": None, "depths": None}


def _differing_depths(plain: Event, other: Event) -> list[str]:
    """The nearest few. Only a second plain run could show that they are steady."""
    own, noise = plain["depths"], plain.get("noise")
    if noise is None or plain["thrown"]:
        return []
    found = (look for look in own if other["depths"].get(look, own[look]) != own[look])
    return [look for look in found if look not in noise][:MAX_DEPTHS]
