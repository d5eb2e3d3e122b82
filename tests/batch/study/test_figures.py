import tomllib

from fencewalk.batch.study.figures import Reviewed, figures_of, share, wilson
from fencewalk.batch.study.plan import Patch, Plan
from fencewalk.record.gaps import GridCell
from tests.support.records import add_run, claim_record, failed_record, gap_record, quiet_record
from tests.support.studies import PLAN

plan = Plan.model_validate(tomllib.loads(PLAN))
gaps, claim = plan.part


def counts(shares, *names):
    return [(shares[name].count, shares[name].of) for name in names]


def test_wilson_gives_the_textbook_intervals():
    # Newcombe (1998), "Two-sided confidence intervals for the single proportion".
    assert wilson(81, 263) == (0.2553, 0.3662)
    assert wilson(0, 20) == (0.0, 0.1611)
    assert wilson(0, 0) is None


def test_the_bootstrap_draws_whole_tasks_and_repeats_itself():
    trials = [(task, task in "ab") for task in "abcd" for _ in range(25)]
    found = share(trials, seed=1, resamples=2000)
    assert (found.wilson, found.bootstrap) == ((0.4038, 0.5962), (0.0, 1.0))
    assert (found.by_task["a"].count, found.by_task["c"].count) == (25, 0)
    mixed = [(str(number % 9), number % 4 == 0) for number in range(50)]
    assert share(mixed, seed=1, resamples=100) == share(mixed[::-1], seed=1, resamples=100)
    assert share([("a", True), ("b", True)], seed=1, resamples=100).bootstrap is None


def test_gap_figures_keep_kinds_apart_and_count_failures():
    def offering(pins, result):
        record = gap_record()
        test = next(finding.test for finding in record.findings if finding.test)
        test.pins, test.grid = pins, [GridCell(tree="reference", result=result, runs=[])]
        return record

    records = [offering("existing", "passed"), offering("new", "failed"), failed_record()]
    reviewed = [Reviewed("a", Patch("p", "", "right"), record) for record in records]
    reviewed.append(Reviewed("b", Patch("p", "", "right", True), quiet_record()))
    shares = figures_of(plan, gaps, reviewed).shares
    names = ("verified_test", "top_test_holds", "existing_test_holds", "new_test_holds")
    assert counts(shares["all"], *names) == [(2, 4), (1, 2), (1, 1), (0, 1)]
    assert counts(shares["unlike_gold"], "verified_test", "new_test") == [(2, 3), (1, 3)]
    assert counts(shares["same_code_as_gold"], "verified_test") == [(0, 1)]


def test_the_search_is_timed_with_its_gate_and_without_the_grading():
    def searching(seconds):
        record = quiet_record()
        for purpose, tree, start, end in (
            ("witness", "head", 5, 20),
            ("gate", "mutant", 20, 5 + seconds),
            ("gate", "reference", 90, 99),
        ):
            add_run(record, purpose, tree=tree)
            record.runs[-1].start, record.runs[-1].end = start, end
        return Reviewed("a", Patch("p", "", "right"), record)

    figures = figures_of(plan, gaps, [searching(40), searching(41)])
    assert [row["search_seconds"] for row in figures.reviews] == [40, 41]
    assert counts(figures.shares["all"], "search_in_time") == [(1, 2)]
    assert not Reviewed("a", Patch("p", "", "right"), failed_record()).search_in_time


def test_a_later_attempt_decides_nothing_at_the_first_and_a_changed_test_is_told():
    first, later = claim_record("proven"), claim_record("proven")
    first.claim.tests[0].attempts, later.claim.tests[0].attempts = 1, 2
    later.claim.tests[0].model, later.claim.tests[0].source = "m", "another"
    reviewed = [Reviewed("a", Patch("p", "", "right"), r) for r in (first, later, failed_record())]
    figures = figures_of(plan, claim, reviewed)
    names = ("proven", "first_attempt_proven", "not_reviewed", "reader_gave_no_answer")
    assert counts(figures.shares["right"], *names) == [(2, 3), (1, 3), (1, 3), (3, 3)]
    assert figures.unfrozen_tasks == ["a"]
