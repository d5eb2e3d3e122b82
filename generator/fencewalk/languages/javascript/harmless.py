"""Rules that know the edit: each shows from the code's shape that a mutant would do no harm."""

import re
import sys
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from fencewalk.languages.javascript.syntax import ancestors, child, parts, text, unwrap, walk
from fencewalk.languages.survey import FAST_PATH, MEMO, SWITCH, UNUSED_DEFAULT, Excuse

# These match code with its white space taken out.
_CACHE = r"(?P<cache>[\w$.#]*(?:[cC]ache|[mM]emo(?!ry))[\w$]*)"
_CACHE_HIT = re.compile(rf"if\({_CACHE}\.has\((?P<key>[\w$.]+)\)\){{?return\1\.get\(\2\)!?;?}}?")
_CACHE_MISS = re.compile(rf"if\(!{_CACHE}\.has\((?P<key>[\w$.]+)\)\){{?\1\.set\(\2,[^;]*\);?}}?")
_NO_ITEMS = re.compile(
    r"if\((?:!([\w$.]+)\.length|([\w$.]+)\.length===?0)\){?return(\[\]|''|\"\"|false|true);?}?"
)
_FOR_NOTHING = {
    "map": "[]", "filter": "[]", "flatMap": "[]", "join": "''", "some": "false", "every": "true",
}  # fmt: skip
_PLATFORM = re.compile(r"(?:process\.platform|os\.platform\(\))([!=])==?['\"](\w+)['\"]")
_NEVER_UNDEFINED = ("number", "string", "template_string", "true", "false", "object", "array")


def excuses(root: Node, statements: Sequence[Node]) -> Iterator[Excuse]:
    for node in statements:
        if node.type == "if_statement" and (condition := child(node, "condition")):
            yield from _shortcuts(node, condition)
            if _PLATFORM.fullmatch(_packed(unwrap(condition))):
                yield _excuse(condition, SWITCH)
        elif node.type == "function_declaration":
            yield from _unused_defaults(root, node)
        if any(map(_is_other_branch, (node, *ancestors(node)))):
            yield _excuse(node, SWITCH)


def _shortcuts(guard: Node, condition: Node) -> Iterator[Excuse]:
    rest = [one for one in parts(guard.parent) if one.start_byte >= guard.end_byte]
    code = _packed(guard)
    if _CACHE_MISS.fullmatch(code):
        yield _excuse(condition, MEMO, holding=b"true")
    elif hit := _CACHE_HIT.fullmatch(code):
        for store in (s for s in rest if _packed(s).startswith(f"{hit[1]}.set({hit[2]},")):
            yield _excuse(condition, MEMO, holding=b"false")
            yield _excuse(guard, MEMO, "undo")
            yield _excuse(store, MEMO, "undo")
            yield _excuse(store, MEMO, "statement")
    elif (empty := _NO_ITEMS.fullmatch(code)) and rest and rest[0].type == "return_statement":
        function = child(next(iter(parts(rest[0])), None), "function")
        result = _FOR_NOTHING.get(text(child(function, "property")))
        is_same = result == empty[3].replace('"', "'")
        if is_same and text(child(function, "object")) == (empty[1] or empty[2]):
            yield _excuse(condition, FAST_PATH, holding=b"false")
            yield _excuse(guard, FAST_PATH, "undo")


def _unused_defaults(root: Node, function: Node) -> Iterator[Excuse]:
    """An argument that may be `undefined` still takes the default, so only literals count."""
    name = child(function, "name")
    defaults = [
        (place, default)
        for place, parameter in enumerate(parts(child(function, "parameters")))
        if (default := child(parameter, "right") or child(parameter, "value"))
    ]
    if not defaults:
        return
    uses = [n for n in walk(root) if "identifier" in n.type and text(n) == text(name) and n != name]
    if not uses or any(child(use.parent, "function") != use for use in uses):
        return
    calls = [parts(child(use.parent, "arguments")) for use in uses]
    if any(argument.type == "spread_element" for call in calls for argument in call):
        return
    for place, default in defaults:
        if all(place < len(call) and call[place].type in _NEVER_UNDEFINED for call in calls):
            yield _excuse(default, UNUSED_DEFAULT)


def _is_other_branch(node: Node) -> bool:
    """It runs only on another platform."""
    choice = node.parent
    condition = child(choice, "condition") if choice and choice.type == "if_statement" else None
    if not condition or not (asked := _PLATFORM.fullmatch(_packed(unwrap(condition)))):
        return False
    holds = (asked[2] == sys.platform) == (asked[1] == "=")
    return node == child(choice, "alternative" if holds else "consequence")


def _excuse(node: Node, reason: str, family: str = "", holding: bytes = b"") -> Excuse:
    return Excuse(node.start_byte, node.end_byte, reason, family, holding)


def _packed(node: Node) -> str:
    return "".join(text(node).split())
