"""The base, as a copy has it after the edits that undo the change."""

import hashlib
import os

import pytest

from fencewalk.change import edits_to, open_change
from fencewalk.files import Executable, is_same_file
from fencewalk.sandbox.copy import Copy, plan_tree
from fencewalk.sandbox.interface import Job
from tests.support.projects import commit, git, make_repo, write_files

FILES = {"plain.sh": "p", "v1": "1", "v2": "2", "becomes_link": "b", "folder/in": "i"}
EXECUTABLES = {"moved.sh": "m", "deleted.sh": "d", "loses.sh": "l"}
LINKS = {"current": "v1", "removed": "v1", "becomes_file": "v2", "becomes_folder": "v1"}


def listing(folder):
    return {
        str(path.relative_to(folder)): (
            os.readlink(path)
            if path.is_symlink()
            else (path.read_bytes(), os.access(path, os.X_OK))
        )
        for path in folder.rglob("*")
        if ".git" not in path.parts and (path.is_symlink() or path.is_file())
    }


def large_file(repo, content, *, downloaded=True):
    digest = hashlib.sha256(content).hexdigest()
    if downloaded:
        write_files(repo, {f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": content})
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path, {"a.py": "a = 1\n"}, {})


def test_the_base_has_its_own_modes_and_links(repo, tmp_path):
    write_files(repo, FILES | EXECUTABLES)
    for name in EXECUTABLES:
        (repo / name).chmod(0o755)
    for name, target in LINKS.items():
        (repo / name).symlink_to(target)
    commit(repo, {})
    base = listing(repo)
    git(repo, "mv", "moved.sh", "go.sh")
    git(repo, "rm", "-rq", "deleted.sh", "becomes_link", "folder", *LINKS)
    (repo / "plain.sh").chmod(0o755)
    (repo / "loses.sh").chmod(0o644)
    for name in ("current", "added", "becomes_link", "folder"):
        (repo / name).symlink_to("v2")
    commit(repo, {"becomes_file": "f", "becomes_folder/in": "i"})
    with open_change(repo, base="HEAD~1") as change:
        copy = Copy(tmp_path / "copy", plan_tree(change.tree))
        copy.prepare(Job((), edits=change.to_base()))
        assert listing(copy.tree) == base
        # Or bytecode that was compiled through the link would pass for its new target's.
        assert (copy.tree / "current").stat().st_mtime != (copy.tree / "v2").stat().st_mtime
        assert change.read_base("current") == b"1"
        copy.prepare(Job((), edits=edits_to(change, "HEAD~1")[1]))
        assert listing(copy.tree) == base
        assert edits_to(change, "HEAD")[1] == {}
        copy.prepare(Job(()))
        assert listing(copy.tree) == listing(repo)


def test_a_reference_may_differ_by_a_mode_alone(repo):
    (repo / "a.py").chmod(0o755)
    commit(repo, {})
    with open_change(repo, base="main", head="HEAD~1") as change:
        assert is_same_file(edits_to(change, "HEAD")[1]["a.py"], Executable(b"a = 1\n"))


@pytest.mark.parametrize(
    ("has_old", "has_new", "on_base", "remedies"),
    [
        (True, True, {"data.bin": b"old"}, []),
        (False, True, {}, ["git lfs fetch --all"]),
        (True, False, {}, ["git lfs pull"]),
    ],
)
def test_a_large_file_is_never_a_pointer_on_one_side_only(
    repo, has_old, has_new, on_base, remedies
):
    commit(repo, {"data.bin": large_file(repo, b"old", downloaded=has_old)})
    commit(repo, {"data.bin": large_file(repo, b"new", downloaded=has_new)})
    with open_change(repo, base="HEAD~1") as change:
        assert change.to_base() == on_base
        assert (change.read("data.bin") == b"new") == has_new
        assert [note.text.split("`")[1] for note in change.notes] == remedies


def test_a_touched_large_file_needs_no_note(repo):
    commit(repo, {".gitattributes": "*.bin filter=lfs\n", "data.bin": large_file(repo, b"whole")})
    git(repo, "config", "filter.lfs.clean", "false")
    write_files(repo, {"data.bin": b"whole"})
    with open_change(repo) as change:
        assert (change.head_label, change.notes) == ("change", ())


def test_a_changed_submodule_is_not_put_back_and_says_so(repo):
    for digit in "12":
        git(repo, "update-index", "--add", "--cacheinfo", f"160000,{digit * 40},vendor")
        git(repo, "commit", "-qm", "Pin")
    with open_change(repo, base="HEAD~1", head="HEAD") as change:
        assert change.to_base() == {}
        assert change.notes[-1].text.startswith("A changed submodule")
