"""What behaves differently on the base and the change, and how hard the review looked."""

from typing import Literal

from fencewalk.record.base import Part

Sort = Literal["suspect", "intended", "listed"]
Intent = Literal["intended", "unintended", "unclear"]


class IntentVote(Part):
    label: Intent
    explanation: str
    model: str


class Judgement(Part):
    """Three separate opinions of a model: does the description ask for this difference?"""

    votes: list[IntentVote]
    verdict: Literal["intended", "unintended", "unclear", "split"]
    """Any but `split` has all three votes."""
    explanation: str
    model: str


class Difference(Part):
    """A call that behaves differently now."""

    call: str
    before: str
    """What the call did on the base, as a verb phrase: "returns `5`"."""
    after: str
    now_crashes: bool = False
    sort: Sort = "listed"
    """`suspect`: it looks like a mistake. `intended`: the change's own tests or docs show it."""
    reason: str = ""
    """Why it has that sort, in a sentence."""
    judgement: Judgement | None = None


class Compared(Part):
    """How much was run on both the base and the change."""

    inputs: int = 0
    functions: list[str] = []
    """The changed functions that those inputs reached."""
    left_out: list[str] = []
    """The changed functions that were not compared."""
    reason: str = ""
    """Why they were not, in a sentence."""
