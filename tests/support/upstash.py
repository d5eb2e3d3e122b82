"""Upstash's REST API on loopback, in front of a real redis-server."""

import base64
import json
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import redis

TOKEN = "stand-in-token"


class Upstash(ThreadingHTTPServer):
    """Set `fault` to a function of the request's handler, and it answers in place of Redis."""

    request_queue_size = 256

    def __init__(self, database):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.database = database
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"UPSTASH_REDIS_REST_URL": self.url, "UPSTASH_REDIS_REST_TOKEN": TOKEN}
        self.commands = []
        self.fault = None
        self.released = threading.Event()

    def slots_taken(self):
        return self.database.zcard("fencewalk:calls")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.words = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.commands.append(self.words)
        if self.server.fault:
            self.server.fault(self)
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.reply(401, {"error": "WRONGPASS invalid or missing auth token"})
        elif self.path != "/":
            self.reply(400, {"error": "ERR the stand-in takes single commands only"})
        else:
            self.reply(*self.execute())

    def execute(self):
        try:
            result = self.server.database.execute_command(*self.words)
        except redis.ResponseError as error:
            return 400, {"error": f"ERR {error}"}
        return 200, {"result": _encode(result, self.headers["Upstash-Encoding"] == "base64")}

    def reply(self, status, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


def _encode(value, as_base64):
    if isinstance(value, list):
        return [_encode(item, as_base64) for item in value]
    if isinstance(value, bytes):
        return (base64.b64encode(value) if as_base64 and value != b"OK" else value).decode()
    return value


@contextmanager
def redis_server():
    # A folder of its own, as a socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "redis")
        command = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            try:
                database = redis.Redis(
                    unix_socket_path=str(socket), protocol=2, max_connections=1000
                )
                while not _is_up(database):
                    assert process.poll() is None, "redis-server did not start"
                    time.sleep(0.01)
                yield database
            finally:
                process.kill()


def _is_up(database):
    try:
        return database.ping()
    except redis.ConnectionError:
        return False


@contextmanager
def upstash_server(database):
    """Starts with an empty database."""
    database.flushall()
    with Upstash(database) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
