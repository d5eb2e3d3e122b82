"""Printing lines that may hold a stranger's text."""

import re
import shutil
import sys
import textwrap

import click

from fencewalk.text import printable, split_lines

MAX_WIDTH = 100


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    return click.style(harmless(text), fg=colour, bold=bold or None, dim=dim or None)


def sentence(
    text: str, *, indent: int = 3, colour: str | None = None, bold: bool = False, dim: bool = False
) -> None:
    """Wrapped in a terminal, and on one line in a log, where it may be searched for."""
    text = " ".join(printable(text).split())
    width = min(MAX_WIDTH, shutil.get_terminal_size().columns) - indent
    is_terminal = sys.stdout.isatty()
    for line in (
        textwrap.wrap(text, max(30, width), break_long_words=False) if is_terminal else [text]
    ):
        click.echo(" " * indent + paint(line, colour, bold=bold, dim=dim))


def code(text: str, *, mark: str = "│", colour: str | None = None, limit: int = 30) -> None:
    lines = split_lines(text)
    for line in lines[:limit]:
        click.echo("   " + paint(f"{mark} {line.rstrip()[:200]}", colour))
    if len(lines) > limit:
        click.echo("   " + paint(f"{mark} … {len(lines) - limit} more lines", dim=True))


def harmless(text: str) -> str:
    """A CI runner would obey `::command` at the start of a line, and `##[command]` anywhere."""
    return re.sub(r"(?m)^(?=\s*::)", r"\\", printable(text)).replace("##[", "## [")
