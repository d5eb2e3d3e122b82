"""Records get published, so they lose every secret and this machine's paths, and nothing else."""

import base64
import functools
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote, quote_plus

from pydantic import BaseModel

from fencewalk.change.change import Change
from fencewalk.change.secrets import Secrets
from fencewalk.change.values import Value
from fencewalk.record import Record
from fencewalk.sandbox.interface import SCRATCH, Checkpoint

# Shorter values, such as `1`, are no secret, and hiding them would garble every line.
MIN_SECRET_LENGTH = 4
# This many characters in a row from a secret are hidden wherever they stand.
PIECE_LENGTH = 6
PRIVATE = "<private>"
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_WORD = re.compile(r"(?<![^\W_])(?<!\d\.)[^\W_]{4,}")
_ENCODED = re.compile(r"[A-Za-z0-9+/_-]{8,}={0,2}")
_OUR_TEMPORARY = re.compile(r"fencewalk-|pytest-of-|tmp\w{8}$")
# Fields that quote a file or a person. What looks like a path of this machine there is theirs.
_QUOTING_FIELDS = frozenset(
    {
        "diff",
        "head_text",
        "patch",
        "before",
        "after",
        "source",
        "code",
        "description",
        "title",
        "reply",
    }
)


class Scrubber:
    def __init__(
        self,
        checkout: Path,
        mounts: Iterable[Path],
        passed_env: Mapping[str, str],
        secrets: Secrets | None = None,
    ) -> None:
        places = {str(Path.home()): "~", tempfile.gettempdir(): "<tmp>", SCRATCH: "<scratch>"}
        places |= {str(mount): "<env>" for mount in mounts}
        places |= {str(checkout): "."}
        places.pop("/", None)
        self._places = places
        any_place = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
        self._place = re.compile(rf"(?<![\w.~-])({any_place})(?![\w-]|\.\w)(?=(?:/([\w.+-]+))?)")
        labelled = [(value, PRIVATE) for value in (secrets.values if secrets else ())]
        labelled += [(Value(text, 0, name), f"<{name}>") for name, text in passed_env.items()]
        self._finder = _Finder(labelled, secrets.is_public if secrets else lambda text: False)

    @classmethod
    def of(cls, change: Change, checkpoint: Checkpoint) -> Self:
        return cls(change.checkout, checkpoint.mounts, checkpoint.passed_env, change.secrets)

    def redact(self, text: str) -> str:
        """Without its secrets."""
        pieces, done = [], 0
        for start, end, label in sorted(self._finder.find(text), key=lambda hit: (hit[0], -hit[1])):
            if start >= done:
                pieces += [text[done:start], label]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def clean(self, text: str) -> str:
        """Without its secrets, its colours and this machine's paths."""
        return self.redact(self._place.sub(self._short_place, _COLOUR.sub("", text)))

    def holds_checkout(self, text: str) -> bool:
        return any(self._short_place(match) == "." for match in self._place.finditer(text))

    def clean_record(self, record: Record) -> None:
        """Every text in it, in whatever field. This comes last, as runs need the real test ids."""
        parts = [record, *record.findings, *record.mutants, *record.runs, *record.model_calls]
        parts += record.board.probes if record.board else []
        own = {record.created, *(vars(part)["id"] for part in parts)}
        clean, redact = functools.cache(self.clean), functools.cache(self.redact)

        def scrub(value: object, field: str) -> object:
            if isinstance(value, str) and value not in own:
                return redact(value) if field in _QUOTING_FIELDS else clean(value)
            if isinstance(value, list):
                return [scrub(item, field) for item in value]
            if isinstance(value, BaseModel):
                vars(value).update({name: scrub(item, name) for name, item in value})
            return value

        scrub(record, "")

    def _short_place(self, match: re.Match[str]) -> str:
        """`/root` or `/app` may as well be a tag or a route, unless it leads to a file here."""
        place, entry = match.groups()
        is_real = entry and (_OUR_TEMPORARY.match(entry) or os.path.lexists(f"{place}/{entry}"))
        return self._places[place] if is_real or place.count("/") > 1 or place == SCRATCH else place


class _Finder:
    """Finds values in a text: whole, in pieces, in another case, reversed or encoded."""

    def __init__(
        self, labelled: Sequence[tuple[Value, str]], is_public: Callable[[str], bool]
    ) -> None:
        self._is_public = is_public
        # All in lower case. Whole values are listed under their first characters.
        self._wholes: dict[str, dict[str, str]] = {}
        self._pieces: dict[str, str] = {}
        self._words: dict[str, str] = {}
        for value, label in labelled:
            texts = [] if value.is_comment else [value.text, *value.text.splitlines()]
            for form in {form for text in (*texts, *value.secret_parts) for form in _forms(text)}:
                if len(form) >= MIN_SECRET_LENGTH:
                    self._wholes.setdefault(form[:MIN_SECRET_LENGTH], {})[form] = label
            for part in value.secret_parts:
                for form in (*_forms(part), _lower(part[::-1])):
                    self._pieces |= dict.fromkeys(_slices(form, PIECE_LENGTH), label)
                # A masked key shows its first or its last few characters.
                for size in range(MIN_SECRET_LENGTH, PIECE_LENGTH):
                    self._words |= dict.fromkeys(map(_lower, (part[:size], part[-size:])), label)

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, the end and the label of each place."""
        if not self._wholes:
            return
        yield from self._plain(text)
        for match in _WORD.finditer(text):
            if (label := self._words.get(_lower(match[0]))) and not self._is_public(match[0]):
                yield *match.span(), label
        for match in _ENCODED.finditer(text):
            hit = next(self._plain("\n".join(_decodings(match[0]))), None)
            if hit and not self._is_public(match[0]):
                yield *match.span(), hit[2]

    def _plain(self, text: str) -> Iterator[tuple[int, int, str]]:
        lower, hits, piece_end = _lower(text), [], 0
        for start in range(len(text)):
            wholes = self._wholes.get(lower[start : start + MIN_SECRET_LENGTH], {})
            for form, label in wholes.items():
                end = start + len(form)
                if lower.startswith(form, start) and _stands_alone(text, start, end):
                    hits.append((start, end, label))
            found = self._pieces.get(lower[start : start + PIECE_LENGTH])
            if found and start >= piece_end:
                end = start + PIECE_LENGTH
                while end < len(text) and lower[end + 1 - PIECE_LENGTH : end + 1] in self._pieces:
                    end += 1
                hits.append((start, end, found))
                piece_end = end + 1 - PIECE_LENGTH
        return (hit for hit in hits if not self._is_public(text[hit[0] : hit[1]]))


def _stands_alone(text: str, start: int, end: int) -> bool:
    """A long value counts anywhere. A short one may be a part of another word or number."""
    if end - start > PIECE_LENGTH + 1:
        return True
    joined = str.isdigit if text[start:end].isdigit() else str.isalpha
    return not joined(text[start - 1 : start]) and not joined(text[end : end + 1])


def _lower(text: str) -> str:
    """With every character in its place: only this letter has a longer lower case."""
    return text.replace("İ", "i").lower()


def _slices(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


def _forms(text: str) -> set[str]:
    """The value as code tends to print it."""
    text = text.strip()
    data = text.encode(errors="replace")
    forms = {text, repr(text)[1:-1], repr(data)[2:-1], json.dumps(text)[1:-1]}
    forms |= {quote(data, safe=""), quote_plus(data)}
    if re.fullmatch(r"\d[\d_]*", text):
        forms.add(text.replace("_", ""))
    with suppress(ValueError):  # The file holds it with its escapes.
        forms.add(json.loads(f'"{text}"'))
    return set(map(_lower, forms))


def _decodings(word: str) -> Iterator[str]:
    """As Base64 and as hexadecimal, from each start that the encoded part may have."""
    digits = word.rstrip("=")
    for start in range(4):
        with suppress(ValueError):
            rest = digits[start:] + "A" * (-len(digits[start:]) % 4)
            yield base64.urlsafe_b64decode(rest).decode(errors="replace")
    for run in re.findall(r"[0-9a-fA-F]{8,}", word):
        for start in range(2):
            yield bytes.fromhex(run[start:][: (len(run) - start) // 2 * 2]).decode(errors="replace")
