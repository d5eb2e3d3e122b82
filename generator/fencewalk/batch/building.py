"""Gets a manifest's examples ready: each repository built, and its packages installed."""

import hashlib
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from fencewalk.batch.examples import build_example
from fencewalk.batch.manifest import Manifest
from fencewalk.errors import CannotReview, FencewalkError
from fencewalk.review.workspace import NAME, folder_in
from fencewalk.text import decode, shorten

INSTALL_SECONDS = 900
_KEPT = (NAME, "node_modules")


def build_examples(
    manifest: Manifest, say: Callable[[str], None], *, offline: bool = False
) -> dict[Path, str]:
    """Returns why each repository that could not be built could not."""
    problems = {}
    for repo, example in manifest.examples.items():
        try:
            _clear(folder_in(manifest.home, "examples", repo.name))
            build_example(example, repo)
            _install_packages(repo, say, offline)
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


def _install_packages(repo: Path, say: Callable[[str], None], offline: bool) -> None:
    lock, stamp = repo / "package-lock.json", repo / "node_modules" / ".installed-from"
    if not lock.is_file():
        return
    digest = hashlib.sha256(lock.read_bytes()).hexdigest()
    if stamp.is_file() and stamp.read_text() == digest:
        return
    if (repo / ".npmrc").exists():
        raise CannotReview("its .npmrc could make npm run a program or send a key. Remove it.")
    if not shutil.which("npm"):
        raise CannotReview("npm is not on PATH. Install Node.js.")
    say(f"Installing the packages of {repo.name}.")
    command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    try:
        subprocess.run(
            [*command, "--offline" if offline else "--prefer-offline"],
            cwd=repo,
            input=b"",
            capture_output=True,
            timeout=INSTALL_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise CannotReview(f"`npm ci` took over {INSTALL_SECONDS} s. Check the network.") from None
    except subprocess.CalledProcessError as error:
        hint = " Run once with --build-only and without --offline." if offline else ""
        raise CannotReview(f"`npm ci` said: {shorten(decode(error.stderr), 300)}{hint}") from None
    stamp.parent.mkdir(exist_ok=True)
    stamp.write_text(digest)
