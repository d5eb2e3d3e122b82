import itertools

import pytest

from fencewalk.record.runs import TestResult
from fencewalk.review.gate.red import (
    Failure,
    Lack,
    Stall,
    Withheld,
    cause_of_failure,
    cause_of_stall,
    lack_of,
)
from fencewalk.review.withheld import variables_read
from tests.support.claims import report, result

LACKS = {"": None, "likely": Lack("a service"), "certain": Lack("`KEY`", is_certain=True)}


def reports(words):
    return [report(word) for word in words.split()]


def cause(on_base, on_change, is_own=False, lack=""):
    failure = Failure(
        result=result(on_change.split()[0]),
        on_change=reports(on_change),
        on_base=reports(on_base),
        is_own=is_own,
        lack=LACKS[lack],
    )
    return cause_of_failure(failure)


@pytest.mark.parametrize(
    ("on_base", "on_change", "is_own", "lack", "expected"),
    [
        ("pass pass pass", "fail fail fail", False, "", "broken"),
        ("pass pass pass", "setup syntax syntax", False, "", "broken"),
        ("pass pass pass", "fail fail fail", True, "", "new"),
        ("empty", "fail fail fail", False, "", "new"),
        ("empty", "fail", False, "", "unsettled"),
        ("pass", "fail fail fail", False, "", "unsettled"),
        ("pass pass pass", "fail fail timeout", False, "", "unsettled"),
        ("timeout", "fail fail fail", False, "", "unsettled"),
        ("died", "fail", False, "likely", "unsettled"),
        ("pass pass pass", "fail pass fail", False, "", "flaky"),
        ("pass fail pass", "fail fail fail", False, "", "flaky"),
        ("crash", "fail", False, "", "already"),
        ("fail", "fail", True, "", "already"),
        ("crash", "fail fail fail", True, "", "new"),
        ("crash", "crash", False, "likely", "environment"),
        ("empty", "crash", False, "likely", "environment"),
        ("pass pass pass", "crash crash crash", False, "likely", "broken"),
        ("pass", "crash", False, "certain", "environment"),
    ],
)
def test_the_cause_of_a_failure(on_base, on_change, is_own, lack, expected):
    assert cause(on_base, on_change, is_own, lack) == expected


def test_nothing_is_red_without_three_failures_of_three():
    words = ["pass", "fail", "skip", "timeout", "empty"]
    for base, second, third, is_own in itertools.product(words, words, words, [False, True]):
        if cause(f"{base} " * 3, f"fail {second} {third}", is_own) in ("broken", "new"):
            assert (second, third) == ("fail", "fail") and base not in ("fail", "timeout")


@pytest.mark.parametrize(
    ("on_base", "on_change", "seconds", "expected"),
    [
        ("pass", "timeout timeout", 5, "hangs"),
        ("pass", "", 99, "unsettled"),
        ("pass", "timeout died", 99, "unsettled"),
        ("pass", "timeout pass", 99, None),
        ("timeout", "", 99, None),
        ("empty", "", 99, "new"),
        ("empty", "", 5, "unsettled"),
    ],
)
def test_the_cause_of_a_stall(on_base, on_change, seconds, expected):
    stall = Stall(
        test="t.py::t0", seconds=seconds, on_base=reports(on_base), on_change=reports(on_change)
    )
    assert cause_of_stall(stall) == expected


@pytest.mark.parametrize(
    ("outcome", "said", "remedy", "is_certain"),
    [
        ("raised", "KeyError 'RATE'", "--pass-env RATE", True),
        ("raised", "KeyError 'TOKEN'", "--pass-env TOKEN", False),
        ("failed", "AssertionError RATE is not set", "--pass-env RATE", False),
        ("skipped", " Skipped: needs RATE", "--pass-env RATE", True),
        ("skipped", " Skipped: no internet", "--allow-network", False),
        ("raised", "URLError Temporary failure in name resolution", "--allow-network", True),
        ("error", "OperationalError connection refused", "--allow-network", False),
        ("skipped", " Skipped: must be root", "", False),
        ("raised", "OSError Inappropriate ioctl for device", "", False),
        ("raised", "KeyError 'OTHER'", None, None),
        ("failed", "Failed DID NOT RAISE ConnectionRefusedError", None, None),
        ("skipped", " Skipped: only on Windows", None, None),
    ],
)
def test_what_a_test_lacks(outcome, said, remedy, is_certain):
    exception, _, message = said.partition(" ")
    test = TestResult(id="t.py::t", outcome=outcome, exception=exception, message=message)
    lack = lack_of(test, Withheld(network=True, variables={"RATE"}, unset_variables={"TOKEN"}))
    if remedy is None:
        assert lack is None
    else:
        assert remedy in lack.remedy and lack.is_certain == is_certain


def test_the_variables_that_code_reads():
    source = """
        os.environ["AA"]; os.environ.get('BB', 1); os.getenv("CC"); "DD" in os.environ
        process.env.EE; process.env["FF"]; env.bool("GG")
        os.environ["SET"] = "1"; process.env.ALSO_SET = 1; table["KEY"]
    """
    assert variables_read(source) == {"AA", "BB", "CC", "DD", "EE", "FF", "GG"}
