import codecs
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.change import open_change
from fencewalk.change.diffs import make_patch
from fencewalk.change.patches import apply_patch
from fencewalk.errors import BadInput
from tests.support.projects import commit, git, make_repo, write_files

BASE = {
    "pkg/a.py": "one = 'é'\n\ntwo = 2\n\n",
    "dos.py": b"x = 1\r\ny = 2\r\n",
    "a/no end.txt": "-- a\nlast",
    "gone.txt": "gone\n",
}
FIRST = {"pkg/a.py": "one = 'é'\n\ntwo = 3\n\n", "b/new.py": "new = 1\n", "gone.txt": None}
SECOND = {
    "dos.py": b"x = 1\r\ny = 3\r\nz = 4\r\n",
    "a/no end.txt": "++ b\nleast",
    "b/new.py": "new = 2\n",
}
SAVED = {
    "as it is": lambda data: data,
    "CRLF added": lambda data: data.replace(b"\n", b"\r\n"),
    "LF only": lambda data: data.replace(b"\r\n", b"\n"),
    "PowerShell": lambda data: "\r\n".join(data.decode().splitlines()).encode("utf-16"),
    "UTF-16 BE": lambda data: data.decode().encode("utf-16-be"),
    "cp1252": lambda data: data.decode().encode("cp1252"),
    "BOM": lambda data: codecs.BOM_UTF8 + data,
    "trimmed": lambda data: data.replace(b"\n \n", b"\n\n").rstrip(),
}
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=60)


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = make_repo(tmp_path_factory.mktemp("patches"), BASE, FIRST, "Count to thrée")
    commit(repo, SECOND, "Go on")
    return repo


@pytest.fixture(scope="module")
def wanted(repo):
    with open_change(repo) as change:
        return change.diff


def printed(repo, command):
    return subprocess.run(command.split(), cwd=repo, capture_output=True).stdout


def opened(repo, tmp_path, data):
    (tmp_path / "saved.patch").write_bytes(data)
    with open_change(repo, base="main", patch=tmp_path / "saved.patch") as change:
        return change


@pytest.mark.parametrize("how", SAVED)
def test_however_a_patch_was_saved(repo, wanted, tmp_path, how):
    assert opened(repo, tmp_path, SAVED[how](printed(repo, "git diff main"))).diff == wanted


@pytest.mark.parametrize(
    "command",
    [
        "git diff --no-prefix main",
        "git -c diff.mnemonicPrefix=true diff main",
        "git diff --color=always -U0 main",
        "git format-patch --stdout main",
        "git log -p --reverse main..",
    ],
)
def test_whichever_command_made_a_patch(repo, wanted, tmp_path, command):
    assert opened(repo, tmp_path, printed(repo, command)).diff == wanted


def test_a_plain_diff_of_two_folders(repo, wanted, tmp_path):
    write_files(tmp_path / "old", BASE)
    shutil.copytree(repo, tmp_path / "new", ignore=shutil.ignore_patterns(".git"))
    assert opened(repo, tmp_path, printed(tmp_path, "diff -ruN old new")).diff == wanted


def test_a_plain_diff_of_a_backup(repo, tmp_path):
    write_files(tmp_path, {"pkg/a.py.orig": BASE["pkg/a.py"], "pkg/a.py": FIRST["pkg/a.py"]})
    change = opened(repo, tmp_path, printed(tmp_path, "diff -u pkg/a.py.orig pkg/a.py"))
    assert [(file.path, file.lines) for file in change.files] == [("pkg/a.py", {3})]


def test_a_series_gives_its_messages(repo, tmp_path):
    change = opened(repo, tmp_path, printed(repo, "git format-patch --stdout main"))
    assert change.description == "Count to thrée\n\nGo on"


def test_renames_and_binary_files(tmp_path):
    repo = make_repo(tmp_path, BASE, {"dos.py": None, "d o s.py": BASE["dos.py"], "b.bin": b"\0"})
    whole = opened(repo, tmp_path, printed(repo, "git diff --binary --no-prefix main"))
    assert [(file.path, file.after) for file in whole.files] == [
        ("b.bin", b"\0"),
        ("d o s.py", BASE["dos.py"]),
    ]
    assert [note.path for note in opened(repo, tmp_path, printed(repo, "git diff main")).notes] == [
        "b.bin"
    ]
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    "command",
    [
        "git diff main",
        "git diff --relative main",
        "git diff --relative --no-prefix main",
        "git format-patch --stdout --relative main",
    ],
)
def test_a_patch_may_start_at_the_folder_under_review(tmp_path, command):
    base = {"a.py": "root = 1\n", "svc/a.py": "a = 1\n", "svc/old.py": "old = 1\n"}
    repo = make_repo(tmp_path, base, {"svc/new.py": "new = 1\n"})
    commit(repo, {"svc/a.py": "a = 2\n", "svc/old.py": None, "svc/é moved.py": "old = 1\n"})
    with open_change(repo) as change:
        assert opened(repo / "svc", tmp_path, printed(repo / "svc", command)).diff == change.diff


def test_an_empty_patch_is_an_empty_change(repo, tmp_path):
    assert opened(repo, tmp_path, b"\r\n").files == ()


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (b"<html>Not found</html>", "no unified diff"),
        (bytes(range(256)), "no unified diff"),
        (b"--- a/dos.py\n+++ b/dos.py\n@@ -1,2 +1,2 @@\n-x = 1\n", "cut off"),
        (b"--- a/dos.py\n+++ b/dos.py\n@@ -1,2 +1,2 @@\n-x = 1\n+x = 2\n", "cut off|not apply"),
        (b"--- a/dos.py\n+++ b/dos.py\n@@ -1 +1 @@\n-other\n+x = 2\n", "does not apply on `main`"),
        (b"--- /dev/null\n+++ b/../out.py\n@@ -0,0 +1 @@\n+x\n", "outside the repository"),
        (b"--- /dev/null\n+++ b/.git/config\n@@ -0,0 +1 @@\n+x\n", "outside the repository"),
    ],
)
def test_a_bad_patch_is_refused(repo, tmp_path, patch, message):
    with pytest.raises(BadInput, match=message):
        opened(repo, tmp_path, patch)


PIECES = [b"a\n", b"b\n", b"\n", b"c\r\n", b"\x0c", b"-- d\n", "é".encode(), b"\xe9", b"\0", b"\\"]
CONTENT = st.none() | st.lists(
    st.sampled_from(PIECES[:7]) | st.sampled_from(PIECES), max_size=25
).map(b"".join)


@QUICK
@given(st.sampled_from(["a.txt", "d/a b.txt", 'é"\t.txt']), CONTENT, CONTENT)
def test_git_applies_every_patch_that_we_make(tmp_path_factory, path, before, after):
    folder = tmp_path_factory.mktemp("made")
    write_files(folder, {} if before is None else {path: before})
    patch = make_patch(path, before, after)
    assert apply_patch(folder, patch) == ({} if before == after else {path: after})
    if patch:
        subprocess.run(["git", "apply"], cwd=folder, input=patch.encode(), check=True)
    assert ((folder / path).read_bytes() if (folder / path).exists() else None) == after


@settings(QUICK, max_examples=15)
@given(st.data())
def test_a_damaged_patch_is_read_or_refused(repo, wanted, tmp_path_factory, data):
    whole = wanted.encode()
    start = data.draw(st.integers(0, len(whole)))
    damaged = (
        whole[:start]
        + data.draw(st.binary(max_size=3))
        + whole[start + data.draw(st.integers(0, 99)) :]
    )
    try:
        change = opened(repo, tmp_path_factory.mktemp("damaged"), damaged)
    except BadInput as error:
        assert "patch" in str(error)
    else:
        assert not any(file.path.startswith(("/", "..")) for file in change.files)
