"""fencewalk apply"""

from pathlib import Path

import click

from fencewalk.cli.runs import find_run
from fencewalk.cli.terminal.lines import harmless
from fencewalk.review.apply import apply_finding


@click.command()
@click.argument("run")
@click.argument("finding")
@click.option(
    "--repo",
    type=click.Path(path_type=Path),
    default=".",
    help="The checkout to write into. The default is the current one.",
)
def command(run: str, finding: str, repo: Path) -> None:
    """Write a finding's test into the checkout, and for a probe its verified fix.

    RUN is a review's id, or the path of its record. Other work is never overwritten.
    """
    applied = apply_finding(find_run(run, repo), finding, repo)
    lines = [f"Wrote {path}" for path in applied.created]
    lines += [f"Fixed {path}" for path in applied.edited]
    for line in lines or ["Already applied; nothing to do."]:
        click.echo(harmless(line))
    if applied.warning:
        click.echo(harmless(applied.warning), err=True)
