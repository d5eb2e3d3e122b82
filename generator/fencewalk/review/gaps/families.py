"""What a missed mutant of each family leaves unchecked, the most telling family first."""

from fencewalk.record.gaps import Mutant

UNCHECKED = {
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


def rank_of(mutant: Mutant) -> int:
    return list(UNCHECKED).index(mutant.family) if mutant.family in UNCHECKED else len(UNCHECKED)


def unchecked_by(mutant: Mutant) -> str:
    return UNCHECKED.get(mutant.family, UNCHECKED["model"])
