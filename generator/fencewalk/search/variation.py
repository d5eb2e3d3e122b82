"""One other value for a place in a test."""

from typing import NamedTuple

from fencewalk.languages.variants import Value


class Variation(NamedTuple):
    value: Value
    technique: str
    # For the test's name. `{}` stands for the name of what is varied.
    words: str
    # About 1 for an input that any caller could mean, and 4 for one that few would.
    cost: float
    # How much sooner to try it than its cost suggests, as the code itself pointed to it.
    promise: float = 0
    # Edits that are much alike share this, and take turns with others.
    family: str = ""

    @property
    def kind(self) -> str:
        return self.family or self.words
