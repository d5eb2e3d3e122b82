"""Puts a written test through the gate, whether a search or a model wrote it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fencewalk.languages.interface import Selection
from fencewalk.record.gaps import GridCell, OfferedTest
from fencewalk.record.runs import Tree
from fencewalk.review.bench import Ran, Trial, run_ids
from fencewalk.review.context import Case, Context
from fencewalk.review.gate.offer import (
    MACHINES,
    REPEATS,
    cell_result,
    clash,
    could_not_load,
    fails_in_body,
    fails_its_check,
    passes,
    refusal,
)
from fencewalk.review.neighbours import in_running_order, neighbours
from fencewalk.sandbox.interface import Edits

_PINS_MACHINE = (
    "It depends on this machine: it fails with another Python, platform, user, date or folder."
)
_FAILS_WITH_DECOYS = "It does not pass on the change with other values in the git-ignored files."
_OUT_OF_BUDGET = "The budget ran out before it was shown to hold on other machines."


@dataclass(frozen=True)
class Draft:
    case: Case
    path: str
    source: str
    origin: Literal["search", "model"]
    model: str | None = None


@dataclass(frozen=True)
class Judged:
    # None when the gate refused it.
    test: OfferedTest | None
    refusal: str = ""
    # The run that shows why, if running refused it.
    evidence: Ran | None = None


def judge_drafts(context: Context, drafts: Sequence[Draft]) -> list[Judged]:
    """Most drafts fail on their first two runs, so only the rest get the repeats and the base."""
    judged: dict[int, Judged] = {}
    for index, draft in enumerate(drafts):
        if problems := _problems(context, draft):
            judged[index] = Judged(None, " ".join(problems))

    def run_open(plan: Callable[[Context, Draft], list[Trial]]) -> dict[int, list[Ran]]:
        plans = {n: plan(context, draft) for n, draft in enumerate(drafts) if n not in judged}
        ran = iter(context.bench.run([trial for trials in plans.values() for trial in trials]))
        return {index: [next(ran) for _ in trials] for index, trials in plans.items()}

    # Before any run with the real values, whose failure would print what was made from them.
    for index, runs in run_open(_decoy_round).items():
        if runs and (refused := _fails_with_decoys(context, drafts[index], runs[0])):
            judged[index] = refused
    first = run_open(_first_round)
    for index, (on_change, on_mutant) in first.items():
        if not passes(on_change.report):
            judged[index] = Judged(None, "It does not pass on the change.", on_change)
        elif reason := refusal([on_change.report] * REPEATS, on_mutant.report):
            judged[index] = Judged(None, reason, on_mutant)
    for index, runs in run_open(_elsewhere_round).items():
        if refused := _fails_elsewhere(context, drafts[index], runs):
            judged[index] = refused
    for index, (together, on_base, *again) in run_open(_second_round).items():
        on_change, on_mutant = first[index]
        alone = _decide(drafts[index], on_base, [on_change, *again], on_mutant)
        reason = _clash(context, drafts[index], together) if alone.test else None
        judged[index] = Judged(None, reason, together) if reason else alone
    return [judged[index] for index in range(len(drafts))]


def also_killed(context: Context, test: OfferedTest, cases: Sequence[Case]) -> list[Case]:
    """Which other mutants an offered test fails on. They are added to `test.kills`."""
    drafts = [Draft(case, test.path, test.source, test.origin) for case in cases]
    ran = context.bench.run([_trial(context, draft, "mutant", 0) for draft in drafts])
    killed = [case for case, one in zip(cases, ran, strict=True) if fails_in_body(one.report)]
    test.kills += [case.mutant.id for case in killed if case.mutant.id not in test.kills]
    return killed


def grade_on_reference(context: Context, offers: Sequence[tuple[Case, OfferedTest]]) -> None:
    """Adds the grid's fourth column. It comes last, so it can guide nothing."""
    drafts = [Draft(case, test.path, test.source, test.origin) for case, test in offers]
    ran = context.bench.run([_trial(context, draft, "reference", 0) for draft in drafts])
    for (_, test), one in zip(offers, ran, strict=True):
        test.grid.append(_cell("reference", [one]))


def _problems(context: Context, draft: Draft) -> tuple[str, ...]:
    if context.change.read(draft.path) is not None:
        return (f"It would overwrite {draft.path}.",)
    if context.bench.scrubber.redact(draft.source) != draft.source:
        return ("It holds a value from a git-ignored file or from --pass-env.",)
    if context.bench.scrubber.holds_checkout(draft.source):
        return ("It holds a path of this machine.",)
    return draft.case.suite.project.audit_test(draft.path, draft.source).problems


def _first_round(context: Context, draft: Draft) -> list[Trial]:
    return [_trial(context, draft, "head", 0), _trial(context, draft, "mutant", 0)]


def _elsewhere_round(context: Context, draft: Draft) -> list[Trial]:
    return [_elsewhere(context, draft, machine, on_import=True) for machine in range(MACHINES)]


def _decoy_round(context: Context, draft: Draft) -> list[Trial]:
    decoys = context.change.secrets.decoy_edits("gate", every_value=True)
    return [_with_edits(context, draft, decoys)] if decoys else []


def _elsewhere(context: Context, draft: Draft, machine: int, *, on_import: bool) -> Trial:
    """Its own repeat number gives it one more hash seed."""
    trial = _trial(context, draft, "head", REPEATS + machine)
    project = draft.case.suite.project
    job = project.job_elsewhere(trial.selection, trial.edits, machine, on_import=on_import)
    return replace(trial, job=job)


def _with_edits(context: Context, draft: Draft, edits: Edits) -> Trial:
    trial = _trial(context, draft, "head", 0)
    return replace(trial, edits={**trial.edits, **edits})


def _fails_elsewhere(context: Context, draft: Draft, runs: Sequence[Ran]) -> Judged | None:
    for machine, ran in enumerate(runs):
        if could_not_load(ran.report):
            [ran] = context.bench.run([_elsewhere(context, draft, machine, on_import=False)])
        if ran.result.cut_short:
            return Judged(None, _OUT_OF_BUDGET, ran)
        if not passes(ran.report) and not could_not_load(ran.report):
            return Judged(None, _PINS_MACHINE, ran)
    return None


def _fails_with_decoys(context: Context, draft: Draft, ran: Ran) -> Judged | None:
    """Where the project itself can't run with every value changed, only the secrets are."""
    if passes(ran.report):
        return None
    if not fails_its_check(ran.report) or _breaks_neighbours(context, draft):
        if not (decoys := context.change.secrets.decoy_edits("gate")):
            return None
        [ran] = context.bench.run([_with_edits(context, draft, decoys)])
    if passes(ran.report):
        return None
    return Judged(None, _OUT_OF_BUDGET if ran.result.cut_short else _FAILS_WITH_DECOYS, ran)


def _breaks_neighbours(context: Context, draft: Draft) -> bool:
    if not (tests := in_running_order(neighbours(draft.case))):
        return False
    decoys = context.change.secrets.decoy_edits("gate", every_value=True)
    plain = Trial(draft.case.suite, "gate", Selection(tests))
    without, changed = context.bench.run([plain, replace(plain, edits=decoys)])
    broken = set(without.report.passed) - set(changed.report.passed)
    return bool(broken) and not changed.result.cut_short


def _second_round(context: Context, draft: Draft) -> list[Trial]:
    """With no neighbours, the first of these is the first round's again, and costs nothing."""
    tests = in_running_order([draft.path, *neighbours(draft.case)])
    return [
        replace(_trial(context, draft, "head", 0), selection=Selection(tests)),
        _trial(context, draft, "base", 0),
        *(_trial(context, draft, "head", repeat) for repeat in range(1, REPEATS)),
    ]


def _clash(context: Context, draft: Draft, together: Ran) -> str | None:
    if passes(together.report):
        return None
    if together.result.cut_short:
        return "The budget ran out before it ran among the project's tests."
    # Some tests fail whenever only a part of the suite runs.
    selection = Selection(in_running_order(neighbours(draft.case)))
    [without] = context.bench.run([Trial(draft.case.suite, "gate", selection)])
    return clash(draft.path, together.report, without.report)


def _trial(context: Context, draft: Draft, tree: Tree, repeat: int) -> Trial:
    versions: dict[Tree, Edits] = {
        "head": {},
        "base": context.change.to_base(),
        "mutant": draft.case.edits,
        "reference": context.reference or {},
    }
    edits = {**versions[tree], draft.path: draft.source.encode(errors="replace")}
    selection = Selection((draft.path,))
    return Trial(draft.case.suite, "gate", selection, edits, tree, draft.case.mutant.id, repeat)


def _decide(draft: Draft, on_base: Ran, on_change: list[Ran], on_mutant: Ran) -> Judged:
    if reason := refusal([ran.report for ran in on_change], on_mutant.report):
        return Judged(None, reason, next(ran for ran in on_change if not passes(ran.report)))
    if on_base.result.cut_short:
        return Judged(None, "The budget ran out before it ran on the base.", on_base)
    audit = draft.case.suite.project.audit_test(draft.path, draft.source)
    test = OfferedTest(
        path=draft.path,
        source=draft.source,
        pins="existing" if passes(on_base.report) else "new",
        origin=draft.origin,
        model=draft.model,
        grid=[_cell("base", [on_base]), _cell("head", on_change), _cell("mutant", [on_mutant])],
        kills=[draft.case.mutant.id],
        private_names=list(audit.private_names),
    )
    return Judged(test)


def _cell(tree: Tree, ran: list[Ran]) -> GridCell:
    return GridCell(tree=tree, result=cell_result(ran[0].report), runs=run_ids(ran))
