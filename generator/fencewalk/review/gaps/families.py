"""What a missed mutant tells by its family, and which of several tells the most."""

import re

from fencewalk.record.gaps import MutantInfo
from fencewalk.review.mutant import Mutant

# What a missed mutant of each family leaves unchecked, the most telling family first.
UNCHECKED = {
    "undo": "this change",
    "boundary": "the exact boundary",
    "guard": "what this guard prevents",
    "copy": "that this is a copy",
    "argument": "the effect of this argument",
    "await": "that this is waited for",
    "nullish": "this fallback",
    "condition": "both sides of this condition",
    "operator": "the result of this operation",
    "return": "what is returned here",
    "optional": "the case where this value is missing",
    "model": "this line closely enough",
    "statement": "the effect of this statement",
    "constant": "this value",
}
MISSED = ("missed", "missed_so_far")


def family_rank(info: MutantInfo) -> int:
    """0 for the most telling family."""
    return list(UNCHECKED).index(info.family) if info.family in UNCHECKED else len(UNCHECKED)


def lead_first(mutant: Mutant) -> tuple[int, bool, int]:
    status = mutant.status.name
    # Undoing code that never runs shows less than a mistake in it.
    is_idle_undo = status == "unreached" and mutant.info.family == "undo"
    says_less = is_idle_undo or may_be_tidying(mutant.info)
    return ("unreached", *MISSED).index(status), says_less, family_rank(mutant.info)


def may_be_tidying(info: MutantInfo) -> bool:
    """An undone edit that did more than add words may have been meant to change nothing."""
    head, base = (set(re.findall(r"\w+", text)) for text in (info.before, info.after))
    return info.family == "undo" and not base - {"pass"} < head
