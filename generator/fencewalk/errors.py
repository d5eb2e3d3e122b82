"""The errors that a user can meet. Each message names the cause and the way out."""


class FencewalkError(Exception):
    exit_status = 3


class BadInput(FencewalkError):
    """An argument, file or setting is wrong."""

    exit_status = 2


class CannotReview(FencewalkError):
    """The input is fine, but the machine, a service or the project's tests give no footing."""


class WaitingForReplies(FencewalkError):
    """The batch exchange holds requests that have no reply yet."""

    exit_status = 4


def how_to_add(extra: str) -> str:
    """pip alone would miss an installation by pipx, which has an environment of its own."""
    return (
        "Install fencewalk again as you did before. In its clone, that is: "
        f"pipx install --force '.[{extra}]' or pip install '.[{extra}]'"
    )
