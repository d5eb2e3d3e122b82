"""What a written test is about: a function, a part of what that leaves, and the tests near it."""

import re
from collections.abc import Sequence, Set
from difflib import SequenceMatcher

from fencewalk.languages.variants import IT, Observation, Varier
from fencewalk.record.base import function_of, title_of
from fencewalk.search.cases import is_new_call, spoken
from fencewalk.search.contrast import is_empty
from fencewalk.search.hints import stems_of, words_of
from fencewalk.search.leads import Lead
from fencewalk.search.notebook import Entry
from fencewalk.search.outcomes import refuses

MAX_CASES = 2
# The share of its text that a script must have in common with the real test's, to bear its name.
ALIKE = 0.8
# Words that say nothing of what is tested.
IDLE = re.compile(r"tests?|it|self|should|works|basic|simple|mock|calls?|item|and|returns?|\d+")
_STRINGS = re.compile(r"'(\\.|[^'])*'|\"(\\.|[^\"])*\"")
# And calls that say nothing.
_PLAIN = re.compile(
    r"_.*|.|(assert|expect|check).*|dedent|str|repr|list|len|dict|set|sorted|next|datetime|date|strip"
    r"|split|get|post|put|invoke|run|call|String|stringify|from|if|for|function|async|fn|(en|de)code"
    r"|read|loads|dumps|test_client|iter|hasattr|tuple"
)
_CONSTRUCTORS = ("__init__", "__new__", "constructor")


def part_of(look: str) -> str:
    """The last attribute or key of a look, in words."""
    path = re.split(r"\.call_|\.mock\.calls| is |, ", look.removeprefix("isinstance("))[0]
    parts = re.findall(r"(?:^|[.('\"])([A-Za-z][\w-]*)(?![\w-]|\([^)])", path.replace(IT, "_"))
    idle = ("tolist", "getvalue", "length", "decode", "sort")
    part = next((one for one in parts[::-1] if not IDLE.fullmatch(one) and one not in idle), "")
    is_variable = re.fullmatch(r"(res(ult)?|ret|val(ue)?|out(put)?|actual)\d*|.{1,2}", part)
    return "" if is_variable else re.sub(r"^(get|read|to|as) ", "", spoken(part))


def subject_of(varier: Varier, lead: Lead, symbol: str, near: Set[str]) -> str:
    """The changed function if the test names it, or checks what it sets; else the last call.

    `near` are the words of the changed line.
    """
    *owners, last = symbol.split(".")
    code = _STRINGS.sub("", lead.entry.script.code)
    look = lead.contrast.check.look
    part = set(words_of(part_of(look)))
    is_its_part = bool(part) and part <= near and IT not in look
    if owners and last in _CONSTRUCTORS and (owners[-1][0] != "_" or is_its_part):
        # The test may make one of its subclasses.
        made: list[str] = re.findall(r"\b([A-Z]\w*)\(", code)
        return next((one for one in made if one.endswith(owners[-1])), owners[-1].strip("_"))
    is_named = re.search(rf"\b{re.escape(last)}\(|\.{re.escape(last)}\b", f"{code} {look}")
    if last and (is_named or (is_its_part and last[0] != "_")):
        return last
    # A test knows an inner function by the one that makes it.
    for outer in owners[::-1]:
        if outer[:1].islower() and re.search(rf"\b{re.escape(outer)}\(", code):
            return outer
    attribute = re.search(r"(\w+)\.(\w+)$", code)
    if attribute and (last.startswith("__getattr") or not (last or "(" in code)):
        return attribute[1] if lead.contrast.check.thrown else attribute[2]
    if owners and last.endswith("__"):
        return f"{owners[-1]} {last.strip('_')}".removesuffix(" call")
    variable = re.match(r"(?:self\.)?([A-Za-z]\w{2,})[.\[]", look)
    # A helper of the tests is named after what it checks.
    helpers = re.findall(r"\b_*(?:test|check|assert)_(\w{4,})\(", code)
    call: str = [_last_call(code, last), *helpers, *varier.own_calls(lead.entry.script)][-1]
    return call.strip("_") or (variable[1] if variable else last.strip("_") or "it")


def inherited_title(varier: Varier, lead: Lead, origin: Entry | None, near: Set[str]) -> str:
    """The name of the real test, if that is as true of the varied one. People name things best.

    `near` are the words of the changed line and of the subject.
    """
    script, title = lead.entry.script, title_of(lead.entry.script.test)
    if not origin or is_new_call(lead.entry) or _ending(origin.on_change) != _ending(lead.sides[0]):
        return ""
    words = {one for one in words_of(title) if not IDLE.fullmatch(one) and len(one) > 2}
    # A test of several cases may be named after another of them.
    codes, now = [one.code for one in varier.scripts(script.test)], set(words_of(script.code))
    is_true = words.isdisjoint(set(words_of(" ".join([*codes, origin.script.code]))) - now)
    is_true &= len(codes) <= MAX_CASES or words <= now
    is_true &= SequenceMatcher(None, origin.script.code, script.code).quick_ratio() > ALIKE
    # Its point is the same refusal, or the code that the mistake is in.
    is_true &= refuses(origin.on_change) or not words.isdisjoint(near)
    if varier.has_titles:
        return title * (is_true and " " in title)
    return re.sub(r"^test_?", "", title) * is_true


def _ending(seen: Observation) -> str:
    """What a name is likely to say of a result: which error it is, or which kind of nothing."""
    if seen.thrown:
        return seen.thrown.name
    result = seen.seen.get(IT)
    is_plain = result and (is_empty(result) or result.spelled.lower() in ("true", "false"))
    return result.spelled if result and (is_plain or refuses(seen)) else ""


def neighbour(test: str, name: Sequence[str], tests: Sequence[str], *, is_apart: bool) -> str:
    """The test to go after: `test`, unless another of its group speaks more of the subject.

    `is_apart`: the new test only borrows the set-up of `test`, so it goes last if none does.
    """
    subject, rest = stems_of(name[0]), stems_of(" ".join(name[1:]))
    peers = [one for one in tests if _group(one) == _group(test)]

    def kinship(other: str) -> int:
        stems = stems_of(title_of(other))
        return 2 * len(subject & stems) + len(rest & stems)

    if subject <= stems_of(title_of(test)):
        return test
    best = max([*peers[::-1], test], key=kinship)
    return best if kinship(best) > kinship(test) or (is_apart and not kinship(test)) else test


def _group(test: str) -> str:
    return function_of(test).removesuffix(title_of(test))


def _last_call(code: str, changed: str) -> str:
    for line in code.split("\n")[::-1]:
        calls = [
            (line[: one.start()].count(")") - line[: one.start()].count("("), one.start(), one[1])
            for one in re.finditer(r"(?<!self\.)\b(\w+)\(", line)
        ]
        if telling := [call for call in calls if not _PLAIN.fullmatch(call[2])]:
            return max(telling)[2]
        if calls and changed and not changed.startswith("_"):
            return changed
    return ""
