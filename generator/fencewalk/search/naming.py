"""A written test's name. It says only what the test's runs have shown."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from fencewalk.languages.variants import IT, SAME_INPUTS, WARNING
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


class _Namer:
    def __init__(self, search: Search, lead: Lead, symbol: str, mistake: Mistake | None) -> None:
        self._varier, self._lead, self._mistake = search.varier, lead, mistake
        self._check, self._code = lead.contrast.check, lead.entry.script.code
        self._stake = stake_of(mistake) if mistake else Stake()
        near = set(words_of(f"{symbol} {mistake.line if mistake else ''}"))
        self._subject = subject_of(search.varier, lead, symbol, near)
        self._cases = cases_of(search.varier, lead.entry)
        # Of several options, the point is the one that the code speaks of.
        self._cases.sort(key=lambda one: bool(one.option) and not near >= set(words_of(one.option)))
        # What is checked, if that is more than the subject's own result.
        ending = self._code.rpartition("\n")[2]
        is_indirect = self._check.look == IT and re.fullmatch(r"\w+(\.\w+(\(\))?)+", ending)
        part = part_of(ending if is_indirect else self._check.look)
        held = rf"(?m)^ *{re.escape(self._check.look.replace(IT, ending))} = .*\)$"
        is_result = words_of(part) == words_of(self._subject) or re.search(held, self._code)
        # A method that does something, such as `render()`, is no part of its object.
        if is_indirect and ending.endswith(f".{part}()") and not part.startswith(("is", "has")):
            self._subject, is_result = part, True
        self._part = "" if is_result else part
        self.point = Point(lead, self._stake, self._subject, self._part, self._cases)
        origin = search.notebook.entries.get(lead.entry.variant.origin)
        self._title = inherited_title(
            search.varier, lead, origin, near | {*words_of(self._subject)}
        )
        # The real test's input is accepted, so a refusal is owed to what differs from that.
        was_accepted = origin is not None and not refuses(origin.on_change)
        self._is_edit_at_fault = (
            was_accepted and len(self._cases) == 1 and not is_new_call(lead.entry)
        )

    def names(self) -> Iterator[Name]:
        """The best first. There is always one."""
        subject, outcome = self._subject, outcome_of(self._check, self._part, self._subject)
        yield from (Name(subject, one) for one in self._by_stake())
        refusals = list(refusals_of(self._lead, self._part))
        outcomes = refusals[-1:] or [outcome] * bool(outcome)
        if refusals and self._is_edit_at_fault and (case := self.point.case(NAMEABLE)):
            is_value = not (case.option or case.keyword or case.is_default or self._stake.is_limit)
            # The error's own words say better what was unknown.
            is_value &= "unknown" not in case.phrase or not refusals[1:]
            yield from [Name(subject, f"rejects {case.phrase}")] * is_value
        situations = list(self._situations())
        if self._title and _key(self._title) != _key(subject):
            is_plain = self._lead.entry.variant.is_plain
            rests = [outcome] * bool(outcome and self._part) if is_plain else situations[:1]
            joint = "and " if "with" in words_of(self._title) else "with "
            yield from (Name(self._title, re.sub("^with ", joint, one)) for one in rests)
        yield from (Name(subject, one) for one in refusals[:-1])
        for situation in situations:
            # Any check would tell it from a crash, so the input is the point.
            yield from [Name(subject, situation)] * self._is_of_any_part
            yield from (Name(subject, f"{one} {situation}") for one in outcomes if _is_exact(one))
            yield from [Name(subject, situation)] * (not refusals)
        if (hidden := self._stake.situation) and self._stake.loses and not (self._part and outcome):
            yield from (Name(subject, f"{one} {hidden}".strip(), False) for one in outcomes or [""])
        is_whole = bool(self._part) and all(case.is_default for case in self._cases)
        yield from (Name(subject, one, is_whole and _is_exact(one)) for one in outcomes)
        for case in self._cases[:1]:
            yield from [Name(self._title or subject, case.situation, False)] * bool(case.phrase)
        yield from (Name(self._title or subject, "", False), Name(subject, "result", False))

    def _by_stake(self) -> Iterator[str]:
        """Some mistakes say by themselves which behaviour they break."""
        stake, other = self._stake, self._lead.sides[1]
        if self.point.is_of_own_data:
            what = self._check.look
            yield f"leaves {'its input' if len(what) < 3 else f'the {spoken(what)}'} unchanged"
        if self.point.is_of_copy:
            yield "returns a copy"
        if stake.default:
            if self._part and re.fullmatch(r"\w{1,12}", value := self._check.value.strip("'\"")):
                yield f"defaults the {self._part} to {value}"
            yield f"uses the default {spoken(stake.default)}"
        if option := self.point.option:
            yield f"respects {option}"
        if stake.is_handler and other.thrown and not (self.point.case(SHARP) or self._check.thrown):
            yield f"handles {other.thrown.name.rpartition('.')[2]}"

    def _situations(self) -> Iterator[str]:
        yield from [self._stake.situation] * self.point.shows_situation
        case, settings = self.point.case(NAMEABLE), [one for one in self._cases if one.option]
        if self._varier.has_titles and len(self._cases) == 1:
            [only] = self._cases
            is_plain = only.option or (only.vagueness == SHARP and not only.keyword)
            yield from [f"with {only.spelled}"] * bool(only.spelled and not is_plain)
        yield from ["at the boundary"] * self._stake.is_limit
        if len(settings) == 2:
            yield f"{settings[0].situation} and {settings[1].phrase}"
        if case:
            yield case.situation
        is_open = self._check.thrown or self._is_of_any_part or not self._part
        options = re.findall(r"[(,] ?(\w+)=", self._code) if is_open else []
        near = set(words_of(self._mistake.line + self._mistake.opening)) if self._mistake else ()
        yield from (f"with {one}" for one in options if one in near and one != self._part)

    @property
    def _is_of_any_part(self) -> bool:
        is_plain = not self._check.thrown and self._check.look != WARNING
        return is_plain and bool(self._part and self._lead.sides[1].thrown)


def _is_exact(outcome: str) -> bool:
    """Otherwise it only says that something is checked."""
    return not outcome.startswith("sets the ") or " to " in outcome
