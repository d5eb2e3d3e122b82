import os
import re
import subprocess

import pytest

from fencewalk.change import compare, edits_to, open_change, read_at
from fencewalk.change.git import git as run_git
from fencewalk.errors import BadInput, CannotReview
from tests.support.projects import commit, git, make_repo, write_files

BASE = {"a.py": "one = 1\ntwo = 2\n", "old.txt": "moved\nas it is\n", "gone.txt": "gone\n"}
HEAD = {
    "a.py": "one = 1\ntwo = 3\n",
    "old.txt": None,
    "new é.txt": BASE["old.txt"],
    "gone.txt": None,
}


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path, BASE, HEAD, "Count to three")


def summary(repo, **options):
    with open_change(repo, **options) as change:
        return change.base_label, {file.path: sorted(file.lines) for file in change.files}


def every_byte(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def test_a_branch_is_compared_with_its_merge_base(repo):
    git(repo, "checkout", "-q", "main")
    commit(repo, {"later.py": "later = 1\n"})
    for base in (None, "main"):
        with open_change(repo, base=base, head="change") as change:
            assert [(f.path, f.status, f.old_path, f.lines) for f in change.files] == [
                ("a.py", "modified", None, {2}),
                ("gone.txt", "deleted", None, set()),
                ("new é.txt", "renamed", "old.txt", set()),
            ]
            assert change.paths == ("a.py", "new é.txt")
            assert change.description == "Count to three"
            assert change.read_base("old.txt") == b"moved\nas it is\n"
    assert not change.tree.exists()


def test_on_the_default_branch_the_newest_work_is_reviewed(repo, tmp_path):
    git(repo, "checkout", "-q", "main")
    commit(repo, {"pushed.py": "x = 1\n"})
    git(tmp_path, "clone", "-q", str(repo), "clone")
    clone = tmp_path / "clone"
    assert summary(clone) == ("main~1", {"pushed.py": [1]})
    commit(clone, {"b.py": "b = 1\n"})
    commit(clone, {"c.py": "c = 1\n"})
    write_files(clone, {"notes.md": "A stray note is not the work.\n"})
    assert summary(clone) == ("origin/main", {"b.py": [1], "c.py": [1], "notes.md": [1]})
    write_files(clone, {"notes.md": None, "d.py": "d = 1\n"})
    assert summary(clone) == ("HEAD", {"d.py": [1]})


def test_uncommitted_work_counts_and_the_checkout_stays_as_it_was(repo):
    write_files(repo, {"staged.py": "s = 1\n"})
    git(repo, "add", "staged.py")
    git(repo, "update-index", "--split-index")
    private = ["any/pyvenv.cfg", "any/lib/x.py", "node_modules/x.js", ".fencewalk/x", ".env"]
    write_files(repo, {"a.py": "one = 0\ntwo = 2\n", "new/u.py": "u = 1\n"})
    write_files(repo, dict.fromkeys(private, "private"))
    before = every_byte(repo)
    with open_change(repo / "new", base="HEAD") as change:
        assert [file.path for file in change.files] == ["a.py", "new/u.py", "staged.py"]
        assert (change.head, change.folder) == (None, "new")
        assert "private" not in change.diff
        assert [(note.path, note.text) for note in change.notes] == [
            (".env", "Untracked and may hold keys, so it was left out.")
        ]
    assert every_byte(repo) == before


def test_the_users_git_settings_change_nothing(repo, tmp_path, monkeypatch):
    commit(repo, {".gitattributes": "*.py diff=odd export-ignore\n*.txt -diff filter=odd\n"})
    write_files(repo, {"a.py": "one = 1\ntwo = 4\n"})
    with open_change(repo) as plain:
        pass
    program = f"touch {tmp_path}/ran; echo"
    for name in ("diff.external", "diff.odd.textconv", "filter.odd.clean", "filter.odd.smudge"):
        git(repo, "config", name, program)
    for name in ("diff.noprefix", "core.autocrlf", "color.ui", "log.showSignature"):
        git(repo, "config", name, "always" if name == "color.ui" else "true")
    git(repo, "config", "core.fsmonitor", program)
    write_files(repo, {"a.py": b"one = 1\r\ntwo = 4\r\n"})
    monkeypatch.setenv("GIT_DIR", str(tmp_path))
    with open_change(repo) as change:
        assert (change.diff, change.tree_hash) == (plain.diff, plain.tree_hash)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", ["secret\n", "another secret\n"], ids=["touched", "edited"])
def test_a_file_with_a_clean_filter_stays_as_it_was_staged(repo, tmp_path, content):
    git(repo, "config", "filter.up.per.clean", "tr a-z A-Z")
    attributes = "*.dat filter=up.per\n*.py filter=not-set-up\n"
    commit(repo, {".gitattributes": attributes, "d.dat": "secret\n", "e.dat": "e\n"})
    commit(repo, {"a.py": "one = 0\n"})
    git(repo, "branch", "-M", "main")
    git(repo, "config", "filter.up.per.clean", f"touch {tmp_path}/ran")
    write_files(repo, {"d.dat": content})
    os.utime(repo / "d.dat", (1, 1))
    with open_change(repo) as change:
        assert (change.head_label, [file.path for file in change.files]) == ("main", ["a.py"])
        assert change.notes[0].path == "d.dat" and "git add" in change.notes[0].text
    write_files(repo, {"a.py": "one = 11\n", "e.dat": None})
    assert summary(repo) == ("HEAD", {"a.py": [1], "e.dat": []})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("remedy", [0, 1])
@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_is_told_remedies_that_work(repo, tmp_path, monkeypatch, kind, remedy):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", f"--filter={kind}", repo.as_uri(), "clone")
    with pytest.raises(CannotReview, match="partial clone") as refusal:
        summary(tmp_path / "clone", base="main")
    command = re.findall("`(.*?)`", str(refusal.value))[1 + remedy]
    subprocess.run(command, shell=True, cwd=tmp_path / "clone", check=True)
    assert summary(tmp_path / "clone", base="main") == summary(repo, base="main")


@pytest.mark.parametrize("name", ["GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GIT_PROXY_COMMAND"])
def test_git_keeps_its_ways_to_a_remote(repo, monkeypatch, name):
    monkeypatch.setenv(name, "mine")
    assert run_git(repo, "-c", f"alias.say=!echo ${name}", "say") == b"mine\n"


def test_a_failure_names_the_git_command(repo):
    with pytest.raises(CannotReview, match="`git add` failed"):
        run_git(repo, "-c", "a.b=1", "-c", "c.d=2", "add", "absent")


def test_a_recorded_diff_gives_the_same_head(repo):
    os.symlink("a.py", repo / "link")
    os.chmod(repo / "a.py", 0o755)
    odd = {
        "latin.py": b"# coding: latin-1\nx = '\xe9'",
        "b.bin": b"\0\1",
        'a "b\\.py': "",
        "c d": b"\r\n",
    }
    commit(repo, odd)
    with open_change(repo) as one, open_change(repo, base=one.base, diff=one.diff) as other:
        assert (other.tree_hash, other.files) == (one.tree_hash, one.files)
        assert {file.path: file.lines for file in one.files}["latin.py"] == {1, 2}
        assert other.read("latin.py") == odd["latin.py"]


def test_only_the_ignored_files_that_a_project_needs_are_carried(repo):
    needed = [
        "pkg/_version.py",
        "pkg/fast.so",
        "pkg/data/x.bin",
        "p.egg-info/PKG-INFO",
        "js/dist/i.js",
        "js/index.js",
    ]
    private = [".env", "pkg/.env", "pkg/key.pem", "pkg/secrets.py", "pkg/__pycache__/a.pyc"]
    private += ["env/pyvenv.cfg", "env/lib/x.py", "js/node_modules/x.js", "dist/p.whl", "notes.txt"]
    private += ["js/secrets.js", "scratch.js"]
    commit(repo, {"pkg/__init__.py": "", "js/package.json": "{}"})
    (repo / ".git/info/exclude").write_text("*\n!*/\ndata/\nenv/\ndist/\n")
    write_files(repo, dict.fromkeys(needed + private, "1"))
    with open_change(repo) as change:
        assert [path for path in needed + private if change.read(path)] == needed
    write_files(repo, {"pkg/_version.py": "2"})
    with open_change(repo) as later:
        assert later.tree_hash != change.tree_hash


def test_a_link_in_the_head_leads_no_write_and_no_read_outside(repo, tmp_path):
    write_files(tmp_path, {"outside/kept.txt": "kept"})
    os.symlink(tmp_path / "outside", repo / "src")
    commit(repo, {})
    git(repo, "checkout", "-q", "main")
    commit(repo, {"src/a.py": "", ".gitignore": "_version.py"})
    write_files(repo, {"src/_version.py": "1"})
    with open_change(repo, head="change") as change:
        assert change.read("src/kept.txt") is None
    assert os.listdir(tmp_path / "outside") == ["kept.txt"]


def test_a_submodule_that_is_not_checked_out_is_named(repo):
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    git(repo, "commit", "-qm", "Pin")
    with open_change(repo, head="change") as change:
        assert "git submodule update" in change.notes[0].text
        assert not change.files[-1].lines


def test_edits_lead_from_the_head_to_another_commit(repo):
    with open_change(repo) as change:
        commit_id, edits = edits_to(change, "main")
        assert (commit_id, edits) == (change.base, change.to_base())
        assert edits_to(change, "change")[1] == {}
    assert read_at(repo, commit_id, "gone.txt") == b"gone\n"
    assert read_at(repo, commit_id, "no such file") is None


@pytest.mark.parametrize("ref", ["nowhere", "--output=x", "", "main..change", "^main", "main:a.py"])
def test_an_unknown_ref_is_bad_input(repo, ref):
    with pytest.raises(BadInput, match="names no commit"):
        summary(repo, head=ref)


def test_a_folder_with_no_change_to_review_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match="not in a git repository"):
        summary(tmp_path)
    git(tmp_path, "init", "-q")
    with pytest.raises(BadInput, match="no commit"):
        summary(tmp_path)
    commit(tmp_path, BASE)
    with pytest.raises(BadInput, match="history is one commit"):
        summary(tmp_path)


@pytest.mark.parametrize("limit", ["CHANGED_FILE_LIMIT", "DIFF_LIMIT"])
def test_a_change_past_a_limit_is_refused(repo, monkeypatch, limit):
    monkeypatch.setattr(compare, limit, 10)
    with pytest.raises(BadInput, match="past the limit"):
        summary(repo)


def test_a_clone_with_only_the_last_two_commits_opens(tmp_path):
    origin = make_repo(tmp_path, {"a.py": "a = 1\n"}, {"a.py": "a = 2\n"})
    commit(origin, {"a.py": "a = 3\n"})
    git(tmp_path, "clone", "-q", "--depth=2", origin.as_uri(), "clone")
    with open_change(tmp_path / "clone", base="HEAD~", head="HEAD") as change:
        assert [file.after for file in change.files] == [b"a = 3\n"]


def test_of_collected_static_files_only_the_index_is_carried(tmp_path):
    repo = make_repo(tmp_path, {".gitignore": "collected/\n"}, {"a.py": "a = 1\n"})
    write_files(repo, {"collected/staticfiles.json": "{}", "collected/site.css": ""})
    with open_change(repo) as change:
        assert os.listdir(change.tree / "collected") == ["staticfiles.json"]


def test_a_folder_whose_name_ends_like_a_diffs_prefix(tmp_path):
    repo = make_repo(
        tmp_path, {"a b/old.py": "a = 1\n"}, {"a b/new.py": "b = 1\n", "a b/old.py": "x\ny\n"}
    )
    with open_change(repo) as change:
        assert [file.lines for file in change.files] == [{1}, {1, 2}]
