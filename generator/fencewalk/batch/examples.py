"""Builds each example into a git repository, with the same commits on every machine."""

import shutil
from collections.abc import Callable
from pathlib import Path

from fencewalk.batch.manifest import Manifest
from fencewalk.change.git import NO_CONFIG, git
from fencewalk.errors import BadInput, FencewalkError
from fencewalk.languages.conventions import BYTECODE_FOLDER, PACKAGES_FOLDER, TOOL_FOLDERS
from fencewalk.languages.javascript.installed import install_locked_packages
from fencewalk.review.store import NAME, folder_in

_KEPT = (NAME, PACKAGES_FOLDER)
_FIXED = NO_CONFIG | {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (
        ("NAME", "fencewalk examples"),
        ("EMAIL", "examples@fencewalk.invalid"),
        ("DATE", "2026-01-01T00:00:00Z"),
    )
}
_NOT_COPIED = shutil.ignore_patterns("MESSAGE", *TOOL_FOLDERS)


def build_examples(
    manifest: Manifest, say: Callable[[str], None], *, offline: bool = False
) -> dict[Path, str]:
    """Returns why each repository that could not be built could not."""
    problems = {}
    for repo, example in manifest.examples.items():
        try:
            _clear(folder_in(manifest.home, "examples", repo.name))
            build_example(example, repo)
            install_locked_packages(repo, say, offline)
        except (FencewalkError, OSError) as error:
            problems[repo] = f"The example {example.name} could not be built: {error}"
    return problems


def _clear(repo: Path) -> None:
    """A build that was killed may have left locks and stray files."""
    for path in repo.iterdir():
        if path.is_symlink() or path.is_file():
            path.unlink()
        elif path.name not in _KEPT:
            shutil.rmtree(path)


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
    _git(repo, "add", "--all", "--", ".", f":!*{BYTECODE_FOLDER}*")
    _git(repo, "commit", "-q", "--allow-empty", "-m", message)


def _git(repo: Path, *args: str) -> None:
    git(repo, *args, env=_FIXED)
