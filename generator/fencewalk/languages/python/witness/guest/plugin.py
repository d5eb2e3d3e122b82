"""The plugin: once the tests are collected, search instead of running them."""

from __future__ import annotations

import gc
import os
import time
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, Iterator

import fencewalk_guest
import fencewalk_swap
from fencewalk_session import Session

from .execute import Executor
from .forks import report_crash
from .habits import Habits
from .hunt import Hunt, Rival
from .lab import BASE, HEAD, Lab
from .picks import pick_differences, pick_witnesses
from .seeds import read_source
from .sites import Site
from .stage import ITEMS, use
from .starts import choose_tests, disputed_code, scripts_from

_STARTED = time.monotonic()
# Of the job's time, the rest is for Python to start and stop.
WORKING_SHARE = 0.92
# Of a search's time: reading tests ends here, and hunting here. The rest is for shrinking.
READING_SHARE = 0.4
HUNTING_SHARE = 0.75


def take_over(session: Session) -> None:
    settings, root = fencewalk_guest.settings, fencewalk_guest.root
    use(session)
    habits = _learn_habits()
    tasks, sites = [], []
    for task in settings["tasks"]:
        with _on_its_own():
            sites.append(Site(task, settings["allowed"]))
            tasks.append(task)
    versions = {
        name: {
            os.path.join(root, path): _edited(os.path.join(root, path), edit)
            for path, edit in files.items()
        }
        for name, files in settings["versions"].items()
    }
    lab = Lab(Executor(sites), versions, habits)
    for task in tasks:
        with _on_its_own():
            fencewalk_swap.prepare(task["path"])
    # Or every fork would copy the memory that the collector walks through.
    gc.freeze()
    searches = []
    for number, task in enumerate(tasks):
        with _on_its_own():
            searches.append(_Search(lab, number, task))
    end = _STARTED + settings["seconds"] * WORKING_SHARE
    # Twice, so that the time which one search did not need goes to those that ran out of it.
    for _ in range(2):
        for index, search in enumerate(searches):
            share = search.weight / sum(other.weight for other in searches[index:])
            with _on_its_own():
                search.run((end - time.monotonic()) * share)
        searches = [search for search in searches if search.is_unfinished]
    lab.release([HEAD, BASE])


@contextmanager
def _on_its_own() -> Iterator[None]:
    """The mutants of a search that fails are reported as not searched; the others go on."""
    try:
        yield
    except Exception:
        report_crash()


def _learn_habits() -> Habits:
    habits = Habits()
    for module in dict.fromkeys(one.module for one in ITEMS.values() if hasattr(one, "function")):
        with _on_its_own():
            habits.learn(read_source(module.__file__), vars(module), disputed_code(module))
    return habits


def _edited(path: str, edit: list[Any]) -> str:
    first, last, text = edit
    lines = read_source(path).lines
    return "".join([*lines[:first], text, *lines[last:]])


class _Search:
    def __init__(self, lab: Lab, number: int, task: dict[str, Any]) -> None:
        self.weight: float = task["weight"]
        self._lab, self._site = lab, lab.executor.sites[number]
        rivals = [
            Rival(one["id"], one["group"], self._site.statement_lines(*one["lines"]))
            for one in task["rivals"]
        ]
        self._hunt = Hunt(lab, number, rivals, task["inputs"])
        self._tests = choose_tests(self._site, task["tests"], widely=task["widely"])
        self._hunt.add(lab.direct(number))

    @property
    def is_unfinished(self) -> bool:
        return bool(self._hunt.rivals) and (self._hunt.cut_short or bool(self._tests))

    def run(self, seconds: float) -> None:
        lab, hunt, start = self._lab, self._hunt, time.monotonic()
        lab.deadline = start + seconds * READING_SHARE
        while self._tests and not lab.out_of_time:
            hunt.add(scripts_from(lab, self._tests.pop(0), self._site))
        lab.deadline = start + seconds * HUNTING_SHARE
        hunt.run()
        lab.deadline = start + seconds
        rivals = hunt.rivals
        for group in dict.fromkeys(rival.group for rival in rivals):
            hits = [hit for hit in hunt.hits if hit.rival.group == group]
            if lab.out_of_time and hunt.rivals is not rivals:
                hunt.cut_short = True
                break
            for hit, proof in (pick_differences if group == BASE else pick_witnesses)(lab, hits):
                rank = {"score": round(hit.score, 2), "is_existing": hit.is_existing}
                fencewalk_guest.emit({"witness": {"rival": hit.rival.id, **rank, **asdict(proof)}})
                hunt.rivals = [rival for rival in hunt.rivals if rival.group != group]
        for rival in rivals:
            facts = {"inputs": rival.inputs, "spread": rival.spread, "hangs": rival.hangs}
            ending = {"tried": hunt.tried, "cut_short": hunt.cut_short}
            fencewalk_guest.emit({"searched": {"rival": rival.id, **facts, **ending}})
        lab.release([rival.id for rival in rivals if rival.id != BASE])
