"""Text as people really save it, and text from strangers made safe to show."""

import codecs
import re
from pathlib import Path

from fencewalk.errors import BadInput

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def guess_encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    start = data[:200]
    if len(start) >= 4 and start[1::2].count(0) > len(start) // 4:
        return "utf-16-le"
    if len(start) >= 4 and start[::2].count(0) > len(start) // 4:
        return "utf-16-be"
    try:
        data.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def decode(data: bytes) -> str:
    """Text with `\\n` line ends, whatever the encoding, byte-order mark and line ends."""
    text = data.decode(guess_encoding(data), errors="replace")
    return re.sub(r"\r*\n|\r", "\n", text.lstrip("\ufeff"))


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


def printable(text: str) -> str:
    """Spell out the characters that could steer a terminal or reorder what a reader sees."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
