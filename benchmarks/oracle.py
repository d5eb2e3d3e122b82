"""Checks a record against the oracle: `python -m benchmarks.oracle RECORD REPO PYTHON`."""

import json
import os
import sys
from collections import Counter
from pathlib import Path

from tests.support.oracle import check


def report(record_path: Path, repo: Path, python: Path) -> int:
    """Prints one row of figures and each disagreement, and returns how many there are."""
    record = json.loads(record_path.read_bytes())
    verdict = check(record, repo, os.path.abspath(python))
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
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(bool(report(*map(Path, sys.argv[1:]))))
