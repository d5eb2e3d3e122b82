"""Sorts what differs between the base and the change: intended, suspect, or only worth a row."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from fencewalk.languages.variants import (
    IT,
    NEW_CALL,
    OLD_CALL,
    Check,
    Function,
    Observation,
    Varier,
)
from fencewalk.record.base import function_of
from fencewalk.record.differences import Sort
from fencewalk.search.contrast import Contrast, outcome
from fencewalk.search.intent import Intent, Place
from fencewalk.search.leads import Lead, lead_of
from fencewalk.search.notebook import Entry, Notebook
from fencewalk.search.shifts import Shift, is_new_stamp, is_slip, shift_of

# How far an input may be from the tests' own: one natural edit, one edit, two small ones.
NATURAL, NEAR, SENSIBLE = 1.2, 1.6, 2.3
LEEWAY = 0.35
# One that is further is one that no caller could mean.
LISTED = 2.45
# A difference that only a look further away than this shows is seldom one that callers see.
PLAIN = 2.6
# A direct call that costs no more than this has arguments which the project's own code gave.
REAL_CALL = 1
# An option, after some other argument, that is given nothing or zero.
_EMPTY_OPTION = re.compile(r""",[ {]*\w+(=|: )(b?''|b?""|\[]|\{}|0(?![\w.]))""")
_NO_DATA = re.compile(r"""b?''|b?""|\[]|\{}|\(\)|0""")
_SAME_TYPE = ("a boundary value", "a flipped literal", "an edited string", "other data")
_PRIVATE_PATH = re.compile(r"(^|/)(_(?!_)|internals?[/.])")
_SORTS: tuple[Sort, ...] = ("suspect", "listed", "intended")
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
    "respaces": _Doubt(f"A result has other white space, {_UNASKED}", 3, NEAR),
    "adds": _Doubt(f"A result has gained a part, {_UNASKED}", 3, NEAR, is_distinct=False),
    "alters": _Doubt(f"A result has changed, {_UNASKED}", 3, NEAR, is_distinct=False),
    "new crash": _Doubt("New code crashes on an input like those of its tests.", 4, NEAR),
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
        oddness = _distance(best.entry) + best.contrast.cost / 2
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
        # Another row of the same table says nothing of a function that it does not run.
        followed = {(function_of(one.script.test), ran) for one in shown for ran in one.ran}
        self._unseen = {
            function
            for test, functions in intent.entered.items()
            for function in functions
            if (function_of(test), function) not in followed
        }

    def sorted(self) -> list[Shifted]:
        groups: dict[tuple[Sort, str, Shift, Function], list[_Case]] = defaultdict(list)
        for entry in self._compared:
            if _distance(entry) > LISTED and not _makes_call(entry, OLD_CALL):
                continue
            if case := self._new_crash(entry):
                reason = _DOUBTS[case.shift].reason
                groups["suspect", reason, case.shift, case.function].append(case)
            elif (case := self._case(entry)) and case.lead.contrast.cost <= PLAIN:
                groups[*self._sort(case), case.shift, case.function].append(case)
        found = []
        for key, cases in groups.items():
            cases.sort(key=self._oddness)
            found.append(Shifted(*key, cases[0].cause, [case.lead for case in cases]))
        found.sort(key=lambda one: (_SORTS.index(one.sort), -one.strength))
        return [one for one in found if not any(_repeats(one, other) for other in found)]

    def _oddness(self, case: _Case) -> float:
        """Best is an edit that alone makes the difference, as its test then pins nothing else."""
        entry = case.lead.entry
        return case.lead.score + 0.5 * entry.variant.cost + self._is_mixed(entry)

    def _is_mixed(self, entry: Entry) -> bool:
        """Whether the input that it was made from differs already."""
        origin = self._notebook.entries.get(entry.variant.origin)
        return bool(origin and entry.variant.edits and self._notebook.differs(origin))

    def _case(self, entry: Entry, *, is_own: bool = False) -> _Case | None:
        """None for a call that needs the new code. Only a test's own may have crashed before."""
        before, now = entry.on_base, entry.on_change
        assert before
        is_new_use = _name(before) in _LACKING or _gives_new_argument(entry)
        if _needs_new_code(before) or (is_new_use and not is_own):
            return None
        lead = lead_of(self._notebook, entry, before, now)
        if is_own and not lead and (contrast := self._notebook.contrast(entry, now, before)):
            lead = Lead(entry, contrast, 0)
        if not lead:
            return None
        if is_new_stamp(entry.script.code, before, now, lead.contrast.check.look):
            return None
        shift = shift_of(before, now, lead.contrast.check.look)
        found = self._misfit(entry) if shift == "misfits" else self._cause(entry)
        return _Case(lead, shift, *found) if found else None

    def _new_crash(self, entry: Entry) -> _Case | None:
        """A slip at a changed line, one edit from a real input and with values of its types."""
        before, now, thrown = entry.on_base, entry.on_change, entry.on_change.thrown
        if not (before and thrown and _needs_new_code(before) and is_slip(thrown)):
            return None
        parent = self._notebook.entries.get(entry.variant.parent or entry.variant.origin)
        if (
            0 < _distance(entry) <= _DOUBTS["new crash"].reach
            and thrown.place in self._intent.lines
            and not _empties_an_option(entry)
            and _keeps_types(entry)
            and (parent and not parent.on_change.thrown)
            and _agree(self._kinds(parent), self._kinds(entry))
            and (found := self._cause(entry))
        ):
            contrast = Contrast(Check("runs"), 0, "could not be called", outcome(now))
            return _Case(Lead(entry, contrast, entry.variant.bulk), "new crash", *found)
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
        # A fixture may run changed code that has nothing to do with the call.
        lines = seen.lines - seen.set_up_lines or seen.lines
        places = [place for place in lines if place in self._intent.lines]
        if entry.on_base and entry.on_base.thrown and (old := entry.on_base.thrown.place):
            there = [one for one in entry.ran if one.path == old[0] and old[1] in one.lines_before]
            places = [
                p for p in places for one in there if p[0] == one.path and p[1] in one.lines
            ] or places
        thrown_at = seen.thrown.place if seen.thrown else None
        cause = min(
            places or lines,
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
        is_new_use = case.function.is_new and _makes_call(entry, NEW_CALL)
        if doubt and not is_new_use and self._is_sensible(case, doubt, is_alone=not near):
            may_follow = any(one.cause in entry.on_change.lines for one in near)
            is_told = doubt.is_never_meant or case.shift == "misfits"
            is_open = case.function in self._unseen and not is_told
            if not is_open and (doubt.is_distinct or not may_follow):
                return "suspect", doubt.reason
        return "listed", "No test of the change was seen to show this."

    def _is_sensible(self, case: _Case, doubt: _Doubt, *, is_alone: bool) -> bool:
        """Whether a caller could mean the input, and rely on what the base did with it.

        `is_alone`: no test of the change shows anything there, so a further input counts too.
        """
        entry = case.lead.entry
        thrown = entry.on_change.thrown
        if case.shift == "misfits":
            return self._is_relied_on(case.function)
        # Another error is a fair answer where the base had no sound one either.
        is_mixed_crash = case.shift == "crashes" and self._is_mixed(entry)
        if (is_mixed_crash or case.shift == "breaks down") and thrown and not is_slip(thrown):
            return False
        if _empties_an_option(entry) and not self._had_a_meaning(case):
            return False
        return _distance(entry) <= doubt.reach + LEEWAY * (is_alone and doubt.reach == NEAR)

    def _had_a_meaning(self, case: _Case) -> bool:
        """Of an emptied option: it gave data and now throws, or it now acts as another value."""
        entry, look = case.lead.entry, case.lead.contrast.check.look or IT
        assert entry.on_base
        if entry.on_change.thrown or entry.on_base.thrown:
            results = [one for name, one in entry.on_base.seen.items() if name.isidentifier()]
            return not any(_NO_DATA.fullmatch(one.spelled) for one in results[:1])
        return any(
            one.variant.origin == entry.variant.origin
            and one.on_change.seen.get(look) == entry.on_change.seen.get(look)
            and not _empties_an_option(one)
            for one in self._compared
        )

    def _is_relied_on(self, function: Function) -> bool:
        """It is public, and no test of the change calls it in the new way."""
        call = f"{function.name.removesuffix('.__init__').rpartition('.')[2]}("
        return not _PRIVATE_PATH.search(function.path) and not any(
            one.variant.is_own and call in one.script.code and _needs_new_code(one.on_base)
            for one in self._compared
        )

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


def _repeats(one: Shifted, other: Shifted) -> bool:
    """Whether another suspect tells the same better: by an older call, or by a plainer one."""
    if one.sort != "suspect" or other.sort != "suspect":
        return False
    if (one.shift, other.shift) == ("new crash", "crashes"):
        return one.cause == other.cause
    ours, theirs = one.leads[0], other.leads[0]
    return (
        (other.strength, other.function.name) > (one.strength, one.function.name)
        and (not ours.entry.on_change.thrown or other.cause in ours.entry.on_change.lines)
        and ours.contrast.holds == theirs.contrast.holds
        and ours.contrast.fails == theirs.contrast.fails
    )


def _is_near(one: _Case, other: _Case) -> bool:
    """Whether either of them ran the line that causes the other."""
    pairs = (one, other), (other, one)
    return any(first.cause in second.lead.entry.on_change.lines for first, second in pairs)


def _needs_new_code(on_base: Observation | None) -> bool:
    return bool(on_base and on_base.thrown and on_base.thrown.is_misuse)


def _gives_new_argument(entry: Entry) -> bool:
    """The base then throws, which a framework may turn into an ordinary result."""
    names = {name for function in entry.ran for name in function.new_parameters}
    return not names.isdisjoint(re.findall(r"[(,]\s*(\w+)=", entry.script.code))


def _distance(entry: Entry) -> float:
    """How far its input is from a real one."""
    return sum(
        edit.cost for edit in entry.variant.edits if not (edit.is_call and edit.cost <= REAL_CALL)
    )


def _empties_an_option(entry: Entry) -> bool:
    now, before = (_EMPTY_OPTION.findall(one.code) for one in (entry.script, entry.variant.origin))
    return len(now) > len(before)


def _keeps_types(entry: Entry) -> bool:
    return all(
        edit.technique in _SAME_TYPE or (edit.technique == NEW_CALL and edit.cost <= REAL_CALL)
        for edit in entry.variant.edits
    )


def _makes_call(entry: Entry, technique: str) -> bool:
    return any(one.technique == technique for one in entry.variant.edits)


def _agree(one: dict[str, type], other: dict[str, type]) -> bool:
    return all(one[name] is other[name] for name in one.keys() & other.keys())


def _name(seen: Observation) -> str:
    return seen.thrown.name if seen.thrown else ""
