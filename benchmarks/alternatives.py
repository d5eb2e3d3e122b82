"""Times fencewalk against other tools on release diffs: `python -m benchmarks.alternatives -h`."""

import argparse
import functools
import json
import math
import multiprocessing
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import fencewalk
from benchmarks import peers, scale
from benchmarks.releases import PYTEST, RELEASES, Release, prepare
from benchmarks.timing import Clock, Review, cold_review, plain_run, print_row, timed
from tests.support.oracle import Oracle
from tests.support.projects import git

SIDES = ("fresh", *peers.PEERS, "scale")
MIN_CAP_SECONDS = 20


@dataclass(frozen=True)
class Side:
    seconds: float
    mutants: int
    # It was stopped, so its time is a lower bound.
    capped: bool = False

    def __str__(self) -> str:
        if self.capped:
            return f"over {self.seconds:.0f} s"
        return f"{self.seconds:.1f} s ({self.mutants})"


@dataclass
class Row:
    name: str
    plain: float
    review: Review
    # A side that could not run is left out.
    sides: dict[str, Side] = field(default_factory=dict)
    disagreements: list[str] = field(default_factory=list)

    @property
    def ours(self) -> Side:
        return Side(self.review.seconds, len(self.review.record["mutants"]))


class Project:
    """A release's repository, with one environment for its own needs and one with the peers."""

    def __init__(self, release: Release, folder: Path, python: str) -> None:
        self.repo, self._clean = folder / "work", folder / "clean"
        self.python, self.peers_python = folder / "own/bin/python", folder / "peers/bin/python"
        if not (folder / "ready").exists():
            prepare(release, folder)
        if not self._clean.exists():
            shutil.rmtree(self.repo, ignore_errors=True)
            shutil.copytree(folder / "repo", self.repo, symlinks=True)
            needs = [PYTEST, *release.test_needs, "--editable", str(self.repo)]
            _make_environment(python, self.python, needs)
            _make_environment(python, self.peers_python, [*needs, *peers.PACKAGES])
            git(self.repo, "checkout", "-q", ".")  # Installing rewrites a tracked egg-info.
            left_out = shutil.ignore_patterns("__pycache__", ".fencewalk")
            shutil.copytree(self.repo, self._clean, symlinks=True, ignore=left_out)

    def reset(self) -> Path:
        """No side inherits bytecode or results."""
        shutil.rmtree(self.repo)
        return shutil.copytree(self._clean, self.repo, symlinks=True)


class TimedOracle(Oracle):
    """Counts only pytest's own time, not the copy that each run gets."""

    def __init__(self, *arguments: Any) -> None:
        self.times: list[float] = []
        super().__init__(*arguments)

    def _pytest(self, *arguments: Any) -> Any:
        started = Clock.now()
        run = super()._pytest(*arguments)
        self.times.append(Clock.now() - started)
        return run


def _make_environment(base: str, python: Path, packages: list[str]) -> None:
    subprocess.run([base, "-m", "venv", "--clear", python.parents[1]], check=True)
    install = [python, "-m", "pip", "-q", "--disable-pip-version-check", "install"]
    subprocess.run([*install, *packages], check=True)


def run_fresh(project: Project, row: Row, jobs: int) -> Side:
    project.reset()
    record = row.review.record
    shares = [record["mutants"][first::jobs] for first in range(jobs)]
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
        results = list(pool.map(functools.partial(_run_share, project, record), shares))
    row.disagreements = [text for _, texts in results for text in texts]
    seconds = sum(seconds for seconds, _ in results)
    return Side(seconds / _side_by_side(jobs), len(record["mutants"]))


def _run_share(
    project: Project, record: dict[str, Any], mutants: list[dict[str, Any]]
) -> tuple[float, list[str]]:
    seconds, disagreements = 0.0, []
    with tempfile.TemporaryDirectory(prefix="speed-") as folder:
        oracle = TimedOracle(record, project.repo, project.python, Path(folder), (), "")
        for mutant in mutants:
            oracle.times.clear()
            disagreements += oracle.check_mutant(mutant)
            seconds += oracle.times[0]
    return seconds, disagreements


def _side_by_side(jobs: int) -> int:
    """What the jobs divide a time by: they save no processor time."""
    return 1 if Clock.counts_processor else jobs


def run_peer(name: str, project: Project, row: Row, jobs: int, cap: float) -> Side | None:
    peer, repo, programs = peers.PEERS[name], project.reset(), project.peers_python.parent
    files = row.review.record["change"]["files"]
    changed = {f["path"]: f["lines"] for f in files if f["role"] == "source" and f["lines"]}
    env = {"PATH": f"{programs}{os.pathsep}{os.defpath}", "VIRTUAL_ENV": str(programs.parent)}
    seconds = 0.0
    for command in peer.commands(repo, changed, jobs):
        run = timed(command, repo, cap, env)
        seconds, cap = seconds + run.seconds, cap - run.wall
        if run.exit_code is None:
            return Side(seconds, 0, capped=True)
    try:
        mutants = peer.count(repo)
    except FileNotFoundError:
        mutants = 0
    if not mutants:
        print(f"{name} judged no mutant of {row.name}:\n{run.output[-1500:]}", file=sys.stderr)
    return Side(seconds, mutants) if mutants else None


def measure(project: Project, name: str, sides: list[str], jobs: int, cap: float) -> Row:
    plain = plain_run(project.reset(), project.python)
    row = Row(name, plain, cold_review(project.reset(), project.python, jobs))
    seconds = max(MIN_CAP_SECONDS, cap * row.review.wall)
    for side in sides:
        if side == "fresh":
            row.sides[side] = run_fresh(project, row, jobs)
        elif result := run_peer(side, project, row, jobs, seconds):
            row.sides[side] = result
        progress = row.ours, side, row.sides.get(side), f"{len(row.disagreements)} disagreements"
        print(f"{name}: plain {plain:.2f} s", *progress, sep=", ", file=sys.stderr, flush=True)
    return row


def summarise(rows: list[Row], sides: list[str], jobs: int) -> None:
    share = 1 / _side_by_side(jobs)
    beyond = [row.review.seconds / row.plain - row.review.count("missed") * share for row in rows]
    print(f"\nPlain runs, less those for missed mutants: median {statistics.median(beyond):.1f}")
    for side in sides:
        if not (pairs := [(row.ours, row.sides[side]) for row in rows if side in row.sides]):
            continue
        ratio = sum(theirs.seconds for _, theirs in pairs) / sum(ours.seconds for ours, _ in pairs)
        bound = "over " * any(theirs.capped for _, theirs in pairs)
        whole = [pair for pair in pairs if not pair[1].capped]
        ours, theirs = (_milliseconds_each([pair[index] for pair in whole]) for index in (0, 1))
        print(
            f"{side}, on {len(pairs)} diffs: {bound}{ratio:.2f} times fencewalk's time;"
            f" {theirs:.0f} ms a mutant against {ours:.0f} ms, on {len(whole)} diffs"
        )
    print(f"Peak memory: {max(row.review.megabytes for row in rows):.0f} MB")


def _milliseconds_each(sides: list[Side]) -> float:
    mutants = sum(side.mutants for side in sides)
    return 1000 * sum(side.seconds for side in sides) / mutants if mutants else math.nan


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the projects are prepared, once")
    parser.add_argument("--python", default=sys.executable, help="3.12 or later, for moonbuggy")
    parser.add_argument("--only", nargs="+", choices=[release.name for release in RELEASES])
    parser.add_argument("--sides", nargs="*", choices=SIDES, default=SIDES)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--cap", type=float, default=3.5, help="stop a peer at N x our time")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    return parser.parse_args()


def main(options: argparse.Namespace) -> int:
    folder, jobs = options.folder.resolve(), options.jobs
    if options.cpu:
        Clock.count_processor_time()
    projects = {
        release.name: Project(release, folder / release.name, options.python)
        for release in RELEASES
        if not options.only or release.name in options.only
    }
    timed([sys.executable, "-m", "compileall", "-q", *fencewalk.__path__], folder)  # As pip does.
    sides = [side for side in options.sides if side != "scale"]
    print(f"{platform.machine()}, {jobs} jobs, load {os.getloadavg()[0]:.1f}; (mutants)\n")
    print_row("Diff", "Tests", "Plain run", "fencewalk", "Missed", *sides, "Load")
    rows = []
    for name, project in projects.items():
        rows.append(row := measure(project, name, sides, jobs, options.cap))
        (folder / f"{name}.json").write_text(json.dumps(row.review.record))
        own = row.review.record["suites"][0]["tests"], f"{row.plain:.2f} s", row.ours
        others = [row.sides.get(side, "failed") for side in sides]
        print_row(name, *own, row.review.count("missed"), *others, f"{os.getloadavg()[0]:.1f}")
        statuses = Counter(mutant["status"] for mutant in row.review.record["mutants"])
        checked = f"; {len(row.disagreements)} disagreements" * ("fresh" in sides)
        print(f"  {dict(statuses.most_common())}{checked}", *row.disagreements, sep="\n")
    summarise(rows, sides, jobs)
    helps = [timed([sys.executable, "-m", "fencewalk", "--help"], folder) for _ in range(5)]
    print(f"--help: {statistics.median(run.seconds for run in helps) * 1000:.0f} ms\n")
    if "scale" in options.sides:
        scale.report(next(iter(projects.values())).python, jobs)
    return int(any(row.disagreements for row in rows))


if __name__ == "__main__":
    sys.exit(main(_arguments()))
