import subprocess

import pytest

from fencewalk.record.inputs import FileInfo
from fencewalk.site.diff import file_diffs
from tests.support.pages import Page
from tests.support.records import bare_record, gap_record

LINES = [f"line {number}\n".encode() for number in range(1, 21)]


def diff_from_git(folder, name, before, after):
    def git(*arguments):
        return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)

    git("init")
    (folder / name).write_bytes(before)
    git("add", ".")
    (folder / name).write_bytes(after)
    record = bare_record()
    record.change.diff = git("diff", "--binary").stdout.decode()
    record.change.files = [FileInfo(path=name, status="modified", role="source")]
    (diff,) = file_diffs(record, 100)
    return [(row.sign, row.number, Page(str(row.code)).text) for row in diff.rows]


@pytest.mark.parametrize("name", ["a.py", "with space.py", "é.py", 'quo"te\\.py'])
def test_a_file_is_found_whatever_its_name(tmp_path, name):
    assert diff_from_git(tmp_path, name, b"a\n", b"b\n") == [("-", None, "a"), ("+", 1, "b")]


def test_lines_are_numbered_as_on_the_head(tmp_path):
    after = [b"new\n", *LINES[:-1], b"last"]
    rows = diff_from_git(tmp_path, "a.py", b"".join(LINES), b"".join(after))
    assert [row for row in rows if row[0] != " "] == [
        ("+", 1, "new"),
        ("@", None, ""),
        ("-", None, "line 20"),
        ("+", 21, "last"),
    ]


def test_odd_lines_stay_one_row_each(tmp_path):
    after = b"++ b/other.py\r\n\x0c\r\n@@ -1 +1 @@\r\nx\rdiff --git a b\r\n"
    rows = diff_from_git(tmp_path, "a.py", b"-- a/other.py\r\n", after)
    assert [code for *_, code in rows] == [
        "-- a/other.py",
        "++ b/other.py",
        "\\x0c",
        "@@ -1 +1 @@",
        "x\\rdiff --git a b",
    ]


def test_a_binary_file_has_no_rows(tmp_path):
    assert diff_from_git(tmp_path, "a.bin", b"\0a", b"\0b") == []


def test_a_line_leads_with_its_worst_mutant_and_rows_past_the_limit_are_counted():
    (diff,) = file_diffs(gap_record(), 5)
    marks = {row.number: row.mutants[0].status for row in diff.rows if row.mutants}
    assert (marks, diff.rows_left_out) == ({6: "missed", 7: "caught"}, 3)
