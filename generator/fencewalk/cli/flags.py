"""Flags that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


class WithRunnerArguments(click.Command):
    """What follows `--` is the test runner's, even where it could pass for REPO."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta["runner_args"] = tuple(args[split + 1 :])
        return super().parse_args(ctx, args[:split])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- TEST RUNNER ARGS]"]


def finite(ctx: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter(f"{value} is no number.")
    return value


def _for_errors_too(ctx: click.Context, parameter: click.Parameter, value: bool) -> bool:
    ctx.meta["json"] = value
    return value


json_flag = click.option(
    "--json",
    "as_json",
    is_flag=True,
    is_eager=True,
    callback=_for_errors_too,
    help="Print one short JSON object, for a program or an agent.",
)
repo_flag = click.option(
    "--repo",
    type=click.Path(path_type=Path),
    default=".",
    help="The checkout. The default is the current one.",
)
budget_flag = click.option(
    "--budget",
    type=click.FloatRange(0, 86_400, min_open=True),
    callback=finite,
    metavar="SECONDS",
    help="Time for running tests. Default: 300.",
)
offline_flag = click.option("--offline", is_flag=True, help="No model and no network.")


def running_flags(sandboxes: tuple[str, ...]) -> Callable[[Command], Command]:
    """Where and how the tests run."""
    flags = [
        click.option(
            "--python", metavar="PATH", help="The project's interpreter. Default: found for you."
        ),
        click.option(
            "--sandbox",
            type=click.Choice(sandboxes),
            default="auto",
            help="auto: bubblewrap, else Landlock, else Seatbelt. Only copy is not isolated.",
        ),
        click.option(
            "--jobs",
            type=click.IntRange(1, 256),
            metavar="N",
            help="Runs at a time. Default: one a core.",
        ),
        click.option("--allow-network", is_flag=True, help="Let the tests reach the network."),
        click.option(
            "--pass-env",
            metavar="NAME",
            multiple=True,
            help="Give the tests this variable. May be repeated.",
        ),
    ]

    def add(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return add
