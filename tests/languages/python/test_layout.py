import pytest

from fencewalk.languages.python.editor import importable_names
from fencewalk.languages.python.layout import (
    import_name,
    nearest_tests,
    new_test_path,
)
from fencewalk.languages.python.workspace import project_root
from tests.support.changes import change_of

WHERE = {"pyproject.toml": "[tool.setuptools.packages.find]\nwhere = ['code']"}
DOT = {"pytest.ini": "[pytest]\npythonpath = ."}
SHORT, LONG = {"test_a.py": "import shop.a"}, {"test_b.py": "from src.shop import a"}


@pytest.mark.parametrize(
    ("path", "others", "wanted"),
    [
        ("shop.py", {}, ("", "shop")),
        ("shop/__init__.py", {}, ("", "shop")),
        ("src/acme/shop/a.py", {"src/acme/shop/__init__.py": ""}, ("src", "acme.shop.a")),
        ("src/a.py", {"src/__init__.py": ""}, ("", "src.a")),
        ("shop/lib/a.py", {"shop/__init__.py": ""}, ("", "shop.lib.a")),
        ("back/shop/a.py", {"back/shop/__init__.py": ""}, ("back", "shop.a")),
        ("acme/b/a.py", {"acme/b/__init__.py": "", "test_a.py": "import acme.b"}, ("", "acme.b.a")),
        ("code/acme/a.py", WHERE, ("code", "acme.a")),
        ("one/acme/a.py", {"one/setup.py": ""}, ("one", "acme.a")),
        ("my-tools/a.py", {}, ("my-tools", "a")),
        ("src/shop/a.py", DOT, ("src", "shop.a")),
        ("src/shop/a.py", DOT | LONG, ("", "src.shop.a")),
        ("src/shop/a.py", DOT | LONG | SHORT, ("src", "shop.a")),
        ("src/shop/a.py", SHORT | {"src/__init__.py": ""}, ("src", "shop.a")),
        ("back/shop/a.py", DOT | SHORT | {"back/shop/__init__.py": ""}, ("back", "shop.a")),
        ("app/a.py", {"pytest.ini": "[pytest]\npythonpath = . app"}, ("app", "a")),
    ],
)
def test_import_name(tmp_path, path, others, wanted):
    assert import_name(change_of(tmp_path, {path: "", **others}), path) == wanted


def test_a_project_is_the_nearest_one_with_tests(tmp_path):
    files = ["pyproject.toml", "tests/test_all.py", "a/setup.py", "a/test_a.py", "b/pyproject.toml"]
    change = change_of(tmp_path, dict.fromkeys(files, ""))
    assert [project_root(change, path) for path in ("a/x/y.py", "b/y.py", "y.py")] == ["a", "", ""]


@pytest.mark.parametrize(
    "settings",
    [
        {"pytest.ini": "[pytest]\ntestpaths = spec\npython_files = check_*.py\n".encode("utf-16")},
        {"setup.cfg": "[tool:pytest]\ntestpaths =\n  spec\npython_files = check_*.py"},
        {"pyproject.toml": "[tool.pytest]\ntestpaths = ['sp*']\npython_files = ['check_*.py']"},
    ],
)
def test_the_nearest_tests_and_a_new_one_follow_the_settings(tmp_path, settings):
    wanted = {
        "spec/check_z_edited.py": "",
        "spec/check_cart.py": "from shop import cart\ncart.total",
        "spec/check_orders.py": "from shop.cart import (\n    total,\n)",
        "spec/check_all.py": "import shop",
        "spec/check_a.py": "",
    }
    others = [
        "spec/test_cart.py",
        "other/check_cart.py",
        "spec/.hidden/check_b.py",
        "shop/__init__.py",
    ]
    files = {**settings, **wanted, **dict.fromkeys(others, ""), "shop/cart.py": "def total(): ..."}
    change = change_of(tmp_path, files, {"shop/cart.py": [1], "spec/check_z_edited.py": []})
    assert nearest_tests(change, "", ["shop/cart.py"]) == list(wanted)
    assert new_test_path(change, "", "spec/check_a.py", "../Cart") == "spec/check_cart_2.py"


def test_names_are_imported_from_the_outermost_package(tmp_path):
    source = "import os\nRATE = 1\n_hidden = 2\nclass Cart: ...\ndef total(): ...\n"
    files = {
        "src/shop/__init__.py": "from shop.core import Cart",
        "src/shop/core/__init__.py": "from ._cart import Cart, total",
        "src/shop/core/_cart.py": source,
    }
    assert importable_names(
        change_of(tmp_path, files), "src/shop/core/_cart.py", source.encode()
    ) == [
        "from shop.core._cart import RATE",
        "from shop import Cart",
        "from shop.core import total",
    ]


def test_settings_among_the_tests_make_no_second_project(tmp_path):
    files = {"pyproject.toml": "", "a.py": "", "tests/pytest.ini": "", "tests/test_a.py": ""}
    assert project_root(change_of(tmp_path, files), "tests/test_a.py") == ""
