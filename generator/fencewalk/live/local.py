"""The site and its one function on loopback, served as Vercel serves them."""

import mimetypes
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import quote
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

HOST = "127.0.0.1"
# The same as in vercel.json. Each page carries the rest of its policy, for hosts without headers.
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "frame-ancestors 'none'; base-uri 'none'; object-src 'none'; form-action 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 256


class _Handler(WSGIRequestHandler):
    # For a client that never sends what it announced.
    timeout = 30

    def log_message(self, format: str, *args: Any) -> None:
        """No line for each request."""


@dataclass(frozen=True)
class _Site:
    folder: Path
    ask: WSGIApplication

    def __call__(self, request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None, /) -> Any:
            return start_response(status, [*headers, *SECURITY_HEADERS.items()], exc_info)

        # A page elsewhere can point its own name at this machine, and records hold private code.
        if request.get("HTTP_HOST", HOST).lower().partition(":")[0] not in (HOST, "localhost"):
            start("403 Forbidden", [("Content-Type", "text/plain")])
            return [f"Open this site as {HOST} or localhost.\n".encode()]
        if request["PATH_INFO"] == "/api/ask":
            return self.ask(request, start)
        if request["REQUEST_METHOD"] not in ("GET", "HEAD"):
            start("405 Method Not Allowed", [("Allow", "GET, HEAD")])
            return []
        # WSGI hands over the path's bytes as Latin-1.
        body = self._page(request["PATH_INFO"].encode("latin-1").decode(errors="replace"), start)
        return [body] if request["REQUEST_METHOD"] == "GET" else []

    def _page(self, path: str, start: StartResponse) -> bytes:
        if not path.endswith("/") and self._file(f"{path}/index.html"):
            start("302 Found", [("Location", quote(f"/{path.lstrip('/')}/"))])
            return b""
        found = self._file(f"{path}index.html" if path.endswith("/") else path)
        file = found or self._file("404.html")
        body = file.read_bytes() if file else b"There is no such page.\n"
        kind = mimetypes.guess_type(file)[0] if file else "text/plain"
        start(
            "200 OK" if found else "404 Not Found",
            [
                ("Content-Type", kind or "application/octet-stream"),
                ("Content-Length", str(len(body))),
                ("Cache-Control", "no-cache"),
            ],
        )
        return body

    def _file(self, path: str) -> Path | None:
        """Never a hidden file, nor one outside the folder."""
        if "\0" in path or any(part.startswith(".") for part in path.split("/")):
            return None
        file = Path(os.path.realpath(self.folder / path.lstrip("/")))
        return file if file.is_relative_to(self.folder) and os.path.isfile(file) else None


def open_server(site: Path, ask: WSGIApplication, port: int) -> WSGIServer:
    """Bound, but not yet serving. Port 0 takes a free one."""
    return make_server(HOST, port, _Site(site.resolve(), ask), _Server, _Handler)
