"""Tell whether two runs of a script differ in a way that a test may rely on."""

from __future__ import annotations

import os
import re
import socket
import tempfile
import time
from dataclasses import dataclass
from functools import lru_cache

import fencewalk_guest

from .execute import Outcome
from .script import Script


@dataclass(frozen=True)
class Contrast:
    """`code` is what to look at after the script; empty when the script itself throws."""

    code: str
    # A literal, or "!" and the name of an exception.
    ours: str
    theirs: str
    cost: float


def is_fair(script: Script, ours: Outcome) -> bool:
    """Is the input one that the code is meant to take, or to refuse on purpose?"""
    if ours.litters:
        return False
    if ours.failure:
        expected = ours.failure.deliberate or ours.failure.name == script.expects
        return expected and ours.failure.step == len(script.steps) - 1
    return not (script.cost and ours.trace.senseless)


def contrasts(ours: Outcome, theirs: Outcome) -> list[Contrast]:
    """The plainest first."""
    if ours.failure:
        other = "!" + theirs.failure.name if theirs.failure else ""
        same = other == "!" + ours.failure.name
        return [] if same else [Contrast("", "!" + ours.failure.name, other, 1)]
    found = []
    for look in ours.looks:
        mine = ours.seen.get(look.code)
        other = "!" + theirs.failure.name if theirs.failure else theirs.seen.get(look.code, "")
        if mine is None or mine == other or _of_this_machine().search(mine):
            continue
        other = other or theirs.sketches.get(look.code, "")
        cost = look.cost + len(mine) / 80 + len(look.code) / 100
        cost += 0.3 * ("approx" in mine) + other.startswith("!")
        found.append(Contrast(look.code, mine, other, cost))
    return sorted(found, key=lambda contrast: contrast.cost)


@lru_cache(maxsize=None)
def _of_this_machine() -> re.Pattern[str]:
    """Values that hold for every run here and today, and for nobody else."""
    folders = [
        fencewalk_guest.root,
        tempfile.gettempdir() + os.sep,
        os.path.expanduser("~") + os.sep,
    ]
    marks = [
        *(folder for folder in folders if len(folder) > 2),
        time.strftime("%Y-%m-%d"),
        "pytest-of-",
    ]
    return re.compile(
        "|".join([*map(re.escape, marks), rf'"{re.escape(socket.gethostname())}"', r"test_\w+\d\b"])
    )
