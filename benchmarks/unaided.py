"""Scores the reviews of projects on which fencewalk was run with no settings."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

from benchmarks.pairs import DATA
from benchmarks.tables import add_json_option, provenance, publish
from fencewalk.record import Record, load
from fencewalk.site.measurements import Figure, Measurement, Table

RAN = "ran unaided"
METHOD = """\
A model named ten kinds of project, with reserves, before any was tried, so this is no random \
sample. Each was installed as its contributors would, until its own tests passed with the network \
off. Five gave way to a reserve before any review. Only the first review of each counts, as the \
faults that it showed were then worked on. {provenance}

A project ran unaided if its review ended with no flag, passed as many tests as the project's own \
command, and was not contradicted by the oracle, which runs mutants again in fresh processes.

To repeat a row, install the project at that commit, and run the first command in it:

```sh
fencewalk review --base HEAD~1 --out FOLDER/NAME.json
python -m benchmarks.unaided FOLDER
```"""
NOTE = (
    "Two commits gave no mutant; one of them, dpaste's, was picked by mistake and changes no code. "
    "On toot the oracle objected to a status that it did not know, which is counted all the same."
)


@dataclass(frozen=True)
class Project:
    name: str
    repository: str
    commit: str
    kind: str
    own_command: str
    # How many tests pass under that command.
    own_tests: int
    # None if the oracle could not run.
    oracle_disagreements: int | None


def outcome(project: Project, record: Record | None) -> str:
    if record is None:
        return "no record"
    if record.status != "complete":
        return record.status.replace("_", " ")
    # The project's own tests pass.
    if any(finding.kind in ("regression", "failing") for finding in record.findings):
        return "a false alarm"
    if _passing(record) < project.own_tests:
        return "fewer tests passed"
    return RAN if project.oracle_disagreements == 0 else "the oracle did not agree"


def measure(projects: list[Project], folder: Path) -> Measurement:
    paths = [folder / f"{project.name}.json" for project in projects]
    records = [load(path) if path.exists() else None for path in paths]
    rows = [_row(*pair) for pair in zip(projects, records, strict=True)]
    figure = Figure(
        value=f"{sum(row[-1] == RAN for row in rows)} of {len(rows)}",
        label="projects ran unaided",
        sample="Python and JavaScript, from GitHub. Each at the first attempt, with no settings.",
    )
    columns = ["Project", "Commit", "Kind", "Its passing tests", "Ours", "Mutants", "Outcome"]
    table = Table(
        id="unaided", title="First reviews", columns=columns, rows=rows, note=NOTE, figures=[figure]
    )
    method = METHOD.format(provenance=provenance([record for record in records if record]))
    return Measurement(title="Does it run unaided?", method=method, tables=[table])


def _passing(record: Record) -> int:
    return sum(suite.tests for suite in record.suites)


def _row(project: Project, record: Record | None) -> list[str]:
    ours = [str(_passing(record)), str(len(record.mutants))] if record else ["", ""]
    given = [project.repository, project.commit, project.kind, str(project.own_tests)]
    return [*given, *ours, outcome(project, record)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds each project's record, as NAME.json")
    add_json_option(parser)
    options = parser.parse_args()
    projects = [Project(**row) for row in json.loads((DATA / "unaided.json").read_bytes())]
    publish(measure(projects, options.folder), options.json)
