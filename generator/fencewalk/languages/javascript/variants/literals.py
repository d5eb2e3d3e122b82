"""Reads literals as values, and spells values as literals."""

import math
import re

from tree_sitter import Node

from fencewalk.languages.javascript.source import child, parts, text, walk
from fencewalk.languages.javascript.variants.snippets import WORD, put, spliced
from fencewalk.languages.variants import Pattern, Value

_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}
_SPELLED = {"\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\"}
_ESCAPE = re.compile(
    r"\\(?:u\{([0-9a-fA-F]+)\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|.))", re.S
)
_WORDS: dict[str, Value] = {"true": True, "false": False, "null": None, "undefined": None}


class NotLiteral(Exception):
    pass


def value_of(node: Node) -> Value:
    """Raises `NotLiteral`. Inside a list or an object that goes for `null` too: None is spelled
    `undefined`."""
    code = text(node)
    if node.type in _WORDS:
        return _WORDS[node.type]
    if node.type == "number":
        return _number(code)
    if node.type == "unary_expression" and code[0] == "-" and parts(node)[0].type == "number":
        return -_number(text(parts(node)[0]))
    if node.type in ("string", "template_string") and node.is_named:
        if all(one.type != "template_substitution" for one in parts(node)):
            return _unescaped(code[1:-1].replace("\r\n", "\n"))
    elif node.type == "array":
        return [_member(one) for one in parts(node)]
    elif node.type == "object":
        return {_key(child(one, "key")): _member(child(one, "value")) for one in parts(node)}
    raise NotLiteral


def is_literal(node: Node) -> bool:
    try:
        value_of(node)
    except NotLiteral:
        return False
    return True


def constants_in(node: Node) -> list[Value]:
    """Its strings, numbers and regular expressions."""
    found: list[Value] = []
    for one in walk(node):
        if one.type == "regex":
            found.append(Pattern(re.sub(r"\(\?<(?=\w)", "(?P<", text(child(one, "pattern")))))
        elif one.type == "template_string":
            found += [text(piece) for piece in parts(one) if piece.type == "string_fragment"]
        elif one.type in ("string", "number", "unary_expression") and is_literal(one):
            found.append(value_of(one))
    return found


def spell(value: Value) -> str | None:
    if value is None or isinstance(value, bool):
        return {None: "undefined", True: "true", False: "false"}[value]
    if isinstance(value, str):
        return quoted(value, '"')
    if isinstance(value, int | float):
        return _spell_number(value)
    if isinstance(value, bytes):
        return None
    members = [spell(one) for one in (value.values() if isinstance(value, dict) else value)]
    if None in members:
        return None
    if not isinstance(value, dict):
        return f"[{', '.join(map(str, members))}]"
    if not all(isinstance(key, str) and key != "__proto__" for key in value):
        return None
    pairs = [f"{spell_key(str(key))}: {code}" for key, code in zip(value, members, strict=True)]
    return f"{{ {', '.join(pairs)} }}" if pairs else "{}"


def spell_key(key: str) -> str:
    return key if WORD.fullmatch(key) else quoted(key, '"')


def quoted(value: str, quote: str) -> str:
    def escaped(character: str) -> str:
        if character == quote:
            return "\\" + quote
        if character.isprintable() or character in _SPELLED:
            return _SPELLED.get(character, character)
        point = ord(character)
        return f"\\u{point:04x}" if point <= 0xFFFF else f"\\u{{{point:x}}}"

    return quote + "".join(map(escaped, value)) + quote


def requoted(root: Node, quote: str) -> str:
    """With that quote around each string, unless the other one saves escapes."""
    other = "'" if quote == '"' else '"'
    splices = []
    for node in walk(root, lambda node: node.type != "jsx_attribute"):
        if node.type == "string" and node.is_named:
            value = str(value_of(node))
            best = other if value.count(quote) > value.count(other) else quote
            if text(node)[0] != best:
                splices.append(put(node, quoted(value, best)))
    return spliced(root, splices)


def _member(node: Node | None) -> Value:
    if not node or node.type == "null":
        raise NotLiteral
    return value_of(node)


def _key(node: Node | None) -> str:
    if not node or node.type == "computed_property_name":
        raise NotLiteral
    return str(value_of(node)) if node.type == "string" else text(node)


def _number(code: str) -> int | float:
    try:
        is_whole = re.fullmatch(r"0[xob]\w+|[\d_]+", code, re.IGNORECASE)
        return int(code, 0) if is_whole else float(code)
    except ValueError:
        raise NotLiteral from None  # A BigInt, or an octal of the old kind.


def _spell_number(value: int | float) -> str | None:
    if isinstance(value, int):
        return str(value) if abs(value) < 2**53 else None
    if math.isfinite(value):
        return repr(value).removesuffix(".0")
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def _unescaped(code: str) -> str:
    def meaning(match: re.Match[str]) -> str:
        if match[4] is None:
            return chr(min(int(match[1] or match[2] or match[3], 16), 0x10FFFF))
        return "" if match[4] in ("\n", "\r\n") else _ESCAPES.get(match[4], match[4])

    # Two escapes may be the halves of one character.
    halves = _ESCAPE.sub(meaning, code).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "surrogatepass")
