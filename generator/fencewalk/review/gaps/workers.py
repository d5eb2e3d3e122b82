"""Deals mutations out to workers, which pay for a runner's start-up once for many of them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from fencewalk.languages.interface import Mutation, Reach, WarmRun, Work
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.review.bench import Bench
from fencewalk.review.suite import Suite

# A worker that hangs or dies is replaced; after this many waves the rest go to fresh processes.
WAVES = 6
# A worker's start-up must pay, and its results are cached whole, so it gets this much to do.
MIN_PER_WORKER = 4
MAX_PER_WORKER = 400
WORKER_SECONDS = 60


def run_warm(
    bench: Bench, suite: Suite, reach: Mapping[Mutation, Reach]
) -> dict[Mutation, WarmRun]:
    """Each mutation on the tests that reach it, the likeliest killer first."""
    durations = {test: suite.baseline.tests[test].duration for test in suite.trusted}
    ordered = {
        mutation: replace(where, tests=tuple(_likeliest_first(mutation, where, durations)))
        for mutation, where in reach.items()
    }
    waiting = [mutation for mutation, where in ordered.items() if suite.runner.can_warm(where)]
    found: dict[Mutation, WarmRun] = {}
    for _ in range(WAVES):
        few = min(bench.slots, math.ceil(len(waiting) / MIN_PER_WORKER))
        shares = _deal(suite, waiting, ordered, max(few, len(waiting) // MAX_PER_WORKER))
        jobs = [job for work in shares if (job := suite.runner.warm_job(work))]
        waiting = []
        for work, result in zip(shares, bench.run_jobs(jobs), strict=False):
            runs = suite.runner.read_worker(result, work)
            found |= runs
            if runs and not result.cut_short:
                waiting += [mutation for mutation in work.reach if mutation not in runs]
    return found


def run_branched(
    bench: Bench, suite: Suite, reach: Mapping[Mutation, Reach]
) -> dict[Mutation, WarmRun]:
    """The whole scope with each mutation, sharing the start-up and the tests before its line."""
    durations = {test.id: test.duration for test in suite.baseline.tests.values()}
    before = dict(zip(durations, accumulate(durations.values(), initial=0), strict=False))
    total = sum(durations.values())
    starts = {
        mutation: before[where.tests[0]]
        for mutation, where in reach.items()
        if where.dormant_before and where.tests[0] in before
    }
    rests = [total - start for start in starts.values()]
    # The baseline compiled every file too, which later runs are spared.
    if not _pays(rests, total + max(0, suite.duration - total) / 2, bench.slots):
        return {}
    wanted = bench.slots * math.ceil(sum(rests) / bench.slots / WORKER_SECONDS or 1)
    workers = min(wanted, math.ceil(len(starts) / MIN_PER_WORKER))
    shares = _deal(suite, sorted(starts, key=starts.__getitem__), reach, workers)
    jobs = [job for work in shares if (job := suite.runner.branched_job(work))]
    return {
        mutation: run
        for work, result in zip(shares, bench.run_jobs(jobs), strict=False)
        for mutation, run in suite.runner.read_worker(result, work).items()
    }


def _deal(
    suite: Suite, mutations: Sequence[Mutation], reach: Mapping[Mutation, Reach], workers: int
) -> list[Work]:
    shares = [{one: reach[one] for one in mutations[start::workers]} for start in range(workers)]
    return [Work(share, suite.whole_scope, suite.baseline, suite.duration) for share in shares]


def _likeliest_first(mutation: Mutation, reach: Reach, durations: Mapping[str, float]) -> list[str]:
    """Tests named after the code come first. Test functions take turns, quick cases first."""
    words = set(re.findall(r"[a-z]{3,}", mutation.symbol.lower()))
    turns: dict[str, int] = {}
    keys = {}
    for test in sorted(
        (test for test in reach.tests if test in durations), key=durations.__getitem__
    ):
        function = test.partition("[")[0]
        turns[function] = turns.get(function, 0) + 1
        keys[test] = (-sum(word in function.lower() for word in words), turns[function])
    return sorted(keys, key=keys.__getitem__)


def _pays(rests: list[float], whole: float, slots: int) -> bool:
    """Against a fresh process each. `rests`: for each mutant, the time from its first test on."""
    if not rests:
        return False
    shared = whole - min(rests)
    # The headlines still need a fresh process each.
    forked = shared + max(sum(rests) / slots, max(rests)) + math.ceil(MAX_HEADLINES / slots) * whole
    return forked < math.ceil(len(rests) / slots) * whole
