"""What three separate opinions on a gap or a difference add up to."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from fencewalk.record.differences import IntentVote, Judgement
from fencewalk.record.gaps import Finding, Triage, TriageLabel, Vote

ASKS = 3

_Verdict = Literal["real_gap", "false_alarm", "dead_code", "split"]
_VERDICTS: dict[TriageLabel, _Verdict] = {
    "safety": "real_gap",
    "behaviour": "real_gap",
    "false_alarm": "false_alarm",
    "dead_code": "dead_code",
}


def agreement(votes: Sequence[Vote], *, witnessed: bool) -> Triage | None:
    """Only 3 of 3 is a verdict, and fewer than three votes count as no model.

    A witness is a run in which the mutant behaved differently, so no opinion can call a witnessed
    gap a false alarm. Such votes are void.
    """
    valid = [vote for vote in votes if not (witnessed and vote.label == "false_alarm")]
    if len(valid) < ASKS:
        return None
    verdicts = Counter(_VERDICTS[vote.label] for vote in valid)
    [(commonest, _)] = verdicts.most_common(1)
    side = [vote for vote in valid if _VERDICTS[vote.label] == commonest]
    [(label, _)] = Counter(vote.label for vote in side).most_common(1)
    speaker = next(vote for vote in side if vote.label == label)
    unanimous = all(vote.label == label for vote in valid)
    return Triage(
        votes=valid,
        verdict=commonest if len(verdicts) == 1 else "split",
        concern=label if unanimous and label in ("safety", "behaviour") else None,
        explanation=speaker.explanation,
        model=speaker.model,
    )


def judgement_of(votes: Sequence[IntentVote]) -> Judgement | None:
    """By the same rule."""
    if len(votes) < ASKS:
        return None
    labels = Counter(vote.label for vote in votes)
    [(label, _)] = labels.most_common(1)
    speaker = next(vote for vote in votes if vote.label == label)
    return Judgement(
        votes=list(votes),
        verdict=label if len(labels) == 1 else "split",
        explanation=speaker.explanation,
        model=speaker.model,
    )


def harmlessness(finding: Finding) -> str:
    """Why a gap needs no test, if all three opinions say so and no run says otherwise."""
    if not finding.triage or finding.test or finding.witness:
        return ""
    verdict = {"false_alarm": "a false alarm", "dead_code": "dead code"}.get(finding.triage.verdict)
    return f"Triage called it {verdict}, 3 of 3." if verdict else ""
