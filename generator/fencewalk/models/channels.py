"""Carries requests to a server or the exchange, within the allowance and through the cache."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import TypeAdapter

from fencewalk.cache import Cache, key_of
from fencewalk.models.catalog import Server, cost, positive_setting
from fencewalk.models.exchange import REQUESTS, Exchange
from fencewalk.models.questions import NOT_SENT, TIMED_OUT, Completion, Redact, Request

DEFAULT_TOKENS = 1_000_000
DEFAULT_DOLLARS = 2.0
# On the low side for code, so that estimates come out high.
_BYTES_PER_TOKEN = 3
if TYPE_CHECKING:
    from fencewalk.models.client import Client

SIDE_BY_SIDE = 8
DEFAULT_TIMEOUT = 240
# With the SDK's pauses, these span about 15 s when the server names no time.
RETRIES = 5
_WHAT_LEAVES = (
    "the diff, the changed files, tests and code near them, what the tests print, "
    "and the issue if one was given"
)


@dataclass(frozen=True)
class Spend:
    tokens: int = 0
    dollars: float = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.tokens + other.tokens, self.dollars + other.dollars)


class Budget:
    """A call starts only if its longest reply would still fit."""

    def __init__(self, tokens: int | None, dollars: float | None) -> None:
        self.limit = Spend(
            DEFAULT_TOKENS if tokens is None else tokens,
            DEFAULT_DOLLARS if dollars is None else dollars,
        )
        self._spent = Spend()
        self._held: list[Spend] = []
        self._changed = threading.Condition()

    def reserve(self, request: Request) -> str | None:
        """Holds room for a call, or says why there is none once the running calls have ended."""
        most = _most(request)
        with self._changed:
            self._changed.wait_for(
                lambda: not self._held or not self._excess(sum(self._held, self._spent + most))
            )
            if excess := self._excess(self._spent + most):
                return excess
            self._held.append(most)
        return None

    def release(self, request: Request, completion: Completion | None) -> None:
        """Swaps what was held for what was used. A reply that is still to come keeps it all."""
        with self._changed:
            self._held.remove(_most(request))
            self._spent += _used(request, completion) if completion else _most(request)
            self._changed.notify_all()

    def charge(self, request: Request, completion: Completion) -> None:
        """For a reply from an earlier run, so that resuming a review does not renew its budget."""
        with self._changed:
            self._spent += _used(request, completion)

    def _excess(self, spend: Spend) -> str | None:
        if spend.tokens > self.limit.tokens:
            return f"it did not fit the budget of {self.limit.tokens:,} tokens (--model-tokens)"
        if spend.dollars > self.limit.dollars:
            return f"it did not fit the budget of ${self.limit.dollars:g} (--model-dollars)"
        return None


def _most(request: Request) -> Spend:
    return _spend(request.ids, _estimate(request.text), request.max_tokens)


def _used(request: Request, completion: Completion) -> Spend:
    if completion.status == TIMED_OUT:  # The server may have gone on, and billed it all.
        return _most(request)
    if completion.status != 200:
        return Spend()
    return _spend(
        (completion.model,) if cost(completion.model, 0, 0) is not None else request.ids,
        completion.input_tokens or _estimate(request.text),
        completion.output_tokens or _estimate(completion.text),
    )


def _spend(ids: tuple[str, ...], input_tokens: int, output_tokens: int) -> Spend:
    dollars = max(cost(model, input_tokens, output_tokens) or 0 for model in ids)
    return Spend(input_tokens + output_tokens, dollars)


def _estimate(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN


class Channel(ABC):
    via: ClassVar[Literal["api", "exchange"]]

    def __init__(self, server: Server, budget: Budget, say: Callable[[str], None]) -> None:
        self.server = server
        self._budget = budget
        self._say = say
        self._has_told = False

    @abstractmethod
    def complete(self, requests: Sequence[Request]) -> list[Completion]: ...

    @abstractmethod
    def cost(self, completion: Completion) -> float | None: ...

    @abstractmethod
    def forget(self, request: Request) -> None:
        """Its reply was of no use."""

    def _tell_once(self, text: str) -> None:
        if not self._has_told:
            self._has_told = True
            self._say(text)


class ApiChannel(Channel):
    via = "api"

    def __init__(
        self,
        server: Server,
        budget: Budget,
        say: Callable[[str], None],
        cache: Cache,
        redact: Redact,
    ) -> None:
        super().__init__(server, budget, say)
        self._redact = redact
        self._cache = cache
        self._timeout = positive_setting("FENCEWALK_MODEL_TIMEOUT") or DEFAULT_TIMEOUT
        self._width = positive_setting("FENCEWALK_MODEL_JOBS") or SIDE_BY_SIDE

    def complete(self, requests: Sequence[Request]) -> list[Completion]:
        done: dict[int, Completion] = {}
        for index, request in enumerate(requests):
            if cached := self._cached(request):
                self._budget.charge(request, cached)
                # A text can have become a secret since it was kept.
                done[index] = replace(cached, text=self._redact(cached.text))
        waiting = [index for index in range(len(requests)) if index not in done]
        if waiting:
            self._tell_once(self._notice())
            self._work_off(requests, waiting, done)
        return [done[index] for index in range(len(requests))]

    def cost(self, completion: Completion) -> float | None:
        if not self.server.is_nebius:
            return None
        return cost(completion.model, completion.input_tokens, completion.output_tokens)

    def forget(self, request: Request) -> None:
        self._cache.drop(self._key(request))

    def _key(self, request: Request) -> str:
        return key_of("replies", self.server.base_url, request.name())

    def _cached(self, request: Request) -> Completion | None:
        with suppress(ValueError):
            return TypeAdapter(Completion).validate_json(self._cache.get(self._key(request)) or b"")
        return None

    @cached_property
    def _client(self) -> "Client":
        from fencewalk.models.client import Client  # Importing openai takes most of a second.

        return Client(self.server, retries=RETRIES, redact=self._redact)

    def _notice(self) -> str:
        limit = self._budget.limit
        dollars = (
            f" or ${limit.dollars:g}"
            if self.server.has_known_prices
            else ", at a price that is not known"
        )
        return (
            f"Sending to {self.server.host}: {_WHAT_LEAVES}. "
            f"At most {limit.tokens:,} tokens{dollars}; --offline sends nothing."
        )

    def _work_off(
        self, requests: Sequence[Request], waiting: list[int], done: dict[int, Completion]
    ) -> None:
        """In daemon threads, as an executor would hold up Ctrl-C until every call had ended."""
        client, free = self._client, threading.Semaphore(self._width)

        def call(index: int) -> None:
            request = requests[index]
            done[index] = Completion(request.ids[0], error="the client failed unexpectedly")
            try:
                done[index] = client.complete(request, self._timeout)
                # A reply that thinking cut off is kept too, or the next run would pay for it again.
                if done[index].long_thinker or not done[index].error:
                    self._cache.put(
                        self._key(request), TypeAdapter(Completion).dump_json(done[index])
                    )
            finally:
                self._budget.release(request, done[index])
                free.release()

        threads = []
        for index in waiting:
            if excess := self._budget.reserve(requests[index]):
                done[index] = _not_sent(requests[index], excess)
                continue
            free.acquire()
            threads.append(threading.Thread(target=call, args=(index,), daemon=True))
            threads[-1].start()
        for thread in threads:
            thread.join()


class ExchangeChannel(Channel):
    via = "exchange"

    def __init__(
        self,
        server: Server,
        budget: Budget,
        say: Callable[[str], None],
        folder: Path,
        redact: Redact,
    ) -> None:
        super().__init__(server, budget, say)
        self._exchange = Exchange(folder, redact)

    def complete(self, requests: Sequence[Request]) -> list[Completion]:
        completions, pending = [], []
        for request in requests:
            if completion := self._exchange.get(request):
                self._budget.charge(request, completion)
                completions.append(completion)
            elif excess := self._budget.reserve(request):
                completions.append(_not_sent(request, excess))
            else:
                self._budget.release(request, None)
                pending.append(request)
        if pending:
            self._tell_once(f"Nothing is sent, but {REQUESTS} will hold {_WHAT_LEAVES}.")
            raise self._exchange.post(pending)
        return completions

    def cost(self, completion: Completion) -> float | None:
        """At the list price: whether a batch gets a discount is up to its provider."""
        return cost(completion.model, completion.input_tokens, completion.output_tokens)

    def forget(self, request: Request) -> None:
        """The user's files stay as they are; a later reply in them replaces this one."""


def _not_sent(request: Request, reason: str) -> Completion:
    return Completion(request.ids[0], error=reason, status=NOT_SENT)
