import pytest
from click.testing import CliRunner

from fencewalk.change.diffs import make_patch
from fencewalk.change.git import git
from fencewalk.cli import main
from fencewalk.errors import BadInput
from fencewalk.record import Record, save
from fencewalk.record.gaps import Finding, OfferedTest
from fencewalk.record.migrations import new_file_patch
from fencewalk.record.probes import Board, Fix, Probe
from fencewalk.review.apply import apply_finding, apply_findings
from tests.support.hosts import place

SOURCE = "".join(f"step_{number} = {number}\n" for number in range(20))
FIXED = SOURCE.replace("step_3 = 3", "step_3 = 33")
FIX = make_patch("shop.py", SOURCE.encode(), FIXED.encode())
TEST = "def test_é():\n    assert True\n"
TEST_PATH = "tests/new/test_gap.py"


@pytest.fixture
def repo(tmp_path):
    repo = tmp_path / "shop"
    (repo / "tests").mkdir(parents=True)
    git(repo, "init")
    files = {"shop.py": SOURCE, "tests/test_old.py": SOURCE, ".gitignore": "venv/\n"}
    for path, text in files.items():
        (repo / path).write_text(text)
    return repo


def record_with(path=TEST_PATH, fix=FIX):
    place = {"path": "shop.py", "line": 4, "end_line": 4, "summary": ""}
    test = OfferedTest(
        path=path, id=path, patch=new_file_patch(path, TEST), code=TEST, pins="new", origin="model"
    )
    probe = Probe(
        id="p1",
        behaviour="",
        shape="",
        path=path,
        source=TEST,
        model="m",
        status="confirmed_gap",
        reason="",
        fix=Fix(patch=fix, explanation="", model="m") if fix else None,
    )
    findings = [
        Finding(id="gap", kind="gap", test=test, **place),
        Finding(id="probe", kind="probe", probe="p1", **place),
        Finding(id="bare", kind="gap", **place),
    ]
    return Record(id="run", title="", created="", findings=findings, board=Board(probes=[probe]))


def apply(repo, finding, **fields):
    save(record_with(**fields), repo.parent / "run.json")
    arguments = ["apply", str(repo.parent / "run.json"), finding, "--repo", str(repo)]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def contents(repo):
    """Everything in and beside the checkout."""
    paths = (path for path in repo.parent.rglob("*") if path.name != "run.json")
    return {path: path.is_file() and path.read_bytes() for path in paths}


def assert_refused(repo, finding, reason, **fields):
    before = contents(repo)
    result = apply(repo, finding, **fields)
    assert result.exit_code == 2
    assert reason in result.stderr
    assert contents(repo) == before


def test_a_test_is_written_once(repo):
    assert apply(repo / "tests", "gap").stdout == f"Wrote {TEST_PATH}\n"
    assert (repo / TEST_PATH).read_bytes() == TEST.encode()
    (repo / TEST_PATH).write_text(TEST, newline="\r\n")
    assert apply(repo, "gap").stdout == "Already applied; nothing to do.\n"
    assert (repo / "shop.py").read_text() == SOURCE


def test_tests_go_into_their_file_in_any_order_and_once(repo):
    path, old = "tests/test_old.py", "import re\n\n\ndef test_old():\n    assert 1\n"
    codes = [f"import os\ndef test_{name}():\n    assert os\n" for name in "ab"]
    record = record_with()
    for finding, placed in zip(
        record.findings, place(f"{path}::test_old", old, *codes), strict=False
    ):
        finding.probe = None
        finding.test = OfferedTest(
            path=path, id=placed.id, patch=placed.patch(None), code="", pins="new", origin="model"
        )
    results = []
    for first in ("gap", "probe"):
        (repo / path).write_text(old, newline="\r\n")
        assert apply_finding(record, first, repo).extended == [path]
        assert apply_findings(record, ["gap", "probe"], repo).extended == [path]
        assert apply_findings(record, ["gap", "probe"], repo).extended == []
        results.append((repo / path).read_bytes())
    assert results[0] == results[1] and results[0].count(b"def ") == 3
    assert results[0].count(b"\r\n") == results[0].count(b"\n")

    (repo / path).write_text("def test_other():\n    pass\n")
    with pytest.raises(BadInput, match="does not fit"):
        apply_finding(record, "gap", repo)
    record.findings[0].test.patch = FIX
    with pytest.raises(BadInput, match="more than add to"):
        apply_finding(record, "gap", repo)


def test_a_run_is_found_by_its_id_in_the_named_checkout(repo):
    save(record_with(), repo / ".fencewalk/runs/run.json")
    assert CliRunner().invoke(main, ["apply", "run", "gap", "--repo", str(repo)]).exit_code == 0
    assert (repo / TEST_PATH).is_file()


def test_a_fix_keeps_the_users_edits_and_the_files_mode(repo):
    (repo / "shop.py").write_text(f"{SOURCE}mine = 1\n")
    (repo / "shop.py").chmod(0o755)
    assert apply(repo, "probe").stdout == f"Wrote {TEST_PATH}\nFixed shop.py\n"
    assert "Already" in apply(repo, "probe").stdout
    assert (repo / "shop.py").read_text() == f"{FIXED}mine = 1\n"
    assert (repo / "shop.py").stat().st_mode & 0o777 == 0o755


def test_a_fix_that_would_fit_again_is_applied_once(repo):
    (repo / "shop.py").write_text(SOURCE * 2)
    twice = make_patch(
        "shop.py", (SOURCE * 2).encode(), (SOURCE * 2).replace("= 9\n", "= 0\n", 1).encode()
    )
    for _ in range(2):
        apply(repo, "probe", fix=twice)
    assert (repo / "shop.py").read_text().count("step_9 = 0") == 1


def test_a_probe_without_a_fix_says_that_its_test_fails(repo):
    assert "fails until" in apply(repo, "probe", fix=None).stderr
    assert (repo / TEST_PATH).is_file()


def test_other_work_is_never_overwritten(repo):
    assert_refused(repo, "probe", "holds other work", path="tests/test_old.py")


def test_a_fix_that_no_longer_fits_leaves_no_test(repo):
    (repo / "shop.py").write_text(SOURCE.replace("= 3", "= 'mine'"))
    assert_refused(repo, "probe", "does not fit")


def test_a_failed_write_is_undone(repo, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copymode", full_disk)
    assert_refused(repo, "probe", "No space left")


@pytest.mark.parametrize("finding", ["bare", "unknown"])
def test_the_findings_that_can_be_applied_are_named(repo, finding):
    assert_refused(repo, finding, "gap, probe")


def test_the_wrong_folder_is_refused(repo):
    (repo / "shop.py").unlink()
    assert_refused(repo, "gap", "not the change that was reviewed")
    (repo / ".git").rename(repo / "was-git")
    assert_refused(repo, "gap", "not in a git checkout")


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        (".github/workflows/test_a.py", "hidden"),
        ("tests/conftest.py", "no test file"),
        ("sitecustomize.py", "no test file"),
        ("tests/test_a.pth", "no test file"),
        ("venv/test_a.py", "git ignores it"),
        ("linked/test_a.py", "link"),
        ("tests/test_link.py", "link"),
        ("nested/test_a.py", "another repository"),
        ("tests/test_\x1b[2J.py", "no plain path"),
        ("tests/test_old.py/test_a.py", "Cannot write"),
        (f"tests/test_{'a' * 300}.py", "too long"),
    ],
    ids=lambda value: value[:30],
)
def test_a_record_cannot_put_its_test_anywhere(repo, path, reason):
    (repo / "linked").symlink_to(repo.parent)
    (repo / "tests/test_link.py").symlink_to(repo.parent / "outside.py")
    (repo / "nested/.git").mkdir(parents=True)
    assert_refused(repo, "gap", reason, path=path)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("new.py", None, FIXED),
        ("shop.py", SOURCE, None),
        ("tests/test_old.py", SOURCE, FIXED),
        (".gitignore", "venv/\n", "*\n"),
        ("../outside.py", SOURCE, FIXED),
        ("linked/outside.py", SOURCE, FIXED),
        (".git/hooks/pre-commit", None, "true\n"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fix_can_only_edit_source(repo, path, before, after):
    (repo / "linked").symlink_to(repo.parent)
    (repo.parent / "outside.py").write_text(SOURCE)
    patch = make_patch(path, before and before.encode(), after and after.encode())
    assert_refused(repo, "probe", "Nothing was changed", fix=patch)
