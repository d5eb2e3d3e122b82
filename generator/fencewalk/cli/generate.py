"""`fencewalk generate`: records to a static site."""

import sys
from pathlib import Path

import click

from fencewalk.site import generate, stale_files
from fencewalk.text import count, printable

STALE_FILES_NAMED = 10


@click.command()
@click.argument("runs_dir", type=click.Path(path_type=Path), default="recorded_runs")
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    default="public",
    show_default=True,
    help="The site's folder.",
)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if the site is stale.")
def command(runs_dir: Path, out: Path, check: bool) -> None:
    """Turn the records in RUNS_DIR (default: recorded_runs) into a static site."""
    if not check:
        click.echo(printable(f"Wrote the site. Open {generate(runs_dir, out)}"))
        return
    stale = stale_files(runs_dir, out)
    if not stale:
        click.echo(printable(f"{out} is up to date."))
        return
    lines = [
        f"{out} is stale in {count(len(stale), 'file')}. Run `fencewalk generate` without --check.",
        *(f"  {name}" for name in stale[:STALE_FILES_NAMED]),
    ]
    click.echo(printable("\n".join(lines)), err=True)
    sys.exit(1)
