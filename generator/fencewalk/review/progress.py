"""How a review tells its caller what it is doing."""


class Progress:
    """Hears how a review is going. This one says nothing."""

    def say(self, text: str) -> None:
        """A line for the user to keep."""

    def step(self, text: str) -> None:
        """A step is starting."""

    def advance(self, done: int, total: int) -> None:
        """Some of the step's runs have ended."""
