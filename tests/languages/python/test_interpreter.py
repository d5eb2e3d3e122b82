import base64
import hashlib
import os
import platform
import sys
from pathlib import Path

import pytest

from fencewalk.errors import BadInput, CannotReview
from fencewalk.languages.python.interpreter import find_interpreter
from tests.support.environments import make_environment, site_packages
from tests.support.projects import commit, git, write_files


@pytest.fixture
def repo(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_VERSION", "UV_PROJECT_ENVIRONMENT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("POETRY_CACHE_DIR", str(tmp_path / "poetry"))
    git(tmp_path, "init", "-q", "repo")
    return tmp_path / "repo"


def environment(folder):
    return make_environment(folder, ["pytest"])


def test_the_order_of_the_search(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{environment(tmp_path / 'path').parent}:{os.environ['PATH']}")
    assert find_interpreter(repo, "", None).found_by == "PATH"
    mark = base64.urlsafe_b64encode(hashlib.sha256(bytes(repo)).digest())[:8].decode()
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(tmp_path / "uv"))
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    for name, folder in {
        ".tox/py311": repo / ".tox/py311",
        "poetry": tmp_path / f"poetry/virtualenvs/repo-{mark}-py3.11",
        "uv": tmp_path / "uv",
        ".venv": repo / ".venv",
        "the active venv": tmp_path / "active",
    }.items():
        python = environment(folder)
        found = find_interpreter(repo, "", None)
        assert (found.found_by, found.path) == (name, python)
    assert (found.version, found.packages["pytest"]) == (
        platform.python_version(),
        pytest.__version__,
    )


def test_an_environment_with_pytest_is_preferred(repo, tmp_path, monkeypatch):
    bare = make_environment(tmp_path / "bare", [])
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "bare"))
    python = environment(repo / ".venv")
    assert find_interpreter(repo, "member", None).path == python
    with pytest.raises(CannotReview, match=f"{bare} -m pip install pytest"):
        find_interpreter(repo, "", str(bare))


def test_the_environment_of_uvx_does_not_hide_the_python_on_path(repo, tmp_path, monkeypatch):
    python = environment(tmp_path / "users")
    monkeypatch.setenv("UV", "uv")
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{python.parent}:{os.environ['PATH']}")
    assert find_interpreter(repo, "", None).path == python
    assert find_interpreter(repo, "", "python").path == python


def test_a_pyenv_shim_leads_to_the_projects_version(repo, tmp_path):
    python = environment(tmp_path / "pyenv/versions/3.99.1")
    write_files(tmp_path, {"pyenv/shims/python": "", "repo/.python-version": "3.99\n"})
    assert find_interpreter(repo, "", str(tmp_path / "pyenv/shims/python")).path == python


def test_nothing_of_the_repository_runs(repo, tmp_path):
    ran = tmp_path / "ran"
    write_files(repo, {".venv/bin/python": f"#!/bin/sh\ntouch {ran}\n"})
    (repo / ".venv/bin/python").chmod(0o755)
    commit(repo, {"json.py": f"open({str(ran)!r}, 'w')"})
    python = environment(repo / "venv")
    write_files(site_packages(python), {"a.pth": f"{repo}\nimport os; os.mkdir({str(ran)!r})\n"})
    assert find_interpreter(repo, "", None).path == python
    with pytest.raises(BadInput, match="tracked"):
        find_interpreter(repo, "", str(repo / ".venv"))
    assert not ran.exists()


def test_mounts_and_fingerprint_cover_what_is_installed(repo, tmp_path):
    python = environment(repo / ".venv")
    write_files(tmp_path, {"sibling/tool.py": ""})
    write_files(site_packages(python), {"a.pth": f"{repo}\n{tmp_path}\n{tmp_path}/sibling\n"})
    found = find_interpreter(repo, "", None)
    assert {repo / ".venv", Path(sys.base_prefix), tmp_path / "sibling"} <= set(found.mounts)
    assert not any(repo.is_relative_to(mount) for mount in found.mounts)
    assert find_interpreter(repo, "", None).fingerprint == found.fingerprint
    write_files(tmp_path, {"sibling/more.py": ""})
    assert find_interpreter(repo, "", None).fingerprint != found.fingerprint


@pytest.mark.parametrize("given", ["no-such-python", "/no/such/python", "/bin/true"])
def test_a_wrong_python_is_bad_input(repo, given):
    with pytest.raises(BadInput, match="--python"):
        find_interpreter(repo, "", given)
