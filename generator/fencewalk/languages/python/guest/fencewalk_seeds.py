"""Gives each test the same random values in every run, whichever tests ran before it."""

from __future__ import annotations

import functools
import importlib
import os
import random
import sys
from collections.abc import Iterator
from typing import Any
from zlib import crc32

import pytest

# It is 0, but for the repeats of a written test, which must not pass by luck.
_RUN = os.environ.get("PYTHONHASHSEED", "0")


class Seeds:
    def __init__(self) -> None:
        _seed("start")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        if hasattr(config.option, "hypothesis_seed"):
            config.option.hypothesis_seed = _RUN
        yield

    def pytest_collectstart(self, collector: Any) -> None:
        self._seed_for(collector)

    def pytest_collection_finish(self) -> None:
        # Hypothesis also tries the literals in the source, which a mutant or a probe edits.
        providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
        if hasattr(providers, "_local_constants"):
            providers._get_local_constants = lambda: providers._local_constants

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._seed_for(item)
        yield

    @staticmethod
    def _seed_for(node: Any) -> None:
        """Tests that set a seed of their own may count on the values that follow from it."""
        plugins = getattr(node.config.pluginmanager, "_conftest_plugins", ())
        files = [getattr(node, "path", None) or node.fspath, *(one.__file__ for one in plugins)]
        if not any(_sets_a_seed(str(file)) for file in files):
            _seed(node.nodeid)


def _seed(name: str) -> None:
    number = crc32(f"{_RUN} {name}".encode(errors="replace"))
    random.seed(number)
    if hasattr(sys.modules.get("numpy"), "__path__"):  # A mock of it is no package.
        importlib.import_module("numpy.random").seed(number)
    if faker := sys.modules.get("faker.generator"):
        faker.random.seed(number)


@functools.lru_cache(maxsize=None)
def _sets_a_seed(path: str, open_file: Any = open) -> bool:
    """`open` was bound before any mock."""
    try:
        with open_file(path, "rb") as file:
            return b"seed(" in file.read()
    except OSError:
        return False
