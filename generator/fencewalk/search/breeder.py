"""Chooses what to try next: the most natural edits of the scripts that came nearest to a goal."""

import functools
import heapq
import re
from collections.abc import Iterator

from fencewalk.languages.variants import (
    NEW_CALL,
    Function,
    Script,
)
from fencewalk.record.base import function_of
from fencewalk.search.editor import MAX_COST, Edit, Editor
from fencewalk.search.goals import ELSEWHERE, Goal, remoteness
from fencewalk.search.notebook import Entry, Notebook, Variant

MAX_PARENTS = 14
# Each child of a parent makes the next wait: others get a turn.
PARENT_FATIGUE = 0.02
FUTILITY = 2.5
USUAL_WAIT = 1.3


class Breeder:
    def __init__(self, editor: Editor, notebook: Notebook) -> None:
        self._editor, self._notebook = editor, notebook
        self._children: dict[Script, int] = {}

    def children(self, goal: Goal) -> Iterator[tuple[Variant, Function]]:
        """Each with the function that it is made for."""
        parents = [entry for entry in self._notebook.entries.values() if entry.is_parent]
        ranked = sorted(parents, key=lambda entry: self._standing(goal, entry))
        if any(map(goal.enters, ranked)):
            ranked = [entry for entry in ranked if goal.enters(entry)]
        else:  # Any object of the right class would be a way in.
            firsts: dict[str, Entry] = {}
            for entry in ranked:
                firsts.setdefault(function_of(entry.script.test), entry)
            ranked = list(firsts.values())[: 3 * MAX_PARENTS]
            ranked = [entry for entry in ranked if self._editor.edits(goal, entry)]
            ranked.sort(key=lambda entry: self._cheapest_call(goal, entry))
        # A parent's edits are made only once its turn could have come.
        queue = [
            (self._standing(goal, one), rank, False)
            for rank, one in enumerate(ranked[:MAX_PARENTS])
        ]
        heapq.heapify(queue)
        while queue:
            _, rank, is_ready = heapq.heappop(queue)
            entry = ranked[rank]
            edits, wait = self._editor.edits(goal, entry), functools.partial(self._wait, entry)
            if not is_ready:
                edits.sort(key=wait, reverse=True)
            elif edits:
                self._children[entry.script] = self._children.get(entry.script, 0) + 1
                yield entry.variant.edited(*edits.pop()[1:]), goal.approach(entry)[1]
            if edits:
                key = self._standing(goal, entry) + wait(edits[-1]) - USUAL_WAIT
                heapq.heappush(queue, (key, rank, True))

    def _cheapest_call(self, goal: Goal, entry: Entry) -> float:
        calls = [one.rewrite for one in self._editor.edits(goal, entry)]
        cost = min((one.cost for one in calls if one.technique == NEW_CALL), default=MAX_COST)
        return cost + remoteness(goal.functions[0].path, entry.script.test)

    def _wait(self, entry: Entry, edit: Edit) -> float:
        return edit.wait + FUTILITY * self._notebook.futility(entry.script.test, edit.place)

    def _standing(self, goal: Goal, entry: Entry) -> float:
        variant, (distance, function) = entry.variant, goal.approach(entry)
        options = re.findall(r"\b(\w+)(?:=|: )\S", variant.script.code) if variant.is_own else []
        return (
            1.6 * distance
            # Through another function, an edit is less likely to get there.
            + 0.8 * (function.called not in entry.script.code)
            # A test that gives an option of the gap's line has the input that this bears on.
            - 0.6 * bool(options and self._editor.deciding(entry, goal).intersection(options))
            + (1.5 if distance >= ELSEWHERE else 0.3)
            * remoteness(function.path, variant.script.test)
            + 0.4 * variant.cost
            + min(1.5, 0.5 * variant.bulk)
            + 0.25 * min(entry.sameness, 4)
            + (1.0 if self._notebook.is_sound(entry) else 2.0) * bool(entry.on_change.thrown)
            + min(2.0, 15 * self._notebook.seconds(entry.script))
            + PARENT_FATIGUE * self._children.get(entry.script, 0)
        )
