"""Puts a written test through the gate, whether a search or a model wrote it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fencewalk.languages.interface import Selection
from fencewalk.record.base import file_of
from fencewalk.record.gaps import GridCell, OfferedTest
from fencewalk.record.runs import Tree
from fencewalk.review.bench import Bench, Run, Trial, WrittenFile, run_ids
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
from fencewalk.review.mutant import Mutant
from fencewalk.sandbox.interface import Edits

_PINS_MACHINE = (
    "It depends on this machine: it fails with another Python, platform, user, date or folder."
)
_FAILS_WITH_DECOYS = "It does not pass on the change with other values in the git-ignored files."
_OUT_OF_BUDGET = "The budget ran out before it was shown to hold on other machines."
NEIGHBOUR_FILES = 5
NEIGHBOUR_TESTS = 200
NEIGHBOUR_SECONDS = 1


@dataclass(frozen=True)
class Draft:
    """A test that was written for a mutant, and has yet to pass the gate."""

    mutant: Mutant
    path: str
    source: str
    origin: Literal["search", "model"]
    model: str | None = None

    def trial(self, tree: Tree, edits: Edits, repeat: int = 0) -> Trial:
        file = WrittenFile(self.mutant.suite, "gate", self.path, self.source, self.mutant.info.id)
        return file.trial(tree, edits, repeat)


@dataclass(frozen=True)
class Decision:
    # None when the gate refused it.
    test: OfferedTest | None
    refusal: str = ""
    # The run that shows why, if running refused it.
    evidence: Run | None = None


def judge_drafts(bench: Bench, drafts: Sequence[Draft]) -> list[Decision]:
    """Most drafts fail on their first two runs, so only the rest get the repeats and the base."""
    judged: dict[int, Decision] = {}
    for index, draft in enumerate(drafts):
        if problems := _problems(bench, draft):
            judged[index] = Decision(None, " ".join(problems))

    def run_open(plan: Callable[[Draft], list[Trial]]) -> dict[int, list[Run]]:
        plans = {index: plan(draft) for index, draft in enumerate(drafts) if index not in judged}
        return dict(zip(plans, bench.run_groups(list(plans.values())), strict=True))

    # Before any run with the real values, whose failure would print what was made from them.
    for index, runs in run_open(_decoy_round).items():
        if runs and (refused := _fails_with_decoys(bench, drafts[index], runs[0])):
            judged[index] = refused
    first = run_open(_first_round)
    for index, (on_change, on_mutant) in first.items():
        if not passes(on_change.report):
            judged[index] = Decision(None, "It does not pass on the change.", on_change)
        elif reason := refusal([on_change.report] * REPEATS, on_mutant.report):
            judged[index] = Decision(None, reason, on_mutant)
    for index, runs in run_open(_elsewhere_round).items():
        if refused := _fails_elsewhere(bench, drafts[index], runs):
            judged[index] = refused
    for index, (together, on_base, *again) in run_open(_second_round).items():
        on_change, on_mutant = first[index]
        alone = _decide(drafts[index], on_base, [on_change, *again], on_mutant)
        reason = _clash(bench, drafts[index], together) if alone.test else None
        judged[index] = Decision(None, reason, together) if reason else alone
    return [judged[index] for index in range(len(drafts))]


def also_killed(bench: Bench, test: OfferedTest, mutants: Sequence[Mutant]) -> list[Mutant]:
    """Which other mutants an offered test fails on. They are added to `test.kills`."""
    drafts = [Draft(mutant, test.path, test.source, test.origin) for mutant in mutants]
    ran = bench.run([draft.trial("mutant", draft.mutant.edits) for draft in drafts])
    killed = [mutant for mutant, one in zip(mutants, ran, strict=True) if fails_in_body(one.report)]
    test.kills += [mutant.info.id for mutant in killed if mutant.info.id not in test.kills]
    return killed


def grade_on_reference(
    bench: Bench, offers: Sequence[tuple[Mutant, OfferedTest]], reference: Edits
) -> None:
    """Adds the grid's fourth column. It comes last, so it can guide nothing."""
    drafts = [Draft(mutant, test.path, test.source, test.origin) for mutant, test in offers]
    ran = bench.run([draft.trial("reference", reference) for draft in drafts])
    for (_, test), one in zip(offers, ran, strict=True):
        test.grid.append(_cell("reference", [one]))


def _problems(bench: Bench, draft: Draft) -> tuple[str, ...]:
    if draft.mutant.suite.change.read(draft.path) is not None:
        return (f"It would overwrite {draft.path}.",)
    if bench.scrubber.redact(draft.source) != draft.source:
        return ("It holds a value from a git-ignored file or from --pass-env.",)
    if bench.scrubber.holds_checkout(draft.source):
        return ("It holds a path of this machine.",)
    return draft.mutant.suite.project.editor.inspect_test(draft.path, draft.source).problems


def _first_round(draft: Draft) -> list[Trial]:
    return [draft.trial("head", {}), draft.trial("mutant", draft.mutant.edits)]


def _elsewhere_round(draft: Draft) -> list[Trial]:
    return [_elsewhere(draft, machine, on_import=True) for machine in range(MACHINES)]


def _decoy_round(draft: Draft) -> list[Trial]:
    decoys = draft.mutant.suite.change.secrets.decoy_edits("gate", every_value=True)
    return [draft.trial("head", decoys)] if decoys else []


def _elsewhere(draft: Draft, machine: int, *, on_import: bool) -> Trial:
    """Its own repeat number gives it one more hash seed."""
    trial = draft.trial("head", {}, REPEATS + machine)
    project = draft.mutant.suite.project
    job = project.runner.job_elsewhere(trial.selection, trial.edits, machine, on_import=on_import)
    return replace(trial, job=job)


def _fails_elsewhere(bench: Bench, draft: Draft, runs: Sequence[Run]) -> Decision | None:
    for machine, ran in enumerate(runs):
        if could_not_load(ran.report):
            [ran] = bench.run([_elsewhere(draft, machine, on_import=False)])
        if ran.result.cut_short:
            return Decision(None, _OUT_OF_BUDGET, ran)
        if not passes(ran.report) and not could_not_load(ran.report):
            return Decision(None, _PINS_MACHINE, ran)
    return None


def _fails_with_decoys(bench: Bench, draft: Draft, ran: Run) -> Decision | None:
    """Where the project itself can't run with every value changed, only the secrets are."""
    if passes(ran.report):
        return None
    if not fails_its_check(ran.report) or _breaks_neighbours(bench, draft):
        if not (decoys := draft.mutant.suite.change.secrets.decoy_edits("gate")):
            return None
        [ran] = bench.run([draft.trial("head", decoys)])
    if passes(ran.report):
        return None
    return Decision(None, _OUT_OF_BUDGET if ran.result.cut_short else _FAILS_WITH_DECOYS, ran)


def _breaks_neighbours(bench: Bench, draft: Draft) -> bool:
    if not (tests := _in_running_order(_neighbours(draft.mutant))):
        return False
    decoys = draft.mutant.suite.change.secrets.decoy_edits("gate", every_value=True)
    plain = Trial(draft.mutant.suite, "gate", Selection(tests))
    without, changed = bench.run([plain, replace(plain, edits=decoys)])
    broken = set(without.report.passed) - set(changed.report.passed)
    return bool(broken) and not changed.result.cut_short


def _second_round(draft: Draft) -> list[Trial]:
    """With no neighbours, the first of these is the first round's again, and costs nothing."""
    tests = _in_running_order([draft.path, *_neighbours(draft.mutant)])
    return [
        replace(draft.trial("head", {}), selection=Selection(tests)),
        draft.trial("base", draft.mutant.suite.versions.base),
        *(draft.trial("head", {}, repeat) for repeat in range(1, REPEATS)),
    ]


def _clash(bench: Bench, draft: Draft, together: Run) -> str | None:
    if passes(together.report):
        return None
    if together.result.cut_short:
        return "The budget ran out before it ran among the project's tests."
    # Some tests fail whenever only a part of the suite runs.
    selection = Selection(_in_running_order(_neighbours(draft.mutant)))
    [without] = bench.run([Trial(draft.mutant.suite, "gate", selection)])
    return clash(draft.path, together.report, without.report)


def _decide(draft: Draft, on_base: Run, on_change: list[Run], on_mutant: Run) -> Decision:
    if reason := refusal([ran.report for ran in on_change], on_mutant.report):
        return Decision(None, reason, next(ran for ran in on_change if not passes(ran.report)))
    if on_base.result.cut_short:
        return Decision(None, "The budget ran out before it ran on the base.", on_base)
    audit = draft.mutant.suite.project.editor.inspect_test(draft.path, draft.source)
    test = OfferedTest(
        path=draft.path,
        source=draft.source,
        pins="existing" if passes(on_base.report) else "new",
        origin=draft.origin,
        model=draft.model,
        grid=[_cell("base", [on_base]), _cell("head", on_change), _cell("mutant", [on_mutant])],
        kills=[draft.mutant.info.id],
        private_names=list(audit.private_names),
    )
    return Decision(test)


def _cell(tree: Tree, ran: list[Run]) -> GridCell:
    return GridCell(tree=tree, result=cell_result(ran[0].report), runs=run_ids(ran))


def _neighbours(mutant: Mutant) -> list[str]:
    """Quick tests that may share the code's state. A written test must pass among them too."""
    suite = mutant.suite
    if not suite.runner.picks_tests:
        return []
    trusted = suite.trusted
    reaching = trusted.intersection(mutant.reach.tests if mutant.reach else ())
    nearest = suite.runner.nearest_tests([mutant.info.path])
    in_scope = {file_of(test) for test in trusted}
    related = dict.fromkeys([*sorted(map(file_of, reaching)), *nearest])
    files = [file for file in related if file in in_scope][:NEIGHBOUR_FILES]
    tests = [test for test in suite.baseline.tests.values() if file_of(test.id) in files]
    chosen, seconds = [], 0.0
    for test in sorted(tests, key=lambda test: test.id not in reaching):
        if test.id in trusted and seconds + test.duration <= NEIGHBOUR_SECONDS:
            chosen.append(test.id)
            seconds += test.duration
    return chosen[:NEIGHBOUR_TESTS]


def _in_running_order(tests: Iterable[str]) -> tuple[str, ...]:
    """As a run of the whole suite would take their files."""
    return tuple(sorted(tests, key=lambda test: file_of(test).split("/")))
