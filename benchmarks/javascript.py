"""Reviews a change to three npm libraries, beside an oracle and Stryker on the same lines.

    python -m benchmarks.javascript WORK_FOLDER [LIBRARY ...]

Needs Linux, Node 20 or later, and the npm registry. Each change adds a few lines of the release
back to a base that lacks them. All three tools see the same test files and one job at a time.
"""

import ctypes
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.oracle import report

STRYKER = "9.6.1"
PR_SET_CHILD_SUBREAPER = 36
GIT = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
ZOD_CONFIG = """
import { fileURLToPath } from "node:url";
const source = fileURLToPath(new URL("src/v3/index.ts", import.meta.url));
export default { test: { alias: { "zod/v3": source } } };
"""


@dataclass(frozen=True)
class Library:
    release: str
    runner: str
    install: tuple[str, ...]
    path: str
    first: int
    last: int
    # The other test files are deleted, since the oracle runs them all for each mutant.
    tests: tuple[str, ...]
    # Configuration that its package lacks.
    files: dict[str, str] = field(default_factory=dict)
    with_stryker: bool = True


LIBRARIES = {
    "comment-parser": Library(
        "comment-parser@1.4.1",
        "jest",
        ("jest@27.5.1", "ts-jest@27.1.5", "typescript@4.9.5", "@types/jest@27.5.2"),
        "src/parser/block-parser.ts",
        44,
        45,
        ("tests/unit/block-parser.spec.ts", "tests/unit/util.spec.ts"),
        # Its first test run fails with this jest and ts-jest.
        with_stryker=False,
    ),
    "interceptors": Library(
        "@mswjs/interceptors@0.39.8",
        "vitest",
        ("vitest@3.2.4", "vite@7.3.8"),
        "src/utils/findPropertySource.ts",
        9,
        19,
        ("src/utils/findPropertySource.test.ts", "src/utils/createProxy.test.ts"),
    ),
    "zod": Library(
        "zod@3.25.76",
        "vitest",
        ("vitest@4.1.12", "vite@7.3.8"),
        "src/v3/types.ts",
        1357,
        1358,
        ("src/v3/tests/number.test.ts", "src/v3/tests/nan.test.ts"),
        {"vitest.config.mjs": ZOD_CONFIG},
    ),
}


def run(folder: Path, *argv: str, given: str | None = None) -> str:
    done = subprocess.run(argv, cwd=folder, input=given, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(argv)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def prepare(library: Library, repo: Path) -> None:
    shutil.rmtree(repo, ignore_errors=True)
    repo.mkdir(parents=True)
    archive = run(repo.parent, "npm", "pack", "--silent", library.release).strip()
    run(repo, "tar", "xzf", f"../{archive}", "--strip-components", "1")
    for test in [*repo.rglob("*.test.*"), *repo.rglob("*.spec.*")]:
        if str(test.relative_to(repo)) not in library.tests:
            test.unlink()
    # Its linters, bundlers and browsers are not needed, and its other tests are not shipped.
    manifest = json.loads((repo / "package.json").read_text())
    manifest |= {"devDependencies": {}, "scripts": {"test": " ".join(test_command(library))}}
    files = {"package.json": json.dumps(manifest), ".gitignore": "node_modules\ncoverage\n"}
    for name, text in (files | library.files).items():
        (repo / name).write_text(text)
    stryker = [
        f"@stryker-mutator/{name}@{STRYKER}" for name in ("core", f"{library.runner}-runner")
    ]
    run(
        repo,
        "npm",
        "install",
        "--save-dev",
        "--ignore-scripts",
        "--prefer-offline",
        *library.install,
        *stryker,
    )

    lines = (repo / library.path).read_bytes().splitlines(keepends=True)
    run(repo, *GIT, "init", "--quiet")
    for version in (lines[: library.first - 1] + lines[library.last :], lines):
        (repo / library.path).write_bytes(b"".join(version))
        run(repo, *GIT, "add", "--all")
        run(repo, *GIT, "commit", "--quiet", "--message", "Change")


def test_command(library: Library) -> list[str]:
    return ["vitest", "run"] if library.runner == "vitest" else ["jest", "--coverage=false", "-i"]


def timed(repo: Path, *argv: str) -> tuple[float, float]:
    """Wall and CPU seconds. Orphans count: this process adopts them and waits for them."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started, before = time.monotonic(), cpu()
    run(repo, *argv)
    wall = time.monotonic() - started
    try:
        while True:
            os.wait()
    except ChildProcessError:
        return wall, cpu() - before


def review(repo: Path) -> tuple[list[dict[str, str]], tuple[float, float]]:
    shutil.rmtree(repo / ".fencewalk", ignore_errors=True)
    out = repo.with_suffix(".json")
    flags = ["--base", "HEAD~", "--offline", "--skip", "claim", "--jobs", "1", "--budget", "3000"]
    flags += ["--skip", "witness"]  # Stryker writes no test.
    times = timed(repo, sys.executable, "-m", "fencewalk", "review", *flags, "--out", str(out))
    return json.loads(out.read_text())["mutants"], times


def stryker(library: Library, repo: Path) -> tuple[list[dict[str, str]], tuple[float, float]]:
    lines = f"{library.path}:{library.first}-{library.last}"
    flags = ["--testRunner", library.runner, "--mutate", lines, "--reporters", "json"]
    times = timed(repo, "node_modules/.bin/stryker", "run", *flags, "--concurrency", "1")
    results = json.loads((repo / "reports/mutation/mutation.json").read_text())
    shutil.rmtree(repo / "reports")
    return results["files"][library.path]["mutants"], times


def measure(name: str, work: Path) -> bool:
    library, repo = LIBRARIES[name], work / name
    if not (repo / ".git").exists():
        prepare(library, repo)
    results = {"fencewalk": review(repo)}
    if library.with_stryker:
        results["Stryker"] = stryker(library, repo)
    for tool, (mutants, (wall, cpu)) in results.items():
        statuses = dict(Counter(mutant["status"] for mutant in mutants))
        each = f"{cpu / len(mutants):.2f} CPU s and {wall / len(mutants):.2f} s each"
        print(f"{name}, {tool}: {len(mutants)} mutants, {each}; {statuses}", flush=True)
    return not report(repo.with_suffix(".json"), repo, command="npm test")


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= LIBRARIES.keys():
        sys.exit(f"{__doc__}\nLibraries: {', '.join(LIBRARIES)}")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    agreed = [measure(name, Path(sys.argv[1]).resolve()) for name in sys.argv[2:] or LIBRARIES]
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
