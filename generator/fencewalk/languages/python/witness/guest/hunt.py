"""The search: try the scripts nearest to the tests first, and vary those that show more."""

from __future__ import annotations

import heapq
import itertools
from dataclasses import dataclass, field, replace
from typing import Iterable, Sequence

from .contrast import Contrast, contrasts, is_fair
from .execute import Outcome
from .lab import BASE, HEAD, Lab
from .script import RESULT, Script

# What it costs a witness to fail on the base. Such a test is likelier to pin an accident.
NEW_BEHAVIOUR = 3.0
# How many more inputs a group gets, after its first witness, to find a better one.
PATIENCE = 40
# The search ends after this many inputs in a row that show nothing new.
STALE = 80
FURTHEST = 6.0
HANGS_ALLOWED = 2


@dataclass
class Rival:
    """A version to tell from the change: a mutant, or the base."""

    id: str
    group: str
    # A script must run one of these lines for the version to matter. Empty: any script may.
    lines: set[tuple[str, int]]
    inputs: int = 0
    hangs: int = 0
    # How far a difference got: 1 inside the function, 2 out of it.
    spread: int = 0


@dataclass(frozen=True)
class Hit:
    script: Script
    rival: Rival
    contrast: Contrast
    is_existing: bool
    score: float


@dataclass
class Hunt:
    lab: Lab
    site: int
    rivals: Sequence[Rival]
    limit: int
    hits: list[Hit] = field(default_factory=list)
    tried: int = 0
    cut_short: bool = False
    _last_news: int = 0
    # Cheapest first: scripts to run, and scripts that have run and are to be varied.
    _waiting: list[tuple[float, int, Script, bool]] = field(default_factory=list)
    _order: itertools.count[int] = field(default_factory=itertools.count)
    _known: set[object] = field(default_factory=set)
    _noisy: set[tuple[str, str]] = field(default_factory=set)
    _first_hit: dict[str, int] = field(default_factory=dict)

    def add(self, scripts: Iterable[Script]) -> None:
        for script in scripts:
            if script not in self._known and script.cost <= FURTHEST:
                self._known.add(script)
                heapq.heappush(self._waiting, (script.cost, next(self._order), script, False))

    def run(self) -> None:
        self.cut_short = False
        while self._waiting and self.tried < min(self.limit, self._last_news + STALE):
            rivals = [rival for rival in self.rivals if self._is_open(rival, self._waiting[0][0])]
            self.cut_short = bool(rivals) and self.lab.out_of_time
            if self.cut_short or not rivals:
                return
            _, _, script, has_run = heapq.heappop(self._waiting)
            if has_run:
                # A little more for each, so that one script's variations don't crowd out the rest.
                varied = enumerate(self.lab.vary(script, self.site))
                self.add(replace(one, cost=one.cost + rank / 100) for rank, one in varied)
            else:
                self.tried += 1
                self._try(script, rivals)

    def _is_open(self, rival: Rival, cost: float) -> bool:
        if rival.hangs >= HANGS_ALLOWED:
            return False
        if rival.id == BASE or rival.group not in self._first_hit:
            return True
        own = [hit.score for hit in self.hits if hit.rival is rival]
        best = min(hit.score for hit in self.hits if hit.rival.group == rival.group)
        # A mutant with no witness of its own may yet add an assertion to the group's test.
        worth = min(own) - 1 if own else best + 0.6
        return cost < worth and self.tried - self._first_hit[rival.group] < PATIENCE

    def _try(self, script: Script, rivals: Sequence[Rival]) -> None:
        ours = self.lab.run(HEAD, script)
        if ours is None:
            return
        failure = ours.failure
        if failure and failure.deliberate and failure.step < len(script.steps) - 1:
            self.add([script.with_steps(script.steps[: failure.step + 1])])
        fair = is_fair(script, ours)
        signs: list[object] = [(frozenset(ours.trace.lines), bool(failure))]
        for rival in rivals:
            crashes = rival.id == BASE and failure and failure.step == len(script.steps) - 1
            if (fair or crashes) and self._reaches(ours, rival):
                signs.append((rival.id, self._compare(script, ours, rival)))
        is_news = fair and not self._known.issuperset(signs)
        if is_news:
            self._known.update(signs)
            self._last_news = self.tried
        if is_news or not script.cost:
            # A test that takes a known path is varied later than one that takes its own.
            like = (script.frame.test, signs[0])
            later = replace(
                script, cost=script.cost + (0 if is_news else 0.8 if like in self._known else 0.2)
            )
            self._known.add(like)
            heapq.heappush(self._waiting, (later.cost + 0.2, next(self._order), later, True))

    def _reaches(self, ours: Outcome, rival: Rival) -> bool:
        site = self.lab.executor.sites[self.site]
        if rival.lines:
            return bool(rival.lines & ours.trace.lines)
        return site.is_everywhere or any(site.runs(*line) for line in ours.trace.lines)

    def _compare(self, script: Script, ours: Outcome, rival: Rival) -> int:
        """Keep any witness. The result is how far the difference got."""
        theirs = self.lab.run(rival.id, script, ours.looks)
        if theirs is None:
            rival.hangs += 1
            return 0
        rival.inputs += 1
        if rival.id == BASE and theirs.failure and theirs.failure.missing:
            return 0
        found = [
            one
            for one in contrasts(ours, theirs)
            if (script.frame.test, one.code) not in self._noisy
        ]
        if rival.id == BASE and not theirs.failure:  # A new attribute has no "before".
            found = [one for one in found if not (one.code and one.theirs.startswith("!"))]
        spread = _spread(ours, theirs)
        if found or spread > rival.spread:
            again = self.lab.run(HEAD, script, ours.looks, chance=1)
            if again is None:
                rival.spread = max(rival.spread, 2 if found else spread)
                return 0
            noisy = {one.code for one in contrasts(ours, again)}
            self._noisy.update((script.frame.test, code) for code in noisy if code)
            found = [one for one in found if one.code not in noisy]
            rival.spread = max(rival.spread, 2 if found or noisy else spread)
        if found:
            self._keep(script, ours, rival, found)
        return 3 if found else spread

    def _keep(self, script: Script, ours: Outcome, rival: Rival, found: list[Contrast]) -> None:
        before = None if rival.id == BASE else self.lab.run(BASE, script, ours.looks)
        # Where the base cannot run the script at all, every witness is new, and none the worse.
        is_feature = before is None or bool(before.failure and before.failure.missing)
        changed = {one.code for one in contrasts(ours, before)} if before else set()
        idle = self._untouched(script, ours) if found[0].theirs.startswith("!") else set()
        hits = []
        for contrast in found:
            is_existing = not is_feature and contrast.code not in changed
            score = script.cost + contrast.cost / 2 + len(script.steps) / 20 + ours.warned
            score += 1.5 * (contrast.code in idle)
            score += 0 if is_existing or is_feature else NEW_BEHAVIOUR
            hits.append(Hit(script, rival, contrast, is_existing, score))
        self.hits += sorted(hits, key=lambda hit: hit.score)[:2]
        self._first_hit.setdefault(rival.group, self.tried)

    def _untouched(self, script: Script, ours: Outcome) -> set[str]:
        """If the rival throws, all looks differ. Those that the last step left alone say little."""
        shorter = script.with_steps(script.steps[:-1])
        before = self.lab.run(HEAD, shorter, ours.looks) if shorter.steps else None
        same = before.seen.items() & ours.seen.items() if before else ()
        return {code for code, _ in same if code != RESULT}


def _spread(ours: Outcome, theirs: Outcome) -> int:
    if ours.trace.outer != theirs.trace.outer:
        return 2
    return int(ours.trace.inner != theirs.trace.inner)
