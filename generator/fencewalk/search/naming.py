"""A written test's name, and the line that says why. Both speak of behaviour, never of code."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from fencewalk.languages.variants import IT, WARNING, Observation
from fencewalk.record.base import title_of
from fencewalk.search.cases import SHARP, VAGUE, Case, cases_of, is_new_call, spoken, with_article
from fencewalk.search.hints import words_of
from fencewalk.search.leads import Lead
from fencewalk.search.loop import Search

MAX_TOPIC = 4
_STRINGS = re.compile(r"'(\\.|[^'])*'|\"(\\.|[^\"])*\"")
# Calls that say nothing of what is tested.
_PLAIN = re.compile(
    r"_.*|.|(assert|expect|check).*|dedent|str|repr|list|len|dict|set|sorted|next|datetime|date|strip"
    r"|split|get|post|put|invoke|run|call|String|stringify|from|if|for|function|async|fn"
)
_IDLE = re.compile(r"tests?|it|self|should|works|basic|simple|mock|calls|item|and|returns?|\d+")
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
    # A sentence: the subject as the code spells it, a verb that ends in "s", and the other words.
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
    subject, near = _subject(lead, symbol), set(words_of(f"{symbol} {lines[0]}"))
    cases = cases_of(search.varier, lead.entry)
    # Of several options, the point is the one that the code speaks of.
    cases.sort(key=lambda case: bool(case.option) and not near >= set(words_of(case.option)))
    behaviour = _Behaviour(search, lead, lines, subject, is_one_edit=len(cases) == 1)
    found = [
        Wording([subject, *predicate.split()], _as_sentence(why))
        for case in [*cases, None]
        for predicate, why in behaviour.statements(case)
    ]
    used = {_key(title_of(test)) for test in taken}
    return next((one for one in found if _key(" ".join(one.name)) not in used), found[0])


def technique_of(lead: Lead) -> str:
    edits = lead.entry.variant.edits
    return " and ".join(dict.fromkeys(edit.technique for edit in edits)) or "the same inputs"


def _key(title: str) -> str:
    return "".join(word for word in words_of(title) if word not in ("test", "a", "an", "the"))


def _as_sentence(text: str) -> str:
    """A name from the code keeps its case."""
    is_word = re.match(r"[a-z]+[ :,](?!set to)", text)
    return f"{text[0].upper() if is_word else text[0]}{text[1:]}."


def _refuses(seen: Observation) -> bool:
    """It throws, or it returns an error."""
    result = seen.seen.get(IT)
    return bool(seen.thrown or (result and re.fullmatch(r"<\w*(Error|Failure)>", result.spelled)))


class _Behaviour:
    """What a lead shows, in words."""

    def __init__(
        self, search: Search, lead: Lead, lines: Sequence[str], subject: str, *, is_one_edit: bool
    ) -> None:
        self._varier, self._entry = search.varier, lead.entry
        self._lines, self._subject = lines, subject
        self._check, (self._one, self._other) = lead.contrast.check, lead.sides
        self._family = lead.target.mutation.family if lead.target else ""
        origin = search.notebook.entries.get(lead.entry.variant.origin)
        # The real test's input is accepted, so a refusal is owed to the one edit.
        was_accepted = origin is not None and not _refuses(origin.on_change)
        self._is_edit_at_fault = is_one_edit and was_accepted and not is_new_call(lead.entry)

    def statements(self, case: Case | None) -> Iterator[Statement]:
        """The most telling first. With no case there is always one."""
        if self._check.look == WARNING:
            yield self._warning(case)
        elif _refuses(self._one) and self._check.kind != "runs":
            rule = _RULE.match(self._one.thrown.message) if self._one.thrown else None
            yield from ((name, rule[0] if rule else why) for name, why in self._refusals(case))
        else:
            yield from self._by_mistake(case)
            yield from self._by_case(case) if case else self._by_result()

    def _warning(self, case: Case | None) -> Statement:
        is_deprecated = "Deprecat" in self._check.value
        if case and case.vagueness < VAGUE:
            why = (
                "is deprecated, and callers should be told" if is_deprecated else "needs a warning"
            )
            return f"warns about {case.option or case.phrase}", f"{case.phrase} {why}"
        if is_deprecated:
            return "is deprecated", "it still works, but callers must get a warning"
        return "emits a warning", "this works, but callers should be warned"

    def _refusals(self, case: Case | None) -> Iterator[Statement]:
        error, message = self._check.thrown, self._one.thrown.message if self._one.thrown else ""

        def rejects(what: str) -> Statement:
            if error and (self._check.kind == "says" or self._check.look):
                return f"rejects {what}", f"the error for {what} should say what is wrong"
            if error and self._other.thrown:
                crash = self._other.thrown.name
                return f"rejects {what}", f"callers should get {error} here, not {crash}"
            return f"rejects {what}", f"{what} must not be silently accepted"

        if self._family == "boundary":
            yield "rejects a value at the limit", "the limit itself is already out of range"
        is_plain = case and not (case.option or case.is_default or case.keyword)
        if case and is_plain and case.vagueness == SHARP and self._is_edit_at_fault:
            yield rejects(case.phrase)
        elif case and is_plain and case.vagueness == SHARP and not self._other.thrown:
            yield f"fails with {case.phrase}", f"with {case.phrase}, this must still be refused"
        if found := _REFUSED.search(message):
            yield rejects(with_article(found[1].lower() + found[2]))
        if found := _REQUIRED.search(message):
            yield f"requires {found[1]}{found[2]}", f"anything but {found[1]}{found[2]} is an error"
        if found := _STATE.search(message):
            state = f"{found[1]} {found[2]}"
            yield f"fails when {state}", f"when {state}, it should fail with a clear error"
        if not case:
            if error and not re.fullmatch(r"(Value|Type|Validation)?Error", error):
                yield f"raises {error.rpartition('.')[2]}", f"callers rely on catching {error} here"
            yield rejects("invalid input")
        elif case.option:
            why = "valid otherwise, but not" if self._is_edit_at_fault else "this is not valid"
            if case.phrase.lower().endswith(("true", "false")):
                yield f"respects {case.option}", f"{why} with {case.phrase}"
            yield f"fails with {case.phrase}", f"{why} with {case.phrase}"
        elif case.is_default:
            yield f"fails with {case.phrase}", f"this is not valid with {case.phrase}"
        elif case.keyword:
            yield rejects(f"invalid {case.keyword} input")
        elif case.vagueness < VAGUE:
            yield rejects(case.phrase)

    def _by_mistake(self, case: Case | None) -> Iterator[Statement]:
        """Some mutants say by themselves which behaviour they break."""
        look, script = self._check.look, self._entry.script
        if look.isidentifier() and look != IT and f"{look} = {self._check.value}" in script.code:
            yield f"leaves the {spoken(look)} unchanged", "the caller's own data must not change"
        if any(edit.technique == "a later change" for edit in self._entry.variant.edits):
            yield "returns a copy", "changing the result must not change the original"
        if self._family == "boundary":
            verb = "accepts" if _refuses(self._other) else "handles"
            yield f"{verb} a value at the limit", "this is exactly on the boundary"
        for knob in self._varier.knobs(script) if self._family == "constant" else ():
            spelled = self._varier.spell(knob.value) or ""
            default = rf"\b{re.escape(knob.name)}(:[^,=]+)? ?= ?{re.escape(spelled)}(?![\w.])"
            was_there, is_there = (re.search(default, line) for line in self._lines)
            if knob.start == knob.end and was_there and not is_there:
                yield f"uses the default {knob.name}", f"by default, {knob.name} is {spelled}"

    def _by_case(self, case: Case) -> Iterator[Statement]:
        what = case.phrase
        if case.vagueness >= VAGUE:
            return
        if case.is_default:
            yield f"uses {what}", f"callers who leave it out rely on {what}"
        if case.option:
            yield f"respects {case.option}", f"passing {what} should take effect"
            yield f"handles {what}", f"passing {what} should take effect"
        if self._other.thrown:
            yield f"accepts {what}", f"{what} should not cause an error"
        elif _refuses(self._other):
            why = f"it must recognise {what}" if case.keyword else f"{what} should count as valid"
            yield f"accepts {what}", why
        if case.mark and self._check.kind == "equals":
            yield from self._by_mark(case)
        if self._result:
            yield f"returns {self._result} for {what}", f"edge case: {what}"
        yield f"handles {what}", f"edge case: {what}"

    def _by_mark(self, case: Case) -> Iterator[Statement]:
        """What becomes of the character that the case adds, unlike in the other run."""
        rival, value = self._other.seen.get(self._check.look), self._check.value
        if rival and len(value) != len(rival.spelled):
            mark = (self._varier.spell(case.mark) or "")[1:-1]
            surplus = value.count(mark) - rival.spelled.count(mark)
            if surplus > 0:
                yield f"keeps {case.phrase}", f"{case.phrase} should come through unchanged"
            elif surplus < 0 and len(value) > len(rival.spelled):
                yield f"escapes {case.phrase}", f"{case.phrase} must not come through as it is"
            elif surplus < 0:
                yield f"drops {case.phrase}", f"{case.phrase} should not reach the result"

    def _by_result(self) -> Iterator[Statement]:
        """For the test's own input, or one that has no name."""
        check, ending = self._check, self._topic
        mock, is_mock, _ = check.look.replace(".call_", ".mock.calls").partition(".mock.calls")
        parts = re.findall(r"(?:^|[.('\"])([A-Za-z]\w*)(?!\w|\([^)])", mock)
        part = next((spoken(one) for one in parts[::-1] if not _IDLE.fullmatch(one)), "")
        if is_mock:
            verb = "skips" if check.value in ("0", "[]") else "calls"
            yield f"{verb} {part or 'its callback'}", "callers rely on when and how it is called"
        elif check.kind == "runs" or (ending and _refuses(self._other)):
            yield f"accepts {ending or 'valid input'}", "this is valid, and must not be refused"
        ending = f" for {ending}" * bool(ending)
        if part and not check.look.startswith("isinstance"):
            part = re.sub(r"^(get|read|to|as) ", "", part)
            if check.kind == "equals" and (state := _UNSET.get(check.value)):
                yield f"leaves the {part} {state}", f"here the {part} should stay {state}"
            yield f"sets the {part}", f"callers rely on the {part} too"
            yield f"sets the {part}{ending}", f"callers rely on the {part} too"
        else:
            result = self._result or "the expected value"
            yield f"returns {result}{ending}", "callers rely on this exact result"

    @property
    def _topic(self) -> str:
        """What the real test's name says of its input, after the name of the function."""
        own, title = words_of(self._subject), title_of(self._entry.script.test)
        words = [one for one in words_of(title) if not _IDLE.fullmatch(one)]
        rest = words[len(own) :] if words[: len(own)] == own else []
        # A title that is a sentence has a verb or a preposition of its own.
        is_noun = not any(re.fullmatch(rf"\w+[^su]s|can|{_JOINTS}", one) for one in rest[:-1])
        is_its_input = not self._entry.variant.edits and len(rest) <= MAX_TOPIC
        return " ".join(rest) * (is_its_input and is_noun)

    @property
    def _result(self) -> str:
        """The expected value in words, if it is one of the few that have them."""
        if self._check.look == f"bool({IT})":
            return f"a {self._check.value.lower()} value"
        is_direct = (self._check.kind, self._check.look) == ("equals", IT)
        return _RESULTS.get(self._check.value, "") * is_direct


def _subject(lead: Lead, symbol: str) -> str:
    """The changed function if the test names it; else the call that the test ends on."""
    *owners, last = symbol.split(".")
    code = _STRINGS.sub("", lead.entry.script.code)
    if owners and last in ("__init__", "__new__", "constructor") and owners[-1][0] != "_":
        # The test may make one of its subclasses.
        made: list[str] = re.findall(r"\b([A-Z]\w*)\(", code)
        return next((one for one in made if one.endswith(owners[-1])), owners[-1])
    if last and re.search(rf"\b{re.escape(last)}\(|\.{re.escape(last)}\b", code):
        return last
    if last.startswith("__getattr") and (attribute := re.search(r"\.(\w+)$", code)):
        return attribute[1]
    if owners and last.endswith("__"):
        return f"{owners[-1]} {last.strip('_')}"
    for line in code.split("\n")[::-1]:
        calls = [
            (line[: one.start()].count(")") - line[: one.start()].count("("), one.start(), one[1])
            for one in re.finditer(r"(\w+)\(", line)
        ]
        if telling := [call for call in calls if not _PLAIN.fullmatch(call[2])]:
            return max(telling)[2]
        if calls and last and not last.startswith("_"):
            break
    return last.strip("_") or "it"
