"""Ranks the gaps, and picks at most three headlines, one for each root cause."""

from collections.abc import Sequence

from fencewalk.record.ids import file_of
from fencewalk.record.record import MAX_HEADLINES
from fencewalk.review.context import Gap
from fencewalk.review.gate.headline import objection


def choose_headlines(gaps: list[Gap]) -> list[Gap]:
    """Sorts `gaps`, and sets each finding's `headline` and `caveat`."""
    gaps.sort(key=_strength)
    chosen: list[Gap] = []
    for gap in gaps:
        has_room = len(chosen) < MAX_HEADLINES
        reason = objection(gap.finding, passed_over=gap.passed_over) or _repeat(gap, chosen)
        reason = reason or (_doubt(gap) if has_room else None)
        gap.finding.headline = has_room and not reason
        gap.finding.caveat = reason or _lack(gap)
        if gap.finding.headline:
            chosen.append(gap)
    gaps.sort(key=lambda gap: not gap.finding.headline)
    return chosen


def _strength(gap: Gap) -> tuple[bool, ...]:
    """Evidence first; triage only orders gaps with equal evidence."""
    test, triage = gap.finding.test, gap.finding.triage
    is_real = triage is not None and triage.verdict == "real_gap"
    return (
        not gap.finding.witness,
        not test,
        not (test and test.pins == "existing"),
        not is_real,
        not (triage and triage.concern == "safety"),
    )


def _doubt(gap: Gap) -> str | None:
    reach = gap.lead.reach
    if reach and (barred := sorted(set(reach.tests) & set(gap.lead.suite.barred))):
        return f"{barred[0]} runs this line but fails or is flaky here; it might catch the mutant."
    suite = gap.lead.suite
    # A test that can't even start here leaves no trace, yet may run this line elsewhere.
    unstarted = {error.id for error in suite.baseline.load_errors} | {
        file_of(test.id) for test in suite.baseline.failures if test.outcome == "error"
    }
    nearest = suite.project.nearest_tests([gap.finding.path])[:2] if unstarted else []
    if files := [file for file in nearest if file in unstarted]:
        return f"Tests in {files[0]} can't start here; they might catch the mutant."
    return None


def _repeat(gap: Gap, chosen: Sequence[Gap]) -> str | None:
    for other in chosen:
        kills = other.finding.test.kills if other.finding.test else []
        if other.cause == gap.cause or gap.finding.mutant in kills:
            return f"It has the same cause as {other.finding.id}."
    return None


def _lack(gap: Gap) -> str:
    finding = gap.finding
    if finding.test or finding.kind == "unreached":
        return ""
    if finding.diagnosis and finding.diagnosis.kind == "cut_short":
        return "No witness: the search stopped early."
    if finding.diagnosis:
        return "No witness: the search found no input on which it matters."
    return "No witness: no search ran for an input on which it matters."
