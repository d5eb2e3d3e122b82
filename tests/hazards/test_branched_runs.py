"""A survivor's run branches from an unmutated one. Each row would mislead such a branch.

The mutants outlive the tests that reach them, and a later test catches some.
"""

import pytest

from fencewalk.review.gaps import lens, workers
from tests.support.projects import make_repo

FEE = "def fee(n):\n    return n + 1  # new\n"
REMEMBERED = """
def test_reaches():
    seen.append(fee(2))

def test_later():
    assert seen[-1] == 3
"""
ROWS = {
    "state_from_earlier_tests": (
        FEE,
        "def test_first():\n    seen.append(3)\n"
        + REMEMBERED.replace("seen[-1] == 3", "len(set(seen)) == 1"),
    ),
    "generator_halfway": (
        "def fees(n):\n    yield 0\n    fee = n + 1  # new\n    yield fee\n",
        "running = fees(2)\nnext(running)\n" + REMEMBERED.replace("fee(2)", "next(running)"),
    ),
    "recompiled_function": (
        FEE,
        "import inspect, work\n"
        "checked = inspect.getsource(fee).replace('return', 'seen[:] = [0]; seen[0] =')\n"
        "copy = {'seen': seen}\n"
        "lines = '\\n' * (fee.__code__.co_firstlineno - 1) + checked\n"
        "exec(compile(lines, work.__file__, 'exec'), copy)\n"
        "fee = copy['fee']\n"
        "def test_reaches():\n    fee(2)\n"
        "def test_later():\n    assert seen in ([], [3])\n",
    ),
    "shared_file_position": (
        FEE,
        "def test_first():\n    seen.append(open(__file__, 'rb', buffering=0))\n"
        "def test_reaches():\n    seen.append(fee(2))\n"
        "def test_later():\n    assert not seen[0].read() or seen[-1] == 3\n",
    ),
    "seeded_random": (
        FEE,
        "import random\ndef test_first():\n    random.seed(0)\n"
        + REMEMBERED.replace("assert", "assert random.random() != random.Random(0).random() or"),
    ),
    "file_left_by_a_fork": (
        FEE,
        "import os\n"
        + REMEMBERED.replace(
            "assert seen[-1] == 3",
            "done = os.path.exists('done'); open('done', 'w').close(); assert done or seen == [3]",
        ),
    ),
}


@pytest.fixture(autouse=True)
def always_branch(monkeypatch):
    monkeypatch.setattr(workers, "_pays", lambda *_: True)


def project(tmp_path, source, tests):
    base = {"work.py": source.replace("n + 1  # new", "0").replace("1  # new", "2")}
    base["test_work.py"] = f"from work import *\nseen = []\n{tests}"
    return make_repo(tmp_path, base, {"work.py": source})


@pytest.mark.parametrize("row", ROWS)
def test_no_false_miss(tmp_path, review, monkeypatch, row):
    # Confirming the headline would put a false miss right, and so hide it.
    monkeypatch.setattr(lens, "_confirm_worst", lambda *_: None)
    source, tests = ROWS[row]
    # On a line of its own, the number is the only thing to mutate.
    source = source.replace("n + 1  # new", "n + (\n        1  # new\n    )")
    record = review(project(tmp_path, source, tests), jobs=1)
    assert any(mutant.caught_by == ["test_work.py::test_later"] for mutant in record.mutants)


def test_a_miss_needs_no_fresh_process_unless_it_is_a_headline(tmp_path, review):
    tests = "def test_first(): pass\ndef test_red(): assert 0\ndef test_reaches(): fee(2)\n"
    record = review(project(tmp_path, FEE, tests + "def test_also_red(): assert 0\n"), jobs=1)
    runs = {run.id: run for run in record.runs}
    [headline] = record.headlines
    assert len(record.mutants) > 1
    for mutant in record.mutants:
        last = runs[mutant.runs[-1]]
        assert (mutant.status, last.counts) == ("missed", {"passed": 2, "failed": 2})
        assert mutant.confirmed == (not last.warm) == (mutant.id == headline.mutant)


def test_a_killer_that_the_first_try_had_no_time_for_needs_no_fresh_process(tmp_path, review):
    tests = "import time\ndef test_fee(): fee(2); time.sleep(0.3)\n"
    record = review(project(tmp_path, FEE, tests + "def test_sum(): assert fee(2) == 3\n"), jobs=1)
    assert {mutant.status for mutant in record.mutants} == {"caught"}
    tries = [record.runs_with(mutant.runs) for mutant in record.mutants]
    assert all([run.warm for run in runs] == [True] * 3 for runs in tries)
