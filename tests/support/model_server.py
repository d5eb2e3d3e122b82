"""A stand-in for an OpenAI-compatible server, on loopback, whose replies a test scripts.

    with ModelServer() as server:
        server.use(monkeypatch)  # or pass `server.environ` to a child process
        server.on("triage", {"label": "behaviour", "explanation": "..."})
        server.on("write", first_reply, second_reply, containing="def total")
        ...
        assert "def total" in server.asked("write")[0].prompt

A reply is a dict (sent as the model's JSON), a str (the model's text), a `Raw` (the HTTP response
itself), `SILENCE`, or a function from the `Received` request to one of those. Replies are used in
order and the last one repeats. The newest rule that fits wins; with none, the model says nothing.

As at Nebius, a model can be `missing`, `stopped` or one of the `long_thinkers`.
"""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-0123456789abcdef0123456789"
SILENCE = object()


@dataclass
class Raw:
    status: int = 200
    # A dict goes as JSON. An iterable of bytes goes piece by piece.
    body: object = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    body: dict
    # With lower-case names.
    headers: dict
    time: float = field(default_factory=time.monotonic)

    @property
    def role(self):
        """Empty for a caller that names none, such as the live function."""
        return self.headers.get("x-fencewalk-request", "").split("-")[0]

    @property
    def repeat(self):
        return int(self.headers["x-fencewalk-request"].split("-")[1])

    @property
    def model(self):
        return self.body["model"]

    @property
    def thinks(self):
        switch = self.body.get("chat_template_kwargs", {})
        return switch.get("enable_thinking", True) and self.body.get("reasoning_effort") != "none"

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body["messages"])


def error(status, message="refused", **headers):
    body = {"error": {"message": message, "type": "error", "param": None, "code": None}}
    return Raw(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def completion(content, model="stand-in", *, finish_reason="stop", usage=(100, 20)):
    text = json.dumps(content) if isinstance(content, dict) else content
    message = {"role": "assistant", "content": text}
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
    }
    if usage:
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        body["usage"] = dict(zip(names, (*usage, sum(usage)), strict=True))
    return body


def cut_off(request):
    """The reply of a model that spent every token on thinking."""
    body = completion(
        None, request.model, finish_reason="length", usage=(100, request.body["max_tokens"])
    )
    body["choices"][0]["message"]["reasoning_content"] = "Let me think about"
    return Raw(200, body)


def answer_exchange(folder, reply, name="replies.jsonl"):
    """Answers a batch exchange's pending requests with `reply(received)`, and returns them."""
    lines = [json.loads(line) for line in (folder / "requests.jsonl").read_text().splitlines()]
    asked = [Received(line["body"], {"x-fencewalk-request": line["custom_id"]}) for line in lines]
    with (folder / name).open("a") as file:
        for line, request in zip(lines, asked, strict=True):
            raw = _as_raw(reply(request), request)
            response = {"status_code": raw.status, "body": raw.body}
            print(json.dumps({"custom_id": line["custom_id"], "response": response}), file=file)
    return asked


def _as_raw(reply, request):
    return reply if isinstance(reply, Raw) else Raw(200, completion(reply, request.model))


class ModelServer:
    def __init__(self, key=KEY):
        self.key = key
        self.requests = []
        # Model ids that get a 404.
        self.missing = set()
        # Retired ids, which get a 409.
        self.stopped = set()
        # Ids that think past any token limit unless thinking is off.
        self.long_thinkers = set()
        # NVIDIA's catalog answers 404 to the switch that Nebius takes.
        self.takes_template_switch = True
        self._rules = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._http.request_queue_size = 64
        self._http.server_bind()
        self._http.server_activate()
        self._http.stand_in = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self.environ = {"FENCEWALK_BASE_URL": self.url, "FENCEWALK_API_KEY": key}

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def use(self, monkeypatch):
        for name, value in self.environ.items():
            monkeypatch.setenv(name, value)

    def on(self, role, *replies, containing=""):
        """`role` None fits every request."""
        self._rules.insert(0, (role, containing, list(replies)))

    def asked(self, role):
        return [request for request in self.requests if request.role == role]

    def reply_to(self, request):
        """The scripted reply. Also fits `answer_exchange`."""
        with self._lock:
            for role, containing, replies in self._rules:
                if role in (None, request.role) and containing in request.prompt:
                    reply = replies.pop(0) if len(replies) > 1 else replies[0]
                    break
            else:
                reply = ""
        return reply(request) if callable(reply) else reply

    def _respond(self, path, request):
        self.requests.append(request)
        if path != "/v1/chat/completions":
            return error(404, "Not Found")
        if self.key and request.headers.get("authorization") != f"Bearer {self.key}":
            return error(401, f"Incorrect API key provided: {request.headers.get('authorization')}")
        if not request.body.get("model") or not request.body.get("messages"):
            return error(400, "model and messages are required")
        if request.model in self.missing:
            return error(404, f"The model `{request.model}` does not exist.")
        if request.model in self.stopped:
            return Raw(409, {"detail": "model is stopped"})
        if "chat_template_kwargs" in request.body and not self.takes_template_switch:
            return error(404, "Not Found")
        if request.model in self.long_thinkers and request.thinks:
            return cut_off(request)
        reply = self.reply_to(request)
        if reply is SILENCE:
            self._closing.wait()
            return Raw(503)
        return _as_raw(reply, request)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.server.stand_in._respond(self.path, Received(body, headers))
        content = json.dumps(raw.body).encode() if isinstance(raw.body, dict) else raw.body
        try:
            self.send_response(raw.status)
            for name, value in {"Content-Type": "application/json", **raw.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [content] if isinstance(content, bytes) else content:
                self.wfile.write(piece)
        except OSError:
            pass  # The client gave up.

    def log_message(self, *arguments):
        pass
