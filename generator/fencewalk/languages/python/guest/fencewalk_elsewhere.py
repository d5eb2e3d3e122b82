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
import os
import re
import sys
import tempfile
import time
from types import ModuleType
from typing import Any, Callable, Iterator

import fencewalk_guest as guest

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
    "USER": (_USER, _USER),
    "LOGNAME": (_USER, _USER),
}
_READS_DATE = re.compile(rb"\b(now|utcnow|today)\b")
_PATH_MODULES = re.compile(r"pathlib|posixpath")
_WRITING = os.O_WRONLY | os.O_RDWR
_LOOPBACK = re.compile(r"localhost|127\..*|::1?|0\.0\.0\.0|")

_STARTED = time.time()
# The same folders, by other names.
_OTHER_ROOT, _OTHER_HOME = (os.path.join(tempfile.mkdtemp(), name) for name in (_HOST, _USER))
_OWN_FOLDERS = (guest.root, guest.scratch, tempfile.gettempdir(), os.path.expanduser("~"), "/dev")
_import, _getcwd, _access = builtins.__import__, os.getcwd, os.access
_in_test = False


class Refused(BaseException):
    """No `except Exception` in the project may hide it."""


def start() -> None:
    os.environ.update({name: values[MACHINE] for name, values in _VARIABLES.items()})
    os.symlink(guest.root, _OTHER_ROOT)
    os.symlink(os.path.expanduser("~"), _OTHER_HOME)
    os.environ["HOME"] = _OTHER_HOME
    time.tzset()
    builtins.__import__, os.getcwd = _import_stand_in, _working_folder
    sys.addaudithook(_refuse_outside)


@contextlib.contextmanager
def around_body() -> Iterator[None]:
    global _in_test
    _in_test = True
    try:
        yield
    finally:
        _in_test = False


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


def _is_outside(path: Any) -> bool:
    if not isinstance(path, (str, bytes, os.PathLike)):
        return False
    real = os.path.realpath(os.fsdecode(path))
    is_own = any(guest.is_under(real, os.path.realpath(folder)) for folder in _OWN_FOLDERS)
    return not is_own and "__pycache__" not in real


def _refuse_outside(event: str, arguments: tuple[Any, ...]) -> None:
    """The sandbox stops these, and a user's machine would not."""
    if not _in_test:
        return
    if event in ("os.mkdir", "os.remove") or (event == "open" and arguments[2] & _WRITING):
        # A folder that exists is not made again.
        if _is_outside(arguments[0]) and not (event == "os.mkdir" and os.path.isdir(arguments[0])):
            raise Refused(f"It writes to {arguments[0]}, outside the project.")
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        address = arguments[1] if event == "socket.connect" else arguments
        host = address[0] if isinstance(address, tuple) else None
        if isinstance(host, str) and not _LOOPBACK.fullmatch(host):
            raise Refused(f"It needs the network to reach {host}, or to fail to.")


def _may_access(path: Any, mode: int, **options: Any) -> bool:
    if mode & os.W_OK and _is_outside(path) and os.path.exists(path):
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


def _now() -> float:
    """A clock that the test has frozen stays where it is."""
    now = time.time()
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
        "access": _may_access,
    },
    "multiprocessing": {"cpu_count": _always(_CORES)},
    "socket": {"gethostname": _always(_HOST), "getfqdn": _always(_HOST)},
    "time": {
        "time": _now,
        "time_ns": lambda: int(_now() * 1e9),
        "localtime": _at_now(time.localtime),
        "gmtime": _at_now(time.gmtime),
        "ctime": _at_now(time.ctime),
        "strftime": lambda form, when=None: time.strftime(form, when or time.localtime(_now())),
    },
    "datetime": {"date": _later(datetime.date), "datetime": _later(datetime.datetime)},
}
