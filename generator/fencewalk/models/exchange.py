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
from fencewalk.models.completion import MODEL_UNAVAILABLE, Completion, dig, read_completion
from fencewalk.models.questions import Request
from fencewalk.text import count, decode, guess_encoding, read_input

MAX_FILE_BYTES = 200_000_000
REQUESTS = "requests.jsonl"
# A copy of each reply, since the next round's file may overwrite this round's.
KEPT = "answered.jsonl"
# A provider's batch takes one model a file.
BY_MODEL = "by-model"

Lines = dict[str, Any]


class Exchange:
    """Any number of reviews, in any number of processes, may share the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._replies: Lines = {}
        self._unreadable: list[str] = []
        self._waiting = 0
        self._collect()

    def _collect(self) -> None:
        """Reads the replies that have arrived, and drops their requests."""
        with self._locked():
            self._unreadable = []
            kept = dict(self._read(self.folder / KEPT))
            self._replies = dict(kept)
            for path in sorted(self.folder.glob("replies*.jsonl")):
                for name, line in self._read(path):
                    self._take(name, line)
            if self._replies != kept:
                _write(self.folder / KEPT, self._replies.values())
            self._update_requests({})

    def get(self, request: Request) -> Completion | None:
        model = self._open_model(request)
        line = self._replies.get(request.name(model))
        return _completion(line, model) if line else None

    def post(self, requests: Sequence[Request]) -> WaitingForReplies:
        """Adds to the pending requests, and returns the error that says what to do next."""
        lines = {}
        for request in requests:
            model = self._open_model(request)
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
            f"Waiting for replies to {count(self._waiting, 'request')} in "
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

    def _open_model(self, request: Request) -> str:
        """The first id that no batch has reported as unavailable."""
        for model in request.ids:
            line = self._replies.get(request.name(model))
            if not line or _completion(line, model).status not in MODEL_UNAVAILABLE:
                break
        return model

    def _take(self, name: str, line: Any) -> None:
        """A later reply replaces an earlier one, but an error never replaces an answer."""
        earlier = self._replies.get(name)
        if not earlier or _completion(earlier, "").error or not _completion(line, "").error:
            self._replies[name] = line

    def _update_requests(self, new: Lines) -> None:
        old = dict(self._read(self.folder / REQUESTS, ("body",)))
        pending = {
            name: line for name, line in sorted((old | new).items()) if name not in self._replies
        }
        self._waiting = len(pending)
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

    def _read(
        self, path: Path, needs: tuple[str, ...] = ("response", "error")
    ) -> Iterator[tuple[str, Any]]:
        if not path.is_file():
            return
        data = read_input(path, what="a file of the exchange", limit=MAX_FILE_BYTES)
        for number, text in enumerate(_lines(data), 1):
            try:
                # Files that were joined end to end have a byte-order mark at each seam.
                line = json.loads(text.lstrip("\ufeff"))
            except (ValueError, RecursionError):
                line = None
            if isinstance(dig(line, "custom_id"), str) and any(dig(line, key) for key in needs):
                yield line["custom_id"], line
            elif text.strip():
                self._unreadable.append(f"line {number} of {path.name}")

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
    response = line.get("response")
    status = dig(response, "status_code")
    if not response:
        status = 404 if dig(line, "error", "code") in ("model_not_found", 404) else 500
        failure = read_completion(line, status, asked)
        return replace(failure, error=failure.error.replace("HTTP 500, the server", "the batch"))
    body = dig(response, "body") or response
    return read_completion(body, status if type(status) is int else 200, asked)


def _lines(data: bytes) -> list[str]:
    """A line that is cut off inside a character must not garble the others."""
    if guess_encoding(data) == "cp1252":
        return [decode(line) for line in data.splitlines()]
    return decode(data).split("\n")


def _write(path: Path, lines: Iterable[Any]) -> None:
    write_atomically(path, "".join(f"{json.dumps(line)}\n" for line in lines).encode())
