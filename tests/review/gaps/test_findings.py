"""Grouping and ranking, on mutants whose evidence is given."""

from types import SimpleNamespace

import pytest

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Reach
from fencewalk.record.gaps import Diagnosis, Mutant, OfferedTest, Triage
from fencewalk.record.setting import SuiteInfo
from fencewalk.review.context import Case
from fencewalk.review.gaps.findings import group_gaps
from fencewalk.review.gaps.ranking import Purpose, rank
from fencewalk.review.gate.status import Evidence, Observation, Reading, Repeat
from fencewalk.review.gate.triage import harmlessness
from fencewalk.review.suite import Suite

INFO = SuiteInfo(language="python", runtime="", found_by="", runner="")
PROJECT = SimpleNamespace(info=INFO, change=SimpleNamespace(read=lambda path: b"x\n" * 99))
SUITE = Suite(PROJECT, [ChangedFile("a.py", "added", lines=frozenset(range(99)))])
EVIDENCE = {
    "missed": {"observations": [Observation(Reading("clean"), "scope", True)]},
    "so_far": {"observations": [Observation(Reading("clean"), "reaching", False)]},
    "unreached": {"reached": False},
    "caught": {"repeats": [Repeat("t", (True,), (True,), True)]},
}
NO_PURPOSE = Purpose(frozenset(), frozenset(), frozenset())


def case(line, status, family="constant", *, symbol="f", before="x", tests=("t",)):
    place = {"path": "a.py", "line": line, "end_line": line, "symbol": symbol, "before": before}
    mutant = Mutant.model_construct(id=f"m{line}", family=family, description="d", **place)
    return Case(mutant, None, SUITE, Reach(tests), Evidence(harness="sound", **EVIDENCE[status]))


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ([case(2, "missed"), case(2, "missed"), case(3, "missed")], [("gap", 2), ("gap", 3)]),
        ([case(2, "missed", "condition"), case(3, "unreached")], [("unreached", 3)]),
        ([case(1, "missed", tests=()), case(2, "unreached")], [("unreached", 2)]),
        ([case(5, "unreached"), case(12, "missed")], [("unreached", 5), ("gap", 12)]),
        ([case(2, "missed"), case(5, "unreached")], [("unreached", 5), ("gap", 2)]),
        (
            [case(2, "unreached"), case(3, "caught"), case(4, "unreached")],
            [("unreached", 2), ("unreached", 4)],
        ),
        ([case(row, "missed", before="  1,") for row in range(2, 30)], [("gap", 2)]),
        ([case(2, "missed"), case(2, "missed", "undo")], [("undone", 2)]),
        ([case(2, "missed"), case(2, "so_far", "undo")], [("gap", 2)]),
    ],
)
def test_there_is_one_finding_for_each_root_cause(cases, expected):
    assert [(gap.finding.kind, gap.finding.line) for gap in group_gaps(cases)] == expected


def test_half_finished_evidence_claims_no_more_than_it_has():
    [gap] = group_gaps([case(2, "so_far")])
    assert gap.finding.summary.endswith(
        "may not check this value in `f`: with d, all that ran still pass."
    )


def order(gaps, purpose=NO_PURPOSE):
    return [gap.finding.line for gap in rank(gaps, purpose)]


def test_what_the_change_is_for_comes_first():
    cases = [case(2, "missed", "boundary"), case(4, "missed", symbol="g")]
    gaps = group_gaps([*cases, case(6, "missed", symbol="h", before="strict = 1")])
    assert order(gaps) == [2, 4, 6]
    assert order(gaps, Purpose(frozenset({"strict"}), frozenset("g"), frozenset({"strict"}))) == [
        6,
        4,
        2,
    ]


def test_a_test_raises_a_gap_and_a_search_that_found_nothing_removes_none():
    gaps = group_gaps([case(2, "so_far", "boundary"), case(4, "missed"), case(6, "missed")])
    gaps[1].finding.diagnosis = Diagnosis(kind="never_differed", inputs=900, text="")
    gaps[2].finding.test = OfferedTest(path="t.py", source="", pins="new", origin="search")
    assert order(gaps) == [6, 4, 2]
    assert not any(harmlessness(gap.finding) for gap in gaps)


@pytest.mark.parametrize(
    ("verdict", "has_test", "is_harmless"),
    [
        ("false_alarm", False, True),
        ("dead_code", False, True),
        ("dead_code", True, False),
        ("split", False, False),
        ("real_gap", False, False),
    ],
)
def test_only_three_of_three_make_a_gap_harmless(verdict, has_test, is_harmless):
    [gap] = group_gaps([case(2, "missed")])
    gap.finding.triage = Triage(votes=[], verdict=verdict, explanation="", model="m")
    if has_test:
        gap.finding.test = OfferedTest(path="t.py", source="", pins="new", origin="search")
    assert bool(harmlessness(gap.finding)) == is_harmless
