"""Other strings near a test's own: its edge cases, and edits by what the code looks for."""

import random
import re
from collections.abc import Iterator

from fencewalk.languages.variants import Pattern
from fencewalk.search.formats import other_forms
from fencewalk.search.hints import Hints, distinct
from fencewalk.search.patterns import first_match, samples, signs
from fencewalk.search.variation import Variation

_EDITED = "an edited string"
TOKEN = re.compile(r"\d+|[^\W\d]+|\s+|.", re.DOTALL)
_MARKS = {
    " ": "space",
    "\n": "newline",
    "\t": "tab",
    "\u00a0": "no break space",
    "é": "accent",
    "-": "dash",
    "_": "underscore",
    ".": "dot",
    ",": "comma",
    "/": "slash",
    "\\": "backslash",
    ":": "colon",
    ";": "semicolon",
    "=": "equals sign",
    '"': "quote",
    "'": "apostrophe",
    "%": "percent sign",
    "#": "hash",
    "?": "question mark",
    "*": "star",
    "+": "plus",
    "&": "ampersand",
    "@": "at sign",
    "<": "angle bracket",
    "(": "parenthesis",
    "[": "bracket",
    "{": "brace",
    "$": "dollar sign",
    "0": "zero",
    "\r\n": "crlf",
    "\x00": "null character",
}
MAX_SIZE = 5000
RANDOM_EDITS = 70
LINE_EDITS = 24
MAX_WORDS = 5
MAX_SEGMENTS = 6


def named(text: str) -> str:
    """A short string in words, for a test's name."""
    words = re.findall(r"[A-Za-z]{2,16}", text)
    return " ".join(words[:2]) if words else _MARKS.get(text, _MARKS.get(text[:1], "other"))


def other_strings(text: str, hints: Hints, luck: random.Random) -> Iterator[Variation]:
    marks = _marks(hints, luck)
    others = [one for one in hints.borrowed if isinstance(one, str) and one and one != text]
    yield from _compared(text, hints)
    yield from _edge_cases(text, hints)
    yield from _segments(text)
    yield from _unquoted(text)
    yield from other_forms(text)
    yield from _words(text, marks, hints, luck)
    yield from _pieces(text, marks, hints, luck)
    yield from _other_lines(text, marks, hints, luck)
    for mark in [*marks[:5], *luck.sample(marks[5:], min(len(marks[5:]), 7))]:
        if len(text) < 30:
            yield Variation(mark, _EDITED, f"{named(mark)} {{}}", 1.3, 0.3, "mark")
        for start, end, side in ((text, mark, "trailing"), (mark, text, "leading")):
            runs_on = (start[-1:] + end[:1]).isalpha()
            words = f"{side} {named(mark)}"
            yield Variation(start + end, _EDITED, words, 1.6 + 0.4 * runs_on, 0.3, side)
    for own in [one for one in marks if len(one) > 2 and one in text and one != text][:3]:
        for mark in luck.sample(marks, min(len(marks), 8)):
            words = f"{named(mark)} in {{}}"
            edited = mark.join(re.split(rf"(?<![a-z]){re.escape(own)}(?![a-z])", text))
            yield Variation(edited, _EDITED, words, 1.2, 0.5 * (len(mark) > 2), "other mark")
    for other in luck.sample(others, min(len(others), 12)):
        yield Variation(other, "another test's value", "other {}", 1, -0.2)
    for other in luck.sample(others, min(len(others), 4)) if " " in text else ():
        yield Variation(text + _separator(text) + other, _EDITED, "combined {}", 1.5, 0.3)
    yield from _matches(text, hints, luck)
    yield from _sizes(text, hints)
    yield from _numbers_within(text, hints, luck)
    tokens = TOKEN.findall(text)
    for _ in range(min(RANDOM_EDITS, 12 * len(tokens))):
        yield _random_edit(tokens, marks, others, luck)


def _marks(hints: Hints, luck: random.Random) -> list[str]:
    """What the code looks for: short strings, members of sets of characters, and matches."""
    marks = []
    for one in hints.of_kind(str):
        is_set = len(set(one)) == len(one) > 3 and not one.isalpha()
        marks += luck.sample(one, 4) if is_set else [one] * (0 < len(one) <= 30)
    for pattern in hints.of_kind(Pattern)[:6]:
        marks[3:3] = [*signs(pattern)[:2], *samples(pattern, luck, 4)]
    return distinct(marks)


def _compared(text: str, hints: Hints) -> Iterator[Variation]:
    """Where a part of the string was compared with something, it becomes that, or nearly."""
    for own, other in hints.swaps:
        if isinstance(own, str) and isinstance(other, str) and own.strip() and own != other:
            found = re.search(re.escape(own), text, re.IGNORECASE)
            if found and (len(own) > 1 or len(other) < 3):
                before, after = text[: found.start()], text[found.end() :]
                cuts_word = own.isalpha() and (before[-1:] + after[:1]).strip().isalpha()
                for piece, words, cost in (
                    (other, f"{named(other)} {{}}", 1.8 if cuts_word else 1.1),
                    (other + own, f"leading {named(other)}", 1.3 if cuts_word else 1.7),
                    (own + other, f"trailing {named(other)}", 1.7),
                    (other[:-1] or other, "partial {}", 1.5),
                    (other + "x", "longer {}", 1.8),
                ):
                    yield Variation(
                        before + piece + after, "a compared value", words, cost, 0.6, "compared"
                    )


def _edge_cases(text: str, hints: Hints) -> Iterator[Variation]:
    yield Variation("", _EDITED, "empty {}", 1.4, 0.5)
    if not text:
        yield Variation("a", _EDITED, "given {}", 1)
        return
    spaces = hints.promise(r"[lr]?strip|trim\w*|isspace|split")
    case = hints.promise(r"(to)?(lower|upper|Lower|Upper)(Case)?|casefold|I|IGNORECASE")
    coding = hints.promise(r"(en|de)code\w*|ASCII|ascii|normalize|quote")
    # A check of equality is most often broken by a value that is nearly equal.
    near = 0.9 * any(text in pair for pair in hints.compared)
    for edited, words, cost, promise in (
        (text[:-1], "shortened {}", 1.4, near),
        (text[1:], "shortened {}", 1.7, 0),
        (text[: (len(text) + 1) // 2], "partial {}", 1.5, 0),
        (text[:1], "one character {}", 1.6, 0),
        (text + "x", "longer {}", 1.7, near / 2),
        (text.upper(), "uppercase {}", 1.3, max(case, near / 2)),
        (text.lower(), "lowercase {}", 1.2, case),
        (text.title(), "capitalized {}", 1.6, case),
        (f" {text}", "leading space", 1.4, spaces),
        (f"{text} ", "trailing space", 1.4, spaces),
        (f"{text}\n", "trailing newline", 1.4, spaces),
        (re.sub(r"([,;:=|]+)", r" \1 ", text), "spaces in {}", 1.5, spaces),
        (text.replace(" ", ""), "{} without spaces", 1.6, spaces),
        (" ", "blank {}", 1.6, spaces),
        (text + _separator(text) + text, "repeated {}", 1.5, 0),
        (text + text, "repeated {}", 1.8, 0),
        (re.sub(r"\w*(?=\W*$)", "café", text, count=1), "non ascii {}", 1.5, coding),
        ("unknown", "unknown {}", 1.2 + len(text) / 40, 0),
    ):
        yield Variation(edited, _EDITED, words, cost, promise)


def _segments(text: str) -> Iterator[Variation]:
    """A path, a dotted name or a list, without one of its parts."""
    sign = max("/.,;&:", key=text.count)
    parts = text.split(sign)
    for at in range(len(parts)) if 2 < len(parts) <= MAX_SEGMENTS else ():
        rest = sign.join([*parts[:at], *parts[at + 1 :]])
        yield Variation(rest, _EDITED, "shorter {}", 1.3, 0.2, "segment")


def _unquoted(text: str) -> Iterator[Variation]:
    """In code or markup, a name or a number stands where there was a string."""
    for place in list(re.finditer(r"""(?<!\w)(['"])[^'"\n]+\1""", text))[:2]:
        for other, words in (("name", "variable in {}"), ("1", "number in {}")):
            edited = text[: place.start()] + other + text[place.end() :]
            yield Variation(edited, _EDITED, words, 1.2, 0.5, "unquoted")


def _separator(text: str) -> str:
    return "\n\n" if "\n" in text or "<" in text else next((s for s in ",;/ " if s in text), " ")


def _words(text: str, marks: list[str], hints: Hints, luck: random.Random) -> Iterator[Variation]:
    """Edits of one word, which mostly leave a string in whatever language it is in.

    First come the words that the code names, and then those that it got by themselves.
    """
    known = {one.lower() for one in hints.of_kind(str)}
    places = list(re.finditer(r"[^\W\d]\w*", text))
    luck.shuffle(places)
    places.sort(key=lambda place: (place[0].lower() not in known, place[0] not in hints.received))
    short = [one for one in marks if len(one) < 3 and not one.isalnum()][:4]
    spaces = hints.promise(r"[lr]?strip|trim\w*|isspace|split")
    for place in places[:MAX_WORDS]:
        word, is_known = place[0], place[0].lower() in known
        edits = [
            (f" {word} ", "spaces around {}", 1.3, spaces),
            (f"{word} other", "word after {}", 1.4, 0.6 * is_known),
            (word.swapcase(), "{} in other case", 1.5, 0.4 * is_known),
            (luck.choice(places)[0], "one name twice", 1.5, 0.2),
        ]
        for sign in [] if is_known else short:
            edits += [
                (word[:at] + sign + word[at:], f"{named(sign)} in {{}}", 1.5, 0.4)
                for at in (1, len(word) // 2)
            ]
        for other, words, cost, promise in edits:
            edited = text[: place.start()] + other + text[place.end() :]
            yield Variation(edited, _EDITED, words.format(named(word)), cost, promise, words)


def _pieces(text: str, marks: list[str], hints: Hints, luck: random.Random) -> Iterator[Variation]:
    """Where only a piece of the string gets to the function, that piece is varied."""
    sides = [side for pair in hints.compared for side in pair]
    seen = sorted({one for one in (*hints.received, *sides) if isinstance(one, str)})
    pieces = [
        one for one in seen if len(one.strip()) > 1 and one in text and len(one) < 0.7 * len(text)
    ]
    spaces = ["\u00a0", "\t"] if hints.promise(r"[lr]?strip|trim\w*|isspace|\w*space\w*") else []
    for piece in luck.sample(pieces, min(len(pieces), 4)):
        before, _, after = text.partition(piece)
        edits = [
            one._replace(words=one.words.replace("{}", named(piece)))
            for one in _edge_cases(piece, hints)
        ]
        for mark in [
            *spaces,
            *luck.sample(marks, min(len(marks), 6)),
            *luck.sample(list(_MARKS), 6),
        ]:
            at = luck.choice((0, len(piece), len(piece) // 2))
            words = f"{named(mark)} in {named(piece)}"
            edits.append(Variation(piece[:at] + mark + piece[at:], _EDITED, words, 1.5, 0.3))
        for one in edits:
            yield one._replace(value=f"{before}{one.value!s}{after}", family=f"piece {one.cost}")


def _other_lines(
    text: str, marks: list[str], hints: Hints, luck: random.Random
) -> Iterator[Variation]:
    lines = text.split("\n")
    if len(lines) < 2:
        return
    spaces = hints.promise(r"[lr]?strip|trim\w*")
    yield Variation("\n".join(f"  {one}" for one in lines), _EDITED, "indented {}", 1.3, spaces)
    yield Variation("\r\n".join(lines), _EDITED, "crlf {}", 1.5)
    for _ in range(LINE_EDITS):
        at = luck.choice((0, len(lines), luck.randrange(len(lines)), luck.randrange(len(lines))))
        line = luck.choice(lines)
        middle, after, words = luck.choice(
            (
                ([], at + 1, "missing line"),
                ([line], at, "extra line"),
                ([luck.choice(["text", "", *marks[:8]])], at, "extra line"),
                (["", "text", ""], at, "extra paragraph"),
                ([one + " text" for one in lines[at : at + 1]], at + 1, "trailing text"),
            )
        )
        yield Variation("\n".join([*lines[:at], *middle, *lines[after:]]), _EDITED, words, 1.5)


def _matches(text: str, hints: Hints, luck: random.Random) -> Iterator[Variation]:
    """What one of the code's patterns matches in the string is repeated, or becomes another."""
    pieces = sorted(one for one in hints.received if isinstance(one, str) and one and one in text)
    for pattern in hints.of_kind(Pattern)[:4]:
        matches = (first_match(pattern, piece) for piece in [*pieces[:12], text])
        for own in distinct(filter(None, matches))[:2]:
            others = [(own + own, 1.4), (f"{own} {own}", 1.3)]
            for other in samples(pattern, luck, 6):
                cut = luck.randrange(len(other))
                others += [(other, 1.5), (other[:cut] + other[cut + 1 :], 1.9)]
            for other, cost in others:
                words = "repeated part" if own in other else "other form of {}"
                yield Variation(text.replace(own, other, 1), _EDITED, words, cost, 0.7)


def _sizes(text: str, hints: Hints) -> Iterator[Variation]:
    limits = [other for own, other in hints.swaps if own == len(text) > 0 and type(other) is int]
    named_limits = [one for one in hints.of_kind(int) if one > 8][:3]
    for limit in distinct([*limits, *named_limits]):
        for size in (limit, limit + 1, limit - 1):
            if 0 < size <= MAX_SIZE:
                promise = 0.8 if limit in limits else -0.5
                yield Variation(
                    "a" * size, "a boundary value", f"{{}} of length {size}", 1.2, promise
                )


def _numbers_within(text: str, hints: Hints, luck: random.Random) -> Iterator[Variation]:
    places = list(re.finditer(r"(?<![A-Za-z\d])\d{1,9}(?!\d)", text))
    for place in luck.sample(places, min(len(places), 4)):
        number = int(place[0])
        limits = [other for own, other in hints.swaps if own == number and type(other) is int]
        near = [limit + step for limit in limits[:3] for step in (0, 1, -1)]
        for other in distinct([*near, number + 1, number - 1, 0, *hints.of_kind(int)[:4], 99]):
            if 0 <= other < 1e15:
                digits = str(other).zfill(len(place[0]) * place[0].startswith("0"))
                edited = text[: place.start()] + digits + text[place.end() :]
                promise = 0.5 if other in near else -0.3
                yield Variation(
                    edited, "a boundary value", f"{other} in {{}}", 1.3, promise, "digits"
                )


def _random_edit(
    tokens: list[str], marks: list[str], others: list[str], luck: random.Random
) -> Variation:
    start = luck.randrange(len(tokens))
    end = min(len(tokens), start + luck.choice((1, 1, 1, 2, 3, 6)))
    before, piece, after = (
        "".join(part) for part in (tokens[:start], tokens[start:end], tokens[end:])
    )
    way = luck.random()
    if way < 0.15:
        return Variation(before + after, _EDITED, f"{{}} without {named(piece)}", 1.8, 0, "cut")
    if way < 0.25:
        return Variation(
            before + piece * 2 + after, _EDITED, f"repeated {named(piece)}", 1.9, 0, "repeat"
        )
    if way < 0.45 and others:
        donor = TOKEN.findall(luck.choice(others))
        first = luck.choice((0, luck.randrange(len(donor))))
        mark = "".join(donor[first : first + luck.choice((1, 3, 7, len(donor)))])
    else:
        mark = luck.choice(marks if marks and way < 0.75 else list(_MARKS))
    middle = luck.choice((mark + piece, mark + piece, mark, piece[:1] + mark + piece[1:]))
    return Variation(
        before + middle + after, _EDITED, f"{named(mark)} in {{}}", 1.9, 0.2, f"insert {way:.1f}"
    )
