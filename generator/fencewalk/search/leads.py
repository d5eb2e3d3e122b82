"""The scripts that tell two versions apart, from the one that would make the best test."""

from collections.abc import Iterable
from dataclasses import dataclass

from fencewalk.languages.variants import Observation
from fencewalk.search.contrast import Contrast
from fencewalk.search.goals import Goal, Target
from fencewalk.search.notebook import Entry, Notebook

# A test that scores under this is good enough to stop looking for a better one.
GOOD = 3.2
# One that scores over this is not worth offering.
POOR = 7.5


@dataclass(frozen=True)
class Lead:
    entry: Entry
    contrast: Contrast
    # Lower is better.
    score: float
    # None for a difference from the base.
    target: Target | None = None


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
                ) and lead.score < POOR:
                    found.append(Lead(entry, lead.contrast, lead.score, target))
    return sorted(found, key=lambda lead: lead.score)
