"""The two ways to a model, each under the budget: a server, or the batch exchange."""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import TypeAdapter

from fencewalk.files import write_atomically
from fencewalk.models.budget import Budget
from fencewalk.models.catalog import cost
from fencewalk.models.completion import NOT_SENT, Completion, Redact
from fencewalk.models.exchange import REQUESTS, Exchange
from fencewalk.models.questions import Request
from fencewalk.models.server import Server, positive_setting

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
        cache: Path | None,
        redact: Redact,
    ) -> None:
        super().__init__(server, budget, say)
        self._redact = redact
        self._cache = ReplyCache(cache, server.base_url)
        self._timeout = positive_setting("FENCEWALK_MODEL_TIMEOUT") or DEFAULT_TIMEOUT
        self._width = positive_setting("FENCEWALK_MODEL_JOBS") or SIDE_BY_SIDE

    def complete(self, requests: Sequence[Request]) -> list[Completion]:
        done: dict[int, Completion] = {}
        for index, request in enumerate(requests):
            if cached := self._cache.get(request):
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
        self._cache.drop(request)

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
                    self._cache.put(request, done[index])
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


class ReplyCache:
    """Replies, kept by server, request and repeat number, so that running again is free."""

    def __init__(self, folder: Path | None, base_url: str) -> None:
        """With no folder, nothing lasts."""
        self._folder = folder and folder / hashlib.sha256(base_url.encode()).hexdigest()[:16]
        self._format = TypeAdapter(Completion)

    def get(self, request: Request) -> Completion | None:
        if self._folder:
            with suppress(OSError, ValueError):
                return self._format.validate_json((self._folder / request.name()).read_bytes())
        return None

    def put(self, request: Request, completion: Completion) -> None:
        if self._folder:
            with suppress(OSError):  # A full disk must not lose a reply that is paid for.
                write_atomically(self._folder / request.name(), self._format.dump_json(completion))

    def drop(self, request: Request) -> None:
        if self._folder:
            with suppress(OSError):
                (self._folder / request.name()).unlink()


def _not_sent(request: Request, reason: str) -> Completion:
    return Completion(request.ids[0], error=reason, status=NOT_SENT)
