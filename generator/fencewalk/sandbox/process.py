"""Runs one command under caps on time, memory and output, and leaves no process behind."""

import contextlib
import math
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fencewalk.sandbox.interface import JobResult

MEMORY_BYTES = 4 << 30
FILE_BYTES = 2 << 30
OUTPUT_BYTES = 64 << 10
_POLL_SECONDS = 0.05
_WARDEN_SECONDS = 10
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
USER = "fencewalk"


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    env: Mapping[str, str]
    # For a warden, which reads them on standard input and ends its job when that closes.
    orders: bytes = b""
    # Open files that it inherits.
    descriptors: tuple[int, ...] = ()


def run_process(
    launch: Launch,
    *,
    cwd: Path,
    timeout: float,
    deadline: float,
    stop: threading.Event,
) -> JobResult:
    started = time.monotonic()
    process = subprocess.Popen(
        _capped(launch.argv, timeout),
        cwd=cwd,
        env=launch.env,
        pass_fds=launch.descriptors,
        stdin=subprocess.PIPE if launch.orders else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    with process:
        try:
            if process.stdin:
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.write(launch.orders)
                    process.stdin.flush()
            output = _read_until(process, min(started + timeout, deadline), stop)
            exit_code = process.poll()
        finally:
            if process.stdin:
                with contextlib.suppress(BrokenPipeError, subprocess.TimeoutExpired):
                    process.stdin.close()
                    process.wait(_WARDEN_SECONDS)
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
    duration = time.monotonic() - started
    timed_out = exit_code is None and duration >= timeout
    return JobResult(
        exit_code=exit_code,
        timed_out=timed_out,
        output=output,
        duration=duration,
        cut_short=exit_code is None and not timed_out,
    )


def _capped(argv: Sequence[str], timeout: float) -> list[str]:
    """The shell sets the limits, as `preexec_fn` is unsafe beside threads."""
    # Ends an endless loop even if fencewalk itself is killed.
    cpu_seconds = math.ceil(timeout * (os.cpu_count() or 1)) + 10
    limits = f"-d {MEMORY_BYTES >> 10}", f"-f {FILE_BYTES >> 9}", f"-t {cpu_seconds}", "-c 0"
    script = "".join(f"ulimit {limit} 2>/dev/null; " for limit in limits) + 'exec "$@"'
    return ["/bin/sh", "-c", script, "sh", *argv]


def _read_until(process: subprocess.Popen[bytes], end: float, stop: threading.Event) -> bytes:
    assert process.stdout
    output = bytearray()
    half = OUTPUT_BYTES // 2
    while not stop.is_set() and time.monotonic() < end:
        # Checked first, so that the last words of a finished process are still read.
        finished = process.poll() is not None
        ready = select.select([process.stdout], [], [], 0 if finished else _POLL_SECONDS)[0]
        chunk = os.read(process.stdout.fileno(), 1 << 20) if ready else b""
        output += chunk
        if len(output) > OUTPUT_BYTES:
            output[half:-half] = b"\n[output cut]\n"
        if finished:
            break
        if ready and not chunk:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
    return bytes(output)


def job_environment(
    own: Mapping[str, str], passed: Mapping[str, str], *, home: str, tmp: str
) -> dict[str, str]:
    basics = {"HOME": home, "TMPDIR": tmp, "USER": USER, "LOGNAME": USER, "LANG": "C.UTF-8"}
    path = ":".join(filter(None, [own.get("PATH"), passed.get("PATH"), SYSTEM_PATH]))
    return {**basics, **own, **passed, "PATH": path}
