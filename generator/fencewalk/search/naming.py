"""A written test's name, in words."""

import re

from fencewalk.languages.variants import EXPECTED, IT
from fencewalk.search.hints import words_of
from fencewalk.search.leads import Lead

MAX_WORDS = 7
_STRINGS = re.compile(r"'(\\.|[^'])*'|\"(\\.|[^\"])*\"")
_PLAIN = re.compile(
    r"assert|expect|check|dedent|(str|repr|list|len|dict|set|datetime|date|strip|split)$"
)
_IDLE = {"self", "str", "item", "for", "in", "list", "type", "sorted", "test"}


def name_of(lead: Lead, symbol: str) -> list[str]:
    """What is called, and what is special about this call of it."""
    check = lead.contrast.check
    special = [word for edit in lead.entry.variant.edits[-2:] for word in words_of(edit.words)]
    if not special and not check.thrown:
        look = check.look.replace(IT, "").replace(EXPECTED, "")
        special = words_of(look)[-2:] or ["result"]
    words = dict.fromkeys([*words_of(_subject(lead, symbol))[-4:], *special])
    kept = [word for word in words if word not in _IDLE][:MAX_WORDS] or ["behaviour"]
    return [*kept, *["raises"] * bool(check.thrown)]


def _subject(lead: Lead, symbol: str) -> str:
    """The changed function, if a caller knows it by name. Else the last thing that is called."""
    *owners, last = symbol.split(".")
    code = lead.entry.script.code
    if last and (last in code or not last.startswith("_")):
        return last
    if owners and last in ("__init__", "__new__", "constructor"):
        return owners[-1]
    called = [
        one
        for one in re.findall(r"([A-Za-z]\w+)\(", _STRINGS.sub("", code))
        if not _PLAIN.match(one)
    ]
    return called[-1] if called else last


def technique_of(lead: Lead) -> str:
    edits = lead.entry.variant.edits
    return " and ".join(dict.fromkeys(edit.technique for edit in edits)) or "the same inputs"
