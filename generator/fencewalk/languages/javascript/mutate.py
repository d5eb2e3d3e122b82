"""Makes the small mistakes that fit each kind of syntax node, in the changed lines of a file."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain

from tree_sitter import Node

from fencewalk.languages.interface import Mutation
from fencewalk.languages.javascript.harmless import boundary_is_moot, is_excluded, jumps_nowhere
from fencewalk.languages.javascript.source import (
    BLOCKS,
    FUNCTIONS,
    ancestors,
    callee,
    child,
    count_errors,
    parse,
    parts,
    text,
    unwrap,
    walk,
)
from fencewalk.text import printable, shorten

# A table on one line is not worth a mutant for each of its cells.
PER_LINE = 20
_NAMED = FUNCTIONS | {"class_declaration", "abstract_class_declaration", "class"}
_WORD = re.compile(rb"[\w$]{2}|\+\+|--|//|/\*")
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPERATORS = {
    "===": "!==", "!==": "===", "==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<",
    "+": "-", "-": "+", "*": "/", "/": "*", "%": "*", "**": "*", "&&": "||", "||": "&&",
    "&": "|", "|": "&", "^": "&", "<<": ">>", ">>": "<<", ">>>": "<<",
    "+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=", "|=": "&=", "&=": "|=",
    "??=": "=", "||=": "=", "&&=": "=", "++": "--", "--": "++",
}  # fmt: skip
_PAIRS = {
    "min": "max", "floor": "ceil", "some": "every", "startsWith": "endsWith",
    "toLowerCase": "toUpperCase", "trimStart": "trimEnd", "padStart": "padEnd",
}  # fmt: skip
_OPPOSITES = _PAIRS | {b: a for a, b in _PAIRS.items()} | {"round": "floor"}
# Without the call, a value of the same type is left.
_REFINEMENTS = ("trim", "filter", "sort", "toSorted", "reverse", "toReversed", "slice", "replace")
_COPIERS = ("structuredClone", "cloneDeep", "Object.freeze")
_LITERALS = ("number", "string", "true", "false", "null", "undefined")
_EXITS = ("return_statement", "throw_statement", "continue_statement", "break_statement")


@dataclass(frozen=True)
class Edit:
    node: Node
    replacement: str
    family: str
    description: str


def mutate(path: str, source: bytes, lines: Collection[int]) -> list[Mutation]:
    root = parse(path, source)
    # The grammar lags behind the language, so a file that runs may still have a few.
    known_errors = count_errors(root)
    wanted = set(lines)

    def enter(node: Node) -> bool:
        span = range(node.start_point.row + 1, node.end_point.row + 2)
        return any(line in wanted for line in span) and not is_excluded(node)

    seen = {hash(source)}
    found: list[Mutation] = []
    taken: Counter[int] = Counter()
    nodes = list(walk(root, enter))
    ruled = ((edit, PER_LINE) for node in nodes for edit in edits_of(node))
    spare = ((edit, 1) for node in nodes for edit in last_resort(node))
    for edit, most in chain(ruled, spare):
        line = edit.node.start_point.row + 1
        if line not in wanted or taken[line] >= most or is_excluded(edit.node):
            continue
        mutation = _mutation(path, source, edit)
        mutated = mutation.apply(source)
        if hash(mutated) not in seen and count_errors(parse(path, mutated)) <= known_errors:
            seen.add(hash(mutated))
            found.append(mutation)
            taken[line] += 1
    return sorted(found, key=lambda mutation: mutation.start)


def _mutation(path: str, source: bytes, edit: Edit) -> Mutation:
    start, end = edit.node.start_byte, edit.node.end_byte
    code = _fit_statement_start(edit).encode(errors="surrogateescape")
    # `return-x` must not become `returnx`, nor `a+-b` become `a--b`.
    if code and _WORD.fullmatch(source[start - 1 : start] + code[:1]):
        code = b" " + code
    if code and _WORD.fullmatch(code[-1:] + source[end : end + 1]):
        code += b" "
    return Mutation(path, start, end, code, edit.family, edit.description, symbol_of(edit.node))


def _fit_statement_start(edit: Edit) -> str:
    """At the start of a statement or of an arrow's body, some tokens take another meaning."""
    code = edit.replacement
    for outer in (edit.node, *ancestors(edit.node)):
        if outer.start_byte != edit.node.start_byte or not outer.parent:
            break
        is_statement = outer.type == "expression_statement"
        if is_statement or outer.parent.type == "arrow_function":
            if re.match(r"\{|(async\s+)?function\b|class\b", code):
                code = f"({code})"
            # Where semicolons are left out, it would continue the line above.
            if is_statement and outer.parent.type in BLOCKS and re.match(r"[(\[`+/<-]", code):
                code = ";" + code
            break
    return code


def symbol_of(node: Node) -> str:
    names = []
    for scope in (one for one in ancestors(node) if one.type in _NAMED):
        holder = scope.parent
        labels = [child(holder, field) for field in ("name", "key", "property", "left")]
        is_value = scope in (child(holder, "value"), child(holder, "right"))
        label = child(scope, "name") or (next(filter(None, labels), None) if is_value else None)
        if re.fullmatch(r"[\w$#.]+", name := text(label)):
            names.append(name)
    return ".".join(reversed(names))


def edits_of(node: Node) -> Iterator[Edit]:
    if node.is_named and node.type in _RULES:
        yield from _RULES[node.type](node)


def last_resort(node: Node) -> Iterator[Edit]:
    """For a line that no rule fits: the value that it stores is lost."""
    holders = ("variable_declarator", "field_definition", "public_field_definition", "pair")
    value = child(node, "value") if node.type in holders else None
    if not value or unwrap(value).type in (*FUNCTIONS, "class", "null", "undefined"):
        return
    is_one_line = value.start_point.row == value.end_point.row
    if text(value) not in ("[]", "{}") and (is_one_line or value.type not in ("object", "array")):
        yield _change(value, "undefined", "constant")


def _quote(code: str) -> str:
    return f"`{shorten(printable(code), 60).replace('`', chr(39))}`"


def _change(node: Node, replacement: str, family: str) -> Edit:
    return Edit(node, replacement, family, f"{_quote(text(node))} changed to {_quote(replacement)}")


def _operator(node: Node) -> Iterator[Edit]:
    operator, left, right = (child(node, field) for field in ("operator", "left", "right"))
    if not operator:
        return
    symbol = text(operator)
    if symbol == "??" and left and right:
        if text(right) != "undefined":
            yield Edit(
                node, text(left), "nullish", f"the fallback {_quote('?? ' + text(right))} dropped"
            )
        # With any other fallback, `||` is too often the same.
        chained = "??" in (text(child(left, "operator")), text(child(node.parent, "operator")))
        if re.fullmatch(r"true|[\d._]*[1-9][\d._]*", text(right)) and not chained:
            yield _change(operator, "||", "nullish")
        return
    if symbol in _BOUNDARIES and not boundary_is_moot(node):
        yield _change(operator, _BOUNDARIES[symbol], "boundary")
    joins_text = any(part.type.endswith("string") for part in parts(node))
    is_neutral = text(right) == ("1" if symbol[0] in "*/" else "0") and symbol[0] in "+-*/"
    if symbol in _OPERATORS and not is_neutral and not (symbol[0] == "+" and joins_text):
        yield _change(operator, _OPERATORS[symbol], "operator")
    if symbol in ("&&", "||") and left and right:
        for kept, dropped in ((left, right), (right, left)):
            yield Edit(
                node, text(kept), "guard", f"{_quote(text(dropped))} dropped from `{symbol}`"
            )


def _unary(node: Node) -> Iterator[Edit]:
    argument = child(node, "argument")
    if argument and text(child(node, "operator")) in ("!", "-", "~") and text(argument) != "0":
        yield _change(node, text(argument), "operator")


def _condition(node: Node) -> Iterator[Edit]:
    condition = child(node, "condition")
    if condition and condition.type == "parenthesized_expression" and parts(condition):
        condition = parts(condition)[0]
    if not condition or unwrap(condition).type in _LITERALS:
        return
    if node.type in ("while_statement", "do_statement"):
        yield _change(condition, "false", "condition")
        return
    taken = child(node, "consequence")
    last = (parts(taken) if taken and taken.type == "statement_block" else [taken])[-1:]
    guards = not child(node, "alternative") and any(one and one.type in _EXITS for one in last)
    yield _change(condition, "true", "condition")
    yield _change(condition, "false", "guard" if guards else "condition")


def _constant(node: Node) -> Iterator[Edit]:
    parent, code = node.parent, text(node)
    if parent and node in (child(parent, "key"), child(parent, "name")):
        return
    if node.type in ("true", "false"):
        if not (parent and parent.parent and parent.parent.type == "while_statement"):
            yield _change(node, "false" if code == "true" else "true", "constant")
    elif node.type == "string":
        yield _change(node, code[0] * 2 if len(code) > 2 else f"{code[0]}x{code[0]}", "constant")
    elif match := re.fullmatch(r"(0|[1-9][\d_]{0,14})(n|\.\d+)?", code):
        yield _change(node, f"{int(match[1].replace('_', '')) + 1}{match[2] or ''}", "constant")


def _statement(node: Node) -> Iterator[Edit]:
    inner = parts(node)[0] if parts(node) else node
    exports = re.match(r"(module\.)?exports\b", text(inner))
    if callee(inner) != "super" and not exports and not jumps_nowhere(node):
        yield Edit(node, ";", "statement", f"{_quote(text(node).rstrip(';'))} deleted")


def _return(node: Node) -> Iterator[Edit]:
    value = child(node, "body") if node.type == "arrow_function" else next(iter(parts(node)), None)
    if value and value.type != "statement_block" and unwrap(value).type not in _LITERALS:
        yield Edit(value, "undefined", "return", f"returns `undefined`, not {_quote(text(value))}")


def _call(node: Node) -> Iterator[Edit]:
    function, listed = child(node, "function"), child(node, "arguments")
    arguments = parts(listed) if listed and listed.type == "arguments" else []
    method, owner = child(function, "property"), child(function, "object")
    if method and text(method) in _OPPOSITES:
        yield _change(method, _OPPOSITES[text(method)], "operator")
    if owner and text(method) in _REFINEMENTS:
        copies = text(method) == "slice" and not arguments
        family = "copy" if copies else "statement"
        yield Edit(node, text(owner), family, f"the call of `.{text(method)}()` dropped")
    if callee(node) in _COPIERS and len(arguments) == 1:
        yield _change(node, f"({text(arguments[0])})", "copy")
    for argument in arguments:
        # A lone argument is so plainly needed that losing it tells nothing new.
        is_value = unwrap(argument).type not in (*_LITERALS, *FUNCTIONS, "spread_element")
        if is_value and (
            len(arguments) > 1 or (node.parent and node.parent.type == "expression_statement")
        ):
            description = f"the argument {_quote(text(argument))} changed to `undefined`"
            yield Edit(argument, "undefined", "argument", description)


def _collection(node: Node) -> Iterator[Edit]:
    members = parts(node)
    spreads = [member for member in members if member.type == "spread_element"]
    if len(members) == 1 and spreads:
        inner = parts(spreads[0])[0]
        # `[...text]` and `[...map.keys()]` convert; only a name or a property may be a copy.
        if inner.type in ("identifier", "member_expression"):
            yield _change(node, text(inner), "copy")
        return
    for spread in spreads:
        empty = "...[]" if node.type == "array" else "...{}"
        yield Edit(spread, empty, "argument", f"{_quote(text(spread))} dropped")


def _optional(node: Node) -> Iterator[Edit]:
    after = node.next_sibling
    replacement = "." if after and after.type.endswith("property_identifier") else ""
    chain = _quote(text(node.parent))
    yield Edit(node, replacement, "optional", f"`?.` made unconditional in {chain}")


def _await(node: Node) -> Iterator[Edit]:
    # Outside `try`, `return await x` and `return x` do the same.
    if node.parent and node.parent.type in ("return_statement", "arrow_function"):
        scope = next(
            (up for up in ancestors(node) if up.type in {*FUNCTIONS, "try_statement"}), None
        )
        if not scope or scope.type != "try_statement":
            return
    for value in parts(node):
        yield Edit(node, text(value), "await", f"`await` dropped before {_quote(text(value))}")


def _call_or_optional(node: Node) -> Iterator[Edit]:
    # The TypeScript grammar gives the `?.` of a call no node type of its own.
    for mark in node.children:
        if mark.type == "?.":
            yield from _optional(mark)
    yield from _call(node)


_RULES: dict[str, Callable[[Node], Iterator[Edit]]] = {
    "binary_expression": _operator,
    "augmented_assignment_expression": _operator,
    "update_expression": _operator,
    "unary_expression": _unary,
    "if_statement": _condition,
    "ternary_expression": _condition,
    "while_statement": _condition,
    "do_statement": _condition,
    "true": _constant,
    "false": _constant,
    "number": _constant,
    "string": _constant,
    "expression_statement": _statement,
    "throw_statement": _statement,
    "break_statement": _statement,
    "continue_statement": _statement,
    "return_statement": _return,
    "arrow_function": _return,
    "call_expression": _call_or_optional,
    "new_expression": _call,
    "array": _collection,
    "object": _collection,
    "optional_chain": _optional,
    "await_expression": _await,
}
