"""A written test's name, and the line that says why. Both say only what its runs have shown."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from fencewalk.languages.variants import IT, SAME_INPUTS, WARNING
from fencewalk.record.base import title_of
from fencewalk.search.cases import (
    VAGUE,
    Case,
    cases_of,
    changed_knobs,
    is_new_call,
    left_out,
    spoken,
    with_article,
)
from fencewalk.search.hints import words_of
from fencewalk.search.leads import Lead
from fencewalk.search.loop import Search
from fencewalk.search.risks import refuses, risk_of
from fencewalk.search.subjects import IDLE, part_of, subject_of

MAX_TOPIC = 3
# A value whose spelling can stand in a name.
_SAYABLE = re.compile(r"""\d{1,6}|b?(['"])([A-Za-z][\w -]{1,28})\1|(\w+\.)*[A-Z]\w{1,24}""")
# How error messages name what they refuse, and what they ask for.
_JOINTS = "in|for|of|to|at|on|is|was|with|and|or|but|not|got"
_NOUNS = rf"((?: (?!(?:{_JOINTS})\b)[A-Za-z][A-Za-z]+\b(?![_(.]\w)){{1,2}})"
_FAULTS = "invalid|unknown|unsupported|unexpected|missing|empty|duplicate|malformed|illegal"
_REFUSED = re.compile(rf"\b({_FAULTS}){_NOUNS}", re.IGNORECASE)
_REQUIRED = re.compile(rf"\b(?:must be|must have|requires|[Ee]xpected) (an?){_NOUNS}")
_STATE = re.compile(r"\b(already|not)(?: been)? (\w+ed|found|set|open)\b")
# A message that starts by stating the rule, in plain words.
_RULE = re.compile(
    r"(?=.{0,30}\b(must|cannot|can't|can only|may not|should|requires|not allowed)\b)"
    r"[A-Za-z][\w '-]{12,60}(?=$|\.$|\. |: |; |, (got|not|but)\b| \()"
)
_RESULTS = {
    **{one: one.lower() for one in ("True", "False", "true", "false", "None", "null", "undefined")},
    **dict.fromkeys(("''", '""'), "an empty string"),
    "b''": "empty bytes",
    "[]": "an empty list",
    "()": "an empty tuple",
    "{}": "an empty result",
    "0": "zero",
}
_UNSET = {
    **dict.fromkeys(("None", "null", "undefined"), "unset"),
    **dict.fromkeys(("''", '""', "b''", "[]", "()", "{}"), "empty"),
}

# A predicate for the name, and a sentence.
Statement = tuple[str, str]


class Wording(NamedTuple):
    # The subject as the code spells it and, mostly, a verb that ends in "s" and more words.
    name: list[str]
    why: str


def wording_of(
    search: Search,
    lead: Lead,
    symbol: str,
    lines: tuple[str, str] = ("", ""),
    taken: Collection[str] = (),
) -> Wording:
    """`lines` are the code before and after a mutant's edit. `taken` are the tests in its file."""
    near = set(words_of(f"{symbol} {lines[0]}"))
    subject = subject_of(search.varier, lead, symbol, near)
    cases = cases_of(search.varier, lead.entry)
    # Of several options, the point is the one that the code speaks of.
    cases.sort(key=lambda case: bool(case.option) and not near >= set(words_of(case.option)))
    behaviour = _Behaviour(search, lead, lines, subject, is_one_edit=len(cases) == 1)
    found = [
        Wording([subject, *predicate.split()], _as_sentence(why))
        for case in [*(one for one in cases if one.vagueness < VAGUE), None]
        for predicate, why in behaviour.statements(case)
    ]
    used = {_key(title_of(test)) for test in taken}
    return next((one for one in found if _key(" ".join(one.name)) not in used), found[0])


def technique_of(lead: Lead) -> str:
    techniques = dict.fromkeys(edit.technique for edit in lead.entry.variant.edits)
    return " and ".join(one for one in techniques if one != SAME_INPUTS) or SAME_INPUTS


def _key(title: str) -> str:
    return "".join(word for word in words_of(title) if word not in ("test", "a", "an", "the"))


def _as_sentence(text: str) -> str:
    """A name from the code keeps its case."""
    is_word = re.match(r"[a-z]+[ :,](?!set to)", text)
    return f"{text[0].upper() if is_word else text[0]}{text[1:]}."


class _Behaviour:
    """What a lead shows, in words."""

    def __init__(
        self, search: Search, lead: Lead, lines: Sequence[str], subject: str, *, is_one_edit: bool
    ) -> None:
        self._varier, self._lead, self._entry = search.varier, lead, lead.entry
        self._lines, self._subject = lines, subject
        self._check, (self._one, self._other) = lead.contrast.check, lead.sides
        self._family = lead.target.mutation.family if lead.target else ""
        # What is checked, if that is more than the subject's own result.
        ending = lead.entry.script.code.rpartition("\n")[2]
        is_indirect = self._check.look == IT and re.fullmatch(r"\w+(\.\w+(\(\))?)+", ending)
        part = part_of(ending if is_indirect else self._check.look)
        self._part = part * (words_of(part) != words_of(subject))
        origin = search.notebook.entries.get(lead.entry.variant.origin)
        # The real test's input is accepted, so a refusal is owed to what differs from that.
        was_accepted = origin is not None and not refuses(origin.on_change)
        is_varied = was_accepted and not is_new_call(lead.entry)
        self._left_out = left_out(search.varier, lead.entry.variant) if is_varied else []
        self._is_edit_at_fault = is_one_edit and is_varied

    def statements(self, case: Case | None) -> Iterator[Statement]:
        """The most telling first. With no case there is always one."""
        risk = risk_of(self._lead, self._part, case)
        if self._check.look == WARNING:
            yield self._warning(case)
        elif refuses(self._one) and self._check.kind != "runs":
            rule = _RULE.match(self._one.thrown.message) if self._one.thrown else None
            yield from ((name, rule[0] if rule else risk) for name in self._refusals(case))
        else:
            yield from self._by_mistake()
            names = self._by_case(case) if case else self._by_result()
            yield from ((name, risk) for name in names)

    def _warning(self, case: Case | None) -> Statement:
        options = re.findall(r"\b(\w+)=", self._entry.script.code)
        named = next((one for one in options if one in self._lines[0]), case.option if case else "")
        kind = "a deprecation warning" if "Deprecat" in self._check.value else "a warning"
        why = "it still works, but callers must be warned"
        return f"emits {kind} for {named}" if named else f"emits {kind}", why

    def _refusals(self, case: Case | None) -> Iterator[str]:
        message = self._one.thrown.message if self._one.thrown else ""
        error = self._check.thrown.rpartition(".")[2]
        fails = "fails" if error in ("", "Error", "Exception") else f"raises {error}"
        if self._family == "boundary":
            yield "rejects a value at the limit"
        is_value = case and not (case.option or case.is_default or case.keyword)
        if case and is_value and self._is_edit_at_fault:
            yield f"rejects {case.phrase}"
        if self._check.look and self._part:
            yield f"reports the {self._part} of {with_article(error or 'error')}"
        if error == "AttributeError" and not self._entry.script.code.endswith(")"):
            yield "rejects an unknown attribute"
        if found := _REFUSED.search(message):
            yield f"rejects {with_article(found[1].lower() + found[2])}"
        if found := _REQUIRED.search(message):
            yield f"requires {found[1]}{found[2]}"
        if found := _STATE.search(message):
            yield f"fails when {found[1]} {found[2]}"
        if case and not case.is_default:
            yield f"{fails} with {case.phrase}"
        if not case:
            if len(self._left_out) == 1:
                yield f"{fails} without {self._left_out[0]}"
            if found := re.search(r"\b(\w+) must be (\w+)(?=$|[.,:;])", message):
                yield f"requires {found[2]} {found[1]}"
            is_about = self._topic and not re.search("exception|error|rais", self._topic)
            yield f"{fails} for {self._topic}" if is_about else fails

    def _by_mistake(self) -> Iterator[Statement]:
        """Some mutants say by themselves which behaviour they break."""
        check, script = self._check, self._entry.script
        look = check.look
        if look.isidentifier() and look != IT and f"{look} = {check.value}" in script.code:
            what = "its input" if len(look) < 3 else f"the {spoken(look)}"
            yield f"leaves {what} unchanged", "the caller's own data must not change"
        if any(edit.technique == "a later change" for edit in self._entry.variant.edits):
            yield "returns a copy", "changing the result must not change the original"
        part, outcome = self._part, self._outcome
        # The value stands in the changed line, and the script has no part in it.
        is_preset = check.value.strip("'\"") in self._lines[0] and check.value not in script.code
        if self._family == "constant" and is_preset and outcome.startswith("sets "):
            value = outcome.rpartition(" to ")[2]
            yield f"defaults the {part} to {value}", f"callers rely on the default {part}"
        if self._family == "boundary":
            verb = "accepts" if refuses(self._other) else "handles"
            yield f"{verb} a value at the limit", "this is exactly on the boundary"
        for knob in self._varier.knobs(script) if self._family == "constant" else ():
            spelled = self._varier.spell(knob.value) or ""
            default = rf"\b{re.escape(knob.name)}(:[^,=]+)? ?= ?{re.escape(spelled)}(?![\w.])"
            was_there, is_there = (re.search(default, line) for line in self._lines)
            if knob.start == knob.end and was_there and not is_there:
                yield f"uses the default {knob.name}", f"by default, {knob.name} is {spelled}"

    def _by_case(self, case: Case) -> Iterator[str]:
        what = case.phrase
        if case.is_default:
            yield f"works with {what}" if refuses(self._other) else f"uses {what}"
        if refuses(self._other):
            yield f"accepts {what}"
        elif case.option and set(words_of(case.option)) <= set(words_of(self._lines[0])):
            yield f"respects {case.option}"
        if case.mark and self._check.kind == "equals":
            yield from self._by_mark(case)
        if outcome := self._outcome:
            yield f"{outcome} {'with' if case.option else 'for'} {what}"
        yield f"handles {what}"

    def _by_mark(self, case: Case) -> Iterator[str]:
        """What becomes of the character that the case adds, unlike in the other run."""
        rival, value = self._other.seen.get(self._check.look), self._check.value
        if rival and rival.text is not None and len(value) != len(rival.spelled):
            mark = (self._varier.spell(case.mark) or "")[1:-1]
            surplus = value.count(mark) - rival.spelled.count(mark)
            if surplus > 0:
                yield f"keeps {case.phrase}"
            elif surplus < 0:
                yield f"{'escapes' if len(value) > len(rival.spelled) else 'drops'} {case.phrase}"

    def _by_result(self) -> Iterator[str]:
        """For the test's own input, or one that has no name."""
        check, part, topic = self._check, self._part, self._topic
        ending = f" for {topic}" * bool(topic)
        if re.search(r"\.call_|\.mock\.calls", check.look):
            yield f"{'skips' if check.value in ('0', '[]') else 'calls'} {part or 'its callback'}"
        if outcome := self._outcome:
            yield from (outcome + ending, outcome) if not part else (outcome, outcome + ending)
        elif check.kind == "runs" or (topic and refuses(self._other)):
            yield f"accepts {topic}" if topic else "does not raise"
        elif part:
            yield from (f"sets the {part}", f"sets the {part}{ending}")
        if topic:
            yield f"handles {topic}"
        elif not (outcome or part or check.kind == "runs"):
            yield from ("", "result")

    @property
    def _outcome(self) -> str:
        """What the check says, as a predicate, if its value is one of the few that have words."""
        check, part = self._check, self._part
        said = _SAYABLE.fullmatch(check.value)
        value = (said[2] or said[0].rpartition(".")[2]) if said else ""
        if check.kind in ("contains", "lacks"):
            return value and f"{'includes' if check.kind == 'contains' else 'omits'} {value}"
        if check.kind != "equals":
            return ""
        if check.look == f"bool({IT})":
            return f"returns a {check.value.lower()} value"
        if check.look.startswith(f"{IT} is "):
            return "can be chained"
        if kind := re.fullmatch(r"isinstance\(.*, (\w+)\)", check.look):
            return f"returns {with_article(kind[1])}" * (check.value == "True")
        if not part and (check.look == IT or check.look.endswith(f".{self._subject}()")):
            result = _RESULTS.get(check.value) or value * (len(value) < 12 and " " not in value)
            return result and f"returns {result}"
        if not part and (state := _RESULTS.get(check.value)) and check.look.isidentifier():
            return f"returns {state}"
        if not part or check.look.startswith("len(") or check.look.endswith(".length"):
            return ""
        if state := _UNSET.get(check.value):
            return f"leaves the {part} {state}"
        value = _RESULTS.get(check.value) or value * (len(value) < 12)
        if part.startswith(("is ", "has ")):
            return value and f"makes {part} {value}"
        return value and f"sets the {part} to {value}"

    @property
    def _topic(self) -> str:
        """What the real test's name says of its input, beside the name of the function."""
        own, title = words_of(self._subject), title_of(self._entry.script.test)
        rest = [one for one in words_of(title) if not IDLE.fullmatch(one) and one not in own]
        rest = rest[1:] if rest[:1] in (["with"], ["for"]) else rest
        # A title that is a sentence has a verb or a preposition of its own.
        is_noun = not any(re.fullmatch(rf"\w+[^su]s|can|{_JOINTS}", one) for one in rest[:-1])
        is_its_input = technique_of(self._lead) == SAME_INPUTS and len(rest) <= MAX_TOPIC
        is_its_input &= not changed_knobs(self._varier, self._entry.variant)
        return " ".join(rest) * (is_its_input and is_noun)
