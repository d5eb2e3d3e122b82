"""The edits of one script that may bring it to a goal, and how soon each should be tried."""

import random
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from fencewalk.languages.variants import (
    SAME_INPUTS,
    Function,
    Knob,
    Rewrite,
    Script,
    Value,
    Varier,
)
from fencewalk.record.base import file_of
from fencewalk.search.aimed import Aim
from fencewalk.search.cases import changed_knobs
from fencewalk.search.flow import feeding, names_in
from fencewalk.search.goals import AT_THE_DOOR, ELSEWHERE, Goal
from fencewalk.search.hints import Hints, Vocabulary, distinct
from fencewalk.search.notebook import Entry, Notebook
from fencewalk.search.shrinking import with_value
from fencewalk.search.turns import in_turn
from fencewalk.search.values import variations
from fencewalk.search.variation import Variation

MAX_KNOBS = 16
MAX_WAKING = 3
MAX_COST = 5.5
# Of a gap, so many mutants give clues.
CLUE_TARGETS = 3
# Each edit of one kind makes the next wait: others get a turn.
KIND_FATIGUE = 0.12
# An option that the function never names seldom reaches it.
UNRELATED = 1.3
SWITCH = 0.4
# A few calls to the function itself go early. All do, where nothing else enters it.
CALL = -1.3
FIRST_CALLS = 3
# The line that decides whether the gap shows has its name.
DECIDING = -0.9
# And the mutant edits that very name.
EDITED = -1.3
# Or what that line reads is made from it.
FEEDING = -0.65
# Or only its function has that name.
NAMED = -0.25
# In statements.
WORTH_CUTTING = 2


class Edit(NamedTuple):
    # The lower, the sooner it is tried.
    wait: float
    rewrite: Rewrite
    place: str


class Editor:
    def __init__(self, varier: Varier, notebook: Notebook, sources: Mapping[Function, str]) -> None:
        self._vocabulary = Vocabulary()
        self._varier, self._notebook = varier, notebook
        self._words = {function: names_in(text) for function, text in sources.items()}
        self._lines = {function: text.split("\n") for function, text in sources.items()}
        self._waiting: dict[tuple[Script, Goal], dict[str, list[Edit]]] = {}
        self._rewritten: dict[tuple[Script, Function], list[Rewrite]] = {}
        self._clues: dict[Goal, list[Value]] = {}

    def learn(self) -> None:
        """Takes in the values of the tests that have run, and of their files."""
        scripts = list(self._notebook.entries)
        for file in dict.fromkeys(file_of(script.test) for script in scripts):
            self._vocabulary.add(self._varier.values(file))
        for script in scripts:
            knobs = [knob for knob in self._varier.knobs(script) if knob.start < knob.end]
            self._vocabulary.add_script([(knob.name, knob.value) for knob in knobs])

    def calls(self, entry: Entry, function: Function) -> list[Rewrite]:
        """The calls to the function itself that can be made from a script, the cheapest first."""
        rewrites = self._rewrites(entry.script, function)
        return sorted((one for one in rewrites if one.is_call), key=lambda one: one.cost)

    def waking(self, goal: Goal, entries: Iterable[Entry]) -> list[Knob]:
        """The named values that alone made a mutant differ, or that are given to what it edits."""
        mutations = {one.mutation for one in goal.targets}
        named = names_in(" ".join(one.description for one in mutations))
        found: dict[str, Knob] = {}
        edited = [one for one in entries if len(one.variant.edits) == 1 and one.is_parent]
        for entry in sorted(edited, key=lambda one: one.variant.cost):
            origin = self._notebook.entries.get(entry.variant.origin, entry)
            is_new = bool(mutations & (entry.on_change.infected - origin.on_change.infected))
            if self._notebook.is_sound(entry) and (is_new or named & names_in(entry.variant.place)):
                pairs = changed_knobs(self._varier, entry.variant)[:1]
                found |= {one.name: one for _, one in pairs if one.name not in ("", *found)}
        return list(found.values())[:MAX_WAKING]

    def giving(self, entry: Entry, given: Knob) -> Rewrite | None:
        """The script with that value for the same parameter, if it has one."""
        knobs = [one for one in self._varier.knobs(entry.script) if one.name == given.name]
        code = with_value(self._varier, entry.script, knobs[0], given.value) if knobs else ""
        return Rewrite(code, "an optional argument", f"with {given.name}", 1) if code else None

    def edits(self, goal: Goal, entry: Entry) -> dict[str, list[Edit]]:
        """Those not yet tried, by place, the next last. The caller takes out what it tries."""
        distance, function = goal.approach(entry)
        if (entry.script, goal) not in self._waiting:
            rewrites = self._rewrites(entry.script, function)
            first = self.calls(entry, function)[: None if distance >= AT_THE_DOOR else FIRST_CALLS]
            edits = [Edit(one.cost + CALL, one, one.words) for one in first]
            edits += [
                Edit(one.cost + self._detour(one, entry, goal), one, one.words)
                for one in rewrites
                if distance < ELSEWHERE and one not in first
            ]
            edits += self._new_values(entry, goal)
            edits += self._bare(entry) if distance < ELSEWHERE else ()
            room = MAX_COST - entry.variant.cost
            places = self._waiting[entry.script, goal] = {}
            for edit in sorted(edits, key=lambda one: -one.wait):
                if edit.rewrite.cost <= room:
                    places.setdefault(edit.place, []).append(edit)
        return self._waiting[entry.script, goal]

    def _rewrites(self, script: Script, function: Function) -> list[Rewrite]:
        """The gaps of one function share them."""
        if (script, function) not in self._rewritten:
            self._rewritten[script, function] = self._varier.rewrites(script, function)
        return self._rewritten[script, function]

    def _bare(self, entry: Entry) -> Iterator[Edit]:
        """A long script has many places to vary, and few of them matter. So it is cut first."""
        size = entry.script.code.count("\n") + 1
        is_long = entry.variant.is_own and size > WORTH_CUTTING + 1
        for code in self._varier.shortened(entry.script)[:1] if is_long else ():
            if size - code.count("\n") - 1 >= WORTH_CUTTING:
                yield Edit(CALL, Rewrite(code, SAME_INPUTS, "", 0.2), "")

    def _clues_of(self, goal: Goal) -> list[Value]:
        if goal not in self._clues:
            found = [self._varier.clues(one.mutation) for one in goal.targets[:CLUE_TARGETS]]
            self._clues[goal] = list(in_turn(found))
        return self._clues[goal]

    def _detour(self, rewrite: Rewrite, entry: Entry, goal: Goal) -> float:
        words, deciding = rewrite.words.split(), self.deciding(entry, goal)
        is_cued = rewrite.cue and any(re.fullmatch(rewrite.cue, one) for one in deciding)
        if is_cued or not deciding.isdisjoint(words[1:]):
            return DECIDING
        is_unrelated = words and self._words[goal.approach(entry)[1]].isdisjoint(words)
        return UNRELATED / 2 if is_unrelated else 0

    def deciding(self, entry: Entry, goal: Goal) -> frozenset[str]:
        """The names in the lines that decide whether the gap shows."""
        function, crux = goal.approach(entry)[1], goal.crux(entry)
        lines, first = self._lines[function], function.lines.start
        return names_in(" ".join(lines[crux.start - first : crux.stop - first]) if crux else "")

    def _new_values(self, entry: Entry, goal: Goal) -> Iterator[Edit]:
        """Where the script does not get to the function, only a switch is likely to lead there."""
        function, script = goal.approach(entry)[1], entry.script
        luck = random.Random(f"{script.code} {function.name}")
        aim, fed = self._aim(entry, goal, luck), self._feeding(entry, goal)
        knobs = [
            replace(knob, likely=(*function.expected.get(knob.name, ()), *knob.likely))
            for knob in self._varier.knobs(script)
            if goal.enters(entry) or isinstance(knob.value, bool)
        ]
        edited = aim.names & names_in(" ".join(one.mutation.description for one in goal.targets))
        delays = [
            (EDITED if knob.name in edited else DECIDING, knob)
            if aim.decides(knob)
            else (self._delay(knob, entry, function, fed), knob)
            for knob in knobs
        ]
        luck.shuffle(delays)
        texts = [one for one in knobs if isinstance(one.value, str) and one.start < one.end]
        for delay, knob in sorted(delays, key=lambda pair: pair[0])[:MAX_KNOBS]:
            # A knob with no name goes by the code before it.
            place = knob.name or script.code[: knob.start][-12:]
            kinds: Counter[str] = Counter()
            twins = [one for one in texts if one.value == knob.value and knob in texts]
            if delay <= DECIDING and knob.value is None and not knob.likely:
                # What stands in for a missing argument is often one of the others.
                knob = replace(knob, likely=tuple(distinct(one.value for one in texts)[-2:]))
            # An option of the function that the gap's line is not made from only picks a way.
            is_aside = delay == NAMED and bool(goal.targets) and _is_option(knob, script)
            is_related = delay < UNRELATED and not is_aside
            for one in self._variations(knob, entry, goal, aim, is_related=is_related):
                if not (code := with_value(self._varier, script, knob, one.value)):
                    continue
                name = one.words.replace("{}", knob.name if len(knob.name) > 2 else "input")
                is_added = knob.start == knob.end
                # Few callers would empty a setting that they could leave alone.
                cost = one.cost + 1.2 * (is_added and _is_emptied(knob.value, one.value))
                wait = one.cost - one.promise + delay + KIND_FATIGUE * kinds[one.kind]
                kinds[one.kind] += 1
                yield Edit(wait, Rewrite(code, one.technique, name, cost), place)
                if len(twins) > 1:  # A key that is stored and then read must change in both places.
                    everywhere = self._with_all(script, twins, one.value)
                    yield Edit(wait - 0.05, Rewrite(everywhere, one.technique, name, cost), place)
                if is_added and delay < 0 and one.cost <= 1 and texts and texts[0].end < knob.start:
                    # An option may matter only to the kind of input that it is tested with.
                    for text in aim.company(knob.name):
                        both = with_value(self._varier, Script(script.test, code), texts[0], text)
                        yield Edit(
                            wait + 0.1, Rewrite(both, one.technique, name, cost + 0.5), place
                        )

    def _variations(
        self, knob: Knob, entry: Entry, goal: Goal, aim: Aim, *, is_related: bool
    ) -> list[Variation]:
        borrowed = self._vocabulary.given_to(knob.name, knob.value)
        if is_related and goal.enters(entry):
            hints = replace(aim.hints, borrowed=borrowed)
            return [*variations(knob, hints, aim.luck), *aim.variations(knob.value)]
        # What the function looks for is no use in a value that never gets to it.
        found = variations(knob, Hints(borrowed=borrowed), aim.luck)[:8]
        return [one for one in found if goal.enters(entry) or isinstance(one.value, bool)]

    def _aim(self, entry: Entry, goal: Goal, luck: random.Random) -> Aim:
        function, clues = goal.approach(entry)[1], self._clues_of(goal)
        seen, places = entry.on_change, {(function.path, line) for line in goal.crux(entry)}
        constants = (*clues[:8], *function.constants)
        # What other functions compare seldom bears on this one.
        own = [
            one[2:]
            for one in seen.compared_at
            if one[0] == function.path and one[1] in function.lines
        ]
        compared = distinct(own) if goal.targets else seen.compared
        return Aim(
            Hints(constants, compared, (), seen.received, self._words[function]),
            clues,
            self.deciding(entry, goal),
            [one[2:] for one in seen.compared_at if one[:2] in places],
            [one[2] for one in seen.operands if one[:2] in places],
            self._vocabulary,
            luck,
        )

    def _feeding(self, entry: Entry, goal: Goal) -> frozenset[str]:
        function, crux = goal.approach(entry)[1], goal.crux(entry)
        above = self._lines[function][: crux.start - function.lines.start] if crux else []
        return feeding(self.deciding(entry, goal), above)

    def _delay(self, knob: Knob, entry: Entry, function: Function, fed: Collection[str]) -> float:
        """The likelier it is that the value gets to the function, the less."""
        if knob.name in function.new_parameters:
            return -0.8
        if knob.name in self._words[function]:
            return FEEDING if knob.name in fed else NAMED
        if knob.start == knob.end:  # A switch has only one other value, so it is soon tried.
            return SWITCH if isinstance(knob.value, bool) else UNRELATED
        return 0 if _arrives(knob.value, entry.on_change.received) else UNRELATED / 2

    def _with_all(self, script: Script, knobs: Iterable[Knob], value: Value) -> str:
        for knob in sorted(knobs, key=lambda one: -one.start):
            script = Script(script.test, with_value(self._varier, script, knob, value))
        return script.code


def _is_option(knob: Knob, script: Script) -> bool:
    """A word for a parameter that can be left out."""
    is_word = isinstance(knob.value, str) and re.fullmatch(r"[\w-]*", knob.value)
    is_named = script.code[: knob.start].endswith((f"{knob.name}=", f"{knob.name}: "))
    return bool(is_word) and (is_named or knob.start == knob.end)


def _is_emptied(old: Value, new: Value) -> bool:
    return bool(old) and not new and not isinstance(old, int | float)


def _arrives(value: Value, received: Collection[str | float]) -> bool:
    """Whether the functions got it, or a piece of it. Yes, where nobody can tell."""
    if isinstance(value, list | tuple | dict):
        parts = value.values() if isinstance(value, dict) else value
        return not value or any(_arrives(part, received) for part in parts)
    if not received or value is None or isinstance(value, bool | bytes):
        return True
    if not isinstance(value, str):
        return value in received
    pieces = [one.strip().lower() for one in received if isinstance(one, str)]
    text = value.lower()
    return any(one in text or text[:40].strip() in one for one in pieces if len(one) > 1)
