"""Takes every entry of a batch as far as it can go."""

import contextlib
from collections.abc import Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Protocol

from fencewalk.batch.entry import Entry, Outcome, blank_record, failure
from fencewalk.batch.ledger import Ledger
from fencewalk.batch.pools import Start, dask_pool, local_pool
from fencewalk.batch.worker import POLL_SECONDS, ask_question
from fencewalk.errors import CannotReview, WaitingForReplies
from fencewalk.models.exchange import Exchange
from fencewalk.models.server import find_server
from fencewalk.text import count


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
