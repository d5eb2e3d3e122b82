"""Whole reviews: the three lenses on a JavaScript project, and two languages in one change."""

import pytest

from benchmarks import command_oracle
from tests.support.javascript import link_packages, project_files
from tests.support.model_server import ModelServer
from tests.support.projects import make_repo, review_repo

START = "const assert = require('node:assert');\nconst { isAdult } = require('../src/age.js');\n"
BASE = {
    "src/age.js": "exports.isAdult = (age) => {\n  const limit = 18;\n  let adult = age > limit;\n"
    "  return adult;\n};\n",
    "test/age.test.js": START
    + "test('ages', () => assert.deepStrictEqual([5, 30].map(isAdult), [false, true]));",
}


def check(name, age, expected):
    return START + f"test('{name}', () => assert.strictEqual(isAdult({age}), {expected}));\n"


def review_ages(tmp_path, monkeypatch, runner, *skip):
    head = {"src/age.js": BASE["src/age.js"].replace("age > limit", "age >= limit")}
    repo = link_packages(make_repo(tmp_path, project_files(runner) | BASE, head))
    claim = tmp_path / "eighteen.test.js"
    claim.write_text(check("eighteen", 18, "true"))
    cure = {"path": "src/age.js", "old": "age >= limit", "new": "age >= limit && age < 200"}

    def probe(request):
        wanted = "an impossible age" in request.prompt
        source = check("impossible", 999, "false") if wanted else ""
        return {"behaviour": "An impossible age is refused.", "source": source}

    with ModelServer() as server:
        server.use(monkeypatch)
        server.on("propose", {"mistakes": []})
        server.on("triage", {"label": "behaviour", "explanation": "Eighteen is not tried."})
        server.on("write", {"plan": "Try 18.", "source": check("boundary", 18, "true")})
        shapes = {"shapes": [{"kind": "boundary", "input": "an impossible age"}]}
        server.on("probe", shapes, probe)
        server.on("audit", {"assumes_too_much": False, "reason": "Fair."})
        server.on("fix", {"explanation": "Bound it.", "edits": [cure]})
        return repo, review_repo(repo, claim_test=claim, skip=("witness", *skip))


# Probes ask no more of a runner than the claim does, and the search's test has jest's gaps.
@pytest.mark.parametrize(
    ("runner", "skip"),
    [("node", ()), ("mocha", ("probes",)), ("jest", ("gaps", "probes"))],
    ids=["node", "mocha", "jest"],
)
def test_the_three_lenses(tmp_path, monkeypatch, runner, skip):
    repo, record = review_ages(tmp_path, monkeypatch, runner, *skip)

    assert (record.claim.verdict, record.claim.basis) == ("proven", "claim_test")
    if "gaps" not in skip:
        (gap,) = [finding for finding in record.findings if finding.kind == "undone"]
        assert gap.headline and gap.test.path.endswith(".test.js") and gap.test.pins == "new"
    if "probes" not in skip:
        (found,) = record.board.probes
        assert found.status == "confirmed_gap" and "age < 200" in found.fix.patch
    if runner == "node":
        check_that_the_oracle_sees_a_wrong_status(record, repo)


def check_that_the_oracle_sees_a_wrong_status(record, repo):
    saved = record.model_dump(mode="json")
    next(one for one in saved["mutants"] if one["status"] == "missed")["status"] = "timeout"
    (wrong,) = command_oracle.check(saved, repo, "npm test", sample=1).disagreements
    assert "the record says timeout, the command passes" in wrong


@pytest.mark.usefixtures("short_search")
def test_a_change_in_three_languages_gets_one_review(tmp_path):
    base = {
        "web/package.json": project_files("vitest")["package.json"],
        "web/a.test.ts": "import { limit } from './limit';\ntest('t', () => { limit(); });",
        "web/limit.ts": "export function limit(): number {\n  return 1 + 2;\n}\n",
        "test_limit.py": "from limit import LIMIT\ndef test_limit():\n    assert LIMIT == 3\n",
        ".gitignore": "node_modules\n",
    }
    head = {
        "web/limit.ts": "export function limit(): number {\n  return 3;\n}\n",
        "limit.py": "LIMIT = 3\n",
        "limit.go": "package limit\n",
    }
    repo = make_repo(tmp_path, base, head)
    link_packages(repo / "web")
    record = review_repo(repo, offline=True, skip=("claim",))

    assert {(one.language, one.status) for one in record.mutants} == {
        ("python", "caught"),
        ("javascript", "missed"),
    }
    (finding,) = record.findings
    assert (finding.path, finding.headline, finding.test.path) == (
        "web/limit.ts",
        True,
        "web/a.test.ts",
    )
    assert record.compared.functions == ["limit"] and record.compared.inputs
    assert "limit.go" in [note.path for note in record.not_checked]


SHIPPING = """exports.shipping = (total, { express = false } = {}) => {
  if (total >= 50) return 0
  return express ? 12 : 5
}
exports.label = (names) => names.join(', ')
"""
SHIPPING_TESTS = """const { label, shipping } = require('./shipping')

describe('shipping', () => {
  it.each([[10, 5], [80, 0]])('costs for %d', (total, cost) => {
    expect(shipping(total)).toBe(cost)
  })

  it('has a label', () => {
    expect(label(['a', 'b'])).toBe('a, b')
  })
})
"""


@pytest.mark.usefixtures("short_search")
def test_with_no_model_the_search_writes_the_test_and_finds_the_break(tmp_path):
    before = SHIPPING.replace("  if (total >= 50) return 0\n", "")
    base = project_files("jest") | {"shipping.js": before, "shipping.test.js": SHIPPING_TESTS}
    after = SHIPPING.replace("names.join(', ')", "names.reduce((all, one) => `${all}, ${one}`)")
    repo = link_packages(make_repo(tmp_path, base, {"shipping.js": after}))
    record = review_repo(repo, offline=True, skip=("claim",))

    tests = {finding.kind: finding.test for finding in record.findings}
    assert "+    expect(shipping(50)).toBe(0)\n" in tests["gap"].patch
    assert "expect(label([])).toBe('')" in tests["difference"].patch
    assert tests["gap"].path == tests["difference"].path == "shipping.test.js"
