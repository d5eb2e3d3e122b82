"""A test is laid out by its project's formatter, and judged in its file by any runner."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import ruff

from fencewalk.languages.interface import Mutation
from fencewalk.record.gaps import MutantInfo
from fencewalk.review.mutant import Mutant
from fencewalk.review.offer import DifferenceDraft, Draft, judge_differences, judge_drafts
from fencewalk.review.options import Options
from fencewalk.review.pipeline import open_baselines
from fencewalk.review.staging import format_tests, new_test
from tests.support.environments import make_environment, site_packages
from tests.support.javascript import link_packages, project_files
from tests.support.projects import make_repo

UNTIDY = "import shop\nclass TestShop:\n    def test_old( self ):\n        assert shop.LIMIT\n"
GROUP = """\
const { isAdult } = require('./age');

describe('age', () => {
  test('forty', () => {
    expect(isAdult(40)).toBe(true);
  });
});
"""
AGE = "exports.isAdult = (age) => age > 18;\nexports.LIMIT = 18;\n"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [("[format]\nquote-style = 'single'\n", "f(1, 'a')"), ("[lint]\n", 'f( 1,"a" )')],
    ids=["formats", "only lints"],
)
def test_the_projects_formatter_lays_out_only_the_new_test(tmp_path, settings, expected):
    python = make_environment(tmp_path / "env")
    for part in Path(ruff.__file__).parents[1].glob("ruff*"):
        shutil.copytree(part, site_packages(python) / part.name)
    shutil.copy(shutil.which("ruff", path=Path(sys.executable).parent), python.parent)
    base = {"ruff.toml": settings, "test_shop.py": UNTIDY}
    repo = make_repo(tmp_path, base, {"shop.py": "LIMIT = 1\n"})
    code = 'def test_new(self):\n    f( 1,"a" )\n    assert """\n  b\n"""'
    with open_baselines(Options(repo=repo, python=str(python), offline=True)) as review:
        beside = "test_shop.py::TestShop::test_old"
        tests = [new_test(review.suites[0], code, beside) for _ in range(2)]
        format_tests(review.bench, tests)
    assert [test.piece.test for test in tests] == [code.replace('f( 1,"a" )', expected)] * 2


def test_javascript_tests_are_judged_in_their_group(tmp_path):
    base = project_files("node") | {"age.js": AGE, "age.test.js": GROUP}
    head = AGE.replace("age > 18", "age >= 18")
    repo = link_packages(make_repo(tmp_path, base, {"age.js": head}))
    check = "const { LIMIT } = require('./age');\n"
    check += "test('limit', () => {\n  expect(isAdult(LIMIT)).toBe(true);\n});"
    at, beside = head.index(">="), "age.test.js::age > forty"
    with open_baselines(Options(repo=repo, offline=True)) as review:
        info = MutantInfo.model_construct(id="m1", path="age.js")
        mutant = Mutant(info, Mutation("age.js", at, at + 2, b">", "", ""), review.suites[0])
        old = DifferenceDraft(check.replace("true", "false"), beside)
        judged = judge_differences(review.bench, review.suites[0], [old])
        drafts = [Draft(mutant, code, beside, "search") for code in (check, old.code)]
        judged += judge_drafts(review.bench, drafts)

    assert [one.cause for one in judged] == [None, None, "fails"]
    assert [one.test.id.partition("::")[2] for one in judged[:2]] == [
        "age > limit",
        "age > limit 2",
    ]
    for one in (judged[1], judged[0]):
        subprocess.run(["git", "apply"], cwd=repo, input=one.test.patch.encode(), check=True)
    text = (repo / "age.test.js").read_text()
    assert text.startswith("const { isAdult, LIMIT }") and text.count("    const { LIMIT }") == 1
