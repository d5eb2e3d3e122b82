"""Gives each test the same random values in every run, whichever tests ran before it."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import random
import sys
from collections.abc import Iterable, Iterator
from typing import Any
from zlib import crc32

# It is 0, but for the repeats of a written test, which must not pass by luck.
RUN = os.environ.get("PYTHONHASHSEED", "0")


def steady_hypothesis() -> None:
    """Hypothesis also tries the literals in the source, which a mutant or a marker edits."""
    providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
    if hasattr(providers, "_local_constants"):
        providers._get_local_constants = lambda: providers._local_constants
    if core := sys.modules.get("hypothesis.core"):
        vars(core)["global_force_seed"] = int(RUN) if RUN.isdigit() else 0


@contextlib.contextmanager
def seeded(name: str, files: Iterable[object]) -> Iterator[None]:
    """Tests that set a seed of their own may count on what follows from it, so it is put back."""
    with contextlib.ExitStack() as stack:
        if not any(_sets_a_seed(str(file)) for file in files):
            for get_state, set_state, seed in _generators():
                stack.callback(set_state, get_state())
                seed(crc32(f"{RUN} {name}".encode(errors="replace")))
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
