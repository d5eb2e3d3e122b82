"""Runs an offered test on a version, by the project's own runner and with no network."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from difflib import SequenceMatcher
from itertools import pairwise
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
    run = _run_typescript if pair.repository else _run_python
    with tempfile.TemporaryDirectory(prefix="replay-") as scratch:
        tree = Path(scratch, "tree")
        left_out = shutil.ignore_patterns(".fencewalk", "__pycache__", "node_modules")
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
            if (result := run(pair, folder, tree, test.id)) == "passed":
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


def _output(
    pair: Pair, folder: Path, tree: Path, packages: Path, programs: Path, command: list[str]
) -> str:
    """Runs `command`, with the installed `packages` beside the tree. Empty if it takes too long."""
    repo = folder / "repo"
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", folder]
    mounts += ["--ro-bind", packages, folder / packages.name]
    # The tree takes the repository's place, where an editable install looks for it.
    mounts += ["--bind", tree, repo, "--chdir", repo]
    sandbox = ["bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", *mounts]
    env = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "HOME": "/tmp", **pair.env}
    try:
        done = subprocess.run(
            [*sandbox, *command], env=env, capture_output=True, timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return ""
    return (done.stdout + done.stderr).decode(errors="replace")


def _run_typescript(pair: Pair, folder: Path, tree: Path, test_id: str) -> Result:
    """Runs the test's whole file, since name filters differ between runners and versions."""
    path, name = test_id.split("::", 1)
    report = tree / "replay.json"
    report.unlink(missing_ok=True)
    # Vite writes into the nearest one, and a `tsconfig.json` may name a file in it.
    (tree / "node_modules").mkdir(exist_ok=True)
    for package in (folder / "repo/node_modules").glob("[!.]*"):
        if not (link := tree / "node_modules" / package.name).is_symlink():
            link.symlink_to(folder / "node_modules" / package.name)
    as_json = "--reporter=json" if "vitest" in pair.own_command else "--json"
    command = [*pair.own_command, path, as_json, f"--outputFile={report.name}"]
    _output(pair, folder, tree, folder / "repo/node_modules", folder / "node_modules/.bin", command)
    files = json.loads(report.read_bytes())["testResults"] if report.exists() else []
    for test in (test for file in files for test in file["assertionResults"]):
        if " > ".join(filter(None, [*test["ancestorTitles"], test["title"]])) == name:
            return test["status"] if test["status"] in ("passed", "failed") else "skipped"
    return "failed"


def _run_python(pair: Pair, folder: Path, tree: Path, test_id: str) -> Result:
    venv, command = folder / "venv", ["python", "-B", *_selecting(pair, test_id)]
    # Not by the exit status: one test alone misses a project's floor for coverage.
    summary = SUMMARY.findall(_output(pair, folder, tree, venv, venv / "bin", command))
    if not summary or re.search(r"\d failed|\d error|FAILED", summary[-1]):
        return "failed"
    return "passed" if re.search(r"\d passed|^Ran [1-9].*\s+OK$", summary[-1]) else "skipped"


def _selecting(pair: Pair, test_id: str) -> list[str]:
    if "pytest" in pair.own_command:
        # Of the row's arguments, only those that replace a setting: the rest choose tests.
        pairs = pairwise(pair.test_args)
        settings = [f"--override-ini={value}" for flag, value in pairs if flag == "-o"]
        return [*pair.own_command, *settings, "--color=no", test_id]
    path, *names = test_id.split("::")
    label = ".".join([*Path(path).with_suffix("").parts, *names])
    runner = ["-m", "unittest"] if "unittest" in pair.own_command else pair.own_command
    return [*runner, label]
