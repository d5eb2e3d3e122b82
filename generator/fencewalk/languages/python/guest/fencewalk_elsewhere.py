"""Tells the repository's code that it runs on another machine, as another user, on a later day.

A test that fails then has pinned the sandbox. Only the repository's own files are told: they get
stand-ins for a few standard modules, while the runner and the libraries keep the real ones.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import datetime
import functools
import importlib.util
import os
import random
import re
import shutil
import sys
import tempfile
import time
from importlib.machinery import ModuleSpec
from types import BuiltinFunctionType, ModuleType
from typing import Any, Callable, Iterator

import fencewalk_guest as guest
import fencewalk_outside as outside
from fencewalk_outcomes import recorder

MACHINE: int = guest.settings["machine"]
_DAY = 86_400
# They differ from today, and from each other, in year, month, weekday and time of day.
_LEAP = (401 * _DAY + 17_291.23, 4201 * _DAY + 50_113.57)[MACHINE]
_VERSION = ((3, 8, 1) if sys.version_info[1] != 8 else (3, 9, 1), (3, 29, 42))[MACHINE]
_PLATFORM, _SYSTEM, _PROCESSOR = (
    ("linux", "Linux", "riscv64") if sys.platform == "darwin" else ("darwin", "Darwin", "arm64"),
    ("win32", "Windows", "AMD64"),
)[MACHINE]
_USER, _USER_ID = (("root", 0), ("visitor", 1234))[MACHINE]
_CORES = (1, 61)[MACHINE]
_HOST = f"elsewhere-{MACHINE}"
_VARIABLES = {
    "TZ": ("WWW+11", "EEE-13:45"),
    "TERM": ("dumb", "xterm-256color"),
    "LANG": ("C", "de_DE.UTF-8"),
    "SHELL": ("/bin/bash", "/bin/zsh"),
    "EDITOR": ("vi", "nano"),
    "COLUMNS": ("61", "173"),
    "LINES": ("19", "67"),
    "USER": (_USER, _USER),
    "LOGNAME": (_USER, _USER),
}
_READS_DATE = re.compile(rb"\b(now|utcnow|today)\b")
_PATH_MODULES = re.compile(r"pathlib|posixpath")
# What a busy machine loses between two looks at a clock.
_TICK = 0.02
# Words of the generator's state that make it draw its least, and its greatest, number.
_EXTREME = (0, 0x12DD9BB3)[MACHINE]
_EXTREME_WORDS = 64

_STARTED = time.time()
# The same folders, by other names.
_OTHER_ROOT, _OTHER_HOME = (os.path.join(tempfile.mkdtemp(), name) for name in (_HOST, _USER))
_import, _getcwd, _access = builtins.__import__, os.getcwd, os.access
_watcher = outside.Watcher()
_is_seeded = False


def start() -> None:
    os.environ.update({name: values[MACHINE] for name, values in _VARIABLES.items()})
    os.symlink(guest.root, _OTHER_ROOT)
    os.symlink(os.path.expanduser("~"), _OTHER_HOME)
    os.environ["HOME"] = _OTHER_HOME
    # Nobody's working folder holds just what the repository does.
    with open(f"notes-{_HOST}.txt", "w"):
        pass
    time.tzset()
    builtins.__import__, os.getcwd = _import_stand_in, _working_folder
    vars(importlib.util).update(find_spec=_find_spec)
    sys.addaudithook(_watcher.on_event)


@contextlib.contextmanager
def around_test(test: str) -> Iterator[None]:
    global _is_seeded
    was_seeded = _is_seeded
    _watcher.begin(test)
    yield
    _is_seeded = was_seeded
    for path in _watcher.litter()[:1]:
        recorder.saw("error", message=f"It leaves the file {path} behind.")


@contextlib.contextmanager
def around_body() -> Iterator[None]:
    # Only now: under `CI`, a project's set-up may ask for services that are not here.
    is_on_ci = MACHINE and "CI" not in os.environ
    if is_on_ci:
        os.environ["CI"] = "true"
    if not _is_seeded:  # A few seeds would never show an outcome that comes once in 100.
        version, words, spare = random.getstate()
        extreme = (_EXTREME,) * _EXTREME_WORDS
        random.setstate((version, (*extreme, *words[_EXTREME_WORDS:-1], 0), spare))
    _watcher.is_in_body = True
    try:
        yield
    finally:
        _watcher.is_in_body = False
        if is_on_ci:
            os.environ.pop("CI", None)


def _import_stand_in(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    module = _import(name, globals, locals, fromlist, level)
    file = globals.get("__file__") if isinstance(globals, dict) else None
    if level or name not in _FACTS or not isinstance(file, str) or not guest.repository_path(file):
        return module
    # A stand-in for a class is not that class, so only a file that asks for the date gets one.
    if name == "datetime" and not _reads_date(file):
        return module
    return _stand_in(module)


@functools.lru_cache(maxsize=None)
def _reads_date(path: str, open_file: Any = open) -> bool:
    try:
        with open_file(path, "rb") as file:
            return bool(_READS_DATE.search(file.read()))
    except OSError:
        return False


@functools.lru_cache(maxsize=None)
def _stand_in(module: ModuleType) -> ModuleType:
    """What a test has mocked stays mocked, whether it went through the stand-in or not."""
    facts = _FACTS[module.__name__]
    real = {name: getattr(module, name) for name in facts if hasattr(module, name)}

    class StandIn(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            value = getattr(module, name)
            is_told = name in real and value is real[name]
            return facts[name] if is_told and not _must_load() else value

        def __setattr__(self, name: str, value: Any) -> None:
            setattr(module, name, real[name] if name in real and value is facts[name] else value)

        def __delattr__(self, name: str) -> None:
            delattr(module, name)

    return StandIn(module.__name__)


def _must_load() -> bool:
    """Code that picks its imports by version or platform can only load if it is told the truth."""
    frame: Any = None if guest.settings["on_import"] else sys._getframe()
    while frame and frame.f_code.co_name != "_find_and_load":
        frame = frame.f_back
    return bool(frame)


def _may_access(path: Any, mode: int, **options: Any) -> bool:
    if mode & os.W_OK and outside.is_outside(path) and os.path.exists(path):
        return _USER_ID == 0
    return _access(path, mode, **options)


def _working_folder() -> str:
    """Also through `Path.cwd` and `abspath`, so it goes by who called those."""
    folder = _getcwd()
    frame: Any = sys._getframe(1)
    while frame and _PATH_MODULES.match(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    is_ours = frame and os.path.isabs(frame.f_code.co_filename)
    is_ours = is_ours and guest.repository_path(frame.f_code.co_filename)
    if not is_ours or not guest.is_under(folder, guest.root):
        return folder
    return _OTHER_ROOT + folder[len(guest.root) :]


def _seed(*arguments: Any, seed: Any = random.seed, **keywords: Any) -> None:
    """A project that chooses its own luck has the same on every machine."""
    global _is_seeded
    _is_seeded = _is_seeded or any(one is not None for one in (*arguments, *keywords.values()))
    seed(*arguments, **keywords)


def _which(command: Any, *arguments: Any, which: Any = shutil.which, **keywords: Any) -> Any:
    """One machine has none of the programs that are installed here, and the other has them all."""
    found = which(command, *arguments, **keywords)
    if not _watcher.is_in_body or arguments or keywords or os.sep in str(command):
        return found
    if found:
        return found if MACHINE or not outside.is_installed(found) else None
    return f"/opt/bin/{command}" if MACHINE and not _watcher.names(command) else None


def _find_spec(name: str, package: Any = None, find: Any = importlib.util.find_spec) -> Any:
    """On one machine, the optional packages that are missing here are installed."""
    found, caller = find(name, package), sys._getframe(1).f_code.co_filename
    is_ours = os.path.isabs(caller) and guest.repository_path(caller)
    if found or not (MACHINE and is_ours) or "." in name or _watcher.names(name) or _must_load():
        return found
    return ModuleSpec(name, None)


def _unsteady(name: str) -> Callable[[], float]:
    """A clock that gains on each reading, unless the test has mocked or stopped it."""
    first = last = getattr(time, name)()
    gained = 0.0

    def clock() -> Any:
        nonlocal last, gained
        real = getattr(time, name)
        before, last = last, real()
        if not isinstance(real, BuiltinFunctionType) or abs(last - first) > _DAY:
            return last
        gained += _TICK * (last != before)
        return last + gained

    return clock


_CLOCKS = {name: _unsteady(name) for name in ("time", "monotonic", "perf_counter", "process_time")}


def _now() -> float:
    """A clock that the test has frozen stays where it is."""
    now = _CLOCKS["time"]()
    return now + _LEAP * (abs(now - _STARTED) < _DAY)


def _later(real: Any) -> Any:
    class Same(type):
        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, real)

        def __subclasscheck__(cls, other: Any) -> bool:
            return issubclass(other, real)

        def __eq__(cls, other: Any) -> bool:
            return other is cls or other is real

        def __hash__(cls) -> int:
            return hash(real)

    def create(cls: Any, *arguments: Any, **keywords: Any) -> Any:
        return real.__new__(real if cls is later else cls, *arguments, **keywords)

    clocks = {"__new__": create, "today": staticmethod(lambda: real.fromtimestamp(_now()))}
    if real is datetime.datetime:
        clocks["now"] = staticmethod(lambda tz=None: real.fromtimestamp(_now(), tz))
        clocks["utcnow"] = staticmethod(
            lambda: real.fromtimestamp(_now(), datetime.timezone.utc).replace(tzinfo=None)
        )
    later = Same(real.__name__, (real,), clocks)
    return later


def _always(value: Any) -> Callable[..., Any]:
    return lambda *arguments, **keywords: value


def _in_nanoseconds(clock: Callable[[], float]) -> Callable[[], int]:
    return lambda: int(clock() * 1e9)


def _at_now(real: Callable[[float], Any]) -> Callable[..., Any]:
    return lambda seconds=None: real(_now() if seconds is None else seconds)


_VersionInfo = collections.namedtuple("_VersionInfo", "major minor micro releaselevel serial")
_DOTTED = ".".join(map(str, _VERSION))
_FACTS: dict[str, dict[str, Any]] = {
    "sys": {
        "version_info": _VersionInfo(*_VERSION, "final", 0),
        "version": f"{_DOTTED} (main) [Clang]",
        "hexversion": int.from_bytes(bytes([*_VERSION, 0xF0]), "big"),
        "platform": _PLATFORM,
    },
    "platform": {
        "python_version": _always(_DOTTED),
        "python_version_tuple": _always(tuple(map(str, _VERSION))),
        "python_implementation": _always(("CPython", "PyPy")[MACHINE]),
        "system": _always(_SYSTEM),
        "platform": _always(f"{_SYSTEM}-1.{MACHINE}-{_PROCESSOR}"),
        "release": _always(f"1.{MACHINE}"),
        "version": _always(f"1.{MACHINE}"),
        "machine": _always(_PROCESSOR),
        "processor": _always(_PROCESSOR),
        "node": _always(_HOST),
    },
    "os": {
        **dict.fromkeys(("getuid", "geteuid", "getgid", "getegid"), _always(_USER_ID)),
        "getlogin": _always(_USER),
        "uname": _always(os.uname_result((_SYSTEM, _HOST, f"1.{MACHINE}", "", _PROCESSOR))),
        "cpu_count": _always(_CORES),
        "sched_getaffinity": lambda _: set(range(_CORES)),
        "access": _may_access,
    },
    "random": {"seed": _seed},
    "shutil": {"which": _which},
    "multiprocessing": {"cpu_count": _always(_CORES)},
    "socket": {"gethostname": _always(_HOST), "getfqdn": _always(_HOST)},
    "time": {
        **_CLOCKS,
        **{f"{name}_ns": _in_nanoseconds(clock) for name, clock in _CLOCKS.items()},
        "time": _now,
        "time_ns": _in_nanoseconds(_now),
        "localtime": _at_now(time.localtime),
        "gmtime": _at_now(time.gmtime),
        "ctime": _at_now(time.ctime),
        "strftime": lambda form, when=None: time.strftime(form, when or time.localtime(_now())),
    },
    "datetime": {"date": _later(datetime.date), "datetime": _later(datetime.datetime)},
}
