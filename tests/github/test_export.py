import json

import pytest
from jsonschema import Draft4Validator, Draft7Validator

from fencewalk.record.inputs import Note
from tests.github.schemas import published
from tests.support import records

SARIF = "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
STRYKER = "mutation-testing-report-schema/dist/src/mutation-testing-report-schema.json"


@pytest.mark.parametrize("record", records.every_record(), ids=lambda record: record.id)
def test_exports_follow_their_schemas(run, record):
    sarif = json.loads(run("export", record, "--format", "sarif"))
    Draft4Validator(published(SARIF)).validate(sarif)
    [analysis] = sarif["runs"]
    assert len(analysis["results"]) == sum(not one.harmless for one in record.findings)
    assert analysis["invocations"][0]["executionSuccessful"] == (record.status != "failed")
    report = json.loads(run("export", record, "--format", "stryker"))
    Draft7Validator(published(STRYKER)).validate(report)
    assert sum(len(file["mutants"]) for file in report["files"].values()) == len(record.mutants)


def test_a_sarif_note_names_its_file(run):
    record = records.gap_record()
    record.not_checked = [Note(topic="file", text="Only moved.", path="a.py")]
    [invocation] = json.loads(run("export", record, "--format", "sarif"))["runs"][0]["invocations"]
    assert invocation["toolExecutionNotifications"][-1]["message"]["text"] == "a.py: Only moved."


def test_a_sarif_message_doubles_its_braces(run):
    record = records.gap_record()
    record.findings[0].summary = "It gives {0: {}}."
    result, _ = json.loads(run("export", record, "--format", "sarif"))["runs"][0]["results"]
    assert "{{0: {{}}}}" in result["message"]["text"]


# The hashes are those that GitHub's upload action gives.
@pytest.mark.parametrize(
    ("source", "line", "fingerprint"),
    [
        ("a\nb\nc\nd", 2, "54703d4cd895b18:1"),
        ("moved\r\n\r\ndown\r\n\tb \r\nc\r\nd", 4, "54703d4cd895b18:1"),
        ("a\n", 60, None),
        (None, 2, None),
    ],
)
def test_a_sarif_result_has_githubs_own_fingerprint_or_none(run, source, line, fingerprint):
    record = records.gap_record()
    file, finding = record.change.files[0], record.findings[0]
    file.path, file.head_text = "a b/é.py", source
    finding.path, finding.line, finding.end_line = file.path, line, line
    result, _ = json.loads(run("export", record, "--format", "sarif"))["runs"][0]["results"]
    assert result["partialFingerprints"].get("primaryLocationLineHash") == fingerprint
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b/%C3%A9.py"},
        "region": {"startLine": line, "endLine": line},
    }


def test_a_stryker_replacement_at_its_location_gives_the_mutant(run):
    record = records.gap_record()
    record.mutants[0].before, record.mutants[0].after = "a = '😀' > b\n", "a = '😀' >= b\n"
    report = json.loads(run("export", record, "--format", "stryker"))
    tests = {test["id"] for file in report["testFiles"].values() for test in file["tests"]}
    for mutant, entry in zip(record.mutants, report["files"][records.PATH]["mutants"], strict=True):
        start, end = entry["location"]["start"], entry["location"]["end"]
        assert start["line"] == end["line"] == mutant.line and start["column"] < end["column"]
        units = mutant.before.encode("utf-16-le")
        left, right = units[: 2 * start["column"] - 2], units[2 * end["column"] - 2 :]
        edited = left + entry["replacement"].encode("utf-16-le") + right
        assert edited.decode("utf-16-le") == mutant.after
        assert set(entry["killedBy"]) <= tests
        assert entry["status"] == {"caught": "Killed", "missed": "Survived"}[mutant.status]


def test_markdown_says_what_was_found_and_what_was_not_checked(run):
    text = run("export", records.gap_record(), "--format", "markdown")
    for part in ("2 gaps", "`shipping(50)` returns `0`", "fails on the mutant", "`README.md`"):
        assert part in text
    assert "could not be reviewed" in run("export", records.failed_record())


def test_out_names_a_file_or_for_the_page_a_folder(run, tmp_path):
    record = records.gap_record()
    run("export", record, "--out", tmp_path / "review.md")
    assert (tmp_path / "review.md").read_text() == run("export", record)
    run("export", record, "--format", "html", "--out", tmp_path / "page")
    assert record.title in (tmp_path / "page/index.html").read_text()
    assert "--out" in run("export", record, "--format", "html", status=2)
    assert "Cannot write" in run("export", record, "--out", tmp_path / "review.md/x", status=2)


def test_the_page_replaces_an_earlier_export_and_nothing_else(run, tmp_path):
    page = ("export", records.gap_record(), "--format", "html", "--out", tmp_path / "page")
    (tmp_path / "page").mkdir()
    (tmp_path / "page/index.html").write_text("mine")
    assert "index.html is in the way" in run(*page, status=2)
    assert (tmp_path / "page/index.html").read_text() == "mine"
    (tmp_path / "page/index.html").unlink()
    run(*page)
    run(*page)


def test_a_stryker_report_needs_the_source(run):
    record = records.gap_record()
    record.change.files[0].head_text = None
    assert "lacks the text" in run("export", record, "--format", "stryker", status=2)
