"""What one search is asked to do."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from fencewalk.languages.interface import Mutation
from fencewalk.languages.variants import Function
from fencewalk.sandbox.interface import Edits
from fencewalk.search.goals import Goal
from fencewalk.search.intent import Intent


@dataclass(frozen=True)
class Request:
    gaps: Sequence[Goal]
    changes: Sequence[Goal]
    # The tests that the change adds or edits, and that enter a changed function.
    own_tests: Sequence[str]
    # One of these may take up a whole round, before any quick test has had a turn.
    slow_tests: Collection[str]
    # Every changed function, with its text.
    functions: Mapping[Function, str]
    intent: Intent
    # The base's code under the change's tests.
    base: Edits
    # What every job gets, and the words that it puts where secrets were.
    edits: Edits
    forbidden: Sequence[str]
    # A mutation as the edit of its file.
    edits_for: Callable[[Mutation], Edits]
    # Processor seconds.
    allowance: float
    # False once the review's own budget is short.
    may_go_on: Callable[[], bool]
