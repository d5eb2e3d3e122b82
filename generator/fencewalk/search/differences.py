"""Sorts what differs between the base and the change: intended, suspect, or only worth a row."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from fencewalk.languages.variants import NEW_CALL, WARNING, Function, Observation, Varier
from fencewalk.record.differences import Sort
from fencewalk.search.contrast import is_empty
from fencewalk.search.leads import Lead, lead_of
from fencewalk.search.notebook import Entry, Notebook

Place = tuple[str, int]
Shift = Literal["crashes", "refuses", "accepts", "loses", "alters"]
# An input further than this from the tests' own is one that no caller could mean.
SENSIBLE = 2.3
LISTED = 2.45
# A difference that only a look further away than this shows is seldom one that callers see.
PLAIN = 2.6
_LACKING = ("AttributeError", "NameError", "ImportError", "ReferenceError")
_SUSPECT: dict[Shift, str] = {
    "crashes": "A call that worked now crashes.",
    "refuses": "A call that worked is now refused, by a check that was already there.",
    "accepts": "Input that was refused is now accepted.",
    "loses": "A result that held data is now empty.",
}
_ORDER: tuple[Shift, ...] = ("crashes", "accepts", "loses", "refuses", "alters")


@dataclass(frozen=True)
class Intent:
    """What the change says of itself."""

    lines: Collection[Place]
    # The names in its description and in the lines that it adds to docs.
    told: Collection[str]
    is_refactoring: bool
    # The names in what it says of tidying or of speed.
    tidied: Collection[str] = ()


@dataclass(frozen=True)
class Shifted:
    """The calls that changed in one way for one cause."""

    sort: Sort
    reason: str
    shift: Shift
    function: Function
    cause: Place
    # Best first. Their checks hold on the base.
    leads: Sequence[Lead]


def sort_differences(notebook: Notebook, varier: Varier, intent: Intent) -> list[Shifted]:
    """Suspects first."""
    return _Sorter(notebook, varier, intent).sorted()


class _Sorter:
    def __init__(self, notebook: Notebook, varier: Varier, intent: Intent) -> None:
        self._notebook, self._varier, self._intent = notebook, varier, intent
        compared = [entry for entry in notebook.entries.values() if entry.on_base]
        self._leads = {entry: lead for entry in compared if (lead := self._lead(entry))}
        # How many scripts run each line, and do the same on the base.
        self._innocent = Counter(
            line for entry in compared if entry not in self._leads for line in entry.on_change.lines
        )
        # The tests' own inputs that behave in a new way, or that need the new code to run at all.
        self._shown = [one for one in compared if one.variant.is_own and notebook.differs(one)]

    def sorted(self) -> list[Shifted]:
        groups: dict[tuple[Sort, str, Shift, Function], list[tuple[Lead, Place]]] = defaultdict(
            list
        )
        for entry, lead in self._leads.items():
            if (
                entry.variant.cost <= LISTED
                and lead.contrast.cost <= PLAIN
                and (found := self._cause(entry))
            ):
                function, cause = found
                shift = _shift(entry, lead)
                sort, reason = self._sort(entry, shift, function, cause)
                groups[sort, reason, shift, function].append((lead, cause))
        found_groups = []
        for (sort, reason, shift, function), pairs in groups.items():
            pairs.sort(key=lambda pair: pair[0].score)
            leads = [lead for lead, _ in pairs]
            found_groups.append(Shifted(sort, reason, shift, function, pairs[0][1], leads))
        return sorted(
            found_groups,
            key=lambda one: (
                ("suspect", "listed", "intended").index(one.sort),
                _ORDER.index(one.shift),
                one.leads[0].score,
            ),
        )

    def _lead(self, entry: Entry) -> Lead | None:
        """None too for a call that needs the new code."""
        assert entry.on_base
        if _name(entry.on_base) in _LACKING:
            return None
        return lead_of(self._notebook, entry, entry.on_base, entry.on_change)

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

    def _sort(
        self, entry: Entry, shift: Shift, function: Function, cause: Place
    ) -> tuple[Sort, str]:
        near = [one for one in self._shown if cause in one.on_change.lines]
        if any(self._shows(one, entry) for one in near):
            return "intended", "The change's own tests show this."
        thrown = entry.on_change.thrown
        is_new_check = shift == "refuses" and bool(thrown and thrown.place in self._intent.lines)
        is_new_use = function.is_new and any(
            one.technique == NEW_CALL for one in entry.variant.edits
        )
        if (
            entry.variant.cost <= SENSIBLE
            and shift in _SUSPECT
            and not (is_new_check or is_new_use)
        ):
            return "suspect", _SUSPECT[shift]
        name = function.name.rpartition(".")[2]
        is_told = name in self._intent.told
        keeps = name in self._intent.tidied or (self._intent.is_refactoring and not is_told)
        if keeps and not near and entry.variant.cost <= SENSIBLE:
            return "suspect", "The change says that it tidies or speeds up, and it alters a result."
        if is_told:
            return "intended", "The change's description or docs name this function."
        return "listed", "No test of the change shows this."

    def _shows(self, shown: Entry, entry: Entry) -> bool:
        """Whether a test's own input changed in the same way, for the same kinds of value."""
        assert shown.on_base and entry.on_base
        if _name(shown.on_change) != _name(entry.on_change):
            return False
        if shown.script == entry.variant.origin or not _name(entry.on_base):
            return True
        return _name(shown.on_base) == _name(entry.on_base) and _agree(
            self._kinds(shown), self._kinds(entry)
        )

    def _kinds(self, entry: Entry) -> dict[str, type]:
        knobs = self._varier.knobs(entry.script)
        return {
            knob.name: type(knob.value)
            for knob in knobs[::-1]
            if knob.name and knob.start < knob.end
        }


def _agree(one: dict[str, type], other: dict[str, type]) -> bool:
    return all(one[name] is other[name] for name in one.keys() & other.keys())


def _name(seen: Observation) -> str:
    return seen.thrown.name if seen.thrown else ""


def _shift(entry: Entry, lead: Lead) -> Shift:
    before, now = entry.on_base, entry.on_change
    assert before
    if now.thrown and now.thrown.is_misuse:  # Such as a later look at what is no longer there.
        return "alters"
    if now.thrown and not before.thrown:
        is_crash = not now.thrown.is_deliberate and "Assertion" not in now.thrown.name
        return "crashes" if is_crash else "refuses" if now.thrown.is_deliberate else "alters"
    if before.thrown and not now.thrown:
        return "accepts"
    look = lead.contrast.check.look
    had, has = before.seen.get(look), now.seen.get(look)
    if had and has and has.spelled.startswith("!") and look != WARNING:
        return "crashes"
    return "loses" if had and has and is_empty(has) and not is_empty(had) else "alters"
