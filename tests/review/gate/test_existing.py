import pytest

from fencewalk.record.runs import Report
from fencewalk.review.gate.existing import History, always_passes, fate, repeats
from tests.support.claims import result, runs


@pytest.mark.parametrize(
    ("old_on_change", "new_on_change", "new_on_base", "facts", "expected"),
    [
        ("pass", "pass", "", "", "kept"),
        ("pass", "pass", "pass", "edited", "rewritten"),
        ("pass", "fail", "fail", "edited", "rewritten"),
        ("pass", "", "", "edited", "removed"),
        ("pass", "", "", "", "silenced"),
        ("skip", "skip", "", "", "silenced"),
        ("pass", "skip", "", "edited", "silenced"),
        ("", "pass", "", "", "kept"),
        ("fail", "fail", "", "", "kept"),
        ("fail", "fail", "fail", "edited replaced", "rewritten"),
        ("fail", "pass", "fail", "edited", "rewritten"),
        ("fail", "pass", "", "edited", "rewritten"),
        ("fail", "pass", "pass", "edited", "broken"),
        ("fail", "pass", "pass", "edited keeps_its_checks", "rewritten"),
        ("name", "pass", "pass", "edited", "rewritten"),
        ("no_import", "pass", "no_import", "", "kept"),
        ("no_import", "pass", "no_import", "edited", "rewritten"),
        ("no_import", "pass", "no_import", "harness_changed", "rewritten"),
        ("name", "pass", "name", "", "rewritten"),
        ("setup", "pass", "setup", "", "rewritten"),
        ("fail", "", "", "edited", "broken"),
        ("none_attribute", "", "", "edited", "broken"),
        ("name", "", "", "edited", "removed"),
        ("fail", "", "", "edited announced", "removed"),
        ("fail", "", "", "edited replaced", "rewritten"),
        ("fail", "skip", "skip", "edited", "broken"),
        ("name", "", "", "harness_changed", "broken"),
        ("fail", "pass", "fail", "", "rewritten"),
        ("fail", "pass", "pass", "", "broken"),
        ("crash", "pass", "pass", "", "rewritten"),
        ("crash", "pass", "pass", "harness_changed", "broken"),
        ("setup", "pass", "pass", "harness_changed", "unsettled"),
        ("warns", "pass", "pass", "harness_changed", "unsettled"),
    ],
)
def test_the_fate_of_a_test_that_passed(old_on_change, new_on_change, new_on_base, facts, expected):
    history = History(
        old_on_change=result(old_on_change),
        new_on_change=result(new_on_change),
        new_on_base=result(new_on_base),
        **dict.fromkeys(facts.split(), True),
    )
    assert fate(history) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("pass", "fail", True),
        ("pass", "import", True),
        ("pass", "fail pass fail", False),
        ("pass fail pass", "fail", False),
        ("pass", "timeout", None),
        ("pass pass died", "fail", None),
    ],
)
def test_a_break_must_repeat(before, after, expected):
    assert repeats("t.py::t0", runs(before), runs(after)) is expected


def test_a_function_stands_for_its_cases():
    def run(*words):
        results = [result(word, f"t.py::t[{index}]") for index, word in enumerate(words)]
        return [Report(tests={one.id: one for one in results}, finished=True)] * 3

    assert repeats("t.py::t", run("pass", "pass"), run("pass", "fail")) is True
    assert repeats("t.py::t[0]", run("pass", "pass"), run("pass", "fail")) is False


@pytest.mark.parametrize(
    ("outcomes", "expected"), [("pass", True), ("pass fail pass", False), ("skip", False)]
)
def test_passing_always_means_in_every_run(outcomes, expected):
    assert always_passes("t.py::t0", runs(outcomes)) is expected
