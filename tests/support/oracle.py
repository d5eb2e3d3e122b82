"""Checks a record the slow way, and shares no code with the product.

Each mutant's patch goes onto a fresh copy with `git apply`, and the same tests run: in a plain
pytest, or by the command of a project that tests with unittest.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

MEMORY_KB = 4_000_000
PLUGIN = """
"PYTEST_DONT_REWRITE"
import gc, json, random, traceback, zlib
import pytest

LOG = open(__file__ + ".log", "a", buffering=1)
gc.freeze()  # Spares every collection the walk over pytest itself.

def note(kind, test):
    LOG.write(json.dumps([kind, test]) + "\\n")

def pytest_collectreport(report):
    if report.failed:
        note("broken", report.nodeid)

def pytest_runtest_logstart(nodeid):
    note("started", nodeid)

@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if "seed(" not in item.fspath.read_text("latin-1"):
        random.seed(zlib.crc32(f"0 {item.nodeid}".encode()))

def pytest_runtest_logreport(report):
    if report.failed or report.when == "call":
        note(report.outcome, report.nodeid)

@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item, call):
    frames = traceback.walk_tb(call.excinfo.tb) if call.excinfo else []
    if any(f.f_code.co_name == "<module>" and f.f_globals.get("__spec__") for f, _ in frames):
        note("importing", item.nodeid)

def pytest_sessionfinish():
    note("finished", "")

def pytest_unconfigure():
    gc.freeze()  # Spares the collections at exit.
"""


@dataclass
class Run:
    events: list
    timed_out: bool
    exit_code: int
    output: str

    def tests(self, kind):
        return [test for seen, test in self.events if seen == kind]

    @property
    def passed(self):
        return set(self.tests("passed")) - set(self.tests("failed"))


@dataclass
class Verdict:
    mutants: int = 0
    tests: int = 0
    disagreements: list = field(default_factory=list)


def check(record, repo, python, arguments=(), command=""):
    """`record` is the record's JSON, parsed. `arguments` go to pytest, after the record's own."""
    verdict = Verdict()
    with tempfile.TemporaryDirectory(prefix="oracle-") as folder:
        oracle = Oracle(record, Path(repo), python, Path(folder), arguments, command)
        mutants = {mutant["id"]: mutant for mutant in record["mutants"]}
        for mutant in mutants.values():
            if mutant["status"] not in ("not_run", "missed_so_far"):
                verdict.mutants += 1
                verdict.disagreements += oracle.check_mutant(mutant)
        for finding in record["findings"]:
            if finding["test"] and finding["difference"]:
                verdict.tests += 1
                verdict.disagreements += oracle.check_difference(finding["test"])
            elif finding["test"] and finding["mutant"]:
                verdict.tests += 1
                verdict.disagreements += oracle.check_test(
                    finding["test"], mutants[finding["mutant"]]
                )
    return verdict


class Oracle:
    def __init__(self, record, repo, python, folder, arguments, command):
        [suite] = record["suites"]
        self.command = command
        self.python, self.folder, self.root = str(python), folder, suite["root"]
        self.scope, self.arguments = suite["arguments"], list(arguments)
        self.head = folder / "head"
        self._write_head(repo, record["change"])
        started = time.monotonic()
        self.baseline = self.run(self.scope, timeout=3600)
        self.timeout = 5 + 5 * (time.monotonic() - started)
        assert self.baseline.passed, f"No test passes for the oracle:\n{self.baseline.output}"
        self._keep_bytecode()
        flaky = [test.removeprefix(f"{self.root}/") for test in suite["flaky"]]
        self.unreliable = {*self.baseline.tests("failed"), *flaky}

    def check_mutant(self, mutant):
        # With nothing barred, the first failure settles it. A hang may come after one.
        stop = (
            []
            if self.unreliable or self.baseline.tests("broken") or mutant["status"] == "timeout"
            else ["-x"]
        )
        run = self.run([*self.scope, *stop], mutant)
        seen = self._status(run)
        if seen in ("timeout", "invalid") and mutant["status"] == "caught" and run.tests("started"):
            named = [test.removeprefix(f"{self.root}/") for test in mutant["caught_by"]]
            seen = self._status(self.run(named, mutant))
        if seen != {"unreached": "missed"}.get(mutant["status"], mutant["status"]):
            where = f"{mutant['path']}:{mutant['line']} {mutant['description']}"
            yield f"{where}: the record says {mutant['status']}, the oracle {seen}\n{run.output}"

    def check_test(self, test, mutant):
        path = self._selector(test)
        on_head, on_mutant = (self.run([path], edit, test) for edit in (None, mutant))
        if self.command:  # It runs every test, and must find the new one by itself.
            passes = len(on_head.passed) > len(self.baseline.passed)
            passes &= set(on_head.tests("failed")) <= self.unreliable
        else:
            passes = on_head.passed and on_head.passed == set(on_head.tests("started"))
        if not passes:
            yield f"{test['path']} does not pass on the head\n{on_head.output}"
        if not set(on_mutant.tests("failed")) - self.unreliable:
            yield f"{test['path']} does not fail on its mutant\n{on_mutant.output}"

    def check_difference(self, test):
        run = self.run([self._selector(test)], None, test)
        if not set(run.tests("failed")) - self.unreliable:
            yield f"{test['id']} does not fail on the head\n{run.output}"

    def _selector(self, test):
        path, separator, name = test["id"].partition("::")
        return os.path.relpath(path, self.root or ".") + separator + name

    def _status(self, run):
        failed = set(run.tests("failed")) - self.unreliable
        if run.timed_out:
            return "timeout"
        if set(run.tests("broken")) - set(self.baseline.tests("broken")) or not run.events:
            return "invalid"
        if failed:
            return "caught" if failed - set(run.tests("importing")) else "invalid"
        if not run.tests("finished"):
            return "caught" if run.exit_code else "unfinished"
        complete = len(run.passed - self.unreliable) >= len(self.baseline.passed - self.unreliable)
        return "missed" if complete else "unfinished"

    def run(self, tests, mutant=None, test=None, timeout=None):
        work = self.folder / "run"
        shutil.rmtree(work, ignore_errors=True)
        copy = shutil.copytree(self.head, work / "copy", symlinks=True)
        for name in ("home", "tmp", "plugin"):
            (work / name).mkdir()
        (work / "plugin/oracle_plugin.py").write_text(PLUGIN)
        for edit in filter(None, (mutant, test)):
            _git(copy, "apply", "--whitespace=nowarn", stdin=edit["patch"])
            file = copy / edit["path"]
            for stale in file.parent.glob(f"__pycache__/{file.stem}.*"):
                stale.unlink()
        return self._pytest(work, copy / self.root, tests, timeout or self.timeout)

    def _pytest(self, work, project, tests, timeout):
        # Ahead of any installed copy, editable or not.
        path = [project / name for name in ("src", "lib", "") if (project / name).is_dir()]
        env = {
            "PATH": os.path.dirname(self.python) + os.pathsep + os.defpath,
            "HOME": str(work / "home"),
            "TMPDIR": str(work / "tmp"),
            "LANG": "C.UTF-8",
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": os.pathsep.join(map(str, [*path, work / "plugin"])),
        }
        options = ["-q", "--tb=line", "-p", "oracle_plugin", "--continue-on-collection-errors"]
        capped = ["sh", "-c", f'ulimit -d {MEMORY_KB}; exec "$@"', "sh"]
        command = [*capped, self.python, "-m", "pytest", *options, *tests, *self.arguments]
        if self.command:
            command = [*capped, "sh", "-c", self.command]
        with (work / "output").open("wb") as output:
            process = subprocess.Popen(
                command, cwd=project, env=env, stdin=subprocess.DEVNULL, stdout=output,
                stderr=output, start_new_session=True,
            )  # fmt: skip
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
            timed_out = process.returncode is None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log = work / "plugin/oracle_plugin.py.log"
        events = list(map(json.loads, log.read_text().splitlines())) if log.exists() else []
        printed = (work / "output").read_bytes().decode(errors="replace")
        events = list(_unittest_events(printed)) if self.command else events
        return Run(events, timed_out, process.wait(), printed[-800:])

    def _write_head(self, repo, change):
        left_out = shutil.ignore_patterns(".fencewalk", ".venv", "__pycache__")
        shutil.copytree(repo, self.head, symlinks=True, ignore=left_out)
        # Cleaned first, as the base may not ignore the built files that the head needs.
        _git(self.head, "reset", "--quiet", "--hard")
        _git(self.head, "clean", "--quiet", "--force", "-d")
        _git(self.head, "checkout", "--quiet", "--force", "--detach", change["base"])
        _git(self.head, "apply", "--whitespace=nowarn", stdin=change["diff"])
        shutil.rmtree(self.head / ".git")

    def _keep_bytecode(self):
        """Of the unchanged files only, or every run would compile the whole project."""
        copy = self.folder / "run/copy"
        for cache in copy.rglob("__pycache__"):
            if (target := self.head / cache.relative_to(copy)).parent.is_dir():
                shutil.copytree(cache, target, dirs_exist_ok=True)


def _unittest_events(printed):
    """From its summary, which counts the tests that pass and does not name them."""
    for name in re.findall(r"(?m)^(?:FAIL|ERROR): (\S+ \(\S+\))", printed):
        yield "broken" if "_FailedTest" in name else "failed", name
    if ran := re.search(r"(?m)^Ran (\d+) tests? in .*\s+(.*)", printed):
        skipped = sum(map(int, re.findall(r"skipped=(\d+)", ran[2])))
        yield from (("passed", str(number)) for number in range(max(1, int(ran[1]) - skipped)))
        yield "finished", ""


def _git(folder, *args, stdin=""):
    env = {**os.environ, "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    subprocess.run(["git", *args], cwd=folder, env=env, input=stdin.encode(), check=True)
