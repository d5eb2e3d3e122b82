"""What came back for one request, from a server or from the batch exchange."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fencewalk.text import shorten

# Takes the secrets out of a text.
Redact = Callable[[str], str]

# In place of an HTTP status.
NOT_SENT, UNREACHED, TIMED_OUT = -1, -2, -3
ACCOUNT_REFUSED = (401, 402)
# The statuses after which the next model id is worth a try.
MODEL_UNAVAILABLE = (403, 404, 409, 410)
RATE_LIMITED = 429
_MEANINGS = {
    401: "the server refused the key",
    402: "the account has no credit",
    403: "the key may not use this model",
    404: "the server has no such model or path",
    409: "the model is stopped",
    429: "the rate limit did not lift",
}


@dataclass(frozen=True)
class Completion:
    model: str
    text: str = ""
    error: str = ""
    status: int = 200
    input_tokens: int | None = None
    output_tokens: int | None = None
    duration: float = 0
    # It ran into the token limit.
    cut_off: bool = False
    # The id that was asked, if it was cut off with thinking on: it is worth asking once more.
    long_thinker: str = ""


def read_completion(reply: Any, asked: str, redact: Redact) -> Completion:
    """From the SDK's `ChatCompletion`, whose fields hold whatever the server put there."""
    try:
        choice = reply.choices[0]
        content, cut_off = choice.message.content, choice.finish_reason == "length"
    except (AttributeError, LookupError, TypeError):
        detail = _detail(getattr(reply, "model_extra", None), redact)
        return Completion(asked, error=f"the server sent no chat completion{detail}")
    if isinstance(content, list):
        parts = (dig(part, "text") for part in content if dig(part, "type") == "text")
        content = "".join(map(_text, parts))
    return Completion(
        model=shorten(redact(_text(reply.model)), 120) or asked,
        text=redact(_text(content)),
        error="the reply was cut off at the token limit" if cut_off else "",
        input_tokens=_count(getattr(reply.usage, "prompt_tokens", None)),
        output_tokens=_count(getattr(reply.usage, "completion_tokens", None)),
        cut_off=cut_off,
    )


def read_refusal(body: object, status: int, asked: str, redact: Redact) -> Completion:
    """From the status and the parsed body of an error."""
    meaning = _MEANINGS.get(status, "the server refused or failed")
    # Servers quote a part of the key that they refuse.
    detail = "" if status in (401, 403) else _detail(body, redact)
    return Completion(asked, error=f"HTTP {status}, {meaning}{detail}", status=status)


def dig(data: Any, *steps: str) -> Any:
    """A value deep in JSON of any shape, or None where the path leads nowhere."""
    for step in steps:
        data = data.get(step) if isinstance(data, dict) else None
    return data


def _detail(body: object, redact: Redact) -> str:
    places = (("error", "message"), ("error",), ("detail",), ("message",))
    detail = next(filter(None, (_text(dig(body, *place)) for place in places)), "")
    return f": {shorten(redact(detail), 200)}" if detail else ""


def _text(value: object) -> str:
    """Half a surrogate pair is valid JSON, but no file or terminal takes it."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _count(value: object) -> int | None:
    digits = str(value).removesuffix(".0")
    return int(digits) if re.fullmatch("[0-9]{1,9}", digits) else None
