from pathlib import Path

import pytest

from fencewalk.batch.examples import build_example
from fencewalk.errors import BadInput
from tests.support.projects import git, write_files

SHIPPING = Path(__file__).parents[2] / "examples" / "shipping"


def test_an_example_builds_to_the_same_commits_every_time(tmp_path):
    builds = [build_example(SHIPPING, tmp_path / name) for name in ("a", "b", "a")]
    [branches] = {git(repo, "branch", "--format=%(refname:short) %(objectname)") for repo in builds}
    assert branches.split()[::2] == ["free-delivery", "main", "price-table"]
    assert git(builds[0], "diff", "--name-only", "main", "price-table") == "shipping.py"


def test_the_users_global_ignore_file_changes_no_commit(tmp_path, monkeypatch):
    plain = build_example(SHIPPING, tmp_path / "a")
    write_files(tmp_path, {"config/git/ignore": "shipping.py\n"})
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    assert git(build_example(SHIPPING, tmp_path / "b"), "show-ref") == git(plain, "show-ref")


def test_a_folder_with_no_base_is_refused(tmp_path):
    with pytest.raises(BadInput, match="no base/"):
        build_example(tmp_path, tmp_path / "repo")
