"""One short request to the model. Nothing here retries, as every request needs its own slot."""

import json
import time
from dataclasses import replace
from typing import Any

import httpx

from fencewalk.live.topics import INSTRUCTIONS, Topic
from fencewalk.models.catalog import thinking_off
from fencewalk.models.completion import (
    MODEL_UNAVAILABLE,
    TIMED_OUT,
    UNREACHED,
    Completion,
    read_completion,
)
from fencewalk.models.server import Server

MAX_TOKENS = 400
MAX_REPLY_BYTES = 64_000


def timed_out(model: str) -> Completion:
    return Completion(model, error="no reply came in time", status=TIMED_OUT)


class Model:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._gone: set[str] = set()
        # Not the openai library: importing it would add a second to each cold start.
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {server.key}"} if server.key else {}
        )

    def ids(self) -> list[str]:
        """Those known to be gone come last, so that they don't cost every visitor a slot."""
        return sorted(self._server.ids("triage"), key=lambda model: model in self._gone)

    def ask(self, model: str, topic: Topic, timeout: float) -> Completion:
        body = {
            "model": model,
            "messages": [
                {"role": "system", "content": INSTRUCTIONS},
                {"role": "user", "content": json.dumps(topic.evidence, indent=1)},
            ],
            "max_tokens": MAX_TOKENS,
            **thinking_off(self._server.host),
        }
        try:
            status, reply = self._post(body, timeout)
        except (httpx.TimeoutException, TimeoutError):
            return timed_out(model)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            return Completion(model, error=type(error).__name__, status=UNREACHED)
        if status in MODEL_UNAVAILABLE:
            self._gone.add(model)
        completion = read_completion(reply, status, model)
        # Some servers leave the model's thinking in front of its answer.
        text = completion.text.rpartition("</think>")[2].partition("<think>")[0].strip()
        return replace(completion, text=text, error=completion.error or ("" if text else "no text"))

    def _post(self, body: dict[str, Any], timeout: float) -> tuple[int, Any]:
        deadline = time.monotonic() + timeout
        url = f"{self._server.base_url}/chat/completions"
        data = b""
        with self._http.stream("POST", url, json=body, timeout=timeout) as response:
            for chunk in response.iter_bytes():
                data += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(data) > MAX_REPLY_BYTES:
                    return response.status_code, None
        try:
            return response.status_code, json.loads(data)
        except (ValueError, RecursionError):
            return response.status_code, None
