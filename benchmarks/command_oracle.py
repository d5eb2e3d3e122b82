"""Checks a record by the exit status of the project's own command, with none of the product's code.

The command should only run tests: a linter or a coverage threshold fails on a mutant too.
"""

import contextlib
import os
import random
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.support.oracle import Verdict

# What the command may do with a mutant of each status. A failing test can leave a server running.
EXPECTED = {
    "caught": ("fails", "hangs"),
    "invalid": ("fails",),
    "timeout": ("fails", "hangs"),
    "missed": ("passes",),
    "unreached": ("passes",),
}
Json = dict[str, Any]


def check(record: Json, repo: Path, command: str, sample: int | None = None) -> Verdict:
    """`command` is typed at the git root. `sample` limits the mutants of each status."""
    mutants = {mutant["id"]: mutant for mutant in record["mutants"]}
    chosen = []
    for status in EXPECTED:
        same = [mutant for mutant in mutants.values() if mutant["status"] == status]
        chosen += random.Random(0).sample(same, min(sample or len(same), len(same)))
    offers = [one for one in record["findings"] if one["test"] and one["mutant"]]
    verdict = Verdict(mutants=len(chosen), tests=len(offers))
    with tempfile.TemporaryDirectory(prefix="oracle-") as folder:
        oracle = Oracle(record["change"], repo.resolve(), Path(folder), command)
        for mutant in chosen:
            verdict.disagreements += oracle.check_mutant(mutant)
        for offer in offers:
            verdict.disagreements += oracle.check_test(offer["test"], mutants[offer["mutant"]])
    return verdict


class Oracle:
    """A copy of the head, with its own copy of the installed packages."""

    def __init__(self, change: Json, repo: Path, folder: Path, command: str) -> None:
        self.copy, self.log, self.command = folder / "copy", folder / "output", command
        _git(folder, "clone", "--quiet", "--shared", "--no-checkout", str(repo), "copy")
        _git(self.copy, "checkout", "--quiet", "--detach", change["base"])
        _git(self.copy, "apply", "--whitespace=nowarn", given=change["diff"])
        listed = _git(repo, "ls-files", "-z", "-oi", "--exclude-standard", "--directory")
        if ignored := [name for name in listed.split("\0") if name and ".fencewalk" not in name]:
            subprocess.run(["cp", "-a", "--parents", *ignored, self.copy], cwd=repo, check=True)
        packages = [f":(exclude,glob)**/node_modules{below}" for below in ("", "/**")]
        _git(self.copy, "add", "--force", "--all", "--", ".", *packages)
        self.timeout = 3600.0
        started = time.monotonic()
        if self.run() != "passes":
            raise SystemExit(f"`{command}` fails with nothing changed:\n{self.output}")
        self.timeout = 10 + 5 * (time.monotonic() - started)

    @property
    def output(self) -> str:
        return self.log.read_bytes()[-800:].decode(errors="replace")

    def check_mutant(self, mutant: Json) -> Iterator[str]:
        if (seen := self.run(mutant)) not in EXPECTED[mutant["status"]]:
            where = f"{mutant['path']}:{mutant['line']} {mutant['description']}"
            yield f"{where}: the record says {mutant['status']}, the command {seen}\n{self.output}"

    def check_test(self, test: Json, mutant: Json) -> Iterator[str]:
        if self.run(None, test) != "passes":
            yield f"{test['path']} does not pass on the head\n{self.output}"
        if self.run(mutant, test) == "passes":
            yield f"{test['path']} does not fail on its mutant\n{self.output}"

    def run(self, mutant: Json | None = None, test: Json | None = None) -> str:
        _git(self.copy, "checkout", "--quiet", "--", ".")
        _git(self.copy, "clean", "--quiet", "--force", "-dx", "--exclude=node_modules")
        for edit in filter(None, (mutant, test)):
            _git(self.copy, "apply", "--whitespace=nowarn", given=edit["patch"])
        with self.log.open("wb") as output:
            process = subprocess.Popen(
                self.command, shell=True, cwd=self.copy, stdin=subprocess.DEVNULL, stdout=output,
                stderr=output, start_new_session=True,
            )  # fmt: skip
        try:
            return "fails" if process.wait(self.timeout) else "passes"
        except subprocess.TimeoutExpired:
            return "hangs"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _git(folder: Path, *arguments: str, given: str = "") -> str:
    argv = ["git", *arguments]
    return os.fsdecode(subprocess.check_output(argv, cwd=folder, input=given.encode()))
