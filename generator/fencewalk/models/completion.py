"""What came back for one request, from a server or from the batch exchange."""

import re
from dataclasses import dataclass
from typing import Any

from fencewalk.models.server import hide_keys
from fencewalk.text import shorten

# In place of an HTTP status.
NOT_SENT, UNREACHED, TIMED_OUT = -1, -2, -3
# The statuses after which the next model id is worth a try.
MODEL_UNAVAILABLE = (403, 404, 410)
_MEANINGS = {
    401: "the server refused the key",
    402: "the account has no credit",
    403: "the key may not use this model",
    404: "the server has no such model or path",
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


def read_completion(body: Any, status: int, asked: str) -> Completion:
    """`body` is parsed JSON of any shape, or None. `asked` stands in if it names no model."""
    if status != 200:
        return Completion(asked, error=_explain(status, body), status=status)
    message = dig(body, "choices", 0, "message")
    if not isinstance(message, dict):
        return Completion(asked, error=f"the server sent no chat completion{_detail(body)}")
    content = message.get("content")
    if isinstance(content, list):
        parts = (dig(part, "text") for part in content if dig(part, "type") == "text")
        content = "".join(part for part in parts if isinstance(part, str))
    cut_off = dig(body, "choices", 0, "finish_reason") == "length"
    return Completion(
        model=shorten(_text(dig(body, "model")), 120) or asked,
        text=_text(content),
        error="the reply was cut off at the token limit" if cut_off else "",
        input_tokens=_count(dig(body, "usage", "prompt_tokens")),
        output_tokens=_count(dig(body, "usage", "completion_tokens")),
    )


def dig(data: Any, *steps: str | int) -> Any:
    """None where the path leads nowhere."""
    try:
        for step in steps:
            data = data[step]
    except (LookupError, TypeError):
        return None
    return data


def _explain(status: int, body: Any) -> str:
    meaning = _MEANINGS.get(status, "the server refused or failed")
    # Servers quote a part of the key that they refuse.
    return f"HTTP {status}, {meaning}{'' if status in (401, 403) else _detail(body)}"


def _detail(body: Any) -> str:
    places = (
        dig(body, "error", "message"),
        dig(body, "error"),
        dig(body, "detail"),
        dig(body, "message"),
    )
    detail = next(filter(None, map(_text, places)), "")
    return f": {shorten(detail, 200)}" if detail else ""


def _text(value: Any) -> str:
    return hide_keys(value.encode(errors="replace").decode()) if isinstance(value, str) else ""


def _count(value: Any) -> int | None:
    digits = str(value).removesuffix(".0")
    return int(digits) if re.fullmatch("[0-9]{1,9}", digits) else None
