"""Runs an offered test on a release, by the project's own runner and with no network."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Literal

from benchmarks.pairs import Pair
from fencewalk.record.gaps import OfferedTest
from tests.support.projects import git

Result = Literal["passed", "failed", "skipped"]
TIMEOUT_SECONDS = 120


def replay(pair: Pair, folder: Path, test: OfferedTest, branch: str) -> Result:
    """The tree is that of `branch`, but for the test's file, which is the head's with the patch."""
    with tempfile.TemporaryDirectory(prefix="replay-") as scratch:
        tree = Path(scratch, "tree")
        left_out = shutil.ignore_patterns(".fencewalk", "__pycache__")
        shutil.copytree(folder / "repo", tree, symlinks=True, ignore=left_out)
        git(tree, "checkout", "-qf", "pr")
        apply = ["git", "apply", "--whitespace=nowarn"]
        subprocess.run(apply, cwd=tree, input=test.patch.encode(), check=True)
        file = tree / test.path
        patched = file.read_bytes()
        git(tree, "checkout", "-qf", branch)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(patched)
        return _run(pair, folder, tree, test.id)


def _run(pair: Pair, folder: Path, tree: Path, test_id: str) -> Result:
    repo, venv = folder / "repo", folder / "venv"
    # The tree takes the repository's place, where the editable install looks for it.
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp"]
    mounts += ["--ro-bind", venv, venv, "--bind", tree, repo, "--chdir", repo]
    sandbox = ["bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", *mounts]
    env = {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}", "HOME": "/tmp", **pair.env}
    command = [*sandbox, venv / "bin/python", *_selecting(pair, test_id)]
    try:
        done = subprocess.run(command, env=env, capture_output=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return "failed"
    if done.returncode:
        return "failed"
    ran = re.search(rb"\d+ passed|^Ran [1-9].*\s+OK$", done.stdout + done.stderr, re.MULTILINE)
    return "passed" if ran else "skipped"


def _selecting(pair: Pair, test_id: str) -> list[str]:
    if "pytest" in pair.own_command:
        return [*pair.own_command, test_id]
    path, *names = test_id.split("::")
    label = ".".join([*Path(path).with_suffix("").parts, *names])
    runner = ["-m", "unittest"] if "unittest" in pair.own_command else pair.own_command
    return [*runner, label]
