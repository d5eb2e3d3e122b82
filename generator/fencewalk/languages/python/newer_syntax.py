"""Lets an older Python parse a newer one's source, by covering the new syntax byte for byte.

Type parameters become spaces, `type X = ...` becomes an annotated assignment, and f-strings,
which may now nest their own quotes, become plain ones.
"""

import re

_TOKEN = re.compile(
    rb"""(?P<comment>\#[^\r\n]*)
    | (?P<prefix>[rbuftRBUFT]{0,2})(?P<quote>\"\"\"|'''|"|')
    | (?P<word>[\w\x80-\xff]+)
    | (?P<bracket>[][(){}])""",
    re.VERBOSE,
)
_NAME = re.compile(rb"[ \t]+[\w\x80-\xff]+[ \t]*(?=[\[=])")


def cover(source: bytes) -> tuple[bytes, list[tuple[int, int]]]:
    """UTF-8 source of the same length, and the spans that were covered."""
    covered, spans = bytearray(source), []
    position = 0
    while token := _TOKEN.search(source, position):
        start, position = token.span()
        if token["quote"]:
            position = _string_end(source, token)
            if _is_formatted(token):
                covered[start:position] = b'f"%b"' % (b"_" * (position - start - 3))
                spans.append((start, position))
        elif token["word"] in (b"def", b"class", b"type") and (
            name := _NAME.match(source, position)
        ):
            if token["word"] == b"type":
                if not _starts_statement(source, start):
                    continue
                covered[position] = ord(":")
            position = name.end()
            if source[position] == ord("["):
                position = _closing(source, position + 1)
                covered[name.end() : position] = b" " * (position - name.end())
            spans.append((start, position))
    return bytes(covered), spans


def _starts_statement(source: bytes, position: int) -> bool:
    before = source[max(position - 200, 0) : position].rstrip(b" \t")
    return before[-1:] in b"\r\n;:"


def _is_formatted(token: re.Match[bytes]) -> bool:
    return bool(set(token["prefix"].lower()) & set(b"ft"))


def _string_end(source: bytes, token: re.Match[bytes]) -> int:
    position, quote, formatted = token.end(), token["quote"], _is_formatted(token)
    while position < len(source):
        pair = source[position : position + 2]
        if source.startswith(quote, position):
            return position + len(quote)
        if (formatted and pair == b"{{") or (pair[:1] == b"\\" and pair != b"\\{"):
            position += 2
        elif formatted and pair[:1] == b"{":
            position = _closing(source, position + 1, in_field=True)
        else:
            position += 1
    raise SyntaxError("unterminated string literal")


def _closing(source: bytes, position: int, *, in_field: bool = False) -> int:
    """Just past the bracket that closes the one before `position`."""
    while token := _TOKEN.search(source, position):
        if in_field and (colon := source.find(b":", position, token.start())) >= 0:
            return _format_end(source, colon)
        position = token.end()
        if token["quote"]:
            position = _string_end(source, token)
        elif token["bracket"] in (b"(", b"[", b"{"):
            position = _closing(source, position)
        elif token["bracket"]:
            return position
    raise SyntaxError("a bracket was never closed")


def _format_end(source: bytes, position: int) -> int:
    """After a field's colon, quotes and `#` are plain characters."""
    while position < len(source) and source[position] != ord("}"):
        opens = source[position] == ord("{")
        position = _closing(source, position + 1, in_field=True) if opens else position + 1
    return position + 1
