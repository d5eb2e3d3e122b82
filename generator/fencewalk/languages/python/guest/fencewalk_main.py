"""Starts the job's plugin and its test runner, on the copy of the project."""

from __future__ import annotations

import gc
import importlib
import os
import random
import sys

import fencewalk_guest as guest
import fencewalk_imports
from fencewalk_seeds import RUN


def main() -> int:
    program = guest.job["program"]
    sys.path[0] = (
        os.getcwd() if program[0] == "-m" else os.path.dirname(os.path.abspath(program[0]))
    )
    sys.path.append(guest.folder)
    fencewalk_imports.cache_bytecode()
    fencewalk_imports.prefer_copy()
    plugin = importlib.import_module(guest.job["plugin"]) if guest.job["plugin"] else None
    # Before the runner is imported: the project may be the runner itself, with markers in it.
    getattr(plugin, "start", lambda: None)()
    gc.disable()
    runner = importlib.import_module(f"fencewalk_{guest.job['runner']}")
    gc.enable()
    random.seed(RUN)
    status = int(runner.run(plugin))
    gc.freeze()  # Spares the collections at exit.
    return status


if __name__ == "__main__":
    sys.exit(main())
