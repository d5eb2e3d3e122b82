"""A written test's name, and the line that says why. Both say only what its runs have shown."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from fencewalk.languages.variants import IT, SAME_INPUTS, WARNING
from fencewalk.record.base import title_of
from fencewalk.search.cases import SHARP, VAGUE, Case, cases_of, is_new_call, spoken
from fencewalk.search.hints import words_of
from fencewalk.search.leads import Lead
from fencewalk.search.loop import Search
from fencewalk.search.outcomes import outcome_of, refusals_of, refuses, rule_of, wrong_result
from fencewalk.search.stakes import Mistake, Stake, stake_of
from fencewalk.search.subjects import part_of, subject_of, topic_of

# A longer name is taken only if no shorter one is free.
MAX_WORDS = 9
# The words for a vaguer input would mislead.
NAMEABLE = 0.8 * VAGUE
_GRAMMAR = {"is", "not", "in", "at", "least", "most", "above", "below", "has", "no", "with"}


class Wording(NamedTuple):
    # The subject as the code spells it, and then words.
    name: list[str]
    why: str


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
    names = sorted(
        namer.names(), key=lambda name: (_key(name) in used, len(_key(name)) > MAX_WORDS)
    )
    return Wording(names[0].split(), namer.why())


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
        self._part = "" if is_result else part
        origin = search.notebook.entries.get(lead.entry.variant.origin)
        # The real test's input is accepted, so a refusal is owed to what differs from that.
        was_accepted = origin is not None and not refuses(origin.on_change)
        self._is_edit_at_fault = (
            was_accepted and len(self._cases) == 1 and not is_new_call(lead.entry)
        )

    def why(self) -> str:
        """Empty where there is nothing to say that the test does not show."""
        return _as_sentence(next(filter(None, self._reasons()), ""))

    def _reasons(self) -> Iterator[str]:
        stake, check, other = self._stake, self._check, self._lead.sides[1]
        wrong, sharp = wrong_result(self._lead), self._case(SHARP)
        yield rule_of(self._lead)
        yield "it still works, but callers must be warned" * (check.look == WARNING)
        yield "the caller's own data must not change" * self._is_of_own_data
        yield "changing the result must not change the original" * self._is_of_copy
        yield stake.default and f"callers who don't set `{stake.default}` rely on this default"
        yield f"passing `{stake.option}` should take effect" * self._gives(stake.option)
        if check.thrown and other.thrown and check.thrown != other.thrown.name:
            yield f"callers should get {check.thrown} here, not {other.thrown.name}"
        if stake.is_handler and other.thrown and not check.thrown:
            yield f"the {other.thrown.name} that this causes must not reach the caller"
        yield stake.limit and f"this is exactly on the boundary of {stake.limit}"
        yield stake.lost and wrong and f"without {stake.lost}, this would {wrong}"
        if check.thrown and check.look and self._part:
            yield f"callers rely on the error's `{self._part}`"
        if sharp and sharp.is_default:
            yield f"callers who leave it out rely on {sharp.phrase}"
        elif sharp and wrong and (check.thrown or other.thrown):
            yield f"{sharp.phrase} must not {wrong}"
        elif sharp and sharp.option:
            yield f"passing {sharp.phrase} should take effect"
        yield f"edge case: {sharp.phrase}" if sharp else ""
        yield f"this must not {wrong}" * bool(wrong and not self._mistake)
        is_named = self._mistake and set(words_of(self._mistake.line)) >= set(self._part.split())
        yield f"callers rely on the {self._part}" * bool(self._part and is_named)

    def names(self) -> Iterator[str]:
        """The most telling first. There is always one."""
        subject, outcome = self._subject, outcome_of(self._check, self._part, self._subject)
        yield from (f"{subject} {one}" for one in self._by_stake())
        refusals = list(refusals_of(self._lead, self._part))
        outcomes = refusals[-1:] or [outcome] * bool(outcome)
        if refusals and self._is_edit_at_fault and (case := self._case(NAMEABLE)):
            is_value = not (case.option or case.keyword or case.is_default)
            yield from [f"{subject} rejects {case.phrase}"] * is_value
        yield from (f"{subject} {one}" for one in refusals[:-1])
        for situation in self._situations():
            # Any check would tell it from a crash, so the input is the point.
            yield from [f"{subject} {situation}"] * self._is_of_any_part
            yield from (f"{subject} {one} {situation}" for one in outcomes)
            yield from [f"{subject} {situation}"] * (not (refusals or self._part))
        if (hidden := self._stake.situation) and self._stake.lost:
            yield from (f"{subject} {one} {hidden}" for one in outcomes if not self._part)
            yield from [f"{subject} {hidden}"] * (not outcomes)
        yield from (f"{subject} {one}" for one in outcomes)
        yield from (subject, f"{subject} result")

    def _by_stake(self) -> Iterator[str]:
        """Some mistakes say by themselves which behaviour they break."""
        stake, other = self._stake, self._lead.sides[1]
        if self._is_of_own_data:
            what = self._check.look
            yield f"leaves {'its input' if len(what) < 3 else f'the {spoken(what)}'} unchanged"
        if self._is_of_copy:
            yield "returns a copy"
        if stake.default:
            if self._part and re.fullmatch(r"\w{1,12}", value := self._check.value.strip("'\"")):
                yield f"defaults the {self._part} to {value}"
            yield f"uses the default {spoken(stake.default)}"
        if self._gives(stake.option):
            yield f"respects {stake.option}"
        if stake.is_handler and other.thrown and not (self._case(SHARP) or self._check.thrown):
            yield f"handles {other.thrown.name.rpartition('.')[2]}"

    def _situations(self) -> Iterator[str]:
        """The code's own words for it count only if a reader can find them in the test."""
        own = self._stake.situation
        terms = {one for one in words_of(own)[1:] if not one.isdigit()} - _GRAMMAR
        yield from [own] * (bool(terms) and terms <= set(words_of(self._code)))
        if case := self._case(NAMEABLE):
            yield case.situation
        is_open = self._check.thrown or self._is_of_any_part or not self._part
        options = re.findall(r"[(,] ?(\w+)=", self._code) if is_open else []
        near = set(words_of(self._mistake.line + self._mistake.opening)) if self._mistake else ()
        yield from (f"with {one}" for one in options if one in near and one != self._part)
        if not self._part and (topic := topic_of(self._varier, self._lead, self._subject)):
            yield topic

    def _case(self, vagueness: float) -> Case | None:
        return next((one for one in self._cases if one.vagueness <= vagueness), None)

    def _gives(self, option: str) -> bool:
        is_set = any(case.option == option for case in self._cases)
        return bool(option and (is_set or re.search(rf"\b{re.escape(option)}(=|: )", self._code)))

    @property
    def _is_of_any_part(self) -> bool:
        is_plain = not self._check.thrown and self._check.look != WARNING
        return is_plain and bool(self._part and self._lead.sides[1].thrown)

    @property
    def _is_of_own_data(self) -> bool:
        look, value = self._check.look, self._check.value
        return look.isidentifier() and look != IT and f"{look} = {value}" in self._code

    @property
    def _is_of_copy(self) -> bool:
        return any(edit.technique == "a later change" for edit in self._lead.entry.variant.edits)


def _as_sentence(text: str) -> str:
    """A name from the code keeps its case."""
    is_word = re.match(r"[a-z]+[ :,](?!set to)", text)
    return text and f"{text[0].upper() if is_word else text[0]}{text[1:]}."
