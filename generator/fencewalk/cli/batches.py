"""What `record` and `study` share: their flags, and a line for each review."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from fencewalk.cli.terminal.lines import echo, paint
from fencewalk.render.view import View
from fencewalk.text import shorten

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
