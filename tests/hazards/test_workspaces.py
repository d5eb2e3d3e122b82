"""Packages of one repository that depend on each other, each with a `tests.test_core`."""

import shlex
import subprocess
from pathlib import Path

from tests.support.environments import make_environment, site_packages
from tests.support.projects import lean_python, make_repo, review_repo

UNITS = "def metres(km):\n    return km * 1000\n"
NEW_UNITS = f"""{UNITS}

def is_far(km):
    return km >= 40


def laps(km):
    return km // 4
"""


def member(name, needs, code, check, conftest=""):
    """Its tests are named `check_*` or `test_*` by its own settings, and have their own fixture."""
    paths = ["src", *(f"../{other}/src" for other in needs)]
    return {
        f"libs/{name}/pyproject.toml": f"""
            [project]
            name = "{name}"
            dependencies = {needs[:1]}
            [tool.pytest.ini_options]
            pythonpath = {paths}
            python_functions = "{name}_*"
        """,
        f"libs/{name}/src/{name}.py": code,
        f"libs/{name}/tests/__init__.py": "",
        f"libs/{name}/tests/conftest.py": conftest,
        f"libs/{name}/tests/test_core.py": f"import {name}\n\n\ndef {name}_works():\n    {check}\n",
    }


BASE = {
    ".gitignore": ".venv\n",
    "pyproject.toml": "[tool.uv.workspace]\nmembers = ['libs/*']\n",
    **member("units", [], UNITS, "assert units.metres(0) == 0"),
    **member("route", ["units"], "import units\n", "assert route.units.metres(2) == 2000"),
    **member("race", ["route", "units"], "from route import units\n", "assert race.units"),
    **member("clock", [], "", "assert False"),
}


def test_a_mutant_meets_the_tests_of_all_dependants(tmp_path):
    check = "import only_here\n    assert race.units.is_far(90) and not race.units.is_far(1)"
    head = member("race", ["route", "units"], "from route import units\n", check)
    repo = make_repo(tmp_path, BASE, {**head, "libs/units/src/units.py": NEW_UNITS})
    python = make_environment(repo / "libs/race/.venv")
    (site_packages(python) / "only_here.py").touch()
    record = review_repo(repo, offline=True, skip=("witness",))
    [suite] = record.suites
    assert (suite.root, suite.tests, suite.failing) == ("libs/units", 3, [])
    assert "libs/race" in suite.chosen
    statuses = {(one.symbol, one.status) for one in record.mutants}
    assert statuses == {("is_far", "caught"), ("is_far", "missed"), ("laps", "unreached")}
    missed = {one.after.strip() for one in record.mutants if one.status == "missed"}
    assert missed == {"return km > 40", "return km >= 39"}


def test_breaking_only_a_dependant_is_red(tmp_path):
    unfit = member("unfit", ["units"], "", "pass", conftest="import not_installed\n")
    head = {"libs/units/src/units.py": UNITS.replace("1000", "100")}
    repo = make_repo(tmp_path, BASE | unfit, head)
    record = review_repo(repo, offline=True, skip=("gaps",), sandbox="landlock")
    assert {test.id: test.cause for test in record.red.tests} == {
        "libs/route/tests/test_core.py::route_works": "broken",
        "libs/unfit/tests/conftest.py": "already",
    }
    command = next(run.command for run in record.runs if run.command.startswith("cd "))
    path = f"PATH={shlex.quote(str(Path(lean_python()).parent))}"
    by_hand = subprocess.run(
        f"export {path}; {command}", shell=True, cwd=repo / "libs/units", capture_output=True
    )
    assert b"200 == 2000" in by_hand.stdout
