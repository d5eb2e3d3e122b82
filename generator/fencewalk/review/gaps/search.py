"""Closes gaps with what the search found: it proposes tests, and the gate decides."""

import re
from collections.abc import Callable, Mapping, Sequence

from fencewalk.record.base import file_of
from fencewalk.record.gaps import Diagnosis, OfferedTest, Witness
from fencewalk.render.wording import no_test
from fencewalk.review.bench import Bench
from fencewalk.review.gaps.findings import elsewhere, kind_of, undone
from fencewalk.review.mutant import Gap, Mutant
from fencewalk.review.offer import Decision, Draft, judge_drafts, room_for
from fencewalk.review.search import MAX_GAPS
from fencewalk.review.suite import Suite
from fencewalk.search.cases import is_new_call
from fencewalk.search.goals import Goal
from fencewalk.search.leads import POOR, Lead, most_readable
from fencewalk.search.loop import Search
from fencewalk.search.naming import technique_of, wording_of
from fencewalk.search.notebook import Entry
from fencewalk.search.stakes import Mistake
from fencewalk.search.subjects import neighbour
from fencewalk.text import count

# If the gate refuses a gap's best test, the next best gets a turn.
ATTEMPTS = 3
MAX_TESTS = 16
_NO_FUNCTION = Diagnosis(
    kind="not_reached",
    inputs=0,
    text="No function holds or uses this line, so no call was varied.",
)
_NO_TURN = Diagnosis(
    kind="cut_short", inputs=0, text=f"The search takes only the {MAX_GAPS} worst gaps."
)

# Gives other wordings of some of the drafts.
EditDrafts = Callable[[Mapping[Gap, Draft]], Mapping[Gap, Draft]]


def close_gaps(
    bench: Bench,
    suite: Suite,
    search: Search,
    goals: Mapping[Gap, Goal],
    gaps: Sequence[Gap],
    edit: EditDrafts | None,
) -> list[Gap]:
    """Fills the findings in place. Returns the gaps that became part of another.

    `gaps` are all that the search was given, with a goal or without.
    """
    for rank, gap in enumerate(gaps):
        if gap not in goals:
            gap.finding.diagnosis = (_NO_FUNCTION if rank < MAX_GAPS else _NO_TURN).model_copy()
    closing = _Closing(search, goals)
    for _ in range(ATTEMPTS):
        room = room_for(bench, suite)
        chosen = closing.choose(room)
        drafts = {gap: draft for gap, _, draft in chosen}
        # An edit must never cost a test, so there has to be time for the draft after it.
        edited = edit(drafts) if edit and 0 < 2 * len(drafts) <= room else {}
        decisions = {gap: one for gap, one in _judge(bench, edited).items() if one.test}
        decisions |= _judge(bench, {gap: drafts[gap] for gap in drafts if gap not in decisions})
        for gap, lead, draft in chosen:
            if (decision := decisions[gap]).test:
                closing.close(gap, lead, draft, decision.test)
            else:
                closing.refuse(gap, lead, decision.refusal)
    for gap in closing.open:
        gap.finding.diagnosis = _diagnosis(search, goals[gap], closing.refusals.get(gap))
    return closing.merged


def _judge(bench: Bench, drafts: Mapping[Gap, Draft]) -> dict[Gap, Decision]:
    return dict(zip(drafts, judge_drafts(bench, list(drafts.values())), strict=True))


class _Closing:
    def __init__(self, search: Search, goals: Mapping[Gap, Goal]) -> None:
        self.open = list(goals)
        self.merged: list[Gap] = []
        self.refusals: dict[Gap, str] = {}
        self._search, self._varier = search, search.varier
        self._leads = {
            gap: most_readable(search.varier, search.safe_leads(goal))
            for gap, goal in goals.items()
        }
        self._room = MAX_TESTS
        # The names given so far, each after the path of its file.
        self._names: dict[Mutant, str] = {}

    def choose(self, most: int) -> list[tuple[Gap, Lead, Draft]]:
        """A test for each open gap, but for those that another's test should close too."""
        chosen: list[tuple[Gap, Lead, Draft]] = []
        served: set[Gap] = set()
        for gap in self.open:
            if gap in served or not self._leads[gap] or len(chosen) == min(most, self._room):
                continue
            lead = self._leads[gap][0]
            mutant = _mutant_of(gap, lead)
            code, beside = self._write(lead, mutant)
            served.add(gap)
            others = {
                other: same
                for other in self.open
                if other not in served
                if (same := self._closed_too(other, lead, mutant))
            }
            served |= set(others)
            if code:
                draft = Draft(mutant, code, beside, "search", also=(*others.values(),))
                chosen.append((gap, lead, draft))
        return chosen

    def _write(self, lead: Lead, mutant: Mutant) -> tuple[str | None, str]:
        """The test, and the one that it belongs beside."""
        script, info = lead.entry.script, mutant.info
        path = file_of(script.test)
        tests = [*mutant.suite.baseline.tests, *self._names.values()]
        taken = [test for test in tests if file_of(test) == path]
        mistake = Mistake.of(mutant.mutation, mutant.suite.change.read(info.path) or b"")
        name, why = wording_of(self._search, lead, info.symbol, mistake, taken)
        self._names[mutant] = f"{path}::{' '.join(name)}"
        code = self._varier.write(script, lead.contrast.check, name, why)
        # The gate allows a private name, or a reason to skip, only beside a test that has it.
        is_bound = re.search(r"[. ]_[A-Za-z]|skip(if|If|Unless)\(", f" {code}")
        passing = [test for test in taken if test in mutant.suite.trusted and not is_bound]
        return code, neighbour(script.test, name, passing, is_apart=is_new_call(lead.entry))

    def _closed_too(self, other: Gap, lead: Lead, mutant: Mutant) -> Mutant | None:
        """Its mutant that the same check should kill, if it is near or has no better."""
        is_near = (other.lead.info.path, other.lead.info.symbol) == (
            mutant.info.path,
            mutant.info.symbol,
        )
        for one in self._leads[other][: None if is_near else 1]:
            check = one.contrast.check
            # What the set-up leaves is the same after any script.
            is_alike = check.look.startswith("self.") or _is_form_of(lead.entry, one.entry)
            if check == lead.contrast.check and is_alike:
                return _mutant_of(other, one)
        return None

    def refuse(self, gap: Gap, lead: Lead, reason: str) -> None:
        self.refusals[gap] = reason
        self.open.sort(key=lambda one: one in self.refusals)  # Room goes first to the untried.
        del self._names[_mutant_of(gap, lead)]
        origin, look = lead.entry.variant.origin, lead.contrast.check.look
        others = [one for one in self._leads[gap] if one.entry is not lead.entry]
        self._leads[gap] = sorted(
            others,
            key=lambda one: (
                (one.entry.variant.origin == origin) + (one.contrast.check.look == look)
            ),
        )

    def close(self, gap: Gap, lead: Lead, draft: Draft, test: OfferedTest) -> None:
        """Gaps that one test closes had one cause: that it was missing."""
        self._room -= 1
        self.open.remove(gap)
        contrast, script = lead.contrast, lead.entry.script
        witness = Witness(
            call=self._varier.call(script, contrast.look),
            on_change=contrast.holds,
            on_mutant=contrast.fails,
            technique=technique_of(lead),
            seed_test=script.test,
        )
        _enter(gap, draft.mutant, witness, test)
        for other in [one for one in self.open if set(one.finding.mutants) & set(test.kills)]:
            gap.mutants += other.mutants
            gap.finding.mutants += other.finding.mutants
            self.open.remove(other)
            self.merged.append(other)


def _is_form_of(entry: Entry, other: Entry) -> bool:
    """The same, or a shorter form that may not have been tried on all of the other's mutants."""
    own, its = entry.variant, other.variant
    is_shortened = not own.parent and not own.is_own and own.bulk < its.bulk
    is_same = entry.script.code == other.script.code
    return is_same or (is_shortened and (own.origin, own.edits) == (its.origin, its.edits))


def _mutant_of(gap: Gap, lead: Lead) -> Mutant:
    return next(one for one in gap.mutants if lead.target and one.info.id == lead.target.id)


def _enter(gap: Gap, mutant: Mutant, witness: Witness, test: OfferedTest) -> None:
    finding = gap.finding
    finding.test, finding.witness, finding.mutant = test, witness, mutant.info.id
    if finding.kind != "unreached":
        finding.kind, finding.path = kind_of(mutant.info), mutant.info.path
        finding.line, finding.end_line = mutant.info.line, mutant.info.end_line
    shown = f"`{witness.call}` {witness.on_change}"
    if finding.kind == "undone":
        finding.summary = f"{undone(mutant)}, though {shown} now and {witness.on_mutant} then."
    else:
        finding.summary = (
            f"{shown}; with {mutant.info.description} it {witness.on_mutant}, "
            f"and {no_test(mutant.suite.info)} notices."
        )
    finding.summary += elsewhere(mutant, gap.mutants)


def _diagnosis(search: Search, goal: Goal, refusal: str | None) -> Diagnosis:
    mutations = {target.mutation for target in goal.targets}
    entries = [entry for entry in search.notebook.entries.values() if goal.enters(entry)]
    infected = [entry for entry in entries if mutations & entry.on_change.infected]
    inputs = count(len(entries), "input")

    def diagnosis(kind: str, text: str) -> Diagnosis:
        return Diagnosis.model_validate({"kind": kind, "inputs": len(entries), "text": text})

    if refusal:
        return diagnosis(
            "not_observable", f"The search wrote a test, and the gate refused it. {refusal}"
        )
    if search.has_failed:
        return diagnosis("cut_short", "The search could not run any of the tests that it varies.")
    if search.was_cut_short or search.safe_leads(goal):
        return diagnosis(
            "cut_short", f"The search stopped after {inputs}, before it had a verified test."
        )
    if any(lead.score < POOR for lead in search.leads(goal)):
        text = "Each test for it would also pin a new behaviour that may be a mistake."
        return diagnosis("not_observable", text)
    if any(
        search.notebook.contrast(entry, entry.on_change, other)
        for entry in entries
        for mutation, other in entry.on_mutants.items()
        if mutation in mutations
    ):
        return diagnosis(
            "not_observable",
            "Some inputs showed a difference, but none that a steady, sensible test could assert.",
        )
    if infected:
        text = f"The mistake ran on {count(len(infected), 'input')}, and no result showed it."
        return diagnosis("never_escaped", text)
    if any(goal.approach(entry)[0] < 1 or mutations & entry.on_mutants.keys() for entry in entries):
        return diagnosis("never_differed", f"The mistake made no difference on {inputs}.")
    text = (
        f"None of {inputs} to the function ran this line."
        if entries
        else "No call to it was found."
    )
    return diagnosis("not_reached", text)
