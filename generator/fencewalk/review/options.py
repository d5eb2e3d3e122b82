"""What to review, and how. Most fields are flags of `fencewalk review`."""

from dataclasses import dataclass
from pathlib import Path

from fencewalk.record.setting import Lens


@dataclass(frozen=True, kw_only=True)
class Options:
    repo: Path = Path()
    base: str | None = None
    head: str | None = None
    patch: Path | None = None
    # A record's diff, in place of `head` or `patch`.
    diff: str | None = None
    issue: Path | None = None
    claim_test: Path | None = None
    python: str | None = None
    sandbox: str = "auto"
    image: str | None = None
    setup: str | None = None
    jobs: int | None = None
    budget: float | None = None
    offline: bool = False
    skip: tuple[Lens, ...] = ()
    allow_network: bool = False
    pass_env: tuple[str, ...] = ()
    allow_invented_inputs: bool = False
    reference: str | None = None
    # The correct fix as a patch on the base, in place of `reference`.
    reference_patch: Path | None = None
    config: Path | None = None
    exchange: Path | None = None
    model_tokens: int | None = None
    model_dollars: float | None = None
    # Neither read nor write the caches of runs, model replies and searches.
    fresh: bool = False
    runner_args: tuple[str, ...] = ()

    @property
    def shares_a_service(self) -> bool:
        """Its runs may reach one database or server, where two at a time would collide."""
        return self.allow_network or bool(self.pass_env)

    @property
    def may_invent_inputs(self) -> bool:
        """A call that nobody wrote may delete or send anything that its sandbox lets it."""
        return self.allow_invented_inputs or not (self.sandbox == "copy" or self.allow_network)


class Progress:
    """Hears how a review is going. This one says nothing."""

    def say(self, text: str) -> None:
        """A line for the user to keep."""

    def step(self, text: str) -> None:
        """A step is starting."""

    def advance(self, done: int, total: int) -> None:
        """Some of the step's runs have ended."""
