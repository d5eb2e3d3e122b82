"""Puts the gaps in order, worst first, by their evidence and by what the change is for."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from fencewalk.change.change import Change
from fencewalk.languages.registry import role_of
from fencewalk.review.context import Case, Gap
from fencewalk.review.gaps.findings import family_rank
from fencewalk.text import decode, split_lines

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

    @classmethod
    def of(cls, change: Change, issue: str) -> Self:
        told, tested = _names(f"{change.description} {issue}"), set[str]()
        before, after = set[str](), set[str]()
        for file in change.files:
            lines = split_lines(decode(file.after or b""))
            added = _names(" ".join(line for n, line in enumerate(lines, 1) if n in file.lines))
            role = role_of(change, file)
            if role == "source":
                before |= _names(decode(file.before or b""))
                after |= added
            elif role == "test":
                tested |= added
            elif role == "other":
                told |= added
        return cls(frozenset(told), frozenset(tested), frozenset(after - before))

    def nearness(self, gap: Gap) -> int:
        """2 if the change's words name this code, 1 if only its tests do, else 0."""
        mutant = gap.lead.mutant
        owner = [part for part in mutant.symbol.split(".") if not part.startswith("__")][-1:]
        names = {*owner, *(_names(mutant.before) & self.new)}
        return 2 if names & self.told else 1 if names & self.tested else 0


def rank(gaps: Iterable[Gap], purpose: Purpose) -> list[Gap]:
    return sorted(gaps, key=lambda gap: _worst_first(gap, purpose))


def most_telling_first(cases: Sequence[Case]) -> list[Case]:
    """If the budget ends early, every line should have had its turn."""
    turns: Counter[tuple[str, int]] = Counter()
    keyed = []
    for case in sorted(cases, key=lambda case: family_rank(case.mutant)):
        line = (case.mutant.path, case.mutant.line)
        turns[line] += 1
        keyed.append((turns[line], case))
    return [case for _, case in sorted(keyed, key=lambda pair: pair[0])]


def _worst_first(gap: Gap, purpose: Purpose) -> tuple[int, ...]:
    finding, lead = gap.finding, gap.lead
    verdict = finding.triage.verdict if finding.triage else None
    nearness = purpose.nearness(gap)
    return (
        bool(finding.harmless),
        lead.status.name == "missed_so_far",
        not finding.test,
        {"real_gap": 0, "split": 2}.get(verdict or "", 1),
        not (finding.triage and finding.triage.concern == "safety"),
        bool(lead.evidence.sidelined),
        # Away from the change's purpose, an edit that can be undone is likely a tidying.
        finding.kind == "undone" and not nearness,
        -nearness,
        1 if finding.kind == "unreached" else family_rank(lead.mutant),
        -len(gap.cases),
    )


def _names(text: str) -> set[str]:
    return set(_NAME.findall(text))
