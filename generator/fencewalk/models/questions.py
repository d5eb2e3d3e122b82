"""A question for a role, the request that carries it, and what comes back."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from fencewalk.models.catalog import ROLES, Role, Server, thinking_fields
from fencewalk.models.prompts import render
from fencewalk.text import shorten

T = TypeVar("T", bound=BaseModel)

# Some servers leave it in the reply, with or without its opening tag.
_THINKING = re.compile(r"\A(\s*<think>.*?(</think>|\Z)|.*?</think>\s*(\n|\Z))", re.DOTALL)
# Where a JSON object with at least one field may begin.
_OBJECT_START = re.compile(r'\{\s*"')
_MAX_OBJECT_STARTS = 200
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
class Question(Generic[T]):
    role: Role
    prompt: str
    # Its JSON Schema, with the fields' descriptions, is sent with the prompt.
    reply: type[T]
    # Equal questions are asked once. Give them different numbers to get separate opinions.
    repeat: int = 0


@dataclass(frozen=True)
class Answer(Generic[T]):
    # None when the call failed. The record already says so, and it counts as no model.
    value: T | None
    model: str
    error: str = ""


@dataclass(frozen=True)
class Request:
    """A question as a chat completion, with the choice of model still open."""

    role: Role
    repeat: int
    # Best first.
    ids: tuple[str, ...]
    messages: list[dict[str, str]]
    schema: dict[str, Any]
    max_tokens: int
    thinks: bool
    # Each host has its own switch for thinking.
    host: str

    @classmethod
    def of(cls, question: Question[T], server: Server, max_tokens: int | None) -> "Request":
        casting = ROLES[question.role]
        schema = question.reply.model_json_schema()
        system = render("system", role=question.role, schema=json.dumps(schema))
        return cls(
            role=question.role,
            repeat=question.repeat,
            ids=server.ids(question.role),
            messages=[
                {"role": "system", "content": system},
                {"role": "user", "content": question.prompt},
            ],
            schema=schema,
            max_tokens=max_tokens or casting.max_tokens,
            thinks=casting.thinks,
            host=server.host,
        )

    @property
    def text(self) -> str:
        return "\n".join(message["content"] for message in self.messages)

    def without_thinking(self, model: str) -> "Request":
        """The same request with thinking off, for `model` and the ids after it."""
        return replace(self, thinks=False, ids=self.ids[self.ids.index(model) :])

    def body(self, model: str) -> dict[str, Any]:
        return {
            "model": model,
            "messages": self.messages,
            "max_tokens": self.max_tokens,
            "temperature": 1.0,
            "top_p": 0.95,
            **thinking_fields(self.host, model, thinks=self.thinks),
        }

    def name(self, model: str | None = None) -> str:
        """Such as `triage-2-9f86…`. The repeats of a question differ only in the number."""
        body = json.dumps(self.body(model or self.ids[0]), sort_keys=True)
        return f"{self.role}-{self.repeat}-{hashlib.sha256(body.encode()).hexdigest()[:24]}"


def parse_reply(text: str, reply: type[T]) -> T:
    """The object in a reply, past any thinking, prose or code fence. Raises `ValueError`."""
    text = _THINKING.sub("", text, count=1)
    if not text.strip():
        raise ValueError("the reply was empty")
    problem = "the reply was not the JSON object that was asked for"
    decoder = json.JSONDecoder(strict=False)  # Models put raw line breaks in strings of code.
    value, position = None, 0
    for _ in range(_MAX_OBJECT_STARTS):
        if not (start := _OBJECT_START.search(text, position)):
            break
        try:
            data, position = decoder.raw_decode(text, start.start())
            # Half a surrogate pair is valid JSON, but no file or terminal takes it.
            clean = json.dumps(data, ensure_ascii=False).encode(errors="replace")
            found = reply.model_validate_json(clean)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(step) for step in first["loc"])
            problem = f"the reply did not fit its format ({place}: {first['msg']})"
        except (ValueError, RecursionError) as error:
            position = max(start.end(), getattr(error, "pos", 0))
        else:
            # An inner part of half a reply would fit a format whose fields all have defaults.
            value = found if found.model_fields_set else value
    if value is None:
        raise ValueError(problem)
    return value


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
