"""Progress goes to standard error: one live line in a terminal, a line a step in a log."""

import shutil
import sys

from fencewalk.cli.terminal.lines import echo, paint
from fencewalk.review.options import Progress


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
