"""Tells two runs of a script apart by the least that a test could assert."""

import itertools
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from fencewalk.languages.variants import (
    EXPECTED,
    IT,
    WARNING,
    Check,
    Observation,
    Sight,
    Thrown,
    Varier,
)
from fencewalk.text import shared_start

# A longer string is checked by a piece of it.
WHOLE_TEXT = 70
MAX_SPELLED = 240
SHOWN_CHARACTERS = 80
# Where the other run throws, only so many looks are weighed.
NEAREST_LOOKS = 12
ECHO, SIDE_DETAIL = 1.0, 1.8
KIND = 0.55
_EMPTY = re.compile(r"None|null|undefined|''|\"\"|\[\]|\{\}|\(\)")
# A piece of a key or a signature means nothing to a reader.
_TOKEN = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{32}")
# A variable that is set to a literal, or to what a method gives. A mock goes on recording.
_PLAIN_VALUE = re.compile(r"""(?m)^ *(\w+) = (?!.*patch)(?:\w+\.\w+\(|[\[({\d]|\w?['"])""")
_NOTHING = ("None", "undefined")
_SQL = re.compile(r"\s*(SELECT|INSERT|UPDATE|DELETE|CREATE) .*\b(FROM|INTO|SET|TABLE)\b", re.DOTALL)


@dataclass(frozen=True)
class Contrast:
    """A check that holds for one run and not for the other, and what each does, in words."""

    check: Check
    # Higher is more brittle, or harder to read.
    cost: float
    holds: str
    fails: str
    # The look that those two are about.
    look: str = ""
    # Over 0 if the check is beside the point. It orders leads, and rules out none.
    idleness: float = 0


def contrasts(
    varier: Varier,
    one: Observation,
    other: Observation,
    noise: Collection[str],
    code: str = "",
    usual: Observation | None = None,
) -> list[Contrast]:
    """Best first. `noise` are the looks that differ by themselves; "" for what is thrown.

    `code` is the script's, and `usual` what it did before it was edited.
    """
    found = [
        replace(each, idleness=_idleness(each.check, code, usual, other))
        for each in (() if "" in noise else _contrasts(varier, one, other, code, usual))
        if each.check.look not in noise or not each.check.look
    ]
    return sorted(found, key=lambda each: each.cost + each.idleness)


def _idleness(check: Check, code: str, usual: Observation | None, other: Observation) -> float:
    """Where the other run throws, any look would tell, but few show what the edit led to."""
    before = usual.seen.get(check.look) if usual and re.search(r"[.\[]", check.look) else None
    is_as_usual = before is not None and before.spelled == check.value
    is_as_given = bool(check.look) and f"{check.look} = {check.value}" in code
    if other.thrown and (is_as_usual or is_as_given):
        return SIDE_DETAIL
    return ECHO * _is_echo(check, code)


def _is_echo(check: Check, code: str) -> bool:
    """Whether it only finds, in an attribute, a value that the script gave."""
    if check.kind != "equals" or not (attribute := re.search(r"\.(\w+)$", check.look)):
        return False
    value, name = re.escape(check.value.replace('"', "'")), attribute[1]
    given = rf"([(=,:\[] ?u?{value}|\b{name}={name}) ?[,)}}\]]"
    return bool(re.search(given, code.replace('"', "'")))


def _contrasts(
    varier: Varier, one: Observation, other: Observation, code: str, usual: Observation | None
) -> Iterator[Contrast]:
    if one.thrown and not (other.thrown and _is_kind_of(other.thrown, one.thrown.name)):
        yield Contrast(Check("throws", thrown=one.thrown.name), 0.2, outcome(one), outcome(other))
    elif other.thrown and not one.thrown:
        is_checked = "Assertion" in other.thrown.name
        yield Contrast(Check("runs"), 0.5 if is_checked else 2.5, outcome(one), outcome(other))
        # In a script of several steps, a warning may be owed to another than the one that throws.
        is_one_step = sum("import " not in line for line in code.split("\n")) == 1
        # Any look would tell, so it should be at the result, where there is one.
        results = [each.seen.get(IT) for each in (one, usual) if each]
        has_result = IT in one.seen and any(it and it.spelled not in _NOTHING for it in results)
        apt = (
            (look, sight)
            for look, sight in one.seen.items()
            if not _is_unspelled(sight) and (look != WARNING or is_one_step)
            if not has_result or look in (EXPECTED, WARNING) or (IT in look and look.count(".") < 2)
            if not (_predates(look, code, other.thrown) or look.startswith(f"{IT} is "))
        )
        for look, sight in itertools.islice(apt, NEAREST_LOOKS):
            # That a call gives nothing says less than any other look, and an empty part little.
            cost = _cost(look, sight) + 2.6 * (
                sight.spelled in _NOTHING and not (look == IT and has_result)
            )
            cost += 1.5 * ("." in look and (is_empty(sight) or sight.spelled.lower() == "false"))
            if cost < math.inf:
                check = Check("equals", look, sight.spelled)
                yield Contrast(check, cost, outcome(one), outcome(other))
        for look, sight in one.seen.items():
            if look in (IT, f"{IT}.decode()") and sight.spelled == "<str>":
                found = _by_key(varier, look, sight, Sight("", 0), code)
                yield from (replace(each, fails=outcome(other)) for each in found)
    else:
        if one.thrown and other.thrown and one.thrown.place != other.thrown.place:
            yield from _by_message(varier, one.thrown, other.thrown)
        gives_nothing = IT in other.seen and other.seen[IT].spelled in _NOTHING
        for look, sight in one.seen.items():
            # Any part of an object would tell it from nothing, so its kind says the most.
            if gives_nothing and look.startswith(f"isinstance({IT}, "):
                sight = sight._replace(cost=KIND)
            if (rival := other.seen.get(look)) and rival.spelled != sight.spelled:
                yield from _by_value(varier, look, sight, rival, one)
            is_gone = rival and (rival.spelled in _NOTHING or rival.spelled[0] == "!")
            if rival and sight.keys and (rival.keys or is_gone) and not one.thrown:
                yield from _by_key(varier, look, sight, rival, code)


def _predates(look: str, code: str, thrown: Thrown) -> bool:
    """It is at a value that was there before the step that throws, and that nothing uses again."""
    lines = code.split("\n")
    step = len(thrown.code.split("\n")) - 1 if thrown.code else len(lines) - 1
    made = _PLAIN_VALUE.findall("\n".join(lines[:step]))
    root = next((one for one in re.findall(r"\w+", look) if one in made), "")
    return bool(root) and len(re.findall(rf"\b{root}\b", code)) == 1


def _is_kind_of(thrown: Thrown, name: str) -> bool:
    return thrown.name == name or name.rpartition(".")[2] in thrown.ancestors


def _by_message(varier: Varier, thrown: Thrown, rival: Thrown) -> Iterator[Contrast]:
    """Two checks in the code that throw one type differ only in their words."""
    words = re.search(r"(?<![^ ])[A-Za-z]+( [A-Za-z]+(?![\w(])){1,5}", thrown.message)
    if words and words[0] not in rival.message:
        check = Check("says", value=varier.spell(words[0]) or "", thrown=thrown.name)
        holds = f"raises `{thrown.name}` with {quoted(check.value)}"
        yield Contrast(check, 2.2, holds, "gives another reason")


def _by_key(varier: Varier, look: str, sight: Sight, rival: Sight, code: str) -> Iterator[Contrast]:
    """Of several keys, a reader best knows the one that has most of the script's own words."""
    words = set(re.findall(r"\w+", code))

    def oddness(key: str) -> tuple[int, str]:
        return -len(words.intersection(re.findall(r"\w+", key))), key

    for key in sorted(set(sight.keys) - set(rival.keys), key=oddness)[:1]:
        check = Check("contains", look, varier.spell(key) or "")
        yield Contrast(check, sight.cost + 0.9, f"has {quoted(check.value)}", "does not", look)
    for key in sorted(set(rival.keys) - set(sight.keys), key=oddness)[:1]:
        check = Check("lacks", look, varier.spell(key) or "")
        yield Contrast(check, sight.cost + 0.9, f"has no {quoted(check.value)}", "has one", look)


def _by_value(
    varier: Varier, look: str, sight: Sight, rival: Sight, seen_in: Observation
) -> Iterator[Contrast]:
    holds, fails = _is(look, sight), _is(look, rival)
    if seen_in.thrown:
        detail = f"raises `{seen_in.thrown.name}` with `{look.replace(IT, '').lstrip('.')}`"
        holds, fails = f"{detail} {quoted(sight.spelled)}", f"has {quoted(rival.spelled)} there"
    if (cost := _cost(look, sight)) < math.inf:
        if seen_in.thrown:
            yield Contrast(
                Check("throws", look, sight.spelled, seen_in.thrown.name), cost + 0.5, holds, fails
            )
        else:
            yield Contrast(Check("equals", look, sight.spelled), cost, holds, fails, look)
    text = sight.text or ""
    if len(text) <= WHOLE_TEXT or seen_in.thrown or _SQL.match(text) or look == EXPECTED:
        return
    if _is_unspelled(rival):
        return
    if _TOKEN.search(text[: shared_start(text, rival.text or "") + WHOLE_TEXT][-2 * WHOLE_TEXT :]):
        return
    if piece := telling_piece(text, rival.text or ""):
        check = Check("contains", look, varier.spell(piece) or "")
        yield Contrast(check, sight.cost + 1, f"holds {quoted(check.value)}", "does not", look)
    elif piece := telling_piece(rival.text or "", text):
        check = Check("lacks", look, varier.spell(piece) or "")
        yield Contrast(check, sight.cost + 1.6, f"has no {quoted(check.value)}", "has one", look)


def _cost(look: str, sight: Sight) -> float:
    size = len(sight.spelled)
    is_long = size > MAX_SPELLED * (2 if look == EXPECTED else 1)
    if is_long or _is_unspelled(sight) or _SQL.match(sight.text or ""):
        return math.inf
    return sight.cost + max(0, size - 30) / 60


def _is_unspelled(sight: Sight) -> bool:
    """Only its type is known, as in `<Cart>`. That still tells it from a value that is spelled."""
    return sight.spelled.startswith("<")


def telling_piece(text: str, other: str) -> str:
    """The line, word or few words that `text` has where the two part, and `other` lacks."""
    at = shared_start(text, other)
    line = text[text.rfind("\n", 0, at) + 1 :].partition("\n")[0].strip()
    if line not in other and len(line) <= WHOLE_TEXT:
        return line
    word = re.split(r"\s", text[:at])[-1] + re.split(r"\s", text[at:])[0]
    if word not in other and re.search(r"[A-Za-z]{4}", word) and len(word) <= WHOLE_TEXT / 2:
        return word
    edges = [0, *(found.end() for found in re.finditer(r"\w+|\W", text))]
    start = max(0, max(place for place, edge in enumerate(edges) if edge <= at) - 1)
    for reach in range(2, 30):
        piece = text[edges[max(0, start - reach // 2)] : edges[min(len(edges) - 1, start + reach)]]
        if piece not in other and (len(piece.strip()) >= 12 or piece == text):
            return piece.strip() if piece.strip() not in other else piece
    return ""


def outcome(observation: Observation) -> str:
    """What a script does, as a verb phrase."""
    if observation.thrown:
        return f"raises `{observation.thrown.name}`"
    sight = observation.seen.get(IT)
    return _is(IT, sight) if sight and sight.spelled not in _NOTHING else "raises nothing"


def _is(look: str, sight: Sight) -> str:
    if look == WARNING:
        return f"warns with `{sight.spelled}`" if sight.cost < math.inf else "does not warn"
    if sight.spelled.startswith("!"):
        return f"raises `{sight.spelled[1:]}`"
    value = f"some `{sight.spelled[1:-1]}`" if _is_unspelled(sight) else quoted(sight.spelled)
    return f"{'returns' if look == IT else 'gives'} {value}"


def quoted(code: str) -> str:
    short = code if len(code) <= SHOWN_CHARACTERS else f"{code[: SHOWN_CHARACTERS - 1]}…"
    return f"`{short.replace('`', chr(39))}`"


def is_empty(sight: Sight) -> bool:
    return bool(_EMPTY.fullmatch(sight.spelled))
