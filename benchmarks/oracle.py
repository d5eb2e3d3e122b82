"""Checks a record against an oracle, in a copy of the repository.

python -m benchmarks.oracle RECORD REPO PYTHON                  with a plain pytest
python -m benchmarks.oracle RECORD REPO --command "npm test"    by a command's exit status
"""

import argparse
import json
import os
import sys
from collections import Counter
from pathlib import Path

from benchmarks import command_oracle
from tests.support.oracle import check


def report(
    record_path: Path,
    repo: Path,
    python: Path | None = None,
    command: str = "",
    sample: int | None = None,
) -> int:
    """Prints one row of figures and each disagreement, and returns how many there are."""
    record = json.loads(record_path.read_bytes())
    if python:
        verdict = check(record, repo, os.path.abspath(python), command=command)
    else:
        verdict = command_oracle.check(record, repo, command, sample)
    statuses = Counter(mutant["status"] for mutant in record["mutants"])
    lines = sum(len(f["lines"]) for f in record["change"]["files"] if f["role"] == "source")
    print(
        f"{record_path.stem}: {lines} changed source lines, {record['suites'][0]['tests']} tests,"
        f" mutants {dict(statuses.most_common())}; checked {verdict.mutants} mutants and"
        f" {verdict.tests} offered tests: {len(verdict.disagreements)} disagreements",
        *verdict.disagreements,
        sep="\n",
        flush=True,
    )
    return len(verdict.disagreements)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("record_path", type=Path)
    parser.add_argument("repo", type=Path)
    runner = parser.add_mutually_exclusive_group(required=True)
    runner.add_argument("python", type=Path, nargs="?")
    runner.add_argument("--command", help="typed at the git root; it should only run tests")
    parser.add_argument("--sample", type=int, help="with --command: mutants of each status to try")
    sys.exit(bool(report(**vars(parser.parse_args()))))
