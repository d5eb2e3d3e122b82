"""Reviewing a pull request by its URL, in a clone of its repository."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fencewalk.change.git import GitError, git, git_line
from fencewalk.errors import BadInput, CannotReview
from fencewalk.github.api import REPOSITORY, GitHub, Json, connect
from fencewalk.github.auth import given_token
from fencewalk.github.issues import claim_text
from fencewalk.review.options import Options
from fencewalk.temporary import temporary_folder

_URL = re.compile(
    rf"(?:https?://|(?=github\.com/))(?P<host>[^/\s]+)/(?P<repository>{REPOSITORY})"
    r"/pull/(?P<number>[0-9]{1,9})(?:[/?#]\S*)?"
)
# Adds objects and nothing else: no ref, tag or FETCH_HEAD changes.
_FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")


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
