"""The line in a written test that says why it is there.

It speaks of behaviour and quotes no code, so it stays true when the code is rearranged.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fencewalk.languages.variants import IT, SETTING, WARNING
from fencewalk.search.cases import PARTICULAR, SHARP, Case
from fencewalk.search.hints import words_of
from fencewalk.search.leads import Lead
from fencewalk.search.outcomes import rule_of, wrong_result
from fencewalk.search.stakes import Stake

_GRAMMAR = {"is", "not", "in", "at", "least", "most", "above", "below", "has", "no", "with"}


@dataclass(frozen=True)
class Point:
    """What a test is about."""

    lead: Lead
    stake: Stake
    subject: str
    # What it checks, in words, if that is more than the subject's own result.
    part: str
    # What sets its input apart, the most telling first.
    cases: list[Case]

    def case(self, vagueness: float) -> Case | None:
        return next((one for one in self.cases if one.vagueness <= vagueness), None)

    @property
    def option(self) -> str:
        """The argument or the setting that it gives, and that must take effect."""
        variant, wanted = self.lead.entry.variant, self.stake.option
        given = [case.option for case in self.cases if case.option]
        is_passed = re.search(rf"\b{re.escape(wanted)}(=|: )", variant.script.code)
        if wanted and (wanted in given or is_passed):
            return wanted
        settings = [
            one.words.partition(" ")[2] for one in variant.edits if one.technique == SETTING
        ]
        part = set(words_of(self.part))
        return next((one for one in (*settings, *given) if part and part <= {*words_of(one)}), "")

    @property
    def shows_situation(self) -> bool:
        """A reader can find in the test the code's own words for its case."""
        terms = {one for one in words_of(self.stake.situation)[1:] if not one.isdigit()} - _GRAMMAR
        return bool(terms) and terms <= set(words_of(self.lead.entry.script.code))

    @property
    def is_of_own_data(self) -> bool:
        check, code = self.lead.contrast.check, self.lead.entry.script.code
        is_variable = check.look.isidentifier() and check.look != IT
        return is_variable and f"{check.look} = {check.value}" in code

    @property
    def is_of_copy(self) -> bool:
        return any(edit.technique == "a later change" for edit in self.lead.entry.variant.edits)


def why(point: Point, *, is_difference: bool) -> str:
    wrong = wrong_result(point.lead) * is_difference
    reasons = [*_by_check(point), *_by_stake(point), wrong and f"this must not {wrong}"]
    text = next(filter(None, reasons), _unchecked(point))
    # A name from the code keeps its case.
    is_word = re.match(r"[a-z]+[ :,](?!set to)", text)
    return f"{text[0].upper() if is_word else text[0]}{text[1:]}."


def _by_check(point: Point) -> Iterator[str]:
    yield rule_of(point.lead)
    yield "it still works, but callers must be warned" * (point.lead.contrast.check.look == WARNING)
    yield "the caller's own data must not change" * point.is_of_own_data
    yield "changing the result must not change the original" * point.is_of_copy


def _by_stake(point: Point) -> Iterator[str]:
    stake, check, other = point.stake, point.lead.contrast.check, point.lead.sides[1]
    yield stake.default and f"callers who don't set `{stake.default}` rely on this default"
    yield point.option and f"setting `{point.option}` should take effect"
    if stake.is_limit:
        where = re.sub(r"^when (.*) is (\D)", r"when \1 equals \2", stake.situation)
        yield "this is exactly on the boundary" + re.sub("^when", ", where", where)
    if check.thrown and other.thrown and check.thrown != other.thrown.name:
        yield f"callers should get {check.thrown} here, not {other.thrown.name}"
    if stake.is_handler and other.thrown and not check.thrown:
        yield f"the {other.thrown.name} that this causes must not reach the caller"
    if check.thrown and check.look and point.part:
        yield f"callers rely on the error's `{point.part}`"
    sharp, wrong = point.case(SHARP), wrong_result(point.lead)
    if other.thrown and wrong and not check.thrown:
        is_named = sharp and len(point.cases) == 1 and not sharp.is_default
        yield f"{sharp.phrase if sharp and is_named else 'this input'} must not {wrong}"
    if stake.loses == "check" and (point.shows_situation or stake.situation.startswith("when")):
        yield f"the case {stake.situation} needs its own handling"


def _unchecked(point: Point) -> str:
    """What running the mutant has shown of the other tests."""
    if point.lead.contrast.check.thrown:
        return "such an input must be refused"
    if point.stake.option:
        return f"`{point.stake.option}` must be passed on"
    attribute = re.search(r"\.(\w+)$", point.lead.contrast.check.look)
    what = f"`{attribute[1]}`" if attribute and point.part else f"result of `{point.subject}`"
    case = point.case(PARTICULAR)
    situation = case.situation if case else "for such an input" if point.cases else "here"
    return f"the other tests can miss a wrong {what} {situation}"
