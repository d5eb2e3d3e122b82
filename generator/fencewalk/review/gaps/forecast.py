"""Tells how the mutants stand, and how long the rest should take at the pace measured so far."""

import math
from collections import Counter
from collections.abc import Sequence

from fencewalk.record.record import MAX_HEADLINES
from fencewalk.review.bench import Bench
from fencewalk.review.mutant import Mutant
from fencewalk.review.progress import about
from fencewalk.review.suite import Suite

# Of the mutants that a worker tries, about this many pass their own tests.
SURVIVING_SHARE = 0.3
FORK_SECONDS = 0.05
_WORDS = {"caught": "caught", "timeout": "caught", "missed": "missed", "unreached": "unreached"}


def announce_start(bench: Bench, suite: Suite, mutants: Sequence[Mutant]) -> None:
    waiting = [one for one in mutants if one.evidence.reached is not False]
    waiting = [one for one in waiting if one.evidence.differed is not False]
    warm = [one for one in waiting if one.reach and suite.runner.can_warm(one.reach)]
    tests = suite.baseline.tests
    own = sum(tests[test].duration for one in warm for test in one.own_tests if test in tests)
    forks = len(warm) * FORK_SECONDS + own * SURVIVING_SHARE
    seconds = min(suite.start_up, suite.duration) + forks / bench.slots
    seconds += _runs_seconds(bench, suite, len(warm) * SURVIVING_SHARE, len(waiting) - len(warm))
    if mutants:
        bench.progress.say(f"Mutants  {len(mutants):,} to try{_when(bench, seconds)}")


def announce_standing(bench: Bench, suite: Suite, mutants: Sequence[Mutant]) -> None:
    statuses = [mutant.status for mutant in mutants]
    known = Counter(_WORDS[one.name] for one in statuses if one.name in _WORDS)
    parts = [f"{number:,} {word}" for word, number in sorted(known.items())]
    if waiting := [one.name for one in statuses if not one.final]:
        survivors = waiting.count("missed_so_far")
        seconds = _runs_seconds(bench, suite, survivors, len(waiting) - survivors)
        parts.append(f"{len(waiting):,} to settle{_when(bench, seconds)}")
    if parts:
        bench.progress.say(f"Mutants  {', '.join(parts)}")


def _runs_seconds(bench: Bench, suite: Suite, survivors: float, others: int) -> float:
    """Survivors share their runs of the scope, where they are many."""
    shared = 2 * math.sqrt(survivors) + MAX_HEADLINES
    return math.ceil((min(survivors, shared) + others) / bench.slots) * suite.pace


def _when(bench: Bench, seconds: float) -> str:
    if seconds <= bench.remaining:
        return f", in {about(seconds)}"
    return f". That takes {about(seconds)}, more than the budget has; the most telling go first"
