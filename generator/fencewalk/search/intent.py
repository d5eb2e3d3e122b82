"""What a change says of itself, by its tests and in words."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from fencewalk.languages.variants import Function
from fencewalk.search.hints import words_of

Place = tuple[str, int]
TIDYING = re.compile(r"\b(refactor|clean.?up|tidy|simplif|moderni[sz]|lint)", re.IGNORECASE)
_MEANS_NO_CHANGE = re.compile(
    rf"{TIDYING.pattern}|performance|faster|speed|optimi[sz]|\btyping\b|\btype.(hint|annot)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Intent:
    # What it edits.
    lines: Collection[Place]
    functions: Sequence[Function] = ()
    # The paragraphs and list items of its description, and those that it adds to docs.
    notes: Sequence[str] = ()
    # The tests that pass on the change and may not on the base.
    telling: Collection[str] = ()
    # By test, for those that were seen to fail there by what the code does: what they enter.
    entered: Mapping[str, Collection[Function]] = field(default_factory=dict)

    def announces(self, function: Function) -> bool:
        """Whether a note names it, and is about more than tidying, types or speed."""
        return any(
            _names(note, function) and not _MEANS_NO_CHANGE.search(note) for note in self.notes
        )


def _names(note: str, function: Function) -> bool:
    """A constructor or an operator goes by its class. "Parse dates" names `parse_dates` too."""
    name = [part for part in function.name.split(".") if not part.startswith("__")][-1:]
    if not name:
        return False
    words = words_of(name[0])
    spoken = "|(?i:" + r"\s+".join(words) + ")" if len(words) > 1 else ""
    return bool(re.search(rf"\b({re.escape(name[0])}{spoken})\b", note))
