"""`POST /api/ask` as a WSGI application: the same code on Vercel and under `fencewalk serve`."""

import ipaddress
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

from pydantic import BaseModel, ValidationError

from fencewalk.live.answers import Answerer, Topic, find_topic, open_answerer

MAX_BODY_BYTES = 1024
USAGE = 'Send a POST with the JSON body {"run": ID, "finding": ID}.'


class _Request(BaseModel):
    run: str
    finding: str


class _Refused(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class App:
    runs: Path
    answerer: Answerer
    # Vercel overwrites x-forwarded-for. Anywhere else a caller can write what it likes there.
    behind_vercel: bool

    def __call__(self, request: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        try:
            reply = self.answerer.answer(self._topic(request), self._address(request))
            status = HTTPStatus.OK
        except _Refused as refusal:
            reply, status = {"error": str(refusal)}, refusal.status
        body = json.dumps(reply).encode()
        start_response(
            f"{status.value} {status.phrase}",
            [
                ("Content-Type", "application/json"),
                ("Content-Length", str(len(body))),
                ("Cache-Control", "no-store"),
                ("Allow", "POST"),
            ],
        )
        return [body]

    def _topic(self, request: WSGIEnvironment) -> Topic:
        if request["REQUEST_METHOD"] != "POST":
            raise _Refused(HTTPStatus.METHOD_NOT_ALLOWED, USAGE)
        # Else any page could spend the allowance through its readers' browsers.
        if request.get("HTTP_SEC_FETCH_SITE") in ("cross-site", "same-site"):
            raise _Refused(HTTPStatus.FORBIDDEN, "Ask from this site's own pages.")
        asked = _read_body(request)
        if topic := find_topic(self.runs, asked.run, asked.finding):
            return topic
        raise _Refused(
            HTTPStatus.NOT_FOUND, "This site has no such run and finding. Reload the page."
        )

    def _address(self, request: WSGIEnvironment) -> str:
        text = request.get("HTTP_X_FORWARDED_FOR" if self.behind_vercel else "REMOTE_ADDR") or ""
        try:
            address = ipaddress.ip_address(text.split(",")[0].strip())
        except ValueError:
            return "unknown"
        if isinstance(address, ipaddress.IPv4Address):
            return str(address)
        # With IPv6 one household has a whole /64 to pick from.
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


def create_app(runs: Path, environment: Mapping[str, str] = os.environ) -> App:
    return App(runs, open_answerer(environment), behind_vercel=environment.get("VERCEL") == "1")


def _read_body(request: WSGIEnvironment) -> _Request:
    try:
        length = int(request.get("CONTENT_LENGTH") or 0)
    except ValueError:
        raise _Refused(HTTPStatus.BAD_REQUEST, USAGE) from None
    if length > MAX_BODY_BYTES:
        raise _Refused(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            f"The body is past the limit of {MAX_BODY_BYTES:,} bytes. {USAGE}",
        )
    try:
        return _Request.model_validate_json(request["wsgi.input"].read(max(0, length)))
    except (ValidationError, OSError):
        raise _Refused(HTTPStatus.BAD_REQUEST, USAGE) from None
