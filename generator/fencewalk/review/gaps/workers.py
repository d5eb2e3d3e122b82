"""Deals mutants out to workers, which pay for a runner's start-up once for many of them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fencewalk.cache import key_of
from fencewalk.languages.interface import Mutation, Reach, WarmRun, Work
from fencewalk.review.bench import Bench
from fencewalk.review.gate.status import is_kill
from fencewalk.review.mutant import Mutant
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import JobResult

# A worker that hangs or dies is replaced; after this many waves the rest go to fresh processes.
WAVES = 6
# A worker's start-up must pay, and its results are cached whole, so it gets this much to do.
MIN_PER_WORKER = 4
MAX_PER_WORKER = 400
# So few survivors share no runs of the scope, and a run of its own includes a mutant's own tests.
FEW_SURVIVORS = 6
_SURVIVED = b"survived"


def run_warm(bench: Bench, suite: Suite, reach: Mapping[Mutant, Reach]) -> dict[Mutant, WarmRun]:
    """Each mutant on the given tests, the likeliest killer first."""
    durations = {test: suite.baseline.tests[test].duration for test in suite.trusted}
    ordered = {
        mutant: replace(where, tests=tuple(_likeliest_first(mutant.mutation, where, durations)))
        for mutant, where in reach.items()
    }
    waiting = [mutant for mutant, where in ordered.items() if suite.runner.can_warm(where)]
    found: dict[Mutant, WarmRun] = {}
    for _ in range(WAVES):
        if waiting:
            waiting = _run_wave(bench, suite, {one: ordered[one] for one in waiting}, found)
    for mutant, run in found.items():
        if run.report.result == "passed":
            bench.hints.put(_hint_key(mutant), _SURVIVED)
        for repeat in filter(is_kill, run.repeats):
            bench.hints.put(_hint_key(mutant), repeat.test.encode(errors="replace"))
    return found


def _run_wave(
    bench: Bench, suite: Suite, reach: Mapping[Mutant, Reach], found: dict[Mutant, WarmRun]
) -> list[Mutant]:
    """Adds to `found`, and returns those that another worker should try."""
    shares = _deal(list(reach), bench.slots)
    scope = suite.whole_scope, suite.baseline, suite.duration
    plain = [Work({one.mutation: reach[one] for one in share}, *scope) for share in shares]
    works = [_with_hints(bench, *pair) for pair in zip(plain, shares, strict=True)]
    survivors = [one.mutation for one in reach if bench.hints.get(_hint_key(one)) == _SURVIVED]
    if len(survivors) <= FEW_SURVIVORS and bench.has_time_for(2 * len(survivors), suite.pace):
        works = [replace(work, only_briefly=frozenset(survivors)) for work in works]
    jobs = [job for work in works if (job := suite.runner.warm_job(work))]
    # Hints change only which tests go first, so a second review finds the first one's result.
    known_as = [job for work in plain if (job := suite.runner.warm_job(work))]

    def count_done(index: int, report: bytes) -> int:
        return len(suite.runner.read_worker(JobResult(report=report), works[index]))

    results = bench.run_jobs(jobs, known_as=known_as, parts=(count_done, len(reach)))
    left = []
    for share, work, result in zip(shares, works, results, strict=False):
        runs = suite.runner.read_worker(result, work)
        found |= {one: runs[one.mutation] for one in share if one.mutation in runs}
        if runs and not result.cut_short:
            left += [one for one in share if one.mutation not in runs]
    return left


def _deal(mutants: Sequence[Mutant], slots: int) -> list[list[Mutant]]:
    """The mutants of a line stay together, as one test often catches them all."""
    few = min(slots, math.ceil(len(mutants) / MIN_PER_WORKER))
    workers = max(few, len(mutants) // MAX_PER_WORKER)
    shares: list[list[Mutant]] = [[] for _ in range(workers)]
    turns: dict[tuple[str, int], int] = {}
    for mutant in mutants:
        turn = turns.setdefault((mutant.info.path, mutant.info.line), len(turns))
        shares[turn % workers].append(mutant)
    return list(filter(None, shares))


def _with_hints(bench: Bench, work: Work, mutants: Sequence[Mutant]) -> Work:
    """The test that caught a mutant in an earlier review goes first. It must catch it again."""
    hinted = {}
    for mutant in mutants:
        reach = work.reach[mutant.mutation]
        killer = (bench.hints.get(_hint_key(mutant)) or b"").decode(errors="replace")
        if killer in reach.tests:
            tests = tuple(dict.fromkeys([killer, *reach.tests]))
            hinted[mutant.mutation] = replace(reach, tests=tests)
    return replace(work, reach={**work.reach, **hinted}, were_caught=frozenset(hinted))


def _hint_key(mutant: Mutant) -> str:
    return key_of("killers", mutant.info.id)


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
