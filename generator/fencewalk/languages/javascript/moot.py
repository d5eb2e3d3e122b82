"""Places where a mistake would change nothing, so that no test could catch it."""

from tree_sitter import Node

from fencewalk.languages.javascript.syntax import BLOCKS, ancestors, child, parts, text, unwrap

_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
_CHOICES = ("if_statement", "ternary_expression")
# When a statement in one of these ends, so does the whole. A `finally` runs either way.
_BRANCHES = ("if_statement", "else_clause", "try_statement", "catch_clause")
# Where a value goes, and the value: `return`, a variable, or nowhere for a bare expression.
_Effect = tuple[str, str]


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
