"""Looks for kills with one long-lived runner in each slot."""

import base64
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from fencewalk.languages.interface import Mutation, Reach, RunJobs, Screened
from fencewalk.languages.javascript.events import Event, read_events
from fencewalk.languages.javascript.report import fold
from fencewalk.record.ids import file_of
from fencewalk.record.runs import Report
from fencewalk.sandbox.interface import Job

# A runner that hangs or dies is replaced; after this many waves the rest go to fresh processes.
WAVES = 6
# A kill nearly always comes from the first files. A miss is run again in full anyway.
FILES_PER_MUTANT = 3
MUTANTS_PER_RUNNER = 4
ROUND_FLOOR = 10


@dataclass(frozen=True)
class _Round:
    kind: str
    mutant: int | None
    report: Report
    seconds: float


def screen(
    make_job: Callable[[Mapping[str, object]], Job],
    reach: Mapping[Mutation, Reach],
    baseline: Report,
    run: RunJobs,
    slots: int,
    suite_seconds: float,
) -> dict[Mutation, Screened]:
    limit = ROUND_FLOOR + 3 * suite_seconds
    mutations = list(reach)
    seconds_by_file: dict[str, float] = {}
    for test in baseline.tests.values():
        file = file_of(test.id)
        seconds_by_file[file] = seconds_by_file.get(file, 0) + test.duration
    files = [_likely_files(reach[one], one.path, seconds_by_file) for one in mutations]
    waiting = [index for index in range(len(mutations)) if files[index]]
    found: dict[Mutation, Screened] = {}

    def job(batch: Sequence[int]) -> Job:
        mutants = [_entry(index, mutations[index], files[index]) for index in batch]
        made = make_job({"mutants": mutants, "limit": limit, "testSeconds": seconds_by_file})
        return replace(made, timeout=limit * (len(batch) + 1) * (FILES_PER_MUTANT + 1))

    for _ in range(WAVES):
        if not waiting:
            break
        runners = max(1, min(slots, len(waiting) // MUTANTS_PER_RUNNER))
        batches = [waiting[start::runners] for start in range(runners)]
        waiting = []
        for batch, result in zip(batches, run([job(batch) for batch in batches]), strict=True):
            rounds = _rounds(read_events(result.report))
            kills, unsettled = _kills(rounds, set(baseline.passed))
            found |= {mutations[index]: kill for index, kill in kills.items() if index in batch}
            if rounds and rounds[-1].mutant in batch and not rounds[-1].report.finished:
                culprit = batch.index(rounds[-1].mutant)
                again = [index for index in batch[:culprit] if index in unsettled]
                waiting += [] if result.cut_short else again + batch[culprit + 1 :]
    return found


def _likely_files(reach: Reach, path: str, seconds_by_file: Mapping[str, float]) -> list[str]:
    """Its own test file first, then those where most tests reach it."""
    hits = Counter(map(file_of, reach.tests))
    stem = path.rpartition("/")[2].partition(".")[0]
    others = reach.enough or (seconds_by_file if reach.elsewhere else ())
    files = [file for file in dict.fromkeys([*hits, *others]) if file in seconds_by_file]
    files.sort(key=lambda file: (f"/{stem}." not in "/" + file, -hits[file], file))
    return files[:FILES_PER_MUTANT]


def _entry(index: int, mutation: Mutation, files: list[str]) -> dict[str, object]:
    replacement = base64.b64encode(mutation.replacement).decode()
    place = {"path": mutation.path, "start": mutation.start, "end": mutation.end}
    appendix = base64.b64encode(mutation.appendix).decode()
    return {"id": index, **place, "replacement": replacement, "appendix": appendix, "files": files}


def _rounds(events: Sequence[Event]) -> list[_Round]:
    starts = [at for at, event in enumerate(events) if event.event == "round"]
    rounds = []
    for start, end in zip(starts, [*starts[1:], len(events)], strict=False):
        own = [event for event in events[start:end] if event.event != "done"]
        ends = [event for event in own if event.event == "end"]
        report = replace(fold(own), finished=bool(ends))
        rounds.append(_Round(own[0].kind, own[0].mutant, report, sum(one.seconds for one in ends)))
    return rounds


def _kills(rounds: Sequence[_Round], trusted: set[str]) -> tuple[dict[int, Screened], set[int]]:
    """A test must fail twice with the mutant, then pass without it in the same runner."""
    kills: dict[int, Screened] = {}
    pending: dict[int, tuple[_Round, set[str]]] = {}
    for before, one in pairwise(rounds):
        if one.kind == "again" and one.mutant is not None and not one.report.load_errors:
            failed = [{test.id for test in each.report.failures} for each in (before, one)]
            pending[one.mutant] = before, failed[0] & failed[1] & trusted
        elif one.kind == "control" and one.report.finished:
            for index, (first, suspects) in pending.items():
                if killers := tuple(sorted(suspects.intersection(one.report.passed))):
                    kills[index] = Screened(first.report, killers, first.seconds)
            pending = {}
    return kills, set(pending)
