"""Whether a caller could mean an input, as far as its types tell."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from fencewalk.languages.variants import Function, Knob, Varier
from fencewalk.search.notebook import Entry, Notebook

# Types that callers give in each other's place.
_ALIKE: dict[type, type] = {tuple: list, float: int, bytes: str}


class Sense:
    def __init__(self, varier: Varier, notebook: Notebook, sources: Mapping[Function, str]) -> None:
        self._varier, self._notebook, self._sources = varier, notebook, sources
        self._known: dict[Entry, bool] = {}

    def is_senseless(self, entry: Entry) -> bool:
        """It gives a type that no test gives, and that the code neither asks about nor refuses."""
        if entry not in self._known:
            is_open = bool(entry.variant.edits) and not entry.on_change.thrown
            arguments = _arguments(self._varier.knobs(entry.script)) if is_open else ()
            self._known[entry] = any(self._is_ill_typed(one, entry) for one in arguments)
        return self._known[entry]

    def _is_ill_typed(self, knob: Knob, entry: Entry) -> bool:
        usual, name = self._usual.get(knob.name, ()), re.escape(knob.name)
        asks = re.compile(rf"isinstance\({name}\b|typeof {name}\b|\b{name}: [^,=]*(\||Union|Any)")
        is_other = len(usual) == 1 and _type_of(knob) not in usual
        return is_other and not any(asks.search(self._sources[one]) for one in entry.ran)

    @cached_property
    def _usual(self) -> dict[str, set[type]]:
        """By the name that takes them: the types that the real tests give."""
        found = defaultdict(set)
        for entry in self._notebook.entries.values():
            is_example = entry.variant.is_own and not entry.on_change.thrown
            for knob in _arguments(self._varier.knobs(entry.script)) if is_example else ():
                found[knob.name].add(_type_of(knob))
        return found


def _arguments(knobs: Sequence[Knob]) -> list[Knob]:
    """Without the items of a list, which have that list's name."""
    given = [one for one in knobs if one.name and one.start < one.end and one.value is not None]
    return [
        one
        for one in given
        if not any(other.start < one.start and one.end <= other.end for other in given)
    ]


def _type_of(knob: Knob) -> type:
    return _ALIKE.get(type(knob.value), type(knob.value))
