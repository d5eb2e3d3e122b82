"""A test whose checks stand in a function that it defines and then runs, as with `asyncio.run`.

A script has that function's body as a `with` block, so that it is cut and varied like any other.
The block's first argument is the definition and the statement that runs it, as text.
"""

import ast
import copy
from collections.abc import Callable, Sequence

from fencewalk.languages.python.variants.code import INSIDE, Block, bound, read, used, write
from fencewalk.languages.python.variants.functions import Definition


def opened(body: Sequence[ast.stmt], checks: Callable[[ast.stmt], bool]) -> list[ast.stmt]:
    """With a block in place of the first such function and its run, and without what follows."""
    for at, node in enumerate(body):
        if not (isinstance(node, Definition) and any(map(checks, _statements(node.body)))):
            continue
        runs = [end for end in range(at + 1, len(body)) if node.name in used(body[end])]
        if runs and isinstance(body[runs[0]], ast.Expr) and not _needs_its_scope(node):
            empty = copy.copy(node)
            empty.body = [ast.Pass()]
            frame = ast.Module([empty, body[runs[0]]], [])
            outer = bound(ast.Module([*body[:at], *body[at + 1 : runs[0]]], []))
            names = [ast.Name(one) for one in sorted(used(frame) & outer)]
            call = ast.Call(ast.Name(INSIDE), [ast.Constant(write(frame.body)), *names], [])
            block = ast.With([ast.withitem(call)], node.body)
            return [*body[:at], *body[at + 1 : runs[0]], block]
    return list(body)


def closed(code: str) -> str:
    """With the function again, in place of the block."""
    if f"\nwith {INSIDE}(" not in f"\n{code}":
        return code
    return write([one for node in ast.parse(code).body for one in _as_function(node) or [node]])


def shift_in(code: str) -> int | None:
    """How many lines further down `closed` puts the block's statements. None if it ends in none."""
    block = read(code).tree.body[-1]
    if not (isinstance(block, ast.With) and _as_function(block)):
        return None
    function = ast.parse(closed(code)).body[-2]
    assert isinstance(function, Definition)
    return function.body[0].lineno - block.body[0].lineno


def _as_function(node: ast.stmt) -> list[ast.stmt]:
    match node:
        case ast.With([ast.withitem(ast.Call(ast.Name(name), [ast.Constant(str() as frame), *_]))]):
            function, *run = ast.parse(frame).body if name == INSIDE else [node]
            if isinstance(function, Definition):
                function.body = node.body
                return [function, *run]
    return []


def _statements(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    return [
        one
        for node in body
        for one in (_statements(node.body) if isinstance(node, Block) else [node])
    ]


def _needs_its_scope(function: Definition) -> bool:
    """Such statements can't stand in a block."""
    kinds = ast.Nonlocal | ast.Yield | ast.YieldFrom | ast.Return
    own = (
        one for node in function.body if not isinstance(node, Definition) for one in ast.walk(node)
    )
    return any(isinstance(one, kinds) for one in own)
