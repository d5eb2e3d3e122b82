from fencewalk.record.gaps import Finding
from fencewalk.review.context import Case, Gap
from fencewalk.review.gaps.headlines import choose_headlines
from fencewalk.review.suite import Suite
from tests.support.records import gap_record


def test_there_are_three_headlines_at_most_and_one_for_each_cause():
    mutant = gap_record().mutants[0]
    place = {"kind": "gap", "path": "a.py", "line": 1, "end_line": 1, "summary": ""}
    case = Case(mutant, mutation=None, suite=Suite(project=None))
    gaps = [
        Gap(Finding(id=f"f{number}", mutant=mutant.id, **place), [case], cause)
        for number, cause in enumerate("aabcd")
    ]
    assert [gap.finding.id for gap in choose_headlines(gaps)] == ["f0", "f2", "f3"]
    assert [gap.finding.headline for gap in gaps] == [True, True, True, False, False]
    assert gaps[3].finding.caveat == "It has the same cause as f0."
