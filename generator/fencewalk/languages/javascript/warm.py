"""Plans the rounds of a runner that tries many mutants, and reads them. See `guest/warm.cjs`."""

import base64
import itertools
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from fencewalk.languages.interface import Mutation, Reach, WarmRun, Work
from fencewalk.languages.javascript.packages import Read
from fencewalk.languages.javascript.report import Event, fold
from fencewalk.languages.javascript.source import child, parse, walk
from fencewalk.record.base import file_of, name_of
from fencewalk.record.runs import Repeat, Report, TestResult

# A kill nearly always comes from the first files. The others wait until each mutant has met those.
FIRST_FILES = 3
ROUND_FLOOR = 10
# A file is slow if its tests take longer. Its quick tests are those that fit a share of that time.
SLOW_SECONDS = 0.8
QUICK_SHARE = 0.15
# A loop counts as endless after this much processor time, and so many times the slowest test's.
SPIN_SECONDS = 1
SLOWDOWN = 5
# `for … of` and `for … in` end by themselves.
_LOOPS = ("for_statement", "while_statement", "do_statement")


@dataclass(frozen=True)
class Plan:
    # What the guest is told.
    orders: dict[str, object]
    edits: dict[str, bytes]
    timeout: float


def plan_rounds(work: Work, read: Read) -> Plan:
    by_file: dict[str, list[TestResult]] = defaultdict(list)
    for test in work.baseline.tests.values():
        by_file[file_of(test.id)].append(test)
    paths = dict.fromkeys(one.path for one in work.reach)
    guarded = {path: _Guarded(path, read(path) or b"") for path in paths}
    likely = {one: _likely_files(reach, one.path, by_file) for one, reach in work.reach.items()}
    loaders = {one.path: files[:1] for one, files in likely.items() if files}
    first, later = [], []
    for index, (mutation, reach) in enumerate(work.reach.items()):
        entry = {"id": index, **guarded[mutation.path].edit(mutation)}
        files = likely[mutation] or loaders.get(mutation.path, [])
        entry["onlyLoads"] = not reach.reached
        first.append({**entry, "files": files[:FIRST_FILES]})
        if reach.swayed_files and files[FIRST_FILES:]:
            later.append({**entry, "files": files[FIRST_FILES:]})
    limit = ROUND_FLOOR + 3 * work.scope_seconds
    files_info = {file: _timing(tests) for file, tests in by_file.items()}
    return Plan(
        {"mutants": [*first, *later], "limit": limit, "testFiles": files_info},
        {path: one.source for path, one in guarded.items()},
        timeout=limit * (len(first) + 1) * (FIRST_FILES + 1),
    )


class _Guarded:
    """A source whose loops tell the agent of each turn, so that it can stop an endless one."""

    def __init__(self, path: str, source: bytes) -> None:
        scope = b"(globalThis as any)" if path.endswith(("ts", ".tsx")) else b"globalThis"
        self._guard = scope + b".process.__fencewalk.turn();"
        bodies = (child(one, "body") for one in walk(parse(path, source)) if one.type in _LOOPS)
        blocks = (one for one in bodies if one and one.type == "statement_block")
        self._offsets = sorted(one.start_byte + 1 for one in blocks)
        spans = itertools.pairwise([0, *self._offsets, len(source)])
        self.source = self._guard.join(source[start:end] for start, end in spans)

    def edit(self, mutation: Mutation) -> dict[str, object]:
        def moved(offset: int) -> int:
            return offset + len(self._guard) * bisect_right(self._offsets, offset)

        return {
            "path": mutation.path,
            "start": moved(mutation.start),
            "end": moved(mutation.end),
            "replacement": base64.b64encode(mutation.replacement).decode(),
            "appendix": base64.b64encode(mutation.appendix).decode(),
        }


def _timing(tests: Sequence[TestResult]) -> dict[str, object]:
    tests = sorted(tests, key=lambda one: one.duration)
    totals = list(itertools.accumulate(one.duration for one in tests))
    quick = [name_of(one.id) for one in tests[: bisect_right(totals, QUICK_SHARE * totals[-1])]]
    return {
        "seconds": totals[-1],
        "patience": SPIN_SECONDS + SLOWDOWN * tests[-1].duration,
        "quick": quick if totals[-1] > SLOW_SECONDS and 2 * len(quick) > len(tests) else None,
    }


def _likely_files(reach: Reach, path: str, known: Collection[str]) -> list[str]:
    """Its own test file first, then those where most tests reach it."""
    hits = Counter(map(file_of, reach.tests))
    stem = path.rpartition("/")[2].partition(".")[0]
    others = reach.swayed_files or (known if reach.elsewhere else ())
    files = [file for file in dict.fromkeys([*hits, *others]) if file in known]
    return sorted(files, key=lambda file: (f"/{stem}." not in "/" + file, -hits[file], file))


@dataclass(frozen=True)
class _Round:
    kind: str
    mutant: int | None
    report: Report
    seconds: float
    # The tests that were stopped in a loop, and the files that were as they loaded.
    spun: frozenset[str]


def read_rounds(events: Sequence[Event], baseline: Report) -> dict[int, WarmRun]:
    """By index. A mutant that failed a test is left out until the control after it has run."""
    runs: dict[int, WarmRun] = {}
    repeated: dict[int, _Round] = {}
    for one in _rounds(events):
        if one.mutant is None:
            if one.report.finished:
                runs |= {n: _judged(runs[n], again, one, baseline) for n, again in repeated.items()}
                repeated = {}
        elif one.kind == "mutant":
            runs[one.mutant] = _joined(runs.get(one.mutant), one)
        elif one.mutant in runs and one.report.finished:
            repeated[one.mutant] = one
    return {index: run for index, run in runs.items() if index not in repeated}


def _judged(run: WarmRun, again: _Round, control: _Round, baseline: Report) -> WarmRun:
    held, trusted = set(control.report.passed) - control.spun, set(baseline.passed)
    failed = {test.id for test in again.report.failures}
    repeats = [
        Repeat(one.id, (one.id in failed,), (one.id in held,), False, one.id in again.spun)
        for one in run.report.failures
        if one.id in trusted and not again.report.load_errors
    ]
    broken = _unloaded(run.report) & _unloaded(again.report) - _unloaded(control.report)
    repeats += [Repeat(file, (True,), (True,), False, True) for file in sorted(broken & again.spun)]
    return replace(run, repeats=tuple(repeats), fails_to_load=bool(broken))


def _unloaded(report: Report) -> set[str]:
    return {error.id for error in report.load_errors}


def _joined(earlier: WarmRun | None, one: _Round) -> WarmRun:
    """A mutant has a round for each of its test files."""
    tests = (earlier.report.tests if earlier else {}) | one.report.tests
    seconds = one.seconds + (earlier.duration if earlier else 0)
    # A test that catches the error which stopped its loop has not really passed.
    is_sound = one.report.finished and not (one.spun and one.report.result == "passed")
    is_sound &= not earlier or earlier.report.finished
    return WarmRun(replace(one.report, tests=tests, finished=is_sound), seconds)


def _rounds(events: Sequence[Event]) -> list[_Round]:
    starts = [at for at, event in enumerate(events) if event.event == "round"]
    rounds = []
    for start, end in itertools.pairwise([*starts, len(events)]):
        own = [event for event in events[start:end] if event.event != "done"]
        ends = [event for event in own if event.event == "end"]
        spun = (one.test_id if one.name else one.file or "" for one in own if one.event == "spin")
        report, seconds = replace(fold(own), finished=bool(ends)), sum(one.seconds for one in ends)
        rounds.append(_Round(own[0].kind, own[0].mutant, report, seconds, frozenset(spun)))
    return rounds
