"""The commands that run many reviews: `record` and `study`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from fencewalk.cli.terminal import echo, paint, stop_on_sigterm
from fencewalk.errors import CannotReview
from fencewalk.render.view import View
from fencewalk.review.options import Options
from fencewalk.sandbox import SANDBOXES
from fencewalk.text import count, shorten

if TYPE_CHECKING:
    from fencewalk.batch.entry import Entry, Outcome

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)
_COLOURS = {"recorded": "green", "kept": None, "failed": "red", "waiting": "yellow"}
_FLAGS = (
    click.option(
        "--exchange",
        type=PATH,
        metavar="DIR",
        help="Write all model requests here as one batch, and read replies.",
    ),
    click.option(
        "--jobs",
        type=click.IntRange(1, 256),
        metavar="N",
        help="Reviews at a time on this machine. Default: one a core.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run the reviews on this Dask cluster."),
    click.option("--again", is_flag=True, help="Redo the finished reviews too."),
    click.option("--fresh", is_flag=True, help="Read no cached run or reply, for true timings."),
)


def batch_flags(command: F) -> F:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


class Lines:
    def say(self, text: str) -> None:
        echo(paint(text, dim=True), err=True)

    def ended(self, entry: "Entry", outcome: "Outcome", done: int, total: int) -> None:
        record, text = outcome.record, ""
        if record:
            text = shorten(record.error, 400) or View(record).answer.text
        state = paint(f"{outcome.state:8}", _COLOURS[outcome.state])
        place = f"[{done:{len(str(total))}}/{total}]"
        echo(f"{place} {state} {entry.id}  {paint(text, dim=True)}", err=True)


@click.command(
    "record",
)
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
def record_command(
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
    from fencewalk.batch.examples import build_examples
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


@click.command(
    "study",
)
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
def study_command(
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
    from fencewalk.batch.study.plan import read_plan, read_rows
    from fencewalk.batch.study.study import Study
    from fencewalk.cli.figures import print_figures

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
