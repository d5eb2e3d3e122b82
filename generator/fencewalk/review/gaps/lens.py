"""The gaps lens, top to bottom."""

from dataclasses import dataclass, field

from fencewalk.record.setting import Note
from fencewalk.review.baseline import run_baseline
from fencewalk.review.bench import Ran
from fencewalk.review.context import Case, Context, Gap
from fencewalk.review.gaps.findings import group_gaps
from fencewalk.review.gaps.fresh import run_fresh
from fencewalk.review.gaps.headlines import choose_headlines
from fencewalk.review.gaps.measure import measure
from fencewalk.review.gaps.mutants import add_cases, rule_mutations
from fencewalk.review.gaps.propose import propose_mutants
from fencewalk.review.gaps.triage import triage_gaps
from fencewalk.review.gaps.witness import find_witnesses
from fencewalk.review.gaps.write import write_tests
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
        self._propose(usable)
        later = min(
            bench.remaining * LATER_SHARE, 30 + 6 * sum(s.project.info.duration for s in usable)
        )
        with bench.holding_back(later):
            for suite in usable:
                if cases := [case for case in self.cases if case.suite is suite]:
                    measure(context, suite, cases, self._traces[id(suite)])
        self.gaps = gaps = group_gaps(self.cases)
        if "witness" not in context.options.skip:
            find_witnesses(context, gaps, self.cases)
        if context.models and gaps:
            context.step("Asking a model about the gaps")
        triage_gaps(context, gaps)
        self._confirm(gaps)
        untested = [gap for gap in choose_headlines(gaps) if not gap.finding.test]
        write_tests(context, untested, {gap.finding.test.path for gap in gaps if gap.finding.test})
        if context.reference is not None:
            grade_on_reference(context, [(g.lead, g.finding.test) for g in gaps if g.finding.test])

    def finish(self) -> None:
        """Enters what is known in the record, also after an interruption."""
        gaps = group_gaps(self.cases) if self.gaps is None else self.gaps
        for gap in choose_headlines(gaps):
            if not gap.lead.mutant.confirmed:
                gap.finding.headline = False
                gap.finding.caveat = "There was no time left to confirm it in a fresh process."
        for gap in gaps:
            gap.finding.runs = list(gap.lead.mutant.runs)
        self.context.record.findings += [gap.finding for gap in gaps]
        self._discount_flaky_tests()
        self._explain_not_run()

    def _propose(self, suites: list[Suite]) -> None:
        for suite in suites:
            self.cases += add_cases(self.context, suite, propose_mutants(self.context, suite))

    def _confirm(self, gaps: list[Gap]) -> None:
        """A headline needs its mutant on disk, in a fresh process, against the whole scope."""
        while unconfirmed := [
            gap for gap in choose_headlines(gaps) if not gap.lead.mutant.confirmed
        ]:
            self.context.step("Confirming the headlines")
            run_fresh(self.context, [gap.lead for gap in unconfirmed], confirming=True)
            wrong = [g for g in unconfirmed if g.lead.mutant.status not in ("missed", "unreached")]
            if not wrong:
                return
            for gap in wrong:  # The shortcut misled here, so its other mutants lose their status.
                gaps.remove(gap)
                others = [case for case in gap.cases if case is not gap.lead]
                for case in others:
                    case.mutant.status, case.reach = "not_run", None
                run_fresh(self.context, others, confirming=True)
                gaps += group_gaps(others, [gap.finding.id for gap in gaps])

    def _discount_flaky_tests(self) -> None:
        """Any lens may find a test flaky, also after it was given a kill."""
        flaky = sorted({test for case in self.cases for test in case.suite.project.info.flaky})
        for mutant in (case.mutant for case in self.cases):
            if doubted := [test for test in mutant.caught_by if test in flaky]:
                mutant.status, mutant.caught_by, mutant.confirmed = "not_run", [], False
                mutant.reason = f"{doubted[0]} failed with it, but is flaky."
        if flaky:
            text = f"Flaky, so not allowed to catch a mutant: {', '.join(flaky[:5])}."
            self.context.note(Note(topic="tests", text=text))

    def _explain_not_run(self) -> None:
        unexplained = [
            c for c in self.cases if c.mutant.status == "not_run" and not c.mutant.reason
        ]
        reason = "No test passes with nothing changed."
        if self.context.record.status == "interrupted":
            reason = "The review was interrupted."
        elif self.context.bench.ran_out:
            reason = "The budget ran out."
        for case in unexplained:
            case.mutant.reason = reason
        if unexplained:
            text = f"{count(len(unexplained), 'mutant')} not run. {reason}"
            self.context.note(Note(topic="budget", text=text))
