import pytest

from fencewalk.review.gaps import search
from tests.support.projects import make_repo, review_repo

SETTINGS = {"pytest.ini": "[pytest]\npythonpath = .\n"}


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    """The search must end by its count of inputs, however busy the machine is."""
    monkeypatch.setattr(search, "SECONDS", 600)
    monkeypatch.setattr(search, "SECONDS_WITHOUT_GAPS", 600)


def review(tmp_path, before, after, tests):
    head = {"lib.py": after, "tests/test_lib.py": tests}
    repo = make_repo(tmp_path, {**SETTINGS, "lib.py": before}, head)
    return review_repo(repo, offline=True, skip=("claim", "probes"), budget=1800)


def test_a_missed_boundary_gets_a_verified_test_and_a_sentence(tmp_path):
    record = review(
        tmp_path,
        'def grade(score):\n    return "pass" if score > 60 else "fail"\n',
        'def grade(score):\n    return "pass" if score >= 50 else "fail"\n',
        """
        from lib import grade

        def test_grade():
            assert grade(51) == "pass"
            assert grade(49) == "fail"
        """,
    )

    [finding] = record.findings
    assert finding.headline
    assert finding.summary == (
        '`grade(50)` returns `"pass"`; with `>=` changed to `>` it returns `"fail"`, '
        "and no test notices."
    )
    assert (finding.test.origin, finding.test.pins, finding.diagnosis) == ("search", "new", None)
    assert [cell.result for cell in finding.test.grid] == ["failed", "passed", "failed"]
    [row] = record.differences
    assert (row.call, row.before, row.after) == (
        "grade(51)",
        'returns `"fail"`',
        'returns `"pass"`',
    )


def test_a_search_that_finds_nothing_hides_no_gap_and_a_new_crash_is_listed_first(tmp_path):
    record = review(
        tmp_path,
        "def top(scores):\n    return max(scores, default=0)\n",
        """
        def top(scores):
            if len(scores) == 1:
                return scores[0]
            return max(scores)
        """,
        """
        from lib import top

        def test_top():
            assert top([1, 3, 2]) == 3
            assert top([4]) == 4
            assert top([1, 2]) == 2
        """,
    )

    assert record.headlines == record.findings
    assert {finding.diagnosis.kind for finding in record.findings} == {"never_differed"}
    row = record.differences[0]
    assert (row.call, row.before, row.after) == ("top([])", "returns `0`", "raises `ValueError`")
    assert row.now_crashes


def test_the_best_test_is_verified_even_when_the_search_took_all_the_time(tmp_path, monkeypatch):
    monkeypatch.setattr(search._Step, "_has_time", lambda step, seconds: False)

    record = review(
        tmp_path,
        "",
        "def double(n):\n    return n * 2\n",
        "from lib import double\n\ndef test_double():\n    assert double(4) is not None\n",
    )

    assert "assert double(4) == 8" in record.headlines[0].test.code


def test_gaps_that_one_test_closes_are_one_finding(tmp_path):
    record = review(
        tmp_path,
        "",
        "def cost(n):\n    goods = n * 3\n    total = goods + 4\n    return total\n",
        "from lib import cost\n\ndef test_cost():\n    assert cost(2) is not None\n",
    )

    [finding] = record.findings
    assert finding.test.pins == "new"
    assert "assert cost(2) == 10" in finding.test.code
    assert {record.mutant(killed).line for killed in finding.test.kills} == {2, 3}
    assert record.differences == []


def test_a_new_attribute_is_no_difference_and_hides_none(tmp_path):
    box = "class Box:\n    def __init__(self, size):\n{}        self.size = size{}\n"
    tests = "from lib import Box\n\ndef test_box():\n    box = Box(2)\n"
    tests += "    assert (box.a, box.size) == (2, 3)\n"
    new = box.format("        self.a = size\n", " + 1")
    record = review(tmp_path, box.format("", ""), new, tests)

    assert [(row.before, row.after) for row in record.differences] == [("is `2`", "is `3`")]
