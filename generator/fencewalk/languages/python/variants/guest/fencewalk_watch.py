"""Watches the changed functions: arguments, lines, comparisons, and where a mutant differs."""

from __future__ import annotations

import inspect
import os
import sys
import threading
from collections import defaultdict
from types import CodeType, FrameType
from typing import Any

import fencewalk_guest as guest

# In one script: how often a mutant is evaluated beside the original, and a comparison is read.
MAX_EVALUATIONS = 60
MAX_READINGS = 3
MAX_COMPARED = 30
MAX_RECEIVED = 60
MAX_ANSWERS = 60
MAX_CALLS = 3
MAX_SPELLED = 120


class Watch:
    def __init__(self, functions: list[dict[str, Any]], mutants: list[dict[str, Any]]) -> None:
        self._ranges: dict[str, list[range]] = defaultdict(list)
        self._comparisons: dict[tuple[str, int], list[CodeType]] = defaultdict(list)
        self._mutants: dict[tuple[str, int], list[tuple[int, list[CodeType]]]] = defaultdict(list)
        self._operands: dict[tuple[str, int], dict[str, CodeType]] = defaultdict(dict)
        self._lookups: dict[tuple[str, int], list[tuple[str, CodeType]]] = {}
        for function in functions:
            lookups = [(name, _compiled(code)) for name, code in function["lookups"]]
            self._lookups[function["path"], function["lines"][0]] = lookups
            self._ranges[function["path"]].append(range(*function["lines"]))
            for line, sides in function["comparisons"]:
                self._comparisons[function["path"], line].append(_compiled(sides))
        for mutant in mutants:
            both = [_compiled(text) for text in mutant.get("values", ())]
            for line, name in mutant.get("operands", ()):
                self._operands[mutant["path"], line][name] = _compiled(name)
            for line in mutant["lines"]:
                self._mutants[mutant["path"], line].append((mutant["index"], both))
        self._names = tuple(os.path.basename(path) for path in self._ranges)
        self._paths: dict[CodeType, str | None] = {}
        # Tracing the runner is most of the cost of a quick test, and often shows nothing.
        self.skips_set_up = False
        self._reset()

    def __enter__(self) -> None:
        threading.settrace(self._on_call if self._ranges else None)
        self.drive(is_driving=False)

    def drive(self, *, is_driving: bool) -> None:
        """Says whether the script itself runs now, and not its fixtures."""
        self._is_driving = is_driving
        is_on = self._ranges and (is_driving or not self.skips_set_up)
        sys.settrace(self._on_call if is_on else None)

    def evaluate(self, *arguments: Any) -> Any:
        """Like `eval`, for a caller that is not itself watched."""
        self.drive(is_driving=True)
        try:
            return eval(*arguments)
        finally:
            sys.settrace(None)

    def __exit__(self, *_: object) -> None:
        sys.settrace(None)
        threading.settrace(None)

    def take(self) -> dict[str, Any]:
        """What it has seen since it was last asked."""
        found = {
            "arcs": {path: sorted(arcs) for path, arcs in self._arcs.items()},
            "compared": list(self._compared),
            "operands": list(self._held),
            "received": list(self._received),
            "infected": sorted(self._infected),
            "kinds": sorted(self._kinds),
            "set_up": bool(self._set_up),
            "only_set_up": sorted(self._set_up - self._driven),
            "calls": [(*start, seen) for start, seen in self._calls.items()],
        }
        self._reset()
        return found

    def _reset(self) -> None:
        self._arcs: dict[str, set[tuple[int, int]]] = defaultdict(set)
        # The two sides, the path and the line.
        self._compared: dict[tuple[Any, ...], None] = {}
        self._held: dict[tuple[str, int, Any], None] = {}
        self._received: dict[Any, None] = {}
        self._kinds: set[str] = set()
        self._calls: dict[tuple[str, int], list[dict[str, str]]] = defaultdict(list)
        self._answers = 0
        # By a table's name and a key: the table, and the value if the key is missing.
        self.looked_up: dict[tuple[str, str], tuple[Any, Any]] = {}
        # The lines that ran while the script did, and those that ran for its fixtures.
        self._driven: set[tuple[str, int]] = set()
        self._set_up: set[tuple[str, int]] = set()
        self._is_driving = False
        self._infected: set[int] = set()
        self._visits: dict[tuple[str, int], int] = defaultdict(int)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code, caller = frame.f_code, frame.f_back
        if not code.co_filename.endswith(self._names):
            is_asked = caller and self._paths.get(caller.f_code) and self._answers < MAX_ANSWERS
            if is_asked:
                frame.f_trace_lines = False
            return self._on_answer if is_asked else None
        if code not in self._paths:
            own = guest.repository_path(code.co_filename) or ""
            is_watched = any(code.co_firstlineno in lines for lines in self._ranges.get(own, ()))
            self._paths[code] = own if is_watched else None
        path, previous = self._paths[code], 0
        if path is None:
            frame.f_trace_lines = False
            return self._on_answer if caller and self._paths.get(caller.f_code) else None
        self._visits[path, -code.co_firstlineno] += 1
        visits = self._visits[path, -code.co_firstlineno]
        is_read = visits <= MAX_READINGS
        if is_read:
            self._receive(frame)
        # A generator is called again each time that it goes on.
        if visits <= MAX_EVALUATIONS and (visits == 1 or not code.co_flags & inspect.CO_GENERATOR):
            self._note_arguments(path, frame)

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal previous
            if event == "line":
                place = path, frame.f_lineno or 0
                self._arcs[path].add((previous, place[1]))
                previous = place[1]
                (self._driven if self._is_driving else self._set_up).add(place)
                if place in self._mutants or place in self._comparisons:
                    self._visit(place, frame)
            elif event == "return" and visits <= MAX_EVALUATIONS:
                self._note_lookups(path, frame)
                if is_read:
                    self._receive(frame)
                    self._on_answer(frame, event, argument)
            return on_line

        return on_line

    def _note_arguments(self, path: str, frame: FrameType) -> None:
        code, variables = frame.f_code, frame.f_locals
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        given = {name: variables[name] for name in names if name in variables}
        known = len(self._kinds)
        self._kinds.update(f"{code.co_name} {name} {_kind(one)}" for name, one in given.items())
        calls = self._calls[path, code.co_firstlineno]
        if len(calls) < MAX_CALLS and (not calls or len(self._kinds) > known):
            spelled = {name: repr(one) for name, one in given.items() if _is_literal(one)}
            calls.append({name: one for name, one in spelled.items() if _is_portable(one)})

    def _note_lookups(self, path: str, frame: FrameType) -> None:
        lookups = self._lookups.get((path, frame.f_code.co_firstlineno), ())
        for name, code in lookups if self._is_driving else ():
            found = _evaluate(code, frame)
            if isinstance(found, tuple) and type(found[1]) is str:
                self.looked_up.setdefault((name, found[1]), (found[0], found[2]))

    def _on_answer(self, frame: FrameType, event: str, value: Any) -> Any:
        """A number that a call gives to a changed function may be what that compares with."""
        self._answers += 1
        if event == "return" and type(value) in (int, float) and self._answers < MAX_ANSWERS:
            self._received.update(dict.fromkeys(_plain(value)))
        return self._on_answer

    def _receive(self, frame: FrameType) -> None:
        for value in list(frame.f_locals.values()) if len(self._received) < MAX_RECEIVED else ():
            self._received.update(dict.fromkeys(_leaves(value)))

    def _visit(self, place: tuple[str, int], frame: FrameType) -> None:
        self._visits[place] += 1
        visits = self._visits[place]
        for index, both in self._mutants.get(place, ()):
            is_open = index not in self._infected
            if is_open and (not both or visits > MAX_EVALUATIONS or _differ(both, frame)):
                self._infected.add(index)
        for name in self._operands.get(place, {}).values() if visits <= MAX_READINGS else ():
            self._held.update({(*place, one): None for one in _plain(_evaluate(name, frame))})
        if visits <= MAX_READINGS and (visits == 1 or len(self._compared) < MAX_COMPARED):
            for sides in self._comparisons.get(place, ()):
                pair = _evaluate(sides, frame)
                if isinstance(pair, tuple):
                    left, right = map(_plain, pair)
                    self._compared.update({(a, b, *place): None for a in left for b in right})


def _compiled(text: str) -> CodeType:
    """A piece that is no expression by itself, such as `*rest`, reads as an unknown name."""
    try:
        return compile(text, "<watch>", "eval")
    except SyntaxError:
        return compile("__unknown__", "<watch>", "eval")


def _evaluate(code: CodeType, frame: FrameType) -> Any:
    try:
        return eval(code, frame.f_globals, frame.f_locals)
    except Exception as error:
        return error


def _differ(both: list[CodeType], frame: FrameType) -> bool:
    """When in doubt, yes."""
    one, other = (_evaluate(code, frame) for code in both)
    if type(one) is not type(other) or isinstance(one, NameError):
        return True
    try:
        return not (isinstance(one, Exception) or one is other or one == other)
    except Exception:
        return True


def _kind(value: Any) -> str:
    if value is None or type(value) is bool:
        return str(value)
    return (
        "empty " * (type(value) in (str, bytes, list, tuple, dict) and not value)
        + type(value).__name__
    )


def _is_literal(value: Any, depth: int = 0) -> bool:
    if type(value) in (list, tuple, dict) and depth < 3 and len(value) < 8:
        parts = [*value, *value.values()] if type(value) is dict else value
        return all(_is_literal(part, depth + 1) for part in parts)
    if type(value) in (str, bytes):
        return len(value) < MAX_SPELLED
    return value is None or (type(value) in (bool, int, float) and abs(value) < 1e9)


def _is_portable(spelled: str) -> bool:
    return len(spelled) < MAX_SPELLED and guest.root not in spelled and "/tmp/" not in spelled


def _leaves(value: Any, depth: int = 0) -> list[Any]:
    if type(value) in (list, tuple, set, dict) and depth < 2 and len(value) < 12:
        parts = [*value, *value.values()] if type(value) is dict else value
        return [leaf for part in parts for leaf in _leaves(part, depth + 1)]
    if type(value) in (str, bytes):
        return [value[:60] if type(value) is str else value[:60].decode("latin-1")]
    return _plain(value) if type(value) in (int, float) else []


def _plain(value: Any) -> list[Any]:
    """A short string or a number; or a few of them, from the right side of `in`."""
    values = [value]
    if type(value) in (list, tuple, set, frozenset, dict):
        values = sorted(value, key=str) if len(value) < 50 else []
        values = values[:: len(values) // 8 + 1]
    values = [one.decode("latin-1") if type(one) in (bytes, bytearray) else one for one in values]
    return [
        one
        for one in values
        if (type(one) is str and len(one) < 80) or (type(one) in (int, float) and abs(one) < 1e15)
    ]
