"""Prints lines that may hold a stranger's text, shows progress, and hears a cancelled job."""

import contextlib
import os
import re
import shutil
import signal
import sys
import textwrap

import click

from fencewalk.review.progress import Progress
from fencewalk.text import printable, split_lines

MAX_WIDTH = 100


def echo(text: str = "", *, err: bool = False, nl: bool = True) -> None:
    """Prints while someone reads. A reader that leaves, as `head` does, must not end the review."""
    try:
        click.echo(text, err=err, nl=nl)
    except OSError:
        # What is left in the buffer would fail again at exit, and change the exit status.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), (sys.stderr if err else sys.stdout).fileno())


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    return click.style(harmless(text), fg=colour, bold=bold or None, dim=dim or None)


def sentence(
    text: str, *, indent: int = 3, colour: str | None = None, bold: bool = False, dim: bool = False
) -> None:
    """Wrapped in a terminal, and on one line in a log, where it may be searched for."""
    text = " ".join(printable(text).split())
    width = min(MAX_WIDTH, shutil.get_terminal_size().columns) - indent
    is_terminal = sys.stdout and sys.stdout.isatty()
    for line in (
        textwrap.wrap(text, max(30, width), break_long_words=False) if is_terminal else [text]
    ):
        echo(" " * indent + paint(line, colour, bold=bold, dim=dim))


def code(text: str, *, mark: str = "│", colour: str | None = None, limit: int = 30) -> None:
    lines = split_lines(text)
    for line in lines[:limit]:
        echo("   " + paint(f"{mark} {line.rstrip()[:200]}", colour))
    if len(lines) > limit:
        echo("   " + paint(f"{mark} … {len(lines) - limit} more lines", dim=True))


def harmless(text: str) -> str:
    """A CI runner would obey `::command` at the start of a line, and `##[command]` anywhere."""
    return re.sub(r"(?m)^(?=\s*::)", r"\\", printable(text)).replace("##[", "## [")


class TerminalProgress(Progress):
    def __init__(self) -> None:
        self._is_live = sys.stderr and sys.stderr.isatty()
        self._step = ""
        self._logged = ""

    def say(self, text: str) -> None:
        self.clear()
        echo(paint(" ".join(text.split("\n")), dim=True), err=True)

    def step(self, text: str) -> None:
        self._step = text
        self._show(f"{text} …")

    def advance(self, done: int, total: int) -> None:
        if not self._is_live and done < total and self._logged != self._step:
            self._logged = self._step
            self.say(f"{self._step} …")
        self._show(f"{self._step} … {done}/{total}")

    def clear(self) -> None:
        self._show("")

    def _show(self, text: str) -> None:
        if self._is_live:
            line = text[: shutil.get_terminal_size().columns - 1]
            echo(f"\r\x1b[K{paint(line, 'cyan')}", err=True, nl=False)


def stop_on_sigterm(ctx: click.Context) -> None:
    with contextlib.suppress(ValueError):  # Only the main thread may set a handler.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, usual))
