"""Turning an offered test, a whole file, into an addition to a test file that is already there.

Nothing runs here, as the job that posts must run none of the change's code. So each language
refuses whenever the two files could affect each other, and the test then comes as a patch.
"""

from typing import Protocol


class Appender(Protocol):
    """What each language's module offers."""

    GAP: str

    def seams(self, path: str, host: str) -> set[int]:
        """The lines after which top-level code may go. Empty if the file can take no test."""

    def addition(self, path: str, host: str, offer: str) -> str | None:
        """The offer without the imports that the host has, or None if the two would clash."""


def appender_for(path: str) -> Appender | None:
    if path.endswith(".py"):
        from fencewalk.github.append import python

        return python
    if path.endswith((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")):
        from fencewalk.github.append import javascript

        return javascript
    return None
