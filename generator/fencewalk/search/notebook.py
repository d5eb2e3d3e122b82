"""All that the search has run, and what it has learned from that."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from fencewalk.languages.interface import Mutation
from fencewalk.languages.variants import (
    IT,
    SAME_INPUTS,
    Function,
    Observation,
    Rewrite,
    Script,
    Varier,
)
from fencewalk.record.base import function_of
from fencewalk.search.contrast import Contrast, contrasts
from fencewalk.text import shared_start

# So many scripts that take one way through the code, or infect one mutant, are varied further.
PARENTS_PER_WAY = 2
PARENTS_PER_MUTANT = 6
# If more of a test's scripts throw by luck, none of its scripts is trusted.
MAX_FICKLE = 2
# What an edit costs at most, once all that was not needed is out of it.
PLAINER = 0.85
# In seconds, for one script.
FIRST_GUESS = 0.02
OVERHEAD = 0.0005


@dataclass(frozen=True)
class Variant:
    """A script, and how it was made from one of a real test's."""

    script: Script
    origin: Script
    edits: tuple[Rewrite, ...] = ()
    # The script that the last edit was made to, and the place in its test that it was made at.
    parent: Script | None = None
    place: str = ""

    @property
    def is_own(self) -> bool:
        """It is just what the real test does."""
        return self.script == self.origin

    @property
    def is_plain(self) -> bool:
        """It gives the changed code nothing that the real test does not."""
        return all(edit.technique == SAME_INPUTS for edit in self.edits)

    @property
    def cost(self) -> float:
        """How far it is from an input that the project's own tests give."""
        return sum(edit.cost for edit in self.edits)

    @property
    def bulk(self) -> float:
        """What its length costs a reader."""
        code = self.script.code
        return 0.3 * code.count("\n") + len(code) / 200

    def edited(self, edit: Rewrite, place: str) -> "Variant":
        """Of the edit's code it keeps only what is new."""
        script, old = Script(self.script.test, edit.code), self.script.code
        start = shared_start(old, edit.code)
        end = len(edit.code) - shared_start(old[start:][::-1], edit.code[start:][::-1])
        edits = (*self.edits, replace(edit, code=edit.code[start:end]))
        return Variant(script, self.origin, edits, self.script, place)

    def with_code(self, code: str) -> "Variant":
        """Shorter. An added argument that is gone again no longer counts."""
        edits = tuple(
            one
            for one in self.edits
            if "=" not in one.code[:40] or one.code.strip(", ")[:12] in code
        )
        return Variant(Script(self.script.test, code), self.origin, edits)

    def made_plainer(self, code: str) -> "Variant":
        """With less of its edits, which then count for less."""
        kept = [one for one in self.edits[:-1] if one.code in code or one.is_call]
        last = [replace(one, cost=min(one.cost, PLAINER)) for one in self.edits[-1:]]
        return Variant(Script(self.script.test, code), self.origin, (*kept, *last))

    def without_edit(self, code: str, gone: str) -> "Variant":
        """With the real test's own value again, where an edit had put the text `gone`."""
        made = [one for one in self.edits if one.code in gone and not one.is_call]
        undone = max(made, key=lambda one: len(one.code), default=None)
        edits = tuple(one for one in self.edits if one is not undone)
        return Variant(Script(self.script.test, code), self.origin, edits)


@dataclass(eq=False)
class Entry:
    """A variant that has run on the change."""

    variant: Variant
    on_change: Observation
    # The lines that it ran, in each changed function that it entered.
    ran: dict[Function, set[int]]
    # How many took the same way through the changed code before it, with such arguments.
    sameness: int = 0
    # It showed something new, so it is worth varying further.
    is_parent: bool = False
    on_base: Observation | None = None
    # Only where that differs.
    on_mutants: dict[Mutation, Observation] = field(default_factory=dict)

    @property
    def script(self) -> Script:
        return self.variant.script


class Notebook:
    def __init__(
        self, varier: Varier, functions: Iterable[Function], forbidden: Sequence[str]
    ) -> None:
        """No check may hold one of the `forbidden` words."""
        self.entries: dict[Script, Entry] = {}
        self._varier, self._forbidden = varier, forbidden
        self._owners = {(one.path, line): one for one in functions for line in one.lines}
        self._ways: Counter[object] = Counter()
        self._infections: Counter[Mutation] = Counter()
        self._effects: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0])
        self._contrasts: dict[object, tuple[Contrast | None, Observation, Observation]] = {}
        self._seconds: dict[str, list[float]] = defaultdict(list)
        # By test: the looks that differ between two runs of one script, and those that have not.
        self._noise: dict[str, set[str]] = defaultdict(set)
        self._steady: dict[str, set[str]] = defaultdict(set)
        # By test: the scripts that threw in only one of two runs.
        self._fickle: dict[str, set[Entry]] = defaultdict(set)
        # By test: what its own scripts throw, which it therefore expects.
        self._expected: dict[str, set[str]] = defaultdict(set)

    def add(self, variant: Variant, seen: Observation) -> Entry:
        test = variant.script.test
        self._seconds[test].append(seen.seconds)
        if entry := self.entries.get(variant.script):
            self._compare_runs(entry, seen)
            return entry
        ran: dict[Function, set[int]] = {}
        for place in seen.lines & self._owners.keys():
            ran.setdefault(self._owners[place], set()).add(place[1])
        way = seen.branches, seen.kinds, any(edit.is_call for edit in variant.edits)
        entry = self.entries[variant.script] = Entry(variant, seen, ran, self._ways[way])
        if seen.thrown and variant.is_own and not seen.thrown.is_misuse:
            self._expected[function_of(test)] |= {seen.thrown.name} - {"AssertionError"}
        is_sound = self.is_sound(entry)
        if variant.parent:
            before = self.entries[variant.parent].on_change
            has_effect = is_sound and bool(ran) and _footprint(before) != _footprint(seen)
            self._effects[function_of(test), variant.place][has_effect] += 1
        is_new = entry.sameness < PARENTS_PER_WAY or any(
            self._infections[one] < PARENTS_PER_MUTANT for one in seen.infected
        )
        if variant.is_plain and variant.parent:  # It can stand in for the longer one.
            entry.sameness = min(entry.sameness, self.entries[variant.parent].sameness)
        entry.is_parent = (is_new or variant.is_plain) and (is_sound or entry.sameness == 0)
        if is_sound or entry.sameness == 0:
            self._ways[way] += 1
            self._infections.update(seen.infected)
        return entry

    def futility(self, test: str, place: str) -> float:
        """From 0 to 1: how seldom an edit at that place made the changed code do anything new."""
        idle, useful = self._effects[function_of(test), place]
        return (idle + 1) / (idle + 2 * useful + 3)

    def seconds(self, script: Script) -> float:
        """The mean of the latest runs. A test's first may have paid for imports too."""
        runs = self._seconds[script.test]
        latest = runs[-20:] if len(runs) > 20 else runs[1:] or [min([*runs, FIRST_GUESS])]
        return sum(latest) / len(latest) + OVERHEAD

    def is_sound(self, entry: Entry, seen: Observation | None = None) -> bool:
        """Whether a test may pin what happens: it ends well, or throws what is meant to be."""
        thrown = (seen or entry.on_change).thrown
        if thrown is None:
            return True
        is_expected = thrown.name in self._expected[function_of(entry.script.test)]
        is_meant = thrown.is_deliberate or (is_expected and not entry.variant.edits)
        return is_meant and thrown.code is None

    def differs(self, entry: Entry) -> bool:
        """Whether it has been seen to do something else on the base."""
        return bool(entry.on_base and self.contrast(entry, entry.on_change, entry.on_base))

    def is_as_before(self, entry: Entry) -> bool:
        """Whether it has been seen to do the same on the base."""
        return bool(entry.on_base) and not self.differs(entry)

    def is_steady(self, entry: Entry, contrast: Contrast) -> bool:
        return contrast.check.look in self._steady[function_of(entry.script.test)]

    def contrast(self, entry: Entry, one: Observation, other: Observation) -> Contrast | None:
        """The best check that holds for `one` and not for `other`."""
        if entry in self._fickle[function_of(entry.script.test)]:
            return None
        noise = self._noise[function_of(entry.script.test)]
        key = entry, id(one), id(other), len(noise)
        if key not in self._contrasts:
            usual = self._usual(entry.variant)
            found = contrasts(self._varier, one, other, noise, entry.script.code, usual)
            safe = (c for c in found if not any(word in c.check.value for word in self._forbidden))
            self._contrasts[key] = next(safe, None), one, other  # Kept, so that no id is reused.
        return self._contrasts[key][0]

    def _usual(self, variant: Variant) -> Observation | None:
        """What the real test saw; without its result, if that was of another call."""
        if not (origin := self.entries.get(variant.origin) if variant.edits else None):
            return None
        calls = {re.sub(r"(?s).*\n|\(.*", "", one.code) for one in (variant.script, origin.script)}
        seen = origin.on_change.seen
        own = {look: seen[look] for look in seen if len(calls) == 1 or IT not in look}
        return replace(origin.on_change, seen=own)

    def _compare_runs(self, entry: Entry, second: Observation) -> None:
        test, first = function_of(entry.script.test), entry.on_change
        if (first.thrown and first.thrown.name) != (second.thrown and second.thrown.name):
            self._fickle[test].add(entry)
            if len(self._fickle[test]) > MAX_FICKLE:
                self._noise[test].add("")
            return
        self._steady[test].add("")
        for look in first.seen.keys() & second.seen.keys():
            one, other = first.seen[look], second.seen[look]
            is_same = (one.spelled, one.keys) == (other.spelled, other.keys)
            (self._steady if is_same else self._noise)[test].add(look)


def _footprint(seen: Observation) -> object:
    return seen.branches, seen.kinds, seen.compared_at, seen.received
