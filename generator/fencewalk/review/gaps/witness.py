"""Closes gaps with no model: a search proposes tests, and the gate decides."""

import math
from collections.abc import Sequence
from pathlib import PurePosixPath

from fencewalk.languages.interface import Candidate, Reach, Search, Target
from fencewalk.record.gaps import Diagnosis, OfferedTest
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.record.setting import Note, SuiteInfo
from fencewalk.render.wording import no_test
from fencewalk.review.context import Case, Context, Gap
from fencewalk.review.gaps.confirm import confirm
from fencewalk.review.gaps.findings import kind_of, undone
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.offer import Draft, also_killed, judge_drafts
from fencewalk.review.suite import Suite

# The whole step takes at most this long, or this many plain runs of the scope if that is more.
SECONDS = 30
PLAIN_RUNS = 3
# With no gaps there is only the table of differences to fill.
SECONDS_WITHOUT_GAPS = 10
START_UP_MARGIN = 1.25
# The search leaves time to verify this many tests: at most a third of the step, but always one.
DRAFTS_PLANNED = 3
MAX_GAPS = 12
MAX_TESTS = 5
# The diagnosis that says most about a gap comes first.
_TELLING = ("cut_short", "not_observable", "never_escaped", "never_differed", "not_reached")


def time_limit(suites: Sequence[SuiteInfo]) -> float:
    return max(SECONDS, PLAIN_RUNS * sum(suite.duration for suite in suites))


def find_witnesses(context: Context, gaps: list[Gap], cases: Sequence[Case]) -> None:
    """Fills the findings in place. Gaps that one test closes become one; tested gaps come first."""
    suites = [suite for suite in context.suites if suite.is_usable and suite.sources]
    seconds = min(time_limit([suite.project.info for suite in suites]), context.bench.remaining)
    closed: list[Gap] = []
    for suite in suites:
        own = [g for g in gaps if g.lead.suite is suite and g.lead.status.name != "missed_so_far"]
        step = _Step(context, suite, own, seconds / len(suites))
        step.run([case for case in cases if case.suite is suite])
        closed += step.closed
        gaps[:] = [gap for gap in gaps if gap not in step.merged]
    gaps[:] = closed + [gap for gap in gaps if gap not in closed]


def _worth_searching(gaps: Sequence[Gap]) -> list[Gap]:
    """The worst few; then those on lines that tests run, of which a witness says most."""
    others = sorted(gaps[MAX_HEADLINES:], key=lambda gap: gap.finding.kind == "unreached")
    return [*gaps[:MAX_HEADLINES], *others][:MAX_GAPS]


class _Step:
    def __init__(self, context: Context, suite: Suite, gaps: list[Gap], seconds: float) -> None:
        self.closed: list[Gap] = []
        self.merged: list[Gap] = []
        self._context, self._suite, self._gaps, self._seconds = context, suite, gaps, seconds
        # The recorded clock, so that a review resumed from the cache decides as it did before.
        self._end = context.bench.clock + seconds
        self._places = {case.mutant.id: (gap, case) for gap in gaps for case in gap.cases}
        self._refusals: dict[str, str] = {}
        self._start_up = max(0.3, suite.start_up * START_UP_MARGIN)
        # The gate has two rounds: the change and the mutant, then the base, the repeats and
        # the run among the project's tests.
        rounds = sum(math.ceil(runs / context.bench.slots) for runs in (2, REPEATS + 1))
        self._draft_seconds = rounds * self._start_up

    def run(self, cases: Sequence[Case]) -> None:
        search = self._search(cases)
        if search is None:
            if self._gaps:
                language = self._suite.project.language
                text = f"There is no witness search for {language}."
                self._context.note(Note(topic="lens", text=text))
            return
        clean = self._context.bench.scrubber.clean
        self._context.record.differences += [
            row.model_copy(
                update={key: clean(getattr(row, key)) for key in ("call", "before", "after")}
            )
            for row in search.differences
        ]
        self._judge(list(search.candidates))
        for gap in self._open():
            gap.finding.diagnosis = self._diagnosis(gap, search)

    def _search(self, cases: Sequence[Case]) -> Search | None:
        bench, trusted = self._context.bench, self._suite.trusted
        targets = [
            Target(
                case.mutant.id, case.mutation, case.reach or Reach(elsewhere=True), gap.finding.id
            )
            for gap in _worth_searching(self._gaps)
            for case in gap.cases
        ]
        reaching = {test for case in cases if case.reach for test in case.reach.tests}
        killers = {test for case in cases if (test := case.status.caught_by)}
        seeds = sorted((reaching | killers) & trusted or trusted)
        # Kept for the gate, and for checking the differences on the base.
        planned = min(DRAFTS_PLANNED, len(self._gaps)) * self._draft_seconds
        kept = min(planned, max(self._seconds / 3, self._draft_seconds))
        seconds = max(self._seconds - kept - self._start_up, self._seconds / 2)
        if not targets:
            seconds = min(seconds, SECONDS_WITHOUT_GAPS)
        if seconds < 1:
            return Search()
        self._context.step(
            f"Looking for inputs that show {'the gaps' if targets else 'what changed'}, "
            f"for up to {self._seconds if targets else seconds:.0f} s"
        )
        run = bench.runner(self._suite, "witness", "(the witness search)")
        # Whole seconds: they are part of a job, and so of its key in the cache.
        return self._suite.project.search_witnesses(targets, seeds, run, int(seconds), bench.slots)

    def _has_time(self, seconds: float) -> bool:
        bench = self._context.bench
        return seconds <= min(self._end - bench.clock, bench.remaining)

    def _may_judge(self) -> bool:
        """On a slow machine, overrunning the step is better than dropping its only test."""
        if self.closed or self._refusals:
            return self._has_time(self._draft_seconds)
        return self._draft_seconds <= self._context.bench.remaining

    def _open(self) -> list[Gap]:
        return [gap for gap in self._gaps if gap not in self.closed and gap not in self.merged]

    def _judge(self, candidates: list[Candidate]) -> None:
        """One at a time, as each test may close the gaps of those after it."""
        for candidate in candidates:
            gap, case = self._places[candidate.target]
            if len(self.closed) == MAX_TESTS or not self._may_judge():
                return
            offered = {other.finding.test.source for other in self.closed if other.finding.test}
            if gap not in self._open() or candidate.source in offered:
                continue
            path = self._free_path(candidate.path)
            [judged] = judge_drafts(self._context, [Draft(case, path, candidate.source, "search")])
            if judged.test and not self._is_missed(case):
                continue
            if judged.test:
                self._close(gap, case, candidate, judged.test)
                self._merge(gap, judged.test, candidates)
            else:
                self._refusals[gap.finding.id] = judged.refusal

    def _is_missed(self, case: Case) -> bool:
        """A test makes its mutant a headline, so that is confirmed, outside the step's time."""
        bench = self._context.bench
        if not case.status.confirmed and len(self.closed) < MAX_HEADLINES:
            started = bench.clock
            confirm(bench, [case])
            self._end += bench.clock - started
        return case.status.name in ("missed", "unreached")

    def _free_path(self, path: str) -> str:
        taken = {gap.finding.test.path for gap in self.closed if gap.finding.test}
        file = PurePosixPath(path)
        # In the middle, as a runner may go by how a name starts or by how it ends.
        numbered = file.with_name(file.name.replace("_", f"_{len(taken) + 1}_", 1))
        return str(numbered) if path in taken else path

    def _close(self, gap: Gap, case: Case, candidate: Candidate, test: OfferedTest) -> None:
        clean, finding = self._context.bench.scrubber.clean, gap.finding
        said = {
            key: clean(getattr(candidate.witness, key))
            for key in ("call", "on_change", "on_mutant")
        }
        witness = candidate.witness.model_copy(update=said)
        finding.test, finding.witness, finding.mutant = test, witness, case.mutant.id
        if finding.kind != "unreached":
            finding.kind = kind_of(case.mutant)
            finding.line, finding.end_line = case.mutant.line, case.mutant.end_line
        shown = f"`{witness.call}` {witness.on_change}"
        if finding.kind == "undone":
            finding.summary = f"{undone(case)}, though {shown} now and {witness.on_mutant} then."
        else:
            finding.summary = (
                f"{shown}; with {case.mutant.description} it {witness.on_mutant}, "
                f"and {no_test(self._suite.project.info)} notices."
            )
        self.closed.append(gap)

    def _merge(self, gap: Gap, test: OfferedTest, candidates: Sequence[Candidate]) -> None:
        """Nearby gaps that this test closes too had one cause: that it was missing."""
        place = (gap.lead.mutant.path, gap.lead.mutant.symbol)
        witnessed = [self._places[candidate.target] for candidate in candidates]
        same_test = {one.target for one in candidates if one.source == test.source}
        rivals = {
            other.finding.id: case
            for other, case in reversed(witnessed)
            if other in self._open()
            and ((case.mutant.path, case.mutant.symbol) == place or case.mutant.id in same_test)
        }
        rounds = math.ceil(len(rivals) / self._context.bench.slots)
        if not rivals or not self._has_time(rounds * self._start_up):
            return
        for case in also_killed(self._context, test, list(rivals.values())):
            other = self._places[case.mutant.id][0]
            gap.cases += other.cases
            gap.finding.mutants += other.finding.mutants
            self.merged.append(other)

    def _diagnosis(self, gap: Gap, search: Search) -> Diagnosis:
        found = [search.diagnoses[one] for one in gap.finding.mutants if one in search.diagnoses]
        inputs = max((diagnosis.inputs for diagnosis in found), default=0)
        if refusal := self._refusals.get(gap.finding.id):
            text = f"The search wrote a test, and the gate refused it. {refusal}"
            return Diagnosis(kind="not_observable", inputs=inputs, text=text)
        if any(candidate.target in gap.finding.mutants for candidate in search.candidates):
            text = "The search wrote a test, but stopped before verifying it."
            return Diagnosis(kind="cut_short", inputs=inputs, text=text)
        if not found:
            return Diagnosis(
                kind="cut_short", inputs=0, text="The search stopped before it got here."
            )
        return min(found, key=lambda diagnosis: _TELLING.index(diagnosis.kind))
