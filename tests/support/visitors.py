"""Asking the live function as a visitor would, with or without a socket."""

import io
import json
import threading
from contextlib import contextmanager
from dataclasses import replace
from wsgiref.util import setup_testing_defaults

from fencewalk.live.app import create_app
from fencewalk.live.counter import Counter
from fencewalk.live.local import open_server

QUESTION = {"run": "gap", "finding": "gap-1"}


def timed_app(runs, environment, *, counter_seconds=120, patience=120):
    """The real function with other time limits: by default, ones that a busy machine can't trip."""
    app = create_app(runs, environment)
    url, token = (environment[f"UPSTASH_REDIS_REST_{name}"] for name in ("URL", "TOKEN"))
    counter = Counter(url, token, salt="", timeout=counter_seconds)
    return replace(app, answerer=replace(app.answerer, counter=counter, patience=patience))


def send(app, body=QUESTION, **fields):
    """The status and the JSON of the reply. `fields` are WSGI's."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    request = {
        "REQUEST_METHOD": "POST",
        "REMOTE_ADDR": "192.0.2.1",
        "CONTENT_LENGTH": str(len(data)),
        "wsgi.input": io.BytesIO(data),
        **fields,
    }
    setup_testing_defaults(request)
    statuses = []
    reply = b"".join(app(request, lambda status, headers: statuses.append(int(status[:3]))))
    return statuses[0], json.loads(reply)


def ask(app, body=QUESTION, **fields):
    status, reply = send(app, body, **fields)
    assert status == 200, reply
    return reply


@contextmanager
def serving(site, app):
    """Yields the port."""
    with open_server(site, app, 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
