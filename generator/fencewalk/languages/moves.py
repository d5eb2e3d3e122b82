"""Recognises code that a change only moved: into a new function, or to another place."""

import re
from collections.abc import Mapping

from fencewalk.change.change import Change, ChangedFile

# Of all that the old code and the new function call, read and spell out, the share that both do.
ALIKE = 0.6
FEWEST_TRAITS = 3
_TRAIT = re.compile(rb"""'([^'\n]*)'|"([^"\n]*)"|((?<=\.)\w+|\w+(?=\()|\b\d\w*)""")
_PROSE = re.compile(rb'''(?s:""".*?"""|/\*.*?\*/)|(?<!\S)(#|//) .*''')


def is_extracted(old: bytes, new: bytes, added: Mapping[str, bytes]) -> bool:
    """`new` calls functions of the `added` ones, which do what `old` did and little else.

    Where nothing took its place, one of them must do all that it did.
    """
    kept = _traits(new)
    lost = _traits(old) - kept
    if len(lost) < FEWEST_TRAITS:
        return False
    if not new:
        return any(lost <= _traits(body) for body in added.values())
    names = {name.decode() for name in re.findall(rb"([\w$#]+)\(", new)} & added.keys()
    taken = set().union(*(_traits(added[name]) for name in names)) - kept
    return len(lost & taken) >= ALIKE * len(lost | taken)


def added_elsewhere(change: Change, file: ChangedFile) -> bytes:
    """The words of the lines that the change adds to other files."""
    return b" ".join(
        word
        for other in change.files
        if other.path != file.path
        for number, line in enumerate((other.after or b"").split(b"\n"), 1)
        if number in other.lines
        for word in line.split()
    )


def _traits(code: bytes) -> set[bytes]:
    """Not its variables, which a move often renames."""
    return set(map(b"".join, _TRAIT.findall(_PROSE.sub(b"", code))))
