"""What a review costs, in plain runs of the same tests: `python -m benchmarks.speed -h`."""

import argparse
import ast
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import fencewalk
from benchmarks import pairs
from benchmarks.timing import Review, plain_run, print_row, review, timed
from tests.support.projects import commit, git

ROWS = {
    "red": "Whether anything is red, on screen",
    "statuses": "Every status, with `--skip witness`",
    "prose": "The same after a commit to the README",
    "function": "The same after one function changes",
    "test": "The same after one test file changes",
    "default": "The whole default review",
}
STATUSES_ONLY = ("--skip", "witness")


def measure(
    repo: Path, python: Path, pair: pairs.Pair, without: Collection[str]
) -> Iterator[tuple[str, float, Review]]:
    """The seconds for each of `ROWS`. A later review has the results of the first one only."""
    tests = ("--", *pair.test_args)
    first = review(repo, python, *STATUSES_ONLY, *tests)
    yield "red", first.seconds_to_red, first
    yield "statuses", first.seconds, first
    kept = shutil.copytree(repo / ".fencewalk", repo.with_name("kept"))
    for name, files in _later_commits(repo, first.record).items():
        if name in without:
            continue
        commit(repo, files)
        again = review(repo, python, *STATUSES_ONLY, *tests)
        if differing := _statuses(first).items() - _statuses(again).items():
            print(f"{repo.parent.name}, {name}: other statuses for {differing}", file=sys.stderr)
        yield name, again.seconds, again
        git(repo, "reset", "-q", "--hard", "HEAD^")
        shutil.rmtree(repo / ".fencewalk")
        shutil.copytree(kept, repo / ".fencewalk")
    if "default" not in without:
        shutil.rmtree(repo / ".fencewalk")
        whole = review(repo, python, *tests)
        yield "default", whole.seconds, whole


def _later_commits(repo: Path, record: dict[str, Any]) -> dict[str, dict[str, bytes]]:
    def extended(path: str, text: bytes) -> dict[str, bytes]:
        return {path: (repo / path).read_bytes() + text}

    commits = {}
    if readme := next(repo.glob("README*"), None):
        commits["prose"] = extended(readme.name, b"\nOne more sentence.\n")
    if edit := next(filter(None, (_edited_function(repo, one) for one in record["mutants"])), None):
        commits["function"] = edit
    files = record["change"]["files"]
    tests = [one["path"] for one in files if one["role"] == "test" and one["head_text"]]
    if tests := [path for path in tests if path.endswith(".py")]:
        commits["test"] = extended(tests[0], b"\n\ndef test_one_more():\n    assert 1 + 1 == 2\n")
    return commits


def _edited_function(repo: Path, mutant: dict[str, Any]) -> dict[str, bytes] | None:
    """One more statement in the function around a mutant."""
    source = (repo / mutant["path"]).read_bytes()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and node.lineno < mutant["line"] <= (
            node.end_lineno or 0
        ):
            last, lines = node.body[-1], source.splitlines(keepends=True)
            if last.lineno > node.lineno and not hasattr(last, "decorator_list"):
                lines.insert(
                    last.lineno - 1, lines[last.lineno - 1][: last.col_offset] + b"id(0)\n"
                )
                return {mutant["path"]: b"".join(lines)}
    return None


def _statuses(done: Review) -> dict[str, str]:
    return {mutant["id"]: mutant["status"] for mutant in done.record["mutants"]}


def main(options: argparse.Namespace) -> None:
    folder, chosen = options.folder, pairs.chosen(options)
    for pair in chosen:
        pairs.prepare(pair, folder / pair.name)
    timed([sys.executable, "-m", "compileall", "-q", *fencewalk.__path__], folder)  # As pip does.
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; seconds (plain runs)\n")
    print_row("Change", "Tests", "Plain run", "Mutants", "Missed", *ROWS, "Peak memory")
    ratios: dict[str, list[float]] = {name: [] for name in ROWS}
    for pair in chosen:
        python = folder / pair.name / "venv/bin/python"
        with tempfile.TemporaryDirectory(prefix="speed-") as place:
            repo = Path(place, pair.name, "repo")
            left_out = shutil.ignore_patterns(".fencewalk", "__pycache__")
            shutil.copytree(folder / pair.name / "repo", repo, symlinks=True, ignore=left_out)
            plain = plain_run(repo, python, [*pair.own_command, *pair.test_args])
            steps = measure(repo, python, pair, options.without)
            found = {key: (seconds, done) for key, seconds, done in steps}
        cells = dict.fromkeys(ROWS, "")
        for key, (seconds, _) in found.items():
            ratios[key].append(seconds / plain)
            cells[key] = f"{seconds:.1f} s ({seconds / plain:.1f})"
        first = found["statuses"][1]
        counts = len(first.record["mutants"]), first.count("missed")
        memory = f"{max(done.megabytes for _, done in found.values()):.0f} MB"
        tests = first.record["suites"][0]["tests"]
        print_row(pair.name, tests, f"{plain:.2f} s", *counts, *cells.values(), memory)
    print()
    print_row("What", "Median, in plain runs", "Changes")
    for key, values in ratios.items():
        if values:
            print_row(ROWS[key], f"{statistics.median(values):.1f}", len(values))


if __name__ == "__main__":
    parser = pairs.argument_parser(__doc__)
    optional = list(ROWS)[2:]
    parser.add_argument("--without", nargs="+", choices=optional, default=(), help="rows to skip")
    main(parser.parse_intermixed_args())
