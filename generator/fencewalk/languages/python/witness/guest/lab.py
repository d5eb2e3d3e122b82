"""Run scripts on any version of the code.

Forks go three deep, so that each cost is paid once: a version, a test's fixtures, a script.
"""

from __future__ import annotations

import importlib
import signal
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any, Callable, Sequence, TypeVar

from .calls import direct_scripts
from .execute import Executor, Outcome
from .forks import Fork, once
from .habits import Habits
from .observe import Look
from .script import Frame, Script
from .stage import SET_UP_SECONDS, hold, perform, restore_files
from .vary import Variations
from .versions import become

T = TypeVar("T")
HEAD, BASE = "head", "base"
STAGES_KEPT = 4

# Forks inherit these, and requests to them are plain functions.
_labs: list[Lab] = []
_stages: dict[tuple[Frame, bool], Fork] = {}


class Lab:
    def __init__(
        self, executor: Executor, versions: dict[str, dict[str, str]], habits: Habits
    ) -> None:
        """`versions` has, for the base and each mutant, the text of the files that differ."""
        self.executor = executor
        self.habits = habits
        self.deadline = 0.0
        self._versions = {HEAD: {}, **versions}
        self._forks: dict[str, Fork | None] = {}
        self._outcomes: dict[object, Outcome | None] = {}
        self._slowest: dict[str, float] = {}
        self._shared: dict[str, str] = {}
        _labs[:] = [self]

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def run(
        self, version: str, script: Script, looks: Sequence[Look] | None = None, chance: int = 0
    ) -> Outcome | None:
        """None if the script hangs or dies, or the version cannot be loaded."""
        key = (version, script, None if looks is None else tuple(looks), chance)
        if key not in self._outcomes:
            self._outcomes[key] = self._ask(version, script, _run, looks, chance, anew=bool(chance))
        return self._timed(script, self._outcomes[key]) if version == HEAD else self._outcomes[key]

    def survey(self, script: Script) -> Outcome | None:
        return self._timed(script, self._ask(HEAD, script, _survey))

    def vary(self, script: Script, site: int) -> list[Script]:
        return self._ask(HEAD, script, _vary, site) or []

    def direct(self, site: int) -> list[Script]:
        return once(SET_UP_SECONDS, _direct, site) or []

    def release(self, versions: Sequence[str]) -> None:
        for version in versions:
            fork = self._forks.pop(version, None)
            if fork:
                fork.call(SET_UP_SECONDS, _close_stages, 0)
                fork.close(patience=0)

    def _timed(self, script: Script, outcome: Outcome | None) -> Outcome | None:
        if outcome:
            test = script.frame.test
            self._slowest[test] = max(self._slowest.get(test, 0), outcome.seconds)
        return outcome

    def _ask(
        self,
        version: str,
        script: Script,
        function: Callable[..., T],
        *arguments: Any,
        anew: bool = False,
    ) -> T | None:
        """`anew`: with fixtures that were set up a second time, as they may hold an id."""
        if version not in self._forks:
            self._forks[version] = self._load(version)
        fork = self._forks[version]
        if fork is None:
            return None
        # A test is known to end. A call that none makes may wait for a key or a server.
        untimed = SET_UP_SECONDS / 4 if script.frame.test else 0
        seconds = 2 + 4 * self._slowest.get(script.frame.test, untimed)
        frame = self._stage(script)
        request = (frame, anew and bool(frame.fixtures), seconds, function, script, *arguments)
        return fork.call(seconds + 2 * SET_UP_SECONDS, _on_stage, *request)

    def _load(self, version: str) -> Fork | None:
        fork = Fork()
        if version in self._versions and fork.call(
            SET_UP_SECONDS, become, self._versions[version], version != BASE
        ):
            return fork
        fork.close(patience=0)
        return None

    def _stage(self, script: Script) -> Frame:
        """The least that has to be set up for a script. Plain tests of one file share it."""
        frame = script.frame
        fixtures = tuple(name for name in frame.fixtures if name in script.names - {"capsys"})
        if frame.class_name or frame.decorators or fixtures:
            return replace(frame, fixtures=fixtures)
        return Frame(self._shared.setdefault(frame.test.partition("::")[0], frame.test))


def _on_stage(
    frame: Frame, anew: bool, seconds: float, function: Callable[..., T], *arguments: Any
) -> T | None:
    stage = _stages.pop((frame, anew), None)
    _close_stages(STAGES_KEPT - 1)
    _stages[frame, anew] = stage = stage or Fork(lambda serve: hold(frame, serve))
    return stage.call(seconds + SET_UP_SECONDS, _in_fork, seconds, function, *arguments)


def _close_stages(kept: int) -> None:
    while len(_stages) > kept:
        _stages.pop(next(iter(_stages))).close()


def _in_fork(seconds: float, function: Callable[..., T], *arguments: Any) -> T | None:
    reply = once(seconds, _without_spinning, seconds, function, *arguments)
    restore_files()
    for name in getattr(reply, "loaded", ()):  # Once here, and not again in every fork.
        with suppress(Exception):
            importlib.import_module(name)
    return reply


def _without_spinning(seconds: float, function: Callable[..., T], *arguments: Any) -> T:
    """An endless loop is ended sooner by processor time, which a busy machine does not inflate."""
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds / 3)
    return function(*arguments)


def _run(script: Script, looks: Sequence[Look] | None, chance: int) -> Outcome:
    return _labs[0].executor.run(script, looks, chance)


def _survey(script: Script) -> Outcome:
    return _labs[0].executor.survey(script)


def _direct(site: int) -> list[Script]:
    return list(direct_scripts(_labs[0].executor.sites[site], _labs[0].habits))


def _vary(script: Script, site: int) -> list[Script]:
    lab = _labs[0]

    def action(namespace: dict[str, Any]) -> list[Script]:
        trace = lab.executor.rehearse(script, namespace)
        return Variations(script, namespace, trace, lab.executor.sites[site], lab.habits).every()

    scripts: list[Script] = perform(script.frame, action)
    return scripts
