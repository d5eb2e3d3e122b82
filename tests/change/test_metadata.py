import time
from contextlib import closing

import pytest

from fencewalk.change import metadata, open_change
from fencewalk.sandbox import open_sandbox
from fencewalk.sandbox.interface import Checkpoint, Job
from tests.support.projects import commit, git, make_repo, write_files


def in_the_copy(repo, script, sandbox="copy", edits=None, **ends):
    with open_change(repo, **ends) as change:
        start = Checkpoint(change.tree, repo, git=metadata.metadata_beside(change.tree))
        results = {}
        with closing(open_sandbox(sandbox, start, slots=1)) as opened:
            job = Job(("sh", "-c", script), edits=edits or {})
            opened.run([job], deadline=time.monotonic() + 60, on_result=results.__setitem__)
    return results[0].output.decode().strip()


@pytest.fixture
def repo(tmp_path):
    repo = make_repo(tmp_path, {"a.py": "1", "b.py": "1", "c.py": "1"}, {"a.py": "2", "c.py": None})
    git(repo, "tag", "-am", "One", "v1", "main")
    return repo


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", "copy"])
def test_git_answers_in_the_copy_as_in_the_checkout_even_with_a_mutant(repo, sandbox):
    questions = ("rev-parse HEAD", "describe --dirty", "ls-files", "status -sb", "log --format=%s")
    script = "; ".join(f"git {question}" for question in questions)
    expected = "\n".join(git(repo, *question.split()) for question in questions)
    assert in_the_copy(repo, script, sandbox, edits={"a.py": b"3"}) == expected


def test_nothing_else_of_the_users_repository_comes_along(repo):
    git(repo, "remote", "add", "origin", "https://me:private@example.invalid/x")
    git(repo, "checkout", "-qb", "private")
    commit(repo, {"other.py": "private"})
    git(repo, "tag", "private-tag")
    git(repo, "checkout", "-q", "change")
    write_files(repo, {"b.py": "private", ".git/hooks/pre-commit": "private"})
    git(repo, "stash")
    script = "git cat-file --batch-all-objects --batch | cat - .git/config .git/packed-refs"
    assert in_the_copy(repo, f"{script} | grep -ac private; ls .git/hooks 2>/dev/null") == "0"


@pytest.mark.parametrize("kept", [2, 2000])
def test_the_history_can_be_cut_down_to_its_tags(repo, monkeypatch, kept):
    monkeypatch.setattr(metadata, "KEPT_COMMITS", kept)
    git(repo, "tag", "-d", "v1")
    commit(repo, {"a.py": "3"})
    git(repo, "tag", "v2")
    answer = in_the_copy(repo, "git log --simplify-by-decoration --format=%D 2>&1; echo $?")
    assert "tag: v2" in answer
    assert answer.endswith("\n0")


def test_uncommitted_work_reads_as_staged(repo):
    write_files(repo, {"new.py": "1"})
    git(repo, "add", "new.py")
    answer = in_the_copy(repo, "git rev-parse HEAD; git status -s")
    assert answer == f"{git(repo, 'rev-parse', 'HEAD')}\nA  new.py"


def test_a_long_history_is_cut_as_a_shallow_clone_is(repo, monkeypatch):
    monkeypatch.setattr(metadata, "KEPT_COMMITS", 1)
    assert in_the_copy(repo, "git log --format=%s; git tag") == "Change"
