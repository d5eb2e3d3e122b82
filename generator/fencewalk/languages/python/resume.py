"""Runs the scope with each survivor, sharing the start-up and the tests before its line."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import accumulate
from typing import Any

from fencewalk.languages.interface import Mutation, Reach, RunJobs, Screened
from fencewalk.languages.python.report import Event, read_events, read_tests
from fencewalk.languages.python.warm import describe_mutant, failure_lines
from fencewalk.record.runs import CaseResult, Report
from fencewalk.sandbox.interface import Job

# Up to three headlines still need a fresh process each.
CONFIRMED = 3
# A worker's results are cached whole, so it gets about this much to do.
WORKER_SECONDS = 60
MIN_PER_WORKER = 3


def resume(
    make_job: Callable[[dict[str, Any]], Job],
    reach: Mapping[Mutation, Reach],
    baseline: Report,
    run: RunJobs,
    slots: int,
    scope_seconds: float,
) -> dict[Mutation, Screened]:
    durations = {test.id: test.duration for test in baseline.tests.values()}
    before = dict(zip(durations, accumulate(durations.values(), initial=0), strict=False))
    total = sum(durations.values())
    firsts = {one: where.tests[0] for one, where in reach.items() if where.tests[0] in before}
    mutations = sorted(firsts, key=lambda mutation: before[firsts[mutation]])
    rests = [total - before[firsts[mutation]] for mutation in mutations]
    # The baseline compiled every file too, which later runs are spared.
    whole = total + max(0, scope_seconds - total) / 2
    if not _pays(rests, whole, slots):
        return {}
    wanted = slots * math.ceil(sum(rests) / slots / WORKER_SECONDS or 1)
    workers = min(wanted, math.ceil(len(mutations) / MIN_PER_WORKER))
    jobs = []
    for worker in range(workers):
        mutants = [
            {**describe_mutant(index, mutations[index]), "first": firsts[mutations[index]]}
            for index in range(worker, len(mutations), workers)
        ]
        settings = {"mutants": mutants, "durations": durations}
        # Each fork has limits of its own, and the review has its budget.
        jobs.append(replace(make_job(settings), timeout=3600))
    resumed, order = {}, []
    for result in run(jobs):
        for event in read_events(result.report):
            if event.get("event") == "order":
                order = event["ids"]
            elif event.get("event") == "resumed":
                resumed[mutations[event["index"]]] = _read(event, order, baseline)
    return resumed


def _pays(rests: list[float], whole: float, slots: int) -> bool:
    """Against a fresh process each. `rests`: for each mutant, the time from its first test on."""
    if not rests:
        return False
    shared = whole - min(rests)
    forked = shared + max(sum(rests) / slots, max(rests)) + math.ceil(CONFIRMED / slots) * whole
    return forked < math.ceil(len(rests) / slots) * whole


def _read(event: Event, order: list[str], baseline: Report) -> Screened:
    passed = {order[place]: _passed(order[place], baseline) for place in event["passed"]}
    report = Report(tests=passed | read_tests(event["events"]), finished=event["finished"])
    return Screened(report, (), event["duration"], failure_lines(report))


def _passed(test: str, baseline: Report) -> CaseResult:
    """The baseline's own result where it is the same, as there is one for each test and mutant."""
    known = baseline.tests.get(test)
    return known if known and known.outcome == "passed" else CaseResult(id=test, outcome="passed")
