"""The command line: the only part of fencewalk that prints."""

import atexit
import gc
import importlib
import sys

import click

from fencewalk import __version__
from fencewalk.cli.terminal import echo, harmless
from fencewalk.errors import FencewalkError

# Each with its module, which is imported on use so that --help answers at once.
COMMANDS = {
    "review": ("review", "Review a change by running it."),
    "finding": ("findings", "Print all that is needed to act on one finding."),
    "apply": ("findings", "Write the offered tests, or one finding's test or fix."),
    "check": ("findings", "Say whether the working tree's tests catch a finding now."),
    "dismiss": ("findings", "Leave a finding as it is, with a reason."),
    "verify": ("records", "Run a record's evidence again, with no model."),
    "doctor": ("review", "Say what works on this machine, and how to fix the rest."),
    "mcp": ("agents", "Serve the first five commands as tools for a coding agent."),
    "stop-hook": ("agents", "Send an agent back once for each headline."),
    "generate": ("site", "Turn records into a static site."),
    "serve": ("site", "Serve the site and its live answers on loopback."),
    "post": ("records", "Put a review on a GitHub pull request."),
    "export": ("records", "Print a review as Markdown, SARIF or a Stryker report."),
    "record": ("batches", "Review every change in a manifest."),
    "study": ("batches", "Measure fencewalk on tasks in SWE-bench's format."),
}
INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> None:
        # Imports and reports make many objects and little garbage.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        try:
            super().invoke(ctx)
        except FencewalkError as error:
            echo(f"fencewalk: {harmless(str(error))}", err=True)
            if ctx.meta.get("json"):
                from fencewalk.agents.replies import ErrorReply

                echo(ErrorReply(error=str(error), exit_status=error.exit_status).to_json())
            sys.exit(error.exit_status)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fencewalk")
def main() -> None:
    """Review a pull request by running it."""
