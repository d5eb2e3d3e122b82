"""Finds the values in a settings or data file of any format, and writes decoys in their place.

It reads lines and not grammars, so a broken file or an unknown format is no exception.
"""

import random
import re
import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from fencewalk.languages.conventions import CODE_SUFFIXES

_QUOTED = r"""(?:"(?P<double>(?:\\.|[^"\\\n])*)"|'(?P<single>(?:\\.|[^'\\\n])*)')"""
_BLOCK = r"""(?P<fence>"{3}|'{3}|`)(?P<block>(?s:.*?))(?P=fence)"""
_KEY = r"""(?P<key>"[^"\n]*"(?=[ \t]*:)|'[^'\n]*'(?=[ \t]*:)|["'][\w.-]+["'](?=\][ \t]*=))"""
_CODE = re.compile(
    rf"""{_BLOCK}|{_KEY}|{_QUOTED}|(?:\#|//)(?P<comment>.*)
    |(?<![\w.])(?P<name>[^\W\d]\w*)(?=[ \t]*[:=])|(?<![\w.])(?P<number>\d[\d_]*(?:\.\d+)?)\b""",
    re.VERBOSE,
)
_DATA = re.compile(
    rf"""{_BLOCK}|{_KEY}|{_QUOTED}|^[ \t]*(?:[\#;](?P<comment>.*)|\[[^\W\d][\w. -]*\])
    |</\w+>|<\?.*?\?>|<(?P<tag>[\w.:-]+)
    |(?:export[ \t]+)?(?P<name>[^\W\d][\w.-]*)(?:[ \t]*=(?![=\r\n]|\Z)|:(?=\s))
    |(?<=[:=>-])[ \t]*+(?P<rest>[^\s"'\[{{<>|](?:(?![ \t]\#)[^\r\n"<])*)
    |(?P<word>[^\s"',\[\]{{}}<>:=|-][^\s"',\[\]{{}}<>]*)""",
    re.VERBOSE | re.MULTILINE,
)
_VALUE_GROUPS = ("block", "double", "single", "comment", "number", "rest", "word")
_SECRET_KEY = re.compile(
    r"(secret|token|passw(or)?d|pass(phrase)?|pwd|credential|key|salt|(?<![a-z])pin)s?\W*\d*$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_NO_VALUE = re.compile(r"\W*+(true|false|null|none|yes|no|on|off)?\W*", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z0-9]{6,}")
_RANDOM = re.compile(r"\d.*[A-Za-z]|[A-Za-z].*\d\d|[a-z][A-Z]{2}|[A-Z]{3}[a-z]{2}|\d{6}|\w{14}")
# Escapes, placeholders and a URL's scheme stay, so that a file of decoys still loads.
_CHARACTER = re.compile(
    r"\\(?:[xuU][0-9a-fA-F]+|N\{.*?\}|\d+|.)|%\(\w+\)\w|%\w\w?|\{[^{}\s\"]*\}|&\w+;|^[\w+]+://|(\w)"
)
# Hexadecimal stays hexadecimal, and no number comes to start with a zero.
_ALPHABETS = (
    "123456789",
    "abcdef",
    "ABCDEF",
    string.ascii_lowercase[6:],
    string.ascii_uppercase[6:],
)


@dataclass(frozen=True)
class Value:
    text: str
    start: int
    # The name nearest before it, such as `API_TOKEN`.
    key: str = ""
    is_comment: bool = False

    @property
    def is_named_secret(self) -> bool:
        return not self.is_comment and _SECRET_KEY.search(self.key) is not None

    @property
    def has_url_password(self) -> bool:
        return any(map(_looks_random, _URL_PASSWORD.findall(self.text)))

    @property
    def is_credential(self) -> bool:
        """It has both the name and the looks of a secret."""
        return self.is_named_secret and any(map(_looks_random, _WORD.findall(self.text)))

    @property
    def secret_parts(self) -> list[str]:
        """What has the name or the looks of a secret, so that even a piece of it says too much."""
        passwords = _URL_PASSWORD.findall(self.text)
        parts = [*passwords, *map(unquote, passwords)]
        parts += [word for word in _WORD.findall(self.text) if _looks_random(word)]
        return [self.text, *parts] if self.is_named_secret else parts


def _looks_random(word: str) -> bool:
    return _RANDOM.search(word[:100]) is not None


def values_in(path: str, text: str) -> Iterator[Value]:
    """In code: strings, numbers and comments. In any other file: all but keys and sections."""
    key, end = "", 0
    for match in (_CODE if path.endswith(CODE_SUFFIXES) else _DATA).finditer(text):
        groups = match.groupdict()
        if name := groups["key"] or groups["name"] or groups.get("tag"):
            key, end = name.strip("\"'"), 0
        elif group := next((one for one in _VALUE_GROUPS if groups.get(one)), None):
            # A key covers the values on the line of its first.
            if end and "\n" in text[end : match.start()]:
                key = ""
            end = match.end()
            found = match[group].rstrip(" \t,}]") if group == "rest" else match[group]
            if not _NO_VALUE.fullmatch(found):
                yield Value(found, match.start(group), key, group == "comment")


def decoy_for(value: Value, seed: str) -> str:
    """Other letters and digits in the same shape. They are drawn by place, not from the value."""
    if value.text == "0":
        return "1"
    chance = random.Random(f"{seed}:{value.start}")

    def other(match: re.Match[str]) -> str:
        alphabet = next((one for one in _ALPHABETS if match[1] and match[1] in one), "")
        return chance.choice(alphabet.replace(match[0], "") or [match[0]])

    return _CHARACTER.sub(other, value.text)


def with_decoys(text: str, decoys: Mapping[Value, str]) -> str:
    """`decoys` are in the order of the file."""
    pieces, end = [], 0
    for value, decoy in decoys.items():
        pieces += [text[end : value.start], decoy]
        end = value.start + len(value.text)
    return "".join([*pieces, text[end:]])
