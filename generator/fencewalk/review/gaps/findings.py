"""Groups missed and unreached mutants by root cause, into findings."""

from collections.abc import Sequence
from itertools import groupby

from fencewalk.record.gaps import Finding, Mutant
from fencewalk.record.wording import no_test
from fencewalk.review.context import Case, Gap
from fencewalk.review.gaps.families import rank_of, unchecked_by
from fencewalk.review.gaps.mutants import lasting_id

# A mutant of a longer statement says little about each of its lines.
MAX_SHARED_SPAN = 4


def group_gaps(cases: Sequence[Case]) -> list[Gap]:
    """Best first."""
    gaps: list[Gap] = []
    taken: set[str] = set()
    ordered = sorted(cases, key=lambda case: (case.mutant.path, case.mutant.line))
    for _, together in groupby(ordered, lambda case: (case.mutant.path, case.mutant.symbol)):
        own = list(together)
        blocks = [_gap(block, taken) for block in _unreached_blocks(own)]
        missed = [_gap(group, taken) for group in _missed_groups(own)]
        for gap in missed:
            gap.cause = next((b.cause for b in blocks if _leads_into(gap, b, own)), gap.cause)
        gaps += blocks + missed
    return sorted(gaps, key=_weight)


def _unreached_blocks(cases: Sequence[Case]) -> list[list[Case]]:
    """Runs of unreached lines with no reached line between them."""
    runs = groupby(cases, lambda case: case.mutant.status == "unreached")
    return [list(run) for is_unreached, run in runs if is_unreached]


def _missed_groups(cases: Sequence[Case]) -> list[list[Case]]:
    groups: list[list[Case]] = []
    reaches_to = 0
    for case in cases:
        mutant = case.mutant
        if mutant.status != "missed":
            continue
        if mutant.line > reaches_to:
            groups.append([])
        groups[-1].append(case)
        is_short = mutant.end_line - mutant.line < MAX_SHARED_SPAN
        reaches_to = max(reaches_to, mutant.end_line if is_short else mutant.line)
    return groups


def _leads_into(gap: Gap, block: Gap, cases: Sequence[Case]) -> bool:
    """A condition that is never true, and the branch that never runs, are one cause."""
    lines = {case.mutant.line for case in cases}
    if all(case.mutant.status == "unreached" for case in cases if case not in gap.cases):
        return True  # Such as the default values of a function that is never called.
    is_condition = any(case.mutant.family in ("condition", "guard") for case in gap.cases)
    between = range(max(case.mutant.line for case in gap.cases) + 1, block.finding.line)
    return is_condition and gap.finding.line < block.finding.line and lines.isdisjoint(between)


def _gap(cases: list[Case], taken: set[str]) -> Gap:
    first = cases[0].mutant
    ranked = sorted(cases, key=lambda case: rank_of(case.mutant))
    lead = ranked[0].mutant
    is_block = lead.status == "unreached"
    subject = no_test(ranked[0].suite.project.info).capitalize()
    end_line = max(case.mutant.end_line for case in cases) if is_block else lead.end_line
    first_line = first.before.partition("\n")[0]
    finding = Finding(
        id=lasting_id(
            "unreached" if is_block else "gap", [first.path, first.symbol, first_line], taken
        ),
        kind="unreached" if is_block else "gap",
        path=lead.path,
        line=first.line if is_block else lead.line,
        end_line=end_line,
        summary=_unreached(subject, first, end_line) if is_block else _missed(subject, lead),
        mutant=lead.id,
        mutants=[case.mutant.id for case in ranked],
    )
    return Gap(finding, ranked, cause=finding.id)


def _missed(subject: str, mutant: Mutant) -> str:
    place = f" in `{mutant.symbol}`" if mutant.symbol else ""
    return (
        f"{subject} checks {unchecked_by(mutant)}{place}: "
        f"with {mutant.description}, they all still pass."
    )


def _unreached(subject: str, first: Mutant, end_line: int) -> str:
    lines = f"line {end_line}" if first.line == end_line else f"lines {first.line}–{end_line}"
    place = f" of `{first.symbol}`" if first.symbol else ""
    return f"{subject} runs {lines}{place}, so any mistake there would pass."


def _weight(gap: Gap) -> tuple[bool, int, int]:
    """A cause before what follows from it; an unreached block ranks with the best of misses."""
    rank = 1 if gap.finding.kind == "unreached" else rank_of(gap.lead.mutant)
    return gap.cause != gap.finding.id, rank, -len(gap.cases)
