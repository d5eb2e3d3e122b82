"""The tests run different code from the code that we changed."""

import py_compile

import pytest

from tests.support.environments import make_environment, site_packages
from tests.support.projects import make_repo, write_files
from tests.support.shop import AFTER, BEFORE, CHECK, EXPECTED, make_shop, statuses


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_editable_install_shadow(tmp_path, review, sandbox):
    repo = make_shop(tmp_path, {".gitignore": ".venv"}, "src/shop/__init__.py")
    python = make_environment(repo / ".venv")
    (site_packages(python) / "shop.pth").write_text(f"{repo}/src\n")
    assert statuses(review(repo, python, sandbox=sandbox)) == EXPECTED


def test_installed_wheel_shadow(tmp_path, review):
    repo = make_shop(
        tmp_path, {"pytest.ini": "[pytest]\naddopts = -p shop"}, "src/shop/__init__.py"
    )
    python = make_environment(tmp_path / "venv")
    write_files(site_packages(python), {"shop/__init__.py": AFTER})
    assert statuses(review(repo, python)) == EXPECTED


def test_installed_wheel_with_the_root_on_pythonpath(tmp_path, review):
    repo = make_shop(tmp_path, {"pytest.ini": "[pytest]\npythonpath = ."}, "src/shop/__init__.py")
    python = make_environment(tmp_path / "venv")
    write_files(site_packages(python), {"shop/__init__.py": AFTER})
    assert statuses(review(repo, python)) == EXPECTED


def test_helpers_of_a_sub_project(tmp_path, review):
    test = CHECK.format(module="shop")
    base = {"backend/pytest.ini": "", "backend/shop.py": BEFORE, "backend/test/test_a.py": test}
    paths = ["backend/shop.py", "backend/test/helpers.py", "backend/examples/demo.py"]
    record = review(make_repo(tmp_path, base, dict.fromkeys(paths, AFTER)))
    assert {mutant.path for mutant in record.mutants} == {"backend/shop.py"}
    assert statuses(record) == EXPECTED


def test_tool_dependency_leak(tmp_path, review):
    leak = """
        import sys

        def test_no_tool_is_loaded():
            assert not {"fencewalk", "pydantic", "rich"} & set(sys.modules)
    """
    repo = make_shop(tmp_path, {"tests/test_leak.py": leak}, "click/__init__.py", "click")
    record = review(repo)
    assert statuses(record) == EXPECTED
    assert record.suites[0].tests == 2


def test_namespace_package(tmp_path, review):
    sibling = {
        "tests/test_sibling.py": "import acme.bank\n\ndef test_bank(): assert acme.bank.OPEN"
    }
    repo = make_shop(tmp_path, sibling, "src/acme/shop.py", "acme.shop")
    python = make_environment(tmp_path / "venv")
    write_files(site_packages(python), {"acme/shop.py": AFTER, "acme/bank.py": "OPEN = True"})
    assert statuses(review(repo, python)) == EXPECTED


def test_stale_pyc(tmp_path, review):
    """Every mutant has the length of the original, and the checkout holds bytecode too."""
    test = "import rates\n\ndef test_low():\n    assert rates.LOW == 3\n"
    head = {"rates.py": "LOW = 3\nHIGH = 7\nTOP = 8\n"}
    repo = make_repo(tmp_path, {"test_rates.py": test, ".gitignore": "__pycache__"}, head)
    py_compile.compile(
        repo / "rates.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH
    )
    assert list(statuses(review(repo)).values()) == ["caught", "missed", "missed"]
