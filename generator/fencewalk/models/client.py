"""The one client for chat completions, in reviews and in Ask live.

The SDK retries, waits out rate limits and parses replies. This adds what it can't know: which
models a server lacks, which fields it refuses, and which models think past the token limit.
"""

import asyncio
import time
from collections import Counter
from dataclasses import replace
from typing import Any

import openai

from fencewalk.models.catalog import Server
from fencewalk.models.questions import (
    ACCOUNT_REFUSED,
    MODEL_UNAVAILABLE,
    RATE_LIMITED,
    TIMED_OUT,
    UNREACHED,
    Completion,
    Redact,
    Request,
    read_completion,
    read_refusal,
)

MAX_REPLY_BYTES = 2_000_000
CONNECT_SECONDS = 10
# Calls in a row that may find a model silent or failing before it is given up.
MAX_FAILURES = 3

_KEPT_HEADERS = {"Accept", "Content-Type", "User-Agent"}
_FORMAT_REFUSED = (400, 422)


class _ReplyTooLong(openai.OpenAIError):
    """The SDK lets its own kind of error through without a retry."""


class Client:
    def __init__(self, server: Server, *, retries: int, redact: Redact) -> None:
        self.server = server
        # Models that the server said it lacks, each with that reply.
        self.missing: dict[str, Completion] = {}
        self._retries = retries
        self._redact = redact
        self._failing: dict[str, Completion] = {}
        self._failures: Counter[str] = Counter()
        self._account_refusal: Completion | None = None
        self._first_form: dict[str, int] = {}
        self._long_thinkers: set[str] = set()

    def complete(self, request: Request, seconds: float) -> Completion:
        """A review's request, from the first of its models that is served."""
        started = time.monotonic()
        for model in request.ids:
            known = self._account_refusal or self.missing.get(model) or self._failing.get(model)
            completion = known or self._ask_model(request, model, seconds)
            refused = completion.status in (*MODEL_UNAVAILABLE, RATE_LIMITED)
            if completion.status == 200 or not (refused or model in self._failing):
                break
        return replace(completion, duration=round(time.monotonic() - started, 3))

    def send(self, body: dict[str, Any], seconds: float, name: str = "") -> Completion:
        """One request to one model. With no retries, that is one paid call at most."""
        model = body["model"]
        try:
            reply = asyncio.run(self._create(body, seconds, name))
        except openai.APIStatusError as error:
            refusal = read_refusal(error.body, error.status_code, model, self._redact)
            if refusal.status in MODEL_UNAVAILABLE:
                self.missing[model] = refusal
            return refusal
        except TimeoutError:
            return Completion(model, error=f"no reply came in {seconds:g} s", status=TIMED_OUT)
        except _ReplyTooLong:
            return Completion(model, error="the reply was too long")
        except openai.OpenAIError:
            reason = "the connection to the server failed or broke off"
            return Completion(model, error=reason, status=UNREACHED)
        except (ValueError, RecursionError):  # The body was not the JSON that it claimed to be.
            reply = None
        self.missing.pop(model, None)
        return read_completion(reply, model, self._redact)

    def _ask_model(self, request: Request, model: str, seconds: float) -> Completion:
        if model in self._long_thinkers:
            request = request.without_thinking(model)
        forms = _forms(request, model)
        for number in range(self._first_form.get(model, 0), len(forms)):
            completion = self.send(forms[number], seconds, request.name())
            if completion.status not in _FORMAT_REFUSED:
                break
        else:
            return completion
        if completion.status == 200:
            self._first_form[model] = number
            self._failures[model] = 0
        elif completion.status in ACCOUNT_REFUSED:
            self._account_refusal = completion
        else:
            self._failures[model] += 1
            if self._failures[model] >= MAX_FAILURES:
                self._failing[model] = completion
        if completion.status == TIMED_OUT:
            return replace(completion, error=f"{completion.error} (FENCEWALK_MODEL_TIMEOUT)")
        if completion.cut_off and request.thinks:
            self._long_thinkers.add(model)
            return replace(completion, long_thinker=model)
        return completion

    async def _create(self, body: dict[str, Any], seconds: float, name: str) -> object:
        """Asynchronous, so that the time limit can end the call.

        The SDK's own limit is for each read, so a trickle escapes it. It would also send the
        request again, though the server may finish the first and bill both.
        """

        def allow_for_wait(retry: Any) -> None:
            limit.reschedule(asyncio.get_running_loop().time() + retry.planned_delay + seconds)

        sdk = openai.AsyncOpenAI(
            base_url=self.server.base_url,
            api_key=self.server.key or "none",
            max_retries=self._retries,
            on_retry=allow_for_wait,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(
                # Code goes to the server that the user was told about, and to no other.
                follow_redirects=False,
                event_hooks={"response": [_never_retry_a_missing_model, _read_within_limit]},
            ),
        )
        # The SDK would add the user's OpenAI account and custom headers from the environment.
        headers: dict[str, str | openai.Omit] = {
            **dict.fromkeys(set(sdk.default_headers) - _KEPT_HEADERS, openai.omit),
            "Authorization": f"Bearer {self.server.key}" if self.server.key else openai.omit,
            "X-Fencewalk-Request": name or openai.omit,
        }
        async with sdk, asyncio.timeout(seconds) as limit:
            return await sdk.chat.completions.create(
                model=body["model"],
                messages=body["messages"],
                extra_body=body,
                extra_headers=headers,
            )


async def _never_retry_a_missing_model(response: Any) -> None:
    """The SDK takes 409 for a passing conflict. Nebius sends it for a retired model."""
    if response.status_code in MODEL_UNAVAILABLE:
        response.headers["x-should-retry"] = "false"


async def _read_within_limit(response: Any) -> None:
    """The SDK would read an endless body into memory."""
    reading = asyncio.ensure_future(response.aread())
    try:
        while not reading.done():
            await asyncio.wait([reading], timeout=0.02)
            if response.num_bytes_downloaded > MAX_REPLY_BYTES:
                raise _ReplyTooLong
        await reading
    finally:
        reading.cancel()


def _forms(request: Request, model: str) -> list[dict[str, Any]]:
    """The same request in ever plainer forms, for servers that refuse a field."""
    schema = {"name": request.role, "schema": request.schema}
    plain = {"model": model, "messages": request.messages}
    return [
        request.body(model) | {"response_format": {"type": "json_schema", "json_schema": schema}},
        request.body(model) | {"response_format": {"type": "json_object"}},
        request.body(model),
        plain | {"max_tokens": request.max_tokens},
        plain | {"max_completion_tokens": request.max_tokens},
    ]
