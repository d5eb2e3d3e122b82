"""Runs jobs on threads and hands their results to the caller's thread, where Ctrl-C arrives."""

import os
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from fencewalk.sandbox.interface import Job, Result

MAX_LOCAL_SLOTS = 8


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return usable or 1


def local_slots(reviews: int = 1) -> int:
    """How many jobs each review runs at once, when so many share this machine."""
    return max(1, min(cores() // reviews, MAX_LOCAL_SLOTS))


def run_side_by_side(
    run_one: Callable[[Job], Result],
    jobs: Sequence[Job],
    slots: int,
    stop: threading.Event,
    on_result: Callable[[int, Result], None],
) -> None:
    """Sets `stop` on the way out, and waits for `run_one` to heed it."""
    finished: queue.Queue[Future[Result]] = queue.Queue()
    # The pool loses track of a thread that Ctrl-C catches it starting, so none works yet.
    begin = threading.Event()
    with ThreadPoolExecutor(slots, initializer=begin.wait) as pool:
        try:
            waiting = {pool.submit(run_one, job): index for index, job in enumerate(jobs)}
            begin.set()
            for future in waiting:
                future.add_done_callback(finished.put)
            while waiting:
                try:
                    # A wait with no timeout can sleep through a Ctrl-C that just preceded it.
                    future = finished.get(timeout=0.2)
                except queue.Empty:
                    continue
                on_result(waiting.pop(future), future.result())
        finally:
            stop.set()
            begin.set()
