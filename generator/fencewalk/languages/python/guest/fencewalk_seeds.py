"""Gives each test the same random values in every run, whichever tests ran before it."""

from __future__ import annotations

import contextlib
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
        random.seed(_RUN)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        if hasattr(config.option, "hypothesis_seed"):
            config.option.hypothesis_seed = _RUN
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        is_module = isinstance(collector, pytest.Module)
        with _seeded(collector) if is_module else contextlib.nullcontext():
            yield

    def pytest_collection_finish(self) -> None:
        # Hypothesis also tries the literals in the source, which a mutant or a probe edits.
        providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
        if hasattr(providers, "_local_constants"):
            providers._get_local_constants = lambda: providers._local_constants

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        with _seeded(item):
            yield


@contextlib.contextmanager
def _seeded(node: Any) -> Iterator[None]:
    """Tests that set a seed of their own may count on what follows from it, so it is put back."""
    plugins = getattr(node.config.pluginmanager, "_conftest_plugins", ())
    files = [getattr(node, "path", None) or node.fspath, *(one.__file__ for one in plugins)]
    with contextlib.ExitStack() as stack:
        if not any(_sets_a_seed(str(file)) for file in files):
            for get_state, set_state, seed in _generators():
                stack.callback(set_state, get_state())
                seed(crc32(f"{_RUN} {node.nodeid}".encode(errors="replace")))
        yield


def _generators() -> Iterator[tuple[Any, Any, Any]]:
    yield random.getstate, random.setstate, random.seed
    if hasattr(sys.modules.get("numpy"), "__path__"):  # A mock of it is no package.
        numpy = importlib.import_module("numpy.random")
        yield numpy.get_state, numpy.set_state, numpy.seed
    if faker := sys.modules.get("faker.generator"):
        yield faker.random.getstate, faker.random.setstate, faker.random.seed


@functools.lru_cache(maxsize=None)
def _sets_a_seed(path: str, open_file: Any = open) -> bool:
    """`open` was bound before any mock."""
    try:
        with open_file(path, "rb") as file:
            return b"seed(" in file.read()
    except OSError:
        return False
