"""`fencewalk doctor`."""

import sys
from pathlib import Path

import click

from fencewalk.cli.terminal.lines import paint, sentence
from fencewalk.review.checkup import check_up

_MARKS = {
    "ok": ("✓", "green"),
    "optional": ("–", None),
    "weak": ("!", "yellow"),
    "broken": ("✗", "red"),
}


@click.command()
@click.argument("repo", type=click.Path(path_type=Path), default=".")
@click.option("--python", metavar="PATH", help="The project's interpreter. Default: found for you.")
def command(repo: Path, python: str | None) -> None:
    """Say what works on this machine and in REPO, and how to fix the rest."""
    checks = check_up(repo, python)
    for check in checks:
        mark, colour = _MARKS[check.state]
        click.echo(f"{paint(mark, colour)} {check.name:<11}{paint(check.found)}")
        if check.remedy:
            sentence(check.remedy, indent=13, dim=True)
    sys.exit(3 if any(check.state == "broken" for check in checks) else 0)
