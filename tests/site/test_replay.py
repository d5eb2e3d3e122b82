from collections import Counter

from fencewalk.render.view import View
from fencewalk.site.fence import MAX_PANELS, panels
from fencewalk.site.replay import replay
from tests.support.records import add_run, bare_record, gap_record, large_record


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
