"""Small git repositories to review."""

import atexit
import functools
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
import venv
from pathlib import Path

from fencewalk.review.options import Options
from fencewalk.review.pipeline import run_review

IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")


def git(repo, *args):
    done = subprocess.run(["git", *IDENTITY, *args], cwd=repo, capture_output=True, check=True)
    return done.stdout.decode().strip()


def write_files(folder, files):
    """Text is dedented, bytes are written as they are, and None deletes."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(textwrap.dedent(content).lstrip("\n"))


def commit(repo, files, message="Change"):
    write_files(repo, files)
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "-m", message)


def make_repo(tmp_path, base, head, message="Change"):
    """`base` on main, and `head` on top of it on the branch `change`, which is checked out."""
    repo = tmp_path / "project"
    repo.mkdir(parents=True)
    git(repo, "init", "-q", "-b", "main")
    commit(repo, base, "Start")
    git(repo, "checkout", "-q", "-b", "change")
    commit(repo, head, message)
    return repo


@functools.cache
def lean_python():
    """An environment with pytest and no plugin: it starts in a third of the time of our own."""
    folder = Path(tempfile.mkdtemp(prefix="lean-"))
    atexit.register(shutil.rmtree, folder)
    # A distribution's build is optimised, and one from pyenv is not.
    system = f"/usr/bin/python{sysconfig.get_python_version()}"
    command = [system, "-m", "venv", "--without-pip", folder]
    if not os.path.exists(system) or subprocess.run(command, capture_output=True).returncode:
        venv.create(folder, symlinks=True, clear=True)
    copy_pytest(folder)
    return str(folder / "bin" / "python")


def copy_pytest(folder):
    """Into a virtual environment, of any version of Python."""
    installed = Path(sysconfig.get_path("purelib"))
    [target] = folder.glob("lib/*/site-packages")
    for pattern in (
        "pytest",
        "pytest-*",
        "_pytest",
        "pluggy*",
        "iniconfig*",
        "packaging",
        "pygments",
    ):
        for package in installed.glob(pattern):
            shutil.copytree(package, target / package.name)
    shutil.copy2(installed / "py.py", target)


def review_repo(repo, **options):
    return run_review(Options(**{"repo": repo, "python": lean_python(), **options}))


def fencewalk(*args, cwd, env=None):
    """The real command, in a process of its own."""
    return subprocess.run(
        [sys.executable, "-m", "fencewalk", *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )
