"""Runs a record's evidence again, with no model and no cache, and says what still holds."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from fencewalk.change.git import git_line
from fencewalk.change.patches import apply_patch
from fencewalk.errors import BadInput
from fencewalk.files import temporary_folder
from fencewalk.languages.interface import Mutation
from fencewalk.paths import is_under
from fencewalk.record import Record
from fencewalk.record.base import file_of
from fencewalk.record.claim import Claim, Verdict
from fencewalk.record.gaps import Finding, MutantInfo, OfferedTest
from fencewalk.record.inputs import ChangeInfo, SuiteInfo
from fencewalk.record.probes import Probe
from fencewalk.render.wording import PROBE_STATUSES, STATUSES, VERDICTS
from fencewalk.review import staging
from fencewalk.review.bench import reports
from fencewalk.review.claim.existing import check_existing_tests
from fencewalk.review.claim.trials import run_before_and_after
from fencewalk.review.gaps.confirm import confirm
from fencewalk.review.gate import offer as gate
from fencewalk.review.gate.claim import Ruling, judge_claim
from fencewalk.review.gate.offer import REPEATS, passes
from fencewalk.review.gate.status import Evidence
from fencewalk.review.mutant import Mutant
from fencewalk.review.offer import recorded
from fencewalk.review.options import Options
from fencewalk.review.pipeline import open_baselines
from fencewalk.review.probes.board import sort_probes
from fencewalk.review.probes.fixes import Refused, check_fix, must_stay_green, source_file
from fencewalk.review.state import Review
from fencewalk.review.suite import suite_for, suite_that_runs
from fencewalk.review.suspects import check_suspects_fix
from fencewalk.sandbox.interface import Edits

EXAMPLES = ".fencewalk/examples"
# A review skips what does not fit its budget. Here there is nothing to skip.
BUDGET = 3600
_FIX_HOLDS = "Its fix turns it green and breaks nothing"


@dataclass(frozen=True)
class Check:
    """One thing that the record says."""

    statement: str
    # Why it no longer holds; None if it does.
    objection: str | None = None


def verify(record: Record, options: Options) -> Iterator[Check]:
    """`options` says where and how to run; what to run comes from the record."""
    if record.status == "failed" or record.change is None:
        raise BadInput(
            f"Review {record.id} failed, so it has no evidence. Review the change again."
        )
    options = _as_recorded(record, record.change, options)
    with _with_claim_test(record, options) as options, open_baselines(options) as review:
        yield from _check_suites(review, record)
        if record.claim:
            red = {test.id for test in record.red.failing} if record.red else set()
            yield from _check_claim(review, record.claim, checked=red)
        for finding in record.findings:
            info = record.mutant(finding.mutant)
            if info:
                yield from _check_gap(review, finding, info)
            elif finding.difference and finding.test:
                yield from _check_difference(review, finding, finding.test)
        if record.board:
            yield from _check_probes(review, record)


def _as_recorded(record: Record, change: ChangeInfo, options: Options) -> Options:
    repo = _repository_with_base(change, options.repo)
    scopes = {(suite.root, *_arguments(suite)) for suite in record.suites}
    root, *arguments = scopes.pop() if len(scopes) == 1 else ("",)
    folder = (repo / root).resolve()
    return replace(
        options,
        repo=folder if folder.is_dir() and folder.is_relative_to(repo) else repo,
        base=change.base,
        diff=change.diff,
        runner_args=tuple(arguments),
        test_command=record.setup.test_command if record.setup else None,
        budget=options.budget or BUDGET,
        offline=True,
        fresh=True,
    )


@contextmanager
def _with_claim_test(record: Record, options: Options) -> Iterator[Options]:
    """With a claim, even a change that edits no code has a project to run."""
    with temporary_folder() as folder:
        for test in record.claim.tests[:1] if record.claim else []:
            file = Path(folder, f"claim{Path(test.path).suffix[:10]}")
            file.write_bytes(test.source.encode(errors="replace"))
            options = replace(options, claim_test=file)
        yield options


def _arguments(suite: SuiteInfo) -> list[str]:
    """The nearest tests are recorded from the git root; a runner wants them from the project's."""
    if suite.scope == "nearest":
        # Those of several members of a workspace fit on no one command line.
        if not all(is_under(file_of(test), suite.root) for test in suite.arguments):
            return []
        return [test.removeprefix(f"{suite.root}/") for test in suite.arguments]
    return suite.arguments


def _repository_with_base(change: ChangeInfo, repo: Path) -> Path:
    here = repo.resolve()
    examples = [
        folder / EXAMPLES / Path(change.repository).name for folder in (here, *here.parents)
    ]
    for folder in filter(Path.is_dir, [here, *examples]):
        commit = f"{change.base}^{{commit}}"
        if git_line(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", commit):
            return Path(git_line(folder, "rev-parse", "--show-toplevel") or folder).resolve()
    raise BadInput(
        f"{repo} does not have commit {change.base[:12]} of {change.repository}, on which this "
        f"review rests. Name a clone that has it with --repo, or run `git fetch origin "
        f"{change.base}`. For a record of the demo, `fencewalk record recorded_runs/manifest.toml "
        f"--build-only` builds its repository under {EXAMPLES}/."
    )


def _check_suites(review: Review, record: Record) -> Iterator[Check]:
    known = {test for suite in record.suites for test in (*suite.failing, *suite.flaky)}
    known |= {test.id for test in record.red.tests} if record.red else set()
    failing = [test for suite in review.suites for test in suite.info.failing]
    new = [test for test in failing if test not in known]
    if review.suites and any(suite.tests for suite in record.suites):
        ran = any(suite.trusted for suite in review.suites)
        objection = f"`{new[0]}` fails." if new else None if ran else "None of them ran."
        yield Check("The tests that passed on the change pass", objection)
    if record.red and review.record.red:
        red = {test.id for test in review.record.red.failing}
        for test in record.red.failing:
            objection = None if test.id in red else "It was not seen to."
            yield Check(f"`{test.id}` fails because of the change", objection)


def _check_claim(review: Review, claim: Claim, checked: Collection[str]) -> Iterator[Check]:
    bench, suites = review.bench, review.suites
    runs = [run_before_and_after(bench, suites, test.model_copy()) for test in claim.tests]
    existing = check_existing_tests(bench, suites, review.record, claim.text)
    untested: Verdict = (
        "no_checkable_claim" if claim.verdict == "no_checkable_claim" else "unproven"
    )
    ruling = judge_claim(
        [one.evidence(claim.basis) for one in runs],
        without_test=Ruling(untested, "There is no test of the claim, and no test is broken."),
        broken=existing.broken,
        unsettled=existing.unsettled,
    )
    now = f"It is now {VERDICTS[ruling.verdict]}. {ruling.rule}"
    statement = f"The verdict is {VERDICTS[claim.verdict]}"
    if claim.verdict == "no_checkable_claim":
        statement = "The change breaks no test that passed before"
    yield Check(statement, None if ruling.verdict == claim.verdict else now)
    for test in claim.existing_tests:
        if test.state == "broken" and test.id not in checked:
            objection = None if test.id in existing.broken else "It was not seen to break."
            yield Check(f"The change breaks `{test.id}`", objection)


def _check_gap(review: Review, finding: Finding, info: MutantInfo) -> Iterator[Check]:
    statement = f"{finding.id}: the tests miss {info.description} in {info.path}:{info.line}"
    try:
        edits = apply_patch(review.change, info.patch)
    except BadInput:
        yield Check(statement, "Its patch does not apply to the change.")
        return
    if info.status != "missed_so_far":  # Which claims nothing of the other tests.
        yield Check(statement, _notices(review, info, edits) if edits else "Its patch is empty.")
    if finding.test:
        objection = _refuses(review, finding.test, edits)
        yield Check(
            f"{finding.id}: its test passes on the change and fails on the mutant", objection
        )


def _notices(review: Review, info: MutantInfo, edits: Edits) -> str | None:
    suite = suite_for(review.suites, info.path)
    if suite is None or not suite.trusted:
        return "No test passes on the change, so there is none to miss it."
    size = len(review.change.read(info.path) or b"")
    mutation = Mutation(info.path, 0, size, edits.get(info.path) or b"", info.family, "")
    mutant = Mutant(info.model_copy(), mutation, suite, evidence=Evidence(harness="sound"))
    confirm(review.bench, [mutant])
    status = mutant.status
    if status.caught_by:
        return f"`{status.caught_by}` notices it."
    return None if status.name == "missed" else f"It is {STATUSES[status.name]}. {status.reason}"


def _refuses(review: Review, test: OfferedTest, mutant: Edits | None) -> str | None:
    """With no mutant, it is the test of a difference."""
    bench = review.bench
    try:
        new = recorded(suite_that_runs(review.suites, test.path), test)
    except BadInput:
        return "Its patch does not apply to the change."
    staged = staging.alone(new)
    repeats = [replace(staged, repeat=number) for number in range(REPEATS)]
    on_base, *on_change = reports(staging.run(bench, [*staging.on_base(bench, [new]), *repeats]))
    if mutant is None:
        refusal = gate.refusal_of_difference(on_change)
    else:
        [on_mutant] = reports(staging.run(bench, [staged.under(mutant, "mutant")]))
        refusal = gate.refusal_on_change(on_change) or gate.refusal_on_mutant(on_mutant)
    if refusal:
        return refusal.reason
    if passes(on_base) != (test.pins == "existing"):
        return f"It {'passes' if passes(on_base) else 'fails'} before the change, unlike then."
    return None


def _check_difference(review: Review, finding: Finding, test: OfferedTest) -> Iterator[Check]:
    before = "passes before the change" if test.pins == "existing" else "needs the change"
    yield Check(f"{finding.id}: its test {before} and fails on it", _refuses(review, test, None))
    if finding.fix:
        objection = None
        try:
            check_suspects_fix(review, finding.id, test, _fix_edits(review, finding.fix.patch))
        except (BadInput, Refused) as refused:
            objection = str(refused)
        yield Check(_FIX_HOLDS, objection)


def _check_probes(review: Review, record: Record) -> Iterator[Check]:
    probes = record.board.probes if record.board else []
    probes = [probe for probe in probes if probe.status != "broken_test"]
    again = sort_probes(
        review.bench,
        review.suites,
        [probe.model_copy(update={"status": "broken_test", "runs": []}) for probe in probes],
    )
    others = must_stay_green(probes, record.claim)
    for probe, now in zip(probes, (one.probe for one in again), strict=True):
        objection = f"{PROBE_STATUSES[now.status]} now. {now.reason}"
        statement = f"{PROBE_STATUSES[probe.status]}: {probe.behaviour.rstrip('.')}"
        yield Check(statement, None if now.status == probe.status else objection)
        if probe.fix:
            yield Check(_FIX_HOLDS, _fix_fails(review, probe, probe.fix.patch, others))


def _fix_fails(
    review: Review, probe: Probe, patch: str, others: list[tuple[str, str]]
) -> str | None:
    try:
        edits = _fix_edits(review, patch)
    except Refused as refused:
        return str(refused)
    return check_fix(review.bench, review.suites, probe, edits, others)[0]


def _fix_edits(review: Review, patch: str) -> Edits:
    try:
        edits = apply_patch(review.change, patch)
    except BadInput:
        raise Refused("Its patch does not apply to the change.") from None
    for path in edits:
        source_file(review.suites, path)
    return edits
