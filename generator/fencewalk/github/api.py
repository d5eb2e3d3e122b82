"""A small client for GitHub's REST API: signing in, paging, rate limits and plain errors."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from fencewalk import __version__
from fencewalk.errors import BadInput, FencewalkError, how_to_add
from fencewalk.text import read_text, shorten

Json = dict[str, Any]

REPOSITORY = r"[A-Za-z0-9][A-Za-z0-9_-]*/\.*[A-Za-z0-9_-][A-Za-z0-9_.-]*"
ATTEMPTS = 4
LONGEST_WAIT = 120
MAX_PAGES = 100
_ADVICE = {
    401: "Check the token, or the App's id and private key.",
    403: "The token lacks a permission: posting needs `checks: write` and `pull-requests: write`. "
    "On a pull request from a fork it is always read-only; docs/github.md has the recipe for that.",
    404: "Check the name and the number. A private repository needs GITHUB_TOKEN.",
}
_PERMISSIONS = {"checks": "write", "pull_requests": "write"}
MAX_EVENT_BYTES = 25_000_000


class GitHubError(FencewalkError):
    """GitHub could not be reached, or did not answer in time."""


class Refused(GitHubError):
    """GitHub understood the request and said no."""

    def __init__(self, route: str, response: httpx.Response) -> None:
        self.status = response.status_code
        advice = _ADVICE.get(self.status, "Running the command again is safe.")
        super().__init__(f"GitHub answered {route} with {self.status}: {_why(response)}. {advice}")
        if self.status in (401, 404):
            self.exit_status = BadInput.exit_status


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: Json | None = None


class GitHub:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def get(self, path: str) -> Json:
        return self.send(Request("GET", path))

    def send(self, request: Request) -> Json:
        reply: Json = _read(self._exchange(request))
        return reply

    def pages(self, path: str, *, key: str | None = None, **query: str) -> Iterator[Json]:
        """Every item of a list; `key` names the list where the reply wraps it."""
        url = str(httpx.URL(path, params={**query, "per_page": 100}))
        for _ in range(MAX_PAGES):
            response = self._exchange(Request("GET", url))
            yield from _read(response)[key] if key else _read(response)
            if "next" not in response.links:
                return
            url = response.links["next"]["url"]
            if not url.startswith(str(self._http.base_url).rstrip("/") + "/"):
                raise GitHubError(f"The next page of {path} is on another host. Check the proxy.")
        raise GitHubError(f"{path} has more than {MAX_PAGES} pages, which is past the limit.")

    def _exchange(self, request: Request) -> httpx.Response:
        route = f"{request.method} {httpx.URL(request.path).path}"
        for attempt in range(1, ATTEMPTS + 1):
            try:
                response = self._http.request(request.method, request.path, json=request.body)
            except httpx.HTTPError as error:
                raise GitHubError(
                    f"Cannot reach GitHub at {self._http.base_url} ({error}). "
                    "Check the network and GITHUB_API_URL."
                ) from None
            if response.is_success:
                return response
            wait = _rate_limit_wait(response)
            if wait is not None and (wait > LONGEST_WAIT or attempt == ATTEMPTS):
                raise GitHubError(
                    f"GitHub's rate limit stopped {route}. Run again in {wait:.0f} seconds; "
                    "with GITHUB_TOKEN set the limit is higher."
                )
            # A write that failed half-way may have landed, so only reads are sent again.
            if wait is None and not (response.is_server_error and request.method == "GET"):
                break
            time.sleep(0.25 * attempt if wait is None else wait)
        raise Refused(route, response)


@contextmanager
def connect(token: str | None) -> Iterator[GitHub]:
    """Only GITHUB_API_URL says where the token goes: never a record or a pull request's URL."""
    url = os.environ.get("GITHUB_API_URL", "").strip() or "https://api.github.com"
    if not url.startswith(("https://", "http://")):
        raise BadInput(f"GITHUB_API_URL is {url!r}. Give a URL such as https://HOST/api/v3.")
    headers = {
        "Accept": "application/vnd.github+json",
        "User-Agent": f"fencewalk/{__version__}",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    if token:
        headers["Authorization"] = f"Bearer {token}"
    try:
        http = httpx.Client(base_url=url, headers=headers, timeout=30, follow_redirects=True)
    except httpx.InvalidURL as error:
        raise BadInput(f"GITHUB_API_URL is {url!r}: {error}. Correct it.") from None
    with http:
        yield GitHub(http)


def _read(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise GitHubError(
            f"{response.url.host} did not answer with JSON. Check GITHUB_API_URL."
        ) from None


def _why(response: httpx.Response) -> str:
    try:
        reply = response.json()
        return shorten(f"{reply['message']} {reply.get('errors', '')}", 300).rstrip(".")
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase


def _rate_limit_wait(response: httpx.Response) -> float | None:
    """Seconds to wait, or None if this is no rate limit. GitHub uses both 403 and 429."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    return 60 if response.status_code == 429 or "rate limit" in _why(response) else None


def given_token() -> str | None:
    for name in ("GITHUB_TOKEN", "GH_TOKEN"):
        if token := os.environ.get(name, "").strip():
            # The HTTP library would refuse it too, and quote it in the error.
            if not re.fullmatch(r"[!-~]+", token):
                raise BadInput(f"{name} holds a space or an odd character. Copy the token again.")
            return token
    return None


def posting_token(repository: str) -> str:
    """An App comes first, as a workflow always has a GITHUB_TOKEN too."""
    app_id = os.environ.get("GITHUB_APP_ID", "").strip()
    key = os.environ.get("GITHUB_APP_PRIVATE_KEY", "").strip()
    if app_id and key:
        return _installation_token(_sign(app_id, key), repository)
    if app_id or key:
        raise BadInput("To post as an App, set both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.")
    if token := given_token():
        return token
    raise BadInput(
        "Posting needs GITHUB_TOKEN, or GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY. "
        "--dry-run shows the requests and needs neither."
    )


def _sign(app_id: str, key: str) -> str:
    try:
        import jwt
        from jwt.algorithms import RSAAlgorithm  # noqa: F401  (absent without `cryptography`)
    except ImportError:
        raise BadInput(f"An App needs an extra. {how_to_add('github-app')}") from None
    now = int(time.time())
    # A minute's slack at each end, for clocks that differ.
    claims = {"iss": app_id, "iat": now - 60, "exp": now + 540}
    try:
        # Secret stores often keep a key on one line, with its line ends spelled out.
        return jwt.encode(claims, key.replace("\\n", "\n"), algorithm="RS256")
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise BadInput(
            "GITHUB_APP_PRIVATE_KEY is not an RSA private key. "
            "Set it to the content of the App's .pem file."
        ) from None


def _installation_token(signed: str, repository: str) -> str:
    with connect(signed) as github:
        try:
            installation = github.get(f"/repos/{repository}/installation")["id"]
        except Refused as error:
            if error.status != 404:
                raise
            raise BadInput(f"The App is not installed on {repository}. Install it there.") from None
        body = {"repositories": [repository.partition("/")[2]], "permissions": _PERMISSIONS}
        path = f"/app/installations/{installation}/access_tokens"
        return str(github.send(Request("POST", path, body))["token"])


def find_pull(github: GitHub, repository: str, event_file: Path) -> int | None:
    """The pull request that is still at the event's commit; None if it has moved on.

    A fork's `workflow_run` event lists no pull request, and a number in its artifact could be
    anyone's. The fork, branch and commit in the event are GitHub's own word.
    """
    text = read_text(event_file, what="an event", limit=MAX_EVENT_BYTES)
    try:
        event = json.loads(text)
        if run := event.get("workflow_run"):
            head = f"{run['head_repository']['owner']['login']}:{run['head_branch']}"
            commit, number = run["head_sha"], None
        else:
            commit = event["pull_request"]["head"]["sha"]
            head, number = "", int(event["pull_request"]["number"])
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise BadInput(
            f"{event_file} is not a pull_request or workflow_run event. Give --pr instead."
        ) from None
    path = f"/repos/{repository}/pulls"
    pulls = [github.get(f"{path}/{number}")] if number else github.pages(path, head=head)
    numbers = [int(pull["number"]) for pull in pulls if pull["head"]["sha"] == commit]
    if len(numbers) > 1:
        raise BadInput(f"The pull requests {numbers} all have this commit. Choose one with --pr.")
    return numbers[0] if numbers else None
