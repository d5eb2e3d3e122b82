"""The batch exchange: requests out and replies in, as files in the OpenAI batch format."""

import fcntl
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from fencewalk.errors import BadInput, WaitingForReplies
from fencewalk.files import write_atomically
from fencewalk.models.catalog import hide_keys
from fencewalk.models.questions import (
    MODEL_UNAVAILABLE,
    Completion,
    Redact,
    Request,
    dig,
    read_completion,
    read_refusal,
)
from fencewalk.text import count, decode, read_input, shorten

MAX_FILE_BYTES = 200_000_000
REQUESTS = "requests.jsonl"
# A copy of each reply, since the next round's file may overwrite this round's.
KEPT = "answered.jsonl"
# A provider's batch takes one model a file.
BY_MODEL = "by-model"

Lines = dict[str, Any]


class Exchange:
    """Any number of reviews, in any number of processes, may share the folder."""

    def __init__(self, folder: Path, redact: Redact = hide_keys) -> None:
        self.folder = folder
        self._redact = redact
        self._replies: Lines = {}
        self._pending: Lines = {}
        self._unreadable: list[str] = []
        # Models that were seen to think past the token limit.
        self._long_thinkers: set[str] = set()
        self._collect()

    def _collect(self) -> None:
        """Reads the replies that have arrived, and drops their requests."""
        refusal = ""
        with self._locked():
            kept = self._read_own(KEPT)
            self._replies = dict(kept)
            for path in sorted(filter(Path.is_file, self.folder.glob("replies*.jsonl"))):
                text = decode(_read(path))
                # A batch that is refused whole gives its reason as plain text.
                if text.strip() and "custom_id" not in text and not text.lstrip().startswith("{"):
                    refusal = f'{path} holds no replies, but says: "{self._quote(text)}"'
                    continue
                for name, line in self._parse(text, path.name, ("response", "error")):
                    self._take(name, line)
            self._replies = {name: self._redacted(line) for name, line in self._replies.items()}
            if self._replies != kept:
                _write(self.folder / KEPT, self._replies.values())
            self._update_requests({})
        if refusal and self._pending:
            raise BadInput(
                f"{refusal} Delete that file to go on. If the provider runs no batches of this "
                f"model, also delete {REQUESTS}, and then set FENCEWALK_MODEL to a model that it "
                "does batch, or leave out --exchange."
            )

    def get(self, request: Request) -> Completion | None:
        request, model = self._next_ask(request)
        if not (line := self._replies.get(request.name(model))):
            return None
        completion = _completion(line, model)
        if completion.cut_off and request.thinks:
            self._long_thinkers.add(model)
            return replace(completion, long_thinker=model)
        return completion

    def post(self, requests: Sequence[Request]) -> WaitingForReplies:
        """Adds to the pending requests, and returns the error that says what to do next."""
        lines = {}
        for request, model in map(self._next_ask, requests):
            # No `response_format`: a server that refused it would cost a whole round.
            lines[request.name(model)] = {
                "custom_id": request.name(model),
                "method": "POST",
                "url": "/v1/chat/completions",
                "body": request.body(model),
            }
        with self._locked():
            self._update_requests(lines)
        text = (
            f"Waiting for replies to {count(len(self._pending), 'request')} in "
            f"{self.folder / REQUESTS}. Run that file as a batch, save the output as "
            f"{self.folder / 'replies.jsonl'}, and give the same command again: "
            "it goes on where it stopped."
        )
        if (self.folder / BY_MODEL).is_dir():
            text += f" {self.folder / BY_MODEL} has the same requests, in one file for each model."
        if self._unreadable:
            text += (
                f" Skipped {count(len(self._unreadable), 'line')} with no JSON, custom_id or "
                f"response, first {self._unreadable[0]}."
            )
        return WaitingForReplies(text)

    def _next_ask(self, request: Request) -> tuple[Request, str]:
        """The first id that no batch has reported as unavailable, and the request to put to it."""
        for model in request.ids:
            # The form in which it was posted stands, as that may be paid for.
            forms = [request, request.without_thinking(model)]
            posted = (form for form in forms if self._is_posted(form.name(model)))
            ask = next(posted, forms[1] if model in self._long_thinkers else request)
            line = self._replies.get(ask.name(model))
            if not line or _completion(line, model).status not in MODEL_UNAVAILABLE:
                break
        return ask, model

    def _is_posted(self, name: str) -> bool:
        return name in self._replies or name in self._pending

    def _redacted(self, line: Any) -> Any:
        outcome = {key: line[key] for key in ("response", "error") if key in line}
        return {"custom_id": line["custom_id"], **_map_texts(outcome, self._redact)}

    def _quote(self, text: str) -> str:
        return shorten(self._redact(text), 300)

    def _take(self, name: str, line: Any) -> None:
        """A later reply replaces an earlier one, but an error never replaces an answer."""
        earlier = self._replies.get(name)
        if not earlier or _completion(earlier, "").error or not _completion(line, "").error:
            self._replies[name] = line

    def _update_requests(self, new: Lines) -> None:
        old = self._read_own(REQUESTS)
        pending = {
            name: line for name, line in sorted((old | new).items()) if name not in self._replies
        }
        self._pending = pending
        if pending != old:
            _write(self.folder / REQUESTS, pending.values())
            self._split_by_model(pending)

    def _split_by_model(self, pending: Lines) -> None:
        folder = self.folder / BY_MODEL
        groups: dict[str, list[Any]] = {}
        for line in pending.values():
            name = re.sub(r"[^\w.-]", "_", str(dig(line, "body", "model")))[:100]
            groups.setdefault(name, []).append(line)
        for path in folder.glob("requests-*.jsonl"):
            path.unlink()
        if len(groups) > 1:
            for name, lines in groups.items():
                _write(folder / f"requests-{name}.jsonl", lines)
        elif folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()

    def _read_own(self, name: str) -> Lines:
        path = self.folder / name
        text = _read(path).decode(errors="replace") if path.is_file() else ""
        return dict(
            self._parse(text, name, ("body",) if name == REQUESTS else ("response", "error"))
        )

    def _parse(self, content: str, file: str, needs: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        for number, text in enumerate(content.split("\n"), 1):
            try:
                # Files that were joined end to end have a byte-order mark at each seam.
                line = json.loads(text.lstrip("\ufeff"))
            except (ValueError, RecursionError):
                line = None
            if isinstance(dig(line, "custom_id"), str) and any(dig(line, key) for key in needs):
                yield line["custom_id"], line
            elif text.strip():
                self._unreadable.append(f"line {number} of {file}")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with (self.folder / ".lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise BadInput(
                f"Cannot use {self.folder} for the exchange: {error.strerror}. "
                "Give --exchange a folder that can be written to."
            ) from None


def _completion(line: Any, asked: str) -> Completion:
    """OpenAI wraps the completion in `status_code` and `body`; Nebius has given it bare."""
    from openai.types.chat import ChatCompletion  # Importing openai takes most of a second.

    if not (response := line.get("response")):
        code = dig(line, "error", "code")
        status = 404 if code in ("model_not_found", *MODEL_UNAVAILABLE) else 500
        failure = read_refusal(line, status, asked, str)
        return replace(failure, error=failure.error.replace("HTTP 500, the server", "the batch"))
    status, body = dig(response, "status_code"), dig(response, "body") or response
    if type(status) is int and status != 200:
        return read_refusal(body, status, asked, str)
    reply = ChatCompletion.model_construct(**body) if isinstance(body, dict) else None
    return read_completion(reply, asked, str)


def _map_texts(data: Any, change: Redact) -> Any:
    if isinstance(data, dict):
        return {key: _map_texts(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [_map_texts(value, change) for value in data]
    return change(data) if isinstance(data, str) else data


def _read(path: Path) -> bytes:
    return read_input(path, what="a file of the exchange", limit=MAX_FILE_BYTES)


def _write(path: Path, lines: Iterable[Any]) -> None:
    write_atomically(path, "".join(f"{json.dumps(line)}\n" for line in lines).encode())
