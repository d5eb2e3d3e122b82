"""Parses and compiles source as a project's own Python does, be that older or newer than ours.

Code that reads a project's source calls the functions here, inside `Compiler.in_use`.
"""

import ast
import contextlib
import os
import pickle
import re
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar, cast

from fencewalk.languages.python.compiler import guest

_Answer = TypeVar("_Answer")
_OURS = sys.version_info[:2]


class GlobalNames(NamedTuple):
    read: set[str]
    assigned: set[str]
    imported: set[str]


class Compiler:
    """One Python. Another version than ours answers from one process, started when first needed."""

    def __init__(self, program: Path | None = None, version: str = "") -> None:
        """With no version, as for an interpreter on another machine, our own Python stands in."""
        self.version = tuple(map(int, re.findall(r"\d+", version)[:3]))
        self.is_newer = self.version[:2] > _OURS
        self._program = program if self.version[:2] not in ((), _OURS) else None
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    @classmethod
    def newest_on_path(cls) -> Self:
        """For source whose project is not at hand."""
        # A relative entry would find a program of the repository.
        folders = [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
        programs = [path for folder in folders for path in folder.glob("python3.[0-9][0-9]")]
        newest = max(programs, key=lambda path: path.name, default=None)
        return cls(newest, newest.name if newest else "")

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)

    def ask(self, question: Callable[[Any], _Answer], argument: object) -> _Answer:
        """`question` is a function of `guest.py`. Raises `SyntaxError` for what is refused."""
        if self._program is None:
            return guest.answer(question, argument)
        reply: _Answer
        request = pickle.dumps((question.__name__, argument), guest.PROTOCOL)
        with self._lock:
            reply, refusal = self._exchange(self._program, request)
        if refusal:
            raise SyntaxError(refusal[0], (None, refusal[1], None, None))
        return reply

    def _exchange(self, program: Path, request: bytes) -> Any:
        try:
            if self._process is None:
                self._process = _start(program)
                self._stop = weakref.finalize(self, _stop, self._process)
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(request)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            if self._process:
                self._process = None
                self._stop()
            raise SyntaxError(f"{program.name} ended without an answer") from None


_OWN = Compiler()
_in_use = ContextVar("compiler", default=_OWN)


def parse(text: str) -> ast.Module:
    """Raises `SyntaxError`. Only syntax that is too new for our Python is sent to the project's."""
    tree: ast.Module
    try:
        tree = cast(ast.Module, guest.answer(ast.parse, text))
    except SyntaxError:
        if not (compiler := _in_use.get()).is_newer:
            raise
        tree = guest.rebuild(compiler.ask(guest.parse, text), {"parsed_by": compiler})
    return tree


def unparse(node: ast.AST) -> str:
    """Use it for `ast.unparse`, which garbles the nodes of a newer Python."""
    for part in ast.walk(node):
        if compiler := getattr(part, "parsed_by", None):
            return str(compiler.ask(guest.unparse, guest.flatten(node)))
    return ast.unparse(node)


def digest(text: str) -> str:
    """Equal for sources that compile to the same code, docstrings aside. Raises `SyntaxError`."""
    return _in_use.get().ask(guest.digest, text)


def global_names(text: str) -> GlobalNames:
    """Raises `SyntaxError` for source that does not compile."""
    return GlobalNames(*_in_use.get().ask(guest.global_names, text))


def _start(program: Path) -> subprocess.Popen[bytes]:
    """Under `-I -S` nothing that is installed runs, and no module of the project is found."""
    return subprocess.Popen(
        [program, "-I", "-S", "-B", guest.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ},
    )


def _stop(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), process:
        process.kill()
