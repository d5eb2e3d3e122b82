"""How a review tells its caller what it is doing."""


class Progress:
    """Hears how a review is going. This one says nothing."""

    def say(self, text: str) -> None:
        """A line for the user to keep."""

    def step(self, text: str) -> None:
        """A step is starting."""

    def advance(self, done: int, total: int) -> None:
        """So many of the step's runs or mutants are done. It is also called while none ends."""

    def idle(self) -> None:
        """This process only waits for tests, and no first answer depends on those."""


def about(seconds: float) -> str:
    if seconds >= 100:
        return f"about {round(seconds / 60)} min"
    return f"about {max(1, round(seconds) if seconds < 20 else 5 * round(seconds / 5))} s"
