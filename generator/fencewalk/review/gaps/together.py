"""Runs the scope with many survivors at once, to see whether any of them upsets a later test.

Each has passed its own tests alone. One could still hide what another leaves behind, so each must
pass in two groups, and no other mutant may be in both. One that can't gets a run of its own.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from fencewalk.languages.interface import Reach
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.review.bench import Bench, Trial, run_ids
from fencewalk.review.gaps.measure import read, try_warm
from fencewalk.review.gate.status import GROUPS_NEEDED
from fencewalk.review.mutant import Mutant
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits

ROUNDS = 3
# So many fill twelve groups of eleven. In larger ones, two mutants too often break a test together.
MAX_PLANNED = 66

_Member = TypeVar("_Member", bound=Hashable)


def clear_together(bench: Bench, suite: Suite, mutants: Sequence[Mutant]) -> None:
    apart: set[frozenset[Mutant]] = set()

    def may_meet(one: Mutant, other: Mutant) -> bool:
        return frozenset((one, other)) not in apart and not _overlap(one, other)

    for _ in range(ROUNDS):
        waiting = [mutant for mutant in mutants if _has_passed_its_tests(mutant)]
        parts = math.ceil(len(waiting) / MAX_PLANNED)
        groups = []
        for part in range(parts):
            needs = {one: GROUPS_NEEDED - one.evidence.clean_groups for one in waiting[part::parts]}
            groups += plan_groups(needs, may_meet, _function_of)
        groups = [group for group in groups if len(group) > 1]
        # The headlines get a run of their own anyway.
        runs = len(groups) + MAX_HEADLINES
        if len(set().union(*groups)) <= runs or not bench.has_time_for(runs, suite.pace):
            return
        _run(bench, suite, groups, apart)


def plan_groups(
    needs: Mapping[_Member, int],
    may_meet: Callable[[_Member, _Member], bool],
    kin: Callable[[_Member], object],
) -> list[list[_Member]]:
    """Puts each member into as many groups as it needs, or into none, for the fewest runs in all.

    No two members meet twice, and those of one kin meet seldom.
    """
    rivals = {one: {other for other in needs if not may_meet(one, other)} for one in needs}
    hardest_first = sorted(needs, key=lambda one: -len(rivals[one]))
    best: list[list[_Member]] = []
    fewest = len(needs)
    for size in range(1, len(needs)):
        if size >= fewest:
            break
        groups: list[list[_Member]] = [[] for _ in range(size)]
        left_out = 0
        for one in hardest_first:
            able = [group for group in groups if rivals[one].isdisjoint(group)]
            able.sort(key=lambda group: (sum(kin(o) == kin(one) for o in group), len(group)))
            chosen = next(filter(_are_strangers, itertools.combinations(able, needs[one])), ())
            left_out += not chosen
            for group in chosen:
                group.append(one)
        if size + left_out < fewest:
            best, fewest = list(filter(None, groups)), size + left_out
    return best


def _are_strangers(groups: Sequence[Sequence[Hashable]]) -> bool:
    return len(set().union(*groups)) == sum(map(len, groups))


def _run(
    bench: Bench, suite: Suite, groups: Sequence[Sequence[Mutant]], apart: set[frozenset[Mutant]]
) -> None:
    """A test that fails in a group is tried with each of its mutants alone."""
    files = [_swayed_files(group) for group in groups]
    trials = [
        Trial(
            suite,
            "mutant",
            replace(suite.whole_scope, tests=own or suite.scope.tests),
            _edits(suite, group),
            "mutant",
        )
        for group, own in zip(groups, files, strict=True)
    ]
    suspects: dict[Mutant, list[str]] = defaultdict(list)
    for group, own, ran in zip(groups, files, bench.run(trials), strict=True):
        reading = read(suite, ran, own)
        if reading.kind == "clean":
            for mutant in group:
                mutant.evidence.clean_groups += 1
                mutant.info.runs += run_ids([ran])
        elif reading.kind == "suspect":
            for mutant in group:
                suspects[mutant].append(reading.test)
            group = [one for one in group if one.reach and reading.test in one.reach.tests] or group
        apart.update(map(frozenset, itertools.combinations(group, 2)))
    tests = {one: _reach_for(one, names) for one, names in suspects.items()}
    try_warm(bench, suite, {one: reach for one, reach in tests.items() if reach.tests})


def _reach_for(mutant: Mutant, tests: Sequence[str]) -> Reach:
    """Without the tests that it has passed already."""
    untried = [test for test in dict.fromkeys(tests) if test not in mutant.own_tests]
    return replace(mutant.reach or Reach(), tests=tuple(untried))


def _has_passed_its_tests(mutant: Mutant) -> bool:
    status = mutant.status
    return status.name == "missed_so_far" and not status.final


def _function_of(mutant: Mutant) -> tuple[str, str]:
    return mutant.info.path, mutant.info.symbol


def _overlap(one: Mutant, other: Mutant) -> bool:
    """An undone hunk's bytes may go beyond the lines that differ."""
    a, b = one.mutation, other.mutation
    lines = one.info.line <= other.info.end_line and other.info.line <= one.info.end_line
    return a.path == b.path and (lines or (a.start <= b.end and b.start <= a.end))


def _swayed_files(group: Sequence[Mutant]) -> tuple[str, ...]:
    """Empty for the whole scope."""
    each = [mutant.reach.swayed_files if mutant.reach else () for mutant in group]
    return tuple(sorted(set().union(*each))) if all(each) else ()


def _edits(suite: Suite, group: Sequence[Mutant]) -> Edits:
    edits: dict[str, bytes] = {}
    for mutation in sorted((one.mutation for one in group), key=lambda one: -one.start):
        source = edits.get(mutation.path) or suite.change.read(mutation.path) or b""
        edits[mutation.path] = mutation.apply(source)
    return edits
