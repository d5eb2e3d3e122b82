from itertools import permutations

import pytest

from fencewalk.record.gaps import Vote
from fencewalk.review.gate.triage import agreement


def votes(labels):
    return [Vote(label=label, explanation=f"as {label}", model="m") for label in labels]


@pytest.mark.parametrize(
    ("labels", "verdict", "concern", "speaker"),
    [
        ("safety safety safety", "real_gap", "safety", "safety"),
        ("behaviour behaviour behaviour", "real_gap", "behaviour", "behaviour"),
        ("safety behaviour behaviour", "real_gap", None, "behaviour"),
        ("false_alarm false_alarm false_alarm", "false_alarm", None, "false_alarm"),
        ("dead_code dead_code dead_code", "dead_code", None, "dead_code"),
        ("safety safety false_alarm", "split", None, "safety"),
        ("dead_code false_alarm false_alarm", "split", None, "false_alarm"),
    ],
)
def test_only_three_of_three_is_a_verdict(labels, verdict, concern, speaker):
    for order in permutations(labels.split()):
        triage = agreement(votes(order), witnessed=False)
        assert (triage.verdict, triage.concern) == (verdict, concern)
        assert (triage.explanation, triage.votes) == (f"as {speaker}", votes(order))


@pytest.mark.parametrize("number", [0, 1, 2])
def test_fewer_votes_count_as_no_model(number):
    assert agreement(votes(["safety"] * number), witnessed=False) is None


def test_a_witnessed_gap_is_no_false_alarm():
    assert agreement(votes(["false_alarm"] * 3), witnessed=True) is None
    assert agreement(votes(["safety"] * 3), witnessed=True).verdict == "real_gap"


def test_a_split_is_explained_by_its_larger_side():
    triage = agreement(votes(["false_alarm", "safety", "behaviour"]), witnessed=False)
    assert (triage.verdict, triage.explanation) == ("split", "as safety")
