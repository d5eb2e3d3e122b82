"""Chooses what to try next: the most natural edits of the scripts that came nearest to a goal."""

import heapq
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from fencewalk.languages.variants import NEW_CALL, Function, Script
from fencewalk.record.base import function_of
from fencewalk.search.editor import MAX_COST, Edit, Editor
from fencewalk.search.goals import ELSEWHERE, Goal, remoteness
from fencewalk.search.notebook import Entry, Notebook, Variant
from fencewalk.search.turns import in_turn

MAX_PARENTS = 14
# Each child of a parent makes the next wait, and so does each edit of one place: others get a turn.
PARENT_FATIGUE = 0.02
PLACE_FATIGUE = 0.06
# But a place that gets to the function never waits as long as one that does not.
MAX_FATIGUE = 0.7
FUTILITY = 2.5
USUAL_WAIT = 1.3
# So many calls go first, where no script calls the gap's function itself.
OPENING_CALLS = 3
MAX_TRANSPLANTS = 40


class Breeder:
    def __init__(self, editor: Editor, notebook: Notebook) -> None:
        self._editor, self._notebook = editor, notebook
        self._children: Counter[Script] = Counter()
        self._distances: dict[tuple[Goal, Entry], float] = {}
        self._transplanted: set[tuple[Goal, Entry, str]] = set()
        self._turns: dict[Goal, Counter[str]] = defaultdict(Counter)

    def children(self, goal: Goal) -> Iterator[tuple[Variant, Function]]:
        """Each with the function that it is made for."""
        parents = [entry for entry in self._notebook.entries.values() if entry.is_parent]
        ranked = sorted(parents, key=lambda entry: self._standing(goal, entry))
        entering = list(filter(goal.enters, ranked))
        if goal.targets and entering and goal not in self._turns:
            yield from self._opening_calls(goal, ranked)
        yield from itertools.islice(self._transplants(goal), MAX_TRANSPLANTS)
        if not entering:  # Any object of the right class would be a way in.
            entering = [one for one in _one_per_test(ranked) if self._editor.edits(goal, one)]
            entering.sort(key=lambda entry: self._cheapest_call(goal, entry))
        yield from self._edited(goal, entering[:MAX_PARENTS])

    def _opening_calls(
        self, goal: Goal, ranked: Sequence[Entry]
    ) -> Iterator[tuple[Variant, Function]]:
        """An edit far from the function seldom changes what it gets, and such a script is slow."""
        function = goal.functions[0]
        if any(f"{function.called}(" in one.script.code for one in ranked if goal.enters(one)):
            return
        calls = {
            call.code: (call.cost + entry.variant.bulk / 4, entry.variant.edited(call, call.words))
            for entry in _one_per_test(ranked)[::-1]
            for call in self._editor.calls(entry, function)[:2]
        }
        for _, variant in sorted(calls.values(), key=lambda pair: pair[0])[:OPENING_CALLS]:
            yield variant, function

    def _transplants(self, goal: Goal) -> Iterator[tuple[Variant, Function]]:
        """A value that wakes a mutant may show it only with the input of some other test."""
        entries = list(self._notebook.entries.values()) if goal.targets else []
        near = [entry for entry in entries if goal.approach(entry)[0] < 1]
        hosts = [entry for entry in near if entry.variant.is_own]
        hosts.sort(key=lambda entry: self._notebook.seconds(entry.script))
        rows = (
            [(host, edit) for host in hosts if (edit := self._editor.giving(host, knob))]
            for knob in self._editor.waking(goal, near)
        )
        for host, edit in in_turn(rows):
            if (goal, host, edit.words) not in self._transplanted:
                self._transplanted.add((goal, host, edit.words))
                yield host.variant.edited(edit, edit.words), goal.approach(host)[1]

    def _edited(self, goal: Goal, parents: Sequence[Entry]) -> Iterator[tuple[Variant, Function]]:
        turns = self._turns[goal]
        # A parent's edits are made only once its turn could have come.
        queue = [(self._standing(goal, one), rank) for rank, one in enumerate(parents)]
        heapq.heapify(queue)
        while queue:
            due, rank = heapq.heappop(queue)
            entry = parents[rank]
            if not (places := self._editor.edits(goal, entry)):
                continue
            waits = {at: self._wait(entry, own[-1], turns[at]) for at, own in places.items()}
            place = min(waits, key=waits.__getitem__)
            now = self._standing(goal, entry) + waits[place] - USUAL_WAIT
            if now <= due or not queue or now <= queue[0][0]:
                edit = places[place].pop()
                if not places[place]:
                    del places[place]
                self._children[entry.script] += 1
                turns[place] += 1
                yield entry.variant.edited(edit.rewrite, place), goal.approach(entry)[1]
            heapq.heappush(queue, (now, rank))

    def _cheapest_call(self, goal: Goal, entry: Entry) -> float:
        edits = itertools.chain.from_iterable(self._editor.edits(goal, entry).values())
        costs = (one.rewrite.cost for one in edits if one.rewrite.technique == NEW_CALL)
        return min(costs, default=MAX_COST) + remoteness(goal.functions[0].path, entry.script.test)

    def _wait(self, entry: Entry, edit: Edit, turns: int) -> float:
        futility = self._notebook.futility(entry.script.test, edit.place)
        return edit.wait + FUTILITY * futility + min(PLACE_FATIGUE * turns, MAX_FATIGUE)

    def _standing(self, goal: Goal, entry: Entry) -> float:
        if (goal, entry) not in self._distances:
            self._distances[goal, entry] = self._distance(goal, entry)
        return (
            self._distances[goal, entry]
            + min(2.0, 15 * self._notebook.seconds(entry.script))
            + PARENT_FATIGUE * self._children[entry.script]
        )

    def _distance(self, goal: Goal, entry: Entry) -> float:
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
        )


def _one_per_test(ranked: Sequence[Entry]) -> list[Entry]:
    firsts: dict[str, Entry] = {}
    for entry in ranked:
        firsts.setdefault(function_of(entry.script.test), entry)
    return list(firsts.values())[: 3 * MAX_PARENTS]
