"""Replies, kept by server, request and repeat number, so that running a review again is free."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from fencewalk.files import write_atomically
from fencewalk.models.completion import Completion
from fencewalk.models.questions import Request


class ReplyCache:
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
