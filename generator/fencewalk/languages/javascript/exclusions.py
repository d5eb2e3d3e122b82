"""Never mutated: types, logging, message text, imports, version stamps and main guards."""

import re

from tree_sitter import Node

from fencewalk.languages.javascript.syntax import callee, child, parts, text, unwrap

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
