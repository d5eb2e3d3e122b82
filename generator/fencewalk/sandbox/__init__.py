"""One checkpoint for a review, and a disposable copy of it for each job."""

import os
import sys
from typing import Literal, get_args

from fencewalk.errors import BadInput, CannotReview
from fencewalk.sandbox.bubblewrap import BubblewrapSandbox
from fencewalk.sandbox.canaries import canary_problem
from fencewalk.sandbox.interface import Checkpoint, Sandbox
from fencewalk.sandbox.landlock import LandlockSandbox
from fencewalk.sandbox.local import LocalSandbox
from fencewalk.sandbox.plain import PlainSandbox
from fencewalk.sandbox.seatbelt import SeatbeltSandbox

SandboxName = Literal["auto", "bubblewrap", "landlock", "seatbelt", "copy", "nebius"]
SANDBOXES: tuple[str, ...] = get_args(SandboxName)
_REMOTE = ("nebius",)
LOCAL_SANDBOXES = tuple(name for name in SANDBOXES if name not in _REMOTE)
# The best first.
_ISOLATING = (BubblewrapSandbox, LandlockSandbox, SeatbeltSandbox)
_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv", "/var/run/secrets/kubernetes.io")
_WITHOUT_ISOLATION = "Or, if you trust the code, run it without isolation: --sandbox copy."


def is_remote(name: str) -> bool:
    """Whether that sandbox runs its jobs on other machines."""
    return name in _REMOTE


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
    if name not in SANDBOXES:
        raise BadInput(f"There is no sandbox {name!r}. Choose one of {', '.join(SANDBOXES)}.")
    if name == "nebius":
        from fencewalk.sandbox.nebius import NebiusSandbox

        return NebiusSandbox(checkpoint, slots=slots, image=image, setup=setup)
    kind = PlainSandbox if name == "copy" else proven_sandbox(name, checkpoint)
    return kind(checkpoint, slots)


def proven_sandbox(name: str, checkpoint: Checkpoint) -> type[LocalSandbox]:
    """The isolating sandbox of that name, or for `auto` the best here, once its canaries held."""
    problems = []
    for kind in (kind for kind in _ISOLATING if name in ("auto", kind.name)):
        if problem := kind.problem():
            problems.append(f"{kind.name}: {problem}")
        elif problem := canary_problem(kind, checkpoint):
            raise CannotReview(
                f"The {kind.name} sandbox failed its check, so nothing was run: {problem}. "
                f"Choose another with --sandbox. {_WITHOUT_ISOLATION}"
            )
        else:
            return kind
    advice = bubblewrap_advice() if name in ("auto", "bubblewrap") else "Try --sandbox auto."
    raise CannotReview(
        f"The tests can't be isolated here ({'; '.join(problems)}). {advice} {_WITHOUT_ISOLATION}"
    )


def bubblewrap_advice() -> str:
    if sys.platform == "darwin":
        return "On macOS, use Seatbelt or a Linux container."
    if any(map(os.path.exists, _CONTAINER_MARKS)):
        return (
            "A container refuses the namespaces that bubblewrap needs, and no sysctl changes that. "
            "Landlock works in one, given libseccomp and a host with Linux 5.19 or later."
        )
    return (
        "Get bubblewrap with `sudo apt install bubblewrap`; on Ubuntu 24.04 and later, also run "
        "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
    )
