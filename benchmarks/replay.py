"""Runs an offered test on a release, by the project's own runner and with no network."""

import os
import re
import shutil
import subprocess
import tempfile
from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal

from benchmarks.pairs import Pair
from fencewalk.record.gaps import OfferedTest
from tests.support.projects import git

Result = Literal["passed", "failed", "skipped"]
TIMEOUT_SECONDS = 120
# The closing words of pytest, and of unittest.
SUMMARY = re.compile(r"^Ran \d+ tests? in .*\s+.*|^[= ]*\d+ [a-z]+.* in [\d.]+s", re.MULTILINE)


def replay(pair: Pair, folder: Path, test: OfferedTest, branch: str) -> Result:
    """Runs it on `branch` in the head's test file and, failing that, in the branch's own."""
    with tempfile.TemporaryDirectory(prefix="replay-") as scratch:
        tree = Path(scratch, "tree")
        left_out = shutil.ignore_patterns(".fencewalk", "__pycache__")
        shutil.copytree(folder / "repo", tree, symlinks=True, ignore=left_out)
        file = tree / test.path
        git(tree, "checkout", "-qf", "pr")
        head = _lines(file)
        apply = ["git", "apply", "--whitespace=nowarn"]
        subprocess.run(apply, cwd=tree, input=test.patch.encode(), check=True)
        patched = _lines(file)
        file.unlink()
        git(tree, "checkout", "-qf", branch)
        # The head's file may import a name that the branch has dropped: not the test's fault.
        versions = [patched, _carry_over(head, patched, _lines(file) or head)]
        file.parent.mkdir(parents=True, exist_ok=True)
        for version in dict.fromkeys(map(b"".join, versions)):
            file.write_bytes(version)
            if (result := _run(pair, folder, tree, test.id)) == "passed":
                break
        return result


def _lines(file: Path) -> list[bytes]:
    return file.read_bytes().splitlines(keepends=True) if file.exists() else []


def _carry_over(head: list[bytes], patched: list[bytes], later: list[bytes]) -> list[bytes]:
    """Adds the patch's new lines to `later`. Git would refuse where their neighbours changed."""
    places = {0: 0}
    for tag, start, end, later_start, later_end in SequenceMatcher(None, head, later).get_opcodes():
        for line in range(start + 1, end + 1):
            places[line] = later_start + line - start if tag == "equal" else later_end
    merged = list(later)
    for tag, _, end, first, last in reversed(SequenceMatcher(None, head, patched).get_opcodes()):
        if tag != "equal":
            merged[places[end] : places[end]] = patched[first:last]
    return merged


def _run(pair: Pair, folder: Path, tree: Path, test_id: str) -> Result:
    repo, venv = folder / "repo", folder / "venv"
    # The tree takes the repository's place, where the editable install looks for it.
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp"]
    mounts += ["--ro-bind", venv, venv, "--bind", tree, repo, "--chdir", repo]
    sandbox = ["bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", *mounts]
    env = {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}", "HOME": "/tmp", **pair.env}
    command = [*sandbox, venv / "bin/python", "-B", *_selecting(pair, test_id)]
    try:
        done = subprocess.run(command, env=env, capture_output=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return "failed"
    # Not by the exit status: one test alone misses a project's floor for coverage.
    summary = SUMMARY.findall((done.stdout + done.stderr).decode(errors="replace"))
    if not summary or re.search(r"\d failed|\d error|FAILED", summary[-1]):
        return "failed"
    return "passed" if re.search(r"\d passed|^Ran [1-9].*\s+OK$", summary[-1]) else "skipped"


def _selecting(pair: Pair, test_id: str) -> list[str]:
    if "pytest" in pair.own_command:
        return [*pair.own_command, "--color=no", test_id]
    path, *names = test_id.split("::")
    label = ".".join([*Path(path).with_suffix("").parts, *names])
    runner = ["-m", "unittest"] if "unittest" in pair.own_command else pair.own_command
    return [*runner, label]
