"""`fencewalk export`: a record in another tool's format."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import click

from fencewalk.cli.runs import find_run
from fencewalk.errors import BadInput
from fencewalk.files import write_atomically
from fencewalk.render.annotations import workflow_commands
from fencewalk.render.markdown import report
from fencewalk.render.sarif import sarif
from fencewalk.render.stryker import stryker
from fencewalk.render.view import View

FORMATS: dict[str, Callable[[View], str]] = {
    "markdown": report,
    "sarif": lambda view: json.dumps(sarif(view), indent=2) + "\n",
    "stryker": lambda view: json.dumps(stryker(view), indent=2) + "\n",
    "annotations": workflow_commands,
}
# How an export in any of them starts.
_EXPORT = re.compile(
    rb'### \S+ fencewalk: |::(error|warning|notice) file=|{\s+"(\$schema|schemaVersion)".*'
    rb'"(driver|framework)": {\s+"name": "fencewalk"',
    re.DOTALL,
)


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
    data = FORMATS[kind](View(record)).encode()
    if out is None:
        click.echo(data, nl=False)
        return
    try:
        _refuse_foreign(out)
        write_atomically(out, data)
    except OSError as error:
        raise BadInput(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None


def _refuse_foreign(out: Path) -> None:
    if not out.exists():
        return
    if out.is_file():
        with out.open("rb") as file:
            start = file.read(1000)
        if not start or _EXPORT.match(start):
            return
    raise BadInput(f"{out} exists and is no export of fencewalk's. Remove it, or change --out.")
