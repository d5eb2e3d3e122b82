import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks import pairs, score, unaided
from benchmarks.replay import replay
from fencewalk.record import save
from tests.support import records
from tests.support.projects import commit, git, lean_python, write_files

TESTS = """
import unittest
import shop
from shop import TAX

class Prices(unittest.TestCase):
    def test_old(self):
        self.fail()
"""


def test_no_package_is_in_both_halves_and_every_requirement_is_pinned():
    rows = [*pairs.load("open"), *pairs.load("held")]
    assert len({row.name for row in rows}) == len(rows)
    for row in rows:
        assert all("==" in requirement for requirement in row.requirements)
        assert bool(row.repro) == bool(row.fixed_in) == (row.kind == "regression")


def test_a_review_that_failed_or_left_no_record_stays_in_the_sample(tmp_path):
    save(records.gap_record(), tmp_path / "good.json")
    save(records.failed_record(), tmp_path / "bad.json")
    cases = [("good", 8, 0), ("good", 9, 0), ("good", 8, 1), ("bad", 8, 0), ("lost", 8, 0)]
    projects = [unaided.Project(name, "", "", "", "", *counts) for name, *counts in cases]
    [table] = unaided.measure(projects, tmp_path).tables
    outcomes = [row[-1].split()[-1] for row in table.rows]
    assert outcomes == ["unaided", "passed", "agree", "failed", "record"]
    assert table.figures[0].value == "1 of 5"


def test_the_figures_are_those_of_the_rows():
    pair = pairs.Pair("shop", "1", "2", "functions", own_command=[])
    scores = [
        score.Score(pair, "complete", findings=4, tests=3, seconds=10, differences=1, caught=True),
        score.Score(pair, "complete", findings=1, seconds=20),
        score.Score(pair),
    ]
    assert [one.value for one in score.ordinary_table(scores).figures] == ["3 of 5", "15 s"]
    [caught] = score.regression_table(scores, scores[:2]).figures
    assert caught.value == "1 of 3"
    assert "False alarms: in 1 of 2 ordinary releases" in caught.sample


@pytest.fixture
def folder(tmp_path):
    """A package under `src`, which only its editable install finds."""
    repo = tmp_path / "repo"
    repo.mkdir()
    git(repo, "init", "-q", "-b", "pr")
    commit(repo, {"src/shop.py": "PRICE = TAX = 1\n", "tests/test_shop.py": TESTS})
    git(repo, "checkout", "-q", "-b", "fixed")
    commit(repo, {"src/shop.py": "PRICE = TAX = 2\n", "tests/test_shop.py": None})
    git(repo, "checkout", "-q", "-b", "next")
    without_tax = TESTS.replace("from shop import TAX\n", "")
    commit(repo, {"src/shop.py": "PRICE = 3\n", "tests/test_shop.py": without_tax})
    git(repo, "checkout", "-q", "pr")
    shutil.copytree(Path(lean_python()).parents[1], tmp_path / "venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "shop.pth").write_text(str(repo / "src"))
    return tmp_path


@pytest.mark.skipif(sys.platform != "linux", reason="needs bubblewrap")
@pytest.mark.parametrize("command", [["-m", "pytest"], ["-m", "unittest", "discover"]])
@pytest.mark.parametrize(
    ("body", "branch", "result"),
    [
        ("self.assertEqual(shop.PRICE, 2)", "fixed", "passed"),
        ("self.assertEqual(shop.PRICE, 2)", "pr", "failed"),
        ("self.assertEqual(shop.PRICE, 3)", "next", "passed"),
        ("self.assertEqual(shop.PRICE, 2)", "next", "failed"),
        ("self.skipTest('not here')", "fixed", "skipped"),
    ],
)
def test_an_offered_test_runs_alone_on_the_code_of_a_branch(folder, command, body, branch, result):
    repo, path = folder / "repo", "tests/test_shop.py"
    write_files(repo, {path: f"{TESTS}\n    def test_new(self):\n        {body}\n"})
    patch = git(repo, "diff") + "\n"
    git(repo, "checkout", "-q", ".")
    test = SimpleNamespace(path=path, id=f"{path}::Prices::test_new", patch=patch)
    pair = pairs.Pair("shop", "1", "2", "unittest", requirements=[], own_command=command)
    assert replay(pair, folder, test, branch) == result
