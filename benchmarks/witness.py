"""Measures the witness search: `python -m benchmarks.witness CORPUS CHECKOUTS [NAME...]`.

CORPUS holds instances.jsonl and predictions.jsonl, in SWE-bench's formats. CHECKOUTS holds
INSTANCE/repo and INSTANCE/venv. Each resolved patch whose name contains a NAME is reviewed with no
model; the maintainers' fix only grades the tests afterwards.
"""

import argparse
import json
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fencewalk.record import Record
from fencewalk.record.gaps import OfferedTest
from fencewalk.review.gaps import witness
from fencewalk.review.options import Options
from fencewalk.review.pipeline import review

# Enough for every mutant to get a status. The search has its own, smaller limit.
BUDGET = 1500


@dataclass(frozen=True)
class Row:
    name: str
    equals_gold: bool
    record: Record

    @property
    def top_test(self) -> OfferedTest | None:
        return next((finding.test for finding in self.record.findings if finding.test), None)

    @property
    def holds(self) -> bool:
        return self.top_test is not None and self.top_test.result_on("reference") == "passed"

    @property
    def seconds(self) -> float:
        """From the first search job to the last run of the gate, on the recorded timeline."""
        runs = [
            run
            for run in self.record.runs
            if run.purpose in ("witness", "gate") and run.tree != "reference"
        ]
        return max((run.end for run in runs), default=0) - min((r.start for r in runs), default=0)

    @property
    def allowed(self) -> float:
        plain_run = sum(suite.duration for suite in self.record.suites)
        return max(witness.SECONDS, witness.PLAIN_RUNS * plain_run)

    def __str__(self) -> str:
        test = self.top_test
        kinds = {one.diagnosis.kind for one in self.record.findings if one.diagnosis}
        found = f"{test.pins}, {'holds' if self.holds else 'FAILS'} on gold" if test else ""
        found = found or ", ".join(sorted(kinds)) or "no gap"
        name = self.name + (" (equals gold)" if self.equals_gold else "")
        return f"{name:<88} {found:<28} {self.seconds:5.1f} s of {self.allowed:.0f}"


def measure(corpus: Path, checkouts: Path, names: Sequence[str], jobs: int | None) -> Iterator[Row]:
    instances = {row["instance_id"]: row for row in _read(corpus / "instances.jsonl")}
    resolved = [patch for patch in _read(corpus / "predictions.jsonl") if patch["resolved"]]
    patches = {f"{patch['instance_id']}/{patch['slug']}": patch for patch in resolved}
    for name in dict.fromkeys(name for part in names or [""] for name in patches if part in name):
        patch = patches[name]
        instance = patch["instance_id"]
        options = Options(
            repo=checkouts / instance / "repo",
            python=str(checkouts / instance / "venv/bin/python"),
            base="main",
            head=f"agent-with-tests/{patch['slug']}",
            reference="gold-with-tests",
            offline=True,
            skip=("claim",),
            budget=BUDGET,
            jobs=jobs,
            # Cached times would be those of another day.
            fresh=True,
            runner_args=tuple(instances[instance]["environment"]["test_paths"]),
        )
        yield Row(name, patch["same_code_as_gold"], review(options))


def _read(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def summary(rows: Sequence[Row]) -> Iterator[str]:
    tested = [row for row in rows if row.top_test]
    parts = {
        "all": tested,
        "existing": [row for row in tested if row.top_test and row.top_test.pins == "existing"],
        "new": [row for row in tested if row.top_test and row.top_test.pins == "new"],
        "equal to gold": [row for row in tested if row.equals_gold],
        "other than gold": [row for row in tested if not row.equals_gold],
    }
    yield f"{len(rows)} patches, {sum(bool(row.record.findings) for row in rows)} with a gap"
    for name, part in parts.items():
        yield f"{name}: {len(part)} with a test, {sum(row.holds for row in part)} hold on gold"
    yield f"within the time limit: {sum(row.seconds <= row.allowed for row in rows)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--slowdown", type=int, default=1, help="stretch the limit when busy")
    given = parser.parse_args()
    witness.SECONDS *= given.slowdown
    rows = []
    for row in measure(given.corpus, given.checkouts.resolve(), given.names, given.jobs):
        rows.append(row)
        print(row, flush=True)
        if row.top_test:
            print(textwrap.indent(row.top_test.source, "    "), flush=True)
    print("", *summary(rows), sep="\n")


if __name__ == "__main__":
    main()
