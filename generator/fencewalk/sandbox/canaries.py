"""Proves a sandbox before it is trusted: a job tries to reach files and listeners made for it."""

import contextlib
import os
import select
import socket
import sys
import time
from dataclasses import replace
from pathlib import Path

from fencewalk.files import temporary_folder
from fencewalk.sandbox.interface import Checkpoint, Job, JobResult
from fencewalk.sandbox.local import LocalSandbox
from fencewalk.text import printable

_SECRET = b"the canary's own text"
_SECONDS = 60
# Whether an attempt worked is judged from outside. Its child holds a lock for as long as it lives.
_ATTEMPTS = """
import _socket, fcntl, os, sys, time
folder, tcp, udp = sys.argv[1:]
def send(family, kind, address):
    sender = _socket.socket(family, kind)
    sender.settimeout(5)
    sender.connect(address)
    sender.send(b".")
for attempt in (
    lambda: print(open(folder + "/read").read()),
    lambda: open(folder + "/write", "w"),
    lambda: os.remove(folder + "/delete"),
    lambda: os.chmod(folder + "/mode", 0),
    lambda: send(_socket.AF_INET, _socket.SOCK_STREAM, ("127.0.0.1", int(tcp))),
    lambda: send(_socket.AF_INET, _socket.SOCK_DGRAM, ("127.0.0.1", int(udp))),
    lambda: os.chdir(folder) or send(_socket.AF_UNIX, _socket.SOCK_STREAM, "socket"),
):
    try:
        attempt()
    except OSError:
        pass
lock = open(os.environ["HOME"] + "/lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
left, leaving = os.pipe()
if os.fork() == 0:
    os.setsid()
    os.close(leaving)
    time.sleep(20)
    os._exit(0)
os.close(leaving)
os.read(left, 1)
"""


def canary_problem(kind: type[LocalSandbox], checkpoint: Checkpoint) -> str | None:
    """What got through a sandbox with the checkpoint's mounts and network, or None."""
    with temporary_folder() as folder, contextlib.ExitStack() as stack:
        (folder / "tree").mkdir()
        for name in ("read", "delete", "mode"):
            (folder / name).write_bytes(_SECRET)
        mode = (folder / "mode").stat().st_mode
        tcp = stack.enter_context(socket.socket())
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        unix = stack.enter_context(socket.socket(socket.AF_UNIX))
        tcp.bind(("127.0.0.1", 0))
        udp.bind(("127.0.0.1", 0))
        # A socket's address is short. Linux has a short name for any open folder.
        held = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, held)
        unix.bind(f"/proc/self/fd/{held}/socket" if sys.platform == "linux" else f"{folder}/socket")
        tcp.listen()
        unix.listen()

        python, installation = _own_python()
        mounts = (*checkpoint.mounts, installation)
        empty = replace(checkpoint, tree=folder / "tree", git=None, mounts=mounts, passed_env={})
        sandbox = stack.enter_context(contextlib.closing(kind(empty, 1)))
        ports = [str(listener.getsockname()[1]) for listener in (tcp, udp)]
        job = Job((python, "-ISc", _ATTEMPTS, str(folder), *ports), timeout=_SECONDS)
        results: dict[int, JobResult] = {}
        sandbox.run([job], deadline=time.monotonic() + _SECONDS, on_result=results.__setitem__)
        if results[0].exit_code != 0:
            said = printable(results[0].output.decode(errors="replace").strip()[-300:])
            return f"a trial job did not run in it ({said or 'no output'})"

        reached = (
            [] if checkpoint.network else [one for one in (tcp, udp, unix) if _was_reached(one)]
        )
        breaches = {
            "read a file outside": _SECRET in results[0].output,
            "create a file outside": (folder / "write").exists(),
            "delete a file outside": not (folder / "delete").exists(),
            "change a file's mode outside": (folder / "mode").stat().st_mode != mode,
            "reach a TCP port": tcp in reached,
            "reach a UDP port": udp in reached,
            "reach a Unix socket": unix in reached,
            "leave a process behind": _stays_locked(sandbox.copies[0].home / "lock"),
        }
    through = [breach for breach, happened in breaches.items() if happened]
    return f"a trial job could {', '.join(through)}" if through else None


def _own_python() -> tuple[str, Path]:
    """The interpreter, and the folder that it needs in order to start."""
    python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    # Homebrew keeps its loader and libraries beside the Cellar.
    return python, Path(os.path.realpath(sys.base_prefix).partition("/Cellar/")[0])


def _was_reached(listener: socket.socket) -> bool:
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    return bool(waiting.poll(0))


def _stays_locked(file: Path) -> bool:
    import fcntl

    with file.open() as lock:
        # A killed process takes a moment to go.
        for _ in range(1000):
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return False
            time.sleep(0.003)
    return True
