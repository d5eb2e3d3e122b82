"""Times commands, and reviews."""

import contextlib
import ctypes
import json
import math
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The real command. It tells when it said what is red, and its own peak memory, as `wait4` would
# count its children's too.
_FENCEWALK = """
import atexit, runpy, time
from fencewalk.cli.terminal import TerminalProgress
def say(self, text, usual=TerminalProgress.say):
    usual(self, text)
    if text.startswith("Red "):
        print("Red at", time.time())
TerminalProgress.say = say
atexit.register(lambda: print(open("/proc/self/status").read()))
runpy.run_module("fencewalk", run_name="__main__")
"""


_SET_CHILD_SUBREAPER = 36


class Clock:
    """Wall time, or on a busy machine the processor time of all finished descendants."""

    counts_processor = False

    @classmethod
    def count_processor_time(cls) -> None:
        # bubblewrap leaves its last process an orphan, whose time would count for nobody.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        cls.counts_processor = True

    @classmethod
    def now(cls) -> float:
        if not cls.counts_processor:
            return time.monotonic()
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Timed:
    seconds: float
    wall: float
    # None when it was stopped at its cap.
    exit_code: int | None
    output: str


@dataclass(frozen=True)
class Review:
    seconds: float
    wall: float
    # Infinite if it never could tell.
    seconds_to_red: float
    megabytes: float
    record: dict[str, Any]

    def count(self, *statuses: str) -> int:
        return sum(mutant["status"] in statuses for mutant in self.record["mutants"])


def timed(
    command: Sequence[str | Path],
    cwd: Path,
    cap: float = 3600,
    env: Mapping[str, str] | None = None,
) -> Timed:
    mark = uuid.uuid4().hex
    with tempfile.TemporaryFile() as output:
        started, before = time.monotonic(), Clock.now()
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", "TIMED_RUN": mark, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        # A wait with a timeout polls, which would add up to 50 ms.
        limit = threading.Timer(cap, os.killpg, (process.pid, signal.SIGKILL))
        limit.start()
        try:
            exit_code = process.wait()
        finally:
            limit.cancel()
        wall = time.monotonic() - started
        # A stopped peer can leave an endless mutant running, which would slow every later side.
        _end_strays(mark)
        if wall >= cap and Clock.counts_processor:
            time.sleep(1)  # For its children to die, and be counted.
        seconds = Clock.now() - before
        output.seek(0)
        text = output.read().decode(errors="replace")
    return Timed(seconds, wall, exit_code if wall < cap else None, text)


def plain_run(repo: Path, python: Path, arguments: Sequence[str] = ("-m", "pytest", "-q")) -> float:
    """The middle of three, so with its bytecode in place."""
    runs = [timed([python, *arguments], repo) for _ in range(3)]
    if not re.search(r"\d passed|Ran \d+ tests", runs[0].output):
        sys.exit(runs[0].output)
    return sorted(run.seconds for run in runs)[1]


def review(repo: Path, python: Path, *options: str) -> Review:
    """From the command's start to its written page."""
    with tempfile.TemporaryDirectory(prefix="speed-") as folder:
        out, started = Path(folder, "record.json"), time.time()
        usual = ["--python", str(python), "--base", "main", "--offline", "--out", str(out)]
        run = timed([sys.executable, "-Pc", _FENCEWALK, "review", *usual, *options], repo)
        if not out.exists():
            sys.exit(run.output)
        record = json.loads(out.read_bytes())
    red = re.search(r"Red at ([\d.]+)", run.output)
    kilobytes = int(run.output.rpartition("VmHWM:")[2].split()[0])
    to_red = float(red[1]) - started if red else math.inf
    return Review(run.seconds, run.wall, to_red, kilobytes / 1024, record)


def cold_review(repo: Path, python: Path, jobs: int) -> Review:
    """The gaps lens without the search."""
    shutil.rmtree(repo / ".fencewalk", ignore_errors=True)
    return review(repo, python, *f"--skip witness --skip claim --jobs {jobs} --budget 3000".split())


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _end_strays(mark: str) -> None:
    """Ends the processes of one timed run, which alone were given its mark."""
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if f"TIMED_RUN={mark}".encode() in environ.read_bytes().split(b"\0"):
                os.kill(int(environ.parent.name), signal.SIGKILL)
