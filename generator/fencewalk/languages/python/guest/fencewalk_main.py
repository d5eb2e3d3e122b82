"""Starts pytest as `python -m pytest` would, with fencewalk's plugins."""

from __future__ import annotations

import gc
import importlib
import os
import sys

import fencewalk_guest as guest
import fencewalk_imports


def run_pytest(*plugins: object) -> int:
    gc.disable()
    import fencewalk_options
    import fencewalk_outcomes
    import fencewalk_seeds
    import pytest

    # Spares every collection the walk over pytest itself, unless that is the code under review.
    if not fencewalk_imports.loaded_files()["loaded"]:
        gc.freeze()
    gc.enable()
    fencewalk_imports.cache_rewritten_plugins()
    arguments = fencewalk_options.arguments()
    sys.argv = ["pytest", *arguments]
    own = [fencewalk_options.Options(), fencewalk_seeds.Seeds(), fencewalk_outcomes.recorder]
    return int(pytest.main(arguments, plugins=[*own, *plugins]))


def main() -> int:
    sys.path[0] = os.getcwd()
    sys.path.append(guest.folder)
    fencewalk_imports.cache_bytecode()
    fencewalk_imports.prefer_copy()
    if not guest.job["plugin"]:
        return run_pytest()
    plugin = importlib.import_module(guest.job["plugin"])
    if hasattr(plugin, "fencewalk_start"):
        return int(plugin.fencewalk_start(run_pytest))
    return run_pytest(plugin)


if __name__ == "__main__":
    sys.exit(main())
