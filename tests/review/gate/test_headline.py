import pytest

from fencewalk.record.gaps import Diagnosis, Finding, OfferedTest, Triage
from fencewalk.review.gate.headline import objection

PLACE = {"id": "f", "kind": "gap", "path": "a.py", "line": 1, "end_line": 1, "summary": ""}
TEST = OfferedTest(path="t.py", source="", pins="new", origin="search")


def triage(verdict):
    return Triage(votes=[], verdict=verdict, explanation="", model="m")


def diagnosis(kind, inputs):
    return Diagnosis(kind=kind, inputs=inputs, text="")


@pytest.mark.parametrize(
    ("fields", "passed_over", "may"),
    [
        ({}, False, True),
        ({}, True, False),
        ({"test": TEST, "triage": triage("false_alarm")}, True, True),
        ({"triage": triage("real_gap"), "diagnosis": diagnosis("never_differed", 9)}, True, True),
        ({"triage": triage("split")}, True, False),
        ({"triage": triage("dead_code"), "kind": "unreached"}, True, False),
        ({"diagnosis": diagnosis("never_escaped", 0)}, False, False),
        ({"diagnosis": diagnosis("cut_short", 1)}, False, False),
        ({"diagnosis": diagnosis("cut_short", 0)}, False, False),
        ({"diagnosis": diagnosis("not_reached", 9), "kind": "unreached"}, False, True),
    ],
)
def test_which_findings_may_be_headlines(fields, passed_over, may):
    found = objection(Finding(**PLACE | fields), passed_over=passed_over)
    assert found is None if may else found


@pytest.mark.parametrize(
    ("kind", "words"), [("cut_short", "stopped early"), ("never_differed", "No input was found")]
)
def test_a_search_that_stopped_early_does_not_read_as_one_that_found_nothing(kind, words):
    assert words in objection(Finding(**PLACE, diagnosis=diagnosis(kind, 3)), passed_over=False)
