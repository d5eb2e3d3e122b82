"""Replaces the code of live functions, so that a fork of a warm process runs another version."""

from __future__ import annotations
import __future__

import ast
import base64
import gc
import os
import re
import sys
import warnings
from importlib.util import decode_source
from types import CodeType, FunctionType
from typing import Any

import fencewalk_guest as guest

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_ACCESSES = ("object.__getattr__", "object.__setattr__")
_DEFAULTS = ("__defaults__", "__kwdefaults__")


class _File:
    def __init__(self, path: str, source: bytes) -> None:
        self.lines = decode_source(source).split("\n")
        self.tree = _parse("\n".join(self.lines))
        self._path, self._name = path, os.path.basename(path)
        self.functions = [
            found
            for found in gc.get_objects()
            if type(found) is FunctionType and self._owns(found.__code__)
        ]

    def _owns(self, code: CodeType) -> bool:
        file = code.co_filename
        return file.endswith(self._name) and guest.repository_path(file) == self._path


_files: dict[str, _File] = {}
_sources: dict[str, bytes] = {}
# The functions whose default values something has read or set. None if nobody watches.
_inspected: set[object] | None = None


def watch_defaults() -> None:
    """Lets `swap` change a default value too, unless an import has already copied it."""
    global _inspected
    _inspected = inspected = set()

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _ACCESSES and arguments[1] in _DEFAULTS:
            inspected.add(arguments[0])

    sys.addaudithook(hear)


def allow_defaults() -> None:
    """Like `watch_defaults` with no watching, for a caller whose results are checked on disk."""
    global _inspected
    _inspected = set()


def prepare(path: str) -> _File:
    """Does the slow part of `swap` once, ahead of the forks."""
    _files[path] = _File(path, _source(path))
    return _files[path]


def versions(mutant: dict[str, Any]) -> tuple[bytes, bytes]:
    """Its file, without it and with it."""
    original, replacement = _source(mutant["path"]), base64.b64decode(mutant["replacement"])
    return original, original[: mutant["start"]] + replacement + original[mutant["end"] :]


def swap(path: str, new_source: bytes) -> bool:
    """False when the edit is not inside the body of one live function. Writes nothing."""
    if path not in _files:
        prepare(path)
    file = _files[path]
    lines = decode_source(new_source).split("\n")
    if lines == file.lines:
        return True
    first, last = _edited_lines(file.lines, lines)
    *classes, old = _enclosing(file.tree, first, last) or [None]
    if not isinstance(old, _FUNCTIONS):
        return False
    start, end = _first_line(old), (old.end_lineno or 0) + len(lines) - len(file.lines)
    new = _parse_function(lines[start - 1 : end], start)
    live = [
        function
        for function in file.functions
        if start <= function.__code__.co_firstlineno <= (old.end_lineno or 0)
    ]
    outer = [f.__code__ for f in live if f.__code__.co_firstlineno == start]
    outer = [code for code in outer if code.co_name == old.name]
    if new is None or not outer:
        return False
    if _header(new) != _header(old):
        return _swap_default(old, new, [f for f in live if f.__code__ in outer])
    # The header is as it was, and so are the functions that evaluate its annotations.
    body = _first_line(old.body[0])
    live = [f for f in live if f.__code__ in outer or f.__code__.co_firstlineno >= body]
    replacements = dict(_pairs(outer[0], _compile(new, classes, outer[0])))
    try:
        for function in live:
            function.__code__ = replacements.get(id(function.__code__), function.__code__)
    except ValueError:  # A live closure would need other cells.
        return False
    _sources[path] = new_source
    del _files[path]
    return True


def _source(path: str) -> bytes:
    if path not in _sources:
        with open(os.path.join(guest.root, path), "rb") as file:
            _sources[path] = file.read()
    return _sources[path]


def _swap_default(old: Any, new: Any, functions: list[FunctionType]) -> bool:
    """For an edit that only puts one literal default value in place of another."""
    before, after = _defaults(old), _defaults(new)
    if _inspected is None or _inspected.intersection(functions) or list(before) != list(after):
        return False
    edited = [key for key in before if ast.dump(before[key]) != ast.dump(after[key])]
    if len(edited) != 1:
        return False
    [key] = edited
    if not (isinstance(before[key], ast.Constant) and isinstance(after[key], ast.Constant)):
        return False
    value, after[key].value = after[key].value, before[key].value
    if ast.dump(new) != ast.dump(old):
        return False
    for function in functions:
        if isinstance(key, str):
            function.__kwdefaults__ = {**(function.__kwdefaults__ or {}), key: value}
        else:
            values = function.__defaults__ or ()
            function.__defaults__ = (*values[:key], value, *values[key + 1 :])
    return True


def _defaults(function: Any) -> dict[Any, Any]:
    """By position, or by name for a parameter that only a keyword gives."""
    named = zip((one.arg for one in function.args.kwonlyargs), function.args.kw_defaults)
    return {**dict(enumerate(function.args.defaults)), **{k: v for k, v in named if v}}


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text)


def _edited_lines(old: list[str], new: list[str]) -> tuple[int, int]:
    same_start = _shared(old, new)
    same_end = _shared(old[same_start:][::-1], new[same_start:][::-1])
    return min(same_start + 1, len(old) - same_end), len(old) - same_end


def _shared(one: list[str], other: list[str]) -> int:
    differing = (index for index, pair in enumerate(zip(one, other)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def _first_line(node: Any) -> int:
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", ())]))


def _enclosing(node: ast.AST, first: int, last: int) -> list[Any]:
    """The classes around those lines, then the outermost function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and not (
            _first_line(child) <= first and last <= (child.end_lineno or 0)
        ):
            continue
        if isinstance(child, _FUNCTIONS):
            return [child]
        inner = [] if isinstance(child, ast.expr) else _enclosing(child, first, last)
        if inner:
            return [child, *inner] if isinstance(child, ast.ClassDef) else inner
    return []


def _parse_function(lines: list[str], start: int) -> Any:
    indented = bool(lines) and bool(re.match(r"[ \t]", lines[0]))
    opening = "\n" * (start - 2) + "if 1:\n" if indented else "\n" * (start - 1)
    try:
        body: list[Any] = _parse(opening + "\n".join(lines)).body
    except SyntaxError:
        return None
    body = body[0].body if indented and len(body) == 1 else body
    return body[0] if len(body) == 1 and isinstance(body[0], _FUNCTIONS) else None


def _header(function: Any) -> list[str]:
    parts = [function.args, *function.decorator_list, *getattr(function, "type_params", ())]
    return [type(function).__name__, function.name, *map(ast.dump, parts)]


def _compile(function: Any, classes: list[Any], old: CodeType) -> CodeType:
    """Only the one function, as a whole file can take a second. Its classes mangle its names."""
    if "__class__" in old.co_freevars:  # The cell must stay, even if `super()` goes.
        function.body += _parse("\n" * function.end_lineno + "if 0: __class__").body
    node = function
    for owner in reversed(classes):
        shell: Any = _parse(f"class {owner.name}: pass").body[0]
        shell.type_params = getattr(owner, "type_params", [])
        shell.body, node = [node], shell
    module = ast.Module([node], type_ignores=[])
    flags = old.co_flags & __future__.annotations.compiler_flag
    return next(
        code
        for code in _all_code(module, old.co_filename, flags)
        if (code.co_name, code.co_firstlineno) == (old.co_name, old.co_firstlineno)
    )


def _all_code(module: ast.Module, file: str, flags: int = 0) -> list[CodeType]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        codes: list[CodeType] = [compile(module, file, "exec", flags, dont_inherit=True)]
    for code in codes:
        codes += _inner(code)
    return codes


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _pairs(old: CodeType, new: CodeType) -> list[tuple[int, CodeType]]:
    """Closures that already exist, such as a decorator's wrapper, get their new code too."""
    pairs = [(id(old), new)]
    for name in {code.co_name for code in _inner(old)}:
        before, after = ([c for c in _inner(code) if c.co_name == name] for code in (old, new))
        if len(before) == len(after):
            for one, other in zip(before, after):
                pairs += _pairs(one, other)
    return pairs
