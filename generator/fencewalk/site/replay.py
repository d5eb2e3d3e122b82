"""The replay: a record's runs laid on a timeline, a lane for each sandbox."""

from collections import Counter
from dataclasses import dataclass

from fencewalk.record import Record
from fencewalk.record.gaps import MutantInfo
from fencewalk.record.runs import Purpose, RunInfo, RunResult
from fencewalk.render.wording import STATUSES, TREES
from fencewalk.site.fence import worst_first
from fencewalk.text import shorten

MAX_BARS = 400
PURPOSES: dict[Purpose, str] = {
    "baseline": "The tests, on an untouched copy",
    "trace": "Finding which tests reach which lines",
    "canary": "Checking that a sure break is noticed",
    "mutant": "A deliberate mistake",
    "confirm": "A mistake again, in a fresh process",
    "witness": "Searching for an input that shows a difference",
    "gate": "A written test",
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
_TRIALS = ("mutant", "confirm")
_NOTICED: dict[RunResult, str] = {"passed": "missed it", "failed": "noticed it"}
# By the subject of a run.
_VERSIONS_OF_TESTS = {
    "the base's tests": "The project's tests as they were",
    "the change's tests": "The project's tests as the change has them",
    "no untracked data": "The project's tests without the untracked data files",
}
# On a phone the timeline scrolls, so that three bars in four are this wide.
_BAR_PIXELS = 10
_MOST_PIXELS = 3000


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

    @property
    def pixels(self) -> int:
        """The least width at which its bars can be told apart."""
        widths = sorted(bar.width for lane in self.lanes for bar in lane) or [0]
        usual = widths[len(widths) // 4]
        return min(round(100 * _BAR_PIXELS / usual), _MOST_PIXELS) if usual else 1


def replay(record: Record) -> Replay:
    runs = sorted(record.runs, key=lambda run: run.end)
    settles = _settled_by_run(record, runs)
    mutants = {mutant.id: mutant for mutant in record.mutants}
    shown = runs[:MAX_BARS]
    duration = max((run.end for run in shown), default=0)
    scale = 100 / duration if duration else 0
    lanes: dict[int, list[Bar]] = {}
    for step, run in enumerate(shown, 1):
        settled = settles.get(run.id, [])
        left, width = round(run.start * scale, 2), round(max(run.end - run.start, 0) * scale, 2)
        status = worst_first(settled)[0].status if settled else "other"
        caption = _caption(run, mutants.get(run.subject or ""), settled)
        lanes.setdefault(run.slot, []).append(Bar(run, step, left, width, status, caption))
    settled_at = {
        mutant.id: min(step, len(shown))
        for step, run in enumerate(runs, 1)
        for mutant in settles.get(run.id, [])
    }
    return Replay([lanes[slot] for slot in sorted(lanes)], len(shown), duration, settled_at)


def _settled_by_run(record: Record, runs: list[RunInfo]) -> dict[str, list[MutantInfo]]:
    """A mutant's last run with it in place settles it. One run may hold several mutants."""
    trials = [run for run in runs if run.purpose in _TRIALS and run.tree == "mutant"]
    order = {run.id: place for place, run in enumerate(trials)}
    last = {run.subject: run.id for run in trials}
    settles: dict[str, list[MutantInfo]] = {}
    for mutant in record.mutants:
        if own := [run for run in (*mutant.runs, last.get(mutant.id, "")) if run in order]:
            settles.setdefault(max(own, key=order.__getitem__), []).append(mutant)
    return settles


def describe(run: RunInfo) -> str:
    """What ran, and on which version of the code."""
    where = TREES_IN_PLAIN_WORDS[run.tree]
    if run.purpose in _TRIALS and run.tree != "mutant":
        return "The same tests without the mistake, to compare"
    if run.purpose in _TRIALS and not run.subject:
        return "Several deliberate mistakes at once"
    if run.subject in _VERSIONS_OF_TESTS:
        return f"{_VERSIONS_OF_TESTS[run.subject]}, {where}"
    if run.purpose == "gate" and not run.subject:
        return f"Several written tests, {where}"
    if run.purpose == "fix" and run.tree != "fix":
        return "The same test without the proposed fix, to compare"
    if run.purpose in ("gate", "claim", "regression", "probe") or run.tree == "base":
        return f"{PURPOSES[run.purpose]}, {where}"
    return PURPOSES[run.purpose]


def _caption(run: RunInfo, mutant: MutantInfo | None, settled: list[MutantInfo]) -> str:
    if len(settled) > 1:
        statuses = Counter(STATUSES[one.status] for one in settled)
        return f"{describe(run)}: {', '.join(f'{n} {word}' for word, n in statuses.items())}."
    if mutant := (settled[0] if settled else mutant if run.tree == "mutant" else None):
        mistake = f"Line {mutant.line}, {shorten(mutant.description, 120)}"
        if settled:
            return f"{mistake}: {STATUSES[mutant.status]}."
        tests = "the written test" if run.purpose == "gate" else "these tests"
        return f"{mistake}: {tests} {_NOTICED.get(run.result, RESULTS[run.result])}."
    return f"{describe(run)}: {RESULTS[run.result]}."
