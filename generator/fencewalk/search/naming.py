"""A written test's name, in words."""

from fencewalk.languages.variants import EXPECTED, IT
from fencewalk.search.hints import words_of
from fencewalk.search.leads import Lead

MAX_WORDS = 7
_IDLE = {"self", "str", "item", "for", "in", "list", "type", "sorted", "test"}


def name_of(lead: Lead, symbol: str) -> list[str]:
    """What is tested, and what is special about this call of it."""
    *owners, last = symbol.split(".")
    subject = words_of(owners[-1] if owners and last.startswith("__") else last)
    subject += words_of(last) * (last.startswith("__") and last not in ("__init__", "__call__"))
    subject = subject or words_of(lead.entry.script.test.rpartition("::")[2])[:4]
    check = lead.contrast.check
    special = [word for edit in lead.entry.variant.edits[-2:] for word in words_of(edit.words)]
    if not special:
        look = check.look.replace(IT, "").replace(EXPECTED, "")
        special = ["raises"] if check.thrown and not look else words_of(look)[-2:] or ["result"]
    words = [word for word in dict.fromkeys([*subject[-4:], *special]) if word not in _IDLE]
    return words[:MAX_WORDS] or ["behaviour"]


def technique_of(lead: Lead) -> str:
    edits = lead.entry.variant.edits
    return " and ".join(dict.fromkeys(edit.technique for edit in edits)) or "the same inputs"
