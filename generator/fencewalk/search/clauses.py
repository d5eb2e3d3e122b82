"""A condition in the code, as words for a test's name: `key is None` is "when key is None"."""

import re

from fencewalk.search.cases import spoken
from fencewalk.search.strings import named

# A name, a literal or a chain of calls, in any language that the search knows.
OPERAND = r"""-?(?:[\w$.?]|\([^()]*\)|\[[^\[\]]*\]|'[^']*'|"[^"]*")+"""
_TEXT = r"""[bru]?(?:'[^']*'|"[^"]*")"""
_NEGATIONS = {" is not ": " is ", " not in ": " in ", " !== ": " == ", " != ": " == "}
# Each with its words where it holds, and where it does not.
_FORMS = [
    (re.compile(form.replace("A", f"(?P<a>{OPERAND})").replace("B", f"(?P<b>{OPERAND})")), yes, no)
    for form, yes, no in (
        (r"isinstance\(A, B\)", "when {a} is {b}", "when {a} is not {b}"),
        (r"(?:typeof )?A (?:is|===?|instanceof) B", "when {a} is {b}", "when {a} is not {b}"),
        (r"A >= B", "when {a} is at least {b}", "when {a} is below {b}"),
        (r"A <= B", "when {a} is at most {b}", "when {a} is above {b}"),
        (r"A > B", "when {a} is above {b}", "when {a} is at most {b}"),
        (r"A < B", "when {a} is below {b}", "when {a} is at least {b}"),
        (rf"(?={_TEXT} )B in A", "with {b} in {a}", "without {b} in {a}"),
        (r"A in B", "when {a} is in {b}", "when {a} is not in {b}"),
        (r"A\.(?:includes|has)\(B\)", "with {b} in {a}", "without {b} in {a}"),
        (r"hasattr\(A, B\)", "when {a} has {b}", "when {a} has no {b}"),
        (r"A\.starts[wW]ith\(B\)", "when {a} starts with {b}", "without a leading {b}"),
        (r"A\.ends[wW]ith\(B\)", "when {a} ends with {b}", "without a trailing {b}"),
        (r"A\.is_?(?P<b>\w+)\(\)", "when {a} is {b}", "when {a} is not {b}"),
        (r"(?:\w+\.)*_?is_?(?P<b>\w+)\(A\)", "when {a} is {b}", "when {a} is not {b}"),
        (r"(?:\w+\.)*_?has_?(?P<b>\w+)\(A\)", "with {b} in {a}", "without {b} in {a}"),
        (r"(?:\w+\.)*_?is(?:_|(?![a-z]))(?P<a>\w+)", "when {a}", "when not {a}"),
        (rf"(?![^(]*\((?!{_TEXT}))A", "with {a}", "without {a}"),
    )
]


def _plainly(condition: str, *, holds: bool) -> tuple[str, bool]:
    """Without a negation: `not x` holding is `x` not holding."""
    condition = " ".join(condition.split())
    if found := re.fullmatch(r"\(([^()]*)\)", condition):
        return _plainly(found[1], holds=holds)
    if re.search(r" (and|or|&&|\|\|) ", condition):
        return condition, holds
    if found := re.fullmatch(rf"not (.*)|!({OPERAND})", condition):
        return _plainly(found[1] or found[2], holds=not holds)
    for negated, plain in _NEGATIONS.items():
        if re.fullmatch(rf"(typeof )?{OPERAND}{negated}{OPERAND}", condition):
            return condition.replace(negated, plain, 1), not holds
    return condition, holds


def situation_of(condition: str, *, holds: bool) -> str:
    """Empty for one that has no short words."""
    condition, holds = _plainly(condition, holds=holds)
    for form, yes, no in _FORMS:
        if found := form.fullmatch(condition):
            terms = {place: term_of(code) for place, code in found.groupdict().items()}
            return (yes if holds else no).format(**terms) if all(terms.values()) else ""
    return ""


def term_of(operand: str) -> str:
    """What it is called: `timeout` for `self._options.get("timeout")`. Empty for a list."""
    if re.fullmatch(_TEXT, operand):
        text = re.sub(r"\\[rn]", "\n", operand.lstrip("bru")[1:-1])
        return "empty" if not text else named(text).replace("other", "")
    if found := re.fullmatch(r"len\((.*)\)|(.*)\.length", operand):
        return (inner := term_of(found[1] or found[2])) and f"{inner} length"
    if found := re.search(r"""(?:\[|get\(|getenv\()['"]([A-Za-z][\w-]*)['"]""", operand):
        return spoken(found[1])
    if re.fullmatch(r"None|null|undefined|\d+", operand):
        return operand
    if found := re.fullmatch(r".*\.(?:get_?)?(\w+_\w+)\(\)", operand):
        return spoken(found[1])
    names = re.findall(r"(?:^|\.)([A-Za-z_$][\w$]*)(?![\w$(])", re.sub(r"\(.*", "(", operand))
    return spoken(names[-1]) if names and names[-1] not in ("self", "this") else ""
