"""`fencewalk export`: a record in another tool's format."""

import json
from collections.abc import Callable
from pathlib import Path

import click

from fencewalk.cli.runs import find_run
from fencewalk.errors import BadInput
from fencewalk.files import write_atomically
from fencewalk.github.annotations import workflow_commands
from fencewalk.github.exports.sarif import sarif
from fencewalk.github.exports.stryker import stryker
from fencewalk.github.report import report
from fencewalk.record import Record

FORMATS: dict[str, Callable[[Record], str]] = {
    "markdown": report,
    "sarif": lambda record: json.dumps(sarif(record), indent=2) + "\n",
    "stryker": lambda record: json.dumps(stryker(record), indent=2) + "\n",
    "annotations": workflow_commands,
}


@click.command()
@click.argument("run")
@click.option(
    "--format",
    "kind",
    type=click.Choice([*FORMATS, "html"]),
    default="markdown",
    show_default=True,
    help="`annotations` are a GitHub workflow's commands; `html` is the page, and needs --out.",
)
@click.option(
    "--out", type=click.Path(path_type=Path), help="Write to this file, or for html this folder."
)
def command(run: str, kind: str, out: Path | None) -> None:
    """Print the review RUN, a record's path or id, in another tool's format."""
    record = find_run(run)
    if kind == "html":
        if out is None:
            raise BadInput("The page is several files. Name a folder for them with --out.")
        from fencewalk.site import export_page

        export_page(record, out)
        return
    data = FORMATS[kind](record).encode()
    if out is None:
        click.echo(data, nl=False)
        return
    try:
        write_atomically(out, data)
    except OSError as error:
        raise BadInput(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None
