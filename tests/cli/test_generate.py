import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from fencewalk.cli import main
from fencewalk.record import save
from tests.support.records import board_record, failed_record, gap_record, save_all

RUNS, SITE = Path("recorded_runs"), Path("public")


def generate(*arguments):
    return CliRunner().invoke(main, ["generate", *arguments], catch_exceptions=False)


def contents(folder=SITE):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def published(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_all([gap_record(), board_record()], RUNS)
    assert generate().exit_code == 0
    return contents()


def test_another_process_makes_the_same_bytes():
    environment = {**os.environ, "PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo", "LC_ALL": "C"}
    command = [sys.executable, "-m", "fencewalk", "generate", "--check"]
    checked = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout) == (0, "public is up to date.\n")


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda: save(gap_record(title="New"), RUNS / "gap.json"), "runs/gap/review.html"),
        (lambda: (RUNS / "board.json").unlink(), "runs/board/review.html"),
        (lambda: (SITE / "assets/site.js").unlink(), "assets/site.js"),
        (lambda: (SITE / "index.html").write_text("edited"), "index.html"),
    ],
)
def test_check_names_what_is_stale_and_generate_mends_it(spoil, named):
    spoil()
    before = contents()
    checked = generate("--check")
    assert (checked.exit_code, contents()) == (1, before)
    assert named in checked.stderr
    assert (generate().exit_code, generate("--check").exit_code) == (0, 0)


def test_check_fails_on_a_site_that_is_not_there():
    assert generate("--check", "--out", "nowhere").exit_code == 1
    assert not Path("nowhere").exists()


@pytest.mark.parametrize(
    "text",
    [
        "",
        '{"schema_version": 1, "id": "cut',
        '{"schema_version": 999}',
        '{"schema_version": 1, "id": "../up", "title": "", "created": ""}',
        failed_record(id="GAP").model_dump_json(),
        gap_record(id="twice", findings=gap_record().findings * 2).model_dump_json(),
    ],
    ids=["empty", "cut", "newer", "unsafe id", "same id", "same finding"],
)
def test_a_bad_record_is_named_and_the_old_site_stays_whole(published, text):
    save(gap_record(title="New"), RUNS / "gap.json")
    (RUNS / "zzz.json").write_text(text)
    result = generate()
    assert (result.exit_code, contents()) == (2, published)
    assert "zzz.json" in result.stderr


@pytest.mark.parametrize("folder", ["missing", "public/assets", "recorded_runs/gap.json"])
def test_no_records_is_an_error_and_not_an_empty_site(published, folder):
    result = generate(folder)
    assert (result.exit_code, contents()) == (2, published)
    assert folder in result.stderr


def test_a_folder_that_it_did_not_make_is_refused():
    before = contents(RUNS)
    result = generate("--out", str(RUNS))
    assert (result.exit_code, contents(RUNS)) == (2, before)
    assert "did not make it" in result.stderr


def test_records_kept_inside_the_site_are_not_destroyed():
    save_all([gap_record()], SITE / "runs")
    assert generate("public/runs").exit_code == 2
    assert (SITE / "runs/gap.json").exists()


def test_files_that_the_user_added_are_kept():
    (SITE / "CNAME").write_text("example.invalid")
    assert (generate().exit_code, generate("--check").exit_code) == (0, 0)
    assert (SITE / "CNAME").read_text() == "example.invalid"


def test_a_folder_that_cannot_be_made_is_explained():
    result = generate("--out", "recorded_runs/gap.json/site")
    assert result.exit_code == 2
    assert "Cannot write the pages" in result.stderr
