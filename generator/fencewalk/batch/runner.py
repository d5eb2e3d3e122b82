"""Takes every entry of a batch as far as it can go, on local cores or a Dask cluster."""

import contextlib
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from fencewalk.batch.entry import Entry, Outcome, blank_record, failure
from fencewalk.batch.ledger import Ledger
from fencewalk.batch.worker import POLL_SECONDS, ask_question, review_apart
from fencewalk.errors import BadInput, CannotReview, WaitingForReplies, how_to_add
from fencewalk.models.catalog import find_server
from fencewalk.models.exchange import Exchange
from fencewalk.sandbox import is_remote
from fencewalk.sandbox.local import cores, local_slots
from fencewalk.text import count

Start = Callable[[Entry], Future[Outcome]]

CONNECT_SECONDS = 15


class Listener(Protocol):
    def say(self, text: str) -> None:
        """A line for the user to keep."""

    def ended(self, entry: Entry, outcome: Outcome, done: int, total: int) -> None:
        """A review has gone as far as it can."""


def run_batch(
    entries: Sequence[Entry],
    ledger: Ledger,
    listener: Listener,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    again: bool = False,
) -> dict[str, Outcome]:
    """The caller holds the ledger's lock."""
    batch = _Batch(entries, ledger, listener)
    if again:
        for entry in entries:
            ledger.forget(entry)
    if todo := batch.unfinished():
        _prepare_models(todo, listener)
        # Sized for all entries, not those left: a review splits its runs by its share of the cores,
        # so with another share it would not find the runs that it cached before it stopped.
        pool = dask_pool(scheduler, listener.say) if scheduler else local_pool(entries, jobs)
        with pool as start:
            listener.say(f"Starting {count(len(todo), 'review')}.")
            batch.work_off(todo, start)
    return batch.outcomes


def require_finished(outcomes: Collection[Outcome], exchange: Path | None) -> None:
    """Waiting comes before a failure, as a script that feeds the exchange must go on."""
    failed = sum(outcome.state == "failed" for outcome in outcomes)
    if exchange and any(outcome.state == "waiting" for outcome in outcomes):
        # Posting nothing gives the error that counts the requests and says what to do next.
        waiting = Exchange(exchange).post([])
        raise waiting
    if failed:
        raise CannotReview(
            f"{count(failed, 'review')} failed. Mend the cause and give the same command again: "
            "it redoes only what is unfinished."
        )


def _prepare_models(todo: Sequence[Entry], listener: Listener) -> None:
    online = [entry for entry in todo if not entry.options.offline]
    if folder := next((entry.options.exchange for entry in online), None):
        Exchange(folder)  # A folder that can't be used stops the batch before any run.
        # These need no run, so their replies can be there by the time a review starts.
        for entry in online:
            with contextlib.suppress(WaitingForReplies):
                ask_question(entry, blank_record(entry))
    elif online and (server := find_server()):
        listener.say(
            f"Sending to {server.host}: each change, code and tests near it, and its issue. "
            "--offline sends nothing."
        )


class _Batch:
    def __init__(self, entries: Sequence[Entry], ledger: Ledger, listener: Listener) -> None:
        self._entries = entries
        self._ledger = ledger
        self._listener = listener
        self.outcomes: dict[str, Outcome] = {}

    def unfinished(self) -> list[Entry]:
        for entry in self._entries:
            if record := self._ledger.resume(entry):
                self._end(entry, Outcome("kept", record))
        return [entry for entry in self._entries if entry.id not in self.outcomes]

    def work_off(self, todo: list[Entry], start: Start) -> None:
        running: dict[Future[Outcome], Entry] = {}
        while todo or running:
            ready = [entry for entry in todo if not entry.after or entry.after in self.outcomes]
            for entry in ready:
                todo.remove(entry)
                if outcome := self._obstacle(entry):
                    self._end(entry, outcome)
                else:
                    running[start(entry)] = entry
            # A wait with no timeout can sleep through Ctrl-C.
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                entry = running.pop(future)
                self._end(entry, _outcome_of(future, entry))

    def _obstacle(self, entry: Entry) -> Outcome | None:
        state = self.outcomes[entry.after].state if entry.after else None
        if state == "waiting":
            return Outcome("waiting")
        if state == "failed":
            return failure(entry, f"It follows {entry.after}, which failed.")
        return failure(entry, entry.problem) if entry.problem else None

    def _end(self, entry: Entry, outcome: Outcome) -> None:
        if outcome.record and outcome.state != "kept":
            outcome = Outcome(outcome.state, self._ledger.keep(entry, outcome.record))
        elif outcome.state == "waiting":
            self._ledger.forget(entry)
        self.outcomes[entry.id] = outcome
        self._listener.ended(entry, outcome, len(self.outcomes), len(self._entries))


def _outcome_of(future: Future[Outcome], entry: Entry) -> Outcome:
    try:
        return future.result()
    except Exception as error:  # Whatever a pool can lose, it loses for this review alone.
        return failure(entry, f"The review's worker was lost ({type(error).__name__}).")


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
        raise BadInput(f"--scheduler needs an extra. {how_to_add('dask')}") from None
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
    if options.jobs or is_remote(options.sandbox) or options.shares_a_service:
        return entry
    return replace(entry, options=replace(options, jobs=slots))
