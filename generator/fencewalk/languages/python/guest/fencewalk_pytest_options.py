"""Keeps the project's pytest settings, but for those that would spoil a measurement."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import fencewalk_guest as guest
import pytest
from fencewalk_seeds import RUN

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
    "hypothesis_seed": RUN,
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


class Options:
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
