"""Answers one question: live if the counter gives a slot and the model replies, else recorded."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

from fencewalk.errors import BadInput
from fencewalk.live.counter import DAY, HOUR, Counter, CounterFault, Full, counter_from
from fencewalk.live.model import Model, timed_out
from fencewalk.live.topics import Topic
from fencewalk.models.completion import MODEL_UNAVAILABLE, TIMED_OUT, Completion
from fencewalk.models.server import find_server

log = logging.getLogger(__name__)
T = TypeVar("T")

# For the counter and the model together. The page gives up after 25 s, cold start included.
PATIENCE = 18.0
# When to try again after a fault that may pass.
SOON = 60
# A request that is bound to time out would only waste its slot.
_LEAST_SECONDS = 0.5
_SPANS = {HOUR: "an hour", DAY: "a day"}


class _NotLive(Exception):
    def __init__(self, reason: str, retry_after: int | None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Desk:
    counter: Counter | None
    model: Model | None
    patience: float = PATIENCE

    @property
    def missing(self) -> str:
        """The variables to set before any answer can be live."""
        needed = {
            "NEBIUS_API_KEY": self.model,
            "UPSTASH_REDIS_REST_URL": self.counter,
            "UPSTASH_REDIS_REST_TOKEN": self.counter,
        }
        return ", ".join(name for name, part in needed.items() if part is None)

    def answer(self, topic: Topic, address: str) -> dict[str, object]:
        try:
            completion = self._ask(topic, address)
        except _NotLive as refusal:
            return {
                "answer": topic.recorded_answer,
                "model": topic.recorded_model,
                "live": False,
                "reason": str(refusal),
                "retry_after": refusal.retry_after,
            }
        return {"answer": completion.text, "model": completion.model, "live": True}

    def _ask(self, topic: Topic, address: str) -> Completion:
        if self.model is None:
            raise _NotLive("Live answers are off here: no model is set up.", None)
        if self.counter is None:
            raise _NotLive("Live answers are off here: no counter is set up to cap them.", None)
        deadline = time.monotonic() + self.patience
        for model in self.model.ids():
            _take_slot(self.counter, address)
            completion = _complete(self.model, model, topic, deadline - time.monotonic())
            if not completion.error:
                return completion
            log.warning("%s gave no answer: %s", model, completion.error)
            out_of_time = deadline - time.monotonic() < _LEAST_SECONDS
            if completion.status not in MODEL_UNAVAILABLE or out_of_time:
                break
        raise _model_failure(completion.status)


def open_desk(environment: Mapping[str, str]) -> Desk:
    """A wrong setting is logged and leaves the recorded answers working."""
    try:
        server = find_server(environment)
    except BadInput as error:
        log.warning("%s", error)
        server = None
    # With the model's key in the salt, not even the counter's host can guess an address.
    counter = counter_from(environment, salt=server.key if server else "")
    return Desk(counter, Model(server) if server else None)


def _take_slot(counter: Counter, address: str) -> None:
    try:
        full = _within(counter.timeout, lambda: counter.take(address, time.time()))
    except (CounterFault, TimeoutError) as fault:
        log.warning("The counter failed: %.300r", fault)
        reason = "The counter that caps live answers is not working, so the model was not asked."
        raise _NotLive(reason, SOON) from None
    if full:
        raise _NotLive(_explain(full), full.wait)


def _complete(model: Model, model_id: str, topic: Topic, seconds: float) -> Completion:
    try:
        return _within(seconds, lambda: model.ask(model_id, topic, seconds))
    except TimeoutError:
        return timed_out(model_id)


def _explain(full: Full) -> str:
    allowance = f"{full.limit.calls} live answers {_SPANS[full.limit.seconds]}"
    if full.limit.per_address:
        return f"Your network has used its share of {allowance}."
    return f"This site has used its {allowance}."


def _model_failure(status: int) -> _NotLive:
    if status in (401, 402):
        return _NotLive("The model's provider refused this site's key or credit.", None)
    if status in MODEL_UNAVAILABLE:
        return _NotLive("The model is not on offer at its provider.", None)
    if status == TIMED_OUT:
        return _NotLive("The model took too long.", SOON)
    if status == 429:
        return _NotLive("The model is busy.", SOON)
    return _NotLive("The model gave no usable answer.", SOON)


def _within(seconds: float, call: Callable[[], T]) -> T:
    """A client's own timeout is for each read, so a trickle or a slow name lookup escapes it."""
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome.result(seconds)
