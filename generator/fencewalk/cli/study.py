"""`fencewalk study`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from fencewalk.cli.batches import PATH, Lines, batch_flags
from fencewalk.cli.signals import stop_on_sigterm
from fencewalk.cli.terminal.lines import paint


@click.command()
@click.option("--plan", type=PATH, required=True, metavar="FILE", help="Committed, in TOML.")
@click.option("--tasks", type=PATH, required=True, metavar="FILE", help="The tasks, in JSONL.")
@click.option(
    "--predictions", type=PATH, required=True, metavar="FILE", help="Labelled patches, in JSONL."
)
@click.option(
    "--checkouts", type=PATH, required=True, metavar="DIR", help="Holds TASK/repo and TASK/venv."
)
@click.option("--out", type=PATH, required=True, metavar="DIR", help="For records and the result.")
@click.option("--only", metavar="PART", multiple=True, help="Just this part. May be repeated.")
@click.option(
    "--task", metavar="ID", multiple=True, help="Just this task, for a trial. May be repeated."
)
@batch_flags
@click.pass_context
def command(
    ctx: click.Context,
    /,
    plan: Path,
    tasks: Path,
    predictions: Path,
    checkouts: Path,
    out: Path,
    only: tuple[str, ...],
    task: tuple[str, ...],
    exchange: Path | None,
    fresh: bool,
    **pace: Any,
) -> None:
    """Measure fencewalk on tasks in SWE-bench's format, as a committed plan says."""
    from fencewalk.batch.entry import Outcome
    from fencewalk.batch.runner import require_finished, run_batch
    from fencewalk.batch.study.conduct import Study
    from fencewalk.batch.study.plan import read_plan
    from fencewalk.batch.study.rows import read_rows
    from fencewalk.cli.terminal.figures import print_figures

    stop_on_sigterm(ctx)
    committed = read_plan(plan)
    rows = read_rows(committed.plan, tasks, predictions, task)
    study = Study(committed, rows, checkouts, out, partial=bool(task))
    exchange, lines = exchange and exchange.absolute(), Lines()
    outcomes: list[Outcome] = []
    for part in study.parts(only, has_exchange=bool(exchange), fresh=fresh):
        lines.say(f"Part {part.name}")
        entries = [
            replace(one.entry, options=replace(one.entry.options, exchange=exchange, fresh=fresh))
            for one in study.subjects(part)
        ]
        ledger = study.ledger(part)
        with ledger.locked():
            outcomes += run_batch(entries, ledger, lines, **pace).values()
    figures = study.figures()
    result = study.write_result(figures)
    print_figures(study, figures)
    click.echo(paint(f"Result: {result}"))
    require_finished(outcomes, exchange)
