"""Makes strings that a regular expression is likely to match."""

import importlib
import random
import re
import warnings
from typing import Any

_parser: Any = importlib.import_module("re._parser")
_CLASSES = {
    "CATEGORY_DIGIT": "0179",
    "CATEGORY_SPACE": " \t\n",
    "CATEGORY_WORD": "abZ_1",
    "CATEGORY_NOT_DIGIT": "a-",
    "CATEGORY_NOT_SPACE": "ab1-",
    "CATEGORY_NOT_WORD": " -.",
}
MAX_REPEATS = 12


def samples(pattern: str, luck: random.Random, count: int = 6) -> list[str]:
    """None for a pattern that Python can't read."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = _parser.parse(re.sub(r"\(\?<(?=\w)", "(?P<", pattern))
    except (re.error, RecursionError, OverflowError, ValueError):
        return []
    return list(dict.fromkeys(filter(None, (_sample(tree, luck)[:80] for _ in range(count)))))


def signs(pattern: str) -> list[str]:
    """The punctuation in what it matches."""
    matches = "".join(samples(pattern, random.Random(0)))
    return list(dict.fromkeys(re.findall(r"[^\w\s]", matches)))


def first_match(pattern: str, text: str) -> str | None:
    """Only for a pattern with no repeated group, as one of those can take for ever."""
    is_wild = len(re.findall(r"[*+{]", pattern)) > 3 or len(re.findall(r"[?|]", pattern)) > 12
    if len(text) > 200 or is_wild or re.search(r"\)\s*[*+{]|\(\?[a-z]*x", pattern):
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = re.search(pattern, text)
    except (re.error, RecursionError, OverflowError, ValueError):
        return None
    return found[0] if found else None


def _sample(tree: Any, luck: random.Random) -> str:
    return "".join(_piece(str(kind), value, luck) for kind, value in tree)[:200]


def _piece(kind: str, value: Any, luck: random.Random) -> str:
    match kind:
        case "LITERAL":
            return chr(value).encode(errors="replace").decode()
        case "ANY" | "NOT_LITERAL":
            return luck.choice("ab1")
        case "CATEGORY":
            return luck.choice(_CLASSES.get(str(value), "a"))
        case "RANGE":
            return _piece("LITERAL", luck.choice(value), luck)
        case "IN":
            is_negated = str(value[0][0]) == "NEGATE"
            return luck.choice("ab1") if is_negated else _sample([luck.choice(value)], luck)
        case "BRANCH":
            return _sample(luck.choice(value[1]), luck)
        case "SUBPATTERN":
            return _sample(value[-1], luck)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, inner = value
            times = min(luck.randint(least, min(most, least + 2)), MAX_REPEATS)
            return "".join(_sample(inner, luck) for _ in range(times))
    return ""
