"""The commands that a coding agent's own settings start: `mcp` and `stop-hook`."""

import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from fencewalk.cli.flags import WithRunnerArguments, budget_flag, offline_flag, running_flags
from fencewalk.cli.terminal import echo, stop_on_sigterm
from fencewalk.errors import BadInput, FencewalkError, how_to_add
from fencewalk.sandbox import LOCAL_SANDBOXES

_repo = click.argument(
    "repo", type=click.Path(exists=True, file_okay=False, path_type=Path), default="."
)


@click.command("mcp")
@_repo
@running_flags(LOCAL_SANDBOXES)
@budget_flag
@offline_flag
def mcp_command(repo: Path, budget: float | None, offline: bool, **running: Any) -> None:
    """Serve review, finding, check, apply and dismiss as MCP tools, on standard input and output.

    These flags hold for every call. No tool's argument can loosen the sandbox.
    """
    if not importlib.util.find_spec("mcp"):
        raise BadInput(f"The MCP server needs an extra. {how_to_add('mcp')}")
    from fencewalk.agents.server import make_server

    if os.sep in (running["python"] or ""):
        running["python"] = os.path.abspath(running["python"])
    make_server(repo, _as_flags(**running), _as_flags(budget=budget, offline=offline)).run()


def _as_flags(**values: Any) -> list[str]:
    return [
        f"--{name.replace('_', '-')}{'' if value is True else f'={value}'}"
        for name, given in values.items()
        for value in (given if isinstance(given, tuple) else [given])
        if value
    ]


class _Hook(WithRunnerArguments):
    """To an agent the exit status 2 means "do not stop", so a typo here would hold it for ever."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise click.ClickException(error.format_message()) from None

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except FencewalkError as error:
            raise FencewalkError(str(error)) from None


@click.command("stop-hook", cls=_Hook)
@_repo
@click.option("--base", metavar="REF", help="What to compare with. Default: as for `review`.")
@running_flags(LOCAL_SANDBOXES)
@budget_flag
@offline_flag
@click.pass_context
def stop_hook_command(ctx: click.Context, /, **flags: Any) -> None:
    """Review the change when an agent wants to stop, and send it back once for each headline.

    It reads the hook's event on standard input, and prints its decision.
    """
    from fencewalk.agents.hook import decision, is_second_stop

    if not sys.stdin.isatty() and is_second_stop(sys.stdin.buffer.read()):
        echo("{}")
        return
    from fencewalk.cli.findings import commands_for
    from fencewalk.render.view import View
    from fencewalk.review.options import Options
    from fencewalk.review.pipeline import run_review
    from fencewalk.review.store import checkout_of, keep_run

    stop_on_sigterm(ctx)
    options = Options(runner_args=ctx.meta["runner_args"], **flags)
    record, checkout = run_review(options), checkout_of(options.repo)
    keep_run(record, checkout, options)
    echo(json.dumps(decision(View(record), checkout, commands_for(record, options.repo))))
