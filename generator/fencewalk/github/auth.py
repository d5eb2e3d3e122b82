"""Signing in: with a token, or as a GitHub App."""

import os
import re
import time

from fencewalk.errors import BadInput
from fencewalk.github.api import Refused, Request, connect

_PERMISSIONS = {"checks": "write", "pull_requests": "write"}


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
        raise BadInput("Posting as an App needs `pip install 'fencewalk[github-app]'`.") from None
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
