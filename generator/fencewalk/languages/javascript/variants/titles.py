"""A written test's title, which in JavaScript is a sentence."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile

from tree_sitter import Node

from fencewalk.languages.javascript.source import FUNCTIONS, text, walk
from fencewalk.languages.javascript.variants.hosts import Host
from fencewalk.languages.javascript.variants.snippets import (
    CALLS,
    arguments_of,
    called_name,
    subject_of,
    words,
)
from fencewalk.languages.variants import IT, Check

_SHOWN = re.compile(r"""[\w.-]{1,12}|"[^"'\\]{1,24}"|\[\]|\{\}""")
_SAYS_NOTHING = {"result", "raises", "behaviour", "it", "typeof", "mock", "calls"}


def title_of(
    host: Host, root: Node, check: Check, name: Sequence[str], symbols: Collection[str]
) -> str:
    """`name` starts with the words of one of the changed `symbols`; the rest is what is special."""
    prefixes = {one: list(takewhile(words(one).split().__contains__, name)) for one in symbols}
    symbol = max(sorted(prefixes), key=lambda one: (len(prefixes[one]), -len(one)), default="")
    special = list(name[len(prefixes.get(symbol, ())) :])
    if set(special) <= _SAYS_NOTHING | set(words(check.look).split()):
        special = []
    calls = [one for one in walk(root, lambda n: n.type not in FUNCTIONS) if one.type in CALLS]
    calls.sort(key=lambda one: one.end_byte)
    # A private function goes by the call that leads to it.
    own = [one for one in calls if called_name(one) == symbol]
    call = (own or [one for one in calls if arguments_of(one)] or calls or [root])[-1]
    verb, rest = _outcome(check, is_direct=call == subject_of(root) or not own)
    if special:
        verb, rest = (verb, f"{rest} for") if rest or verb == "throw" else ("handle", "")
    elif not rest and verb != "throw":
        verb, rest = (
            "give",
            f"the right {(words(check.look.replace(IT, '')) or 'result').split()[-1]}",
        )
    said = " ".join([*rest.split(), *special])
    subject = called_name(call) or symbol
    titles = [text(arguments_of(one.call)[0])[1:] for one in host.cases]
    if 2 * sum(title.lower().startswith("should ") for title in titles) > len(titles):
        return f"should {verb} {said}".strip() + f" in {subject}" * bool(subject)
    return f"{subject} {verb}s {said}".strip()


def _outcome(check: Check, *, is_direct: bool) -> tuple[str, str]:
    """A verb, and what follows it if that can be said briefly."""
    if check.thrown:
        return "throw", "" if check.thrown in ("Error", "string", "Object") else check.thrown
    mock, is_mock, _ = check.look.partition(".mock.calls")
    if is_mock:
        callback = "its callback" if IT in mock else mock
        return "skip" if check.value in ("0", "[]") else "call", callback
    if check.kind == "equals" and _SHOWN.fullmatch(check.value):
        if check.look == IT and is_direct:
            return "return", check.value
        if field := re.fullmatch(r"[\w$.\[\]]+\.([\w$]+)", check.look):
            return "give", f"a {field[1]} of {check.value}"
    return "give", ""
