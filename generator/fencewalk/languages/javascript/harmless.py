"""Finds the code in which a mistake would do no harm, or would change nothing."""

import re
import sys
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from fencewalk.languages.javascript.source import (
    BLOCKS,
    ancestors,
    callee,
    child,
    parts,
    text,
    unwrap,
    walk,
)
from fencewalk.languages.survey import FAST_PATH, MEMO, SWITCH, UNUSED_DEFAULT, Excuse

TYPES = frozenset({
    "ambient_declaration", "interface_declaration", "type_alias_declaration", "type_annotation",
    "type_arguments", "type_parameters", "type_predicate_annotation", "asserts_annotation",
    "function_signature", "method_signature", "abstract_method_signature", "index_signature",
    "implements_clause", "literal_type", "template_literal_type",
})  # fmt: skip
_NEVER = TYPES | {"ERROR", "comment", "import_statement", "decorator", "enum_declaration"}
_LOGGING = re.compile(
    r"(.*\.)?(console\.\w+|[#_]?(log|logger|logging)\.(log|trace|debug|info|warn\w*|error|fatal))"
    r"|debug|debugLog|log|logger|warn|warning|warnOnce|deprecate|process\.emitWarning",
    re.IGNORECASE,
)
_LOADS_OR_LABELS = ("require", "require.resolve", "import", "Symbol")
_ERROR = re.compile(r".*(Error|Exception)")
_ASSERTS = re.compile(r"assert(\.ok)?|invariant")
_WAITS = re.compile(r"(.*\.)?(setTimeout|setInterval|sleep|delay)")
_VERSION = re.compile(r"_*(\w+_)?version_*|.*\.version|.*\.displayName", re.IGNORECASE)
_MESSAGE = re.compile(r"(.*\.)?(\w*(message|msg)|description|hint|help)", re.IGNORECASE)
# The ways in which a module asks whether it was started as a program.
_STARTED = re.compile(
    r"require\.main(!=|==)=?module|module(!=|==)=?require\.main|!module\.parent|import\.meta\.main"
    r"|(?=.*process\.argv\[1\])(?=.*(import\.meta\.|__filename))[^&|=!]+(!=|==)=?[^&|=!]+"
)
_STYLING = ("className", "class", "style", "key", "data-testid")
_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
_CHOICES = ("if_statement", "ternary_expression")
# When a statement in one of these ends, so does the whole. A `finally` runs either way.
_BRANCHES = ("if_statement", "else_clause", "try_statement", "catch_clause")
# Where a value goes, and the value: `return`, a variable, or nowhere for a bare expression.
_Effect = tuple[str, str]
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


def is_excluded(node: Node) -> bool:
    """True also for all that the node holds."""
    if node.type in _NEVER or _only_logs(node) or callee(node) in _LOADS_OR_LABELS:
        return True
    if node.type == "export_statement" and child(node, "source"):
        return True
    if node.type == "if_statement" and "import.meta.vitest" in text(child(node, "condition")):
        return True
    if _is_main_guard(node):
        return True
    if node.type == "jsx_attribute":
        return text(parts(node)[0]) in _STYLING or parts(node)[-1].type == "string"
    if node.type == "expression_statement" and parts(node):
        return parts(node)[0].type == "string" or _stamps_version(parts(node)[0])
    parent = node.parent
    if not parent or not node.is_named:
        return False
    if parent.type in ("as_expression", "satisfies_expression"):
        return node != parts(parent)[0]
    if parent.type == "arguments" and parent.parent:
        return _is_wording_or_wait(node, parent, parent.parent)
    if _is_text(node) and node in (child(parent, "value"), child(parent, "right")):
        return bool(_VERSION.fullmatch(_target(parent)) or _MESSAGE.fullmatch(_target(parent)))
    return parent.type == "throw_statement" and _is_text(node)


def _is_main_guard(node: Node) -> bool:
    """The test for being started as a program, and the branch that only a program takes."""
    if node == child(node.parent, "consequence"):
        return any("!=" not in check for check in _started_checks(child(node.parent, "condition")))
    return bool(_started_checks(node))


def _started_checks(condition: Node | None) -> list[str]:
    """Those that must hold for the condition to hold."""
    found, terms = [], [condition] if condition else []
    while terms:
        term = unwrap(terms.pop())
        if text(child(term, "operator")) == "&&":
            terms += parts(term)
        elif term.type in ("binary_expression", "unary_expression", "member_expression"):
            found.append("".join(text(term).split()))
    return list(filter(_STARTED.fullmatch, found))


def _only_logs(node: Node) -> bool:
    if node.type == "call_expression":
        return bool(_LOGGING.fullmatch(callee(node)))
    if node.type == "if_statement":
        branches = (child(node, "consequence"), child(node, "alternative"))
        return all(_only_logs(branch) for branch in branches if branch)
    if node.type in ("expression_statement", "statement_block", "else_clause"):
        return bool(parts(node)) and all(_only_logs(part) for part in parts(node))
    return False


def _is_wording_or_wait(node: Node, arguments: Node, call: Node) -> bool:
    name, first = callee(call), node == parts(arguments)[0]
    if _WAITS.fullmatch(name):
        return not first or not name.endswith(("Timeout", "Interval"))
    if _ASSERTS.fullmatch(name):
        return not first
    is_thrown = call.parent is not None and call.parent.type == "throw_statement"
    if _ERROR.fullmatch(name):
        return first or _is_text(node)
    return (is_thrown or name == "super") and _is_text(node)


def _is_text(node: Node) -> bool:
    node = unwrap(node)
    if node.type == "binary_expression" and text(child(node, "operator")) == "+":
        return any(_is_text(part) for part in parts(node))
    return node.type in ("string", "template_string")


def _target(node: Node) -> str:
    """The name that a declaration, an assignment or a property sets."""
    fields = (child(node, field) for field in ("name", "left", "key", "property"))
    is_comparison = node.type == "binary_expression"
    return "" if is_comparison else text(next(filter(None, fields), None))


def _stamps_version(assignment: Node) -> bool:
    value = child(assignment, "right")
    return value is not None and _is_text(value) and bool(_VERSION.fullmatch(_target(assignment)))


def jumps_nowhere(jump: Node) -> bool:
    """Whether a `break` or `continue` stands where its switch or its turn of a loop ends anyway."""
    if jump.type not in ("break_statement", "continue_statement") or child(jump, "label"):
        return False
    inner = jump
    for outer in ancestors(jump):
        if outer.type in _LOOPS:
            return jump.type == "continue_statement"
        if outer.type == "switch_body":
            if not all(_is_idle(case) for case in _after(inner)):
                return False
        elif outer.type == "switch_statement":
            if jump.type == "break_statement":
                return True
        elif outer.type not in _BRANCHES and (outer.type not in BLOCKS or _after(inner)):
            return False
        inner = outer
    return False


def boundary_is_moot(comparison: Node) -> bool:
    """In a clamp, both branches agree where the two sides are equal."""
    choice = next(up for up in ancestors(comparison) if up.type != "parenthesized_expression")
    return _condition(choice) == comparison and _unclamped(choice) is not None


def _unclamped(choice: Node) -> _Effect | None:
    """What a clamp, or a chain of them, does with a value in range. None for any other choice."""
    condition, taken = _condition(choice), _effect(child(choice, "consequence"))
    if not condition or not taken or text(child(condition, "operator"))[:1] not in ("<", ">"):
        return None
    sides = {_code(side) for side in parts(condition)}
    # `v < 0 ? -v : v`
    equal = sides | {f"-{side}" for side in sides if "0" in sides}
    target, value = taken
    if value not in equal:
        return None
    rest = _sole(child(choice, "alternative") or (_next(choice) if target == "return" else None))
    other: _Effect | None = (target, target)
    if rest:
        other = _unclamped(rest) if rest.type in _CHOICES else _effect(rest)
    return other if other and other[0] == target and other[1] in equal else None


def _condition(choice: Node) -> Node | None:
    condition = child(choice, "condition") if choice.type in _CHOICES else None
    return unwrap(condition) if condition else None


def _effect(branch: Node | None) -> _Effect | None:
    if not (node := _sole(branch)):
        return None
    if node.type == "return_statement":
        return "return", _code(next(iter(parts(node)), None))
    if node.type == "assignment_expression":
        return _code(child(node, "left")), _code(child(node, "right"))
    return "", _code(node)


def _sole(node: Node | None) -> Node | None:
    """Without the braces and the like around a single statement."""
    holders = ("statement_block", "else_clause", "expression_statement")
    while node and node.type in holders and len(parts(node)) == 1:
        node = parts(node)[0]
    return unwrap(node) if node else None


def _next(statement: Node) -> Node | None:
    while statement.parent and statement.parent.type in ("else_clause", "if_statement"):
        statement = statement.parent
    in_block = statement.parent and statement.parent.type in BLOCKS
    return next(iter(_after(statement)), None) if in_block else None


def _after(node: Node) -> list[Node]:
    later = [one for one in parts(node.parent) if one.start_byte >= node.end_byte]
    return [one for one in later if one.type != "empty_statement"]


def _is_idle(case: Node) -> bool:
    body = [one for one in parts(case) if one != child(case, "value")]
    return all(_code(_sole(one)).strip("{};") in ("", "break") for one in body)


def _code(node: Node | None) -> str:
    return "".join(text(unwrap(node)).split()) if node else ""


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
