"""Each refusal gives advice, and following it ends in a finished review."""

import re
import shlex

import pytest

from fencewalk.errors import CannotReview
from tests.support.environments import make_environment, site_packages
from tests.support.projects import lean_python, make_repo, review_repo

CASE = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
PLAIN = "def test_a(): pass\n"


@pytest.fixture
def follow(tmp_path):
    """Takes the advice that `pattern` finds in the refusal, as options for a second review."""

    def run(files, pattern, options, **first):
        repo = make_repo(tmp_path, files, {"fee.py": "FEE = 1\n"})
        first = {"skip": ("gaps", "claim"), **first}
        with pytest.raises(CannotReview) as refusal:
            review_repo(repo, **first)
        advice = re.search(pattern, str(refusal.value))
        assert advice, str(refusal.value)
        record = review_repo(repo, **{**first, **options(*advice.groups())})
        assert (record.status, record.suites[0].tests) == ("complete", 1)

    return run


@pytest.mark.parametrize(
    "files",
    [
        {"test_a.py": f"import os\nos.environ['SHOP_KEY']\n{PLAIN}"},
        {
            "tests.py": f"import settings\n{CASE}",
            "settings.py": "import os\nos.environ['SHOP_KEY']",
        },
        {"runtests.py": f"import os\nassert os.getenv('SHOP_KEY')\n{CASE}unittest.main()"},
    ],
)
def test_a_missing_variable(follow, monkeypatch, files):
    monkeypatch.setenv("SHOP_KEY", "value")
    follow(files, r"--pass-env (\w+)", lambda name: {"pass_env": (name,)})


def test_files_that_pytest_passes_over(follow):
    advice = r"`fencewalk review -- (.+)`"
    follow(
        {"app/tests.py": PLAIN}, advice, lambda files: {"runner_args": tuple(shlex.split(files))}
    )


def test_tests_that_run_in_a_way_of_their_own(follow):
    files = {"check.py": f"{CASE}unittest.main()"}
    follow(files, "--test-command", lambda: {"test_command": "python check.py"})


def test_an_environment_without_the_runner(follow, tmp_path):
    bare = str(make_environment(tmp_path / "bare", []))
    follow(
        {"test_a.py": PLAIN}, "no pytest.*--python", lambda: {"python": lean_python()}, python=bare
    )


def test_an_environment_without_a_package(follow, tmp_path):
    python = make_environment(tmp_path / "full", [])
    (site_packages(python) / "needed.py").touch()
    files = {"tests.py": f"import needed\n{CASE}"}
    follow(files, "(?s)No module named 'needed'.*--python", lambda: {"python": str(python)})
