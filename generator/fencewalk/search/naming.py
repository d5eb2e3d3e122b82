"""A written test's name. It says only what the test's runs have shown."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from fencewalk.languages.variants import IT, SAME_INPUTS, WARNING, Varier
from fencewalk.record.base import title_of
from fencewalk.search.cases import SHARP, VAGUE, cases_of, is_new_call, spoken
from fencewalk.search.hints import words_of
from fencewalk.search.leads import Lead
from fencewalk.search.loop import Search
from fencewalk.search.outcomes import outcome_of, refusals_of, refuses
from fencewalk.search.reasons import Point, why
from fencewalk.search.stakes import Mistake, Stake, stake_of
from fencewalk.search.subjects import inherited_title, part_of, subject_of

# A longer name is taken only if no shorter one is free.
MAX_WORDS = 11
# The words for a vaguer input would mislead.
NAMEABLE = 0.8 * VAGUE


class Wording(NamedTuple):
    # The subject as the code spells it, or the name of the real test; and then words.
    name: list[str]
    why: str


class Name(NamedTuple):
    start: str
    rest: str = ""
    # It says what sets the test apart.
    is_telling: bool = True


def wording_of(
    search: Search,
    lead: Lead,
    symbol: str,
    mistake: Mistake | None = None,
    taken: Collection[str] = (),
) -> Wording:
    """With no `mistake` it is a difference from the base. `taken` are the tests in its file."""
    namer = _Namer(search, lead, symbol, mistake)
    used = {_key(title_of(test)) for test in taken}
    most = MAX_WORDS * (1 + search.varier.has_titles)

    def rank(name: Name) -> tuple[bool, bool, bool]:
        key = _key(f"{name.start} {name.rest}")
        return key in used, not name.is_telling, len(key) > most

    name = min(namer.names(), key=rank)
    words = [name.start, *(name.rest.split(" ") if name.rest else ())]
    return Wording(words, why(namer.point, is_difference=not mistake))


def technique_of(lead: Lead) -> str:
    techniques = dict.fromkeys(edit.technique for edit in lead.entry.variant.edits)
    return " and ".join(one for one in techniques if one != SAME_INPUTS) or SAME_INPUTS


def _key(title: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(title) if word not in ("test", "a", "an", "the"))


def _point_of(varier: Varier, lead: Lead, symbol: str, stake: Stake, near: set[str]) -> Point:
    """`near` are the words of the changed line and of its function's name."""
    look, code = lead.contrast.check.look, lead.entry.script.code
    subject, cases = subject_of(varier, lead, symbol, near), cases_of(varier, lead.entry)
    # Of several options, the point is the one that the code speaks of.
    cases.sort(key=lambda one: bool(one.option) and not near >= set(words_of(one.option)))
    # What is checked, if that is more than the subject's own result.
    ending = code.rpartition("\n")[2]
    is_indirect = look == IT and re.fullmatch(r"\w+(\.\w+(\(\))?)+", ending)
    part = part_of(ending if is_indirect else look)
    held = rf"(?m)^ *{re.escape(look.replace(IT, ending))} = .*\)$"
    is_result = words_of(part) == words_of(subject) or re.search(held, code)
    # A method that does something, such as `render()`, is no part of its object.
    if is_indirect and ending.endswith(f".{part}()") and not part.startswith(("is", "has")):
        subject, is_result = part, True
    return Point(lead, stake, subject, "" if is_result else part, cases)


class _Namer:
    def __init__(self, search: Search, lead: Lead, symbol: str, mistake: Mistake | None) -> None:
        self._varier, self._mistake = search.varier, mistake
        self._check, self._code = lead.contrast.check, lead.entry.script.code
        stake = stake_of(mistake) if mistake else Stake()
        near = set(words_of(f"{symbol} {mistake.line if mistake else ''}"))
        point = self.point = _point_of(search.varier, lead, symbol, stake, near)
        origin = search.notebook.entries.get(lead.entry.variant.origin)
        near |= {*words_of(point.subject)}
        self._title = inherited_title(search.varier, lead, origin, near)
        # The real test's input is accepted, so a refusal is owed to what differs from that.
        was_accepted = origin is not None and not refuses(origin.on_change)
        self._is_edit_at_fault = (
            was_accepted and len(point.cases) == 1 and not is_new_call(lead.entry)
        )

    def names(self) -> Iterator[Name]:
        """The best first. There is always one."""
        point = self.point
        subject, outcome = point.subject, outcome_of(self._check, point.part, point.subject)
        yield from (Name(subject, one) for one in self._by_stake())
        refusals = list(refusals_of(point.lead, point.part))
        outcomes = refusals[-1:] or [outcome] * bool(outcome)
        if refusals and self._is_edit_at_fault and (case := point.case(NAMEABLE)):
            is_value = not (case.option or case.keyword or case.is_default or point.stake.is_limit)
            # The error's own words say better what was unknown.
            is_value &= "unknown" not in case.phrase or not refusals[1:]
            yield from [Name(subject, f"rejects {case.phrase}")] * is_value
        situations = list(self._situations())
        if self._title and _key(self._title) != _key(subject):
            is_plain = point.lead.entry.variant.is_plain
            rests = [outcome] * bool(outcome and point.part) if is_plain else situations[:1]
            joint = "and " if "with" in words_of(self._title) else "with "
            yield from (Name(self._title, re.sub("^with ", joint, one)) for one in rests)
        yield from (Name(subject, one) for one in refusals[:-1])
        for situation in situations:
            # Any check would tell it from a crash, so the input is the point.
            yield from [Name(subject, situation)] * self._is_of_any_part
            yield from (Name(subject, f"{one} {situation}") for one in outcomes if _is_exact(one))
            yield from [Name(subject, situation)] * (not refusals)
        if (hidden := point.stake.situation) and point.stake.loses and not (point.part and outcome):
            yield from (Name(subject, f"{one} {hidden}".strip(), False) for one in outcomes or [""])
        is_whole = bool(point.part) and all(case.is_default for case in point.cases)
        yield from (Name(subject, one, is_whole and _is_exact(one)) for one in outcomes)
        for case in point.cases[:1]:
            yield from [Name(self._title or subject, case.situation, False)] * bool(case.phrase)
        yield from (Name(self._title or subject, "", False), Name(subject, "result", False))

    def _by_stake(self) -> Iterator[str]:
        """Some mistakes say by themselves which behaviour they break."""
        point = self.point
        stake, other = point.stake, point.lead.sides[1]
        if point.is_of_own_data:
            what = self._check.look
            yield f"leaves {'its input' if len(what) < 3 else f'the {spoken(what)}'} unchanged"
        if point.is_of_copy:
            yield "returns a copy"
        if stake.default:
            if point.part and re.fullmatch(r"\w{1,12}", value := self._check.value.strip("'\"")):
                yield f"defaults the {point.part} to {value}"
            yield f"uses the default {spoken(stake.default)}"
        if option := point.option:
            yield f"respects {option}"
        if stake.is_handler and other.thrown and not (point.case(SHARP) or self._check.thrown):
            yield f"handles {other.thrown.name.rpartition('.')[2]}"

    def _situations(self) -> Iterator[str]:
        point = self.point
        yield from [point.stake.situation] * point.shows_situation
        case, settings = point.case(NAMEABLE), [one for one in point.cases if one.option]
        if self._varier.has_titles and len(point.cases) == 1:
            [only] = point.cases
            is_plain = only.option or (only.vagueness == SHARP and not only.keyword)
            yield from [f"with {only.spelled}"] * bool(only.spelled and not is_plain)
        yield from ["at the boundary"] * point.stake.is_limit
        if len(settings) == 2:
            yield f"{settings[0].situation} and {settings[1].phrase}"
        if case:
            yield case.situation
        is_open = self._check.thrown or self._is_of_any_part or not point.part
        options = re.findall(r"[(,] ?(\w+)=", self._code) if is_open else []
        near = set(words_of(self._mistake.line + self._mistake.opening)) if self._mistake else ()
        yield from (f"with {one}" for one in options if one in near and one != point.part)

    @property
    def _is_of_any_part(self) -> bool:
        is_plain = not self._check.thrown and self._check.look != WARNING
        return is_plain and bool(self.point.part and self.point.lead.sides[1].thrown)


def _is_exact(outcome: str) -> bool:
    """Otherwise it only says that something is checked."""
    return not outcome.startswith("sets the ") or " to " in outcome
