"""Reads a new test as one more case of a test that exists: a row of its table, or an assertion."""

import ast
import copy
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fencewalk.languages.python.source import is_docstring, last_name

Function = ast.FunctionDef | ast.AsyncFunctionDef
# A test with this many assertions about one function is a list of its cases.
FEWEST_CASES = 3
MAX_ADDED = 2
# Writing variables out can double a statement's size with each one.
MAX_STATEMENTS = 12
_LOOKING = ("len", "list", "sorted", "str", "isinstance", "approx")
_LOOK = re.compile(r"(get|is|has|to|as|read)(_.*)?|getvalue|json|exists|count|tolist")


def row_for(new: Function, old: Function, columns: Sequence[str], *, whole: bool) -> list[ast.expr]:
    """The values with which `old` does what `new` does, by column. Empty if there are none.

    Unless `whole` is set, `old` may check more than that.
    """
    if max(len(new.body), len(old.body)) > MAX_STATEMENTS:
        return []
    wanted, offered = list(_steps(new.body, {})), list(_steps(old.body, {}))
    values: dict[str, ast.expr] = {}
    patterns = iter(offered)
    for step in wanted:
        if not any(_binds(pattern, step, columns, values) for pattern in patterns):
            return []
    row = [values[column] for column in columns if column in values]
    local = {one.arg for one in ast.walk(new.args) if isinstance(one, ast.arg)} | _stored([new])
    is_free = not any(names_in(value) & local for value in row)
    fits = len(row) == len(columns) and not (whole and len(wanted) < len(offered))
    return row if fits and is_free else []


class Addition(NamedTuple):
    """The last statements of a new test, and the statement of an old one that they belong after."""

    added: list[ast.stmt]
    after: ast.stmt
    # They check all that it does, so it can go.
    replaces: bool


def assertion_for(new: Function, old: Function) -> Addition | None:
    known = [_shape(one) for one in old.body]
    body = [one for one in new.body if not is_docstring(one)]
    start = next((at for at, one in enumerate(body) if _shape(one) not in known), len(body))
    shared, added = body[:start], body[start:]
    if not 0 < len(added) <= MAX_ADDED or _header(new) != _header(old):
        return None
    weaker = _after_same_error(added[0], old)
    at = weaker or _after_same_call(shared, added, old) or _after_cases(added, old)
    latest = {name: _shape(one) for one in old.body[:at] for name in _stored([one])}
    is_set_up = all(
        _shape(one) in known[:at] and all(latest[name] == _shape(one) for name in _stored([one]))
        for one in shared
    )
    disturbs = any(_stored(added) & names_in(one) for one in old.body[at:])
    fits = at and is_set_up and not disturbs
    return Addition(added, old.body[at - 1], bool(weaker)) if fits else None


def _after_same_error(check: ast.stmt, old: Function) -> int:
    """The place after a check of only the type of the same call's error. 0 if there is none."""
    match check:
        case ast.With([ast.withitem(ast.Call(_, [error, *_]))], [ast.Expr(call)]) if _is_check(
            check
        ):
            wanted = _shape(error), _shape(call)
            return next((at for at, one in enumerate(old.body, 1) if _expected(one) == wanted), 0)
    return 0


def _expected(node: ast.stmt) -> tuple[str, str] | None:
    """The shapes of the error and of the call, for a statement that expects no more than that."""
    match node:
        case ast.With([ast.withitem(ast.Call(func, [error], []), None)], [ast.Expr(call)]):
            pass
        case ast.Expr(ast.Call(func, [error, called, *arguments], keywords)):
            call = ast.Call(called, arguments, keywords)
        case _:
            return None
    return (_shape(error), _shape(call)) if last_name(func) in ("raises", "assertRaises") else None


def _after_same_call(shared: Sequence[ast.stmt], added: Sequence[ast.stmt], old: Function) -> int:
    """The place in `old` for a check that it lacks, of what it does already. 0 if there is none."""
    [check, *more] = added
    if more or not _is_check(check) or isinstance(check, ast.With):
        return 0
    if calls := _inputs(check):
        alike = [at for at, one in enumerate(old.body) if _is_check(one) and calls <= _inputs(one)]
        return alike[0] + 1 if alike else 0
    if not shared:
        return 0
    at = [_shape(one) for one in old.body].index(_shape(shared[-1])) + 1
    checks = itertools.takewhile(lambda one: _is_check(one) and not _inputs(one), old.body[at:])
    return at + len(list(checks))


def _after_cases(added: Sequence[ast.stmt], old: Function) -> int:
    """The place after the last of several cases like it. 0 if there are too few."""

    def places(node: ast.stmt) -> list[int]:
        same = [at for at, one in enumerate(old.body) if type(one) is type(node)]
        return [at for at in same if _called([node]) & _called([old.body[at]])]

    alike = [places(node) for node in added if _called([node])]
    if not alike or min(map(len, alike)) < FEWEST_CASES or not _is_check(added[-1]):
        return 0
    at = alike[-1][-1]
    if not _is_check(old.body[at]):
        at += len(list(itertools.takewhile(_is_check, old.body[at + 1 :])))
    return at + 1


def names_in(node: ast.AST) -> set[str]:
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}


def _steps(body: Sequence[ast.stmt], values: dict[str, ast.expr]) -> Iterator[ast.AST]:
    """What a body does, with its variables written out and its assertions in one form."""
    for node in body:
        match node:
            case ast.Assign([ast.Name(name)], value):
                values[name] = _Inlining(values).visit(copy.deepcopy(value))
                if node is body[-1]:
                    yield values[name]
            case ast.With(items, inner):
                yield from (_inlined(item.context_expr, values) for item in items)
                yield from _steps(inner, values)
            case ast.Assert(test):
                yield _inlined(_equation(test), values)
            case ast.Expr(value):
                yield from () if is_docstring(node) else [_inlined(value, values)]
            case _:
                yield _inlined(node, values)


def _equation(test: ast.expr) -> ast.Compare:
    match test:
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            sides = (
                [right, left]
                if isinstance(right, ast.Call) and not _called([left])
                else [left, right]
            )
        case ast.UnaryOp(ast.Not(), inner):
            sides = [inner, ast.Constant(value=False)]
        case _:
            sides = [test, ast.Constant(value=True)]
    return ast.Compare(sides[0], [ast.Eq()], sides[1:])


class _Inlining(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._values.get(node.id, node)


def _inlined(node: ast.AST, values: dict[str, ast.expr]) -> ast.AST:
    inlined: ast.AST = _Inlining(values).visit(copy.deepcopy(node))
    if isinstance(inlined, ast.Compare):
        return _equation(inlined)
    return inlined


def _binds(
    pattern: ast.AST, node: ast.AST, columns: Sequence[str], values: dict[str, ast.expr]
) -> bool:
    """Whether they are alike but for the columns, whose values it then adds."""
    found = dict(values)

    def match(one: object, other: object) -> bool:
        if isinstance(one, ast.Name) and one.id in columns and isinstance(other, ast.expr):
            return _shape(found.setdefault(one.id, other)) == _shape(other)
        if isinstance(one, list) and isinstance(other, list):
            return len(one) == len(other) and all(map(match, one, other))
        if type(one) is not type(other) or not isinstance(one, ast.AST):
            return type(one) is type(other) and one == other
        fields = [name for name in one._fields if name != "kind"]
        return all(match(getattr(one, name, None), getattr(other, name, None)) for name in fields)

    # A column alone would match any step at all.
    if isinstance(pattern, ast.Name) or not match(pattern, node):
        return False
    values |= found
    return True


def _shape(node: ast.AST) -> str:
    return ast.dump(node).replace(", kind='u'", "")


def _header(function: Function) -> tuple[type, list[str]]:
    return type(function), list(map(_shape, function.decorator_list))


def _stored(nodes: Sequence[ast.AST]) -> set[str]:
    names = [one for node in nodes for one in ast.walk(node) if isinstance(one, ast.Name)]
    return {one.id for one in names if isinstance(one.ctx, ast.Store)}


def _called(nodes: Sequence[ast.AST]) -> set[str]:
    """The outermost calls, apart from those that only check. `assertRaises` is given one."""
    found = set()
    for node in nodes:
        name = last_name(node.func) if isinstance(node, ast.Call) else ""
        if name and not name.startswith(("assert", "raises")):
            found.add(name)
        elif isinstance(node, ast.Call) and name == "assertRaises" and len(node.args) > 1:
            found.add(last_name(node.args[1]))
        else:
            found |= _called(list(ast.iter_child_nodes(node)))
    return found


def _is_check(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Call(func)) | ast.With([ast.withitem(ast.Call(func))]):
            return last_name(func).startswith(("assert", "raises"))
    return isinstance(node, ast.Assert)


def _inputs(node: ast.stmt) -> set[str]:
    """The shapes of its calls, apart from those that only check or look at a variable."""
    calls = [one for one in ast.walk(node) if isinstance(one, ast.Call)]
    return {
        _shape(call)
        for call in calls
        if not (last_name(call.func).startswith("assert") or last_name(call.func) in _LOOKING)
        if call.args or call.keywords or not _LOOK.fullmatch(last_name(call.func))
    }
