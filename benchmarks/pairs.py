"""Pairs of consecutive versions, and how each becomes a repository to review.

They are releases of a package on PyPI, or commits of a TypeScript project.
A prepared pair is a folder with `repo`, the file `ready` and, for Python, `venv`. The repository
has the older version on `main` and the newer on `pr`, which is checked out and installed.
A later version is on `fixed` for a regression, and on `next` for an ordinary change.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.projects import git

DATA = Path(__file__).with_name("data")
# What installing and testing leave in a checkout.
LEFTOVERS = ("__pycache__", ".pytest_cache", ".coverage*", "*.egg-info", "*.so", "/build")


@dataclass(frozen=True)
class Pair:
    name: str
    old: str
    new: str
    kind: str
    # What runs the suite, after `python` for a release, and what narrows it.
    own_command: list[str]
    test_args: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    changed_lines: int = 0
    plain_cpu_s: float = 0
    next: str = ""
    fixed_in: str = ""
    what: str = ""
    culprit: dict[str, str] = field(default_factory=dict)
    # A program that exits with 0 on `old` and `fixed_in`, and fails on `new`.
    repro: str = ""
    # Only for a TypeScript project, whose versions are commits.
    repository: str = ""

    @property
    def test_needs(self) -> list[str]:
        return self.requirements

    @property
    def branches(self) -> dict[str, str]:
        versions = {"main": self.old, "pr": self.new, "next": self.next, "fixed": self.fixed_in}
        return {branch: version for branch, version in versions.items() if version}


def load(sample: str) -> list[Pair]:
    """`sample` is the name of a file in `data`, such as `open`, or the path of one like it."""
    path = Path(sample) if sample.endswith(".json") else DATA / f"{sample}.json"
    return [Pair(**row) for row in json.loads(path.read_bytes())]


def argument_parser(description: str) -> argparse.ArgumentParser:
    """With the arguments that say which pairs are meant, and where they are."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=_absolute, help="where the pairs are prepared, once")
    parser.add_argument("names", nargs="*", help="default: every pair of the sample")
    parser.add_argument("--sample", default="open", help="a name in benchmarks/data, or FILE.json")
    parser.add_argument("--records", type=_absolute, help="their folder; default: FOLDER/records")
    return parser


def chosen(options: argparse.Namespace) -> list[Pair]:
    known = {pair.name: pair for pair in load(options.sample)}
    if unknown := [name for name in options.names if name not in known]:
        sys.exit(f"{options.sample} has no {', '.join(unknown)}. It has {', '.join(known)}.")
    return [known[name] for name in dict.fromkeys(options.names or known)]


def record_path(options: argparse.Namespace, pair: Pair) -> Path:
    return (options.records or options.folder / "records") / f"{pair.name}.json"


def prepare(pair: Pair, folder: Path) -> None:
    """Does nothing to a folder that is ready, and starts an unfinished one again."""
    if (folder / "ready").exists():
        return
    repo = folder / "repo"
    if pair.repository:
        _name_commits(pair, repo)
    else:
        _prepare_releases(pair, repo, folder / "venv")
    (folder / "ready").touch()


def _name_commits(pair: Pair, repo: Path) -> None:
    if not (repo / "node_modules").exists():
        sys.exit(f"Put a working checkout of {pair.repository} at {pair.new[:7]} in {repo}.")
    for branch, commit in pair.branches.items():
        git(repo, "checkout", "-q", "-B", branch, commit)
    git(repo, "checkout", "-q", "pr")


def _prepare_releases(pair: Pair, repo: Path, venv: Path) -> None:
    shutil.rmtree(repo, ignore_errors=True)
    repo.mkdir(parents=True)
    git(repo, "init", "-q")
    for branch, version in pair.branches.items():
        git(repo, "checkout", "-q", "-b", branch)
        git(repo, "rm", "-rq", "--ignore-unmatch", ".")
        _unpack(pair.name, version, repo)
        git(repo, "add", "--all", "--force")
        git(repo, "commit", "-q", "-m", f"Release {version}")
    git(repo, "checkout", "-q", "pr")
    (repo / ".git/info/exclude").write_text("\n".join(LEFTOVERS) + "\n")
    _install(pair, repo, venv)
    git(repo, "checkout", "-q", ".")  # Installing rewrites a tracked egg-info.


def _absolute(path: str) -> Path:
    return Path(path).resolve()


def _unpack(name: str, version: str, repo: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        download = ["download", "-q", "--no-deps", "--no-binary", name, "--dest", scratch]
        subprocess.run([sys.executable, "-m", "pip", *download, f"{name}=={version}"], check=True)
        [archive] = Path(scratch).iterdir()
        with tarfile.open(archive) as sdist:
            sdist.extractall(Path(scratch, "files"), filter="data")
        [top] = Path(scratch, "files").iterdir()
        # Fresh time stamps: an sdist may give every file the same one, and git would trust it.
        shutil.copytree(
            top, repo, dirs_exist_ok=True, copy_function=shutil.copy, ignore_dangling_symlinks=True
        )


def _install(pair: Pair, repo: Path, venv: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "-q"]
    # The repository has no tags, from which some projects read their version.
    env = {**os.environ, "SETUPTOOLS_SCM_PRETEND_VERSION": pair.new}
    if pair.requirements:
        subprocess.run([*pip, "--no-deps", *pair.requirements], check=True)
    subprocess.run([*pip, "--no-deps", "--editable", repo], check=True, env=env)
