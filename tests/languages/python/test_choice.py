"""Which command a project's files lead to."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.errors import BadInput
from fencewalk.languages.interface import Hints, Selection
from fencewalk.languages.python.runners.choice import choose_runner
from fencewalk.languages.python.runners.commands import Shell
from tests.support.changes import change_of

CASE = "import unittest\nclass Cart(unittest.TestCase):\n    def test_sum(self): pass\n"
PLAIN = {"tests/test_a.py": "def test_a(): pass\n"}
MANAGE = {"manage.py": "from django.core import management\n", "shop/tests.py": CASE}
TOX = """
    [testenv]
    setenv =
        MODE = fast
        DB = {env:DB:sqlite}
        PYTHONPATH = {toxinidir}/lib:{env:PYTHONPATH}
        LOG = {envtmpdir}/log
        HOME = /nowhere
        pg: DB = postgres
    commands =
        pip install pytest
        lint: pytest --flake8
        {envpython} -W error -m coverage run --source shop \\
            -m unittest {posargs:discover -s tests}
"""
MAKEFILE = """
    PY ?= $(shell which python3)
    export DJANGO_SETTINGS_MODULE := conf.ci
    test: lint unit
    lint:
    \t@ruff check tests/runtests.py
    unit:
    \tcd web && $(PY) `which django-admin` test $(ARGS) > out.txt 2>&1
"""
NOX = """
    def tests(session):
        session.install("pytest")
        session.run("pytest", "-n", "auto", f"--junitxml={x}", "-m", "not slow", env={"A": "b c"})
"""
HATCH = """
    [tool.hatch.envs.test]
    env-vars = {A = "1"}
    scripts = {run = "inner", inner = "pytest --cov shop --slow {args:tests}"}
"""
TOX_TOML = """
    [env_run_base]
    commands = [["pytest", "-v", {replace = "posargs", default = ["tests"], extend = true}]]
"""


def made(*lines):
    files = {"src/shop.py": "", "tests/make_data.py": "import os", **PLAIN}
    return {"Makefile": "\n\t".join(["test:", *lines]), **files}


ROWS = [
    (PLAIN, "python -m pytest"),
    ({"run_tests.py": "def test_a(): pass\n"}, "python -m pytest run_tests.py"),
    (
        {"tox.ini": TOX},
        "MODE=fast DB=sqlite PYTHONPATH=lib python -Werror -m unittest discover -s tests",
    ),
    (
        {"Makefile": MAKEFILE, "web/a.py": ""},
        "cd web && DJANGO_SETTINGS_MODULE=conf.ci python -m django test",
    ),
    ({"Makefile": "test:\n\ttox -e py\n", "tox.toml": TOX_TOML, **PLAIN}, "python -m pytest tests"),
    ({"noxfile.py": NOX}, "A='b c' python -m pytest -m 'not slow'"),
    (
        {"pyproject.toml": HATCH, "conftest.py": "parser.addoption('--slow')", **PLAIN},
        "A=1 python -m pytest --slow tests",
    ),
    ({"pyproject.toml": "[tool.pdm.scripts]\ntest = 'A=1 pytest'"}, "A=1 python -m pytest"),
    (
        {"package.json": '{"scripts": {"test": "uv run --with pytest python -m unittest"}}'},
        "python -m unittest",
    ),
    (
        {"Makefile": "test:\n\t./go\n", "go": '#!/bin/sh\nexport A=1\npytest "$@"\n'},
        "A=1 python -m pytest",
    ),
    ({"Makefile": "test:\n\tpytest -m a\n\tpytest -m b\n"}, "python -m pytest"),
    ({"Makefile": "A = $(A)$(A)\ntest: test\n\t$(A) make test\n", **PLAIN}, "python -m pytest"),
    (MANAGE, "python manage.py test"),
    ({**MANAGE, "shop/test_a.py": CASE}, "python manage.py test"),
    ({**MANAGE, "shop/test_a.py": CASE, "pytest.ini": ""}, "python -m pytest"),
    ({**MANAGE, **PLAIN}, "python -m pytest"),
    ({"manage.py": "import flask", "test_a.py": CASE}, "python -m pytest"),
    (made("python -m unittest", "cd tests && pytest"), "python -m pytest"),
    (made("python tests/make_data.py", "python -m mypy.stubtest a", "pytest"), "python -m pytest"),
    (made("pytest --doctest-modules src tests"), "python -m pytest --doctest-modules src tests"),
    (made("pytest --pyargs --cov=shop shop"), "python -m pytest --pyargs shop"),
    (made("pytest --cov -m 'not slow'"), "python -m pytest -m 'not slow'"),
    (made("pytest --doctest-glob *.md tests"), "python -m pytest --doctest-glob '*.md' tests"),
    (made("mkdir t; cd t; pytest"), "python -m pytest"),
    (made("cd tests; A=$(CURDIR)/src pytest"), "cd tests && A=../src python -m pytest"),
    (
        {"Makefile": "test: export A = 1\ntest:\n\tpytest -k a\ntest-%:\n\tpytest -k b\n"},
        "A=1 python -m pytest -k a",
    ),
    ({"runtests.py": "import unittest\n", "tests/test_a.py": CASE}, "python runtests.py"),
    ({"runtests.py": "import pytest\npytest.main()\n", **PLAIN}, "python -m pytest"),
    (
        {"tests/settings.py": "INSTALLED_APPS = []", "tests/test_a.py": CASE},
        "python -m django test --settings=tests.settings",
    ),
    (
        {"shop/tests/settings.py": "INSTALLED_APPS = []", "shop/tests/tests.py": CASE},
        "python -m django test --settings=shop.tests.settings",
    ),
    ({**made("pytest test_moved.py tests --doctest-modules"), **PLAIN}, "python -m pytest"),
    ({"tests.py": CASE}, "python -m unittest"),
    ({"checks/cart_tests.py": CASE}, "python -m unittest discover -s checks -p '*_tests.py'"),
]


def runner_for(tmp_path, files, **hints):
    return choose_runner(change_of(tmp_path, files), "", Hints(remote=True, **hints))


@pytest.mark.parametrize(("files", "command"), ROWS)
def test_the_command_is_found_where_projects_keep_it(tmp_path, files, command):
    assert runner_for(tmp_path, files).command(Selection()) == command


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_however_the_file_was_saved(tmp_path, encoding):
    tox = "[testenv]\r\nsetenv = NAME=café\r\ncommands = pytest\r\n".encode(encoding)
    chosen = runner_for(tmp_path, {"tox.ini": tox}).chosen
    assert chosen == "`NAME='café' python -m pytest`, from tox.ini"


@pytest.mark.parametrize(
    ("hints", "command"),
    [
        ({"runner_args": ("shop.tests.Cart",)}, "python manage.py test shop.tests.Cart"),
        ({"runner_args": ("shop/tests.py::Cart",)}, "python manage.py test shop.tests.Cart"),
        ({"runner_args": ("--tag", "shop")}, "python manage.py test --tag=shop"),
        ({"runner_args": (".",)}, "python manage.py test"),
        ({"test_command": "pytest --anything"}, "python -m pytest --anything"),
        ({"test_command": "A=1 python shop/tests.py"}, "A=1 python shop/tests.py"),
    ],
)
def test_what_the_user_says_holds(tmp_path, hints, command):
    assert runner_for(tmp_path, MANAGE, **hints).command(Selection()) == command


def test_an_option_that_only_pytest_has_chooses_pytest(tmp_path):
    runner = runner_for(tmp_path, {"tests.py": CASE}, runner_args=("tests.py", "--deselect=a"))
    assert runner.command(Selection()) == "python -m pytest tests.py --deselect=a"


def test_named_tests_replace_the_labels_and_keep_the_settings(tmp_path):
    files = {**MANAGE, **made("python manage.py test bank --settings conf.ci")}
    runner = runner_for(tmp_path, files, runner_args=("shop",))
    assert runner.call.typed == "python manage.py test --settings=conf.ci"
    assert runner.places() == ["shop"]


def test_a_call_that_is_left_out_is_listed(tmp_path):
    [note] = runner_for(tmp_path, made("python -m unittest a", "python -m unittest b")).notes()
    assert note.topic == "scope" and "`python -m unittest b`" in note.text


def test_a_command_that_runs_no_python_is_refused(tmp_path):
    with pytest.raises(BadInput, match="such as `python -m pytest`"):
        runner_for(tmp_path, MANAGE, test_command="docker compose run web")


def test_a_written_test_gets_a_name_that_the_command_finds(tmp_path):
    assert runner_for(tmp_path, MANAGE).new_test_path(None, "low") == "shop/test_low.py"
    runner = runner_for(tmp_path / "other", {"checks/cart_tests.py": CASE})
    assert runner.new_test_path(None, "low") == "checks/low_tests.py"


PIECES = "make tox nox hatch test python -m -W coverage run pytest uv cd env A=1 export ( ) && ; >"
PIECES += " $ $( { } ' \" \\ ` : = [testenv] commands x.py"
TEXT = st.lists(st.sampled_from([*PIECES.split(), " ", " ", " ", "\n", "\n\t"]), max_size=25).map(
    "".join
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(TEXT, TEXT)
def test_any_line_and_any_file_give_only_plain_commands(line, file):
    for command in Shell(
        lambda path: file, lambda folder: "\ufffd" not in folder, trusting=True
    ).commands(line):
        assert "\ufffd" not in "".join([*command.arguments, *command.env.values(), command.folder])
        assert not command.folder.startswith(("/", ".."))
