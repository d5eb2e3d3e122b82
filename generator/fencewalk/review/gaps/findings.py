"""Groups the mutants that got past the tests by root cause, into findings."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby

from fencewalk.record.base import file_of, function_of
from fencewalk.record.gaps import Finding, FindingKind, MutantInfo
from fencewalk.render.wording import no_test
from fencewalk.review.dismissals import mark_dismissed
from fencewalk.review.gaps.mutants import lasting_id
from fencewalk.review.mutant import Gap, Mutant
from fencewalk.text import split_lines, utf8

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
NAMED_TESTS = 5
NAMED_PLACES = 2
_JOINTS = (" and", " or", " &&", " ||")
_MISSED = ("missed", "missed_so_far")


def family_rank(info: MutantInfo) -> int:
    """0 for the most telling family."""
    return list(UNCHECKED).index(info.family) if info.family in UNCHECKED else len(UNCHECKED)


def group_gaps(mutants: Sequence[Mutant]) -> list[Gap]:
    """One gap for each root cause, in the order of the source. Dismissed ones are marked."""
    groups: list[list[Mutant]] = []
    ordered = sorted(mutants, key=lambda mutant: (mutant.info.path, mutant.info.line))
    for _, together in groupby(ordered, _place):
        own = list(together)
        blocks = _unreached_blocks(own)
        if blocks and not any(map(_may_run, own)):
            groups.append([one for one in own if one.status.name in ("unreached", *_MISSED)])
            continue
        groups += blocks
        for missed in _missed_groups(own):
            if block := next((one for one in blocks if _leads_into(missed, one, own)), None):
                block += missed
            else:
                groups.append(missed)
    by_cause: dict[Hashable, list[Mutant]] = defaultdict(list)
    for number, group in enumerate(groups):
        by_cause[_wider_cause(group) or number] += group
    taken: set[str] = set()
    gaps = [_gap(group, taken) for group in by_cause.values()]
    checked = {(one.info.path, one.info.line) for one in mutants if one.status.name == "caught"}
    for gap in gaps:
        gap.partly_checked = (gap.lead.info.path, gap.lead.info.line) in checked
    return gaps


def _wider_cause(group: Sequence[Mutant]) -> Hashable:
    """One edit that was made in many places, or the rows of one table that stand apart."""
    if any(one.status.name != "missed" for one in group):
        return None
    lead = min(group, key=_lead_first)
    info = lead.info
    if not info.symbol and (row := re.match(r"\w+ = ([\w.]+)\(", info.before)):
        return info.path, row[1]
    return (words := _undone_words(info)) and (id(lead.suite), words)


def _undone_words(info: MutantInfo) -> Hashable:
    """Those that an undone edit had added and removed. None for another mutant, or a reordering."""
    head, base = (Counter(re.findall(r"\w+", text)) for text in (info.before, info.after))
    words = frozenset(head - base), frozenset(base - head)
    return words if info.family == "undo" and any(words) else None


def _place(mutant: Mutant) -> tuple[str, str]:
    """Its function; or its whole file, if no test loads that."""
    return mutant.info.path, "" if mutant.evidence.harness == "unloaded" else mutant.info.symbol


def _may_run(mutant: Mutant) -> bool:
    """A missed mutant that could not be traced, such as a deleted `yield`, does not show that."""
    if mutant.status.name in _MISSED:
        return mutant.reach is not None
    return mutant.status.name in ("caught", "timeout")


def _unreached_blocks(mutants: Sequence[Mutant]) -> list[list[Mutant]]:
    """Runs of unreached lines with no reached line between them."""
    runs = groupby(mutants, lambda mutant: mutant.status.name == "unreached")
    return [list(run) for is_unreached, run in runs if is_unreached]


def _missed_groups(mutants: Sequence[Mutant]) -> list[list[Mutant]]:
    """The missed mutants of one statement, of one long condition, or of the rows of one table."""
    groups: list[list[Mutant]] = []
    reaches_to = 0
    for mutant in mutants:
        info = mutant.info
        if mutant.status.name not in _MISSED:
            continue
        if info.line > reaches_to and not (groups and _is_next_row(groups[-1][-1].info, info)):
            groups.append([])
        groups[-1].append(mutant)
        is_short = info.end_line - info.line < MAX_SHARED_SPAN
        reaches_to = max(reaches_to, info.end_line if is_short else info.line)
    return groups


def _is_next_row(previous: MutantInfo, info: MutantInfo) -> bool:
    rows = previous.before.rstrip(), info.before.rstrip()
    indents = {len(row) - len(row.lstrip()) for row in rows}
    is_row = rows[0].endswith(",") and len(indents) == 1
    is_chained = rows[0].endswith(_JOINTS) or f" {rows[1].lstrip().partition(' ')[0]}" in _JOINTS
    return info.line == previous.end_line + 1 and (is_row or is_chained)


def _leads_into(
    missed: Sequence[Mutant], block: Sequence[Mutant], function: Sequence[Mutant]
) -> bool:
    """A condition that is never true, and the branch that never runs, are one cause."""
    first = block[0].info.line
    if missed[0].info.line >= first:
        return False
    between = range(max(mutant.info.line for mutant in missed) + 1, first)
    if any(mutant.info.line in between for mutant in function):
        return False
    # So are a function that is never called and its default values, which only an import runs.
    only_imported = all(mutant.reach and not mutant.reach.tests for mutant in missed)
    return only_imported or any(mutant.info.family in ("condition", "guard") for mutant in missed)


def _gap(mutants: list[Mutant], taken: set[str]) -> Gap:
    unreached = [mutant for mutant in mutants if mutant.status.name == "unreached"]
    ranked = sorted(mutants, key=_lead_first)
    first, lead = mutants[0].info, ranked[0].info
    subject = no_test(ranked[0].suite.info).capitalize()
    kind: FindingKind = "unreached" if unreached else kind_of(lead)
    place = [first.path, first.symbol, first.before.partition("\n")[0]]
    finding = Finding(
        id=lasting_id("unreached" if unreached else "gap", place, taken),
        kind=kind,
        path=lead.path,
        line=first.line if unreached else lead.line,
        end_line=max(mutant.info.end_line for mutant in unreached or ranked[:1]),
        summary=_unreached(subject, unreached) if unreached else _missed(subject, ranked),
        mutant=lead.id,
        mutants=[mutant.info.id for mutant in ranked],
        reached_by=_reached_by(ranked[0]),
    )
    mark_dismissed(ranked[0].suite.change, finding, [mutant.info for mutant in ranked])
    return Gap(finding, ranked)


def _reached_by(mutant: Mutant) -> list[str]:
    """The change's own tests first, and one case of each function."""
    edited = {file.path for file in mutant.suite.test_files}
    tests = dict.fromkeys(map(function_of, mutant.reach.tests if mutant.reach else ()))
    return sorted(tests, key=lambda test: file_of(test) not in edited)[:NAMED_TESTS]


def kind_of(missed: MutantInfo) -> FindingKind:
    return "undone" if missed.family == "undo" else "gap"


def _lead_first(mutant: Mutant) -> tuple[int, bool, int]:
    status = mutant.status.name
    # Undoing code that never runs shows less than a mistake in it.
    is_idle_undo = status == "unreached" and mutant.info.family == "undo"
    says_less = is_idle_undo or may_be_tidying(mutant.info)
    return ("unreached", *_MISSED).index(status), says_less, family_rank(mutant.info)


def may_be_tidying(info: MutantInfo) -> bool:
    """An undone edit that did more than add words may have been meant to change nothing."""
    head, base = (set(re.findall(r"\w+", text)) for text in (info.before, info.after))
    return info.family == "undo" and not base - {"pass"} < head


def undone(mutant: Mutant) -> str:
    scope = "" if mutant.suite.info.scope == "whole" else " (of those in the scope)"
    return f"This part of the change can be undone and every test still passes{scope}"


def _missed(subject: str, ranked: Sequence[Mutant]) -> str:
    mutant, info = ranked[0], ranked[0].info
    place = f" in `{info.symbol}`" if info.symbol else ""
    unchecked = UNCHECKED.get(info.family, UNCHECKED["model"])
    if mutant.status.name == "missed_so_far":
        return (
            f"The tests may not check {unchecked}{place}: "
            f"with {info.description}, all that ran still pass."
        )
    if info.family == "undo":
        return f"{undone(mutant)}.{_elsewhere(ranked)}"
    return f"{subject} checks {unchecked}{place}: with {info.description}, they all still pass."


def _elsewhere(ranked: Sequence[Mutant]) -> str:
    words = _undone_words(ranked[0].info)
    alike = [one.info for one in ranked[1:] if words and _undone_words(one.info) == words]
    named = ", ".join(f"`{info.path}:{info.line}`" for info in alike[:NAMED_PLACES])
    more = f" and {len(alike) - NAMED_PLACES} more" * (len(alike) > NAMED_PLACES)
    return f" So can the same edit at {named}{more}." * bool(alike)


def _unreached(subject: str, mutants: Sequence[Mutant]) -> str:
    if len({mutant.info.symbol for mutant in mutants}) > 1:
        return f"{subject} loads this file, so any mistake in it would pass."
    *others, last = (f"{a}–{b}" if a < b else f"{a}" for a, b in _stretches(mutants))
    numbers = f"{', '.join(others)} and {last}" if others else last
    lines = "line" if numbers.isdigit() else "lines"
    place = f" of `{symbol}`" if (symbol := mutants[0].info.symbol) else ""
    return f"{subject} runs {lines} {numbers}{place}, so any mistake there would pass."


def _stretches(mutants: Sequence[Mutant]) -> list[tuple[int, int]]:
    """First and last lines. Unchanged code between two stretches has no marker, and may run."""
    first, suite = mutants[0].info, mutants[0].suite
    changed = next(file.lines for file in suite.sources if file.path == first.path)
    lines = split_lines(utf8(suite.change.read(first.path)))
    stretches = [(first.line, first.end_line)]
    for info in (mutant.info for mutant in mutants):
        start, end = stretches[-1]
        if all(n in changed or not lines[n - 1].strip() for n in range(end + 1, info.line)):
            stretches[-1] = start, max(end, info.end_line)
        else:
            stretches.append((info.line, info.end_line))
    return stretches
