"""Mutants and tests that misbehave as processes."""

import uuid

from tests.hazards.checked import review_and_check
from tests.sandbox.jobs import command_lines
from tests.support.projects import git, make_repo, review_repo
from tests.support.shop import EXPECTED, IMPORTS, make_shop, statuses


def one_new_line(tmp_path, source, test):
    """The line that ends in `# new` is the change."""
    before = "".join(line for line in source.splitlines(True) if not line.endswith("# new\n"))
    return make_repo(tmp_path, {"work.py": before, "test_work.py": test}, {"work.py": source})


def test_orphan_eats_memory(tmp_path, plain_python):
    mark = uuid.uuid4().hex
    test = f"""import subprocess, sys
{IMPORTS}def test_leaves_a_child():
    subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)", "{mark}"])

def test_memory_is_capped():
    import mmap
    with pytest.raises(OSError):
        [mmap.mmap(-1, 2**30, flags=mmap.MAP_PRIVATE) for _ in range(64)]
"""
    repo = make_shop(tmp_path, {"tests/test_a.py": test})
    for sandbox in ("bubblewrap", "landlock"):
        record = review_repo(repo, python=str(plain_python), sandbox=sandbox, skip=("witness",))
        assert statuses(record) == EXPECTED
        assert not record.suites[0].failing
        assert not [line for line in command_lines() if mark.encode() in line]


def test_destructive_mutant(tmp_path, plain_python):
    source = """import os, tempfile

def scratch(keep):
    folder = os.getcwd()
    folder = tempfile.mkdtemp()  # new
    keep.append("folder")  # new
    return folder
"""
    test = """import os, shutil
from work import scratch

def test_a_cleans_up():
    shutil.rmtree(scratch([]), ignore_errors=True)

def test_b_finds_its_files():
    assert os.path.exists(__file__)
"""
    repo = one_new_line(tmp_path, source, test)
    record = review_and_check(repo, plain_python, sandbox="copy")
    assert list(statuses(record).values()) == ["caught", "caught", "missed", "missed"]
    assert git(repo, "status", "--porcelain") == ""


def test_frozen_clock(tmp_path, review):
    """As freezegun does. pytest then says that a set-up took years."""
    test = """import pytest, _pytest.timing
from work import fee

@pytest.fixture(autouse=True)
def frozen(monkeypatch):
    monkeypatch.setattr(_pytest.timing, "perf_counter", lambda: 1e10)
    monkeypatch.setattr("time.monotonic", lambda: 1e10)

def test_fee():
    assert fee(2) == 3
"""
    record = review(one_new_line(tmp_path, "def fee(n):\n    return n + 1  # new\n", test))
    assert set(statuses(record).values()) == {"caught"}
    assert all(run.warm for run in record.runs if run.purpose == "mutant")
    assert max(test.duration for run in record.runs for test in run.tests) < 1e6
