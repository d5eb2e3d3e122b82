"""`fencewalk verify`"""

import sys
from pathlib import Path
from typing import Any

import click

from fencewalk.cli.runs import find_run
from fencewalk.cli.terminal.lines import harmless
from fencewalk.review.options import Options
from fencewalk.sandbox import LOCAL_SANDBOXES
from fencewalk.text import count


@click.command("verify")
@click.argument("run")
@click.option(
    "--repo",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="A clone that has the review's base commit.",
)
@click.option("--python", metavar="PATH", help="The project's interpreter.")
@click.option("--sandbox", type=click.Choice(LOCAL_SANDBOXES), default="auto")
@click.option("--allow-network", is_flag=True, help="Let the tests use the network.")
@click.option("--pass-env", metavar="NAME", multiple=True, help="Give the tests this variable.")
def command(run: str, **options: Any) -> None:
    """Run the evidence of review RUN again, with no model, and say what no longer holds.

    The code is the recorded base commit plus the recorded diff; your checkout is not changed.
    Exits with 0 when everything holds, and with 1 when something does not.
    """
    record = find_run(run, options["repo"])
    from fencewalk.review.verify import verify

    checks = failed = 0
    for check in verify(record, Options(**options)):
        checks += 1
        if check.objection is None:
            click.echo(f"{click.style('holds ', fg='green')} {harmless(check.statement)}")
        else:
            failed += 1
            click.echo(f"{click.style('FAILS ', fg='red')} {harmless(check.statement)}")
            click.echo(f"       {harmless(check.objection)}")
    if failed:
        click.echo(f"\nNo longer true: {failed} of {count(checks, 'statement')}.")
        sys.exit(1)
    click.echo(
        f"\nEverything holds: {count(checks, 'statement')}."
        if checks
        else "This review has no evidence to run."
    )
