"""Mistakes in a regular expression: a lost anchor, a lost alternative, a wrong repeat."""

import ast
import re
import warnings
from collections.abc import Iterator
from itertools import islice

from fencewalk.languages.python.mutate.place import Edit, Place, Rank, called_name, quote
from fencewalk.languages.python.source import dotted_name

PER_PATTERN = 3
_CALL = re.compile(r"re\.(compile|match|fullmatch|search|sub|subn|split|findall|finditer)")
_LITERAL = re.compile(r"""([rRbB]{0,2})(['"])((?:(?!\2).)+)\2""")
_TOKEN = re.compile(
    r"""(?P<check> \\[bBAZ] | [$^] | \(\?<?[=!] (?:\\.|[^()\\])* \) )
    | (?P<branch> \|[\w-]+(?=\)|\Z) )
    | \\. | \[\^?\]?(?:\\.|[^]\\])*\] | \(\? | \.[*+]\?? | [*+?}][?+]
    | (?P<repeat> [*+?] )""",
    re.VERBOSE,
)
_OTHER_REPEAT = {"+": "*", "*": "+", "?": ""}


def patterns(place: Place) -> Iterator[Edit]:
    call = place.parent
    if not isinstance(place.node, ast.Constant) or (place.field, place.index) != ("args", 0):
        return
    if not isinstance(call, ast.Call) or not _CALL.fullmatch(dotted_name(call.func)):
        return
    literal = _LITERAL.fullmatch(place.source.segment(place.node))
    # With `re.VERBOSE`, a token may be part of a comment.
    if literal and not re.search(r"re\.(X|VERBOSE)\b|\(\?\w*x", place.source.segment(call)):
        yield from islice(_edits(place, literal, place.node.value), PER_PATTERN)


def _edits(place: Place, literal: re.Match[str], value: object) -> Iterator[Edit]:
    # Without the `r`, the text has Python's escapes on top of the pattern's own.
    is_escaped = "\\" in literal[3] and "r" not in literal[1].lower()
    pattern = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    tokens = [token for token in _TOKEN.finditer(pattern) if token.lastgroup]
    for token in sorted(tokens, key=lambda token: token.lastgroup == "repeat"):
        new = _OTHER_REPEAT.get(token[0], "")
        edited = pattern[: token.start()] + new + pattern[token.end() :]
        if not _is_moot(place, token) and _compiles(edited):
            what = f"changed to {quote(new)} in" if new else "dropped from"
            words = f"{quote(token[0])} {what} the pattern {quote(pattern)}"
            text = literal[1] + literal[2] + edited + literal[2]
            if is_escaped:
                text = ascii(edited.encode("latin-1") if isinstance(value, bytes) else edited)
            yield place.replace(text, "constant", Rank.USEFUL, words)


def _is_moot(place: Place, token: re.Match[str]) -> bool:
    """`match` and `fullmatch` anchor by themselves, and a compiled pattern may be given to them."""
    function = called_name(place.parent)
    if token[0] in ("^", r"\A"):
        return function in ("compile", "match", "fullmatch")
    if token[0] in ("$", r"\Z"):
        return function == "fullmatch" or (
            function == "compile" and "fullmatch" in place.source.text
        )
    return False


def _compiles(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(re.compile(pattern).pattern)
    except (re.error, OverflowError):
        return False
