import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks import pairs, patches, score, unaided
from benchmarks.replay import replay
from fencewalk.record import save
from tests.support import javascript, records
from tests.support.projects import commit, git, lean_python, write_files

TESTS = """
import unittest
import shop
from shop import TAX

class Prices(unittest.TestCase):
    def test_old(self):
        self.fail()
"""


def test_no_package_is_in_two_samples_and_every_requirement_is_pinned():
    rows = [row for path in pairs.DATA.glob("[oh]*.json") for row in pairs.load(path.stem)]
    assert len(rows) > 90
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
    figures = score.ordinary_table(scores).figures
    assert [one.value for one in figures] == ["3 of 5", "1 of 3", "15 s"]
    [caught] = score.regression_table(scores).figures
    assert caught.value == "1 of 3"


def test_saved_records_are_scored_and_their_patches_listed(tmp_path, monkeypatch):
    ordinary = {"name": "plain", "old": "1", "new": "2", "kind": "functions", "own_command": []}
    regression = ordinary | {"name": "buggy", "kind": "regression", "fixed_in": "3"}
    rows = [ordinary | {"next": "3"}, regression, regression | {"name": "lost"}]
    (tmp_path / "sample.json").write_text(json.dumps(rows))
    gap, difference = records.gap_record(), records.difference_record()
    gap.findings.append(gap.findings[0].model_copy(update={"id": "gap-3"}))
    gap.findings.append(gap.findings[1].model_copy(update={"id": "gap-4", "harmless": "A log."}))
    save(gap, tmp_path / "records/plain.json")
    save(difference, tmp_path / "records/buggy.json")
    arguments = [str(tmp_path), "--sample", str(tmp_path / "sample.json")]
    options = pairs.argument_parser("").parse_args(arguments)
    # The tests below run `replay` itself.
    monkeypatch.setattr(score, "replay", lambda *given: "failed" if "pr" in given else "passed")

    plain, buggy = score.measure(options).tables
    assert plain.rows[0][:3] == ["plain 1 to 2", "3", "2"]
    assert plain.rows[0][-2:] == ["0", "1 of 1 (100%)"]
    assert [row[-2:] for row in buggy.rows[:2]] == [["1", "yes"], ["0", "no"]]
    assert patches.listing(options) == (
        f"# Patch 1, for plain\n\n{gap.findings[0].test.patch}\n"
        f"# Patch 2, for buggy\n\n{difference.findings[0].test.patch}\n"
    )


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


@pytest.mark.skipif(sys.platform != "linux", reason="needs bubblewrap")
@pytest.mark.parametrize("runner", ["vitest", "jest"])
def test_commits_are_cloned_and_an_offered_test_runs_on_each(tmp_path, runner):
    origin, path = tmp_path / "origin", "shop.test.js"
    origin.mkdir()
    git(origin, "init", "-q", "-b", "main")
    tests = "const price = require('./shop.cjs');\ntest('old', () => expect(1).toBe(2));\n"
    files = javascript.project_files(runner) | {
        path: tests,
        "vitest.config.mjs": "export default {}",
    }
    for price in (1, 2, 3):
        commit(origin, files | {"shop.cjs": f"module.exports = {price};\n"})
    old, new, later = git(origin, "rev-list", "--reverse", "main").split()
    command = javascript.SCRIPTS[runner].split()
    git(tmp_path, "clone", "-q", str(origin), "repo")
    (tmp_path / "repo/node_modules").symlink_to(javascript.PACKAGES)
    pair = pairs.Pair("shop", old, new, runner, command, next=later, repository=str(origin))
    pairs.prepare(pair, tmp_path)
    assert git(tmp_path / "repo", "rev-parse", "main", "HEAD").split() == [old, new]

    added = "describe('shop', () => { test('costs 3', () => expect(price).toBe(3)); });\n"
    write_files(origin, {path: tests + added})
    patch = git(origin, "diff") + "\n"
    test = SimpleNamespace(path=path, id=f"{path}::shop > costs 3", patch=patch)
    assert replay(pair, tmp_path, test, "next") == "passed"
    assert replay(pair, tmp_path, test, "pr") == "failed"
