"""Groups the mutants that got past the tests by root cause."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby

from fencewalk.paths import parent
from fencewalk.record.gaps import MutantInfo
from fencewalk.review.gaps.families import MISSED, lead_first
from fencewalk.review.mutant import Mutant
from fencewalk.text import split_lines, utf8

# A mutant of a longer statement says little about each of its lines.
MAX_SHARED_SPAN = 4
_JOINTS = (" and", " or", " &&", " ||")
_TABLE = re.compile(r"\s*(?:\w+ )*(\w+)(?:: [^=]+)? = (?:(?:new Set|frozenset)\()?[(\[{]")
_DEFINITION = re.compile(r".*(\b(def|class|function)\b|=>)")
# The description of such a mutant names what it edits, so two that read alike are about one thing.
_NAMING_FAMILIES = ("condition", "guard", "argument", "statement", "copy")


def by_cause(mutants: Sequence[Mutant]) -> list[list[Mutant]]:
    """In the order of the source."""
    ordered = sorted(mutants, key=lambda mutant: (mutant.info.path, mutant.info.line))
    places = [list(together) for _, together in groupby(ordered, _place)]
    caught = {_place(one) for one in mutants if one.status.name in ("caught", "timeout")}
    unchecked = (one[0] for one in places if _place(one[0]) not in caught)
    helpers = sorted({_place(one) for one in unchecked if _is_new_helper(one)})
    found: dict[Hashable, list[Mutant]] = defaultdict(list)
    for number, group in enumerate(group for own in places for group in _in_one_place(own)):
        lead = min(group, key=lead_first)
        found[_helper_of(lead, helpers) or _wider_cause(group, lead) or number] += group
    return list(found.values())


def is_unloaded(mutant: Mutant) -> bool:
    """No test loads its file, or only a child process that does not get to it."""
    loaded, evidence = mutant.suite.baseline.loaded, mutant.evidence
    is_idle = loaded is not None and mutant.info.path not in loaded and evidence.reached is False
    return is_idle or evidence.harness == "unloaded"


def mistake_of(info: MutantInfo) -> str:
    """Equal for one mistake at two places. Whatever is not copied, the mistake is the same."""
    return info.family if info.family == "copy" else info.description


def _in_one_place(own: Sequence[Mutant]) -> Iterator[list[Mutant]]:
    blocks = _unreached_blocks(own)
    if blocks and not any(map(_may_run, own)):
        yield [one for one in own if one.status.name in ("unreached", *MISSED)]
        return
    apart = []
    for missed in _missed_groups(own):
        if block := next((one for one in blocks if _leads_into(missed, one, own)), None):
            block += missed
        else:
            apart.append(missed)
    yield from (*blocks, *apart)


def _is_new_helper(mutant: Mutant) -> bool:
    """It is in a private function that the change adds."""
    name = mutant.info.symbol.rpartition(".")[2]
    if not re.match(r"_[^\W_]|#", name):
        return False
    return not _names(utf8(mutant.suite.change.read_base(mutant.info.path)), name)


def _helper_of(lead: Mutant, unchecked: Sequence[tuple[str, str]]) -> Hashable:
    """If the tests catch nothing in a new helper, they can catch nothing in a call to it."""
    if _place(lead) in unchecked:
        return _place(lead)
    for path, symbol in unchecked:
        if path == lead.info.path and _names(lead.info.before, symbol.rpartition(".")[2]):
            return path, symbol
    return None


def _names(code: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code))


def _wider_cause(group: Sequence[Mutant], lead: Mutant) -> Hashable:
    """A folder that no test loads, one edit in many places, or the scattered rows of one table.

    A table may be spread over several classes, each of which sets the same attribute.
    """
    info = lead.info
    if all(map(is_unloaded, group)):
        return id(lead.suite), parent(info.path)
    if any(one.status.name != "missed" for one in group):
        return None
    if not info.symbol and (row := re.match(r"\w+ = ([\w.]+)\(", info.before)):
        return info.path, row[1]
    if lead.reach and not lead.reach.tests and (table := _table_of(lead)):
        return info.path, table
    if info.family in _NAMING_FAMILIES and info.symbol:
        return info.path, info.symbol, mistake_of(info)
    return (words := undone_words(info)) and (id(lead.suite), words)


def _table_of(mutant: Mutant) -> str:
    """The name of the list or the table whose literal it stands in."""
    lines = split_lines(utf8(mutant.suite.change.read(mutant.info.path)))[: mutant.info.line]
    depth = len(lines[-1]) + 1
    for line in reversed(lines):
        if line.strip() and (own := len(line) - len(line.lstrip())) < depth:
            depth = own
            if _DEFINITION.match(line):
                break
            if found := _TABLE.match(line):
                return found[1]
    return ""


def undone_words(info: MutantInfo) -> Hashable:
    """Those that an undone edit had added and removed. None for another mutant, or a reordering."""
    head, base = (Counter(re.findall(r"\w+", text)) for text in (info.before, info.after))
    words = frozenset(head - base), frozenset(base - head)
    return words if info.family == "undo" and any(words) else None


def _place(mutant: Mutant) -> tuple[str, str]:
    """Its function; or its whole file, if no test loads that."""
    return mutant.info.path, "" if is_unloaded(mutant) else mutant.info.symbol


def _may_run(mutant: Mutant) -> bool:
    """A missed mutant that could not be traced, such as a deleted `yield`, does not show that."""
    if mutant.status.name in MISSED:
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
        if mutant.status.name not in MISSED:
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
    if missed[0].info.line > first:
        return False
    between = range(max(mutant.info.line for mutant in missed) + 1, first)
    if any(mutant.info.line in between for mutant in function):
        return False
    # So are a function that is never called and its default values, which only an import runs.
    only_imported = all(mutant.reach and not mutant.reach.tests for mutant in missed)
    return only_imported or any(mutant.info.family in ("condition", "guard") for mutant in missed)
