"""Groups the mutants that got past the tests by root cause, into findings."""

from collections.abc import Sequence
from itertools import groupby

from fencewalk.record.gaps import Finding, FindingKind, Mutant
from fencewalk.render.wording import no_test
from fencewalk.review.context import Case, Gap
from fencewalk.review.gaps.mutants import lasting_id
from fencewalk.text import decode, split_lines

# What a missed mutant of each family leaves unchecked, the most telling family first.
UNCHECKED = {
    "undo": "this change",
    "boundary": "the exact boundary",
    "guard": "what this guard prevents",
    "copy": "that this is a copy",
    "argument": "the effect of this argument",
    "await": "that this is waited for",
    "nullish": "this fallback",
    "condition": "both sides of this condition",
    "operator": "the result of this operation",
    "return": "what is returned here",
    "optional": "the case where this value is missing",
    "model": "this line closely enough",
    "statement": "the effect of this statement",
    "constant": "this value",
}
# A mutant of a longer statement says little about each of its lines.
MAX_SHARED_SPAN = 4
_MISSED = ("missed", "missed_so_far")


def family_rank(mutant: Mutant) -> int:
    """0 for the most telling family."""
    return list(UNCHECKED).index(mutant.family) if mutant.family in UNCHECKED else len(UNCHECKED)


def group_gaps(cases: Sequence[Case]) -> list[Gap]:
    """One gap for each root cause, in the order of the source."""
    groups: list[list[Case]] = []
    ordered = sorted(cases, key=lambda case: (case.mutant.path, case.mutant.line))
    for _, together in groupby(ordered, lambda case: (case.mutant.path, case.mutant.symbol)):
        own = list(together)
        blocks = _unreached_blocks(own)
        groups += blocks
        for missed in _missed_groups(own):
            if block := next((one for one in blocks if _leads_into(missed, one, own)), None):
                block += missed
            else:
                groups.append(missed)
    taken: set[str] = set()
    return [_gap(group, taken) for group in groups]


def _unreached_blocks(cases: Sequence[Case]) -> list[list[Case]]:
    """Runs of unreached lines with no reached line between them."""
    runs = groupby(cases, lambda case: case.status.name == "unreached")
    return [list(run) for is_unreached, run in runs if is_unreached]


def _missed_groups(cases: Sequence[Case]) -> list[list[Case]]:
    """The missed mutants of one statement, or of the rows of one table."""
    groups: list[list[Case]] = []
    reaches_to = 0
    for case in cases:
        mutant = case.mutant
        if case.status.name not in _MISSED:
            continue
        if mutant.line > reaches_to and not (
            groups and _is_next_row(groups[-1][-1].mutant, mutant)
        ):
            groups.append([])
        groups[-1].append(case)
        is_short = mutant.end_line - mutant.line < MAX_SHARED_SPAN
        reaches_to = max(reaches_to, mutant.end_line if is_short else mutant.line)
    return groups


def _is_next_row(previous: Mutant, mutant: Mutant) -> bool:
    rows = previous.before.rstrip(), mutant.before.rstrip()
    indents = {len(row) - len(row.lstrip()) for row in rows}
    return mutant.line == previous.end_line + 1 and rows[0].endswith(",") and len(indents) == 1


def _leads_into(missed: Sequence[Case], block: Sequence[Case], function: Sequence[Case]) -> bool:
    """A condition that is never true, and the branch that never runs, are one cause."""
    first = block[0].mutant.line
    if missed[0].mutant.line >= first:
        return False
    between = range(max(case.mutant.line for case in missed) + 1, first)
    if any(case.mutant.line in between for case in function):
        return False
    # So are a function that is never called and its default values, which only an import runs.
    only_imported = all(case.reach and not case.reach.tests for case in missed)
    return only_imported or any(case.mutant.family in ("condition", "guard") for case in missed)


def _gap(cases: list[Case], taken: set[str]) -> Gap:
    unreached = [case for case in cases if case.status.name == "unreached"]
    ranked = sorted(cases, key=_lead_first)
    first, lead = cases[0].mutant, ranked[0].mutant
    subject = no_test(ranked[0].suite.project.info).capitalize()
    kind: FindingKind = "unreached" if unreached else kind_of(lead)
    place = [first.path, first.symbol, first.before.partition("\n")[0]]
    finding = Finding(
        id=lasting_id("unreached" if unreached else "gap", place, taken),
        kind=kind,
        path=lead.path,
        line=first.line if unreached else lead.line,
        end_line=max(case.mutant.end_line for case in unreached or ranked[:1]),
        summary=_unreached(subject, unreached) if unreached else _missed(subject, ranked[0]),
        mutant=lead.id,
        mutants=[case.mutant.id for case in ranked],
    )
    return Gap(finding, ranked)


def kind_of(missed: Mutant) -> FindingKind:
    return "undone" if missed.family == "undo" else "gap"


def _lead_first(case: Case) -> tuple[int, bool, int]:
    status = case.status.name
    # Undoing code that never runs shows less than a mistake in it.
    is_idle_undo = status == "unreached" and case.mutant.family == "undo"
    return ("unreached", *_MISSED).index(status), is_idle_undo, family_rank(case.mutant)


def undone(case: Case) -> str:
    scope = "" if case.suite.project.info.scope == "whole" else " (of those in the scope)"
    return f"This change can be undone and every test still passes{scope}"


def _missed(subject: str, case: Case) -> str:
    mutant = case.mutant
    place = f" in `{mutant.symbol}`" if mutant.symbol else ""
    unchecked = UNCHECKED.get(mutant.family, UNCHECKED["model"])
    if case.status.name == "missed_so_far":
        return (
            f"The tests may not check {unchecked}{place}: "
            f"with {mutant.description}, all that ran still pass."
        )
    if mutant.family == "undo":
        return f"{undone(case)}."
    return f"{subject} checks {unchecked}{place}: with {mutant.description}, they all still pass."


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
