"""Makes a finding of the mutants with one root cause, and says in a sentence what they show."""

from collections.abc import Iterable, Sequence

from fencewalk.record.base import file_of, function_of
from fencewalk.record.gaps import Finding, FindingKind, MutantInfo
from fencewalk.render.wording import no_test
from fencewalk.review.dismissals import mark_dismissed
from fencewalk.review.gaps.causes import by_cause, is_unloaded, mistake_of, undone_words
from fencewalk.review.gaps.families import UNCHECKED, lead_first
from fencewalk.review.gaps.mutants import lasting_id
from fencewalk.review.mutant import Gap, Mutant
from fencewalk.text import split_lines, utf8

NAMED_TESTS = 5
NAMED_PLACES = 2


def group_gaps(mutants: Sequence[Mutant]) -> list[Gap]:
    """One gap for each root cause, in the order of the source. Dismissed ones are marked."""
    taken: set[str] = set()
    gaps = [_gap(group, taken) for group in by_cause(mutants)]
    checked = {(one.info.path, one.info.line) for one in mutants if one.status.name == "caught"}
    for gap in gaps:
        gap.partly_checked = (gap.lead.info.path, gap.lead.info.line) in checked
    return gaps


def _gap(mutants: list[Mutant], taken: set[str]) -> Gap:
    ranked = sorted(mutants, key=lead_first)
    lead = ranked[0].info
    # Those that stand elsewhere are only named.
    here = [one for one in mutants if _is_beside(one, ranked[0])]
    first, unreached = here[0].info, [one for one in here if one.status.name == "unreached"]
    subject = no_test(ranked[0].suite.info).capitalize()
    kind: FindingKind = "unreached" if unreached else kind_of(lead)
    summary = _unreached(subject, unreached) if unreached else _missed(subject, ranked[0])
    place = [first.path, first.symbol, first.before.partition("\n")[0]]
    finding = Finding(
        id=lasting_id("unreached" if unreached else "gap", place, taken),
        kind=kind,
        path=lead.path,
        line=first.line if unreached else lead.line,
        end_line=max(mutant.info.end_line for mutant in unreached or ranked[:1]),
        summary=summary + elsewhere(ranked[0], ranked),
        mutant=lead.id,
        mutants=[mutant.info.id for mutant in ranked],
        reached_by=_reached_by(ranked[0]),
    )
    mark_dismissed(ranked[0].suite.change, finding, [mutant.info for mutant in ranked])
    return Gap(finding, ranked)


def _is_beside(mutant: Mutant, lead: Mutant) -> bool:
    is_in_file = mutant.info.path == lead.info.path
    return is_in_file and (mutant.info.symbol == lead.info.symbol or is_unloaded(lead))


def _reached_by(mutant: Mutant) -> list[str]:
    """The change's own tests first, and one case of each function."""
    edited = {file.path for file in mutant.suite.test_files}
    tests = dict.fromkeys(map(function_of, mutant.reach.tests if mutant.reach else ()))
    return sorted(tests, key=lambda test: file_of(test) not in edited)[:NAMED_TESTS]


def kind_of(missed: MutantInfo) -> FindingKind:
    return "undone" if missed.family == "undo" else "gap"


def undone(mutant: Mutant) -> str:
    scope = "" if mutant.suite.info.scope == "whole" else " (of those in the scope)"
    return f"This part of the change can be undone and every test still passes{scope}"


def _missed(subject: str, mutant: Mutant) -> str:
    info = mutant.info
    place = f" in `{info.symbol}`" if info.symbol else ""
    unchecked = UNCHECKED.get(info.family, UNCHECKED["model"])
    if mutant.status.name == "missed_so_far":
        return (
            f"The tests may not check {unchecked}{place}: "
            f"with {info.description}, all that ran still pass."
        )
    if info.family == "undo":
        return f"{undone(mutant)}."
    return f"{subject} checks {unchecked}{place}: with {info.description}, they all still pass."


def elsewhere(lead: Mutant, mutants: Sequence[Mutant]) -> str:
    """The other places with the same cause, where a reader would not expect them."""
    others = [one for one in mutants if _place(one) != _place(lead)]
    if is_unloaded(lead):
        paths = [one.info.path for one in others if one.info.path != lead.info.path]
        return _listed("The same goes for", paths)
    words = undone_words(lead.info)
    if alike := [one for one in others if words and undone_words(one.info) == words]:
        return _listed("So can the same edit at", map(_place, alike))
    apart = (
        one for one in others if one.info.symbol if not _is_beside(one, lead) or _is_twin(one, lead)
    )
    return _listed("Related mistakes pass at", map(_place, apart))


def _is_twin(mutant: Mutant, lead: Mutant) -> bool:
    return mutant.status.name == "missed" and mistake_of(mutant.info) == mistake_of(lead.info)


def _place(mutant: Mutant) -> str:
    return f"{mutant.info.path}:{mutant.info.line}"


def _listed(opening: str, places: Iterable[str]) -> str:
    named = [f"`{one}`" for one in dict.fromkeys(places)]
    more = f" and {len(named) - NAMED_PLACES} more" * (len(named) > NAMED_PLACES)
    return f" {opening} {', '.join(named[:NAMED_PLACES])}{more}." * bool(named)


def _unreached(subject: str, mutants: Sequence[Mutant]) -> str:
    if len({mutant.info.symbol for mutant in mutants}) > 1:
        return f"{subject} runs the changed code of this file, so any mistake in it would pass."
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
