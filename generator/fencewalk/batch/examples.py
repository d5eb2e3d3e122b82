"""Builds an example into a git repository, with the same commits on every machine.

An example is a folder with `base/`, the project, and `changes/NAME/`, the files that one pull
request adds or edits beside a `MESSAGE`. The repository has `main`, and a branch for each change.
"""

import shutil
from pathlib import Path

from fencewalk.change.git import NO_CONFIG, git
from fencewalk.errors import BadInput

_FIXED = NO_CONFIG | {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (
        ("NAME", "fencewalk examples"),
        ("EMAIL", "examples@fencewalk.invalid"),
        ("DATE", "2026-01-01T00:00:00Z"),
    )
}
_NOT_COPIED = shutil.ignore_patterns("MESSAGE", "__pycache__", "node_modules", ".*_cache")


def build_example(example: Path, repo: Path) -> Path:
    """Building again keeps what git ignores there: installed packages and cached runs."""
    if not (example / "base").is_dir():
        raise BadInput(f"{example} is no example: it has no base/ folder. Check the path.")
    repo.mkdir(parents=True, exist_ok=True)
    _git(repo, "init", "-q", "-b", "main")
    _git(repo, "checkout", "-q", "-f", "--orphan", "building")
    _git(repo, "rm", "-q", "-r", "-f", "--ignore-unmatch", ".")
    _commit(repo, example / "base", "Start the project")
    _git(repo, "branch", "-M", "main")
    for change in sorted(example.glob("changes/*/")):
        _git(repo, "checkout", "-q", "-B", change.name, "main")
        message = change / "MESSAGE"
        _commit(repo, change, message.read_text() if message.is_file() else change.name)
    _git(repo, "checkout", "-q", "main")
    return repo


def _commit(repo: Path, files: Path, message: str) -> None:
    shutil.copytree(
        files, repo, ignore=_NOT_COPIED, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    _git(repo, "add", "--all", "--", ".", ":!*__pycache__*")
    _git(repo, "commit", "-q", "--allow-empty", "-m", message)


def _git(repo: Path, *args: str) -> None:
    git(repo, *args, env=_FIXED)
