"""Each project here would mislead a shortcut: a group of survivors, a comparison or a swap."""

import pytest

from fencewalk.languages.python.runners import guest
from fencewalk.review.gaps import lens, together
from fencewalk.review.gate.status import NEVER_DIFFERED
from tests.support.projects import commit, make_repo, review_repo


@pytest.fixture(autouse=True)
def no_second_look(monkeypatch):
    """Confirming a headline would put a false miss right, and so hide it."""
    monkeypatch.setattr(lens, "_confirm_leads", lambda *_: None)


def project(tmp_path, source, tests):
    """The change adds the lines that end in `# new`."""
    old = "".join(line for line in source.splitlines(True) if not line.endswith("# new\n"))
    base = {"work.py": old, "test_work.py": f"from work import *\n{tests}"}
    return make_repo(tmp_path, base, {"work.py": source})


def statuses(record):
    return {(mutant.symbol, mutant.status) for mutant in record.mutants}


def test_two_survivors_that_cancel_out_do_not_hide_each_other(tmp_path, review, monkeypatch):
    """`enter` and `leave` are made to meet. Each upsets a later test, but not both together."""
    plan = together.plan_groups

    def plan_badly(needs, may_meet, kin):
        groups = plan(needs, may_meet, kin)
        enter, leave = (
            [one for one in needs if one.info.symbol == name and one.info.family == "statement"]
            for name in ("enter", "leave")
        )
        if enter and leave and needs[enter[0]] == needs[leave[0]] == 2:
            groups = [[one for one in group if one not in enter + leave] for group in groups]
            idle = [one for one in needs if one.info.symbol.startswith("idle")]
            groups += [enter + leave, enter + idle[:1], leave + idle[1:2]]
        return groups

    monkeypatch.setattr(together, "plan_groups", plan_badly)
    monkeypatch.setattr(together, "MAX_HEADLINES", -3)
    calls = {"enter": "open_", "leave": "shut", **{f"idle{n}": "spare" for n in range(6)}}
    source = "doors = []\ndef open_(): doors.append(1)\ndef shut(): del doors[-1:]\n"
    source += "def spare(): pass\n"
    source += "".join(f"def {a}():\n    pass\n    {b}()  # new\n" for a, b in calls.items())
    tests = "def test_a(): enter()\ndef test_b(): doors.append(1); leave(); doors.append(0)\n"
    tests += "def test_c(): assert len(doors) == 2\n"
    tests += "def test_d(): " + "; ".join(f"idle{n}()" for n in range(6))
    record = review(project(tmp_path, source, tests), jobs=1)
    assert {name for name, status in statuses(record) if status == "caught"} == {"enter", "leave"}
    shared = [run for run in record.runs if run.purpose == "mutant" and not run.subject]
    assert {run.result for run in shared} == {"passed", "failed"}
    assert any(mutant.status == "missed" and not mutant.confirmed for mutant in record.mutants)


COMPARED = """
seen = []
class Door:
    is_plain = True
    @property
    def is_watched(self):
        seen.append(1)
        return True
def plain(door):
    return (1
        if door.is_plain  # new
        else 0  # new
    )
def watched(door):
    return (1
        if door.is_watched  # new
        else 0  # new
    )
"""


def test_a_value_that_never_differs_needs_no_run_unless_getting_it_has_an_effect(tmp_path, review):
    tests = "def test_a(): assert plain(Door()) and watched(Door())\ndef test_b(): assert seen\n"
    record = review(project(tmp_path, COMPARED, tests), jobs=1)
    forced = {one.symbol: one for one in record.mutants if one.description.endswith("always true")}
    assert forced["watched"].caught_by == ["test_work.py::test_b"]
    assert (forced["plain"].status, forced["plain"].reason) == ("missed", NEVER_DIFFERED)
    assert [run.purpose for run in record.runs_with(forced["plain"].runs)] == ["trace"]


DEFAULTS = """
def free(n,
    base=2,  # new
): return n + locals().get("base", 0)
def copied(n,
    base=2,  # new
): return n + locals().get("base", 0)
"""


def test_a_default_is_swapped_unless_an_import_has_copied_it(tmp_path, review):
    tests = "usual = copied.__defaults__[0]\n"
    tests += "def test_a(): assert free(0) == 2\ndef test_b(): assert copied(0) == usual\n"
    record = review(project(tmp_path, DEFAULTS, tests), jobs=1)
    changed = {one.symbol: one for one in record.mutants if one.family == "constant"}
    assert (changed["free"].status, changed["copied"].status) == ("caught", "missed")
    assert [run.warm for run in record.runs_with(changed["free"].runs)] == [True]


def test_a_killer_that_the_first_try_had_no_time_for_needs_no_fresh_process(tmp_path, review):
    source = "def fee(n):\n    pass\n    return n + 1  # new\n"
    tests = "import time\ndef test_fee(): fee(2); time.sleep(0.06)\n"
    tests += "def test_sum(): assert fee(2) == 3\n"
    record = review(project(tmp_path, source, tests), jobs=1)
    assert statuses(record) == {("fee", "caught")}
    assert all([run.warm for run in record.runs_with(one.runs)] == [True] for one in record.mutants)


def test_a_later_review_finds_a_new_test_that_catches_a_survivor_through_a_cache(tmp_path, review):
    source = "import functools\n@functools.cache\ndef fee(n):\n    pass\n    return 3  # new\n"
    tests = "import time\ndef test_fee(): fee(2)\ndef test_slow(): fee(3); time.sleep(0.06)\n"
    repo = project(tmp_path, source, tests)
    assert statuses(review_repo(repo, skip=("witness", "claim"))) == {("fee", "missed")}
    commit(repo, {"test_work.py": f"from work import *\n{tests}def test_z(): assert fee(2) == 3"})
    record = review(repo, jobs=1)
    assert statuses(record) == {("fee", "caught")}
    assert not any(
        test.id.endswith("slow") for run in record.runs if run.warm for test in run.tests
    )


def test_a_mutant_that_waits_for_ever_is_judged_in_the_worker(tmp_path, monkeypatch):
    modules = guest._guest_modules()
    impatient = modules["fencewalk_forks.py"].replace(b"WAIT_SECONDS = 10", b"WAIT_SECONDS = 2")
    monkeypatch.setitem(modules, "fencewalk_forks.py", impatient)
    source = "def finish(job):\n    pass\n    job.set()  # new\n"
    tests = "from threading import Event\ndef test_a(): finish(job := Event()); job.wait()\n"
    record = review_repo(project(tmp_path, source, tests), skip=("witness", "claim"))
    assert statuses(record) == {("finish", "timeout")}
    assert all(run.warm for run in record.runs if run.tree == "mutant")
