"""The fence: one panel for each mutant, standing if a test caught it and down if none did."""

from collections.abc import Iterable

from fencewalk.record.gaps import MutantInfo, MutantStatus
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.render.view import View

MAX_PANELS = 36
_WORST_FIRST: list[MutantStatus] = [
    "missed",
    "unreached",
    "missed_so_far",
    "not_run",
    "invalid",
    "timeout",
    "caught",
]


def worst_first(mutants: Iterable[MutantInfo]) -> list[MutantInfo]:
    return sorted(mutants, key=lambda mutant: _WORST_FIRST.index(mutant.status))


def panels(view: View) -> list[MutantInfo]:
    """Every mutant, or a sample in proportion that leaves out no status and no headline."""
    mutants = view.record.mutants
    if len(mutants) > MAX_PANELS:
        ranked = worst_first(mutants)
        wanted = [finding.mutant for finding in view.leading[:MAX_HEADLINES]]
        sample = [ranked[place * len(ranked) // MAX_PANELS] for place in range(MAX_PANELS)]
        for mutant in [
            *_one_of_each_status(ranked),
            *filter(None, map(view.record.mutant, wanted)),
        ]:
            if mutant not in sample:
                sample.append(mutant)
        mutants = sample
    return sorted(mutants, key=lambda mutant: (mutant.path, mutant.line))


def _one_of_each_status(mutants: list[MutantInfo]) -> Iterable[MutantInfo]:
    return {mutant.status: mutant for mutant in reversed(mutants)}.values()
