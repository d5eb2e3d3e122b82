"""A repository that stands for GitHub's, with a pull request, and a clone that has not seen it."""

import subprocess

from tests.github.pulls import HOST, NEW_TESTS, OLD_TESTS, hunks, write
from tests.support import records

ADDRESS = "https://github.com/acme/shop.git"
BASE = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "shop/__init__.py": "",
    records.PATH: "def shipping(total):\n    return 5\n",
    HOST: OLD_TESTS,
}
HEAD = {
    records.PATH: "def shipping(total):\n    return 0 if total >= 50 else 5\n",
    HOST: NEW_TESTS,
}


def git(folder, *args):
    settings = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *settings, *args], cwd=folder, text=True).strip()


def clone_with_pull(folder, hub):
    upstream, clone = folder / "upstream", folder / "shop"
    git(folder, "init", "--quiet", "--initial-branch=main", "upstream")
    hub.base = _commit(upstream, BASE)
    git(folder, "clone", "--quiet", "--no-local", "upstream", "shop")
    # The remote has GitHub's address, and git fetches it from the folder.
    git(clone, "remote", "set-url", "origin", ADDRESS)
    git(clone, "config", f"url.{upstream}.insteadOf", ADDRESS)
    git(upstream, "checkout", "--quiet", "--detach")
    hub.head = _commit(upstream, HEAD)
    git(upstream, "update-ref", "refs/pull/7/head", hub.head)
    git(upstream, "tag", "a-tag")
    hub.patches = {path: hunks(BASE[path], text) for path, text in HEAD.items()}
    return clone


def _commit(folder, files):
    write(folder, files)
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message", "Work")
    return git(folder, "rev-parse", "HEAD")
