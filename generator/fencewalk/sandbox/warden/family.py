"""The processes of a job: all that descend from its warden."""

import contextlib
import ctypes
import os
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36
_IS_LINUX = sys.platform == "linux"


def adopt_orphans() -> None:
    """On Linux, a process that daemonises then stays our descendant."""
    if _IS_LINUX:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def members() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and is_member(int(name))]


def is_member(process: int) -> bool:
    while process > 1:
        try:
            with open(f"/proc/{process}/stat", "rb") as status:
                process = int(status.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            return False
        if process == os.getpid():
            return True
    return False


def reap() -> dict[int, int]:
    """The exit codes of the children that have ended, by process."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
    return ended


def end_all(job: int, home: str) -> None:
    _kill([-job])
    if not _IS_LINUX:
        _kill(_with_home(home))
        return
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                _kill(members())


def _with_home(home: str) -> list[int]:
    """Where orphans can't be adopted, the home folder in their environment marks them."""
    import subprocess

    listing = subprocess.run(["/bin/ps", "-axEww", "-o", "pid=,command="], capture_output=True)
    mark = os.fsencode(f" HOME={home} ")
    return [int(line.split()[0]) for line in listing.stdout.split(b"\n") if mark in line + b" "]


def _kill(processes: list[int]) -> None:
    for process in processes:
        with contextlib.suppress(OSError):
            os.kill(process, signal.SIGKILL)
