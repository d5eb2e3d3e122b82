"""Groups missed and unreached mutants by root cause, into findings."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from fencewalk.record.gaps import Finding, Mutant
from fencewalk.render.wording import no_test
from fencewalk.review.context import Case, Gap
from fencewalk.review.gaps.families import rank_of, unchecked_by
from fencewalk.review.gaps.mutants import lasting_id
from fencewalk.text import decode, split_lines

# A mutant of a longer statement says little about each of its lines.
MAX_SHARED_SPAN = 4


def group_gaps(cases: Sequence[Case], ids_in_use: Iterable[str] = ()) -> list[Gap]:
    """Best first."""
    gaps: list[Gap] = []
    taken = set(ids_in_use)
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
        summary=_unreached(subject, cases) if is_block else _missed(subject, lead),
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


def _unreached(subject: str, cases: Sequence[Case]) -> str:
    *others, last = (f"{a}–{b}" if a < b else f"{a}" for a, b in _stretches(cases))
    numbers = f"{', '.join(others)} and {last}" if others else last
    lines = "line" if numbers.isdigit() else "lines"
    place = f" of `{symbol}`" if (symbol := cases[0].mutant.symbol) else ""
    return f"{subject} runs {lines} {numbers}{place}, so any mistake there would pass."


def _stretches(cases: Sequence[Case]) -> list[tuple[int, int]]:
    """First and last lines. Unchanged code between two stretches has no probe, and may well run."""
    first, suite = cases[0].mutant, cases[0].suite
    changed = next(file.lines for file in suite.sources if file.path == first.path)
    lines = split_lines(decode(suite.project.change.read(first.path) or b""))
    stretches = [(first.line, first.end_line)]
    for mutant in (case.mutant for case in cases):
        start, end = stretches[-1]
        if all(n in changed or not lines[n - 1].strip() for n in range(end + 1, mutant.line)):
            stretches[-1] = start, max(end, mutant.end_line)
        else:
            stretches.append((mutant.line, mutant.end_line))
    return stretches


def _weight(gap: Gap) -> tuple[bool, int, int]:
    """A cause before what follows from it; an unreached block ranks with the best of misses."""
    rank = 1 if gap.finding.kind == "unreached" else rank_of(gap.lead.mutant)
    return gap.cause != gap.finding.id, rank, -len(gap.cases)
