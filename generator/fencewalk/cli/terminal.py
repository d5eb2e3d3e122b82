"""Prints lines that may hold a stranger's text, shows progress, and hears a cancelled job."""

import contextlib
import os
import re
import shutil
import signal
import sys
import textwrap
import threading
import time
from collections.abc import Callable

import click

from fencewalk.review.progress import Progress, about
from fencewalk.text import printable, split_lines

MAX_WIDTH = 100
BAR_WIDTH = 20
# A log can't redraw a line, so it gets a new one this often.
LOG_SECONDS = 20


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
    def __init__(self, chore: Callable[[], None] | None = None) -> None:
        """`chore` is done once, in the background, when the review first idles."""
        self._chore = chore
        self._is_live = sys.stderr and sys.stderr.isatty()
        self._step = ""
        self._logged_at: float | None = None
        # Where the pace is measured from: a moment, and the count then.
        self._origin = (0.0, 0)
        self._count = (0, 0)

    def say(self, text: str) -> None:
        self.clear()
        echo(paint(" ".join(text.split("\n")), dim=True), err=True)

    def step(self, text: str) -> None:
        self._step, self._logged_at, self._count = text, None, (0, 0)
        self._show(f"{text} …")

    def advance(self, done: int, total: int) -> None:
        now = time.monotonic()
        before, expected = self._count
        if total != expected or before == total > done:
            self._origin = now, done
        else:  # A mutant may need another round.
            done = max(done, before)
        self._count = done, total
        seconds, gained = now - self._origin[0], done - self._origin[1]
        state = f"{done}/{total}"
        if gained and done < total:
            state += f", {about(seconds / gained * (total - done))} left"
        elif seconds >= 2 and done < total:
            state += f", {seconds:.0f} s so far"
        if self._is_live:
            filled = BAR_WIDTH * done // max(1, total)
            self._show(f"{'█' * filled}{'░' * (BAR_WIDTH - filled)} {state}  {self._step}")
        elif done < total and (self._logged_at is None or now - self._logged_at >= LOG_SECONDS):
            self.say(f"{self._step} …" + ("" if self._logged_at is None else f" {state}"))
            self._logged_at = now

    def idle(self) -> None:
        if self._chore:
            threading.Thread(target=self._chore).start()
            self._chore = None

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
