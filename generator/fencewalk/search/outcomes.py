"""What a written test's check says, as words for its name."""

import re
from collections.abc import Iterator

from fencewalk.languages.variants import IT, WARNING, Check, Observation
from fencewalk.search.cases import with_article
from fencewalk.search.leads import Lead

MAX_QUOTED = 40
# A value whose spelling can stand in a name.
_SAYABLE = re.compile(r"""\d{1,6}|b?(['"])([A-Za-z][\w -]{1,28})\1|(\w+\.)*[A-Z]\w{1,24}""")
# How error messages name what they refuse, and what they ask for.
_JOINTS = "as|in|for|of|to|at|on|is|was|with|and|or|but|not|got"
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


def refuses(seen: Observation) -> bool:
    """It throws, or it returns an error."""
    result = seen.seen.get(IT)
    return bool(seen.thrown or (result and re.fullmatch(r"<\w*(Error|Failure)>", result.spelled)))


def rule_of(lead: Lead) -> str:
    """The rule that the error's own message states, if it does."""
    thrown = lead.sides[0].thrown
    rule = _RULE.match(thrown.message) if thrown else None
    return rule[0] if rule else ""


def refusals_of(lead: Lead, part: str) -> Iterator[str]:
    """Nothing unless the test expects a refusal. The last is the plainest, such as "raises X"."""
    check, seen = lead.contrast.check, lead.sides[0]
    if not refuses(seen) or check.kind == "runs" or check.look == WARNING:
        return
    message = seen.thrown.message if seen.thrown else ""
    error = check.thrown.rpartition(".")[2]
    if check.thrown and check.look and part:
        yield f"reports the error {part}"
        return
    if error == "AttributeError" and not lead.entry.script.code.endswith(")"):
        yield "rejects an unknown attribute"
    if found := _REFUSED.search(message):
        yield f"rejects {with_article(found[1].lower() + found[2])}"
    if found := _REQUIRED.search(message):
        yield f"requires {found[1]}{found[2]}"
    if found := re.search(r"\b(\w+) must be (\w+)(?=$|[.,:;])", message):
        yield f"requires {found[2]} {found[1]}"
    if found := _STATE.search(message):
        yield f"fails when {found[1]} {found[2]}"
    yield "fails" if error in ("", "Error", "Exception") else f"raises {error}"


def outcome_of(check: Check, part: str, subject: str) -> str:
    """As a predicate, if it has words. `part` is what is checked, or empty for the whole result."""
    said = _SAYABLE.fullmatch(check.value)
    value = (said[2] or said[0].rpartition(".")[2]) if said else ""
    if check.look == WARNING:
        return "emits a deprecation warning" if "Deprecat" in check.value else "emits a warning"
    if check.kind in ("contains", "lacks"):
        return value and f"{'includes' if check.kind == 'contains' else 'omits'} {value}"
    if check.kind != "equals":
        return ""
    if re.search(r"\.call_|\.mock\.calls", check.look):
        return f"{'skips' if check.value in ('0', '[]') else 'calls'} {part or 'its callback'}"
    if check.look == f"bool({IT})":
        return f"returns a {check.value.lower()} value"
    if check.look.startswith(f"{IT} is "):
        return "can be chained"
    if kind := re.fullmatch(r"isinstance\(.*, (?:\w+\.)*(\w+)\)", check.look):
        return f"returns {with_article(kind[1])}" * (check.value == "True")
    if check.look.startswith(("len(", "[")) or check.look.endswith(".length"):
        return ""
    if not part:
        is_result = check.look.isidentifier() or check.look.endswith(f".{subject}()")
        return f"returns {_RESULTS[check.value]}" if is_result and check.value in _RESULTS else ""
    if state := _UNSET.get(check.value):
        return f"leaves the {part} {state}"
    value = _RESULTS.get(check.value) or value * (len(value) < 12)
    if part.startswith(("is ", "has ", "valid")):
        return value and f"makes {part} {value}"
    return f"sets the {part}" + f" to {value}" * (value not in ("", part) and not value.isdigit())


def wrong_result(lead: Lead) -> str:
    """What the run that fails the test does, such as "raise KeyError", if that has short words."""
    check, (one, other) = lead.contrast.check, lead.sides
    if other.thrown and not (one.thrown and one.thrown.name == other.thrown.name):
        return f"raise {other.thrown.name}" * ("Assertion" not in other.thrown.name)
    if one.thrown:
        return "" if other.thrown else "be accepted"
    rival = other.seen.get(check.look)
    if not rival or check.kind != "equals" or re.search(r"^[<!]|\\", rival.spelled):
        return ""
    return f"give {rival.spelled}" * (len(rival.spelled) <= MAX_QUOTED)
