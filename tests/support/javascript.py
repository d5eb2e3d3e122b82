"""JavaScript fixture projects, run with the pinned packages in tests/support/npm."""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from fencewalk.change import open_change
from fencewalk.languages.interface import Hints, Selection
from fencewalk.languages.javascript.language import JavaScript
from fencewalk.sandbox import open_sandbox
from fencewalk.sandbox.interface import Checkpoint

PACKAGES = (
    Path(os.environ.get("FENCEWALK_TEST_NPM", Path(__file__).parent / "npm")) / "node_modules"
)
SCRIPTS = {
    "vitest": "vitest run --globals",
    "jest": "jest",
    "mocha": "mocha --require ./globals.cjs '**/*.test.js' --ignore 'node_modules/**'",
    "node": "node --require ./globals.cjs --test",
}
# So that one test file serves every runner.
EXPECT = "globalThis.expect = (value) => require('expect').expect(value);"
GLOBALS = {
    "mocha": """
        const { it: test, before: beforeAll, after: afterAll } = require("mocha");
        Object.assign(globalThis, { test, beforeAll, afterAll });""",
    "node": """
        const { before: beforeAll, after: afterAll, ...rest } = require("node:test");
        Object.assign(globalThis, { beforeAll, afterAll }, rest);""",
}


def manifest(test, **fields):
    return json.dumps({"name": "demo", "scripts": {"test": test}, **fields})


def project_files(runner):
    """A package whose tests need no import of `test` and `expect`."""
    files = {"package.json": manifest(SCRIPTS[runner]), ".gitignore": "node_modules\n"}
    return files | ({"globals.cjs": GLOBALS[runner] + EXPECT} if runner in GLOBALS else {})


def link_packages(repo):
    assert PACKAGES.is_dir(), "Run `npm ci --prefix tests/support/npm --ignore-scripts` first."
    (repo / "node_modules").symlink_to(PACKAGES)
    return repo


def commit(repo, files):
    for path, content in files.items():
        (repo / path).parent.mkdir(parents=True, exist_ok=True)
        (repo / path).write_bytes(content.encode() if isinstance(content, str) else content)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Edit", "--allow-empty"]):
        subprocess.run(["git", *identity, *arguments], cwd=repo, check=True)


class Lab:
    """A project and a sandbox, without the lenses."""

    def __init__(self, project, sandbox):
        self.project = project
        self.sandbox = sandbox

    def run(self, jobs):
        results = {}
        self.sandbox.run(jobs, deadline=time.monotonic() + 600, on_result=results.__setitem__)
        return [results[index] for index in range(len(jobs))]

    def report(self, *tests, edits=None, **options):
        job = self.project.runner.job(Selection(tests, **options), edits or {})
        (result,) = self.run([job])
        print(result.output.decode())
        return self.project.runner.read_report(result)

    def mutations(self, path):
        return self.project.syntax.mutate(path, self.project.change.read(path), range(1, 1000))

    def trace(self, mutations):
        (result,) = self.run([self.project.runner.trace_job(Selection(), mutations)])
        print(result.output.decode())
        runner = self.project.runner
        return runner.read_report(result), runner.read_trace(result, mutations)


@contextmanager
def open_project(tmp_path, files, *, base=None, install=link_packages, hints=None):
    """The change adds `files`."""
    repo = tmp_path / "repo"
    repo.mkdir()
    commit(repo, base or {})
    commit(repo, files)
    install(repo)
    with open_change(repo, base="HEAD~", head="HEAD", patch=None) as change:
        paths = [path for path in files if path.endswith(JavaScript.suffixes)]
        yield JavaScript().discover(change, paths, hints or Hints())[0]


@contextmanager
def open_lab(tmp_path, files, *, sandbox="bubblewrap", **options):
    with open_project(tmp_path, files, **options) as project:
        change, needs = project.change, project.environment
        checkpoint = Checkpoint(change.tree, change.checkout, needs.mounts, needs.caches)
        opened = open_sandbox(sandbox, checkpoint, slots=1)
        try:
            yield Lab(project, opened)
        finally:
            opened.close()
