"""Run a script as another machine would on another day, and see what files it leaves."""

from __future__ import annotations

import datetime
import os
import random
import re
import sys
import time
from types import BuiltinFunctionType, SimpleNamespace
from typing import Any, Callable, Sequence

import fencewalk_guest

from .modules import is_own_file

CHANCES = 4
# Each chance moves on by this, so that they differ in year, month, weekday and time of day.
_LEAP = 401 * 86_400 + 4 * 3600 + 48 * 60 + 11.23
# What a busy machine loses between two looks at a clock.
_TICK = 0.02
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time")
# Words of the generator's state that make it draw its least and its greatest number.
_EXTREMES = {1: 0, 2: 0x12DD9BB3}
_EXTREME_WORDS = 64
# Each pair is for an even and an odd chance.
_CORES = (1, 61)
_VARIABLES = {
    "TZ": ("WWW+11", "EEE-13:45"),
    "TERM": ("dumb", "xterm-256color"),
    "COLUMNS": ("61", "173"),
    "LINES": ("19", "67"),
    "LANG": ("C", "de_DE.UTF-8"),
    "USER": ("root", "visitor"),
    "LOGNAME": ("root", "visitor"),
    "SHELL": ("/bin/bash", "/bin/zsh"),
    "EDITOR": ("vi", "nano"),
    "CI": ("", "true"),
}
_CACHE = re.compile(r"/(__pycache__|\.cache/bytecode|\.hypothesis|\.git)/")
_AT_START = dict(os.environ)
_HOME = os.path.expanduser("~")


def change_surroundings(chance: int, scopes: Sequence[dict[str, Any]]) -> None:
    """Chance 0 only seeds. `scopes` may hold the clocks under names of their own."""
    _set_luck(chance)
    if chance:
        _set_machine(chance % 2)
        _set_clocks(chance * _LEAP, scopes)


def watch_writes() -> Callable[[], bool]:
    """The function that it returns tells whether a file is left in the checkout or the home."""
    written: set[str] = set()

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            path = arguments[0]
            if isinstance(path, (str, bytes, os.PathLike)):
                written.add(os.path.abspath(os.fsdecode(path)))

    def is_litter(path: str) -> bool:
        is_kept = any(fencewalk_guest.is_under(path, top) for top in (fencewalk_guest.root, _HOME))
        return is_kept and not _CACHE.search(path) and os.path.exists(path)

    sys.addaudithook(on_event)
    return lambda: any(map(is_litter, written))


def _set_luck(chance: int) -> None:
    random.seed(chance)
    if chance in _EXTREMES:  # A few seeds would never show an outcome that comes once in 100.
        version, words, spare = random.getstate()
        extreme = (_EXTREMES[chance],) * _EXTREME_WORDS
        random.setstate((version, (*extreme, *words[_EXTREME_WORDS:-1], 0), spare))
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(chance)


def _set_machine(side: int) -> None:
    """What the tests have set or mocked themselves stays."""
    for name, values in _VARIABLES.items():
        if os.environ.get(name) == _AT_START.get(name):
            os.environ[name] = values[side]
    time.tzset()
    if isinstance(os.cpu_count, BuiltinFunctionType):
        vars(os).update(
            cpu_count=lambda: _CORES[side], sched_getaffinity=lambda _: set(range(_CORES[side]))
        )


def _set_clocks(leap: float, scopes: Sequence[dict[str, Any]]) -> None:
    for name in _CLOCKS:
        real = getattr(time, name)
        if isinstance(real, BuiltinFunctionType):
            clock = _unsteady(real, leap if name == "time" else 0)
            for scope in (vars(time), *scopes):
                if scope.get(name) is real:
                    scope[name] = clock
    real_datetime = datetime.datetime

    class Same(type):
        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, real_datetime)

    class Later(datetime.datetime, metaclass=Same):
        def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
            return real_datetime(*arguments, **keywords)

        @classmethod
        def now(cls, tz: Any = None) -> Any:
            return real_datetime.fromtimestamp(time.time(), tz)

        @classmethod
        def utcnow(cls) -> Any:
            return cls.now(datetime.timezone.utc).replace(tzinfo=None)

    for scope in scopes:
        if scope.get("datetime") is real_datetime:
            scope["datetime"] = Later
        elif scope.get("datetime") is datetime:
            scope["datetime"] = SimpleNamespace(**{**vars(datetime), "datetime": Later})


def _unsteady(real: Callable[[], float], ahead: float) -> Callable[[], float]:
    def clock() -> float:
        nonlocal ahead
        # Only for the project's code, or the timeouts of an event loop would fire.
        ahead += _TICK * is_own_file(sys._getframe(1).f_code.co_filename)
        return real() + ahead

    return clock
