"""Prints the command reference from the commands' own help. `make docs` saves it as commands.md."""

import inspect
import re
from collections import Counter

import click

from fencewalk.cli import COMMANDS, main

# A flag that this many commands take is described once.
SHARED_BY = 3
OPENING = """# Commands

<!-- Written by `make docs` from the commands' own help. Edit that, and not this page. -->

`fencewalk COMMAND --help` prints the same text, and `fencewalk --version` the version.
`RUN` is a review's id or the path of its record."""

Flag = tuple[str, str]


def reference() -> str:
    contexts = {name: context_of(name) for name in COMMANDS}
    uses = Counter(flag for context in contexts.values() for flag in flags_of(context))
    shared = [flag for flag, number in uses.items() if number >= SHARED_BY]
    index = [(f"[{name}](#{name})", summary) for name, (_, summary) in COMMANDS.items()]
    blocks = [OPENING, table("Command", index), "## Shared flags", table("Flag", shared)]
    for name, context in contexts.items():
        blocks += [f"## {name}", *describe(context, shared)]
    return "\n\n".join(blocks)


def context_of(name: str) -> click.Context:
    command = main.get_command(click.Context(main), name)
    assert command
    return click.Context(command, info_name=f"fencewalk {name}")


def flags_of(context: click.Context) -> list[Flag]:
    options = [one for one in context.command.params if isinstance(one, click.Option)]
    rows = filter(None, (option.get_help_record(context) for option in options))
    return [(f"`{flag}`", as_markdown(text)) for flag, text in rows]


def describe(context: click.Context, shared: list[Flag]) -> list[str]:
    command, flags = context.command, flags_of(context)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    blocks = [f"```\n{usage}\n```", as_markdown(inspect.cleandoc(command.help or ""))]
    if own := [flag for flag in flags if flag not in shared]:
        blocks.append(table("Flag", own))
    if names := [flag[0].strip("`").split()[0] for flag in flags if flag in shared]:
        blocks.append(as_markdown(f"[Shared flags](#shared-flags): {', '.join(names)}."))
    return blocks


def as_markdown(text: str) -> str:
    text = re.sub(r" +\[default: ([^];]*).*\]$", r" Default: `\1`.", text)
    text = re.sub(r" +\[([^]]*x[^]]*)\]$", r" Range: `\1`.", text)
    text = re.sub(r" +\[required\]$", " Required.", text)
    return re.sub(r"(?<![`\w])--[\w-]+", r"`\g<0>`", text)


def table(subject: str, rows: list[Flag]) -> str:
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows]
    return "\n".join([f"| {subject} | What it does |", "|---|---|", *(f"| {x} |" for x in lines)])


if __name__ == "__main__":
    print(reference())
