"""Chat completions from an OpenAI-compatible server: fallbacks, retries and rate limits."""

import json
import re
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
import openai

from fencewalk.models.completion import (
    MODEL_UNAVAILABLE,
    TIMED_OUT,
    UNREACHED,
    Completion,
    read_completion,
)
from fencewalk.models.questions import Request
from fencewalk.models.server import Server

MAX_REPLY_BYTES = 2_000_000
# Seconds before each retry, when the server names no time.
BACKOFF = (1.0, 4.0, 15.0)
LONGEST_WAIT = 120
# Calls in a row that may find a model silent or failing before it is given up.
PATIENCE = 3

_TRANSIENT = (UNREACHED, 408, 409, 429, 500, 502, 503, 504, 529)
_KEPT_HEADERS = {"Accept", "Content-Type", "User-Agent"}
_FORMAT_REFUSED = (400, 422)
_ACCOUNT_REFUSED = (401, 402)
# Such as `30`, `250ms` or the parts of `1m30s`.
_DURATION = r"(\d++(?:\.\d++)?)(ms|s|m|h|)"
_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600}


class Api:
    def __init__(self, server: Server, timeout: float) -> None:
        self._server = server
        self._timeout = timeout
        self._given_up: dict[str, Completion] = {}
        self._account_refusal: Completion | None = None
        self._failures: Counter[str] = Counter()
        self._first_form: dict[str, int] = {}
        self._quiet_until = 0.0
        self._client = openai.OpenAI(
            base_url=server.base_url,
            api_key=server.key or "none",
            max_retries=0,
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
            # Code goes to the server that the user was told about, and to no other.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def complete(self, request: Request) -> Completion:
        """From the first of the request's models that is there. Never raises."""
        started = time.monotonic()
        for model in request.ids:
            completion = self._given_up.get(model) or self._ask_model(request, model)
            if model not in self._given_up or completion.status == 200:
                break
        return replace(completion, duration=round(time.monotonic() - started, 3))

    def _ask_model(self, request: Request, model: str) -> Completion:
        forms = _forms(request, model)
        for number in range(self._first_form.get(model, 0), len(forms)):
            completion = self._send_patiently(request, forms[number])
            if completion.status not in _FORMAT_REFUSED:
                break
        else:
            return completion
        if completion.status == 200:
            self._first_form[model] = number
            self._failures[model] = 0
        elif completion.status in _ACCOUNT_REFUSED:
            self._account_refusal = completion
        else:
            self._failures[model] += 1
            if completion.status in MODEL_UNAVAILABLE or self._failures[model] >= PATIENCE:
                self._given_up[model] = completion
        return completion

    def _send_patiently(self, request: Request, body: dict[str, Any]) -> Completion:
        for backoff in (*BACKOFF, None):
            while (pause := self._quiet_until - time.monotonic()) > 0:
                time.sleep(pause)
            if known := self._account_refusal or self._given_up.get(body["model"]):
                return known
            completion, headers = self._send(request, body)
            wait = _asked_wait(headers)
            retry = completion.status in _TRANSIENT and backoff is not None
            if wait is None and retry:
                wait = backoff
            if wait is not None and wait <= LONGEST_WAIT:
                # The limit is the account's, so every other call waits too.
                self._quiet_until = max(self._quiet_until, time.monotonic() + wait)
            elif retry:
                self._given_up[body["model"]] = completion
            if not retry:
                break
        return completion

    def _send(self, request: Request, body: dict[str, Any]) -> tuple[Completion, Mapping[str, str]]:
        model = body["model"]
        deadline = time.monotonic() + self._timeout
        try:
            with self._client.chat.completions.with_streaming_response.create(
                model=model,
                messages=body["messages"],
                extra_body=body,
                extra_headers=self._headers(request),
            ) as response:
                data = b""
                for chunk in response.iter_bytes():
                    data += chunk
                    if time.monotonic() > deadline:  # A trickle never trips the read timeout.
                        raise TimeoutError
                    if len(data) > MAX_REPLY_BYTES:
                        return Completion(model, error="the reply was too long"), {}
                return read_completion(_json(data), 200, model), response.headers
        except openai.APIStatusError as error:
            refusal = read_completion(error.body, error.status_code, model)
            return refusal, error.response.headers
        except (openai.APITimeoutError, httpx2.TimeoutException, TimeoutError):
            reason = f"no reply came in {self._timeout:g} s (FENCEWALK_MODEL_TIMEOUT)"
            return Completion(model, error=reason, status=TIMED_OUT), {}
        except (openai.OpenAIError, httpx2.HTTPError):
            reason = "the connection to the server failed or broke off"
            return Completion(model, error=reason, status=UNREACHED), {}

    def _headers(self, request: Request) -> dict[str, str | openai.Omit]:
        # The library would add the user's OpenAI account and custom headers from the environment.
        ambient = set(self._client.default_headers) - _KEPT_HEADERS
        return {
            **dict.fromkeys(ambient, openai.omit),
            "Authorization": f"Bearer {self._server.key}" if self._server.key else openai.omit,
            "X-Fencewalk-Request": request.name(),
        }


def _forms(request: Request, model: str) -> list[dict[str, Any]]:
    """The same request in ever plainer forms, for servers that refuse a field."""
    schema = {"name": request.role, "schema": request.schema}
    return [
        request.body(model) | {"response_format": {"type": "json_schema", "json_schema": schema}},
        request.body(model) | {"response_format": {"type": "json_object"}},
        request.body(model),
        request.body(model, tuned=False),
        {"model": model, "messages": request.messages, "max_completion_tokens": request.max_tokens},
    ]


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks for before the next request."""
    text = headers.get("retry-after")
    for allowance in ("requests", "tokens"):
        if text is None and headers.get(f"x-ratelimit-remaining-{allowance}") == "0":
            text = headers.get(f"x-ratelimit-reset-{allowance}")
    if text is None:
        return None
    if re.fullmatch(f"({_DURATION})+", text):
        return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION, text))
    try:
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    except ValueError:
        return None


def _json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None
