"""Turns a batch into edits and a plan for `guest/lab.cjs`, and its report into results."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tree_sitter import Node

from fencewalk.change.change import Change
from fencewalk.languages.javascript.roles import role_of
from fencewalk.languages.javascript.source import parts, text
from fencewalk.languages.javascript.variants.reading import Ran, Throw, Time
from fencewalk.languages.javascript.variants.schemata import Instrumented, Place, Schema
from fencewalk.languages.variants import Batch, Observation, Thrown

# A runner spends about a millisecond on a test, so more would not run in a batch's time.
_MOST_SLOTS = 5000
# The processor time of a slot that does many runs.
_SLOT_SECONDS = 0.1
# The engine throws these too.
_CRASHES = ("TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError")
_ENGINE_SAYS = re.compile(r"^Cannot (read|set|destructure) | is not (a function|iterable|defined)")
_THROWS = re.compile(rb"\bthrow\b|Error\(")


class Watched:
    """The sources as they are in a batch's job."""

    def __init__(self, change: Change, batch: Batch, schemas: Mapping[str, Schema]) -> None:
        self._change, self._batch = change, batch
        self.places: list[Place] = []
        self.files: dict[str, Instrumented] = {}
        for path, schema in schemas.items():
            spans = [one.lines for one in batch.functions if one.path == path]
            own = {n: one for n, one in enumerate(batch.mutations) if one.path == path}
            self.files[path] = schema.instrument(spans, own, self.places)

    def marker_ids(self) -> list[int]:
        """The same in every batch, whatever its markers' numbers."""
        return [zlib.crc32(repr(place).encode()) % 1_000_000 for place in self.places]

    def aims(self) -> dict[int, list[int]]:
        """By script, the mutations in the function that it was made for."""
        batch = self._batch
        own = {
            function: [
                number
                for number, one in enumerate(batch.mutations)
                if one.path == function.path and one.symbol in (function.name, "")
            ]
            for function in batch.functions
        }
        aimed = ((number, batch.aims.get(one)) for number, one in enumerate(batch.scripts))
        return {number: own.get(function, []) for number, function in aimed if function}

    def observation(self, ran: Ran, root: Node) -> Observation:
        places, mutations = dict(enumerate(self.places)), dict(enumerate(self._batch.mutations))
        return Observation(
            seen=dict(ran.seen),
            thrown=self.thrown(ran.thrown, root),
            seconds=ran.seconds,
            lines=frozenset(places[one][:2] for one in ran.markers if one in places),
            branches=frozenset(ran.branches),
            kinds=frozenset(ran.kinds),
            compared_at=tuple(
                (*places[one][:2], left, right)
                for one, left, right in ran.compared
                if one in places
            ),
            received=frozenset(ran.received),
            infected=frozenset(mutations[one] for one in ran.infected if one in mutations),
        )

    def thrown(self, throw: Throw | None, root: Node) -> Thrown | None:
        if not throw:
            return None
        earlier = parts(root)[: throw.step + 1]
        code = "\n".join(map(text, earlier)).removesuffix(";")
        thrown = Thrown(throw.name, throw.message, code=None if earlier == parts(root) else code)
        if throw.is_check:
            return thrown
        is_crash = throw.name in _CRASHES
        if not throw.place:
            return replace(thrown, is_deliberate=throw.name in ("string", "Object"))
        path, line = throw.place
        if role_of(path, b"") != "source":
            return replace(thrown, is_misuse=is_crash)
        own = self._source(path).split(b"\n")[line - 1 : line]
        is_own = any(map(_THROWS.search, own)) and not _ENGINE_SAYS.search(throw.message)
        origins = self.files[path].origins if path in self.files else []
        return replace(
            thrown,
            is_deliberate=is_own or throw.name not in ("Error", *_CRASHES),
            place=(path, origins[line] if line < len(origins) else line),
        )

    def _source(self, path: str) -> bytes:
        if path in self.files:
            return self.files[path].source
        return self._batch.edits.get(path, self._change.read(path)) or b""


def seed_plan(test: str, scripts: Sequence[int], batch: Batch, is_bare: bool) -> dict[str, object]:
    """`is_bare`: nothing is set up or undone for each test, so runs can share a slot."""
    share = len(scripts) / len(batch.scripts)
    runs = len(scripts) * (2 + len(batch.mutations))
    # A seed also gets the time that earlier ones left.
    slots = 3 * batch.seconds / _SLOT_SECONDS if is_bare else _MOST_SLOTS
    fewest = 4 if is_bare else 2 + len(batch.mutations)
    return {
        "test": test.partition("::")[2],
        "scripts": scripts,
        "seconds": round(batch.seconds * share, 3),
        "slots": min(runs, max(int(slots * share), fewest)),
        "slot_seconds": _SLOT_SECONDS * is_bare,
    }


def times(events: Sequence[Time]) -> tuple[float, float]:
    """Processor seconds in all, and those outside scripts."""
    totals: dict[int, float] = {}
    scripts = 0.0
    for event in events:
        if event.event == "spent":
            scripts += event.seconds - totals.get(event.process, event.seconds)
        totals[event.process] = event.seconds
    return sum(totals.values()), sum(totals.values()) - scripts
