"""Opens a pull request by its URL: a clone of its repository, and what it claims."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt

from fencewalk.change.git import GitError, git, git_line
from fencewalk.errors import BadInput, CannotReview
from fencewalk.files import temporary_folder
from fencewalk.github.api import (
    REPOSITORY,
    GitHub,
    GitHubError,
    Json,
    Refused,
    connect,
    given_token,
)
from fencewalk.review.options import Options

_URL = re.compile(
    rf"(?:https?://|(?=github\.com/))(?P<host>[^/\s]+)/(?P<repository>{REPOSITORY})"
    r"/pull/(?P<number>[0-9]{1,9})(?:[/?#]\S*)?"
)
# Adds objects and nothing else: no ref, tag or FETCH_HEAD changes.
_FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
MAX_ISSUES = 5
_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?::[ \t]*|[ \t]+)"
    rf"(?:({REPOSITORY})?#|https?://(?:www\.)?([^/\s]+)/({REPOSITORY})/issues/)([0-9]{{1,9}})\b",
    re.IGNORECASE,
)


@contextmanager
def open_pull(url: str, options: Options) -> Iterator[Options]:
    """`options` for that pull request. A base, head or issue that the user gave is kept."""
    address = _URL.fullmatch(url.strip())
    if not address:
        raise BadInput(f"{url} is not like https://github.com/OWNER/NAME/pull/NUMBER.")
    host, repository = address["host"].lower().removeprefix("www."), address["repository"]
    _check_request(host, options)
    remote = _remote_for(options.repo, host, repository)
    with connect(given_token()) as github, temporary_folder() as folder:
        pull = github.get(f"/repos/{repository}/pulls/{int(address['number'])}")
        base, head = options.base or pull["base"]["sha"], options.head or pull["head"]["sha"]
        _fetch(options.repo, remote, [base, head])
        issue = options.issue or _write_claim(github, repository, pull, folder)
        yield replace(options, base=base, head=head, issue=issue)


def _write_claim(github: GitHub, repository: str, pull: Json, folder: Path) -> Path:
    path = folder / "pull-request.md"
    path.write_bytes(claim_text(github, repository, pull).encode(errors="replace"))
    return path


def _check_request(host: str, options: Options) -> None:
    if options.patch:
        raise BadInput("Give a pull request's URL or --patch, not both: each names the change.")
    if options.offline:
        raise BadInput(
            "A pull request's URL needs the network, which --offline rules out. "
            "Fetch its branch and give --head instead."
        )
    if host != "github.com" and not os.environ.get("GITHUB_API_URL"):
        raise BadInput(
            f"{host} is not github.com. If it is a GitHub Enterprise server, set GITHUB_API_URL."
        )


def _remote_for(folder: Path, host: str, repository: str) -> str:
    """Only the end of a remote's address is compared, as SSH aliases and mirrors hide the host."""
    ending = re.compile(rf"[/:]{re.escape(repository)}(\.git)?/*$", re.IGNORECASE)
    for row in git_line(folder, "config", "--get-regexp", r"^remote\..*\.url$").split("\n"):
        key, _, address = row.partition(" ")
        if ending.search(address):
            return key.removeprefix("remote.").removesuffix(".url")
    raise BadInput(
        f"This folder is not a clone of {repository}. Run this in one, with its dependencies "
        f"installed. In a fork's clone: `git remote add upstream https://{host}/{repository}`."
    )


def _fetch(folder: Path, remote: str, names: list[str]) -> None:
    commits = [name for name in names if re.fullmatch(r"[0-9a-f]{40,64}", name)]
    missing = [commit for commit in commits if git_line(folder, "cat-file", "-t", commit) == ""]
    if not missing:
        return
    try:
        git(folder, *_FETCH, "--refmap=", "--", remote, *missing)
    except GitError as error:
        raise CannotReview(
            f"Cannot fetch the pull request's commits. Check that `git fetch {remote}` works; in "
            f"a workflow, check out with `fetch-depth: 0`. Git says:\n{error.detail}"
        ) from None


def closed_issues(description: str, repository: str, host: str) -> list[tuple[str, int]]:
    """Only prose counts: templates keep `Fixes #123` in a comment, and examples in code."""
    paragraphs = [
        "".join(part.content if part.type == "text" else _gap(part.type) for part in block.children)
        for block in MarkdownIt().parse(description)
        if block.children
    ]
    found = [
        ((short or linked or repository).lower(), int(number))
        for short, site, linked, number in _CLOSES.findall("\n".join(paragraphs))
        if site.lower() in ("", host)
    ]
    return list(dict.fromkeys(found))


def claim_text(github: GitHub, repository: str, pull: Json) -> str:
    parts = []
    host = urlsplit(pull["html_url"]).netloc.lower()
    for index, (home, number) in enumerate(closed_issues(pull["body"] or "", repository, host)):
        if index == MAX_ISSUES:
            parts.append(f"(Only the first {MAX_ISSUES} issues that this closes were read.)")
            break
        issue = _read_issue(github if home == repository.lower() else None, home, number)
        parts.append(_section(issue) if issue else f"({home}#{number} could not be read.)")
    return "\n\n".join([*parts, _section(pull)]) + "\n"


def _read_issue(github: GitHub | None, repository: str, number: int) -> Json | None:
    """Another repository is read with no token: a stranger chose it, and records get published."""
    path = f"/repos/{repository}/issues/{number}"
    if github is None:
        try:
            with connect(None) as anonymous:
                return anonymous.get(path)
        except GitHubError:
            return None
    try:
        return github.get(path)
    except Refused as refusal:
        if refusal.status not in (403, 404, 410):
            raise
        return None


def _gap(token_type: str) -> str:
    """Emphasis and links join their neighbours; code and line breaks part them."""
    return "" if token_type.endswith(("_open", "_close")) else "\n"


def _section(item: Json) -> str:
    return f"# {item['title']}\n\n{item.get('body') or ''}".strip()
