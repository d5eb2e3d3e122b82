from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.record.runs import Repeat
from fencewalk.review.gate.status import (
    Evidence,
    Extent,
    Harness,
    Observation,
    Reading,
    fails,
    holds,
    read_run,
    status_of,
)
from tests.support.reports import report

BASELINE = report(a="passed", b_1="passed", r_1="failed", s="skipped", broken=["old.py"])
BARRED = ["t.py::r[1]"]
GREEN = {"a": "passed", "b_1": "passed"}


@pytest.mark.parametrize(
    ("run", "exit_failed", "kind", "test"),
    [
        (report(**GREEN), False, "clean", ""),
        (report(**GREEN, r_1="failed", broken=["old.py"]), True, "clean", ""),
        (report(**GREEN, r_2="failed"), False, "clean", ""),
        (report(a="passed", b_2="passed"), False, "clean", ""),
        (report(a="failed"), True, "suspect", "t.py::a"),
        (report(a="error", b_1="failed"), True, "suspect", "t.py::a"),
        (report(a="passed", b_2="raised"), True, "suspect", "t.py::b[2]"),
        (report(**GREEN, s="failed"), True, "suspect", "t.py::s"),
        (report(a="failed", timed_out=True), False, "suspect", "t.py::a"),
        (report(finished=False, died_in="t.py::a"), True, "suspect", "t.py::a"),
        (report(finished=False, died_in="t.py::a"), False, "unmeasured", ""),
        (report(finished=False, died_in="t.py::r[1]"), True, "unmeasured", ""),
        (report(finished=False, died_in="t.py::a", timed_out=True), False, "timeout", "t.py::a"),
        (report(finished=False, timed_out=True), False, "timeout", ""),
        (report(a="failed", broken=["t.py"]), True, "invalid", ""),
        (report(a="raised", failed_imports={"t.py::a"}), True, "invalid", ""),
        (report(**GREEN, finished=False), False, "unmeasured", ""),
        (report(a="skipped", b_1="passed"), False, "unmeasured", ""),
        (report(a="passed", b_1="skipped", b_2="passed"), False, "unmeasured", ""),
        (report(a="passed", b_2="skipped"), False, "unmeasured", ""),
        (report(a="passed"), False, "unmeasured", ""),
        (report(**GREEN), True, "unmeasured", ""),
    ],
)
def test_what_a_run_with_a_mutant_shows(run, exit_failed, kind, test):
    reading = read_run(run, BASELINE, BARRED, exit_failed=exit_failed)
    assert (reading.kind, reading.test) == (kind, test)
    assert bool(reading.reason) == (kind in ("invalid", "unmeasured"))


@pytest.mark.parametrize(("files", "kind"), [(["other.py"], "clean"), (["t.py"], "unmeasured")])
def test_only_the_files_that_ran_must_account_for_their_tests(files, kind):
    assert read_run(report(), BASELINE, BARRED, exit_failed=False, files=files).kind == kind


def test_a_failing_case_bars_no_steady_case_of_its_function():
    baseline, run = report(r_1="failed", r_2="passed"), report(r_1="failed", r_2="failed")
    assert read_run(run, baseline, BARRED, exit_failed=False).test == "t.py::r[2]"


def test_a_flaky_test_need_not_come_to_an_outcome():
    assert read_run(report(b_1="passed"), BASELINE, ["t.py::a"], exit_failed=False).kind == "clean"


@pytest.mark.parametrize(
    ("run", "failed", "held"),
    [
        (report(b_1="passed"), False, True),
        (report(b_1="failed"), True, False),
        (report(b_1="passed", b_2="failed"), False, True),
        (report(b_2="failed"), True, False),
        (report(b_2="passed", a="failed"), False, True),
        (report(a="passed"), False, False),
        (report(b_1="passed", finished=False), False, False),
        (report(finished=False, died_in="t.py::b[1]"), True, False),
        (report(finished=False, died_in="t.py::b[1]", timed_out=True), False, False),
    ],
)
def test_one_test_in_a_repeat(run, failed, held):
    assert (fails("t.py::b[1]", run), holds("t.py::b[1]", run)) == (failed, held)


def seen(kind, extent="scope", *, fresh=True, test=""):
    return Observation(Reading(kind, test, "why"), extent, fresh)


def evidence(*runs, harness="sound", **fields):
    return Evidence(
        harness=harness,
        observations=[run for run in runs if isinstance(run, Observation)],
        repeats=[run for run in runs if isinstance(run, Repeat)],
        **fields,
    )


CLEAN, RESUMED = seen("clean"), seen("clean", fresh=False)
WARM = seen("clean", "reaching", fresh=False)
KILL = Repeat("a", (True,), (True, True), fresh=True)
BY_FLAKY = seen("suspect", test="flaky"), Repeat("flaky", (True,), (True,), fresh=True)


@pytest.mark.parametrize(
    ("known", "name", "confirmed", "final"),
    [
        (evidence(), "not_run", False, False),
        (evidence(WARM), "missed_so_far", False, False),
        (evidence(WARM, RESUMED), "missed", False, True),
        (evidence(seen("clean", "swayed")), "missed", False, True),
        (evidence(WARM, RESUMED, CLEAN), "missed", True, True),
        (evidence(RESUMED, seen("suspect", test="a"), KILL), "caught", True, True),
        (evidence(Repeat("a", (True,), (True,), fresh=False)), "caught", False, True),
        (evidence(Repeat("a", (True,), (True,), False, never_ends=True)), "timeout", False, True),
        (evidence(WARM, seen("suspect", fresh=False, test="a")), "not_run", False, False),
        (evidence(seen("suspect", fresh=False, test="a"), CLEAN), "missed", True, True),
        (evidence(RESUMED, seen("suspect", test="a")), "not_run", False, True),
        (evidence(Repeat("a", (False,), (True,), True)), "not_run", False, False),
        (evidence(Repeat("a", (True,), (True, False), True)), "not_run", False, False),
        (evidence(*BY_FLAKY), "not_run", False, False),
        (evidence(*BY_FLAKY * 5), "not_run", False, True),
        (evidence(*BY_FLAKY, CLEAN), "missed", True, True),
        (evidence(seen("timeout")), "not_run", False, False),
        (evidence(seen("timeout"), seen("timeout")), "timeout", True, True),
        (evidence(seen("timeout"), CLEAN), "missed", True, True),
        (evidence(seen("invalid")), "invalid", True, True),
        (evidence(seen("invalid", fresh=False)), "invalid", False, True),
        (evidence(RESUMED, seen("unmeasured")), "not_run", False, True),
        (evidence(reached=False), "unreached", False, True),
        (evidence(CLEAN, reached=False), "unreached", True, True),
        (evidence(KILL, reached=False), "caught", True, True),
        (evidence(harness="unloaded"), "unreached", False, True),
        (evidence(reached=False, harness="unchecked"), "not_run", False, True),
        (evidence(CLEAN, harness="shadowed"), "not_run", False, True),
        (evidence(CLEAN, harness="blind"), "not_run", False, True),
        (evidence(reached=False, sidelined="s"), "not_run", False, True),
        (evidence(CLEAN, sidelined="s"), "missed", True, True),
        (evidence(CLEAN, sidelined="s", sidelined_only_here=True), "missed_so_far", False, True),
    ],
)
def test_the_status_that_evidence_gives(known, name, confirmed, final):
    status = status_of(known, ["flaky"])
    assert (status.name, status.confirmed, status.final) == (name, confirmed, final)


TESTS = st.sampled_from(["a", "flaky"])
RESULTS = st.lists(st.booleans(), max_size=2).map(tuple)
READINGS = st.builds(
    Reading, st.sampled_from(["clean", "suspect", "invalid", "timeout", "unmeasured"]), TESTS
)
EVIDENCE = st.builds(
    Evidence,
    reached=st.sampled_from([None, True, False]),
    harness=st.sampled_from(get_args(Harness)),
    observations=st.lists(
        st.builds(Observation, READINGS, st.sampled_from(get_args(Extent)), st.booleans()),
        max_size=4,
    ),
    repeats=st.lists(st.builds(Repeat, TESTS, RESULTS, RESULTS, st.booleans()), max_size=2),
    sidelined=st.sampled_from(["", "s"]),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(EVIDENCE)
def test_no_status_is_given_without_its_evidence(known):
    status = status_of(known, ["flaky"])
    clean = [one for one in known.observations if one.reading.kind == "clean"]
    kills = [
        one.test
        for one in known.repeats
        if one.test == "a" and {*one.fails_with} == {*one.holds_without} == {True}
    ]
    assert (status.name == "caught") == bool(kills) == (status.caught_by == "a")
    if status.name == "missed":
        assert known.harness == "sound" and any(one.extent != "reaching" for one in clean)
    if status.name == "unreached":
        assert not known.sidelined and (known.reached is False or known.harness == "unloaded")
    if status.name in ("missed", "unreached") and status.confirmed:
        assert any(one.fresh and one.extent == "scope" for one in clean)
