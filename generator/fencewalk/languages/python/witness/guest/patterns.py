"""Small edits of a string on which two regular expressions disagree."""

from __future__ import annotations

import re
from itertools import islice
from typing import Iterator, Sequence

LONGEST = 120
KEPT = 3


def telling_edits(text: str, patterns: Sequence[str]) -> list[str]:
    """Trying one costs a match and not a run, so it can try thousands."""
    try:
        old, new = map(re.compile, patterns)
    except re.error:
        return []
    if len(text) > LONGEST:
        return []
    # An anchored use, such as `match`, does not see a difference in the middle of a string.
    edits = list(dict.fromkeys(_edits(text, " ".join(patterns))))
    at_start = (one for one in edits if bool(old.match(one)) != bool(new.match(one)))
    whole = (one for one in edits if bool(old.fullmatch(one)) != bool(new.fullmatch(one)))
    anywhere = (one for one in edits if old.findall(one) != new.findall(one))
    return [one for found in (at_start, whole, anywhere) for one in islice(found, KEPT)]


def _edits(text: str, patterns: str) -> Iterator[str]:
    plain = re.sub(r"\\[A-Za-z]", " ", patterns)
    pieces = [*dict.fromkeys([*re.findall(r"\w+|[^\w()\[\]{}*+?|^$\\]", plain), "a", "1", "!"])]
    tokens = [match.span() for match in re.finditer(r"\d+|[^\W\d]+|.", text, re.DOTALL)]
    for start, end in tokens:
        yield text[:start] + text[end:]
        yield text[:end]
        yield text[:end] + text[start:]
        yield text[: start + 1] + text[end:]
    for piece in pieces[:20]:
        yield from (text + piece, piece + text)
        for start, end in tokens:
            yield text[:start] + piece + text[end:]
            yield text[:start] + piece + text[start:]
