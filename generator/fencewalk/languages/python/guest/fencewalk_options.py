"""Keeps the project's pytest settings, but for those that would spoil a measurement."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import fencewalk_guest as guest
import pytest
from fencewalk_outcomes import id_of, recorder

_NEUTRAL: dict[str, Any] = {
    # Coverage thresholds fail any part of a suite, and workers hide tests from the trace.
    "cov_source": [],
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    # One order and one seed.
    "randomly_reorganize": False,
    "randomly_seed": 0,
    "random_order_enabled": False,
    "random_order_bucket": "none",
    "random_order_seed": "default:0",
    # Every selected test runs, whatever happened before.
    "maxfail": 0,
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "stepwise": False,
    "testmon": False,
    "usepdb": False,
    "continue_on_collection_errors": True,
    # Output that reads the same on every run.
    "color": "no",
    "tbstyle": "short",
    "showlocals": False,
    "durations": None,
    "no_header": True,
}
# The user's filters pick among the project's tests; they must not drop a written one.
_NO_FILTERS: dict[str, Any] = {"keyword": "", "markexpr": "", "deselect": None}


def arguments() -> list[str]:
    """Named files go on the command line too, so that their conftests load first."""
    given = [word for word in guest.job["arguments"] if not _is_removed(word)]
    return [*given, *_selected_files()]


def _is_removed(word: str) -> bool:
    return guest.repository_path(word.partition("::")[0]) in guest.job["removed"]


def _selected_files() -> list[str]:
    names = dict.fromkeys(test.partition("::")[0] for test in guest.job["tests"])
    return [
        path for path in (os.path.join(guest.root, name) for name in names) if os.path.exists(path)
    ]


def _neutralise(options: Any) -> None:
    for name, value in {**_NEUTRAL, **(_NO_FILTERS if guest.job["written"] else {})}.items():
        if hasattr(options, name):
            setattr(options, name, value)


def _function(test: str) -> str:
    return test.partition("[")[0]


def _is_unrelated(item: Any) -> bool:
    code = getattr(getattr(item, "function", None), "__code__", None)
    names = getattr(code, "co_names", ())
    return not any(
        name in names or name.lower() in item.name.lower() for name in guest.job["prefer"]
    )


class Options:
    def __init__(self) -> None:
        self._started = guest.now()
        self._collected = self._started

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
        _neutralise(early_config.known_args_namespace)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        _neutralise(config.option)
        if guest.job["tests"]:
            config.args = _selected_files()
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
        yield
        wanted = set(guest.job["tests"])
        if any("::" in test for test in wanted):
            ids = [id_of(item) for item in items]
            # An id with a random parameter never comes again: run its whole function.
            wanted |= {_function(test) for test in wanted.difference(ids)}
            items[:] = [
                item
                for item, test in zip(items, ids)
                if wanted & {test, _function(test), test.partition("::")[0]}
            ]
        if guest.job["prefer"]:
            items.sort(key=_is_unrelated)
        self._collected = guest.now()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        yield
        if guest.job["stop"] and recorder.has_failed(item) and not self._is_unreliable(item):
            item.session.shouldfail = "stopping at the first failure"
        limit = guest.job["give_up_after"]
        if limit and recorder.done < len(item.session.items):
            spent, running = guest.now() - self._started, guest.now() - self._collected
            projected = running / recorder.done * len(item.session.items)
            sampling = bool(guest.job["prefer"])
            if spent > limit or (not sampling and running > limit / 10 and projected > 2 * limit):
                recorder.gave_up = True
                item.session.shouldstop = "these tests do not fit the budget"

    @staticmethod
    def _is_unreliable(item: Any) -> bool:
        return id_of(item) in guest.job["unreliable"]
