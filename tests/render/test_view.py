"""Each finding's words, and that every renderer takes them from the view."""

import html
import re
import subprocess

import pytest
from click.testing import CliRunner

from fencewalk.cli import main
from fencewalk.cli.records import FORMATS
from fencewalk.cli.summary import print_summary
from fencewalk.record import save
from fencewalk.record.differences import Compared
from fencewalk.record.gaps import Diagnosis, Dismissal
from fencewalk.record.migrations import new_file_patch
from fencewalk.record.runs import TestResult
from fencewalk.render.exports import sarif
from fencewalk.render.markdown import report
from fencewalk.render.view import View
from fencewalk.site import write_page
from tests.support import records
from tests.support.records import added_test


@pytest.fixture
def everywhere(capsys, tmp_path):
    """The text of the terminal's summary, the Markdown and the page."""

    def render(record):
        print_summary(View(record))
        page = html.unescape(re.sub("<[^>]+>", "", write_page(record, tmp_path).read_text()))
        return [capsys.readouterr().out, report(View(record)), page]

    return render


def test_an_undone_edit_that_no_input_showed_does_not_lead_and_has_a_next_step(capsys):
    record = records.undone_record()
    assert "can be undone" in View(record).answer.text
    record.findings[0].diagnosis = Diagnosis(kind="never_escaped", inputs=9, text="It ran 9 times.")

    print_summary(View(record))

    printed = capsys.readouterr().out
    assert "can be undone" not in View(record).answer.text
    assert "No test was found. It ran 9 times." in printed
    assert "fencewalk check undone gap-1" in printed


def test_findings_that_are_no_headlines_fill_up_with_their_lines_and_caveats(everywhere):
    record = records.undone_record()
    assert [finding.id for finding in View(record).leading] == ["gap-1", "gap-2", "gap-3"]
    for text in everywhere(record):
        assert View(record).answer.text in text
        assert "This change can be undone and every test still passes, and its new test" in text
        assert re.search(r"if express:\n[^\w\n]+fee = fee \+ 10\n.*No test|No test runs lines.*"
                         r"if express:\n +fee = fee \+ 10", text, re.DOTALL)  # fmt: skip
        assert "A test that can't run here might catch it." in text
        assert "Not confirmed in a fresh process." in text
        assert "1 harmless finding" in text
        assert "lines 1–3, 5: No mistake fits here." in text


def test_a_suspect_leads_the_gaps_and_asks_whether_it_was_meant(everywhere):
    record = records.difference_record()
    gap = records.add_gap(record, record.mutants[3], headline=True)
    record.findings.reverse()
    for text in everywhere(record):
        text = " ".join(text.split())
        assert text.index("A call that worked now crashes. Was this meant?") < text.index(
            "no test notices"
        )
        assert "assert shipping(None) == 5" in text and "until the code is mended" in text
        assert "unintended, 3 of 3" in text and "A test that the change adds expects it." in text
        assert "callers will see it" in text and "assert 0 == 5" in text
        assert "Ran 120 inputs to 1 of 2 changed functions" in text
    first, second = sarif(View(record))["runs"][0]["results"]
    assert (first["ruleId"], first["level"], second["ruleId"]) == (
        "difference",
        "warning",
        gap.kind,
    )
    assert "Was this meant?" in first["message"]["text"]


@pytest.mark.parametrize(
    ("compared", "words"),
    [
        (Compared(inputs=9, functions=["f"]), "was found, in 9 inputs to 1 changed function."),
        (Compared(left_out=["f"], reason="No test runs it."), "Could not compare behaviour"),
        (Compared(), "No changed function was there"),
    ],
)
def test_nothing_differs_never_reads_like_could_not_look(everywhere, compared, words):
    for text in everywhere(records.quiet_record(compared=compared)):
        assert words in text and ("No difference" in text) == bool(compared.inputs)


@pytest.mark.parametrize(
    "edit",
    [
        {"earlier": "error"},
        {"message": ""},
        {"message": "Its base version fails on the change: 'Cart' has no attribute '_rows'"},
    ],
)
def test_a_rewritten_test_that_says_nothing_of_callers_is_no_difference(edit):
    record = records.difference_record()
    record.claim.existing_tests[0] = record.claim.existing_tests[0].model_copy(update=edit)
    assert View(record).differences.rewritten == []


def test_what_the_change_dismisses_itself_is_listed_in_the_open(everywhere):
    record = records.gap_record()
    for finding in record.findings:
        finding.harmless = "This change dismisses it itself."
        finding.dismissal = Dismissal(reason="Trust me", with_change=True)
    for text in everywhere(record):
        assert "Dismissed by this change itself" in text and "Its reason: Trust me" in text
        assert "2 dismissed findings" in text and "harmless finding" not in text
    results = sarif(View(record))["runs"][0]["results"]
    assert [one["suppressions"][0]["justification"] for one in results] == ["Trust me"] * 2


def test_failing_tests_are_named_with_the_cause_and_the_way_out(everywhere):
    for text in everywhere(records.red_record()):
        assert text.index("passed before the change") < text.index("test_live_rates")
        assert "--allow-network" in text


@pytest.mark.parametrize(
    ("tests", "label"),
    [
        ([], "No checkable claim"),
        ([added_test("passed")], "No checkable claim"),
        ([added_test(None)], "No checkable claim"),
        (
            [added_test("failed", "test_a[1]"), added_test("passed", "test_a[2]")],
            "The change's new test fails before it and passes after it",
        ),
        (
            [added_test("raised"), added_test("error", "test_b"), added_test("passed", "test_c")],
            "2 of the change's 3 new tests fail before it and pass after it",
        ),
    ],
)
def test_new_tests_that_fail_before_stand_in_for_a_claim(everywhere, tests, label):
    record = records.claim_record("no_checkable_claim")
    record.claim.existing_tests = tests
    for text in everywhere(record):
        assert label in text
        assert ("No checkable claim" in text) == (label == "No checkable claim")


@pytest.mark.parametrize("before", ["failed", None])
def test_a_new_test_passes_without_the_change_only_if_all_were_seen_to(before):
    record = records.undone_record()
    record.claim.existing_tests.append(added_test(before, "test_b"))
    view = View(record)
    assert "without it" not in view.answer.text + view.describe(record.findings[0]).summary


@pytest.mark.parametrize(
    ("on_base", "words"),
    [("passed", "brought this in"), ("failed", "before the change too"), ("broken", "new code")],
)
def test_a_probe_says_what_it_did_on_the_base(on_base, words):
    record = records.board_record()
    record.board.probes[1].on_base = on_base
    assert words in View(record).describe(record.findings[0]).caveat


def test_an_older_records_probe_that_only_crashed_on_the_base_needs_the_new_code(everywhere):
    record = records.board_record()
    record.findings[0].caveat = "It fails before the change too."
    record.board.probes[1].runs.append(records.add_run(record, "probe", "failed", tree="base"))
    record.runs[-1].tests = [TestResult(id="t.py::a", outcome="raised", exception="TypeError")]
    for text in everywhere(record):
        assert "It needs the new code" in text
        assert "fails before the change too" not in text


def test_probes_with_one_cause_are_one_case():
    record = records.board_record()
    assert not View(record).probe_causes
    record.board.probes[0].status = "confirmed_gap"
    view = View(record)
    assert view.answer.text == "This change gets 1 case wrong."
    assert view.probe_causes == "The 2 probes that fail have 1 cause, so they count as 1 case."


@pytest.mark.parametrize("path", ["a b/t.py", 'q"\\é.py'])
@pytest.mark.parametrize("source", ["a\n\nb\n", "no end"])
def test_git_takes_the_patch_of_an_offered_test(tmp_path, path, source):
    record = records.gap_record()
    record.findings[0].test.patch = new_file_patch(path, source)
    patch = re.search(r"(?s)```diff\n(diff --git.*?)```", report(View(record)))[1]
    subprocess.run(["git", "apply"], cwd=tmp_path, input=patch.encode(), check=True)
    assert (tmp_path / path).read_text() == source


@pytest.mark.parametrize("kind", FORMATS)
def test_an_export_replaces_only_an_export(tmp_path, kind):
    run, notes = tmp_path / "run.json", tmp_path / "notes.md"
    save(records.gap_record(), run)
    notes.write_text("### Notes on fencewalk: keep\n")

    def export(out):
        command = ["export", str(run), "--format", kind, "--out", str(out)]
        return CliRunner().invoke(main, command).exit_code

    before = run.read_bytes(), notes.read_bytes()
    assert [export(tmp_path / "out"), export(tmp_path / "out")] == [0, 0]
    assert [export(run), export(notes), export(tmp_path)] == [2, 2, 2]
    assert (run.read_bytes(), notes.read_bytes()) == before
