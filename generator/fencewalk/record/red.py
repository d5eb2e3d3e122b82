"""The first question of a review: is any test red?"""

from typing import Literal

from fencewalk.record.base import Id, Part

Cause = Literal["broken", "hangs", "new", "already", "environment", "flaky", "unsettled"]


class FailingTest(Part):
    """A test, or a test file, that does not pass on the change."""

    id: str
    cause: Cause
    """Red are `broken` and `hangs`, which pass on the base, and `new`, which the change adds or
    rewrites. `already` fails on the base too. `environment` lacks something that the sandbox
    withholds. `unsettled`: the review ended before it could tell."""
    message: str = ""
    remedy: str = ""
    """For `environment`: the flag that mends it."""
    skipped: bool = False
    """For `environment`: it is skipped, and does not fail."""


class Red(Part):
    settled: bool = False
    """The tests ran to their end, and each failure got its cause."""
    tests: list[FailingTest] = []
    runs: list[Id] = []

    @property
    def failing(self) -> list[FailingTest]:
        """The red tests: those that fail because of the change."""
        return [test for test in self.tests if test.cause in ("broken", "hangs", "new")]
