"""A stand-in for Token Factory Sandboxes, on loopback, that really runs its commands.

An image is a folder, and an instance is bubblewrap with a copy of it as its root. Requests and
replies are checked against the OpenAPI spec that ships in the real client.
"""

import base64
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import jsonschema
import yaml
from contree_client import spec_info

from tests.support.projects import lean_python

KEY, PROJECT = "stand-in-sandbox-key-0123456789", "project-1"
# The one image in the registry: this machine's system, with a Python and pytest on its PATH.
IMAGE, IMAGE_URL = "python:3", "docker://docker.io/library/python:3"
SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", sys.base_prefix)
UNFINISHED = ("PENDING", "ASSIGNED", "EXECUTING")
LOOPBACK_DOWN = (
    "import _socket, fcntl; s = _socket.socket(); "
    "fcntl.ioctl(s.fileno(), 0x8914, b'lo'.ljust(40, bytes(1)))"
)
NOT_FOUND = 404, {"error": "Not found", "status": 404}


@functools.cache
def spec():
    text = textwrap.dedent(spec_info.__doc__.split(".. code-block:: yaml")[1])
    return _as_json_schema(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def _as_json_schema(node):
    if isinstance(node, list):
        return [_as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    # The spec's `oneOf` alternatives overlap: an import's metadata requires no field.
    node = {"anyOf" if key == "oneOf" else key: _as_json_schema(v) for key, v in node.items()}
    return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") is True else node


def _check(value, part):
    if schema := part.get("content", {}).get("application/json", {}).get("schema"):
        jsonschema.Draft4Validator({**schema, "components": spec()["components"]}).validate(value)


def _stream(data, limit):
    value = base64.b64encode(data[:limit]).decode()
    return {"value": value, "encoding": "base64", "truncated": len(data) > limit}


class Contree(ThreadingHTTPServer):
    """`fault(route, answer)` may stand between a request and `answer()`, which does the real work.

    Both give `(status, body[, headers])`. A fault that gives None drops the connection.
    """

    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.environ = {
            "FENCEWALK_SANDBOX_URL": f"http://127.0.0.1:{self.server_port}/sandboxes",
            "NEBIUS_API_KEY": KEY,
            "NEBIUS_PROJECT_ID": PROJECT,
        }
        self.permissions = dict.fromkeys(("import", "spawn", "list", "cancel"), True)
        self.limits = {"instance_max_concurrency": 50, "instance_max_timeout": 3600}
        self.fault = lambda route, answer: answer()
        # While true, new operations never get to start.
        self.queueing = False
        self.routes, self.spawned, self.breaches = [], [], []
        self.operations, self.files, self.tags = {}, {}, {}
        self._workers = []
        self._python = Path(lean_python()).parents[1]
        folder.mkdir()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
        for operation in self.running():
            operation["status"] = "CANCELLED"
        for worker in self._workers:
            worker.join()
        assert not self.breaches, "a request or a reply broke the spec"

    def running(self):
        return [item for item in list(self.operations.values()) if item["status"] in UNFINISHED]

    def answer(self, route, name, query, body):
        match route:
            case "GET /whoami":
                account = {"token_uuid": "t", "token_expiration": None, "operations_stat": {}}
                return 200, account | {"permissions": self.permissions, "limits": self.limits}
            case "GET /inspect/" if query["tag"] in self.tags:
                return 302, b"", {"Location": f"/sandboxes/v1/inspect/{self.tags[query['tag']]}/"}
            case "GET /inspect/{image_uuid}/download":
                file = self.folder / name / query["path"].lstrip("/")
                return (200, file.read_bytes()) if file.is_file() else NOT_FOUND
            case "POST /images/import":
                return self._start("image_import", body, self._import)
            case "POST /files":
                return 201, self._store(body)
            case "GET /files/{sha256}" if name in self.files:
                return 200, self.files[name]
            case "POST /instances":
                self.spawned.append(body)
                return self._start("instance", dict(body), self._execute)
            case "GET /operations":
                return 200, [
                    {field: item[field] for field in ("uuid", "kind", "status")}
                    for item in list(self.operations.values())
                    if query.get("status", item["status"]) == item["status"]
                ]
            case "GET /operations/{operationId}" if name in self.operations:
                return 200, json.loads(json.dumps(self.operations[name]))
            case "DELETE /operations/{operationId}" if name in self.operations:
                if self.operations[name]["status"] not in UNFINISHED:
                    return 409, {"error": "Operation already completed", "status": 409}
                self.operations[name]["status"] = "CANCELLED"
                return 202, b""
        return NOT_FOUND

    def _store(self, content):
        digest, name, now = (
            hashlib.sha256(content).hexdigest(),
            uuid.uuid4(),
            "2026-01-01T00:00:00Z",
        )
        (self.folder / str(name)).write_bytes(content)
        file = {"uuid": str(name), "sha256": digest, "size": len(content)}
        self.files[digest] = file | {"created_at": now, "updated_at": now}
        return file

    def _start(self, kind, request, work):
        name = str(uuid.uuid4())
        operation = {"uuid": name, "kind": kind, "status": "EXECUTING", "metadata": request}
        self.operations[name] = operation
        if self.queueing:
            operation["status"] = "PENDING"
            return 201, {"uuid": name}
        self._workers.append(worker := threading.Thread(target=work, args=(operation,)))
        worker.start()
        return 201, {"uuid": name}

    def _import(self, operation):
        request, image = operation["metadata"], str(uuid.uuid4())
        if request["registry"]["url"] != IMAGE_URL:
            operation.update(status="FAILED", error="manifest unknown")
            return
        (self.folder / image / "etc").mkdir(parents=True)
        (self.folder / image / "etc/hosts").write_text("127.0.0.1 localhost\n")
        self.tags[request.get("tag")] = image
        operation.update(status="SUCCESS", result={"image": image, "tag": request.get("tag")})

    def _execute(self, operation):
        request, image = operation["metadata"], str(uuid.uuid4())
        root = shutil.copytree(self.folder / request["image"], self.folder / image, symlinks=True)
        for path, file in request.get("files", {}).items():
            shutil.copy(self.folder / file["uuid"], root / path.lstrip("/"))
        result = self._run(operation, root)
        if request.get("disposable"):
            shutil.rmtree(root)
            image = None
        if operation["status"] in UNFINISHED:
            metadata = request | {"result": result}
            operation.update(metadata=metadata, result={"image": image}, status="SUCCESS")

    def _run(self, operation, root):
        request = operation["metadata"]
        assert request["shell"], "the stand-in runs shell commands only"
        command = [shutil.which("bwrap"), "--unshare-all", "--die-with-parent", "--bind", root, "/"]
        command += ["--unshare-user", "--uid", "0", "--gid", "0", "--cap-drop", "ALL"]
        command += ["--proc", "/proc", "--dev", "/dev"]
        for folder in filter(os.path.exists, (*SYSTEM, self._python)):
            command += ["--ro-bind", folder, folder]
        script = request["command"]
        if request.get("networking", {}).get("enabled", True):
            command.append("--share-net")
        else:
            # The spec promises such a machine no interface, so its own loopback starts down.
            command += ["--cap-add", "CAP_NET_ADMIN"]
            script = f"python -Sc {shlex.quote(LOOPBACK_DOWN)} || exit\n{script}"
        command += ["--chdir", request.get("cwd") or "/", "/bin/sh", "-c", script]
        end, timed_out = time.monotonic() + request["timeout"], False
        with subprocess.Popen(
            command,
            env={"PATH": f"{self._python}/bin:/usr/local/bin:/usr/bin:/bin"}
            | request.get("env", {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            while True:
                try:
                    stdout, stderr = process.communicate(timeout=0.05)
                    break
                except subprocess.TimeoutExpired:
                    timed_out = time.monotonic() > end
                    if timed_out or operation["status"] not in UNFINISHED:
                        os.killpg(process.pid, 9)
        limit = request.get("truncate_output_at", 1 << 20)
        state = {"exit_code": -1 if timed_out else process.returncode, "timed_out": timed_out}
        return {"state": state, "stdout": _stream(stdout, limit), "stderr": _stream(stderr, limit)}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, body = urlsplit(self.path), self._body()
        template, name = _route(url.path.removeprefix("/sandboxes/v1"))
        described, route = (
            spec()["paths"][template][self.command.lower()],
            f"{self.command} {template}",
        )
        self.server.routes.append(route)

        def answer():
            if (self.headers["Authorization"], self.headers["Project"]) != (
                f"Bearer {KEY}",
                PROJECT,
            ):
                return 401, {"error": f"Bad token: {self.headers['Authorization']}", "status": 401}
            request = json.loads(body) if self.headers.get_content_subtype() == "json" else body
            try:
                _check(request, described.get("requestBody", {}))
                reply = self.server.answer(route, name, dict(parse_qsl(url.query)), request)
                _check(reply[1], described["responses"][str(reply[0])])
            except (jsonschema.ValidationError, KeyError) as breach:
                self.server.breaches.append(breach)
                return 400, {"error": str(breach), "status": 400}
            return reply

        if reply := self.server.fault(route, answer):
            self._send(*reply)

    do_GET = do_POST = do_DELETE = respond

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(data)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


def _route(path):
    """The spec's template for a path, and the name that the path puts in it."""
    if path in spec()["paths"]:
        return path, ""
    for template in spec()["paths"]:
        if found := re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", template), path):
            return template, found[1]
    raise LookupError(path)
