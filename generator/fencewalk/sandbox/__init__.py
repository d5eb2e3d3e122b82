"""One checkpoint for a review, and a disposable fork of it for each job."""

import sys
from typing import Literal, get_args

from fencewalk.errors import BadInput, CannotReview
from fencewalk.sandbox.bubblewrap import INSTALL_HINT, BubblewrapSandbox, bubblewrap_problem
from fencewalk.sandbox.copies import CopySandbox
from fencewalk.sandbox.interface import Checkpoint, Sandbox

SandboxName = Literal["auto", "bubblewrap", "copy", "nebius"]
SANDBOXES: tuple[str, ...] = get_args(SandboxName)


def require_posix() -> None:
    if sys.platform == "win32":
        raise CannotReview(
            "Reviews do not run on native Windows. Run fencewalk inside WSL: "
            "`wsl --install`, then clone the repository there."
        )


def open_sandbox(
    name: str,
    checkpoint: Checkpoint,
    *,
    slots: int,
    image: str | None = None,
    setup: str | None = None,
) -> Sandbox:
    """Only `auto` falls back to plain copies."""
    if name not in SANDBOXES:
        raise BadInput(f"There is no sandbox {name!r}. Choose one of {', '.join(SANDBOXES)}.")
    if name == "nebius":
        from fencewalk.sandbox.nebius import NebiusSandbox

        return NebiusSandbox(checkpoint, slots=slots, image=image, setup=setup)
    if name == "copy" or (name == "auto" and bubblewrap_problem()):
        return CopySandbox(checkpoint, slots)
    if problem := bubblewrap_problem():
        raise CannotReview(
            f"This review needs bubblewrap, but {problem}. {INSTALL_HINT} "
            "Or, if you trust the code, run it without isolation: --sandbox copy."
        )
    return BubblewrapSandbox(checkpoint, slots)
