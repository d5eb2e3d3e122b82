"""The commands for the site: `generate` and `serve`."""

import logging
import sys
from pathlib import Path

import click

from fencewalk.errors import BadInput
from fencewalk.live.app import create_app
from fencewalk.live.local import HOST, open_server
from fencewalk.site import generate, stale_files
from fencewalk.text import count, printable

STALE_FILES_NAMED = 10


@click.command(
    "generate",
)
@click.argument("runs_dir", type=click.Path(path_type=Path), default="recorded_runs")
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    default="public",
    show_default=True,
    help="The site's folder.",
)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if the site is stale.")
def generate_command(runs_dir: Path, out: Path, check: bool) -> None:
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


@click.command(
    "serve",
)
@click.argument("site", metavar="[DIR]", type=click.Path(path_type=Path), default="public")
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes any free port.",
)
@click.option(
    "--runs",
    metavar="RUNS_DIR",
    type=click.Path(path_type=Path),
    default="recorded_runs",
    show_default=True,
    help="The records that the site was generated from.",
)
def serve_command(site: Path, port: int, runs: Path) -> None:
    """Serve the site in DIR (default: public) and POST /api/ask, on loopback only."""
    if not (site / "index.html").is_file():
        raise BadInput(
            f"There is no site in {site}: it has no index.html. "
            "Run `fencewalk generate` first, or name the folder that it wrote."
        )
    app = create_app(runs)
    try:
        server = open_server(site, app, port)
    except OSError as error:
        raise BadInput(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from None
    logging.basicConfig(format="fencewalk: %(message)s")
    click.echo(printable(f"Serving {site} at http://{HOST}:{server.server_port}/ (Ctrl-C stops)"))
    if not runs.is_dir():
        click.echo(printable(f"Ask live is off: there is no folder {runs}. Name one with --runs."))
    elif app.answerer.missing:
        click.echo(f"Ask live gives recorded answers. For live ones, set {app.answerer.missing}.")
    with server:
        server.serve_forever()
