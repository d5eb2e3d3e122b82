"""A review's allowance of tokens and dollars."""

import threading
from dataclasses import dataclass

from fencewalk.models.catalog import cost
from fencewalk.models.completion import TIMED_OUT, Completion
from fencewalk.models.questions import Request

DEFAULT_TOKENS = 1_000_000
DEFAULT_DOLLARS = 2.0
# On the low side for code, so that estimates come out high.
_BYTES_PER_TOKEN = 3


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
