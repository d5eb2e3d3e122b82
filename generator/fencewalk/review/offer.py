"""Puts written tests through the gate, each in the place where it will live.

A test runs alone once on each side. All other runs are shared by the tests that get that far.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from fencewalk.change.patches import apply_patch
from fencewalk.errors import BadInput
from fencewalk.languages.host import Misfit, Placement, files_with
from fencewalk.record.base import file_of, function_of
from fencewalk.record.gaps import GridCell, OfferedTest
from fencewalk.record.runs import Tree
from fencewalk.review import staging
from fencewalk.review.bench import Bench, Run, reports, run_ids
from fencewalk.review.gate import offer as gate
from fencewalk.review.gate.offer import MACHINES, REPEATS, Cause, Refusal, passes
from fencewalk.review.mutant import Mutant
from fencewalk.review.staging import NewTest, Staged, alone, together
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits

NEIGHBOUR_FILES = 5
NEIGHBOUR_TESTS = 200
NEIGHBOUR_SECONDS = 2
# The runs that do not grow with the number of tests, and what one takes beside a bare start-up.
_SHARED_RUNS = 6
_OVER_START_UP = 1.8
# The subject of a run of the neighbours alone.
_OWN_TESTS = "the change's tests"

Origin = Literal["search", "model"]


@dataclass(frozen=True)
class Draft:
    """A test that was written for a mutant, and has yet to pass the gate."""

    mutant: Mutant
    # Any imports and one test, at indent 0. Lines inside a string are taken as they are.
    code: str
    # The id of the test that it belongs beside. With the path of a new file, `code` is that file.
    beside: str
    origin: Origin
    model: str | None = None
    # Mutants of other gaps that it is expected to kill too.
    also: tuple[Mutant, ...] = ()


@dataclass(frozen=True)
class DifferenceDraft:
    """A test that should pass on the base and fail on the change. The fields are a `Draft`'s."""

    code: str
    beside: str
    # It shows a crash of new code, so it can't pass on the base.
    needs_change: bool = False


@dataclass(frozen=True)
class Decision:
    # None when the gate refused it.
    test: OfferedTest | None
    refusal: str = ""
    # The run that shows why, if running refused it.
    evidence: Run | None = None
    cause: Cause | None = None


@dataclass(eq=False)
class _Entry:
    """One test before the gate. With no mutant, it is for a difference."""

    test: NewTest
    mutant: Mutant | None
    private_names: Sequence[str] = ()
    runs: dict[Tree, list[Run]] = field(default_factory=dict)
    refused: Decision | None = None
    needs_change: bool = False

    def refuse(self, refusal: Refusal | None, evidence: Run | None = None) -> None:
        if refusal and not self.refused:
            is_cut_short = evidence is not None and evidence.result.cut_short
            cause, reason = gate.OUT_OF_BUDGET if is_cut_short else refusal
            self.refused = Decision(None, reason, evidence, cause)


def room_for(bench: Bench, suite: Suite) -> int:
    """How many tests the budget can see through the gate. None is offered that gets half-way."""
    # The neighbours' own time is known only from a run of the whole suite, where they are warm.
    seconds = bench.remaining - 2.5 * NEIGHBOUR_SECONDS
    rounds = seconds / (min(suite.start_up, suite.pace) * _OVER_START_UP or 1)
    return max(1, int(rounds - _SHARED_RUNS) // 2 * bench.slots)


def judge_drafts(bench: Bench, drafts: Sequence[Draft]) -> list[Decision]:
    """A test that passes keeps its name and its place for the rest of the review."""
    entries = [_enter(bench, one.mutant.suite, one.code, one.beside, one.mutant) for one in drafts]
    _by_suite(bench, entries, _gate_in_best_form)
    decisions = [
        _decide(entry, draft.origin, draft.model)
        for entry, draft in zip(entries, drafts, strict=True)
    ]
    _kill_others(bench, drafts, entries, decisions)
    return decisions


def judge_differences(
    bench: Bench, suite: Suite, drafts: Sequence[DifferenceDraft]
) -> list[Decision]:
    entries = [_enter(bench, suite, draft.code, draft.beside, None) for draft in drafts]
    for entry, draft in zip(entries, drafts, strict=True):
        if isinstance(entry, _Entry):
            entry.needs_change = draft.needs_change
    _by_suite(bench, entries, _gate_differences)
    return [_decide(entry, "search", None) for entry in entries]


def recorded(suite: Suite, test: OfferedTest) -> NewTest:
    """An offered test exactly as its patch has it. Raises `BadInput` if that does not apply."""
    if (source := apply_patch(suite.change, test.patch).get(test.path)) is None:
        raise BadInput(f"The patch does not add a test to {test.path}.")
    new = NewTest(suite, test.beside, Placement(test.id, test.code, source), test.path)
    with suppress(Misfit):  # With a host, it can also be added to the base's version of its file.
        again = staging.new_test(suite, test.code, test.beside or test.path)
        new.host, new.piece = again.host, again.piece
    return new


def grade_on_reference(
    bench: Bench, offers: Sequence[tuple[Mutant, OfferedTest]], reference: Edits
) -> None:
    """Adds the grid's fourth column. It comes last, so it can guide nothing."""
    staged = [alone(recorded(mutant.suite, test)) for mutant, test in offers]
    staged = [replace(one, tree="reference", edits={**reference, **one.edits}) for one in staged]
    for (_, test), ran in zip(offers, staging.run(bench, staged), strict=True):
        test.grid.append(_cell("reference", [ran]))


def _enter(
    bench: Bench, suite: Suite, code: str, beside: str, mutant: Mutant | None
) -> _Entry | Decision:
    """What reading the test shows, before anything runs."""
    problems: Sequence[str] = ()
    if bench.scrubber.redact(code) != code:
        problems = ["It holds a value from a git-ignored file or from --pass-env."]
    elif bench.scrubber.holds_checkout(code):
        problems = ["It holds a path of this machine."]
    try:
        test = staging.new_test(suite, code, beside, mutant.info.id if mutant else None)
    except Misfit as misfit:
        return Decision(None, str(misfit), cause="place")
    inspection = test.inspect()
    if problems := problems or inspection.problems:
        return Decision(None, " ".join(problems), cause="inspection")
    return _Entry(test, mutant, inspection.private_names)


def _by_suite(
    bench: Bench,
    entries: Sequence[_Entry | Decision],
    judge: Callable[[Bench, Suite, list[_Entry]], None],
) -> None:
    entered = [entry for entry in entries if isinstance(entry, _Entry)]
    staging.format_tests(bench, [entry.test for entry in entered])
    for suite in dict.fromkeys(entry.test.suite for entry in entered):
        judge(bench, suite, [entry for entry in entered if entry.test.suite is suite])


def _gate_in_best_form(bench: Bench, suite: Suite, entries: list[_Entry]) -> None:
    """A test that does not hold as a case of another gets a second turn, by itself."""
    for entry in entries:
        entry.test.may_fold = True
    _gate_gaps(bench, suite, entries)
    if again := [entry for entry in entries if entry.refused and entry.test.placement.is_folded]:
        for entry in again:
            entry.test.may_fold, entry.refused, entry.runs = False, None, {}
        _gate_gaps(bench, suite, again)


def _gate_gaps(bench: Bench, suite: Suite, entries: list[_Entry]) -> None:
    offered = suite.project.editor.offered
    _place(entries, offered)
    # Before any run with the real values, whose failure would print what was made from them.
    _with_decoys(bench, suite, dict(zip(_open(entries), together(_tests(entries)), strict=True)))
    _on_both_sides(bench, entries)
    _on_both_sides(bench, _improved(entries, offered))
    _repeat(bench, entries, offered)
    for entry in _open(entries):
        failed = next((ran for ran in entry.runs["head"] if not passes(ran.report)), None)
        entry.refuse(gate.refusal_on_change(reports(entry.runs["head"])), failed)
    staged = dict(zip(_open(entries), together(_tests(entries)), strict=True))
    _on_other_machines(bench, staged, passes)
    staged = dict(zip(_open(entries), staging.on_base(bench, _tests(entries)), strict=True))
    for entry, ran in _run(bench, staged):
        entry.runs["base"] = [ran]
        entry.refuse(gate.OUT_OF_BUDGET if ran.result.cut_short else None, ran)
    offered += [test.placement for test in _tests(entries)]


def _on_both_sides(bench: Bench, entries: Sequence[_Entry]) -> None:
    for entry, ran in _run(bench, {one: alone(one.test) for one in entries}):
        entry.test.narrow(ran.report)
        own = replace(ran, report=gate.only(ran.report, entry.test.placement.id))
        entry.runs["head"] = [own]
        entry.refuse(None if passes(own.report) else gate.FAILS, own)
    staged = {
        one: alone(one.test).under(one.mutant.edits, "mutant") for one in entries if one.mutant
    }
    for entry, ran in _run(bench, staged):
        entry.runs["mutant"] = [ran]
        entry.refuse(gate.refusal_on_mutant(ran.report), ran)


def _gate_differences(bench: Bench, suite: Suite, entries: list[_Entry]) -> None:
    offered = suite.project.editor.offered
    _place(entries, offered)
    decoys = suite.change.secrets.decoy_edits("gate")
    new = [entry for entry in _open(entries) if entry.needs_change]
    for entry, ran in _run(bench, dict(zip(new, staging.on_base(bench, _tests(new)), strict=True))):
        entry.runs["base"] = [ran]
    old = [entry for entry in _open(entries) if not entry.needs_change]
    staged = dict(zip(old, staging.on_base(bench, _tests(old), decoys), strict=True))
    _with_decoys(bench, suite, staged)
    for entry, ran in _run(bench, staged):
        entry.runs["base"] = [ran]
        entry.refuse(None if passes(ran.report) else gate.FAILS_BEFORE, ran)
    _on_other_machines(bench, staged, passes)
    _improved(entries, offered)
    for entry, ran in _run(bench, {one: alone(one.test) for one in _open(entries)}):
        entry.runs["head"] = [ran]
        entry.refuse(gate.refusal_of_difference([ran.report] * REPEATS), ran)
    _repeat(bench, entries, offered)
    for entry in _open(entries):
        last = entry.runs["head"][-1]
        entry.refuse(gate.refusal_of_difference(reports(entry.runs["head"])), last)
    staged = dict(zip(_open(entries), together(_tests(entries)), strict=True))
    _on_other_machines(bench, staged, gate.fails_in_body)
    offered += [test.placement for test in _tests(entries)]


def _open(entries: Iterable[_Entry]) -> list[_Entry]:
    return [entry for entry in entries if not entry.refused]


def _tests(entries: Iterable[_Entry]) -> list[NewTest]:
    return [entry.test for entry in _open(entries)]


def _run(bench: Bench, staged: dict[_Entry, Staged]) -> list[tuple[_Entry, Run]]:
    entries = _open(staged)
    ran = staging.run(bench, [staged[entry] for entry in entries]) if entries else []
    return list(zip(entries, ran, strict=True))


def _place(entries: Sequence[_Entry], offered: Sequence[Placement]) -> None:
    taken = list(offered)
    for entry in _open(entries):
        try:
            entry.test.place(taken)
        except Misfit as misfit:
            entry.refuse(Refusal("place", str(misfit)))
        else:
            taken.append(entry.test.placement)


def _improved(entries: Sequence[_Entry], offered: Sequence[Placement]) -> list[_Entry]:
    """Those that now get a name or an import which a refused test had held."""
    improved = []
    for entry in _open(entries):
        old = entry.test.placement
        if old.is_folded:
            continue
        with suppress(Misfit):
            entry.test.place(
                [*offered, *(t.placement for t in _tests(entries) if t is not entry.test)]
            )
        if entry.test.placement.code == old.code:
            entry.test.placement = old
        else:
            improved.append(entry)
    return improved


def _with_decoys(bench: Bench, suite: Suite, staged: dict[_Entry, Staged]) -> None:
    """Where the project itself can't run with every value changed, only the secrets are."""
    secrets = suite.change.secrets
    if not (decoys := secrets.decoy_edits("gate", every_value=True)):
        return
    for entry, ran in _run(bench, {entry: one.under(decoys) for entry, one in staged.items()}):
        if passes(ran.report):
            continue
        # Alone, as another test may have kept the file from loading.
        one = alone(entry.test) if entry.mutant else staged[entry]
        [ran] = staging.run(bench, [one.under(decoys)])
        is_own_fault = gate.fails_its_check(ran.report) and not _breaks_project(
            bench, entry, decoys
        )
        if not passes(ran.report) and not is_own_fault:
            if not (fewer := secrets.decoy_edits("gate")):
                continue
            [ran] = staging.run(bench, [one.under(fewer)])
        entry.refuse(None if passes(ran.report) else gate.FAILS_WITH_DECOYS, ran)


def _breaks_project(bench: Bench, entry: _Entry, edits: Edits) -> bool:
    if not (tests := _in_running_order(_neighbours([entry]))):
        return False
    plain = Staged(entry.test.suite, "", "head", {}, tests, _OWN_TESTS)
    without, changed = bench.run([plain.trial, plain.under(edits).trial])
    broken = set(without.report.passed) - set(changed.report.passed)
    return bool(broken) and not changed.result.cut_short


def _repeat(bench: Bench, entries: Sequence[_Entry], offered: Sequence[Placement]) -> None:
    """Two more runs on the change. The first is among the project's tests."""
    group = _open(entries)
    if group and (clash := _among_others(bench, group, offered)):
        if len(group) == 1:
            group[0].refuse(*clash)
        else:
            # One at a time, to find those that are at fault.
            kept: list[_Entry] = []
            for entry in group:
                if clash := _among_others(bench, [*kept, entry], offered):
                    entry.refuse(*clash)
                else:
                    kept.append(entry)
    staged = zip(_open(entries), together(_tests(entries), offered), strict=True)
    for entry, ran in _run(bench, {one: replace(it, repeat=REPEATS - 1) for one, it in staged}):
        entry.runs["head"].append(ran)


def _among_others(
    bench: Bench, entries: Sequence[_Entry], offered: Sequence[Placement]
) -> tuple[Refusal, Run] | None:
    suite, tests = entries[0].test.suite, [entry.test for entry in entries]
    paths = {test.placement.path for test in tests}
    others = [*_neighbours(entries), *(one.id for one in offered if one.path in paths)]
    twins = [twin for one in entries if one.mutant for twin in staging.twins(one.test)]
    staged = together(tests, offered)[0]
    selected = _in_running_order([*staged.selected, *twins, *others])
    [ran] = bench.run([replace(staged, selected=selected, repeat=1).trial])
    own = [replace(ran, report=gate.only(ran.report, test.placement.id)) for test in tests]
    for entry, one in zip(entries, own, strict=True):
        if not (passes if entry.mutant else gate.fails_in_body)(one.report):
            return gate.ONLY_ALONE, one
    if any(function_of(test.id) in twins for test in ran.report.failures):
        return gate.FAILS_IN_SUBCLASS, ran
    # A runner that picks no tests has run the whole files.
    expected = set(others) | (suite.trusted & set(ran.report.tests))
    if not expected.issubset(ran.report.passed):
        # Some tests fail whenever only a part of the suite runs.
        edits, rest = files_with(offered), _in_running_order(expected)
        [without] = bench.run([Staged(suite, "", "head", edits, rest, _OWN_TESTS).trial])
        if without.result.cut_short:
            return gate.OUT_OF_BUDGET, without
        if refusal := gate.clash(ran.report, without.report):
            return refusal, ran
    for entry, one in zip(entries, own, strict=True):
        entry.runs["head"][1:] = [one]
    return None


def _on_other_machines(bench: Bench, staged: dict[_Entry, Staged], holds: gate.Rule) -> None:
    """Their own repeat numbers give them two more hash seeds."""
    for machine in range(MACHINES):
        waiting = staged
        for on_import in (True, False):
            told = {
                entry: replace(one, repeat=REPEATS + machine, elsewhere=(machine, on_import))
                for entry, one in waiting.items()
            }
            waiting = {}
            for entry, ran in _run(bench, told):
                if not holds(ran.report) and gate.could_not_load(ran.report):
                    waiting[entry] = staged[entry]
                elif not holds(ran.report):
                    entry.refuse(gate.PINS_MACHINE, ran)


def _decide(entry: _Entry | Decision, origin: Origin, model: str | None) -> Decision:
    if isinstance(entry, Decision):
        return entry
    if entry.refused:
        return entry.refused
    placement, runs = entry.test.placement, entry.runs
    trees: tuple[Tree, ...] = ("base", "head", "mutant")
    # The runs of a whole file say which test it holds.
    ids = {function_of(test) for test in runs["head"][0].report.tests}
    test = OfferedTest(
        path=placement.path,
        id=ids.pop() if placement.id == placement.path and len(ids) == 1 else placement.id,
        patch=placement.patch(entry.test.suite.change.read(placement.path)),
        code=placement.code,
        beside=function_of(placement.id) if placement.is_folded else entry.test.beside,
        pins="existing" if passes(runs["base"][0].report) else "new",
        origin=origin,
        model=model,
        grid=[_cell(tree, runs[tree]) for tree in trees if tree in runs],
        kills=[entry.mutant.info.id] if entry.mutant else [],
        private_names=list(entry.private_names),
    )
    return Decision(test)


def _kill_others(
    bench: Bench,
    drafts: Sequence[Draft],
    entries: Sequence[_Entry | Decision],
    decisions: Sequence[Decision],
) -> None:
    """One run for each other mutant, of the tests that are expected to kill it."""
    claims: dict[Mutant, list[tuple[NewTest, OfferedTest]]] = {}
    for draft, entry, decision in zip(drafts, entries, decisions, strict=True):
        for mutant in dict.fromkeys(draft.also):
            if isinstance(entry, _Entry) and decision.test and mutant is not draft.mutant:
                claims.setdefault(mutant, []).append((entry.test, decision.test))
    tries = [
        (mutant, offer, replace(staged.under(mutant.edits, "mutant"), subject=mutant.info.id))
        for mutant, pairs in claims.items()
        for (_, offer), staged in zip(pairs, together([test for test, _ in pairs]), strict=True)
    ]
    ran = staging.run(bench, [staged for *_, staged in tries]) if tries else []
    for (mutant, offer, _), one in zip(tries, ran, strict=True):
        offer.kills += [mutant.info.id] * gate.fails_in_body(one.report)


def _cell(tree: Tree, ran: list[Run]) -> GridCell:
    ids = list(dict.fromkeys(run_ids(ran)))
    return GridCell(tree=tree, result=gate.cell_result(ran[0].report, tree), runs=ids)


def _neighbours(entries: Sequence[_Entry]) -> list[str]:
    """Quick tests that may share state with the new ones: those of their files come first."""
    suite = entries[0].test.suite
    if not suite.runner.picks_tests:
        return []
    trusted, mutants = suite.trusted, [entry.mutant for entry in entries if entry.mutant]
    reaching = trusted.intersection(t for one in mutants if one.reach for t in one.reach.tests)
    hosts = [entry.test.placement.path for entry in entries]
    nearest = suite.runner.nearest_tests([one.info.path for one in mutants]) if mutants else []
    in_scope = {file_of(test) for test in trusted}
    related = dict.fromkeys([*sorted(map(file_of, reaching)), *nearest])
    files = {*hosts, *[file for file in related if file in in_scope][:NEIGHBOUR_FILES]}
    tests = [test for test in suite.baseline.tests.values() if file_of(test.id) in files]
    chosen, seconds = [], 0.0
    for test in sorted(
        tests, key=lambda one: (file_of(one.id) not in hosts, one.id not in reaching)
    ):
        if test.id in trusted and seconds + test.duration <= NEIGHBOUR_SECONDS:
            chosen.append(test.id)
            seconds += test.duration
    return chosen[:NEIGHBOUR_TESTS]


def _in_running_order(tests: Iterable[str]) -> tuple[str, ...]:
    """As a run of the whole suite would take their files."""
    return tuple(sorted(dict.fromkeys(tests), key=lambda test: file_of(test).split("/")))
