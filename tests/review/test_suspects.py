"""A difference from its test to its fix: the gate, a model's votes, `verify` and `apply`."""

import subprocess

import pytest

from fencewalk.record.differences import Difference
from fencewalk.record.gaps import Finding
from fencewalk.review.apply import apply_finding
from fencewalk.review.offer import DifferenceDraft, judge_differences
from fencewalk.review.options import Options
from fencewalk.review.pipeline import open_baselines
from fencewalk.review.suspects import fix_suspects, judge_suspects
from fencewalk.review.verify import verify
from tests.support.model_server import ModelServer
from tests.support.projects import lean_python, make_repo

TESTS = "from rows import last\n\n\ndef test_last():\n    assert last([1, 2]) == [2]\n"
BASE = {"rows.py": "def last(rows):\n    return rows[-1:]\n", "test_rows.py": TESTS}
HEAD = {"rows.py": "def last(rows):\n    return [rows[-1]]\n"}


def fix(new):
    return {
        "explanation": "Slice.",
        "edits": [{"path": "rows.py", "old": "[rows[-1]]", "new": new}],
    }


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as server:
        server.use(monkeypatch)
        yield server


def test_a_suspect_is_judged_fixed_verified_and_applied(tmp_path, server):
    repo = make_repo(tmp_path, BASE, HEAD, "Tidy up, with no change of behaviour")
    options = Options(repo=repo, base="main", python=lean_python())
    calls = {
        "last([])": ["unintended"],
        "last('')": ["intended"],
        "last(())": ["intended", "unclear"],
    }
    for call, labels in calls.items():
        votes = [{"explanation": "So.", "label": label} for label in labels]
        server.on("intent", *votes, containing=f"\n{call}\n")
    server.on("fix", fix("[]"), fix("rows[-1:]"))
    with open_baselines(options) as review:
        code = "def test_no_rows():\n    assert last([]) == []\n"
        draft = DifferenceDraft(code, "test_rows.py::test_last")
        [decision] = judge_differences(review.bench, review.suites[0], [draft])
        place = {"kind": "difference", "path": "rows.py", "line": 2, "end_line": 2, "summary": ""}
        rows = [Difference(call=call, before="is empty", after="raises") for call in calls]
        record = review.record
        record.findings = [
            Finding(id=f"d{n}", difference=row, **place) for n, row in enumerate(rows)
        ]
        suspect = record.findings[0]
        suspect.test = decision.test
        judge_suspects(review, record.findings)
        fix_suspects(review, record.findings)

    assert [row.judgement.verdict for row in rows] == ["unintended", "intended", "split"]
    assert [bool(finding.harmless) for finding in record.findings] == [False, True, False]
    assert "no change of behaviour" in server.asked("intent")[0].prompt
    assert "It breaks `test_rows.py::test_last`" in server.asked("fix")[1].prompt
    assert [check.objection for check in verify(record, options)] == [None, None]

    def tests_pass():
        return not subprocess.run([lean_python(), "-B", "-m", "pytest", "-q"], cwd=repo).returncode

    mended, suspect.fix = suspect.fix, None
    assert "fails now" in apply_finding(record, "d0", repo).warning and not tests_pass()
    assert (repo / "test_rows.py").read_text() == f"{TESTS}\n\n{code}"
    suspect.fix = mended
    assert apply_finding(record, "d0", repo).edited == ["rows.py"] and tests_pass()
