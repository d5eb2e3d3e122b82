"""Made-up records of every shape, for tests of whatever reads one. Keywords replace fields."""

import difflib

from fencewalk.record import Record, save
from fencewalk.record.claim import Claim, ClaimTest, DocumentationSearch, ExistingTest
from fencewalk.record.differences import Compared, Difference, IntentVote, Judgement
from fencewalk.record.gaps import (
    Diagnosis,
    Finding,
    GridCell,
    MutantInfo,
    OfferedTest,
    Triage,
    Vote,
    Witness,
)
from fencewalk.record.inputs import ChangeInfo, FileInfo, ModelCall, Note, Setup, SuiteInfo
from fencewalk.record.migrations import new_file_patch
from fencewalk.record.probes import Board, Fix, Probe
from fencewalk.record.red import FailingTest, Red
from fencewalk.record.runs import RunInfo, TestResult

MODEL = "sample/model-1"
PATH = "shop/shipping.py"
BASE = '''\
"""What it costs to send an order."""


def shipping(total, express=False):
    fee = 5
    return fee
'''
HEAD = '''\
"""What it costs to send an order."""


def shipping(total, express=False):
    fee = 5
    if total >= 50:
        fee = 0
    if express:
        fee = fee + 10
    return fee
'''
TEST = """\
from shop.shipping import shipping


def test_an_order_of_exactly_50_ships_free():
    assert shipping(50) == 0
"""
TEST_ID = "tests/test_shipping.py::test_large_orders_ship_free"
# line, old text, new text, status
EDITS = [
    (6, "total >= 50", "not total >= 50", "caught"),
    (6, ">=", "<", "caught"),
    (6, "total >= 50", "True", "caught"),
    (6, ">=", ">", "missed"),
    (7, "0", "1", "caught"),
    (7, "fee = 0", "pass", "caught"),
    (8, "express", "not express", "caught"),
    (8, "express", "False", "caught"),
    (9, "+", "-", "caught"),
    (9, "fee + 10", "max(fee, 10)", "missed"),
    (9, "10", "11", "caught"),
    (9, "fee = fee + 10", "pass", "caught"),
]
RULES = {
    "proven": "The test failed 3 of 3 times before the change and passed 3 of 3 after.",
    "refuted": "The test failed 3 of 3 times before the change and 3 of 3 after.",
    "regression": "A test that passes before the change fails after it, every time.",
    "unproven": "The test already passed before the change.",
    "no_checkable_claim": "No claim was given.",
}


def patch(before, after, path=PATH):
    lines = difflib.unified_diff(
        before.splitlines(True), after.splitlines(True), f"a/{path}", f"b/{path}"
    )
    return f"diff --git a/{path} b/{path}\n{''.join(lines)}"


def add_run(record, purpose, result="passed", *, tree="head", subject=None):
    """Append a run on the next of four slots, and return its id."""
    number = len(record.runs)
    start = record.runs[-4].end if number > 4 else 0.9 * bool(number)
    failed = result == "failed"
    failure = TestResult(id=TEST_ID, outcome="failed", message="assert 5 == 0")
    run = RunInfo(
        id=f"r{number + 1}",
        purpose=purpose,
        subject=subject,
        tree=tree,
        language="python",
        command="python -m pytest tests",
        slot=number % 4,
        start=start,
        end=start + (0.3 + number % 3 / 10 if number else 0.9),
        result=result,
        counts={"passed": 7, "failed": 1} if failed else {"passed": 8},
        tests=[failure] if failed else [],
        output="E   assert 5 == 0\n1 failed, 7 passed" if failed else "8 passed",
    )
    record.runs.append(run)
    record.duration = max(record.duration, run.end)
    return run.id


def add_mutant(record, line, old, new, status):
    lines = HEAD.splitlines(True)
    before = lines[line - 1]
    lines[line - 1] = before.replace(old, new)
    mutant = MutantInfo(
        id=f"m{len(record.mutants) + 1}",
        path=PATH,
        line=line,
        end_line=line,
        language="python",
        family="boundary",
        description=f"`{old}` changed to `{new}`",
        symbol="shipping",
        before=before,
        after=lines[line - 1],
        patch=patch(HEAD, "".join(lines)),
        status=status,
        caught_by=[TEST_ID] if status == "caught" else [],
        confirmed=status == "missed",
    )
    if status != "not_run":
        result = "failed" if status == "caught" else "passed"
        mutant.runs = [add_run(record, "mutant", result, tree="mutant", subject=mutant.id)]
    record.mutants.append(mutant)
    return mutant


def add_gap(record, mutant, **fields):
    finding = Finding(
        id=f"gap-{len(record.findings) + 1}",
        kind="gap",
        path=PATH,
        line=mutant.line,
        end_line=mutant.line,
        summary=f"With {mutant.description}, no test notices.",
        mutant=mutant.id,
        mutants=[mutant.id],
        runs=mutant.runs,
    ).model_copy(update=fields)
    record.findings.append(finding)
    return finding


def bare_record(**fields):
    """A change and its baseline, with nothing tried."""
    file = FileInfo(
        path=PATH,
        status="modified",
        role="source",
        language="python",
        lines=[6, 7, 8, 9],
        head_text=HEAD,
    )
    record = Record(
        id="bare",
        title="Free shipping from 50, and an express option",
        created="2026-01-02T03:04:05Z",
        change=ChangeInfo(
            repository="shop",
            base="a" * 40,
            base_label="main",
            head="b" * 40,
            head_label="free-shipping",
            description="Orders of **50 or more** ship free. Express adds 10.",
            diff=patch(BASE, HEAD),
            files=[file],
        ),
        setup=Setup(sandbox="bubblewrap", isolated=True, jobs=4, budget=300),
        red=Red(settled=True),
        suites=[
            SuiteInfo(
                language="python",
                runtime="Python 3.12.1",
                found_by=".venv",
                runner="pytest 8.3.4",
                tests=8,
                duration=0.9,
            )
        ],
    )
    add_run(record, "baseline")
    return record.model_copy(update=fields)


def quiet_record(**fields):
    """A well-tested change."""
    record = bare_record(id="quiet")
    for line, old, new, _ in EDITS:
        add_mutant(record, line, old, new, "caught")
    return record.model_copy(update=fields)


def triage(*labels):
    why = "A customer who spends exactly 50 would pay for shipping, with `main` still green."
    return Triage(
        votes=[Vote(label=label, explanation=why, model=MODEL) for label in labels],
        verdict="real_gap" if len(set(labels)) == 1 else "split",
        concern="behaviour" if len(set(labels)) == 1 else None,
        explanation=why,
        model=MODEL,
    )


def gap_record(**fields):
    """`gap-1`: a headline with witness, triage and test. `gap-2`: a diagnosis and a split."""
    record = bare_record(id="gap")
    mutants = [add_mutant(record, *edit) for edit in EDITS]
    first, second = (mutant for mutant in mutants if mutant.status == "missed")
    results = {"base": "failed", "head": "passed", "mutant": "failed", "reference": "passed"}
    grid = [
        GridCell(tree=tree, result=result, runs=[add_run(record, "gate", result, tree=tree)])
        for tree, result in results.items()
    ]
    add_gap(
        record,
        first,
        headline=True,
        summary="`shipping(50)` returns `0`; with `>=` changed to `>` it returns `5`, "
        "and no test notices.",
        witness=Witness(
            call="shipping(50)",
            on_change="returns `0`",
            on_mutant="returns `5`",
            technique="boundary value",
            seed_test=TEST_ID,
        ),
        triage=triage("behaviour", "behaviour", "behaviour"),
        test=OfferedTest(
            path="tests/test_shipping_boundary.py",
            id="tests/test_shipping_boundary.py::test_an_order_of_exactly_50_ships_free",
            patch=new_file_patch("tests/test_shipping_boundary.py", TEST),
            code=TEST,
            pins="new",
            origin="search",
            grid=grid,
            kills=[first.id],
        ),
    )
    add_gap(
        record,
        second,
        caveat="No witness was found, and triage was split.",
        diagnosis=Diagnosis(
            kind="never_differed", inputs=40, text="The values never differed, over 40 inputs."
        ),
        triage=triage("behaviour", "false_alarm", "behaviour"),
    )
    record.differences = [
        Difference(
            call="shipping(None)",
            before="returns `5`",
            after="raises `TypeError`",
            now_crashes=True,
        ),
        Difference(call="shipping(80)", before="returns `5`", after="returns `0`"),
    ]
    record.not_checked = [Note(topic="file", text="Not code.", path="README.md")]
    record.model_calls = [
        ModelCall(
            id="c1",
            role="triage",
            model=MODEL,
            prompt="Does this mistake matter?",
            reply='{"label": "behaviour"}',
            input_tokens=900,
            output_tokens=60,
            cost=0.0004,
            duration=1.2,
        ),
        ModelCall(id="c2", role="triage", model=MODEL, via="exchange", prompt="And this one?"),
    ]
    return record.model_copy(update=fields)


def difference_record(**fields):
    """The suspect `difference-1` has a test in its file, a model's judgement and a fix."""
    record = quiet_record(id="difference")
    why = "Nothing in the description is about a missing total."
    votes = [IntentVote(label="unintended", explanation=why, model=MODEL)] * 3
    suspect = Difference(
        call="shipping(None)",
        before="returns `5`",
        after="raises `TypeError`",
        now_crashes=True,
        sort="suspect",
        reason="A call that worked now crashes.",
        judgement=Judgement(votes=votes, verdict="unintended", explanation=why, model=MODEL),
    )
    meant = Difference(
        call="shipping(80)",
        before="returns `5`",
        after="returns `0`",
        sort="intended",
        reason="A test that the change adds expects it.",
    )
    record.differences = [suspect, meant]
    record.compared = Compared(inputs=120, functions=["shipping"], left_out=["label"])
    path, code = "tests/test_shipping.py", "def test_no_total():\n    assert shipping(None) == 5\n"
    grid = [
        GridCell(tree=tree, result=result, runs=[add_run(record, "gate", result, tree=tree)])
        for tree, result in {"base": "passed", "head": "failed"}.items()
    ]
    test = OfferedTest(
        path=path,
        id=f"{path}::test_no_total",
        patch=patch(TEST, f"{TEST}\n\n{code}", path),
        code=code,
        beside=f"{path}::test_an_order_of_exactly_50_ships_free",
        pins="existing",
        origin="search",
        grid=grid,
    )
    mended = patch(HEAD, HEAD.replace("total >= 50", "total and total >= 50"))
    record.findings = [
        Finding(
            id="difference-1",
            kind="difference",
            headline=True,
            path=PATH,
            line=6,
            end_line=6,
            summary="`shipping(None)` now raises `TypeError`; without the change it returns `5`.",
            difference=suspect,
            test=test,
            fix=Fix(patch=mended, explanation="Compare only a total that is there.", model=MODEL),
        )
    ]
    rewritten = ExistingTest(
        id=TEST_ID,
        state="rewritten",
        before="failed",
        after="passed",
        earlier="failed",
        message="Its base version fails on the change: assert 0 == 5",
    )
    verdict = "no_checkable_claim"
    record.claim = Claim(verdict=verdict, rule=RULES[verdict], existing_tests=[rewritten])
    return record.model_copy(update=fields)


def claim_record(verdict="proven", **fields):
    record = quiet_record(id=verdict)
    record.claim = claim = Claim(verdict=verdict, rule=RULES[verdict])
    if verdict == "no_checkable_claim":
        return record.model_copy(update=fields)
    before = "passed" if verdict == "unproven" else "failed"
    after = "failed" if verdict == "refuted" else "passed"
    test = ClaimTest(
        path="tests/test_claim.py",
        source=TEST,
        model=MODEL,
        before=[add_run(record, "claim", before, tree="base") for _ in range(3)],
        after=[add_run(record, "claim", after) for _ in range(3)],
        dropped=["assert shipping(0) == 5"],
    )
    claim.basis, claim.source, claim.tests = "model", "issue", [test]
    claim.text = "# Shipping is never free\n\n`shipping(50)` gives 5. The site promises 0."
    claim.search = DocumentationSearch(query="decimal rounding", error="The search timed out.")
    claim.runs = test.before + test.after
    if verdict == "regression":
        claim.existing_tests = [
            ExistingTest(
                id=TEST_ID, state="broken", before="passed", after="failed", message="assert 5 == 0"
            )
        ]
        broken = Finding(
            id="regression-1",
            kind="regression",
            headline=True,
            path="tests/test_shipping.py",
            line=1,
            end_line=1,
            summary="`test_large_orders_ship_free` passed before the change and fails now.",
            runs=[add_run(record, "regression", "failed")],
        )
        record.findings.append(broken)
    return record.model_copy(update=fields)


def board_record(**fields):
    """One probe of each status. The confirmed gap, finding `probe-1`, has a flag and a fix."""
    record = quiet_record(id="board")
    rows = [
        ("handled", "passed", "one", "A small order pays the fee.", "It passed 3 of 3 times."),
        ("confirmed_gap", "failed", "none", "An empty order costs nothing.", "It failed 3 of 3."),
        ("broken_test", "broken", "many", "Orders can be combined.", "The test did not load."),
    ]
    probes = [
        Probe(
            id=f"p{number}",
            behaviour=behaviour,
            shape=shape,
            path=f"tests/test_probe_{number}.py",
            source=TEST.replace("(50)", "(0)").replace("exactly_50", "nothing"),
            model=MODEL,
            status=status,
            reason=reason,
            runs=[add_run(record, "probe", result, subject=f"p{number}") for _ in range(3)],
        )
        for number, (status, result, shape, behaviour, reason) in enumerate(rows, 1)
    ]
    gap = probes[1]
    gap.on_base, gap.flag = "failed", "The description does not mention empty orders."
    gap.fix = Fix(
        patch=patch(HEAD, HEAD.replace("total >= 50", "total >= 50 or not total")),
        explanation="An order with nothing in it has nothing to ship.",
        model=MODEL,
        runs=[add_run(record, "fix", tree="fix", subject=gap.id)],
    )
    record.board = Board(shapes=["none", "one", "many"], probes=probes)
    record.findings = [
        Finding(
            id="probe-1",
            kind="probe",
            headline=True,
            path=PATH,
            line=6,
            end_line=6,
            summary="An empty order should cost nothing, but `shipping(0)` returns `5`.",
            probe=gap.id,
            runs=gap.runs,
        )
    ]
    return record.model_copy(update=fields)


def partial_record(**fields):
    record = bare_record(id="partial", status="out_of_budget")
    for number, (line, old, new, _) in enumerate(EDITS):
        add_mutant(record, line, old, new, "caught" if number < 5 else "not_run")
    record.not_checked = [Note(topic="budget", text="The budget ran out with 7 mutants to go.")]
    return record.model_copy(update=fields)


def red_record(**fields):
    """It breaks one test and adds one that fails. A third fails only in the sandbox."""
    record = quiet_record(id="red")
    record.red.tests = [
        FailingTest(
            id="tests/test_rates.py::test_live_rates",
            cause="environment",
            message="Network is unreachable",
            remedy="Pass --allow-network.",
        ),
        FailingTest(id=TEST_ID, cause="broken", message="assert 5 == 0"),
        FailingTest(
            id="tests/test_shipping.py::test_express", cause="new", message="assert 5 == 15"
        ),
    ]
    summaries = {
        "regression": "`test_large_orders_ship_free` passed before the change and fails now.",
        "failing": "`test_express` is new, and fails.",
    }
    record.findings = [
        Finding(
            id=f"{kind}-1",
            kind=kind,
            headline=True,
            path="tests/test_shipping.py",
            line=1,
            end_line=1,
            summary=summary,
            runs=[add_run(record, "regression", "failed")],
        )
        for kind, summary in summaries.items()
    ]
    return record.model_copy(update=fields)


def added_test(before, name="test_express"):
    test_id = f"tests/test_shipping.py::{name}"
    return ExistingTest(id=test_id, state="added", before=before, after="passed")


def undone_record(**fields):
    """One headline, `gap-1`; then an unreached block, a miss so far, and a harmless miss."""
    record = bare_record(id="undone", status="out_of_budget")
    add_mutant(record, *EDITS[0])
    undone = add_mutant(record, 7, "fee = 0", "pass", "missed")
    summary = "This change can be undone and every test still passes."
    add_gap(record, undone, kind="undone", headline=True, summary=summary)
    add_gap(
        record,
        add_mutant(record, 8, "express", "False", "unreached"),
        kind="unreached",
        end_line=9,
        summary="No test runs lines 8–9 of `shipping`.",
        caveat="A test that can't run here might catch it.",
    )
    add_gap(record, add_mutant(record, 6, ">=", ">", "missed_so_far"))
    harmless = "Both ways give the same result."
    add_gap(record, add_mutant(record, 9, "fee + 10", "10 + fee", "missed"), harmless=harmless)
    record.claim = Claim(
        verdict="no_checkable_claim",
        rule=RULES["no_checkable_claim"],
        existing_tests=[added_test("passed")],
    )
    record.not_checked = [
        Note(topic="unmeasured", text="No mistake fits here.", path=PATH, lines=[1, 2, 3, 5])
    ]
    return record.model_copy(update=fields)


def failed_record(**fields):
    return Record(
        id="failed",
        title="A change whose tests do not load",
        created="2026-01-02T03:04:05Z",
        status="failed",
        error="No test passes on the unchanged copy. Run `fencewalk doctor`.",
    ).model_copy(update=fields)


def large_record(mutants, **fields):
    """One mutant in six is missed, and is a finding of its own."""
    record = bare_record(id="large")
    for number in range(mutants):
        mutant = add_mutant(record, *EDITS[number % len(EDITS)])
        if mutant.status == "missed":
            add_gap(record, mutant, headline=len(record.findings) < 3)
    return record.model_copy(update=fields)


def every_record():
    return [
        gap_record(),
        quiet_record(),
        *(claim_record(verdict) for verdict in RULES),
        board_record(),
        difference_record(),
        partial_record(),
        red_record(),
        undone_record(),
        failed_record(),
        # Stopped while the change was still being read.
        failed_record(id="interrupted", status="interrupted", error=""),
    ]


def save_all(records, folder):
    for record in records:
        save(record, folder / f"{record.id}.json")
    return folder
