"""Puts the gaps in order, worst first, by their evidence and by what the change is for."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from fencewalk.change.change import Change
from fencewalk.languages.registry import role_of
from fencewalk.review.gaps.families import family_rank, may_be_tidying
from fencewalk.review.intent import notes_of
from fencewalk.review.mutant import Gap, Mutant
from fencewalk.search.intent import TIDYING
from fencewalk.text import split_lines, utf8

# Among the families of mistakes: where an unreached block ranks, and how far a line falls back if
# the tests catch its other mutants.
UNREACHED_RANK = 2
PARTLY_CHECKED_RANKS = 4
# A change of at most this many source lines is about all of them.
SMALL_CHANGE_LINES = 20
_NAME = re.compile(r"[^\W\d]\w{2,}")


@dataclass(frozen=True)
class Purpose:
    """The names by which a change says what it is for."""

    # In its description, its issue and the lines that it adds to changelogs and docs.
    told: frozenset[str]
    # In the lines that it adds to tests.
    tested: frozenset[str]
    # In its source and not in the base's: new parameters, attributes and functions.
    new: frozenset[str]
    # It is small, and does not call itself a refactoring.
    is_one_edit: bool = False
    # Those words of its own, by paragraph.
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, change: Change, issue: str) -> Self:
        notes, size = notes_of(change, issue), 0
        tested, before, after = set[str](), set[str](), set[str]()
        for file in change.files:
            lines = split_lines(utf8(file.after))
            added = _names(" ".join(line for n, line in enumerate(lines, 1) if n in file.lines))
            role = role_of(change, file)
            if role == "source":
                before |= _names(utf8(file.before))
                after |= added
                size += len(file.lines)
            elif role == "test":
                tested |= added
        is_one_edit = size <= SMALL_CHANGE_LINES and not TIDYING.search(change.description)
        told, new = frozenset(_names(" ".join(notes))), frozenset(after - before)
        return cls(told, frozenset(tested), new, is_one_edit, notes)

    def nearness(self, gap: Gap) -> int:
        """2 if the change's words name this code, 1 if only its tests do, else 0."""
        info = gap.lead.info
        owner = [part for part in info.symbol.split(".") if not part.startswith("__")][-1:]
        names = {*owner, *(_names(info.before) & self.new)}
        return 2 if names & self.told else 1 if names & self.tested else 0


def rank(gaps: Iterable[Gap], purpose: Purpose) -> list[Gap]:
    """Where one edit was made in many places, the first speaks for it and the rest step back."""
    ordered = sorted(gaps, key=lambda gap: _worst_first(gap, purpose))
    firsts = {_edit(gap): gap for gap in reversed(ordered)}
    return sorted(ordered, key=lambda gap: (_standing(gap), firsts[_edit(gap)] is not gap))


def most_telling_first(mutants: Sequence[Mutant]) -> list[Mutant]:
    """If the budget ends early, every line should have had its turn."""
    turns: Counter[tuple[str, int]] = Counter()
    keyed = []
    for mutant in sorted(mutants, key=lambda mutant: family_rank(mutant.info)):
        line = (mutant.info.path, mutant.info.line)
        turns[line] += 1
        keyed.append((turns[line], mutant))
    return [mutant for _, mutant in sorted(keyed, key=lambda pair: pair[0])]


def _standing(gap: Gap) -> tuple[int, ...]:
    """What running and triage have shown."""
    finding, triage = gap.finding, gap.finding.triage
    return (
        bool(finding.harmless),
        gap.lead.status.name == "missed_so_far",
        not finding.test,
        {"real_gap": 0, "split": 2}.get(triage.verdict if triage else "", 1),
    )


def _worst_first(gap: Gap, purpose: Purpose) -> tuple[int, ...]:
    finding, lead = gap.finding, gap.lead
    weight = UNREACHED_RANK if finding.kind == "unreached" else family_rank(lead.info)
    return (
        *_standing(gap),
        not (finding.triage and finding.triage.concern == "safety"),
        may_be_tidying(lead.info) and not purpose.is_one_edit,
        bool(lead.evidence.sidelined),
        -purpose.nearness(gap),
        weight + PARTLY_CHECKED_RANKS * (gap.partly_checked and finding.kind != "undone"),
        -len(gap.mutants),
    )


def _edit(gap: Gap) -> tuple[str, str]:
    return gap.lead.info.before.strip(), gap.lead.info.after.strip()


def _names(text: str) -> set[str]:
    return set(_NAME.findall(text))
