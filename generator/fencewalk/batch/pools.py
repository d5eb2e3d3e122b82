"""Where reviews run: on this machine's cores, or on a Dask cluster."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from fencewalk.batch.entry import Entry, Outcome
from fencewalk.batch.worker import review_apart
from fencewalk.errors import BadInput, CannotReview
from fencewalk.sandbox.pool import cores, local_slots

Start = Callable[[Entry], Future[Outcome]]

CONNECT_SECONDS = 15


@contextlib.contextmanager
def local_pool(entries: Sequence[Entry], jobs: int | None) -> Iterator[Start]:
    usual = 1 if any(entry.options.shares_a_service for entry in entries) else cores()
    width = max(1, min(jobs or usual, len(entries)))
    slots = local_slots(width)
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(width)
    try:
        yield lambda entry: pool.submit(review_apart, _with_slots(entry, slots), cancelled.is_set)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        cancelled.set()
        pool.shutdown()


@contextlib.contextmanager
def dask_pool(address: str, say: Callable[[str], None]) -> Iterator[Start]:
    """A thread of a worker stands for one core. Dask gives a lost worker's reviews to another."""
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("--scheduler needs Dask. Run `pip install 'fencewalk[dask]'`.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise BadInput(f"--scheduler takes an address such as tcp://HOST:8786: {error}") from None
    except OSError:
        raise CannotReview(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from None
    with client:
        if not client.nthreads():  # type: ignore[no-untyped-call]
            say(f"Waiting for a worker. Start one with `dask worker {address}`.")
        pool = client.get_executor(pure=False)  # type: ignore[no-untyped-call]
        try:
            yield lambda entry: pool.submit(_review_on_worker, _with_slots(entry, 1))
        finally:
            pool.shutdown(wait=False)


def _review_on_worker(entry: Entry) -> Outcome:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return review_apart(entry, lambda: task.state == "cancelled")


def _with_slots(entry: Entry, slots: int) -> Entry:
    options = entry.options
    if options.jobs or options.sandbox == "nebius" or options.shares_a_service:
        return entry
    return replace(entry, options=replace(options, jobs=slots))
