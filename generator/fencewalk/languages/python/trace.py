"""Puts a marker before each changed statement, and reads back which tests ran it."""

import ast
import itertools
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from fencewalk.languages.interface import Mutation, Reach
from fencewalk.languages.python.beside import Pair, acts_unreached, contrast_of
from fencewalk.languages.python.report import read_events
from fencewalk.languages.python.source import Source
from fencewalk.sandbox.interface import JobResult

# A child process may have any environment, so the file itself loads the marker.
_PRELUDE = (
    b'hasattr(__import__("builtins"), "__fencewalk__") or __import__("builtins").exec('
    b'__import__("pathlib").Path(FENCEWALK_MARKER_PATH).read_bytes(), '
    b'{"__name__": "fencewalk_child", "__file__": FENCEWALK_MARKER_PATH})\n'
)
_MARKERS_PER_FILE = 1_000_000


@dataclass(frozen=True)
class _Statement:
    """A statement, the bytes that it covers, and its marker if it can have one."""

    start: int
    end: int
    number: int | None
    # Its own part, such as a default value, runs on import; the marker is in its body.
    is_definition: bool = False
    # Where it has a literal default value, which does nothing until the function is called.
    defaults: tuple[tuple[int, int], ...] = ()


class Trace:
    def __init__(self) -> None:
        self.edits: dict[str, bytes] = {}
        self._sources: dict[str, Source] = {}
        self._insertions: dict[str, list[tuple[int, bytes]]] = {}
        self._places: dict[str, list[_Statement]] = {}
        self._numbers = itertools.count()
        # The marker that counts only where a mutation's value differs.
        self._contrasted: dict[Mutation, int] = {}

    def add(self, path: str, data: bytes, lines: Collection[int]) -> None:
        source = Source(data)
        # The members of a workspace agree on a file's numbers, whatever else each can compile.
        self._numbers = itertools.count(_first_number(path))
        insertions: list[tuple[int, bytes]] = []
        numbers: dict[ast.stmt, int | None] = {}
        places = self._places[path] = []
        for statement in _statements_over(source.tree, lines):
            is_definition = isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef)
            marked = _first_action(statement) if is_definition else statement
            if marked and marked not in numbers:
                numbers[marked] = self._marker(source, marked, insertions)
            start = source.start_of(statement)
            number = numbers[marked] if marked else None
            end, defaults = source.span(statement)[1], tuple(map(source.span, _literals(statement)))
            places.append(_Statement(start, end, number, is_definition, defaults))
            # What an `except` names is evaluated only once an exception arrives.
            for caught in filter(None, (one.type for one in getattr(statement, "handlers", ()))):
                places.append(
                    _Statement(*source.span(caught), self._wrap(source, caught, insertions))
                )
        if first := _first_action(source.tree):
            insertions.insert(0, (source.start_of(first), _PRELUDE))
        self._sources[path], self._insertions[path] = source, insertions
        self.edits[path] = _insert(data, insertions)

    def with_contrasts(
        self, mutations: Sequence[Mutation]
    ) -> tuple[dict[str, bytes], list[tuple[int, tuple[Pair, ...]]]]:
        """`edits` with a marker on each mutated expression too, and what each is to compare."""
        contrasts = []
        markers: dict[str, dict[tuple[int, int], bytes]] = {path: {} for path in self._sources}
        for index, mutation in enumerate(mutations, 1):
            source = self._sources.get(mutation.path)
            if source and (contrast := contrast_of(source, mutation)):
                self._contrasted[mutation] = number = _first_number(mutation.path) - index
                contrasts += [(number, contrast.pairs)] if contrast.pairs else []
                own, span = markers[mutation.path], (contrast.start, contrast.end)
                own[span] = own.get(span, b"") + b"__fencewalk__(%d) or " % number
        edits = {}
        for path, own in markers.items():
            insertions = list(self._insertions[path])
            for (start, end), calls in own.items():
                insertions += [(start, b"(%b(" % calls), (end, b"))")]
            edits[path] = _insert(self._sources[path].data, insertions)
        return edits, contrasts

    def read(self, result: JobResult, mutations: Sequence[Mutation]) -> dict[Mutation, Reach]:
        hits: dict[int, dict[str | None, None]] = defaultdict(dict)
        for event in read_events(result.report):
            for number in event["markers"] if event.get("event") == "hits" else ():
                hits[number][event["test"]] = None
        tests = {number: tuple(filter(None, by)) for number, by in hits.items()}
        reach = {}
        for mutation in mutations:
            place = self._place_of(mutation)
            if place and place.number is not None:
                by = hits.get(place.number, {})
                own = tests.get(place.number, ())
                differing = None
                if number := self._contrasted.get(mutation):
                    differing = None if None in hits.get(number, ()) else tests.get(number, ())
                elif (mutation.start, mutation.end) in place.defaults and None not in by:
                    differing = own or None
                found = Reach(own, None in by or place.is_definition, differing=differing)
                if found.reached or not acts_unreached(self._sources[mutation.path].data, mutation):
                    reach[mutation] = found
        return reach

    def _place_of(self, mutation: Mutation) -> _Statement | None:
        places = self._places.get(mutation.path, ())
        if mutation.family == "undo":
            # Whole statements are replaced or put in, and nothing gets to those but past the first.
            first = next((place for place in places if place.start == mutation.start), None)
            if first and first.number is not None:
                is_replaced = mutation.start < mutation.end
                return first if is_replaced or not first.is_definition else None
            # Several blocks may end at one offset, so it does not tell which is meant.
            if mutation.start == mutation.end:
                return None
        old = self._sources[mutation.path].data[mutation.start : mutation.end] if places else b""
        start = mutation.start + len(old) - len(old.lstrip())
        end = start + len(old.strip())
        around = [place for place in places if place.start <= start and end <= place.end]
        return min(around, key=lambda place: place.end - place.start, default=None)

    def _marker(
        self, source: Source, statement: ast.stmt, insertions: list[tuple[int, bytes]]
    ) -> int | None:
        if header := _header(statement):
            return self._wrap(source, header, insertions)
        if hasattr(statement, "body") or _is_inert(statement):
            return None
        number = next(self._numbers)
        insertions.append((source.span(statement)[0], b"__fencewalk__(%d); " % number))
        return number

    def _wrap(self, source: Source, value: ast.expr, insertions: list[tuple[int, bytes]]) -> int:
        number, (start, end) = next(self._numbers), source.span(value)
        insertions += [(start, b"(__fencewalk__(%d) or (" % number), (end, b"))")]
        return number


def _first_number(path: str) -> int:
    """A file's statements count up from it, and its expressions down."""
    return zlib.crc32(ascii(path).encode()) * _MARKERS_PER_FILE + _MARKERS_PER_FILE // 2


def _literals(statement: ast.stmt) -> list[ast.expr]:
    """A function's literal default values."""
    if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        return []
    defaults = [*statement.args.defaults, *statement.args.kw_defaults]
    return [value for value in defaults if isinstance(value, ast.Constant)]


def _statements_over(node: ast.AST, lines: Collection[int]) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            first = min(part.lineno for part in (child, *getattr(child, "decorator_list", ())))
            if not any(line in lines for line in range(first, (child.end_lineno or first) + 1)):
                continue
            yield child
        if not isinstance(child, ast.expr):
            yield from _statements_over(child, lines)


def _header(statement: ast.stmt) -> ast.expr | None:
    """What a compound statement evaluates first."""
    match statement:
        case ast.If() | ast.While():
            return statement.test
        case ast.For() | ast.AsyncFor() if not isinstance(statement.iter, ast.Starred):
            return statement.iter
        case ast.With() | ast.AsyncWith():
            return statement.items[0].context_expr
        case ast.Match():
            return statement.subject
    return None


def _is_inert(statement: ast.stmt) -> bool:
    """A docstring or a `__future__` import: nothing may come before it."""
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _first_action(node: ast.AST) -> ast.stmt | None:
    return next((child for child in getattr(node, "body", ()) if not _is_inert(child)), None)


def _insert(data: bytes, insertions: list[tuple[int, bytes]]) -> bytes:
    pieces, done = [], 0
    for offset, text in sorted(insertions, key=lambda insertion: insertion[0]):
        pieces += [data[done:offset], text]
        done = offset
    return b"".join([*pieces, data[done:]])
