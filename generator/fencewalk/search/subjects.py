"""What a written test is about: a function, a part of what that leaves, and the tests near it."""

import re
from collections.abc import Sequence, Set

from fencewalk.languages.variants import IT, Varier
from fencewalk.record.base import function_of, title_of
from fencewalk.search.cases import spoken
from fencewalk.search.hints import words_of
from fencewalk.search.leads import Lead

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
    path = re.split(r"\.call_|\.mock\.calls| is ", look)[0]
    parts = re.findall(r"(?:^|[.('\"])([A-Za-z][\w-]*)(?![\w-]|\([^)])", path.replace(IT, "_"))
    idle = ("tolist", "getvalue", "length", *re.findall(r"^isinstance\(.*, (\w+)", look))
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
    is_named = re.search(rf"\b{re.escape(last)}\(|\.{re.escape(last)}\b", code)
    if last and (is_named or (is_its_part and last[0] != "_")):
        return last
    attribute = re.search(r"(\w+)\.(\w+)$", code)
    if attribute and (last.startswith("__getattr") or not (last or "(" in code)):
        return attribute[1] if lead.contrast.check.thrown else attribute[2]
    if owners and last.endswith("__"):
        return f"{owners[-1]} {last.strip('_')}"
    variable = re.match(r"(?:self\.)?([A-Za-z]\w{2,})[.\[]", look)
    [*_, call] = [_last_call(code, last), *varier.own_calls(lead.entry.script)]
    return call.strip("_") or (variable[1] if variable else last.strip("_") or "it")


def neighbour(test: str, subject: str, tests: Sequence[str]) -> str:
    """For a new call that only borrows the set-up of `test`: a test of its group to go after.

    That is the last one to speak most of the subject, and so the last of all if none does.
    """
    words, peers = set(words_of(subject)), [one for one in tests if _group(one) == _group(test)]
    shared = {one: len(words.intersection(words_of(title_of(one)))) for one in [*peers[::-1], test]}
    best = max(shared, key=shared.__getitem__)
    return test if shared[test] == shared[best] > 0 else best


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
