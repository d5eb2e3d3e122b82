"""What sets a script's input apart from that of the test it came from, in plain words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fencewalk.languages.variants import NEW_CALL, Knob, Pattern, Value, Varier
from fencewalk.search.hints import words_of
from fencewalk.search.notebook import Entry, Variant
from fencewalk.search.strings import named
from fencewalk.text import shared_start

# What a reader makes of an input: plainly an edge, a particular value, or just another one.
SHARP, PARTICULAR, VAGUE = 0.0, 0.3, 1.0
MAX_SETTING = 30
MAX_SPELLED = 45
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_UNCOUNTED = re.compile(r".*([^sui]s|data|text|input|content|json|html|xml|info)")
# Also of a word that is spelled out, such as "ftp".
_VOWEL_SOUND = re.compile(r"[aeio]|u[npt]|[fhlmnrsx][^\Waeiouy]+\b", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z][A-Za-z_-]{2,15}")
_KEYWORD = re.compile(r"\W{0,3}([A-Za-z][\w-]{1,15})\W{0,4}")
# Names of parameters that say nothing of what they take.
_ANY = re.compile(r".{0,2}|(\w+ ){3}.*|val(ue)?|text|str(ing)?|data|obj|args?|other|inp(ut)?")


@dataclass(frozen=True)
class Case:
    # A noun phrase, such as "an empty key" or "strict=True".
    phrase: str
    vagueness: float = SHARP
    # The optional argument that it sets.
    option: str = ""
    # The character that it adds to a string.
    mark: str = ""
    # A word that the code looks for, which it puts into a longer string.
    keyword: str = ""
    # The new value as code, if that is short.
    spelled: str = ""
    # It leaves out an optional argument.
    is_default: bool = False

    @property
    def situation(self) -> str:
        """For the end of a test's name."""
        if self.is_default:
            return self.phrase.replace("the default", "without")
        return self.phrase if self.phrase.startswith("after ") else f"with {self.phrase}"


def cases_of(varier: Varier, entry: Entry) -> list[Case]:
    """The most telling first. It goes by the values, as a later edit or cut may undo an edit."""
    if not (edits := entry.variant.edits):
        return []
    found = list(_changed_values(varier, entry))
    if len(edits) == 1 and found and found[0].vagueness >= VAGUE:
        inserted = [replace(one, spelled=found[0].spelled) for one in _inserted(edits[0].words)]
        found = [*inserted, *found[1:]] or found
    elif not found:
        steps = [one for one in edits if one.words and one.technique != NEW_CALL]
        # A later cut may have taken an edit out again.
        steps = [one for one in steps if one.code in entry.script.code]
        found = [_step(one.words) for one in steps[::-1]]
    return sorted(dict.fromkeys(found), key=lambda case: (case.is_default, case.vagueness))


def is_new_call(entry: Entry) -> bool:
    return any(edit.is_call for edit in entry.variant.edits)


def spoken(name: str) -> str:
    return " ".join(words_of(name))


def with_article(phrase: str) -> str:
    if _UNCOUNTED.fullmatch(phrase):
        return phrase
    if phrase.startswith("other "):
        return f"an{phrase}"
    return f"{'an' if _VOWEL_SOUND.match(phrase) else 'a'} {phrase}"


def _step(words: str) -> Case:
    """From the words of an edit that is more than a new value."""
    match spoken(words).split():
        case [*called, "twice"]:
            return Case(f"a second call to {' '.join(called)}", PARTICULAR)
        case ["without" | "no", *rest]:
            return Case(with_article(" ".join(["missing", *rest])), PARTICULAR)
        case ["with", *rest]:
            return Case(with_article(" ".join(["custom", *rest])), PARTICULAR, "_".join(rest))
        case ["after", *rest]:
            return Case(with_article(" ".join(["prior", *rest])), PARTICULAR)
        case ["effect", *_]:
            return Case("", VAGUE)
        case ["default", *rest]:
            return Case(" ".join(["the default", *rest]), PARTICULAR, is_default=True)
        case [*_, "copied" | "pickled"] as made:
            return Case(f"after being {' '.join(made)}", PARTICULAR)
        case ["one", *rest]:
            return Case(" ".join(["a single", *rest]), PARTICULAR)
        case other:
            return Case(with_article(" ".join(other)), PARTICULAR)


def _inserted(words: str) -> Iterator[Case]:
    """From the words of an edit that puts more than a character into a string."""
    what, joint, name = spoken(words).rpartition(" in ")
    if joint and what != "other":
        what = what if what.startswith(("no ", "two ")) else with_article(what)
        yield Case(what if _ANY.fullmatch(name) else f"{what} in the {name}", PARTICULAR)


def changed_knobs(varier: Varier, variant: Variant) -> list[tuple[Knob | None, Knob]]:
    """Each value that the real test does not have, after the one that it has in that place."""
    if not variant.edits:
        return []
    before, now = varier.knobs(variant.origin), varier.knobs(variant.script)
    old, given = _only_in(before, now), _only_in(before, ())
    new = _only_in(now, before)
    return [(_counterpart(knob, old) or _counterpart(knob, given), knob) for knob in new]


def left_out(varier: Varier, variant: Variant) -> list[str]:
    """The optional arguments that the real test gives, and the script does not."""
    now = varier.knobs(variant.script)
    names = dict.fromkeys(knob.name for knob in now if knob.start == knob.end)
    before = {knob.name for knob in varier.knobs(variant.origin) if knob.start == knob.end}
    given = [one for one in names if one not in before and _is_named(one, variant)]
    return [spoken(name) for name in given]


def _is_named(name: str, variant: Variant) -> bool:
    is_keyword = re.search(rf"\b{re.escape(name)}(=|: )", variant.origin.code)
    return bool(is_keyword) or any(edit.words == f"default {name}" for edit in variant.edits)


def _changed_values(varier: Varier, entry: Entry) -> Iterator[Case]:
    variant, is_anew = entry.variant, is_new_call(entry)
    now, pairs = varier.knobs(variant.script), changed_knobs(varier, variant)
    new = [knob for _, knob in pairs]
    said = " ".join(spoken(edit.words) for edit in variant.edits)
    if is_anew:  # Its arguments owe nothing to those of the old call, but should have their types.
        pairs = [(was if was and _differ_in_type(was, knob) else None, knob) for was, knob in pairs]
    sought = [one for function in entry.ran for one in function.constants]
    for was, knob in pairs:
        if any(_is_within(part, knob) for paired, part in pairs if paired):
            continue
        is_added = spoken(knob.name) in said and not any(_is_within(knob, one) for one in new)
        is_telling = knob.value in ("", b"", [], {}, None) or _sought(None, knob.value, "", sought)
        if was or (knob.name and is_added) or (is_anew and is_telling):
            is_item = any(_is_within(knob, one) and one.name == knob.name for one in now)
            place = replace(knob, name=_item_of(knob.name)) if is_item else knob
            yield _case_of(varier, was.value if was else None, place, variant.script.code, sought)
    for name in left_out(varier, variant):
        if f"default {name}" in said:
            yield Case(f"the default {name}", is_default=True)


def _item_of(name: str) -> str:
    """`line` for `lines`."""
    return name[:-1] if re.fullmatch(r"\w{3,}[^aisu]s", name) else "item"


def _only_in(knobs: Sequence[Knob], others: Sequence[Knob]) -> list[Knob]:
    known = {(one.name, repr(one.value)) for one in others if one.start < one.end}
    return [k for k in knobs if k.start < k.end and (k.name, repr(k.value)) not in known]


def _counterpart(knob: Knob, old: Sequence[Knob]) -> Knob | None:
    text = repr(knob.value)

    def likeness(one: Knob) -> tuple[bool, int]:
        other = repr(one.value)
        shared = shared_start(text, other) + shared_start(text[::-1], other[::-1])
        return type(one.value) is type(knob.value), shared

    return max((one for one in old if one.name == knob.name), key=likeness, default=None)


def _differ_in_type(one: Knob, other: Knob) -> bool:
    return None not in (one.value, other.value) and type(one.value) is not type(other.value)


def _is_within(part: Knob, whole: Knob) -> bool:
    return part != whole and whole.start <= part.start and part.end <= whole.end


def _case_of(varier: Varier, old: Value, knob: Knob, code: str, sought: Sequence[Value]) -> Case:
    """`old` is None too where the test gave no value. The code mentions the `sought` values."""
    name, new = "input" if _ANY.fullmatch(spoken(knob.name)) else spoken(knob.name), knob.value
    spelled = varier.spell(new) or ""
    if new is None:
        return Case(spelled if name == "input" else f"{spelled} as the {name}")
    label = knob.name and re.search(rf"\b{re.escape(knob.name)}(=|: | = )$", code[: knob.start])
    setting = label[0] + spelled if label else f"{knob.name or 'the flag'} set to {spelled}"
    if isinstance(new, bool):
        return Case(setting, option=knob.name)
    case = _sought(old, new, name, sought) or _compared(old, new, name)
    case = replace(case, spelled=spelled * (len(spelled) <= MAX_SPELLED))
    # What becomes of a character that the code never mentions is more likely an accident.
    if case.mark and not any(case.mark in one for one in sought if isinstance(one, str)):
        case = replace(case, vagueness=case.vagueness + 2 * PARTICULAR * case.mark.isprintable())
    is_setting = old is None or isinstance(new, int | float)
    if label and name != "input" and is_setting and case.vagueness:
        phrase = setting if len(setting) <= MAX_SETTING else with_article(f"custom {name}")
        return Case(phrase, min(case.vagueness, PARTICULAR), knob.name)
    return case


def _sought(old: Value, new: Value, name: str, sought: Sequence[Value]) -> Case | None:
    texts = [one for one in sought if isinstance(one, str) and not isinstance(one, Pattern)]
    words = [found[1] for one in texts if (found := _KEYWORD.fullmatch(one)) and one != "default"]
    for word in sorted(words, key=len, reverse=True) if isinstance(new, str) else ():
        whole = re.compile(rf"(?<![A-Za-z]){re.escape(word)}(?![A-Za-z])")
        if whole.search(str(new)) and not whole.search(str(old)):
            if name == "item":
                return Case(word, keyword=word)
            if word == new and name != "input":
                return Case(f"the {word} {name}")
            if name == "input" or str(new).startswith(word):
                return Case(with_article(f"{word} {name}"), keyword=word)
            return Case(f"{word} in the {name}", keyword=word)
    return None


def _compared(old: Value, new: Value, name: str) -> Case:
    match old, new:
        case _, str() | bytes() | list() | tuple() | dict() if not new:
            kind = "string" if isinstance(new, str) else type(new).__name__
            return Case(with_article(f"empty {kind if name == 'input' else name}"))
        case int() | float() | None, int() | float():
            return _number(new, name)
        case str(), str():
            return _string(old, new, name)
        case bytes(), bytes() if b"\0" not in new:
            return _string(old.decode("latin-1"), new.decode("latin-1"), name)
        case list() | tuple(), list() | tuple():
            return _items(old, new, name)
        case dict(), dict():
            return _keys(old, new, name)
        case bytes(), bytes():
            size = "longer" if len(new) > len(old) else "shorter"
            return Case(
                with_article(f"{'different' if len(new) == len(old) else size} {name}"), VAGUE
            )
        case None, _:
            return Case(with_article(f"custom {name}"), VAGUE)
        case str() | bytes(), str() | bytes():
            return Case(with_article(f"{type(new).__name__} {name}"))
    return Case(f"{with_article(name)} of the wrong type", VAGUE - 0.1)


def _number(number: float, name: str) -> Case:
    if number < 0 or number != int(number):
        return Case(with_article(f"{'negative' if number < 0 else 'fractional'} {name}"))
    said = _NUMBERS[int(number)] if number < len(_NUMBERS) else str(int(number))
    if name == "item" and number:
        return Case("a different item", VAGUE)
    if name == "input":
        return Case(said, VAGUE * bool(number))
    phrase = f"{said} {name}" if name.endswith("s") else f"{with_article(name)} of {said}"
    return Case(phrase, PARTICULAR * bool(number))


def _string(old: str, new: str, name: str) -> Case:
    if not new.strip():
        is_break = "\n" in new or "\r" in new
        return Case(f"a line break as the {name}" if is_break else with_article(f"blank {name}"))
    if new.lower() == old.lower():
        letters = "uppercase" if new.isupper() else "lowercase" if new.islower() else "mixed-case"
        return Case(with_article(f"{letters} {name}"))
    if len(new) > 3 and len(set(new)) == 1:
        return Case(f"{with_article(name)} of {len(new)} characters")
    if len(old) > 1 and new.count(old) > 1:
        return Case(with_article(f"repeated {name}"), PARTICULAR)
    if 1 < len(new) < 4 and len(set(new)) == 1 and not new.isalnum():
        return Case(f"a lone repeated {_name_of(new[0])}", PARTICULAR)
    if "unknown" in new and "unknown" not in old:
        return Case(with_article(f"unknown {name}") if new == "unknown" else "an unknown word")
    if new.replace(" ", "") != (rest := re.sub(r"[\d ]", "", new)) and rest in old.replace(" ", ""):
        return Case(f"a number in the {name}", PARTICULAR)
    kept = shared_start(old, new) + shared_start(old[::-1], new[::-1])
    # What a string has gained or lost says nothing of one that is another altogether.
    if len(new) > 1 and 2 * kept < min(len(old), len(new)) and not _WORD.fullmatch(new):
        return Case(with_article(f"different {name}"), VAGUE)
    gained, lost = _signs(new) - _signs(old), _signs(old) - _signs(new)
    if 0 < len(gained) <= 2 and len(new) <= len(old) + 3 and _letters(new) in (_letters(old), ""):
        return _marked(old, new, next(iter(gained)), name)
    if _WORD.fullmatch(new) and new != "default" and new not in old and (not old or old not in new):
        return Case(f"the {spoken(new)} {name}", PARTICULAR)
    gone = [_name_of(one) for one in lost if one not in new]
    if len(lost) == len(gone) == 1 and not gained and gone != ["symbol"]:
        return Case(f"{with_article(name)} without {with_article(gone[0])}", PARTICULAR)
    if old.startswith(new) or old.endswith(new):
        return Case(with_article(f"incomplete {name}"), 2 * PARTICULAR)
    return Case(with_article(f"different {name}"), VAGUE)


def _letters(text: str) -> str:
    return re.sub(r"[^A-Za-z\d]", "", text)


def _signs(text: str) -> Counter[str]:
    return Counter(one for one in text if not (one.isalnum() and one.isascii()))


def _name_of(mark: str) -> str:
    if mark.isalpha():
        return "non-ASCII letter"
    if (name := named(mark)) != "other":
        return name
    official = unicodedata.name(mark, "").lower().replace("-", " ")
    return official if 0 < len(official.split()) <= 4 else "symbol"


def _marked(old: str, new: str, mark: str, name: str) -> Case:
    what, vagueness = _name_of(mark), SHARP if old in new or len(new) > len(old) else PARTICULAR
    if not mark.isalpha():
        if new == mark:
            return Case(f"a lone {what}", mark=mark)
        if new.endswith(mark) and not old.endswith(mark):
            return Case(f"a trailing {what}", vagueness, mark=mark)
        if new.startswith(mark) and new.endswith(old):
            return Case(f"a leading {what}", vagueness, mark=mark)
    place = f" in the {name}" * (name != "input")
    return Case(with_article(what) + place, vagueness, mark=mark)


def _items(old: Sequence[Value], new: Sequence[Value], name: str) -> Case:
    for end, place in (("first", 0), ("last", -1)) if old else ():
        if (kind := type(new[place])) is not type(old[place]):
            return Case(f"{with_article(kind.__name__)} {end} in the {name}", PARTICULAR)
    if len(set(map(repr, new))) < len(new) and len(new) > len(old):
        return Case(f"a duplicate in the {name}")
    if len(new) == 1:
        return Case(f"a single item in the {name}")
    if sorted(map(repr, old)) == sorted(map(repr, new)):
        return Case(f"{name} in another order")
    if len(old) < 2:
        return Case(f"several items in the {name}")
    return Case(with_article(f"different {name}"), VAGUE)


def _keys(old: dict[Value, Value], new: dict[Value, Value], name: str) -> Case:
    added = [spoken(str(key)) for key in new if key not in old]
    removed = [spoken(str(key)) for key in old if key not in new]
    if len(added) == 1 and not removed:
        return Case(with_article(f"{added[0]} key"), PARTICULAR)
    if len(removed) == 1 and not added:
        return Case(with_article(f"missing {removed[0]}"))
    return Case(with_article(f"different {name}"), VAGUE)
