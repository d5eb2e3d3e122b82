"""Closes gaps with no model: a search proposes tests, and the gate decides."""

import math
from collections.abc import Sequence
from pathlib import PurePosixPath

from fencewalk.languages.interface import Candidate, Reach, Search, SearchRequest, Target
from fencewalk.record.differences import Difference
from fencewalk.record.gaps import Diagnosis, OfferedTest
from fencewalk.record.inputs import AddNote, Note, SuiteInfo
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.render.wording import no_test
from fencewalk.review.bench import Bench
from fencewalk.review.gaps.confirm import confirm
from fencewalk.review.gaps.findings import kind_of, undone
from fencewalk.review.gate.offer import MACHINES, REPEATS
from fencewalk.review.mutant import Gap, Mutant
from fencewalk.review.offer import Draft, judge_drafts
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


def find_witnesses(
    bench: Bench, suites: Sequence[Suite], gaps: list[Gap], mutants: Sequence[Mutant], note: AddNote
) -> list[Difference]:
    """Fills the findings in place, and makes one of gaps that one test closes.

    Returns the calls that behave differently on the base.
    """
    suites = [suite for suite in suites if suite.is_usable and suite.sources]
    seconds = min(time_limit([suite.info for suite in suites]), bench.remaining)
    differences: list[Difference] = []
    for suite in suites:
        own = [g for g in gaps if g.lead.suite is suite and g.lead.status.name != "missed_so_far"]
        step = _Step(bench, suite, own, seconds / len(suites))
        if search := step.run([mutant for mutant in mutants if mutant.suite is suite]):
            differences += search.differences
        elif own:
            text = f"There is no witness search for {suite.project.language.name}."
            note(Note(topic="lens", text=text))
        gaps[:] = [gap for gap in gaps if gap not in step.merged]
    return differences


def _worth_searching(gaps: Sequence[Gap]) -> list[Gap]:
    """The worst few; then those on lines that tests run, of which a witness says most."""
    others = sorted(gaps[MAX_HEADLINES:], key=lambda gap: gap.finding.kind == "unreached")
    return [*gaps[:MAX_HEADLINES], *others][:MAX_GAPS]


class _Step:
    def __init__(self, bench: Bench, suite: Suite, gaps: list[Gap], seconds: float) -> None:
        self.closed: list[Gap] = []
        self.merged: list[Gap] = []
        self._bench, self._suite, self._gaps, self._seconds = bench, suite, gaps, seconds
        # The recorded clock, so that a review resumed from the cache decides as it did before.
        self._end = bench.clock + seconds
        self._places = {mutant.info.id: (gap, mutant) for gap in gaps for mutant in gap.mutants}
        self._refusals: dict[str, str] = {}
        self._start_up = max(0.3, suite.start_up * START_UP_MARGIN)
        # The gate's rounds: the change and the mutant; other machines; the base, the repeats and
        # the run among the project's tests.
        rounds = sum(math.ceil(runs / bench.slots) for runs in (2, MACHINES, REPEATS + 1))
        self._draft_seconds = rounds * self._start_up

    def run(self, mutants: Sequence[Mutant]) -> Search | None:
        """None for a language with no search."""
        if search := self._search(mutants):
            self._judge(list(search.candidates))
            for gap in self._open():
                gap.finding.diagnosis = self._diagnosis(gap, search)
        return search

    def _search(self, mutants: Sequence[Mutant]) -> Search | None:
        bench, trusted = self._bench, self._suite.trusted
        targets = [
            Target(
                mutant.info.id,
                mutant.mutation,
                mutant.reach or Reach(elsewhere=True),
                gap.finding.id,
            )
            for gap in _worth_searching(self._gaps)
            for mutant in gap.mutants
        ]
        reaching = {test for mutant in mutants if mutant.reach for test in mutant.reach.tests}
        killers = {test for mutant in mutants if (test := mutant.status.caught_by)}
        seeds = sorted((reaching | killers) & trusted or trusted)
        # Kept for the gate, and for checking the differences on the base.
        planned = min(DRAFTS_PLANNED, len(self._gaps)) * self._draft_seconds
        kept = min(planned, max(self._seconds / 3, self._draft_seconds))
        seconds = max(self._seconds - kept - self._start_up, self._seconds / 2)
        if not targets:
            seconds = min(seconds, SECONDS_WITHOUT_GAPS)
        if seconds < 1:
            return Search()
        self._bench.progress.step(
            f"Looking for inputs that show {'the gaps' if targets else 'what changed'}, "
            f"for up to {self._seconds if targets else seconds:.0f} s"
        )
        run = bench.runner(self._suite, "witness", "(the witness search)")
        # Whole seconds: they are part of a job, and so of its key in the cache.
        failing = self._suite.info.failing
        request = SearchRequest(targets, seeds, failing, int(seconds), bench.slots)
        return self._suite.project.editor.search(request, run)

    def _has_time(self, seconds: float) -> bool:
        bench = self._bench
        return seconds <= min(self._end - bench.clock, bench.remaining)

    def _may_judge(self) -> bool:
        """On a slow machine, overrunning the step is better than dropping its only test."""
        if self.closed or self._refusals:
            return self._has_time(self._draft_seconds)
        return self._draft_seconds <= self._bench.remaining

    def _open(self) -> list[Gap]:
        return [gap for gap in self._gaps if gap not in self.closed and gap not in self.merged]

    def _judge(self, candidates: list[Candidate]) -> None:
        """One at a time, as each test may close the gaps of those after it."""
        for candidate in candidates:
            gap, mutant = self._places[candidate.target]
            if len(self.closed) == MAX_TESTS or not self._may_judge():
                return
            offered = {other.finding.test.code for other in self.closed if other.finding.test}
            if gap not in self._open() or candidate.source in offered:
                continue
            path = self._free_path(candidate.path)
            rivals = self._rivals(gap, candidate, candidates)
            draft = Draft(mutant, candidate.source, path, "search", also=rivals)
            [judged] = judge_drafts(self._bench, [draft])
            if judged.test and not self._is_missed(mutant):
                continue
            if judged.test:
                self._close(gap, mutant, candidate, judged.test)
                self._merge(gap, [one for one in rivals if one.info.id in judged.test.kills])
            else:
                self._refusals[gap.finding.id] = judged.refusal

    def _is_missed(self, mutant: Mutant) -> bool:
        """A test makes its mutant a headline, so that is confirmed, outside the step's time."""
        bench = self._bench
        if not mutant.status.confirmed and len(self.closed) < MAX_HEADLINES:
            started = bench.clock
            confirm(bench, [mutant])
            self._end += bench.clock - started
        return mutant.status.name in ("missed", "unreached")

    def _free_path(self, path: str) -> str:
        taken = {gap.finding.test.path for gap in self.closed if gap.finding.test}
        file = PurePosixPath(path)
        # In the middle, as a runner may go by how a name starts or by how it ends.
        numbered = file.with_name(file.name.replace("_", f"_{len(taken) + 1}_", 1))
        return str(numbered) if path in taken else path

    def _close(self, gap: Gap, mutant: Mutant, candidate: Candidate, test: OfferedTest) -> None:
        finding, witness = gap.finding, candidate.witness
        finding.test, finding.witness, finding.mutant = test, witness, mutant.info.id
        if finding.kind != "unreached":
            finding.kind = kind_of(mutant.info)
            finding.line, finding.end_line = mutant.info.line, mutant.info.end_line
        shown = f"`{witness.call}` {witness.on_change}"
        if finding.kind == "undone":
            finding.summary = f"{undone(mutant)}, though {shown} now and {witness.on_mutant} then."
        else:
            finding.summary = (
                f"{shown}; with {mutant.info.description} it {witness.on_mutant}, "
                f"and {no_test(self._suite.info)} notices."
            )
        self.closed.append(gap)

    def _rivals(
        self, gap: Gap, test: Candidate, candidates: Sequence[Candidate]
    ) -> tuple[Mutant, ...]:
        place = (gap.lead.info.path, gap.lead.info.symbol)
        witnessed = [self._places[candidate.target] for candidate in candidates]
        same_test = {one.target for one in candidates if one.source == test.source}
        rivals = {
            other.finding.id: mutant
            for other, mutant in reversed(witnessed)
            if other in self._open()
            and other is not gap
            and ((mutant.info.path, mutant.info.symbol) == place or mutant.info.id in same_test)
        }
        rounds = math.ceil(len(rivals) / self._bench.slots)
        return tuple(rivals.values()) if self._has_time(rounds * self._start_up) else ()

    def _merge(self, gap: Gap, killed: Sequence[Mutant]) -> None:
        """Nearby gaps that this test closes too had one cause: that it was missing."""
        for mutant in killed:
            other = self._places[mutant.info.id][0]
            gap.mutants += other.mutants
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
