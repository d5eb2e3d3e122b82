"""The gaps lens: what would the tests let through?

Its steps are mutate, measure, settle, group, confirm, close and rank.
"""

from collections.abc import Callable, Sequence
from functools import partial

from fencewalk.languages.interface import Mutation
from fencewalk.record.inputs import Note
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.review.bench import Bench
from fencewalk.review.differences import enter_differences
from fencewalk.review.gaps.confirm import confirm, settle
from fencewalk.review.gaps.findings import group_gaps
from fencewalk.review.gaps.measure import measure
from fencewalk.review.gaps.model_mutants import propose_mutations
from fencewalk.review.gaps.model_tests import MAX_WRITTEN, edit_drafts, write_tests
from fencewalk.review.gaps.mutants import make_mutants, rule_mutations
from fencewalk.review.gaps.ranking import Purpose, most_telling_first, rank
from fencewalk.review.gaps.search import close_gaps
from fencewalk.review.gaps.triage import MAX_TRIAGED, triage_gaps
from fencewalk.review.gate.status import HARNESS_FAULTS
from fencewalk.review.mutant import Gap, Mutant
from fencewalk.review.offer import grade_on_reference
from fencewalk.review.search import run_search
from fencewalk.review.state import Review
from fencewalk.review.suite import Suite
from fencewalk.review.suspects import fix_suspects, judge_suspects
from fencewalk.text import count

# Of the budget, kept back from the mutants for the headlines, their tests and the other lenses.
LATER_SHARE = 0.35


def mutate(review: Review, suite: Suite) -> list[Mutant]:
    """The rules' mutants. They are made during the baseline, and a model's after it."""
    mutations = rule_mutations(suite, review.settings, review.record.note)
    return _add(review, suite, mutations)


def find_gaps(review: Review) -> None:
    """The steps between `mutate` and `enter_gaps`."""
    bench, models = review.bench, review.models
    suites = [suite for suite in review.suites if suite.is_usable]
    for suite in suites:
        if models and review.options.may_invent_inputs:
            _add(
                review, suite, propose_mutations(models, suite, review.settings, review.record.note)
            )
    later = min(bench.remaining * LATER_SHARE, 60 + 9 * sum(suite.duration for suite in suites))
    with bench.holding_back(later):
        for suite in suites:
            mutants = [mutant for mutant in review.mutants if mutant.suite is suite]
            measure(bench, suite, mutants, review.traces.get(suite), review.record.red)
            settle(bench, suite, most_telling_first(mutants))
    purpose = Purpose.of(review.change, review.issue)
    wanted = MAX_TRIAGED if models else MAX_HEADLINES
    _confirm_leads(bench, lambda: rank(group_gaps(review.mutants), purpose), wanted)
    review.gaps = rank(group_gaps(review.mutants), purpose)
    _close(review, review.gaps, purpose)


def enter_gaps(review: Review) -> None:
    """Ranks what is known and enters it in the record, also after an interruption.

    It comes after every lens, as any of them may find a test flaky that was given a kill.
    """
    _enter_statuses(review)
    gaps = group_gaps(review.mutants) if review.gaps is None else review.gaps
    headlines = 0
    for gap in rank(gaps, Purpose.of(review.change, review.issue)):
        finding, status = gap.finding, gap.lead.status
        if status.name in ("missed", "unreached", "missed_so_far"):
            finding.runs, finding.caveat = list(gap.lead.info.runs), _caveat(gap.lead)
            may_lead = status.confirmed and not finding.harmless
            finding.headline = may_lead and headlines < MAX_HEADLINES
            headlines += finding.headline
            review.record.findings.append(finding)


def _add(review: Review, suite: Suite, mutations: Sequence[Mutation]) -> list[Mutant]:
    mutants = make_mutants(suite, mutations, {mutant.info.id for mutant in review.mutants})
    review.mutants += mutants
    review.record.mutants += [mutant.info for mutant in mutants]
    return mutants


def _confirm_leads(bench: Bench, ranked: Callable[[], list[Gap]], wanted: int) -> None:
    """Those that may become headlines run on disk, in a fresh process."""
    tried: set[Mutant] = set()
    while leads := [
        gap.lead
        for gap in ranked()[:wanted]
        if not (gap.lead.status.confirmed or gap.lead.evidence.sidelined_only_here)
        if gap.lead not in tried
    ]:
        bench.progress.step("Confirming the worst gaps")
        tried.update(leads)
        confirm(bench, leads)


def _search(review: Review, suite: Suite, gaps: Sequence[Gap], purpose: Purpose) -> list[Gap]:
    """Enters its differences and tests. Returns the gaps that became part of another."""
    if not (suite.is_usable and suite.sources and suite.project.varier):
        return []
    bench, functions = review.bench, review.functions[suite]
    own = [g for g in gaps if g.lead.suite is suite and g.is_settled]
    mutants = [one for one in review.mutants if one.suite is suite]
    traced = review.traces.get(suite)
    search, goals = run_search(
        bench, suite, functions, traced, mutants, own, purpose, review.record.note
    )
    enter_differences(bench, suite, search, functions, review.record)
    models, note = review.models, review.record.note
    edit = partial(edit_drafts, models, bench.scrubber, note) if models else None
    return close_gaps(bench, suite, search, goals, own, edit)


def _close(review: Review, gaps: list[Gap], purpose: Purpose) -> None:
    """Finds tests for the gaps: by search, and then from a model."""
    bench, models, record = review.bench, review.models, review.record
    may_invent = review.options.may_invent_inputs
    gaps = [gap for gap in gaps if not gap.finding.dismissal]
    if may_invent and "witness" not in review.options.skip:
        merged = [gap for suite in review.suites for gap in _search(review, suite, gaps, purpose)]
        gaps = [gap for gap in gaps if gap not in merged]
        review.gaps = [gap for gap in review.gaps or () if gap not in merged]
        _confirm_leads(bench, lambda: rank(gaps, purpose), MAX_HEADLINES)
    if models:
        suspects = [finding for finding in record.findings if finding.kind == "difference"]
        judge_suspects(review, suspects)
        fix_suspects(review, suspects)
    certain = [gap for gap in rank(gaps, purpose) if gap.lead.status.confirmed]
    if models and certain:
        bench.progress.step("Asking a model about the gaps")
        triage_gaps(models, certain, bench.scrubber, record.note)
        settled = [gap for gap in rank(gaps, purpose) if gap.is_settled]
        untested = [gap for gap in settled if not (gap.finding.test or gap.finding.harmless)]
        if untested and may_invent:
            write_tests(bench, models, untested[:MAX_WRITTEN], record.note)
            _confirm_leads(bench, lambda: rank(gaps, purpose), MAX_HEADLINES)
    if review.reference is not None:
        offers = [(gap.lead, gap.finding.test) for gap in gaps if gap.finding.test]
        grade_on_reference(bench, offers, review.reference)


def _enter_statuses(review: Review) -> None:
    record = review.record
    unexplained = "The tests do not pass on the change."
    if record.status == "interrupted":
        unexplained = "The review was interrupted."
    elif review.bench.ran_out:
        unexplained = "The budget ran out."
    for mutant in review.mutants:
        info, status = mutant.info, mutant.status
        info.status, info.confirmed = status.name, status.confirmed
        info.caught_by = [status.caught_by] if status.caught_by else []
        info.reason = status.reason or (unexplained if status.name == "not_run" else "")
        if fault := HARNESS_FAULTS.get(mutant.evidence.harness):
            record.note(Note(topic="file", text=f"Not measured. {fault}", path=info.path))
    if number := sum(info.reason == unexplained for info in record.mutants):
        record.note(Note(topic="budget", text=f"{count(number, 'mutant')} not run. {unexplained}"))
    if flaky := sorted({test for suite in review.suites for test in suite.flaky}):
        text = f"Flaky, so not allowed to catch a mutant: {', '.join(flaky[:5])}."
        record.note(Note(topic="tests", text=text))


def _caveat(lead: Mutant) -> str:
    """What a finding's evidence lacks."""
    if lead.status.name == "missed_so_far":
        return lead.status.reason
    if lead.evidence.sidelined:
        return f"{lead.evidence.sidelined} is for this code too, but does not pass here."
    return "" if lead.status.confirmed else "It was not confirmed in a fresh process."
