"""`fencewalk record`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from fencewalk.cli.batches import PATH, Lines, batch_flags
from fencewalk.cli.signals import stop_on_sigterm
from fencewalk.cli.terminal.lines import paint
from fencewalk.errors import CannotReview
from fencewalk.review.options import Options
from fencewalk.sandbox import SANDBOXES
from fencewalk.text import count


@click.command()
@click.argument("path", metavar="MANIFEST", type=PATH)
@click.option("--out", type=PATH, metavar="DIR", help="Default: the manifest's folder.")
@click.option("--only", metavar="ID", multiple=True, help="Just this review. May be repeated.")
@batch_flags
@click.option("--offline", is_flag=True, help="No model and no network.")
@click.option("--build-only", is_flag=True, help="Build the examples, and review nothing.")
@click.option(
    "--sandbox",
    type=click.Choice(SANDBOXES),
    default="auto",
    help="For the reviews that name none; it also grants this one to those that name it.",
)
@click.option("--allow-network", is_flag=True, help="Grant the network to the reviews that ask.")
@click.option(
    "--allow-invented-inputs",
    is_flag=True,
    help="Search and run models' tests even in reviews with plain copies or the network.",
)
@click.option(
    "--pass-env",
    metavar="NAME",
    multiple=True,
    help="Grant this variable to the reviews that ask. May be repeated.",
)
@click.pass_context
def command(
    ctx: click.Context,
    /,
    path: Path,
    out: Path | None,
    only: tuple[str, ...],
    exchange: Path | None,
    jobs: int | None,
    scheduler: str | None,
    again: bool,
    build_only: bool,
    **flags: Any,
) -> None:
    """Review every change in a manifest, into a folder of records."""
    from fencewalk.batch.building import build_examples
    from fencewalk.batch.ledger import Ledger
    from fencewalk.batch.manifest import read_manifest, under_command_line
    from fencewalk.batch.runner import require_finished, run_batch

    stop_on_sigterm(ctx)
    lines, given = Lines(), Options(exchange=exchange and exchange.absolute(), **flags)
    manifest = read_manifest(path).only(only)
    if build_only:
        problems = build_examples(manifest, lines.say, offline=given.offline)
        for repo in manifest.examples:
            if repo not in problems:
                click.echo(paint(str(repo)))
        if problems:
            raise CannotReview("\n".join(problems.values()))
        return
    entries = [under_command_line(entry, given) for entry in manifest.entries]
    ledger = Ledger(out or path.parent, manifest.home)
    with ledger.locked():
        problems = build_examples(manifest, lines.say, offline=given.offline)
        entries = [replace(one, problem=problems.get(one.options.repo, "")) for one in entries]
        outcomes = run_batch(entries, ledger, lines, jobs=jobs, scheduler=scheduler, again=again)
    finished = sum(outcome.state in ("recorded", "kept") for outcome in outcomes.values())
    click.echo(paint(f"{finished} of {count(len(entries), 'review')} finished, in {ledger.out}"))
    require_finished(outcomes.values(), given.exchange)
