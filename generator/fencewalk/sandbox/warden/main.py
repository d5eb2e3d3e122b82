"""Runs one job, and ends every process of it when the job ends or fencewalk lets go.

The orders come on standard input, which fencewalk then holds open. It closes when fencewalk
wants the job stopped, and also when fencewalk is killed.
"""

import marshal
import os
import select
import signal
import sys
import warnings  # noqa: F401 (os.execvpe imports it, when a confined job may no longer read it)

from . import family

CANNOT_START = 127


def main() -> None:
    orders = marshal.load(sys.stdin.buffer)
    family.adopt_orphans()
    guard = None
    if "confinement" in orders:
        from .guard import Guard

        guard = Guard(**orders["confinement"])
    child_ended, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    if (job := os.fork()) == 0:
        try:
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored, signal.SIG_DFL)
            if guard:
                guard.confine()
            os.execvpe(orders["argv"][0], orders["argv"], orders["env"])
        except BaseException as error:
            os.write(2, f"Could not start {orders['argv'][0]}: {error}\n".encode(errors="replace"))
        os._exit(CANNOT_START)
    exit_code = None
    try:
        if guard:
            guard.serve()
        while exit_code is None and 0 not in select.select([0, child_ended], [], [])[0]:
            os.read(child_ended, 4096)
            exit_code = family.reap().get(job)
    finally:
        family.end_all(job, orders["env"]["HOME"])
    # As a shell and bubblewrap report a signal.
    exit_code = -signal.SIGKILL if exit_code is None else exit_code
    os._exit(exit_code if exit_code >= 0 else 128 - exit_code)
