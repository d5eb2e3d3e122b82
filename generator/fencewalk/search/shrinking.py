"""Plainer forms of a script that may still show what it shows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from fencewalk.languages.variants import Knob, Rewrite, Script, Value, Varier
from fencewalk.search.cases import changed_knobs
from fencewalk.search.hints import distinct
from fencewalk.search.notebook import Variant
from fencewalk.search.strings import TOKEN

# A longer string is cut even where it is the real test's own.
LONG_TEXT = 40
MAX_TOKENS = 300
MAX_PIECES = 6
_SEPARATORS = ("\n", ";", "&", ",")
_CUT = Rewrite("", "other data", "", 0)


def with_value(varier: Varier, script: Script, knob: Knob, value: Value) -> str:
    """Empty where the language can't spell the value."""
    spelled = varier.spell(value)
    if spelled is None:
        return ""
    text = knob.template.replace("{}", spelled, 1)
    return script.code[: knob.start] + text + script.code[knob.end :]


def shrunk(varier: Varier, variant: Variant) -> list[Variant]:
    """The boldest first."""
    script = variant.script
    once = varier.shortened(script)
    twice = [code for one in once[:5] for code in varier.shortened(Script(script.test, one))[:4]]
    smaller = [
        with_value(varier, script, knob, one)
        for knob in varier.knobs(script)
        if knob.start < knob.end
        for one in _smaller(knob.value)
    ]
    once = [*once, *smaller]
    codes = dict.fromkeys(filter(None, [*once[:8], *twice[:6], *once[8:]]))
    # With a part of a value cut out, it is no longer the real test's input.
    edited = replace(variant, edits=(*variant.edits, _CUT)) if variant.is_plain else variant
    shorter = [(edited if code in smaller else variant).with_code(code) for code in codes]
    nearer = list(_nearer(varier, variant))
    return [*nearer[:2], *shorter[:4], *nearer[2:], *shorter[4:]]


def _nearer(varier: Varier, variant: Variant) -> Iterator[Variant]:
    """To the real test: what only happened to be edited would give the test a false name."""
    script = variant.script
    pairs = [(was.value, knob) for was, knob in changed_knobs(varier, variant) if was]
    for old, knob in pairs:
        if code := with_value(varier, script, knob, old):
            yield variant.without_edit(code, script.code[knob.start : knob.end])
    for old, knob in pairs:
        if isinstance(old, str) and isinstance(knob.value, str):
            for text in plainer(old, knob.value):
                if code := with_value(varier, script, knob, text):
                    is_least = len(_edits(TOKEN.findall(old), TOKEN.findall(text))) == 1
                    yield variant.made_plainer(code) if is_least else variant.with_code(code)


def plainer(old: str, new: str) -> list[str]:
    """Strings with less of what sets `new` apart from `old`, or with less around that."""
    before, after = TOKEN.findall(old), TOKEN.findall(new)
    if max(len(before), len(after)) > MAX_TOKENS:
        return []
    edits, found = _edits(before, after)[-MAX_PIECES:], []
    for start, end, first, last in edits[::-1]:
        piece = after[first:last]
        found.append([*before[:start], *piece, *before[end:]])
        # If any word will do, a reader should see that it is any word.
        word, was = "".join(piece), "".join(before[start:end])
        if len(edits) == 1 and was.lower() not in ("", word.lower()) and word.isalnum():
            found.append([*after[:first], "unknown", *after[last:]])
        found += [[*after[:at], *after[at + 1 :]] for at in range(first, last)[-3:] if piece[1:]]
    texts = [*map("".join, found), *_without_parts(new), new.strip()]
    return [one for one in distinct(texts) if one not in (old, new)]


def _edits(before: list[str], after: list[str]) -> list[tuple[int, int, int, int]]:
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    return [one[1:] for one in matcher.get_opcodes() if one[0] != "equal"]


def _without_parts(text: str) -> Iterator[str]:
    sign = next((one for one in _SEPARATORS if one in text), "")
    parts = text.split(sign) if sign else []
    for at in range(len(parts)) if 2 < len(parts) <= MAX_PIECES else ():
        yield sign.join([*parts[:at], *parts[at + 1 :]]) if parts[at] else text


def _smaller(value: Value) -> Iterator[Value]:
    if isinstance(value, str) and len(value) > LONG_TEXT:
        yield from shorter_strings(value)
    elif isinstance(value, list) and len(value) > 2:
        yield from (value[:2], value[-2:])
    elif isinstance(value, dict) and len(value) > 2:
        yield from ({k: one for k, one in value.items() if k != key} for key in value)


def shorter_strings(text: str) -> Iterator[str]:
    """Without one of its lines, or without a part of its words."""
    lines = text.splitlines(keepends=True)
    parts = lines if len(lines) > 2 else re.findall(r"\S+\s*", text)
    for size in (
        distinct(-(-len(parts) // pieces) for pieces in (2, 4, 8)) if len(parts) > 2 else ()
    ):
        for start in range(0, len(parts), size):
            yield "".join([*parts[:start], *parts[start + size :]])
