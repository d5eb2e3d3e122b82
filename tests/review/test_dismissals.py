import random
import tomllib
from types import SimpleNamespace

import pytest

from fencewalk.errors import BadInput
from fencewalk.review.dismissals import FILE, dismiss, enter_dismissals, mark_dismissed, reason_in
from tests.support.fares import FARES, review_and_keep, reviewed_fares
from tests.support.projects import commit, git, write_files

WRAPPED = FARES.replace("    if age >= 65:", "    if (\n        age >= 65\n        and age\n    ):")


def test_a_dismissal_is_the_changes_own_until_the_base_has_it(tmp_path):
    repo, record = reviewed_fares(tmp_path)
    assert dismiss(repo, record, record.headlines[0], "Nobody is 65.")
    assert not dismiss(repo, record, record.headlines[0], "Again.")
    written = (repo / FILE).read_bytes()

    commit(repo, {"fares.py": "import os\n\n\n" + FARES})
    again = review_and_keep(repo)
    assert again.headlines == []
    [finding] = again.findings
    assert (finding.dismissal.reason, finding.dismissal.with_change) == ("Nobody is 65.", True)
    enter_dismissals(as_change({FILE: written}), again)
    assert FILE not in str(again.not_checked)

    change = as_change({FILE: written, "fares.py": FARES.encode()}, {FILE: written})
    assert not dismissal_of(change, record).with_change


def test_a_finding_that_spans_files_stays_dismissed_wherever_it_is_shown(tmp_path):
    repo, record = reviewed_fares(tmp_path)
    finding = record.findings[0]
    other = record.mutant(finding.mutant).model_copy(update={"id": "m-1", "path": "other.py"})
    record.mutants.append(other)
    finding.mutants.append(other.id)
    assert dismiss(repo, record, finding, "Nobody is 65.")
    files = {FILE: (repo / FILE).read_bytes(), "fares.py": FARES.encode()}

    finding.path, other.line, other.end_line = "other.py", 1, 1

    assert dismissal_of(as_change(files), record).reason == "Nobody is 65."


def as_change(head, base=None):
    files = [SimpleNamespace(path=path) for path in head]
    return SimpleNamespace(read=head.get, read_base=(base or {}).get, files=files)


def dismissal_of(change, record):
    finding = record.findings[0].model_copy()
    mark_dismissed(change, finding, [record.mutant(one) for one in finding.mutants])
    return finding.dismissal


def test_it_lapses_when_any_line_of_the_statement_changes(tmp_path):
    repo, _ = reviewed_fares(tmp_path)
    commit(repo, {"fares.py": WRAPPED})
    record = review_and_keep(repo)
    record.findings = [one for one in record.findings if one.line <= 7][:1]
    dismiss(repo, record, record.findings[0], "Fine.")

    def with_code(code):
        return as_change({FILE: (repo / FILE).read_bytes(), "fares.py": code.encode()})

    assert dismissal_of(with_code(WRAPPED.replace("return 5", "return 4")), record)
    edited = with_code(WRAPPED.replace("and age", "and age < 99"))
    assert not dismissal_of(edited, record)
    enter_dismissals(edited, record)
    assert "has lapsed" in record.not_checked[-1].text


def test_it_covers_only_the_mistakes_that_were_seen(tmp_path):
    repo, record = reviewed_fares(tmp_path)
    dismiss(repo, record, record.findings[0], "Fine.")
    record.findings[0].mutants = [one.id for one in record.mutants if one.line == 6]
    assert not reason_in(repo, record, record.findings[0])


def test_any_reason_is_kept_as_text_beside_what_the_file_holds(tmp_path):
    repo, record = reviewed_fares(tmp_path)
    dice = random.Random(0)
    pieces = ['"', "'", "\\", "\n[[dismissed]]\n", "#", "é", "😀", "\x1b", "\x7f", "\ud800", "a"]
    for _ in range(30):
        (repo / FILE).write_bytes("\ufeff# Ours.\r\n".encode())
        dismiss(repo, record, record.findings[0], "x" + "".join(dice.choices(pieces, k=6)))
        text = (repo / FILE).read_bytes().decode()
        assert text.startswith("# Ours.\r\n") and len(tomllib.loads(text)["dismissed"]) == 1
        assert reason_in(repo, record, record.findings[0]).isprintable()


@pytest.mark.parametrize(
    ("files", "kind", "reason", "words"),
    [
        ({}, "regression", "Fine.", "red test"),
        ({}, "failing", "Fine.", "red test"),
        ({}, "gap", " \n", "Give a --reason"),
        ({}, "gap", "x" * 601, "at most 600"),
        ({"fares.py": FARES.replace("65", "66")}, "gap", "Fine.", "lapse at once"),
        ({FILE: "<<<<<<< ours\n"}, "gap", "Fine.", "is not TOML"),
        ({FILE: "[[dismissed]]\nfinding = 1\n"}, "gap", "Fine.", "`finding`"),
    ],
)
def test_what_is_refused_changes_nothing(tmp_path, files, kind, reason, words):
    repo, record = reviewed_fares(tmp_path)
    commit(repo, files)
    record.findings[0].kind = kind
    with pytest.raises(BadInput, match=words):
        dismiss(repo, record, record.findings[0], reason)
    assert git(repo, "status", "--short") == ""


def test_no_file_quiets_a_red_test_and_a_broken_one_quiets_nothing(tmp_path):
    repo, record = reviewed_fares(tmp_path)
    dismiss(repo, record, record.findings[0], "Fine.")
    written = (repo / FILE).read_bytes()
    broken = as_change({FILE: written + b"=======\n", "fares.py": FARES.encode()})
    assert not dismissal_of(broken, record)
    enter_dismissals(broken, record)
    assert record.not_checked[-1].text.startswith("Nothing was dismissed.")

    record.findings[0].kind = "regression"
    assert not dismissal_of(as_change({FILE: written, "fares.py": FARES.encode()}), record)


def test_it_does_not_write_through_a_link(tmp_path):
    repo, record = reviewed_fares(tmp_path)
    write_files(tmp_path, {"other.toml": ""})
    (repo / FILE).symlink_to(tmp_path / "other.toml")
    with pytest.raises(BadInput, match="is a link"):
        dismiss(repo, record, record.findings[0], "Fine.")
