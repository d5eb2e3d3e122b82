"""Text as people really save it, and text from strangers made safe to show."""

import re
from collections.abc import Sequence
from pathlib import Path

from unidiff.patch import PatchSet

from fencewalk.errors import BadInput

# Left to choose among all code pages, the library misreads a short text with one accent.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_AMBIGUOUS_HEADING = re.compile(
    r"(?m)^diff --git (?>.*? b/){2}.*(\n(new|deleted|old|index|rename|copy|\w*similarity) .*)*"
)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    """A file that a person saved, with `\\n` line ends, whatever its encoding."""
    from chardet import detect  # It is slow to load, and `--help` does not need it.

    found = detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    return _with_newlines(data.decode(found["encoding"] or "utf-8", errors="replace"))


def utf8(data: bytes | None) -> str:
    """Source code or a program's output, with `\\n` line ends. A bad byte spoils only itself."""
    return _with_newlines((data or b"").decode(errors="replace"))


def _with_newlines(text: str) -> str:
    return re.sub(r"\r*\n|\r", "\n", text.lstrip("\ufeff"))


def read_text(path: Path, *, what: str, limit: int) -> str:
    return decode(read_input(path, what=what, limit=limit))


def read_input(path: Path, *, what: str, limit: int) -> bytes:
    """The bytes of a file that the user named, refused at once when past `limit`."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {what} {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise BadInput(f"{path} is past the limit for {what}, {limit:,} bytes. Give a smaller one.")
    return data


def split_lines(text: str) -> list[str]:
    """Lines as git counts them, ends kept. `str.splitlines` would also split at a form feed."""
    return _LINE.findall(text)


def read_diff(diff: str) -> PatchSet:
    """Raises `UnidiffParseError`. It would split a heading wrongly at a folder such as `a b/`."""
    return PatchSet(_AMBIGUOUS_HEADING.sub("diff", diff))


def printable(text: str) -> str:
    """Spell out the characters that could steer a terminal or reorder what a reader sees."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """The length of what both start with."""
    size = min(len(one), len(other))
    return next((at for at in range(size) if one[at] != other[at]), size)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
