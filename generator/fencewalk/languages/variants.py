"""What the search asks of a language: how to vary a real test, observe it and write it down.

The search itself (`fencewalk.search`) chooses what to try, compares what it sees and shrinks.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Mutation
from fencewalk.sandbox.interface import Edits, Job, JobResult

# In a look, this stands for the value of the script's last expression.
IT = "__it__"
# The look at what one of the project's own assertion helpers compared with its expected value.
# Only all of it can be checked.
EXPECTED = "__expected__"
# The look at the category of the first warning. With none, its sight is one that costs too much.
WARNING = "__warning__"
# The technique of a script that gives the function only what its test does.
SAME_INPUTS = "the same inputs"
# That of one that gives a key of the environment or of a configuration another value.
SETTING = "a setting"
# That of a rewrite that calls the function outright.
NEW_CALL = "a new call"
# And of one that calls it by its signature on the base.
OLD_CALL = "a call by the old signature"

Value: TypeAlias = (
    "str | bytes | int | float | bool | list[Value] | tuple[Value, ...] | dict[Value, Value] | None"
)


class Pattern(str):
    """A constant that the code uses as a regular expression."""

    __slots__ = ()


def distinctive(mutation: Mutation, now: Sequence[Value], then: Sequence[Value]) -> list[Value]:
    """The constants that only the code or only its mutant has, but for a word that it invents."""
    texts = tuple(one for one in now if type(one) is str and mutation.family == "constant")
    known = [one for one in then if not (type(one) is str and one.startswith(texts))]
    return [one for one in (*now, *known) if not (one in now and one in then)]


@dataclass(frozen=True, eq=False)
class Function:
    """A function that the change edits, or one that uses a constant that it edits."""

    path: str
    # Dotted, as in `Mutation.symbol`.
    name: str
    lines: range
    # An edit of its first statement that changes nothing, of the family `entrance`. The traced
    # run tells which tests reach it.
    entrance: Mutation
    # Changed lines outside it: those that set a constant which it uses, or open its class.
    depends_on: frozenset[int] = frozenset()
    # What it mentions, directly or by a constant's name, on the head and on the base; first
    # what only one of the two does.
    constants: tuple[Value, ...] = ()
    # Its parameters that the base lacks.
    new_parameters: tuple[str, ...] = ()
    is_new: bool = False
    # Where it stands in the base's file, if that is known.
    lines_before: range = range(0)
    # By a parameter's or an attribute's name: the values that it looks for there.
    expected: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)

    @property
    def called(self) -> str:
        """The name that a call to it has: for a constructor, its class's."""
        return re.sub(r"\.(__init__|__new__|constructor)$", "", self.name).rpartition(".")[2]


@dataclass(frozen=True)
class Script:
    """Code that runs in place of a real test's body, with that test's fixtures and set-up.

    It asserts nothing. If it ends in an expression, that is its subject.
    """

    test: str
    code: str


@dataclass(frozen=True)
class Knob:
    """A value in a script's code, from `start` to `end`, that the search may replace."""

    start: int
    end: int
    value: Value
    # The parameter, key or variable that takes it, if that is known.
    name: str = ""
    # Where the new value's spelling goes. An argument that the script leaves out is a knob too:
    # it has no width, its default as its value, and a template such as ", limit={}".
    template: str = "{}"
    # Values that its type suggests, for a default such as None that suggests none.
    likely: tuple[Value, ...] = ()


@dataclass(frozen=True)
class Rewrite:
    """A script's code after one edit."""

    code: str
    # For `Witness.technique`, such as "a repeated call".
    technique: str
    # For the test's name, such as "empty name" or "twice".
    words: str
    # About 1 for an input that any caller could mean, and 4 for one that few would.
    cost: float
    # A regular expression for the names in a line of code that this edit bears on.
    cue: str = ""

    @property
    def is_call(self) -> bool:
        return self.technique in (NEW_CALL, OLD_CALL)


class Sight(NamedTuple):
    """A value that a test could assert."""

    # As a test would write it. Equal values are spelled alike.
    spelled: str
    # 0 for the subject itself, about 1 for each step away from it, more for what is brittle.
    cost: float
    # The value, if it is a string.
    text: str | None = None
    # Strings that a test could find in it: the keys of a table, or the steady lines of a text.
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Thrown:
    # As a test would name its type.
    name: str
    message: str = ""
    # The project's own code chose to throw it. Otherwise it is a crash, or a helper's failed check.
    is_deliberate: bool = False
    # The script's own code is at fault, as when it passes an argument that does not exist.
    is_misuse: bool = False
    # The innermost place in the project's source, if there is one.
    place: tuple[str, int] | None = None
    # The script's code up to the statement that threw, if that is not its last.
    code: str | None = None
    # The names of the types that it inherits from, as far as a test that expects one would pass.
    ancestors: Sequence[str] = ()


@dataclass(frozen=True)
class Observation:
    """What one run of a script left behind."""

    # By look: an expression such as "__it__.status" or "len(cart.items)".
    seen: Mapping[str, Sight] = field(default_factory=dict)
    thrown: Thrown | None = None
    # Processor time, set-up included.
    seconds: float = 0
    # The rest is only about the batch's functions and mutations.
    # The lines that ran, by path. At least the first line of each statement.
    lines: frozenset[tuple[str, int]] = frozenset()
    # Those of them that ran only before or after the script, where no edit of it can reach.
    set_up_lines: frozenset[tuple[str, int]] = frozenset()
    # Anything that tells one way through the functions from another, such as pairs of lines.
    branches: frozenset[int] = frozenset()
    # Anything that tells one kind of argument to them from another, such as None from a string.
    kinds: frozenset[str] = frozenset()
    # The two sides of comparisons that they made, each after its path and line.
    compared_at: tuple[tuple[str, int, Value, Value], ...] = ()
    # What the variables of a mutated line held there, after its path and line. Optional.
    operands: tuple[tuple[str, int, Value], ...] = ()
    # The strings and numbers that their variables held, also inside small containers. Optional.
    received: frozenset[str | float] = frozenset()
    # The mutations whose code ran, and may have had another value there.
    infected: frozenset[Mutation] = frozenset()

    @property
    def compared(self) -> list[tuple[Value, Value]]:
        return list(dict.fromkeys(one[2:] for one in self.compared_at))


@dataclass(frozen=True)
class Batch:
    """Scripts for one job: each runs once on the tree, and again with each mutation it infects."""

    scripts: Sequence[Script]
    # Processor seconds, start-up aside. It stops there; the first scripts and mutations go first.
    seconds: float
    # Another version of the code, such as the base. It then has no functions or mutations.
    edits: Edits = field(default_factory=dict)
    functions: Sequence[Function] = ()
    mutations: Sequence[Mutation] = ()
    # The function that a script was made for. Its mutations try those scripts first.
    aims: Mapping[Script, Function] = field(default_factory=dict)
    # Seeds whatever is random. It is 0, but in a batch that looks for luck in earlier results.
    number: int = 0


@dataclass
class Results:
    """Leaves out a script that did not run, that hung, or that no test could be written from."""

    plain: dict[Script, Observation] = field(default_factory=dict)
    # Only those that differ from the plain run.
    mutated: dict[tuple[Script, Mutation], Observation] = field(default_factory=dict)
    # A script of the batch, and the plainer one that stands for it in `plain` and `mutated`.
    respelled: dict[Script, Script] = field(default_factory=dict)
    # Processor time of the whole job, and of its start-up alone.
    seconds: float = 0
    start_up: float = 0


@dataclass(frozen=True)
class Check:
    """The one thing that a written test asserts."""

    # `runs`: only that the script does not throw.
    # `says`: that it throws, with `value` in the message. That is only letters and spaces.
    kind: Literal["equals", "contains", "lacks", "throws", "says", "runs"]
    # For `throws`, a look here is at what is thrown, and must equal `value`.
    look: str = ""
    # Spelled.
    value: str = ""
    thrown: str = ""


class Varier(ABC):
    """Varies a project's tests. It may remember what its results taught it, such as signatures."""

    # Its tests have sentences for names, which can quote an input.
    has_titles = False

    @abstractmethod
    def functions(self, file: ChangedFile) -> list[Function]:
        """In source order. Empty for a file that does not parse."""

    @abstractmethod
    def scripts(self, test: str) -> list[Script]:
        """A test cut into scripts: one for each thing that it checks, with what leads up to it."""

    @abstractmethod
    def values(self, path: str) -> Iterable[tuple[str, Value]]:
        """The literals in a test file, each with the name that takes it, or ""."""

    @abstractmethod
    def knobs(self, script: Script) -> list[Knob]:
        """Asked only of a script that has run."""

    @abstractmethod
    def rewrites(self, script: Script, function: Function) -> list[Rewrite]:
        """Edits that are more than a new value, and that may show something of `function`.

        A call repeated or dropped, an argument left out, another member of an enum, or a call to
        the function itself where the script makes none.
        """

    def clues(self, mutation: Mutation) -> list[Value]:
        """The constants that bear on it, the nearest first."""
        return []

    def readers(self, mutation: Mutation) -> list[int]:
        """For one that edits a constant: the lines of its file's functions that read that."""
        return []

    def own_calls(self, script: Script) -> list[str]:
        """The names of the project's functions and classes that it calls, in order, if known."""
        return []

    def identity(self, script: Script) -> Hashable:
        """The same for two scripts that must do the same, though they stand in different tests."""
        return script

    @abstractmethod
    def shortened(self, script: Script) -> list[str]:
        """Its code without some statement, block or optional argument; the boldest cuts first."""

    @abstractmethod
    def spell(self, value: Value) -> str | None:
        """None for a value that the language has no literal for."""

    @abstractmethod
    def can_switch(self, mutation: Mutation) -> bool:
        """Whether a batch can try it without loading the code again."""

    @abstractmethod
    def job(self, batch: Batch) -> Job:
        """Runs each script as a test of its own, by the project's runner."""

    @abstractmethod
    def read(self, result: JobResult, batch: Batch) -> Results: ...

    @abstractmethod
    def call(self, script: Script, look: str) -> str:
        """For a reader: the look, with the subject in its place, after what leads up to it."""

    @abstractmethod
    def write(self, script: Script, check: Check, name: Sequence[str], why: str) -> str | None:
        """Imports and one test, in the style of `script.test`. `name` is a sentence's words."""
