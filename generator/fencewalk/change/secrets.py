"""The values in a change's git-ignored files, which nothing that a review publishes may hold."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from fencewalk.change.values import Value, decoy_for, values_in, with_decoys
from fencewalk.languages.conventions import is_built

if TYPE_CHECKING:
    from fencewalk.change.change import Change

# Each gets its own decoys, so that a test of those that the search saw fails at the gate.
DecoyUser = Literal["search", "gate"]
# Of settings, smallest file first. The rest is bulk data, and is read like a build's output.
SETTINGS_BYTES = 300_000
READ_BYTES = 20_000_000
_SECRET_LINE = re.compile(r"secret|token|pass|pwd|credential|key|salt|://", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z0-9]{4,}")
_BYTE_ORDER_MARKS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


@dataclass(frozen=True)
class _File:
    path: str
    text: str
    encoding: str
    values: list[Value]


class Secrets:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._files = list(_read(change))
        self._known: dict[str, bool] = {}

    @property
    def values(self) -> list[Value]:
        """With the search's decoys, which a reader would take for the real values."""
        decoys = [replace(value, text=decoy) for value, decoy in self._search_decoys()]
        return [value for file in self._files for value in file.values] + decoys

    @property
    def decoy_words(self) -> list[str]:
        """What gives away a result that was made from the search's decoys."""
        pairs = self._search_decoys()
        words = [(value, word) for value, decoy in pairs for word in _WORD.findall(decoy)]
        return sorted({word for value, word in words if word not in value.text})

    def decoy_edits(self, user: DecoyUser, *, every_value: bool = False) -> dict[str, bytes | None]:
        """The ignored files with other secrets, or with every value changed."""
        edits: dict[str, bytes | None] = {}
        for file in self._files:
            decoys = self._decoys(file, user, every_value=every_value)
            if decoys:
                text = with_decoys(file.text, decoys)
                edits[file.path] = text.encode(file.encoding, "surrogateescape")
        return edits

    def _search_decoys(self) -> list[tuple[Value, str]]:
        return [pair for file in self._files for pair in self._decoys(file, "search").items()]

    def _decoys(
        self, file: _File, user: DecoyUser, *, every_value: bool = False
    ) -> dict[Value, str]:
        return {
            value: decoy_for(value, f"{user}:{file.path}")
            for value in file.values
            if not value.is_comment and (every_value or self._is_secret(value))
        }

    def _is_secret(self, value: Value) -> bool:
        parts = value.secret_parts or re.findall(r"^\d{4,}$", value.text)
        return not all(map(self.is_public, parts))

    def is_public(self, text: str) -> bool:
        """To hide what anyone can read would only garble the record, and point at the secret."""
        if text not in self._known:
            self._known[text] = text.encode(errors="replace") in self._public_text
        return self._known[text]

    @functools.cached_property
    def _public_text(self) -> bytes:
        """The repository's own files, and fencewalk's, in which are the words of its sentences."""
        change, ignored = self._change, set(self._change.ignored)
        names = "\n".join([change.diff, change.base, change.head or "", *change.paths])
        tracked = _smallest(change, [path for path in change.paths if path not in ignored])
        own = [file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))]
        return b"\n".join([names.encode(errors="replace"), *(data for _, data in tracked), *own])


def _read(change: Change) -> Iterator[_File]:
    room = SETTINGS_BYTES
    for path, data in _smallest(change, list(change.ignored)):
        encoding = _BYTE_ORDER_MARKS.get(data[:2], "utf-8")
        text = data.decode(encoding, "surrogateescape" if encoding == "utf-8" else "ignore")
        if "\0" in text:
            continue
        if len(data) <= room and not is_built(path, text):
            room -= len(data)
            values = list(values_in(path, text))
        elif _SECRET_LINE.search(text):  # A build can bake a key in.
            values = [value for value in values_in(path, text) if value.is_credential]
        else:
            continue
        yield _File(path, text, encoding, values)


def _smallest(change: Change, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    """As many files as fit. A link is left out: what it points at is read under its own name."""
    places = {path: change.tree / path for path in paths}
    sizes = {
        path: place.stat().st_size
        for path, place in places.items()
        if not place.is_symlink() and place.is_file()
    }
    room = READ_BYTES
    for path in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[path]
        if room < 0:
            return
        yield path, change.read(path) or b""
