"""Grouping and ranking, on mutants whose evidence is given."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Reach
from fencewalk.record.gaps import Diagnosis, MutantInfo, OfferedTest, Triage
from fencewalk.record.inputs import SuiteInfo
from fencewalk.record.runs import Repeat
from fencewalk.review.gaps.findings import group_gaps
from fencewalk.review.gaps.ranking import Purpose, rank
from fencewalk.review.gate.status import Evidence, Observation, Reading
from fencewalk.review.gate.triage import harmlessness
from fencewalk.review.mutant import Mutant

INFO = SuiteInfo(language="python", runtime="", found_by="", runner="")
PATHS = ["a.py", "tasks/b.py", "tasks/c.py", "tools/d.py"]
SUITE = SimpleNamespace(
    info=INFO,
    change=SimpleNamespace(read=lambda path: b"x\n" * 99, read_base=lambda path: b"_old"),
    sources=[ChangedFile(path, "added", lines=frozenset(range(99))) for path in PATHS],
    baseline=SimpleNamespace(loaded=frozenset(PATHS[:1])),
    test_files=[],
    flaky=set(),
)
EVIDENCE = {
    "missed": {"observations": [Observation(Reading("clean"), "scope", True)]},
    "so_far": {"observations": [Observation(Reading("clean"), "reaching", False)]},
    "unreached": {"reached": False},
    "caught": {"repeats": [Repeat("t", (True,), (True,), True)]},
    "timeout": {"observations": [Observation(Reading("timeout"), "scope", True)] * 2},
    "invalid": {"observations": [Observation(Reading("invalid"), "scope", True)]},
}
NO_PURPOSE = Purpose(frozenset(), frozenset(), frozenset())


def mutant(line, status, family="constant", *, tests=("t",), **fields):
    place = {"path": "a.py", "line": line, "end_line": line, "symbol": "f"}
    edit = {"family": family, "description": "d", "before": "x", "after": "-" * line}
    info = MutantInfo.model_construct(id=f"m{line}", **place | edit | fields)
    return Mutant(info, None, SUITE, Reach(tests), Evidence(harness="sound", **EVIDENCE[status]))


@pytest.mark.parametrize(
    ("mutants", "expected"),
    [
        ([mutant(2, "missed"), mutant(2, "missed"), mutant(3, "missed")], [("gap", 2), ("gap", 3)]),
        ([mutant(2, "missed", "condition"), mutant(3, "unreached")], [("unreached", 3)]),
        ([mutant(2, "missed", "guard"), mutant(2, "unreached")], [("unreached", 2)]),
        ([mutant(2, "missed", "copy"), mutant(9, "missed", "copy", description="e")], [("gap", 2)]),
        ([mutant(1, "missed", tests=()), mutant(2, "unreached")], [("unreached", 2)]),
        ([mutant(5, "unreached"), mutant(12, "missed")], [("unreached", 5), ("gap", 12)]),
        ([mutant(2, "missed"), mutant(5, "unreached")], [("unreached", 5), ("gap", 2)]),
        (
            [mutant(2, "unreached"), mutant(3, "caught"), mutant(4, "unreached")],
            [("unreached", 2), ("unreached", 4)],
        ),
        (
            [mutant(2, "unreached"), mutant(3, "timeout"), mutant(4, "unreached")],
            [("unreached", 2), ("unreached", 4)],
        ),
        (
            [mutant(2, "unreached"), mutant(4, "unreached", symbol="g")],
            [("unreached", 2), ("unreached", 4)],
        ),
        ([mutant(row, "missed", before="  1,") for row in range(2, 30)], [("gap", 2)]),
        ([mutant(2, "missed"), mutant(2, "missed", "undo")], [("undone", 2)]),
        ([mutant(2, "missed"), mutant(2, "so_far", "undo")], [("gap", 2)]),
    ],
)
def test_there_is_one_finding_for_each_root_cause(mutants, expected):
    assert [(gap.finding.kind, gap.finding.line) for gap in group_gaps(mutants)] == expected


def test_a_table_that_several_classes_set_is_one_finding():
    source = b"class A:\n  keys = [\n    1,\n    2,\n    3]\nclass B:\n  keys = [4]\n  rest = [5]\n"
    suite = SimpleNamespace(**vars(SUITE) | {"change": SimpleNamespace(read=lambda path: source)})
    rows = {3: "A", 5: "A", 7: "B", 8: "B"}
    mutants = [mutant(line, "missed", symbol=name, tests=()) for line, name in rows.items()]

    gaps = group_gaps([replace(one, suite=suite) for one in mutants])

    assert [gap.finding.mutants for gap in gaps] == [["m3", "m5", "m7"], ["m8"]]


def test_a_function_that_no_test_enters_is_one_finding_even_if_a_mutant_was_not_traced():
    untraced = [mutant(line, "missed") for line in (1, 3, 5)]
    for one in untraced:
        one.reach = None

    [gap] = group_gaps([*untraced, mutant(2, "unreached"), mutant(4, "unreached")])

    assert (gap.finding.kind, len(gap.mutants)) == ("unreached", 5)


def test_untraced_mutants_stay_apart_where_no_line_is_known_to_be_unreached():
    untraced = [mutant(line, "missed") for line in (2, 5)]
    for one in untraced:
        one.reach = None

    gaps = group_gaps(untraced)

    assert [(gap.finding.kind, gap.finding.line) for gap in gaps] == [("gap", 2), ("gap", 5)]


def test_a_function_that_no_test_enters_is_reported_by_its_lines_without_invalid_mutants():
    [gap] = group_gaps([mutant(2, "unreached"), mutant(3, "invalid"), mutant(4, "unreached")])

    assert gap.finding.mutants == ["m2", "m4"]
    assert gap.finding.summary == "No test runs lines 2–4 of `f`, so any mistake there would pass."


@pytest.mark.parametrize("lines", [(2, 9), (2, 9, 20)])
def test_a_file_that_no_test_loads_is_one_finding(lines):
    mutants = [mutant(line, "unreached", symbol=f"f{line}") for line in lines]
    for one in mutants:
        one.evidence.harness = "unloaded"

    [gap] = group_gaps(mutants)

    assert gap.finding.summary.startswith("No test runs the changed code of this file, so any")


def test_the_unloaded_files_of_one_folder_are_one_finding():
    mutants = [
        mutant(line + 10 * at, "unreached", path=path, symbol=f"f{line}")
        for at, path in enumerate(PATHS)
        for line in (2, 5)
    ]

    *loaded, tasks, tools = (gap.finding for gap in group_gaps(mutants))

    assert [one.mutants for one in loaded] == [["m2"], ["m5"]]
    assert (tasks.path, tasks.line, tasks.end_line, len(tasks.mutants)) == ("tasks/b.py", 12, 15, 4)
    assert tasks.summary.endswith("would pass. The same goes for `tasks/c.py`.")
    assert tools.summary.endswith("in it would pass.")


@pytest.mark.parametrize(
    ("name", "status", "findings"),
    [("_new", "missed", 2), ("_new", "caught", 3), ("_old", "missed", 4), ("public", "missed", 4)],
)
def test_a_new_helper_that_nothing_checks_is_one_finding_with_its_calls(name, status, findings):
    inside = [mutant(2, "missed", symbol=name), mutant(4, status, symbol=name)]
    calls = [mutant(8, "missed", before=f"{name}(x)"), mutant(9, "missed", before=f"{name}er(x)")]

    gaps = group_gaps([*inside, *calls])

    assert len(gaps) == findings
    assert gaps[0].finding.summary.endswith("`a.py:8`.") == (findings == 2)


@pytest.mark.parametrize(
    ("second", "findings"),
    [({}, 1), ({"description": "other"}, 2), ({"symbol": "g"}, 2), ({"family": "constant"}, 2)],
)
def test_one_condition_that_a_function_asks_twice_is_one_finding(second, findings):
    mutants = [
        mutant(2, "missed", "condition"),
        mutant(6, "missed", **{"family": "guard"} | second),
    ]
    gaps = group_gaps(mutants)
    assert len(gaps) == findings
    assert ("Related mistakes pass at `a.py:" in gaps[0].finding.summary) == (findings == 1)


def test_half_finished_evidence_claims_no_more_than_it_has():
    [gap] = group_gaps([mutant(2, "so_far")])
    assert gap.finding.summary.endswith(
        "may not check this value in `f`: with d, all that ran still pass."
    )


def order(gaps, purpose=NO_PURPOSE):
    return [gap.finding.line for gap in rank(gaps, purpose)]


def test_what_the_change_is_for_comes_first():
    mutants = [mutant(2, "missed", "boundary"), mutant(4, "missed", symbol="g")]
    gaps = group_gaps([*mutants, mutant(6, "missed", symbol="h", before="strict = 1")])
    assert order(gaps) == [2, 4, 6]
    assert order(gaps, Purpose(frozenset({"strict"}), frozenset("g"), frozenset({"strict"}))) == [
        6,
        4,
        2,
    ]


def test_a_test_raises_a_gap_and_a_search_that_found_nothing_removes_none():
    gaps = group_gaps([mutant(2, "so_far", "boundary"), mutant(4, "missed"), mutant(6, "missed")])
    gaps[1].finding.diagnosis = Diagnosis(kind="never_differed", inputs=900, text="")
    gaps[2].finding.test = OfferedTest(
        path="t.py", id="t.py", patch="", code="", pins="new", origin="search"
    )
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
    [gap] = group_gaps([mutant(2, "missed")])
    gap.finding.triage = Triage(votes=[], verdict=verdict, explanation="", model="m")
    if has_test:
        gap.finding.test = OfferedTest(
            path="t.py", id="t.py", patch="", code="", pins="new", origin="search"
        )
    assert bool(harmlessness(gap.finding)) == is_harmless


def test_one_edit_in_many_places_takes_one_headline():
    same = [mutant(line, "missed", "boundary", symbol=f"f{line}", after="y") for line in (2, 4)]
    assert order(group_gaps([*same, mutant(6, "missed")])) == [2, 6, 4]


def test_one_undone_edit_in_many_places_is_one_finding_that_names_them():
    edits = [(2, "f(a, **kw)", "f(a)"), (4, "g(b, **kw)", "g(b)"), (6, "h(c, 1)", "h(c)")]
    undone = [mutant(n, "missed", "undo", symbol=f"f{n}", before=a, after=b) for n, a, b in edits]

    same, other = (gap.finding for gap in group_gaps(undone))

    assert (same.mutants, other.mutants) == (["m2", "m4"], ["m6"])
    assert same.summary.endswith("So can the same edit at `a.py:4`.")


def test_the_lines_of_one_long_condition_are_one_finding():
    lines = ["    has(a)", "    and has(b)", "  has(c) ||", "  has(d)", "android = 1"]

    gaps = group_gaps([mutant(at, "missed", before=text) for at, text in enumerate(lines, 1)])

    assert [gap.finding.mutants for gap in gaps] == [["m1", "m2"], ["m3", "m4"], ["m5"]]


def test_rows_of_one_table_are_one_finding_though_they_stand_apart():
    rows = [(2, "A = add('a', 1)"), (9, "B = add('b', 2)"), (20, "LIMIT = size(3)")]

    gaps = group_gaps([mutant(line, "missed", symbol="", before=text) for line, text in rows])

    assert [gap.finding.mutants for gap in gaps] == [["m2", "m9"], ["m20"]]


def test_an_undone_rewrite_leads_only_where_it_is_the_whole_change():
    rewrite = mutant(2, "missed", "undo", before="sum(rows)", after="math.fsum(rows)")
    gaps = group_gaps([rewrite, mutant(4, "missed")])
    assert order(gaps) == [4, 2]
    assert order(gaps, replace(NO_PURPOSE, is_one_edit=True)) == [2, 4]
