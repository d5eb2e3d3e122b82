"""What the search is after, and which of the scripts so far come nearest to it."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from fencewalk.languages.interface import Mutation
from fencewalk.languages.variants import Function
from fencewalk.record.base import file_of
from fencewalk.search.notebook import Entry
from fencewalk.text import shared_start

# The distance of a script that does not even enter the function.
ELSEWHERE = 4.0
# And of one that enters only a function which calls it.
AT_THE_DOOR = 2.5
# Added where only a fixture enters the function.
BY_SET_UP = 1.5
CRUX_LINES = 6


@dataclass(frozen=True)
class Target:
    """A mutant that the tests miss."""

    id: str
    mutation: Mutation
    # Its code runs only while its module loads.
    is_load_time: bool = False


@dataclass(eq=False)
class Goal:
    """A test for one gap; or, with no targets, a difference from the base in one function."""

    # Those in which the targets are, or which use the constant that they edit.
    functions: Sequence[Function]
    # The real tests to start from, best first.
    tests: Sequence[str]
    # Best first. A test that kills any of them closes the gap.
    targets: Sequence[Target] = ()
    # Its share of the work.
    weight: float = 1
    # The changed lines that it is about.
    lines: frozenset[tuple[str, int]] = frozenset()
    # Other changed functions, which name one of `functions`.
    callers: Sequence[Function] = ()
    _wanted: dict[Function, list[int]] = field(default_factory=dict)
    _distances: dict[Entry, tuple[float, Function]] = field(default_factory=dict)

    def approach(self, entry: Entry) -> tuple[float, Function]:
        """How far a script is from the goal, and the function through which it gets there."""
        if entry not in self._distances:
            ways = [
                (self._distance(entry, one) + BY_SET_UP * _is_set_up(entry, one), one)
                for one in self.functions
                if one in entry.ran
            ]
            ways += [(AT_THE_DOOR, one) for one in self.callers if one in entry.ran]
            elsewhere = ELSEWHERE, min((*self.functions, *self.callers), key=_is_private)
            self._distances[entry] = min(ways, key=lambda way: way[0], default=elsewhere)
        return self._distances[entry]

    def enters(self, entry: Entry) -> bool:
        return self.approach(entry)[0] < ELSEWHERE

    def crux(self, entry: Entry) -> range:
        """The gap's line; or, where the script does not get there, the branch that it missed."""
        function = self.approach(entry)[1]
        wanted, ran = self._own_lines(function), entry.ran.get(function, ())
        if not (wanted and ran and self.targets):
            return range(0)
        nearest = max((line for line in ran if line <= wanted[0]), default=wanted[0])
        return range(max(nearest, wanted[0] - CRUX_LINES), wanted[0] + 1)

    def _own_lines(self, function: Function) -> list[int]:
        if function not in self._wanted:
            own = [line for line in function.lines if (function.path, line) in self.lines]
            self._wanted[function] = own
        return self._wanted[function]

    def _distance(self, entry: Entry, function: Function) -> float:
        wanted, ran = self._own_lines(function), entry.ran[function]
        is_infected = any(one.mutation in entry.on_change.infected for one in self.targets)
        if not wanted or not ran.isdisjoint(wanted):
            return 0.5 if self.targets and not is_infected else 0
        # The nearer that it came from above, the fewer branches are left to flip.
        before = [line for line in ran if line < wanted[0]]
        return 1 + min(1, (wanted[0] - max(before, default=0)) / 10) - 0.4 * is_infected


@functools.lru_cache(maxsize=4096)
def remoteness(path: str, test: str) -> float:
    """From 0 to 1: how little the path of a test's file resembles the name of a module."""
    module = PurePosixPath(path).stem.strip("_")
    if module in file_of(test):
        return 0
    words = re.findall(r"[^\W_]+", file_of(test))
    return 1 - max(shared_start(module, word) for word in words) / len(module)


def _is_set_up(entry: Entry, function: Function) -> bool:
    return all((function.path, n) in entry.on_change.set_up_lines for n in entry.ran[function])


def _is_private(function: Function) -> bool:
    name = function.name.rpartition(".")[2]
    return name.startswith(("_", "#")) and not name.endswith("__")
