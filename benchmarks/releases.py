"""Prepares and reviews real changes, as a user would: default settings, and `--offline`."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import oracle, pairs
from benchmarks.pairs import Pair, prepare
from fencewalk.review.search import STEP as SEARCH_STEP

# What `benchmarks.speed` times.
Release = Pair
RELEASES = pairs.load("speed")
PYTEST = "pytest==8.3.5"


def review(pair: Pair, folder: Path, record: Path, jobs: int | None) -> bool:
    """Whether a record was written. What the review printed is beside it."""
    # A review resumes from the runs that it cached, and would then be timed wrongly.
    shutil.rmtree(folder / "repo/.fencewalk", ignore_errors=True)
    record.unlink(missing_ok=True)
    command = [sys.executable, "-m", "fencewalk", "review", folder / "repo", "--base", "main"]
    command += ["--offline", "--out", record]
    command += [] if pair.repository else ["--python", folder / "venv/bin/python"]
    command += ["--jobs", str(jobs)] if jobs else []
    command += [f"--pass-env={name}" for name in pair.env]
    command += ["--", *pair.test_args]
    started = latest = time.monotonic()
    searching, is_searching = 0.0, False
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        record.with_suffix(".log").open("wb") as log,
        subprocess.Popen(command, env=os.environ | pair.env, **streams) as process,
    ):
        for line in process.stdout:
            now = time.monotonic()
            searching += (now - latest) * is_searching
            latest, is_searching = now, line.startswith(SEARCH_STEP.encode())
            log.write(line)
    took = f"{time.monotonic() - started:.0f} s, of which the search and gate {searching:.0f} s"
    print(f"{pair.name}: exit status {process.returncode} after {took}", flush=True)
    return record.exists()


def main(options: argparse.Namespace) -> int:
    def run(pair: Pair) -> bool:
        folder, record = options.folder / pair.name, pairs.record_path(options, pair)
        prepare(pair, folder)
        if options.prepare_only:
            return True
        record.parent.mkdir(parents=True, exist_ok=True)
        if not review(pair, folder, record, options.jobs):
            return False
        if not options.oracle:
            return True
        if pair.repository:
            command = shlex.join(["npx", *pair.own_command, *pair.test_args])
            return not oracle.report(record, folder / "repo", command=command)
        command = "" if "pytest" in pair.own_command else shlex.join(["python", *pair.own_command])
        return not oracle.report(record, folder / "repo", folder / "venv/bin/python", command)

    with ThreadPoolExecutor(options.side_by_side) as pool:
        results = list(pool.map(run, pairs.chosen(options)))
    return int(not all(results))


def _arguments() -> argparse.Namespace:
    parser = pairs.argument_parser(__doc__)
    parser.add_argument("--jobs", type=int, help="runs at a time in each review")
    parser.add_argument("--side-by-side", type=int, default=1, help="reviews at a time")
    parser.add_argument("--prepare-only", action="store_true", help="review nothing")
    parser.add_argument("--oracle", action="store_true", help="check each status by a fresh run")
    return parser.parse_intermixed_args()


if __name__ == "__main__":
    sys.exit(main(_arguments()))
