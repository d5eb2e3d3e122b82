"""The scripts that tell two versions apart, from the one that would make the best test."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from fencewalk.languages.variants import SAME_INPUTS, Observation, Script, Varier
from fencewalk.record.base import name_of
from fencewalk.search.cases import VAGUE, cases_of, is_new_call
from fencewalk.search.contrast import Contrast
from fencewalk.search.goals import Goal, Target, remoteness
from fencewalk.search.hints import stems_of
from fencewalk.search.notebook import Entry, Notebook

# A test that scores under this is good enough to stop looking for a better one.
GOOD = 3.2
# One that scores over this is not worth offering.
POOR = 7.5
# Nor worth shortening.
HOPELESS = 14
# So many of the best are weighed again, as a reader would.
READ = 30
TOKENS_PER_POINT = 80
PADDING = 1.6
# For a test that is about something else, and so a poor one to stand beside.
OFF_TOPIC = 0.7
CUT_SHORT = 1.6


@dataclass(frozen=True)
class Lead:
    entry: Entry
    contrast: Contrast
    # Lower is better.
    score: float
    # None for a difference from the base.
    target: Target | None = None

    @property
    def sides(self) -> tuple[Observation, Observation]:
        """The run for which the check holds, and the one for which it fails."""
        entry = self.entry
        if self.target:
            return entry.on_change, entry.on_mutants[self.target.mutation]
        return entry.on_base or entry.on_change, entry.on_change


def lead_of(
    notebook: Notebook, entry: Entry, one: Observation, other: Observation, extra: float = 0
) -> Lead | None:
    """With a check that holds for `one`."""
    if not notebook.is_sound(entry, one) or not (contrast := notebook.contrast(entry, one, other)):
        return None
    return Lead(entry, contrast, entry.variant.cost + entry.variant.bulk + contrast.cost + extra)


def kills(notebook: Notebook, goal: Goal, entries: Iterable[Entry]) -> list[Lead]:
    """Best first. A test of what the base does too is safer than one that pins the change."""
    found = []
    for entry in entries:
        is_new = notebook.differs(entry)
        for rank, target in enumerate(goal.targets):
            if other := entry.on_mutants.get(target.mutation):
                extra = 0.15 * min(rank, 4) + 0.3 * is_new
                if (
                    lead := lead_of(notebook, entry, entry.on_change, other, extra)
                ) and lead.score < HOPELESS:
                    found.append(replace(lead, target=target))
    return sorted(found, key=lambda lead: lead.score)


def may_pin(lead: Lead, doubted: Iterable[Lead], is_same_function: bool) -> bool:
    """Whether it looks at what a suspect behaviour shows in, after the same way through the code.

    To undo an edit of the suspect's function may be just what mends it, so any way counts then.
    """
    may_mend = is_same_function and lead.target and lead.target.mutation.family == "undo"
    return any(
        any(side.thrown for side in one.sides)
        or _overlap(one.contrast.check.look, lead.contrast.check.look)
        for one in doubted
        if may_mend or one.entry.on_change.branches == lead.entry.on_change.branches
    )


def _overlap(one: str, other: str) -> bool:
    """Only two attributes or keys, of which neither holds the other, are known to be apart."""
    first, second = (re.findall(r"\.\w+|\[.*?]", look) for look in (one, other))
    return not (first and second) or first[-1] in second or second[-1] in first


def most_readable(varier: Varier, leads: Sequence[Lead]) -> list[Lead]:
    """The best are written out and read: first comes a short test that makes one plain point."""
    best = list(leads[:READ])
    tests = [varier.write(one.entry.script, one.contrast.check, ["it"], "") or "" for one in best]
    tokens = [Counter(re.findall(r"\w+|[^\w\s]", test)) for test in tests]

    killing = {one.entry.script for one in best}

    def score(place: int) -> float:
        lead, own = best[place], tokens[place]
        # Another checks the same with less, or does without the last edit.
        is_padded = any(
            other and other < own and best[at].contrast.check == lead.contrast.check
            for at, other in enumerate(tokens)
        )
        edits = lead.entry.variant.edits
        is_padded |= lead.entry.variant.parent in killing and not edits[-1].is_call
        length = own.total() / TOKENS_PER_POINT if own else POOR
        return lead.score + _obscurity(varier, lead) + length + PADDING * is_padded

    return [*(best[place] for place in sorted(range(len(best)), key=score)), *leads[READ:]]


def _obscurity(varier: Varier, lead: Lead) -> float:
    """For an input with no name or many oddities, a check of little, and an unrelated file."""
    entry, contrast = lead.entry, lead.contrast
    cases = cases_of(varier, entry)
    is_plain = all(one.is_call or one.technique == SAME_INPUTS for one in entry.variant.edits)
    vagueness = cases[0].vagueness if cases else VAGUE * (not is_plain)
    oddities = sum(not case.is_default for case in cases[1:])
    idleness = contrast.idleness + (contrast.check.kind == "runs")
    # Where the mutant throws, any check would tell. The real test's own makes the most sense.
    if lead.sides[1].thrown and not (lead.sides[0].thrown or is_new_call(entry)):
        idleness += CUT_SHORT * (_ending(entry.script) != _ending(entry.variant.origin))
    # A new call has only its file to tell a reader what it belongs with.
    distance = _distance(lead) * (2.5 if is_new_call(entry) else 1)
    return 1.6 * vagueness + 0.6 * oddities + idleness + distance


def _ending(script: Script) -> str:
    """What its last statement calls or reads, without any arguments."""
    return script.code.rpartition("\n")[2].partition("(")[0].rpartition(" ")[2]


def _distance(lead: Lead) -> float:
    if not lead.target:
        return 0
    mutation, test = lead.target.mutation, lead.entry.script.test
    topic = stems_of(f"{mutation.symbol.rpartition('.')[2]} {lead.contrast.check.look}")
    return remoteness(mutation.path, test) + OFF_TOPIC * topic.isdisjoint(stems_of(name_of(test)))
