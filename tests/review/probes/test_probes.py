import pytest

from fencewalk.record import save
from fencewalk.review.apply import apply_finding
from tests.support.model_server import ModelServer
from tests.support.projects import fencewalk, lean_python, make_repo, review_repo

BEFORE = """
def join(rows, others, key):
    return [a | b for a in rows for b in others if all(a[k] == b[k] for k in key)]
"""
# The index goes by the first column alone, so a composite key multiplies rows.
AFTER = """
def join(rows, others, key):
    index = {}
    for other in others:
        index.setdefault(other[key[0]], []).append(other)
    return [a | b for a in rows for b in index.get(a[key[0]], [])]
"""
CURE = {"path": "tables.py", "old": "[])]", "new": "[]) if all(a[k] == b[k] for k in key)]"}


def case(rows, others, key, count):
    call = f"join({rows}, {others}, {key!r})"
    return f"from tables import join\n\n\ndef test_it():\n    assert len({call}) == {count}\n"


ONE = {"x": 1, "y": 1}
TESTS = {
    "no rows": case([], [ONE], "x", 0),
    "two columns": case([ONE], [ONE, {"x": 1, "y": 2}], "xy", 1),
    "second column differs": case([ONE], [{"x": 1, "y": 2}], "xy", 0),
    "left join": case([ONE], [], "x", 1),
}
BASE = {"tables.py": BEFORE, "test_tables.py": case([ONE], [ONE], "x", 1)}


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as server:
        server.use(monkeypatch)
        server.on("probe", {"behaviour": "", "source": ""})
        server.on("audit", {"assumes_too_much": False, "reason": ""})
        server.on("fix", {"explanation": "", "edits": []})
        yield server


def test_no_model_writes_code_to_run_where_it_could_do_harm(tmp_path, server):
    repo = make_repo(tmp_path, BASE, {"tables.py": AFTER})
    record = review_repo(repo, offline=False, sandbox="copy", skip=("gaps",))
    assert (record.board, record.claim.tests, record.model_calls) == (None, [], [])


def review(tmp_path, server, shapes):
    listed = [{"kind": "composite", "input": shape} for shape in shapes]
    server.on("probe", {"shapes": listed}, containing="List the shapes")
    for shape in TESTS.keys() & shapes:
        server.on("probe", {"behaviour": shape, "source": TESTS[shape]}, containing=f": {shape}\n")
    repo = make_repo(tmp_path, BASE, {"tables.py": AFTER}, "Index the join")
    return repo, review_repo(repo, base="main", skip=("gaps", "claim"))


def test_a_gap_is_confirmed_fixed_verified_and_applied(tmp_path, server):
    server.on("fix", {"explanation": "Compare every column.", "edits": [CURE]})
    repo, record = review(tmp_path, server, ["no rows", "two columns", "second column differs"])

    handled, gap, same_cause = record.board.probes
    assert [handled.status, gap.status, same_cause.status] == ["handled", *["confirmed_gap"] * 2]
    assert (gap.on_base, len(gap.runs)) == ("passed", 4)
    (finding,) = record.findings
    assert (finding.headline, finding.probe, finding.path, finding.line) == (
        True,
        gap.id,
        "tables.py",
        5,
    )
    kinds = {shape.partition(":")[0] for shape in record.board.shapes}
    assert kinds == {"none", "one", "many", "composite", "boundary", "flags"}
    assert len(server.asked("probe")) == 1 + len(record.board.shapes)

    record.board.probes.remove(same_cause)
    handled.source = TESTS["left join"]
    save(record, tmp_path / "run.json")
    done = fencewalk("verify", tmp_path / "run.json", "--python", lean_python(), cwd=repo)
    assert done.returncode == 1, done.stderr
    assert "FAILS  Handled: no rows" in done.stdout
    assert "holds  Confirmed gap: two columns\nholds  Its fix turns it green" in done.stdout

    apply_finding(record, finding.id, repo)
    assert CURE["new"] in (repo / "tables.py").read_text()


def test_a_fix_that_edits_tests_or_breaks_one_is_not_offered(tmp_path, server):
    cheat = {"path": "test_tables.py", "old": "== 1", "new": "== 0"}
    careless = {"path": "tables.py", "old": "in others", "new": "in []"}
    server.on("fix", *({"explanation": "", "edits": [edit]} for edit in (cheat, careless)))
    _, record = review(tmp_path, server, ["second column differs"])
    assert record.board.probes[0].fix is None
    assert "only the project's source files" in server.asked("fix")[1].prompt
    assert "It breaks `test_tables.py::test_it`" in record.headlines[0].caveat


def test_a_broken_probe_is_asked_again_and_a_flag_leaves_the_result(tmp_path, server):
    broken = {"behaviour": "Typo", "source": TESTS["left join"].replace("len(", "size(")}
    mended = {"behaviour": "Unmatched rows stay", "source": TESTS["left join"]}
    server.on("probe", broken, mended, containing=": no match\n")
    server.on("audit", {"assumes_too_much": True, "reason": "It is an inner join."})
    _, record = review(tmp_path, server, ["no match"])
    first, second = record.board.probes
    assert (first.status, second.status, second.on_base) == (
        "broken_test",
        "confirmed_gap",
        "failed",
    )
    assert second.flag == "It is an inner join."
    assert [finding.headline for finding in record.findings] == [False]
