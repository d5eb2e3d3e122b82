import itertools

import pytest

from fencewalk.record.runs import Report
from fencewalk.review.gate.claim import (
    CRASH_IS_GONE,
    Evidence,
    Ruling,
    judge_claim,
    judge_test,
    reproduces,
)
from tests.support.claims import RESULTS, WHOLE_RUNS, result, runs

NO_TEST = Ruling("no_checkable_claim", "None.")


@pytest.mark.parametrize(
    ("before", "after", "verdict", "words"),
    [
        ("fail", "pass", "proven", "3 of 3"),
        ("crash", "pass", "proven", "3 of 3"),
        ("none_attribute", "pass", "proven", "3 of 3"),
        ("bug", "pass", "proven", "3 of 3"),
        ("fail+pass+name", "pass+pass+pass", "proven", "3 of 3"),
        ("fail", "fail", "refuted", "3 of 3 after it: AssertionError: assert 1 == 2"),
        ("crash", "fail", "refuted", "3 of 3"),
        (
            "fail+fail",
            "pass+fail",
            "refuted",
            "2 failed before and 1 of those still does, such as `t1`",
        ),
        ("import", "fail", "refuted", "3 of 3"),
        ("pass", "pass", "unproven", "passed before"),
        ("fail pass fail", "pass", "unproven", "flaky"),
        ("fail", "pass pass fail", "unproven", "flaky"),
        ("fail", "fail+pass fail+fail fail+pass", "unproven", "flaky"),
        ("import", "pass", "unproven", "adds a new name; the test passes afterwards"),
        ("name", "pass", "unproven", "adds a new name; the test passes afterwards"),
        ("name", "name", "unproven", "does not exist"),
        ("syntax", "syntax", "unproven", "can't load"),
        ("setup", "pass", "unproven", "can't load before"),
        ("fail", "setup", "unproven", "can't load after"),
        ("bug", "bug", "unproven", "bug of its own"),
        ("fail", "bug", "unproven", "bug of its own"),
        ("fail", "skip", "unproven", "skipped after"),
        ("skip", "pass", "unproven", "skipped before"),
        ("fail+fail", "pass", "unproven", "skipped after"),
        ("fail", "empty", "unproven", "skipped after"),
        ("empty", "empty", "unproven", "no test"),
        ("timeout", "pass", "unproven", "harness failed: a run of the test timed out"),
        ("fail", "pass pass died", "unproven", "harness failed: a run of the test did not finish"),
        ("fail fail", "pass", "unproven", "harness failed"),
        ("fail+pass", "pass+fail", "unproven", "passed before fails after"),
        ("fail+fail fail+pass fail+fail", "fail+pass", "unproven", "flaky"),
        ("skip", "fail", "unproven", "skipped before"),
        ("skip+fail", "pass+pass", "unproven", "skipped before"),
        ("skip+pass", "skip+pass", "unproven", "skipped before"),
        ("name+pass", "name+pass", "unproven", "does not exist after"),
    ],
)
def test_outcomes_give_a_verdict_and_its_rule(before, after, verdict, words):
    ruling = judge_test(Evidence(runs(before), runs(after)))
    assert ruling.verdict == verdict
    assert words in ruling.rule


@pytest.mark.parametrize(
    ("before", "after", "setting", "verdict"),
    [
        ("fail", "fail", {"doubt": "hm"}, "unproven"),
        ("fail", "pass", {"doubt": "hm"}, "proven"),
        ("pass", "fail", {"faithful": True}, "regression"),
        ("fail", "fail", {"faithful": True}, "refuted"),
        ("bug", "bug", {"exception": "IndexError"}, "refuted"),
        ("crash", "pass", {"exception": "KeyError"}, "proven"),
        ("crash", "crash", {"exception": "KeyError"}, "refuted"),
        ("crash2", "pass", {"exception": "KeyError"}, "unproven"),
        ("crash crash2 crash", "pass", {"exception": "KeyError"}, "unproven"),
        ("crash", "crash2", {"exception": "KeyError"}, "unproven"),
        ("bug", "pass", {"exception": "KeyError"}, "unproven"),
        ("fail", "pass", {"with_base_setup": runs("pass")}, "proven"),
        ("fail", "pass", {"with_base_setup": runs("fail")}, "unproven"),
        ("fail", "pass", {"with_base_setup": runs("died")}, "unproven"),
        ("fail", "fail", {"with_base_setup": runs("pass")}, "unproven"),
    ],
)
def test_what_is_known_of_the_test_counts(before, after, setting, verdict):
    assert judge_test(Evidence(runs(before), runs(after), **setting)).verdict == verdict


@pytest.mark.parametrize(
    ("before", "after", "setting", "words"),
    [
        ("fail", "fail", {"doubt": "hm"}, "is in doubt: hm"),
        ("pass", "fail", {"faithful": True}, "passes 3 of 3 times before the change and fails"),
        ("crash2", "pass", {"exception": "KeyError"}, "not with `KeyError`: OSError"),
        ("crash", "skip", {"exception": "KeyError"}, "skipped after"),
        ("fail", "pass", {"with_base_setup": runs("fail")}, "passes only with"),
        ("fail", "fail", {"with_base_setup": runs("pass")}, "fails only with"),
        ("fail", "skip", {"with_base_setup": runs("pass")}, "skipped after"),
    ],
)
def test_the_rule_says_what_counted(before, after, setting, words):
    assert words in judge_test(Evidence(runs(before), runs(after), **setting)).rule


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({}, "proven"),
        ({"message": "a MonKeyError was set"}, "unproven"),
        ({"raised_in": "test"}, "unproven"),
        ({"outcome": "failed"}, "unproven"),
        ({"missing_name": "KeyError"}, "unproven"),
    ],
)
def test_the_reported_exception_may_come_wrapped_from_the_project(fields, verdict):
    before = runs("crash2")
    for test in (test for report in before for test in report.tests.values()):
        vars(test).update({"message": "<class 'KeyError'> was set", **fields})
    assert judge_test(Evidence(before, runs("pass"), exception="KeyError")).verdict == verdict


@pytest.mark.parametrize(("added", "verdict"), [("in.txt", "unproven"), ("n.txt", "proven")])
def test_missing_a_file_that_the_change_adds_shows_no_wrong_behaviour(added, verdict):
    one = result("bug").model_copy(update={"message": "No such file: 'samples/in.txt'"})
    before = [Report(tests={one.id: one}, finished=True)] * 3
    assert judge_test(Evidence(before, runs("pass"), new_files=[added])).verdict == verdict


def test_failures_that_differ_only_in_the_runners_dump_refute_nothing():
    def failing(value):
        one = result("fail").model_copy(update={"message": f"assert False\n +  where {value}"})
        return [Report(tests={one.id: one}, finished=True)] * 3

    same = judge_test(Evidence(failing("f(1)"), failing("f(1)"), exception="AssertionError"))
    other = judge_test(Evidence(failing("f(1)"), failing("g(2)"), exception="AssertionError"))
    assert (same.verdict, other.verdict) == ("refuted", "unproven")


def test_the_reported_exception_with_another_message_refutes_nothing():
    other = result("crash").model_copy(update={"message": "'b'"})
    after = [Report(tests={other.id: other}, finished=True)] * 3
    ruling = judge_test(Evidence(runs("crash"), after, exception="KeyError"))
    assert ruling.verdict == "unproven"
    assert "differently: KeyError: 'b'" in ruling.rule


@pytest.mark.parametrize(
    ("before", "exception", "expected"),
    [
        ("pass+fail", "", True),
        ("pass", "", False),
        ("fail pass fail", "", False),
        ("crash", "KeyError", True),
        ("crash2", "KeyError", False),
    ],
)
def test_what_reproduces_the_problem(before, exception, expected):
    assert reproduces(runs(before), exception) is expected


@pytest.mark.parametrize(
    ("broken", "end"), [(["a"], "after it."), (["a", "b"], "after it, as 1 other did.")]
)
def test_a_regression_counts_the_other_broken_tests(broken, end):
    assert judge_claim([], without_test=NO_TEST, broken=broken, unsettled="").rule.endswith(end)


@pytest.mark.parametrize(
    ("afters", "broken", "unsettled", "verdict"),
    [
        ([], [], "", "no_checkable_claim"),
        ([], ["t.py::old"], "", "regression"),
        (["pass"], ["t.py::old"], "", "regression"),
        (["fail"], ["t.py::old"], "", "regression"),
        (["pass", "pass"], [], "", "proven"),
        (["pass", "skip", "fail"], [], "", "refuted"),
        (["pass", "skip"], [], "", "unproven"),
        (["pass"], [], "time ran out", "unproven"),
        (["fail"], [], "time ran out", "refuted"),
    ],
)
def test_regression_outranks_and_half_a_fix_is_refuted(afters, broken, unsettled, verdict):
    tests = [Evidence(runs("fail"), runs(after)) for after in afters]
    ruling = judge_claim(tests, without_test=NO_TEST, broken=broken, unsettled=unsettled)
    assert ruling.verdict == verdict


def test_one_odd_run_of_any_kind_bars_proven_and_refuted():
    for odd, place, after in itertools.product([*RESULTS, *WHOLE_RUNS], range(6), ["pass", "fail"]):
        words = ["fail"] * 3 + [after] * 3
        failing = ("fail", "crash", "crash2", "warns", "none_attribute")
        if odd == words[place] or (odd in failing and words[place] == "fail"):
            continue
        words[place] = odd
        evidence = Evidence(runs(" ".join(words[:3])), runs(" ".join(words[3:])))
        assert judge_test(evidence).verdict == "unproven", words


def test_random_ids_are_followed_by_their_function():
    def run(word, number):
        one = result(word, f"t.py::t[{number}]")
        return Report(tests={one.id: one}, finished=True)

    before, after = [run("fail", n) for n in range(3)], [run("pass", n) for n in range(3, 6)]
    assert judge_test(Evidence(before, after)).verdict == "proven"


def test_a_crash_that_is_gone_proves_nothing_without_a_checked_result():
    crash = Evidence(runs("crash"), runs("pass"), exception="KeyError")
    value = Evidence(runs("fail"), runs("pass"))
    facts = {"without_test": Ruling("unproven", ""), "broken": [], "unsettled": ""}
    assert judge_claim([crash], **facts) == Ruling("unproven", CRASH_IS_GONE)
    assert judge_claim([crash, value], **facts).verdict == "proven"
