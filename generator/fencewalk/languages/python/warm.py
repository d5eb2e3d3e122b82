"""Deals mutations out to warm workers, and reads back their kills."""

import base64
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from fencewalk.languages.interface import Mutation, Reach, RunJobs, Screened
from fencewalk.languages.python.report import Event, read_events, read_tests
from fencewalk.record.ids import file_of
from fencewalk.record.runs import Report
from fencewalk.sandbox.interface import Job

# A survivor runs the whole scope again anyway, so a worker gives each mutant only a share of it.
SHARE_OF_SCOPE = 0.3
MIN_SECONDS = 0.25
# A worker's results are cached whole: past this many mutants, an interruption loses too much.
MAX_PER_WORKER = 400


def screen(
    make_job: Callable[[tuple[str, ...], dict[str, Any]], Job],
    reach: Mapping[Mutation, Reach],
    baseline: Report,
    run: RunJobs,
    slots: int,
) -> dict[Mutation, Screened]:
    """Code that also ran on import is left out: swapping it afterwards would not be the mutant."""
    durations = {t.id: t.duration for t in baseline.tests.values() if t.outcome == "passed"}
    mutations = [
        mutation
        for mutation, where in reach.items()
        if not where.elsewhere and any(test in durations for test in where.tests)
    ]
    seconds = max(MIN_SECONDS, SHARE_OF_SCOPE * sum(durations.values()))
    workers = max(min(slots, math.ceil(len(mutations) / 4)), len(mutations) // MAX_PER_WORKER)
    jobs = []
    for worker in range(workers):
        indexes = range(worker, len(mutations), workers)
        tests = {test for i in indexes for test in reach[mutations[i]].tests if test in durations}
        numbers = {test: number for number, test in enumerate(sorted(tests))}
        mutants = []
        for index in indexes:
            likeliest = _likeliest_first(mutations[index], reach[mutations[index]], durations)
            own = [numbers[test] for test in likeliest]
            mutants.append({**describe_mutant(index, mutations[index]), "tests": own})
        settings = {
            "mutants": mutants,
            "durations": {test: durations[test] for test in numbers},
            "seconds": seconds,
        }
        files = tuple(dict.fromkeys(file_of(test) for test in durations if test in tests))
        # Each fork has limits of its own, and the review has its budget.
        jobs.append(replace(make_job(files, settings), timeout=3600))
    return {
        mutations[event["index"]]: _screened(event)
        for result in run(jobs)
        for event in read_events(result.report)
        if event.get("event") == "screened"
    }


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


def describe_mutant(index: int, mutation: Mutation) -> dict[str, Any]:
    return {
        "index": index,
        "path": mutation.path,
        "start": mutation.start,
        "end": mutation.end,
        "replacement": base64.b64encode(mutation.replacement).decode(),
    }


def failure_lines(report: Report) -> bytes:
    lines = [f"FAILED {test.id} - {test.exception}: {test.message}" for test in report.failures]
    return "\n".join(lines).encode(errors="replace")


def _screened(event: Event) -> Screened:
    report = Report(
        tests=read_tests(event["events"]),
        finished=event["events"][-1:] == [{"event": "end"}],
        timed_out=event["spun"],
    )
    return Screened(report, tuple(event["killers"]), event["duration"], failure_lines(report))
