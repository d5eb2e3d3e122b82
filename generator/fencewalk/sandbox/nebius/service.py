"""Calls the Token Factory Sandboxes service. Only the environment can say which, and as whom."""

import contextlib
import http.client
import os
import re
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from contree_client.exceptions import APIStatusError, ContreeError
from contree_client.http import ContreeClient
from contree_client.models import OperationInstanceMetadata, OperationResponse, OperationStatus
from contree_client.spec_info import DEFAULT_BASE_URL

from fencewalk import __version__
from fencewalk.errors import BadInput, CannotReview
from fencewalk.text import shorten

REQUEST_SECONDS = 30
# Only there may the key travel without TLS.
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
T = TypeVar("T")

# Seconds before each retry of a request that failed.
BACKOFF = (0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
# How long one request may be put off by rate limits, and one operation wait in the queue.
LONGEST_WAIT = 600.0
ATTEMPTS = 3
CLEAN_UP_SECONDS = 20.0
POLL_SECONDS = 0.1, 2.0
_RATE_LIMITED = (425, 429)
_UNFINISHED = (OperationStatus.PENDING, OperationStatus.ASSIGNED, OperationStatus.EXECUTING)
# The client lets the last four out when a reply is not what it expects.
_FAULTS = (ContreeError, http.client.HTTPException, OSError, ValueError, LookupError, TypeError)


def open_client() -> ContreeClient:
    key, project = _required("NEBIUS_API_KEY"), _required("NEBIUS_PROJECT_ID")
    url = os.environ.get("FENCEWALK_SANDBOX_URL", "").strip() or DEFAULT_BASE_URL
    try:
        if not url.startswith("https://") and urlsplit(url).hostname not in _LOOPBACK:
            raise ValueError
        return ContreeClient(
            key,
            base_url=url,
            project=project,
            timeout=REQUEST_SECONDS,
            identity=f"fencewalk/{__version__}",
        )
    except ValueError:
        raise BadInput(
            "FENCEWALK_SANDBOX_URL must look like https://host/sandboxes. Correct it or unset it."
        ) from None


def _required(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]+", value):
        raise BadInput(
            f"--sandbox nebius needs {name}, which is unset or holds a stray character. "
            "Copy it from Token Factory, or leave out --sandbox to run on this machine."
        )
    return value


class Stopped(Exception):
    """The deadline passed, or the caller stopped waiting."""


class Absent(CannotReview):
    """The service does not know the thing asked for."""


@dataclass(frozen=True)
class Until:
    deadline: float
    stop: threading.Event = field(default_factory=threading.Event)

    def pause(self, seconds: float) -> None:
        stopped = self.stop.wait(min(seconds, self.deadline - time.monotonic()))
        if stopped or time.monotonic() >= self.deadline:
            raise Stopped


class Service:
    def __init__(self, client: ContreeClient) -> None:
        self.client = client
        # Ends each command, to tell this review's operations from the project's others.
        self._mark = f" # fencewalk {uuid.uuid4().hex}"
        # Starts that may be running without anyone following them.
        self._loose: set[object] = set()

    def call(self, request: Callable[[], T], until: Until) -> T:
        """The client can retry too, but no deadline or Ctrl-C could end its sleep."""
        backoff, waited = iter(BACKOFF), 0.0
        pause: float | None
        while True:
            until.pause(0)
            try:
                return request()
            except _FAULTS as fault:
                if isinstance(fault, APIStatusError) and fault.status in _RATE_LIMITED:
                    pause = max(fault.retry_after or 0, min(waited, BACKOFF[-1]), BACKOFF[0])
                    waited += pause
                elif isinstance(fault, APIStatusError) and fault.status < 500:
                    pause = None
                else:
                    pause = next(backoff, None)
                if pause is None or waited > LONGEST_WAIT:
                    raise self._explain(fault) from None
            until.pause(pause)

    def run(
        self, command: str, image: str, until: Until, *, timeout: int, **options: Any
    ) -> OperationResponse:
        """A shell command, to its end. It may start more than once."""

        def start() -> str:
            self._loose.add(attempt := object())
            try:
                started = self.client.spawn_instance(
                    command + self._mark, image, shell=True, timeout=timeout, **options
                )
            except APIStatusError as error:
                if error.status < 500:
                    self._loose.discard(attempt)
                raise
            if not isinstance(started.uuid, str):
                raise ValueError("the reply names no operation")
            self._loose.discard(attempt)
            return started.uuid

        return self.complete(start, until, timeout=timeout)

    def complete(
        self, start: Callable[[], str], until: Until, *, timeout: int
    ) -> OperationResponse:
        """Starts an operation again when the service loses, fails or cancels it."""
        for _ in range(ATTEMPTS):
            operation = self._follow(self.call(start, until), until, timeout)
            if operation.status == OperationStatus.SUCCESS:
                return operation
        why = operation.error if isinstance(operation.error, str) else "it gave no reason"
        raise CannotReview(
            f"Nebius's sandboxes failed the same step {ATTEMPTS} times: {self._quote(why)}. "
            "Run the review again: finished runs are kept."
        )

    def sweep(self) -> None:
        """Cancels what began though its reply never came, and what a cancel did not reach."""
        if not self._loose:
            return
        until = Until(time.monotonic() + CLEAN_UP_SECONDS)
        # If this fails too, each operation still ends at its own timeout.
        with contextlib.suppress(CannotReview, Stopped):
            # In the order that operations go through, so that none slips between two lists.
            for status in _UNFINISHED:
                listing = partial(self.client.list_operations, status=status, limit=1000)
                for operation in self.call(listing, until):
                    if self._is_ours(str(operation.uuid), until):
                        self._cancel(str(operation.uuid))
            self._loose.clear()

    def _follow(self, operation_id: str, until: Until, timeout: int) -> OperationResponse:
        give_up = time.monotonic() + LONGEST_WAIT + timeout
        pause, longest_pause = POLL_SECONDS
        finished = False
        try:
            while time.monotonic() < give_up:
                until.pause(pause)
                pause = min(pause * 1.3, longest_pause)
                operation = self.call(partial(self._status, operation_id), until)
                if finished := operation.status not in _UNFINISHED:
                    return operation
            return OperationResponse(error="the operation never ended")
        except Absent:
            return OperationResponse(error="the operation was lost")
        finally:
            if not finished:
                self._cancel(operation_id)

    def _status(self, operation_id: str) -> OperationResponse:
        operation = self.client.get_operation_status(operation_id)
        if not isinstance(operation.status, OperationStatus):
            raise ValueError("the reply gives no status")
        return operation

    def _is_ours(self, operation_id: str, until: Until) -> bool:
        try:
            details = self.call(partial(self._status, operation_id), until).metadata
        except Absent:
            return False
        return isinstance(details, OperationInstanceMetadata) and self._mark in details.command

    def _cancel(self, operation_id: str) -> None:
        def cancel() -> None:
            try:
                self.client.cancel_operation(operation_id)
            except APIStatusError as error:
                if error.status not in (404, 409):  # Gone, or over already.
                    raise

        try:
            self.call(cancel, Until(time.monotonic() + CLEAN_UP_SECONDS))
        except (CannotReview, Stopped):
            self._loose.add(operation_id)

    def _explain(self, fault: Exception) -> CannotReview:
        status = fault.status if isinstance(fault, APIStatusError) else None
        if status in (401, 403):
            return CannotReview(
                f"Nebius's sandboxes refused the key (HTTP {status}). Check NEBIUS_API_KEY and "
                "NEBIUS_PROJECT_ID, and that the project has been given access to Sandboxes."
            )
        return (Absent if status in (404, 410) else CannotReview)(
            f"A request to Nebius's sandboxes failed: {self._quote(str(fault))}. "
            "Run the review again: finished runs are kept."
        )

    def _quote(self, text: str) -> str:
        return shorten(text.replace(self.client.token, "<NEBIUS_API_KEY>"), 300)
