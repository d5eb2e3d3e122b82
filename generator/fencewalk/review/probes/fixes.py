"""A second opinion on each confirmed gap, and a fix for it. Only running can accept the fix."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from fencewalk.change.change import Change
from fencewalk.change.diffs import make_patch
from fencewalk.models import Answer, Question
from fencewalk.models.prompts import render
from fencewalk.record.claim import Claim
from fencewalk.record.probes import Fix, Probe
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.review.bench import Bench, Run, Trial, WrittenFile, reports, run_ids
from fencewalk.review.gate.offer import REPEATS, passes
from fencewalk.review.gate.probe import fix_refusal
from fencewalk.review.probes.board import Tried, trials
from fencewalk.review.probes.proposer import Proposer
from fencewalk.review.prompting import outcomes, steady
from fencewalk.review.suite import Suite, suite_for, suite_that_runs
from fencewalk.sandbox.interface import Edits
from fencewalk.text import shorten


class Edit(BaseModel):
    path: str
    old: str
    new: str


class Audit(BaseModel):
    assumes_too_much: bool
    reason: str


class Proposal(BaseModel):
    explanation: str = Field(description="The cause and the cure, in one sentence.")
    edits: list[Edit]


@dataclass(eq=False)
class Cause:
    """Confirmed gaps that one fix closes, or that fail alike. The first stands for them."""

    gaps: list[Tried]
    # Why no fix is offered.
    refusal: str = ""


def audit_and_fix(
    bench: Bench,
    suites: Sequence[Suite],
    proposer: Proposer,
    gaps: Sequence[Tried],
    others: Sequence[tuple[str, str]],
) -> list[Cause]:
    _audit(proposer, gaps)
    # A gap that the auditor doubts gets its fix last, and never speaks for an undoubted one.
    causes = _by_failure(sorted(gaps, key=lambda gap: bool(gap.probe.flag)))
    asking = causes[:MAX_HEADLINES]
    failed: dict[str, dict[str, str]] = {}
    for _attempt in range(2):
        questions = [_fix_question(proposer, cause.gaps[0], failed) for cause in asking]
        for cause, answer in zip(asking, proposer.models.ask(questions), strict=True):
            if cause.gaps and answer.value and answer.value.edits:
                _try_fix(bench, suites, cause, answer, others, causes)
                edits = answer.value.model_dump_json(include={"edits"}, indent=1)
                failed[cause.gaps[0].probe.id] = {"edits": edits, "reason": steady(cause.refusal)}
        unfixed = [cause for cause in causes if cause.gaps and not cause.gaps[0].probe.fix]
        fixed = sum(bool(cause.gaps) for cause in causes) - len(unfixed)
        # Again where a fix was refused, and for the first time where there was no room before.
        asking = [cause for cause in unfixed if cause.refusal or cause not in asking]
        asking = asking[: max(0, MAX_HEADLINES - fixed)]
        if not asking or bench.ran_out:
            break
    return [cause for cause in causes if cause.gaps]


def must_stay_green(probes: Sequence[Probe], claim: Claim | None) -> list[tuple[str, str]]:
    """The path and source of each written test that a fix may not break."""
    files = [(probe.path, probe.source) for probe in probes if probe.status == "handled"]
    return files + [(test.path, test.source) for test in (claim.tests if claim else [])]


def check_fix(
    bench: Bench,
    suites: Sequence[Suite],
    probe: Probe,
    edits: Edits,
    others: Sequence[tuple[str, str]],
) -> tuple[str | None, list[str]]:
    """Why the fix may not be offered, if so, and its runs. `others` are more test files."""
    on_probe = bench.run(trials(suites, probe, "fix", edits, range(REPEATS)))
    return check_rest(bench, suites, on_probe, probe.id, edits, others)


def check_rest(
    bench: Bench,
    suites: Sequence[Suite],
    on_test: Sequence[Run],
    subject: str,
    edits: Edits,
    others: Sequence[tuple[str, str]],
) -> tuple[str | None, list[str]]:
    """The same, given the runs with the fix of the test that it is for."""
    if refusal := fix_refusal(reports(on_test), []):
        return refusal, run_ids(on_test)

    pairs = []
    for path, source in others:
        file = WrittenFile(suite_that_runs(suites, path), "fix", path, source, subject)
        pairs.append([*file.trials("head", {}), *file.trials("fix", edits)])
    scopes = [[Trial(suite, "fix", suite.scope, edits, "fix", subject)] for suite in suites]
    ran = bench.run_groups([*scopes, *pairs])
    without = [suite.baseline for suite in suites] + [pair[0].report for pair in ran[len(scopes) :]]
    fixed = [group[-1] for group in ran]
    flaky = {test for suite in suites for test in suite.flaky}
    refusal = fix_refusal(reports(on_test), list(zip(without, reports(fixed), strict=True)), flaky)
    return refusal, run_ids([*on_test, *fixed])


def _audit(proposer: Proposer, gaps: Sequence[Tried]) -> None:
    questions = [Question("audit", render("audit", **_case(proposer, gap)), Audit) for gap in gaps]
    for gap, answer in zip(gaps, proposer.models.ask(questions), strict=True):
        if answer.value and answer.value.assumes_too_much:
            reason = shorten(answer.value.reason, 400)
            gap.probe.flag = reason or "The test assumes more than the intent says."


def _case(proposer: Proposer, gap: Tried) -> dict[str, object]:
    return proposer.brief | {"source": gap.probe.source, "outcomes": outcomes(gap.reports)}


def _fix_question(
    proposer: Proposer, gap: Tried, failed: dict[str, dict[str, str]]
) -> Question[Proposal]:
    prompt = render("fix", **_case(proposer, gap), failed=failed.get(gap.probe.id))
    return Question("fix", prompt, Proposal)


def _by_failure(gaps: Sequence[Tried]) -> list[Cause]:
    """The same crash is one cause. Failed checks may look alike and still have several."""
    causes: dict[tuple[str, str], Cause] = {}
    for gap in gaps:
        failure = gap.reports[0].failures[0]
        key = (failure.exception, failure.message if failure.outcome == "raised" else gap.probe.id)
        causes.setdefault(key, Cause([])).gaps.append(gap)
    return list(causes.values())


def _try_fix(
    bench: Bench,
    suites: Sequence[Suite],
    cause: Cause,
    answer: Answer[Proposal],
    others: Sequence[tuple[str, str]],
    causes: Sequence[Cause],
) -> None:
    assert answer.value
    lead = cause.gaps[0].probe
    try:
        edits = edited_files(suites, answer.value.edits)
    except Refused as refused:
        cause.refusal = str(refused)
        return
    refusal, runs = check_fix(bench, suites, lead, edits, others)
    cause.refusal = refusal or ""
    if refusal:
        return
    lead.fix = fix_of(suites[0].change, edits, answer, runs)

    # Whatever else this fix turns green had the same root cause.
    rest = [other for other in causes if other.gaps and not other.gaps[0].probe.fix]
    groups = [trials(suites, other.gaps[0].probe, "fix", edits) for other in rest]
    for other, (ran,) in zip(rest, bench.run_groups(groups), strict=True):
        if passes(ran.report):
            other.gaps[0].probe.runs += run_ids([ran])
            cause.gaps += other.gaps
            other.gaps = []


def fix_of(change: Change, edits: Edits, answer: Answer[Proposal], runs: list[str]) -> Fix:
    assert answer.value
    patch = "".join(make_patch(path, change.read(path), data) for path, data in edits.items())
    explanation = shorten(answer.value.explanation, 400)
    return Fix(patch=patch, explanation=explanation, model=answer.model, runs=runs)


class Refused(Exception):
    """Why the edits can't be tried."""


def edited_files(suites: Sequence[Suite], edits: Sequence[Edit]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for edit in edits:
        source = files.get(edit.path) or source_file(suites, edit.path)
        old, new = (_as_in(source, text) for text in (edit.old, edit.new))
        if not old or source.count(old) != 1:
            raise Refused(f"The text to replace must occur exactly once in {edit.path}.")
        files[edit.path] = source.replace(old, new)
    return files


def source_file(suites: Sequence[Suite], path: str) -> bytes:
    if suite := suite_for(suites, path):
        change = suite.change
        source = change.read(path) if path in change.paths else None
        is_file = source is not None and not (change.tree / path).is_symlink()
        if is_file and suite.project.language.role(path, source or b"", change) == "source":
            return source or b""
    raise Refused(f"It edits {path!r}, and a fix may edit only the project's source files.")


def _as_in(source: bytes, text: str) -> bytes:
    """The model saw `\\n` line ends, whatever the file has."""
    ending = "\r\n" if b"\r\n" in source else "\n"
    return text.replace("\r\n", "\n").replace("\n", ending).encode(errors="replace")
