"""Tests that pass here, on this machine and with this luck, and may not in their users' hands."""

import pytest

from fencewalk.languages.interface import Selection
from fencewalk.review.bench import Trial
from fencewalk.review.gate.offer import MACHINES
from fencewalk.review.options import Options
from fencewalk.review.pipeline import open_baselines
from tests.support.projects import lean_python, make_repo

LIBRARY = """
    import os, pathlib, random, shutil, subprocess, time
    from importlib.util import find_spec

    HAS_EXTRA = bool(find_spec("no_such_extra"))

    def common(): return random.random() > 0.0001
    def not_top(): return random.random() < 0.9999
    def draw(): return random.random()
    def on_ci(): return bool(os.environ.get("CI"))
    def size(): return shutil.get_terminal_size()
    def has(program): return bool(shutil.which(program))
    def viewer(): return "rich" if has("no-such-viewer") else "plain"
    def can_use(package="no_such_cache"): return bool(find_spec(package))
    def save(path): return pathlib.Path(path).expanduser().write_text("a")
    def make(path): os.mkdir(path)

    def took(clock):
        start = getattr(time, clock)()
        sum(range(100))
        return getattr(time, clock)() - start

    def runs(program="no-such-pager"):
        try:
            return subprocess.run([program, "-c", ""]).returncode == 0
        except OSError:
            return False
"""
PINS = {
    "rare_luck": "assert lib.common()",
    "rare_luck_at_the_top": "assert lib.not_top()",
    "stopwatch": "assert lib.took('perf_counter') < 0.015",
    "stopwatch_in_nanoseconds": "assert lib.took('monotonic_ns') < 15_000_000",
    "wall_clock": "assert lib.took('time') < 0.015",
    "ci": "assert not lib.on_ci()",
    "columns": "assert lib.size().columns == 80",
    "lines": "assert lib.size().lines == 24",
    "installed_program": "assert lib.has('sh')",
    "missing_program": "assert lib.viewer() == 'plain'",
    "missing_program_that_is_run": "assert not lib.runs()",
    "missing_package": "assert not lib.can_use()",
    "package_that_was_missing_on_import": "assert not lib.HAS_EXTRA",
    "file_in_the_checkout": "lib.save('export.txt')",
    "files_in_the_working_folder": (
        "assert [name for name in os.listdir() if name.endswith('.txt')] in ([], ['export.txt'])"
    ),
    "file_at_home": "lib.save('~/export.txt')",
    "folder_in_the_checkout": "lib.make('exports')",
}
HOLDS = {
    "own_seed": "random.seed(4); assert lib.draw() == random.Random(4).random()",
    "seed_of_a_fixture": (
        "request.getfixturevalue('seeded'); assert lib.draw() == random.Random(5).random()"
    ),
    "any_luck": "assert 0 <= lib.draw() < 1",
    "mocked_clock": (
        "monkeypatch.setattr('time.monotonic', lambda: 7); assert lib.took('monotonic') == 0"
    ),
    "patient_stopwatch": "assert 0 <= lib.took('time') < 60",
    "own_variable": "monkeypatch.delenv('CI', raising=False); assert not lib.on_ci()",
    "program_that_it_makes_up": "assert not lib.has('made-up') and not lib.runs('made-up')",
    "program_that_it_runs": "assert lib.runs('sh')",
    "packages_that_it_names": "assert lib.can_use('json') and not lib.can_use('made_up')",
    "temporary_file": "lib.save(tmp_path / 'a.txt')",
    "file_that_it_removes": "lib.save('b.txt'); request.addfinalizer(lambda: os.remove('b.txt'))",
}
OPENING = """import os, random, pytest, lib

@pytest.fixture
def seeded():
    random.seed(5)
"""


@pytest.mark.parametrize("name", PINS)
def test_what_holds_only_here_fails_on_another_machine(passed, name):
    here, *elsewhere = (name in tests for tests in passed)

    assert not all(elsewhere)
    # A busy machine may fail a stopwatch anywhere.
    assert here or "took" in PINS[name]


@pytest.mark.parametrize("name", HOLDS)
def test_what_a_test_settles_for_itself_holds_on_every_machine(passed, name):
    assert all(name in tests for tests in passed)


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    """The names of the tests that pass: here, and then on each other machine."""
    tests = [
        f"def test_{name}(monkeypatch, tmp_path, request):\n    {body}\n"
        for name, body in {**PINS, **HOLDS}.items()
    ]
    edits = {"test_new.py": "\n".join([OPENING, *tests]).encode()}
    base = {"pytest.ini": "", "test_lib.py": "def test_it():\n    import lib\n"}
    repo = make_repo(tmp_path_factory.mktemp("elsewhere"), base, {"lib.py": LIBRARY})
    with open_baselines(Options(repo=repo, python=lean_python(), offline=True)) as review:
        [suite], selection = review.suites, Selection(("test_new.py",), has_written_test=True)
        jobs = [
            suite.runner.job_elsewhere(selection, edits, machine, on_import=True)
            for machine in range(MACHINES)
        ]
        trials = [
            Trial(suite, "gate", selection, edits, repeat=repeat, job=job)
            for repeat, job in enumerate([None, *jobs])
        ]
        runs = review.bench.run(trials)
    return [{test.partition("::test_")[2] for test in ran.report.passed} for ran in runs]
