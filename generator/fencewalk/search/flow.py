"""Which names a line depends on, as far as the text of its function shows in any language."""

import functools
import re
from collections.abc import Sequence

_SETTING = re.compile(
    r"\s*(?:for \(?)?(?:const |let |var )?([\w$., \[\]{}()]+?)(?:: [^=]+)? (?:[-+|]?=|in|of) "
)


@functools.lru_cache(maxsize=1024)
def names_in(code: str) -> frozenset[str]:
    return frozenset(word.strip("_") for word in re.findall(r"\w+", code)) - {""}


def feeding(names: frozenset[str], above: Sequence[str]) -> frozenset[str]:
    """With the names in the lines `above` that set one of them, and so on upwards."""
    for line in above[::-1]:
        found = _SETTING.match(line)
        if found and not names.isdisjoint(names_in(found[1]) - {"self", "this", "if"}):
            names |= names_in(line)
    return names
