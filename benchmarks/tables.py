"""Shows a measurement as Markdown, and saves it for the site."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks.timing import print_row
from fencewalk.record import Record
from fencewalk.site.measurements import Measurement


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, help="also save it here, for the site")


def publish(measurement: Measurement, path: Path | None) -> None:
    for table in measurement.tables:
        print_row(*table.columns)
        print_row(*["---"] * len(table.columns))
        for row in table.rows:
            print_row(*row)
        figures = [f"- {one.value} {one.label}. {one.sample}" for one in table.figures]
        print("", *filter(None, [table.note, *figures]), "", sep="\n")
    if path:
        path.write_text(measurement.model_dump_json(indent=1) + "\n", encoding="utf-8")


def provenance(records: Sequence[Record]) -> str:
    """What the records say of how they were made."""
    versions = ", ".join(sorted({record.tool_version for record in records}))
    models = sorted({call.model for record in records for call in record.model_calls})
    return f"Measured with fencewalk {versions}, and {' and '.join(models) or 'no model'}."
