"""Sorts what differs between the base and the change: intended, suspect, or only worth a row."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from fencewalk.languages.variants import NEW_CALL, Check, Function, Observation, Varier
from fencewalk.record.base import function_of
from fencewalk.record.differences import Sort
from fencewalk.search.contrast import Contrast, outcome
from fencewalk.search.intent import Intent, Place
from fencewalk.search.leads import Lead, lead_of
from fencewalk.search.notebook import Entry, Notebook
from fencewalk.search.shifts import Shift, shift_of

# How far an input may be from the tests' own: one natural edit, one edit, two small ones.
NATURAL, NEAR, SENSIBLE = 1.2, 1.6, 2.3
# One that is further is one that no caller could mean.
LISTED = 2.45
# A difference that only a look further away than this shows is seldom one that callers see.
PLAIN = 2.6
_LACKING = ("AttributeError", "NameError", "ImportError", "ReferenceError")


class _Doubt(NamedTuple):
    reason: str
    # Suspects are ranked by this, less what their best test costs.
    strength: float
    # The furthest input that counts.
    reach: float
    # Only a test that shows this very shift explains it: fixes of other kinds seldom cause it.
    is_distinct: bool = True
    # No note explains it.
    is_never_meant: bool = False


_UNASKED = "and neither the change's tests nor its notes ask for that."
_DOUBTS: dict[Shift, _Doubt] = {
    "crashes": _Doubt("A call that worked now crashes.", 5, SENSIBLE, is_never_meant=True),
    "misfits": _Doubt("A call that worked no longer fits the signature.", 5, SENSIBLE),
    "accepts": _Doubt("Input that was refused is now accepted.", 4, SENSIBLE),
    "retypes": _Doubt("A result is now of another type.", 4, NEAR),
    "empties": _Doubt("A result that held data is now empty.", 4, SENSIBLE),
    "refuses": _Doubt(
        "A call that worked is now refused, by a check that was already there.",
        4,
        SENSIBLE,
        is_never_meant=True,
    ),
    "drops": _Doubt(f"A result has lost a part, {_UNASKED}", 3.5, NEAR, is_distinct=False),
    "respaces": _Doubt(f"A result has other white space, {_UNASKED}", 3, NEAR, is_distinct=False),
    "adds": _Doubt(f"A result has gained a part, {_UNASKED}", 3, NEAR, is_distinct=False),
    "alters": _Doubt(f"A result has changed, {_UNASKED}", 3, NEAR, is_distinct=False),
    "breaks down": _Doubt("Input that was refused with a reason now crashes.", 2, NATURAL),
}


@dataclass(frozen=True)
class Shifted:
    """The calls that changed in one way for one cause."""

    sort: Sort
    reason: str
    shift: Shift
    function: Function
    cause: Place
    # Best first. Their checks hold on the base, unless they need the new code.
    leads: Sequence[Lead]

    @property
    def strength(self) -> float:
        """Many inputs that show it count for a little more than one."""
        doubt, best = _DOUBTS.get(self.shift), self.leads[0]
        oddness = best.entry.variant.cost + best.contrast.cost / 2
        return (doubt.strength if doubt else 0) - oddness + 0.1 * min(len(self.leads), 5)


class _Case(NamedTuple):
    """One script that differs."""

    lead: Lead
    shift: Shift
    function: Function
    cause: Place


def sort_differences(notebook: Notebook, varier: Varier, intent: Intent) -> list[Shifted]:
    """Suspects first, the strongest first."""
    return _Sorter(notebook, varier, intent).sorted()


class _Sorter:
    def __init__(self, notebook: Notebook, varier: Varier, intent: Intent) -> None:
        self._notebook, self._varier, self._intent = notebook, varier, intent
        self._announces = cache(intent.announces)
        self._compared = [entry for entry in notebook.entries.values() if entry.on_base]
        # How many scripts run each line, and do the same on the base.
        self._innocent = Counter(
            line
            for entry in filter(notebook.is_as_before, self._compared)
            for line in entry.on_change.lines
        )
        # The inputs of the change's own tests that behave in a new way.
        own = [one for one in self._compared if one.variant.is_own and notebook.differs(one)]
        shown = [one for one in own if one.script.test in intent.telling]
        self._shown = [case for one in shown if (case := self._case(one, is_own=True))]
        # A test of theirs that the search could not follow may show anything, wherever it goes.
        followed = {function_of(one.script.test) for one in shown}
        self._unseen = {
            function
            for test, functions in intent.entered.items()
            if function_of(test) not in followed
            for function in functions
        }

    def sorted(self) -> list[Shifted]:
        groups: dict[tuple[Sort, str, Shift, Function], list[_Case]] = defaultdict(list)
        for entry in self._compared:
            if entry.variant.cost > LISTED:
                continue
            if case := self._new_crash(entry):
                reason = "New code crashes on an input like those of its tests."
                groups["listed", reason, case.shift, case.function].append(case)
            elif (case := self._case(entry)) and case.lead.contrast.cost <= PLAIN:
                groups[*self._sort(case), case.shift, case.function].append(case)
        found = []
        for key, cases in groups.items():
            cases.sort(key=self._oddness)
            found.append(Shifted(*key, cases[0].cause, [case.lead for case in cases]))
        return sorted(
            found,
            key=lambda one: (("suspect", "listed", "intended").index(one.sort), -one.strength),
        )

    def _oddness(self, case: _Case) -> float:
        """Best is an edit that alone makes the difference, as its test then pins nothing else."""
        variant = case.lead.entry.variant
        origin = self._notebook.entries.get(variant.origin)
        is_mixed = bool(origin and not variant.is_own and self._notebook.differs(origin))
        return case.lead.score + 0.5 * variant.cost + is_mixed

    def _case(self, entry: Entry, *, is_own: bool = False) -> _Case | None:
        """None for a call that needs the new code. Only a test's own may have crashed before."""
        before, now = entry.on_base, entry.on_change
        assert before
        if _needs_new_code(before) or (_name(before) in _LACKING and not is_own):
            return None
        lead = lead_of(self._notebook, entry, before, now)
        if is_own and not lead and (contrast := self._notebook.contrast(entry, now, before)):
            lead = Lead(entry, contrast, 0)
        if not lead:
            return None
        shift = shift_of(before, now, lead.contrast.check.look)
        found = self._misfit(entry) if shift == "misfits" else self._cause(entry)
        return _Case(lead, shift, *found) if found else None

    def _new_crash(self, entry: Entry) -> _Case | None:
        """It can't be a finding, since no test of it passes on the base."""
        before, now, thrown = entry.on_base, entry.on_change, entry.on_change.thrown
        if not (before and thrown and _needs_new_code(before) and _is_natural(entry)):
            return None
        is_crash = shift_of(Observation(), now, "") == "crashes"
        if is_crash and thrown.place in self._intent.lines and (found := self._cause(entry)):
            contrast = Contrast(Check("runs"), 0, "was not possible", outcome(now))
            return _Case(Lead(entry, contrast, entry.variant.bulk), "crashes", *found)
        return None

    def _misfit(self, entry: Entry) -> tuple[Function, Place] | None:
        """The changed function that the complaint about its arguments names."""
        message = entry.on_change.thrown.message if entry.on_change.thrown else ""
        for one in self._intent.functions:
            if f"{one.name}()" in message or message.startswith(f"{one.name.split('.')[-1]}()"):
                places = [(one.path, line) for line in one.lines]
                return one, next((p for p in places if p in self._intent.lines), places[0])
        return None

    def _cause(self, entry: Entry) -> tuple[Function, Place] | None:
        """Where it threw, if that line changed; else the changed line that few others run."""
        seen = entry.on_change
        places = [place for place in seen.lines if place in self._intent.lines]
        if entry.on_base and entry.on_base.thrown and (old := entry.on_base.thrown.place):
            there = [one for one in entry.ran if one.path == old[0] and old[1] in one.lines_before]
            places = [
                p for p in places for one in there if p[0] == one.path and p[1] in one.lines
            ] or places
        thrown_at = seen.thrown.place if seen.thrown else None
        cause = min(
            places or seen.lines,
            key=lambda place: (place != thrown_at, self._innocent[place], place),
            default=None,
        )
        around = [
            one for one in entry.ran if cause and one.path == cause[0] and cause[1] in one.lines
        ]
        return (around[0], cause) if cause and around else None

    def _sort(self, case: _Case) -> tuple[Sort, str]:
        entry, doubt = case.lead.entry, _DOUBTS.get(case.shift)
        near = [one for one in self._shown if _is_near(one, case)]
        if any(self._shows(one, case) for one in near):
            return "intended", "The change's own tests show this."
        thrown = entry.on_change.thrown
        is_new_check = case.shift == "refuses" and thrown and thrown.place in self._intent.lines
        doubt = None if is_new_check else doubt
        if not (doubt and doubt.is_never_meant) and self._announces(case.function):
            return "intended", "The change's description or docs name this function."
        is_new_use = case.function.is_new and _makes_new_call(entry)
        if doubt and entry.variant.cost <= doubt.reach and not is_new_use:
            may_follow = any(one.cause in entry.on_change.lines for one in near)
            is_open = not doubt.is_never_meant and case.function in self._unseen
            if not is_open and (doubt.is_distinct or not may_follow):
                return "suspect", doubt.reason
        return "listed", "No test of the change was seen to show this."

    def _shows(self, shown: _Case, case: _Case) -> bool:
        """Whether a test's own input changed in the same way, for the same kinds of value."""
        own, entry = shown.lead.entry, case.lead.entry
        assert own.on_base and entry.on_base
        if _name(own.on_change) != _name(entry.on_change):
            return False
        if own.script == entry.variant.origin:
            return True
        if not _name(entry.on_base):
            return bool(_name(entry.on_change)) or shown.shift == case.shift
        return _name(own.on_base) == _name(entry.on_base) and _agree(
            self._kinds(own), self._kinds(entry)
        )

    def _kinds(self, entry: Entry) -> dict[str, type]:
        knobs = self._varier.knobs(entry.script)
        return {
            knob.name: type(knob.value)
            for knob in knobs[::-1]
            if knob.name and knob.start < knob.end
        }


def _is_near(one: _Case, other: _Case) -> bool:
    """Whether either of them ran the line that causes the other."""
    pairs = (one, other), (other, one)
    return any(first.cause in second.lead.entry.on_change.lines for first, second in pairs)


def _needs_new_code(on_base: Observation) -> bool:
    return bool(on_base.thrown and on_base.thrown.is_misuse)


def _is_natural(entry: Entry) -> bool:
    return 0 < entry.variant.cost <= NATURAL and not _makes_new_call(entry)


def _makes_new_call(entry: Entry) -> bool:
    return any(one.technique == NEW_CALL for one in entry.variant.edits)


def _agree(one: dict[str, type], other: dict[str, type]) -> bool:
    return all(one[name] is other[name] for name in one.keys() & other.keys())


def _name(seen: Observation) -> str:
    return seen.thrown.name if seen.thrown else ""
