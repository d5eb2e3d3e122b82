"""Reviews diffs between PyPI releases: `python -m benchmarks.releases FOLDER [NAME...]`.

Each becomes FOLDER/NAME/repo, with the older release on `main` and the newer on `release`, and
FOLDER/NAME/venv, an editable install. The oracle then checks every status of the review.
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.oracle import report
from tests.support.projects import commit, git


@dataclass(frozen=True)
class Release:
    name: str
    before: str
    after: str
    test_needs: tuple[str, ...] = ()


RELEASES = (
    Release("cachetools", "5.5.1", "5.5.2"),
    Release("humanize", "4.10.0", "4.11.0", ("freezegun==1.5.1", "coverage==7.6.1")),
    Release("sqlparse", "0.5.0", "0.5.1"),
    Release("parse", "1.19.1", "1.20.0", ("pytest-cov==5.0.0",)),
    Release("schedule", "1.2.1", "1.2.2", ("pytz==2024.1",)),
)
PYTEST = "pytest==8.3.5"


def prepare(release: Release, folder: Path) -> None:
    repo, python = folder / "repo", folder / "venv/bin/python"
    shutil.rmtree(folder, ignore_errors=True)
    repo.mkdir(parents=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    git(repo, "init", "-q", "-b", "main")
    for version in (release.before, release.after):
        if version == release.after:
            git(repo, "checkout", "-q", "-b", "release")
            git(repo, "rm", "-rq", ".")
        _unpack(python, release.name, version, repo)
        commit(repo, {}, f"{release.name} {version}")
    (repo / ".git/info/exclude").write_text("*.egg-info\n__pycache__\n")
    _pip(python, "install", PYTEST, *release.test_needs, "--editable", str(repo))
    git(repo, "checkout", "-q", ".")
    (folder / "ready").touch()


def review(folder: Path) -> Path:
    record = folder / f"{folder.name}.json"
    options = ["--head", "release", "--python", folder / "venv/bin/python", "--out", record]
    command = [sys.executable, "-m", "fencewalk", "review", folder / "repo", *options]
    subprocess.run(
        [*command, "--offline", "--skip", "claim", "--jobs", "1", "--budget", "1200"], check=True
    )
    return record


def _unpack(python: Path, name: str, version: str, repo: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        wanted = f"{name}=={version}"
        _pip(python, "download", "--no-deps", "--no-binary", name, "--dest", scratch, wanted)
        [archive] = Path(scratch).iterdir()
        with tarfile.open(archive) as sdist:
            sdist.extractall(Path(scratch, "files"), filter="data")
        [top] = Path(scratch, "files").iterdir()
        # Fresh time stamps: an sdist may give every file the same one, and git would trust it.
        shutil.copytree(top, repo, dirs_exist_ok=True, copy_function=shutil.copy)


def _pip(python: Path, *args: str) -> None:
    subprocess.run([python, "-m", "pip", "-q", "--disable-pip-version-check", *args], check=True)


def main(place: Path, names: list[str]) -> int:
    disagreements = 0
    for release in RELEASES:
        if release.name in names or not names:
            folder = place.resolve() / release.name
            if not (folder / "ready").exists():
                prepare(release, folder)
            disagreements += report(review(folder), folder / "repo", folder / "venv/bin/python")
    return disagreements


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(bool(main(Path(sys.argv[1]), sys.argv[2:])))
