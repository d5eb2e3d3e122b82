from collections import Counter
from pathlib import Path
from typing import get_args

import pytest

from fencewalk.record import load
from fencewalk.record.runs import Purpose
from fencewalk.render.view import View
from fencewalk.site.fence import MAX_PANELS, panels
from fencewalk.site.replay import PURPOSES, describe, replay
from tests.support.records import add_run, bare_record, gap_record, large_record

# Their titles name no version of the code.
SEARCHES = ("trace", "canary", "witness")


def bars(record):
    return [bar for lane in replay(record).lanes for bar in lane]


def test_bars_follow_the_recorded_times():
    record = bare_record()
    add_run(record, "trace")
    record.runs[1].start, record.runs[1].end = 0.9, 3.6
    assert [(bar.step, bar.left, bar.width) for bar in bars(record)] == [(1, 0, 25), (2, 25, 75)]


def test_only_its_last_trial_settles_a_mutant():
    record = gap_record()
    again = add_run(record, "confirm", tree="mutant", subject="m4")
    assert Counter(bar.status for bar in bars(record)) == {"caught": 10, "missed": 2, "other": 6}
    (bar,) = (bar for bar in bars(record) if bar.run.id == again)
    assert (bar.status, bar.step) == ("missed", replay(record).settled_at["m4"])


def test_one_run_may_settle_several_mutants():
    record = gap_record()
    together = add_run(record, "mutant", tree="mutant")
    for mutant in (one for one in record.mutants if one.status == "missed"):
        mutant.runs = [*mutant.runs, together]
    captions = [bar.caption for bar in bars(record)]
    assert "Several deliberate mistakes at once: 2 missed." in captions
    assert "Line 6, `>=` changed to `>`: these tests missed it." in captions


@pytest.mark.parametrize(
    ("purpose", "tree", "subject", "title"),
    [
        ("baseline", "head", None, "The tests, on an untouched copy"),
        ("mutant", "mutant", "m1", "A deliberate mistake"),
        ("confirm", "mutant", "m1", "A mistake again, in a fresh process"),
        ("confirm", "head", "m1", "The same tests without the mistake, to compare"),
        ("gate", "head", "m1", "A written test, on the change"),
        ("gate", "base", None, "Several written tests, before the change"),
        (
            "regression",
            "head",
            "the base's tests",
            "The project's tests as they were, on the change",
        ),
        ("regression", "base", None, "The project's own tests, before the change"),
        ("fix", "head", "p1", "The same test without the proposed fix, to compare"),
    ],
)
def test_a_runs_title_says_what_ran_and_where(purpose, tree, subject, title):
    record = bare_record()
    add_run(record, purpose, tree=tree, subject=subject)
    assert describe(record.runs[-1]) == title


def test_no_title_in_a_real_record_contradicts_its_run():
    assert set(PURPOSES) == set(get_args(Purpose))
    claims = {
        "before the change": "base",
        "on the change": "head",
        "untouched": "head",
        "with the mistake": "mutant",
        "eliberate mistake": "mutant",
        "mistake again": "mutant",
        "without the": "head",
        "a proposed fix": "fix",
        "correct fix": "reference",
    }
    for path in (Path(__file__).parents[2] / "recorded_runs").glob("*.json"):
        for run in load(path).runs:
            said = {tree for words, tree in claims.items() if words in describe(run)}
            assert said == {run.tree} or (not said and run.purpose in SEARCHES), (path.name, run.id)


def test_runs_that_took_no_time_still_replay():
    record = bare_record()
    record.runs[0].end = 0
    assert [bar.width for bar in bars(record)] == [0]


def test_a_long_fence_keeps_its_proportions_and_its_rare_panels():
    record = large_record(600)
    record.mutants[1].status = "timeout"
    drawn = panels(View(record))
    assert Counter(mutant.status for mutant in drawn)["caught"] in (30, 31)
    assert len(drawn) <= MAX_PANELS + 5
    assert {"m2", *(finding.mutant for finding in record.headlines)} <= {m.id for m in drawn}
