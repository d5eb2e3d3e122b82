"""The gaps lens, top to bottom: mutate, measure, confirm, group, close, rank."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fencewalk.record.record import MAX_HEADLINES
from fencewalk.record.setting import Note
from fencewalk.review.baseline import run_baseline
from fencewalk.review.bench import Ran
from fencewalk.review.context import Case, Context, Gap
from fencewalk.review.gaps.confirm import confirm, run_resumed, settle
from fencewalk.review.gaps.findings import group_gaps
from fencewalk.review.gaps.measure import check_harness, read_trace, try_warm
from fencewalk.review.gaps.mutants import add_cases, rule_mutations
from fencewalk.review.gaps.propose import propose_mutants
from fencewalk.review.gaps.ranking import Purpose, most_telling_first, rank
from fencewalk.review.gaps.sidelined import mark_sidelined
from fencewalk.review.gaps.triage import MAX_TRIAGED, triage_gaps
from fencewalk.review.gaps.witness import find_witnesses
from fencewalk.review.gaps.write import write_tests
from fencewalk.review.gate.status import HARNESS_FAULTS
from fencewalk.review.offer import grade_on_reference
from fencewalk.review.suite import Suite
from fencewalk.text import count

# Of the budget, kept back from the mutants for the headlines, their tests and the other lenses.
LATER_SHARE = 0.25


@dataclass
class GapsLens:
    context: Context
    cases: list[Case] = field(default_factory=list)
    gaps: list[Gap] | None = None
    _traces: dict[int, Ran | None] = field(default_factory=dict)

    def prepare(self, suite: Suite) -> None:
        """Makes the mutants first, so that their trace can run beside the baseline."""
        cases = add_cases(self.context, suite, rule_mutations(self.context, suite))
        self.cases += cases
        traced = run_baseline(self.context, suite, [case.mutation for case in cases])
        self._traces[id(suite)] = traced

    def run(self) -> None:
        context, bench = self.context, self.context.bench
        usable = [suite for suite in context.suites if suite.is_usable]
        for suite in usable if context.options.may_invent_inputs else ():
            self.cases += add_cases(context, suite, propose_mutants(context, suite))
        later = min(
            bench.remaining * LATER_SHARE, 30 + 6 * sum(s.project.info.duration for s in usable)
        )
        with bench.holding_back(later):
            for suite in usable:
                self._measure(suite, [case for case in self.cases if case.suite is suite])
        self._confirm()
        self.gaps = rank(group_gaps(self.cases), self._purpose)
        self._close(self.gaps)

    def finish(self) -> None:
        """Enters what is known in the record, also after an interruption."""
        self._enter_statuses()
        gaps = group_gaps(self.cases) if self.gaps is None else self.gaps
        headlines = 0
        for gap in rank(gaps, self._purpose):
            finding, lead = gap.finding, gap.lead
            if lead.status.name in ("missed", "unreached", "missed_so_far"):
                finding.runs, finding.caveat = list(lead.mutant.runs), _caveat(gap)
                leads = lead.status.confirmed and not finding.harmless
                finding.headline = leads and headlines < MAX_HEADLINES
                headlines += finding.headline
                self.context.record.findings.append(finding)

    @cached_property
    def _purpose(self) -> Purpose:
        return Purpose.of(self.context.change, self.context.issue)

    def _measure(self, suite: Suite, cases: Sequence[Case]) -> None:
        bench, step, red = self.context.bench, self.context.step, self.context.record.red
        if traced := self._traces[id(suite)]:
            read_trace(bench, suite, cases, traced)
        only_here = {
            t.id for t in (red.tests if red else ()) if t.cause not in ("already", "flaky")
        }
        mark_sidelined(suite, cases, only_here)
        step(f"Trying {count(len(cases), 'mutant')} on the tests that reach them")
        try_warm(bench, suite, cases, {case.mutation: case.reach for case in cases if case.reach})
        step("Checking that a broken file is noticed")
        check_harness(bench, suite, cases)
        survivors = [case for case in cases if not case.status.final]
        step(f"Running every test with {count(len(survivors), 'mutant')}")
        run_resumed(bench, suite, survivors)
        settle(bench, most_telling_first(cases))

    def _confirm(self) -> None:
        """The worst gaps need their best mutant on disk, in a fresh process."""
        wanted = MAX_TRIAGED if self.context.models else MAX_HEADLINES
        tried: set[str] = set()
        while leads := [
            gap.lead
            for gap in rank(group_gaps(self.cases), self._purpose)[:wanted]
            if not gap.lead.status.confirmed and gap.lead.mutant.id not in tried
            if not gap.lead.evidence.sidelined_only_here
        ]:
            self.context.step("Confirming the worst gaps")
            tried.update(lead.mutant.id for lead in leads)
            confirm(self.context.bench, leads)

    def _close(self, gaps: list[Gap]) -> None:
        context = self.context
        if "witness" not in context.options.skip and context.options.may_invent_inputs:
            find_witnesses(context, gaps, self.cases)
        certain = [gap for gap in rank(gaps, self._purpose) if gap.lead.status.confirmed]
        if context.models and certain:
            context.step("Asking a model about the gaps")
        triage_gaps(context, certain)
        worst = [gap for gap in rank(certain, self._purpose) if not gap.finding.harmless]
        if context.options.may_invent_inputs:
            untested = [gap for gap in worst[:MAX_HEADLINES] if not gap.finding.test]
            write_tests(context, untested, {g.finding.test.path for g in gaps if g.finding.test})
        if context.reference is not None:
            grade_on_reference(context, [(g.lead, g.finding.test) for g in gaps if g.finding.test])

    def _enter_statuses(self) -> None:
        """Last, as any lens may find a test flaky, also after it was given a kill."""
        context = self.context
        unexplained = "The tests do not pass on the change."
        if context.record.status == "interrupted":
            unexplained = "The review was interrupted."
        elif context.bench.ran_out:
            unexplained = "The budget ran out."
        for case in self.cases:
            mutant, status = case.mutant, case.status
            mutant.status, mutant.confirmed = status.name, status.confirmed
            mutant.caught_by = [status.caught_by] if status.caught_by else []
            mutant.reason = status.reason or (unexplained if status.name == "not_run" else "")
            if fault := HARNESS_FAULTS.get(case.evidence.harness):
                context.note(Note(topic="file", text=f"Not measured. {fault}", path=mutant.path))
        reasons = Counter(case.mutant.reason for case in self.cases)
        if number := reasons[unexplained]:
            text = f"{count(number, 'mutant')} not run. {unexplained}"
            context.note(Note(topic="budget", text=text))
        if flaky := sorted({test for suite in context.suites for test in suite.project.info.flaky}):
            text = f"Flaky, so not allowed to catch a mutant: {', '.join(flaky[:5])}."
            context.note(Note(topic="tests", text=text))


def _caveat(gap: Gap) -> str:
    """What the finding's evidence lacks."""
    lead = gap.lead
    if lead.status.name == "missed_so_far":
        return lead.status.reason
    if lead.evidence.sidelined:
        return f"{lead.evidence.sidelined} is for this code too, but does not pass here."
    return "" if lead.status.confirmed else "It was not confirmed in a fresh process."
