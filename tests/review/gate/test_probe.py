import pytest

from fencewalk.review.gate.probe import fix_refusal, is_suspect, result_on_base, sort_probe
from tests.support.claims import report, runs


@pytest.mark.parametrize(
    ("outcomes", "status", "words"),
    [
        ("pass", "handled", "passed"),
        ("fail", "confirmed_gap", "its own assertion"),
        ("pass+crash", "confirmed_gap", "crash in the project"),
        ("fail fail", "broken_test", "three times"),
        ("fail pass fail", "broken_test", "flaky"),
        ("bug", "broken_test", "bug of its own"),
        ("fail+bug", "broken_test", "bug of its own"),
        ("name", "broken_test", "does not exist"),
        ("syntax", "broken_test", "does not load"),
        ("setup", "broken_test", "does not load"),
        ("skip", "broken_test", "skipped"),
        ("empty", "broken_test", "no test"),
        ("timeout", "broken_test", "timed out"),
        ("fail timeout fail", "broken_test", "timed out"),
        ("fail fail died", "broken_test", "did not finish"),
    ],
)
def test_the_board(outcomes, status, words):
    place = sort_probe(runs(outcomes))
    assert place.status == status
    assert words in place.reason


@pytest.mark.parametrize(
    ("probe", "without", "fixed", "flaky", "offered"),
    [
        ("pass", "pass+fail", "pass+fail", [], True),
        ("pass", "pass+pass", "pass+fail", ["t.py::t1"], True),
        ("pass", "pass+pass", "pass+fail", [], False),
        ("pass", "pass", "skip", [], False),
        ("pass", "pass", "died", [], False),
        ("pass pass fail", "pass", "pass", [], False),
        ("pass pass", "pass", "pass", [], False),
        ("skip", "pass", "pass", [], False),
    ],
)
def test_a_fix_turns_the_probe_green_and_breaks_nothing(probe, without, fixed, flaky, offered):
    assert (fix_refusal(runs(probe), [(report(without), report(fixed))], flaky) is None) == offered


def test_a_refused_fix_is_told_how_the_probe_failed():
    assert fix_refusal(runs("pass crash pass"), []).endswith(": KeyError")


@pytest.mark.parametrize(("first", "expected"), [("fail", True), ("pass", False), ("bug", False)])
def test_only_a_run_that_could_confirm_a_gap_is_repeated(first, expected):
    assert is_suspect(report(first)) is expected


def test_one_passing_run_is_enough_to_be_handled():
    assert sort_probe([report("pass")]).status == "handled"


@pytest.mark.parametrize(
    ("on_change", "on_base", "expected"),
    [
        ("fail", "pass", "passed"),
        ("fail", "fail", "failed"),
        ("crash", "crash", "failed"),
        ("fail", "crash", "broken"),
        ("crash", "crash2", "broken"),
        ("fail", "name", "broken"),
        ("fail", "import", "broken"),
        ("fail", "timeout", "timeout"),
    ],
)
def test_a_gap_was_there_before_only_if_it_fails_alike(on_change, on_base, expected):
    assert result_on_base(runs(on_change)[0], runs(on_base)[0]) == expected
