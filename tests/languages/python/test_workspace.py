import pytest

from fencewalk.languages.python.workspace import find_groups, project_root
from tests.support.changes import change_of

TOP = "[tool.uv.workspace]\nmembers = ['libs/*']\nexclude = ['libs/old']\n"
TEST = "def test_it(): pass\n"


def package(folder, more="", tests=True):
    name = folder.rpartition("/")[2]
    files = {
        f"{folder}/pyproject.toml": f"[project]\nname = '{name}'\n{more}",
        f"{folder}/code.py": "A = 1\n",
    }
    return files | ({f"{folder}/tests/test_core.py": TEST} if tests else {})


def groups(tmp_path, files, *paths):
    change = change_of(tmp_path, files, {path: [1] for path in paths if path in files})
    return find_groups(change, paths)


def roots(tmp_path, files, *paths):
    return [list(group.members) for group in groups(tmp_path, files, *paths)]


WORKSPACE = {
    "pyproject.toml": TOP,
    **package("libs/geo_core"),
    **package("libs/maps", "dependencies = ['Geo.Core[fast]>=1; os_name == \"posix\"']"),
    **package("libs/atlas", "[dependency-groups]\ndev = ['maps', {include-group = 'x'}]"),
    **package("libs/clock", "dependencies = ['geo-core-stubs']"),
    **package("libs/old", "dependencies = ['geo-core']"),
}
CHAIN = ["libs/geo_core", "libs/maps", "libs/atlas"]


@pytest.mark.parametrize(
    ("paths", "wanted"),
    [
        (["libs/geo_core/code.py"], [CHAIN]),
        (["libs/atlas/code.py"], [["libs/atlas"]]),
        (["libs/geo_core/tests/test_core.py"], [["libs/geo_core"]]),
        (["libs/atlas/tests/test_core.py", "libs/geo_core/code.py"], [CHAIN]),
        (["libs/maps/code.py", "libs/clock/code.py"], [["libs/clock"], CHAIN[1:]]),
    ],
)
def test_a_package_is_tested_with_all_that_depend_on_it(tmp_path, paths, wanted):
    assert roots(tmp_path, WORKSPACE, *paths) == wanted


def test_the_tops_own_tests_run_without_the_members(tmp_path):
    files = WORKSPACE | {"checks/test_all.py": TEST}
    [group] = groups(tmp_path, files, "libs/atlas/code.py")
    assert group.members == {"libs/atlas": (), "": ("checks/test_all.py",)}


def test_a_package_with_no_tests_has_its_dependants(tmp_path):
    files = {
        k: v for k, v in WORKSPACE.items() if not k.startswith(("libs/geo_core/t", "libs/old"))
    }
    [group] = groups(tmp_path, files, "libs/geo_core/code.py")
    assert list(group.members) == CHAIN[1:]
    assert "libs/geo_core" in group.folders


def test_a_change_of_no_package_runs_each_member_apart(tmp_path):
    files = {k: v for k, v in WORKSPACE.items() if not k.startswith("libs/old")}
    assert roots(tmp_path, files, "conftest.py") == [sorted([*CHAIN, "libs/clock"])]


def test_a_top_that_lists_the_members_tests_runs_them(tmp_path):
    files = WORKSPACE | {"pyproject.toml": f"{TOP}[tool.pytest.ini_options]\ntestpaths = ['libs']"}
    [group] = groups(tmp_path, files, "libs/maps/code.py", "libs/clock/tests/test_core.py")
    assert group.members == {"": ()}


@pytest.mark.parametrize(
    ("need", "is_dependant"),
    [
        ("[tool.poetry.dependencies]\ncore = {path = '../core', develop = true}", True),
        ("[tool.poetry.group.test.dependencies]\ncore = [{path = '../core/'}]", True),
        ("[tool.uv.sources]\ncore = {path = '../core', editable = true}", True),
        ("dependencies = ['core @ file:../core']", True),
        ("dependencies = ['core[all] @ {root:uri}/../core ; os_name == \"posix\"']", True),
        ("dependencies = ['core @ {root:parent:uri}/core']", True),
        ("[tool.pdm.dev-dependencies]\ndev = ['-e file:///${PROJECT_ROOT}/../core#egg=c']", True),
        ("[dependency-groups]\ndev = ['-e ../core[all]']", True),
        ("dependencies = ['core', 'core @ https://example.invalid/../core']", False),
        ("[tool.poetry.dependencies]\ncore = {path = '../../core'}\nb = {path = 3}", False),
        ("dependencies = 3\n[tool]\nuv = []\npoetry = 'x'", False),
        ("dependencies = [", False),
    ],
)
def test_a_path_makes_a_dependant(tmp_path, need, is_dependant):
    files = package("core") | package("app", need)
    assert roots(tmp_path, files, "core/code.py") == [["core", "app"][: 1 + is_dependant]]


def test_packages_may_need_each_other(tmp_path):
    files = package("a", "dependencies = ['-e ../b']") | package("b", "dependencies = ['-e ../a']")
    assert roots(tmp_path, files, "b/code.py") == [["b", "a"]]


def test_an_example_is_no_dependant(tmp_path):
    files = package("lib") | package("examples/blog", "dependencies = ['-e ../../lib']")
    assert roots(tmp_path, files, "lib/code.py") == [["lib"]]


@pytest.mark.parametrize(
    ("folder", "name", "text", "is_apart"),
    [
        ("kit/sub", "pytest.ini", "", False),
        ("kit/sub", "tox.ini", "[flake8]", False),
        ("kit/sub", "setup.cfg", "", False),
        ("kit/sub", "pyproject.toml", "[tool.ruff]", False),
        ("examples/blog", "pyproject.toml", "[project]\nname = 'blog'", False),
        ("tests/fixtures/blog", "setup.py", "", False),
        ("backend", "pyproject.toml", "[project]\nname = 'backend'", True),
        ("backend", "manage.py", "", True),
    ],
)
def test_a_nested_settings_file_is_no_second_suite(tmp_path, folder, name, text, is_apart):
    test = f"{folder}/test_inner.py"
    files = {"pyproject.toml": "", "tests/test_a.py": TEST, f"{folder}/{name}": text, test: TEST}
    assert project_root(change_of(tmp_path, files), test) == (folder if is_apart else "")


def test_tests_that_the_outer_suite_leaves_out_are_a_suite(tmp_path):
    files = {"pytest.ini": "[pytest]\ntestpaths = tests", "tests/test_a.py": TEST}
    files |= {"tools/pytest.ini": "", "tools/test_b.py": TEST}
    assert project_root(change_of(tmp_path, files), "tools/test_b.py") == "tools"
