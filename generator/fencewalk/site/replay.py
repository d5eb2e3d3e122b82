"""The replay: a record's runs laid on a timeline, a lane for each sandbox."""

from dataclasses import dataclass

from fencewalk.record import Record
from fencewalk.record.gaps import MutantInfo
from fencewalk.record.runs import Purpose, RunInfo, RunResult
from fencewalk.render.wording import STATUSES, TREES
from fencewalk.text import shorten

MAX_BARS = 400
PURPOSES: dict[Purpose, str] = {
    "baseline": "The tests, on an untouched copy",
    "trace": "Finding which tests reach which lines",
    "canary": "Checking that a sure break is noticed",
    "mutant": "A deliberate mistake",
    "confirm": "A mistake again, in a fresh process",
    "witness": "Searching for an input that shows a difference",
    "gate": "The offered test",
    "claim": "The test of the claim",
    "regression": "The project's own tests",
    "probe": "A probe",
    "fix": "Checking a proposed fix",
}
RESULTS: dict[RunResult, str] = {
    "passed": "passed",
    "failed": "failed",
    "broken": "did not load",
    "timeout": "timed out",
    "unfinished": "did not finish",
}
TREES_IN_PLAIN_WORDS = TREES | {"mutant": "with the mistake"}


@dataclass(frozen=True)
class Bar:
    run: RunInfo
    step: int
    """Its place in the order in which the runs ended, from 1."""
    left: float
    width: float
    """Both in percent of the timeline."""
    status: str
    """The status of the mutant that it settled, or `other`."""
    caption: str


@dataclass(frozen=True)
class Replay:
    lanes: list[list[Bar]]
    steps: int
    duration: float
    settled_at: dict[str, int]
    """For each mutant that ran, the step that gave it its status."""


def replay(record: Record) -> Replay:
    runs = sorted(record.runs, key=lambda run: run.end)
    trials = {run.subject: run for run in runs if run.purpose in ("mutant", "confirm")}
    settles = {trials[m.id].id: m for m in record.mutants if m.id in trials}
    shown = runs[:MAX_BARS]
    duration = max((run.end for run in shown), default=0)
    scale = 100 / duration if duration else 0
    lanes: dict[int, list[Bar]] = {}
    for step, run in enumerate(shown, 1):
        mutant = settles.get(run.id)
        left, width = round(run.start * scale, 2), round(max(run.end - run.start, 0) * scale, 2)
        status = mutant.status if mutant else "other"
        bar = Bar(run, step, left, width, status, _caption(run, mutant))
        lanes.setdefault(run.slot, []).append(bar)
    settled_at = {
        settles[run.id].id: min(step, len(shown))
        for step, run in enumerate(runs, 1)
        if run.id in settles
    }
    return Replay([lanes[slot] for slot in sorted(lanes)], len(shown), duration, settled_at)


def describe(run: RunInfo) -> str:
    if run.purpose in ("mutant", "confirm") and run.tree != "mutant":
        return "The same tests without the mistake, to compare"
    if run.purpose in ("gate", "claim", "regression", "probe"):
        return f"{PURPOSES[run.purpose]}, {TREES_IN_PLAIN_WORDS[run.tree]}"
    return PURPOSES[run.purpose]


def _caption(run: RunInfo, mutant: MutantInfo | None) -> str:
    if mutant:
        return f"Line {mutant.line}, {shorten(mutant.description, 120)}: {STATUSES[mutant.status]}."
    return f"{describe(run)}: {RESULTS[run.result]}."
