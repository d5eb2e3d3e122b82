"""A loopback GitHub. It checks requests by the OpenAPI description, and keeps GitHub's rules."""

import itertools
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

from tests.github import schemas

REPOSITORY = "acme/shop"
URL = f"https://github.com/{REPOSITORY}/pull/7"
REPO = "/repos/{owner}/{repo}"
# Token: the App's slug, or None for a person.
TOKENS = {"workflow": "github-actions", "read-only": "github-actions", "personal": None}
ROUTES = {}


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.reply = status, {"message": message}, headers or {}


def route(method, template):
    def register(function):
        ROUTES[method, template] = function
        return function

    return register


def require(condition, status, message):
    if not condition:
        raise Refusal(status, message)


def right_side(patch):
    """The lines that a comment may be on: added ones and their context."""
    hunks = re.findall(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", patch, re.MULTILINE)
    return {int(start) + step for start, size in hunks for step in range(int(size or 1))}


class GitHubStandIn:
    def __init__(self):
        self.head, self.base, self.description = "b" * 40, "a" * 40, ""
        self.patches, self.issues, self.tokens = {}, {}, dict(TOKENS)
        self.checks, self.comments, self.line_comments = [], [], []
        self.annotations, self.log, self.faults = {}, [], []
        # Called with (method, path) before each request; it may raise a Refusal.
        self.interfere = lambda method, path: None
        self.app_key = None
        self._ids = itertools.count(100)
        self._server = HTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}/api/v3"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def new(self, **fields):
        number = next(self._ids)
        return {"id": number, "html_url": f"{URL}#{number}", **fields}

    def answer(self, method, target, token, body):
        address = urlsplit(target)
        path, self.query = address.path.removeprefix("/api/v3"), dict(parse_qsl(address.query))
        self.log.append((method, path, token))
        self.interfere(method, path)
        template, values = next(
            (template, values)
            for (verb, template) in ROUTES
            if verb == method and (values := schemas.match(template, path)) is not None
        )
        schemas.check_request(method, template, self.query, body)
        self._admit(method, template, token)
        if template.startswith(REPO):
            self.repository, values = "/".join(values[:2]), values[2:]
            require(self.repository == REPOSITORY or "{issue_number}" in template, 404, "Not Found")
        self.body, self.links = body, {}
        self.next_page = f"{self.url}{path}"
        status, reply = ROUTES[method, template](self, *values)
        schemas.check_reply(method, template, status, reply)
        return status, reply, self.links

    def _admit(self, method, template, token):
        self.token = token
        if "installation" in template:
            try:
                claims = jwt.decode(token, self.app_key, algorithms=["RS256"], issuer="42")
            except jwt.PyJWTError:
                raise Refusal(401, "A JSON web token could not be decoded") from None
            require(claims["exp"] <= time.time() + 600, 401, "'exp' is too far in the future")
            return
        require(token in self.tokens or (not token and method == "GET"), 401, "Bad credentials")
        writable = method == "GET" or token != "read-only"
        require(writable, 403, "Resource not accessible by integration")

    @property
    def user(self):
        slug = self.tokens[self.token]
        return {"login": f"{slug}[bot]" if slug else "maintainer"}

    def page(self, items):
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        if len(items) > size * number:
            query = urlencode({**self.query, "page": number + 1})
            self.links = {"Link": f'<{self.next_page}?{query}>; rel="next"'}
        return items[size * (number - 1) : size * number]

    def text(self, body):
        require(0 < len(body) <= 65536, 422, "Body is too long (maximum is 65536 characters)")
        return body

    def pull(self):
        ends = {"head": {"sha": self.head}, "base": {"sha": self.base}}
        return {"number": 7, "html_url": URL, "title": "A change", "body": self.description, **ends}

    def edit(self, comments, comment_id):
        comment = next(one for one in comments if one["id"] == int(comment_id))
        require(comment["user"] == self.user, 403, "That comment is someone else's")
        comment["body"] = self.text(self.body["body"])
        return 200, comment

    def fill(self, run):
        require(run["app"]["slug"] == self.tokens[self.token], 403, "Invalid app_id")
        output = dict(self.body["output"])
        require(all(len(output[k].encode()) <= 65535 for k in ("summary", "text")), 422, "Too big")
        added = output.pop("annotations", [])
        for note in added:
            fits = len(note["title"]) <= 255 and 0 < len(note["message"].encode()) <= 65536
            require(fits and 1 <= note["start_line"] <= note["end_line"] < 2**31, 422, "Invalid")
        notes = self.annotations.setdefault(run["id"], [])
        notes += added
        run.update(self.body, output={**output, "annotations_count": len(notes)})
        return run


@route("GET", "/user")
def _user(hub):
    require(hub.tokens[hub.token] is None, 403, "Resource not accessible by integration")
    return 200, hub.user


@route("GET", REPO + "/installation")
def _installation(hub):
    return 200, {"id": 5}


@route("POST", "/app/installations/{installation_id}/access_tokens")
def _access_token(hub, installation):
    require(installation == "5" and hub.body["repositories"] == ["shop"], 422, "Not installed")
    hub.tokens["ghs_42_a.b.c"] = "our-app"
    return 201, {"token": "ghs_42_a.b.c"}


@route("GET", REPO + "/pulls")
def _pulls(hub):
    return 200, hub.page([hub.pull()] if hub.query["head"] == "stranger:fix" else [])


@route("GET", REPO + "/pulls/{pull_number}")
def _pull(hub, number):
    require(number == "7", 404, "Not Found")
    return 200, hub.pull()


@route("GET", REPO + "/pulls/{pull_number}/files")
def _files(hub, number):
    return 200, hub.page([{"filename": k, "patch": v} for k, v in hub.patches.items()])


@route("GET", REPO + "/issues/{issue_number}")
def _issue(hub, number):
    visible = hub.token or not hub.repository.endswith("private")
    require(visible and (hub.repository, int(number)) in hub.issues, 404, "Not Found")
    return 200, {"title": f"Issue {number}", "body": hub.issues[hub.repository, int(number)]}


@route("GET", REPO + "/commits/{ref}/check-runs")
def _checks(hub, commit):
    runs = [
        r for r in hub.checks if (r["head_sha"], r["name"]) == (commit, hub.query["check_name"])
    ]
    return 200, {"total_count": len(runs), "check_runs": hub.page(runs[::-1])}


@route("POST", REPO + "/check-runs")
def _create_check(hub):
    require(hub.tokens[hub.token], 403, "You must authenticate via a GitHub App.")
    hub.checks.append(hub.fill(hub.new(app={"slug": hub.tokens[hub.token]})))
    return 201, hub.checks[-1]


@route("PATCH", REPO + "/check-runs/{check_run_id}")
def _update_check(hub, run_id):
    return 200, hub.fill(next(run for run in hub.checks if run["id"] == int(run_id)))


@route("GET", REPO + "/pulls/{pull_number}/comments")
def _line_comments(hub, number):
    return 200, hub.page(hub.line_comments)


@route("POST", REPO + "/pulls/{pull_number}/reviews")
def _review(hub, number):
    assert hub.body["event"] == "COMMENT" and hub.body["body"], "it would stay pending"
    require(hub.body["commit_id"] == hub.head, 422, "No such commit")
    for one in hub.body["comments"]:
        inside = one["line"] in right_side(hub.patches.get(one["path"], ""))
        require(inside and one["side"] == "RIGHT", 422, "Line could not be resolved")
        hub.text(one["body"])
    hub.line_comments += [hub.new(user=hub.user, **one) for one in hub.body["comments"]]
    return 200, hub.new()


@route("PATCH", REPO + "/pulls/comments/{comment_id}")
def _edit_line_comment(hub, comment_id):
    return hub.edit(hub.line_comments, comment_id)


@route("GET", REPO + "/issues/{issue_number}/comments")
def _comments(hub, number):
    return 200, hub.page(hub.comments)


@route("POST", REPO + "/issues/{issue_number}/comments")
def _comment(hub, number):
    hub.comments.append(hub.new(user=hub.user, body=hub.text(hub.body["body"])))
    return 201, hub.comments[-1]


@route("PATCH", REPO + "/issues/comments/{comment_id}")
def _edit_comment(hub, comment_id):
    return hub.edit(hub.comments, comment_id)


def _handler(hub):
    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            token = self.headers.get("Authorization", "").removeprefix("Bearer ")
            try:
                body = json.loads(data) if data else None
                status, reply, headers = hub.answer(self.command, self.path, token, body)
            except Refusal as refusal:
                status, reply, headers = refusal.reply
            except Exception as error:
                # The fixture fails the test on these, so that no fallback can hide one.
                hub.faults.append(f"{self.command} {self.path}: {error!r}"[:1000])
                status, reply, headers = 400, {"message": hub.faults[-1]}, {}
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_POST = do_PATCH = serve

        def log_message(self, *args):
            pass

    return Handler
