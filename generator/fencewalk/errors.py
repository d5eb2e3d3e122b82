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
