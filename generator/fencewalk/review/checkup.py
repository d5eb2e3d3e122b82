"""What a review needs, checked one thing at a time. It runs none of the repository's code."""

import importlib.util
import os
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fencewalk import __version__
from fencewalk.change import open_change
from fencewalk.errors import FencewalkError, how_to_add
from fencewalk.files import temporary_folder
from fencewalk.languages.interface import Hints
from fencewalk.languages.registry import find_projects
from fencewalk.models.catalog import find_server
from fencewalk.sandbox import bubblewrap_advice, proven_sandbox, require_posix
from fencewalk.sandbox.bubblewrap import BubblewrapSandbox
from fencewalk.sandbox.interface import Checkpoint

_EXTRAS = {
    "mcp": "mcp",
    "dask": "distributed",
    "github-app": "jwt",
    "nebius": "contree_client",
    "otel": "opentelemetry",
}


@dataclass(frozen=True)
class Check:
    name: str
    # Only `broken` stops every review on this machine.
    state: Literal["ok", "optional", "weak", "broken"]
    found: str
    remedy: str = ""


def check_up(repo: Path, python: str | None) -> list[Check]:
    own = Check("fencewalk", "ok", f"{__version__} on Python {platform.python_version()}")
    try:
        require_posix()
    except FencewalkError as error:
        return [own, Check("system", "broken", "native Windows", str(error))]
    if not shutil.which("git"):
        git = [Check("git", "broken", "not installed", "Install it: `sudo apt install git`.")]
    else:
        git = [Check("git", "ok", "installed"), *_project(repo, python)]
    return [own, _sandbox(), *git, _model(), _extras()]


def _sandbox() -> Check:
    try:
        with temporary_folder() as empty:
            name = proven_sandbox("auto", Checkpoint(empty, empty)).name
    except FencewalkError as error:
        return Check("sandbox", "broken", "none works", str(error))
    if name != "landlock":
        return Check("sandbox", "ok", f"{name} works")
    found = f"landlock works (no bubblewrap: {BubblewrapSandbox.problem()})"
    remedy = f"Tests that need /tmp itself, UDP or a terminal can't run. {bubblewrap_advice()}"
    return Check("sandbox", "ok", found, remedy)


def _project(repo: Path, python: str | None) -> list[Check]:
    checks = []
    try:
        with open_change(repo) as change:
            checks.append(Check("change", "ok", f"{change.head_label} against {change.base_label}"))
            found = find_projects(change, Hints(python), has_claim=True)
    except FencewalkError as error:
        return [*checks, Check("tests" if checks else "change", "weak", "not found", str(error))]
    for one in found.projects:
        checks.append(Check("tests", "ok", f"{one.runner.name} on {one.runtime} ({one.found_by})"))
        if one.runner.chosen:
            checks.append(Check("command", "ok", one.runner.chosen))
    if not found.projects:
        checks.append(
            Check("tests", "weak", "not found", "fencewalk runs Python and JavaScript tests.")
        )
    return checks + [Check("tests", "weak", "not runnable", str(error)) for error in found.problems]


def _model() -> Check:
    try:
        server = find_server(os.environ)
    except FencewalkError as error:
        return Check("model", "weak", "set up wrongly", str(error))
    if server:
        return Check("model", "ok", f"set to {server.host} (not called)")
    remedy = "Reviews work without one. Set NEBIUS_API_KEY for triage, blind tests and probes."
    return Check("model", "optional", "no key", remedy)


def _extras() -> Check:
    missing = [extra for extra, module in _EXTRAS.items() if not importlib.util.find_spec(module)]
    if missing:
        remedy = f"Need one? {how_to_add(missing[0])}"
        return Check("extras", "optional", f"not installed: {', '.join(missing)}", remedy)
    return Check("extras", "ok", "all installed")
