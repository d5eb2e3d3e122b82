"""Says in which way a script's outcome on the change differs from that on the base."""

import re
from collections.abc import Sequence
from typing import Literal

from fencewalk.languages.variants import WARNING, Observation, Sight, Thrown
from fencewalk.search.contrast import is_empty

Shift = Literal[
    # By what is thrown.
    "crashes",
    "new crash",
    "misfits",
    "refuses",
    "accepts",
    "breaks down",
    "rewords",
    "warns",
    # By a value.
    "retypes",
    "empties",
    "drops",
    "respaces",
    "reorders",
    "unwraps",
    "adds",
    "alters",
]
_TYPES = re.compile(
    r"(?P<nothing>None$|null$|undefined$)|(?P<truth>[Tt]rue$|[Ff]alse$)|(?P<number>-?\d)"
    r"|(?P<text>['\"])|(?P<bytes>b['\"])|(?P<list>\[)|(?P<tuple>\()|(?P<table>\{)|(?P<other>)"
)
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
# Nobody refuses an input with one of these, as many do with a ValueError or a KeyError.
_SLIP = re.compile(
    r"(Index|ZeroDivision|UnboundLocal|Name|Attribute|Type|Reference|Recursion)Error|StopIteration"
)
_HAS_NO_ITEMS = re.compile(r"empty sequence|argument is empty")
# A list of nothing holds no data that a caller could miss.
_NOTHING_INSIDE = re.compile(r"\[(None|null|undefined)]")
_STAMP = re.compile(r"\d+\.\d[\w.]*")
_FALSY = re.compile(r"[Ff]alse|0")


def shift_of(before: Observation, now: Observation, look: str) -> Shift:
    """`look` is one that tells the two apart."""
    if thrown := now.thrown:
        is_crash = not (thrown.is_deliberate or thrown.is_misuse or "Assertion" in thrown.name)
        if before.thrown:
            return "breaks down" if is_crash and before.thrown.is_deliberate else "rewords"
        if thrown.is_misuse and thrown.name == "TypeError":
            return "misfits"
        # What the script's own look throws, as for a row that is not there, is no refusal.
        is_refusal = thrown.is_deliberate and not thrown.is_misuse
        return "crashes" if is_crash else "refuses" if is_refusal else "alters"
    if before.thrown:
        return "accepts"
    if look == WARNING:
        return "warns"
    had, has = before.seen.get(look), now.seen.get(look)
    if not (had and has):
        return "alters"
    # The order of a table or a set is seldom a promise.
    is_unordered = look.startswith("list(") or _type(had) == _type(has) == "table"
    old, new = (sorted(one.spelled[1:-1].split(", ")) for one in (had, has))
    return "reorders" if is_unordered and old == new else _between(had, has)


def is_new_stamp(code: str, before: Observation, now: Observation, look: str) -> bool:
    """Whether only a version number differs, which the script's `code` had no part in."""
    had, has = before.seen.get(look), now.seen.get(look)
    if not (had and has) or had.spelled == has.spelled or re.search(r"\d\.\d", code):
        return False
    return "version" in code.lower() and _STAMP.split(had.spelled) == _STAMP.split(has.spelled)


def is_slip(thrown: Thrown) -> bool:
    """Whether it is the kind of crash that only a mistake in the code explains."""
    is_known = _SLIP.fullmatch(thrown.name) or _HAS_NO_ITEMS.search(thrown.message)
    return bool(is_known) and not (thrown.is_deliberate or thrown.is_misuse)


def _between(had: Sight, has: Sight) -> Shift:
    if has.spelled.startswith("!"):
        return "crashes"
    if _NOTHING_INSIDE.sub(r"\1", had.spelled) == has.spelled:
        return "unwraps"
    was_falsy, is_falsy = (is_empty(one) or _FALSY.fullmatch(one.spelled) for one in (had, has))
    if is_empty(has) and not was_falsy:
        return "empties"
    if _type(had) != _type(has) and (is_falsy or not was_falsy):
        return "retypes"
    texts = (one.text or _ESCAPED_SPACE.sub(" ", one.spelled) for one in (had, has))
    old, new = (re.findall(r"\w+|\W", text) for text in texts)
    if [one for one in old if one.strip()] == [one for one in new if one.strip()]:
        return "respaces"
    return "drops" if _is_within(new, old) else "adds" if _is_within(old, new) else "alters"


def _type(sight: Sight) -> str | None:
    found = _TYPES.match(sight.spelled)
    return found.lastgroup if found else None


def _is_within(part: Sequence[str], whole: Sequence[str]) -> bool:
    rest = iter(whole)
    return all(token in rest for token in part)
