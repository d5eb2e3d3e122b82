"""What a runner's guest module gives a job's plugin, so that no plugin knows the runner.

A plugin is a module. It may define `start()`, which is called before the runner is imported;
`around_test(id)` and `around_body()`, which are context managers; and `take_over(session)`, which
then runs in place of the tests.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import fencewalk_guest as guest
from fencewalk_outcomes import recorder


class Session:
    """The collected tests. Running one streams its outcome to the recorder."""

    def __init__(self, items: Sequence[Any], ids: Sequence[str]) -> None:
        self.items, self.ids = list(items), list(ids)

    def run(self, item: Any, following: Any) -> None:
        """Fixtures that `following` shares stay set up."""
        raise NotImplementedError

    def tear_down(self) -> None:
        """Ends the fixtures that are still set up."""
        raise NotImplementedError

    def silence(self) -> None:
        """Nobody reads what a fork prints, and for a quick test printing is most of the work."""
        raise NotImplementedError

    def is_contained(self, item: Any) -> bool:
        """Whether all that the test changes ends with its process, or is a file that it adds."""
        return True


def around(plugin: Any, name: str, *arguments: str) -> Any:
    return getattr(plugin, name)(*arguments) if hasattr(plugin, name) else contextlib.nullcontext()


def selected(ids: Sequence[str]) -> list[bool]:
    """For each collected test, whether the job asks for it."""
    wanted = set(guest.job["tests"])
    # An id with a random parameter never comes again: run its whole function.
    wanted |= {_function(test) for test in wanted.difference(ids)}
    return [bool(wanted & {test, _function(test), test.partition("::")[0]}) for test in ids]


def _function(test: str) -> str:
    return test.partition("[")[0]


def is_unrelated(item: Any) -> bool:
    """Whether a test mentions none of the names that the job prefers."""
    code = getattr(getattr(item, "function", None), "__code__", None)
    names = getattr(code, "co_names", ())
    return not any(
        name in names or name.lower() in item.name.lower() for name in guest.job["prefer"]
    )


class Pace:
    """Says when a run should stop early."""

    def __init__(self) -> None:
        self._started = self._collected = guest.now()

    def collected(self) -> None:
        self._collected = guest.now()

    def has_its_answer(self, test: str) -> bool:
        is_reliable = test not in guest.job["unreliable"]
        return bool(guest.job["stop"]) and is_reliable and recorder.has_failed(test)

    def is_too_slow(self, total: int) -> bool:
        limit = guest.job["give_up_after"]
        if not limit or recorder.done >= total:
            return False
        spent, running = guest.now() - self._started, guest.now() - self._collected
        is_hopeless = running > limit / 10 and running / recorder.done * total > 2 * limit
        return bool(spent > limit or (is_hopeless and not guest.job["prefer"]))
