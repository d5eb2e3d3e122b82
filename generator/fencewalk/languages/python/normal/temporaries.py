"""Puts the value of a temporary variable where it is used, if no order of effects changes."""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import Any

from fencewalk.languages.python.normal.trees import (
    LOAD,
    Block,
    Comprehension,
    bindings,
    inner_blocks,
    is_local,
    is_pure,
    is_settled,
    mentions,
    only_reads,
    substitute,
    walk,
)

# A node whose parts have been computed, and whether that is sure to happen.
Step = tuple[ast.AST, bool]
_IN_FIELD_ORDER = (
    ast.Expr | ast.Return | ast.Raise | ast.Attribute | ast.Subscript | ast.Slice | ast.BinOp
    | ast.UnaryOp | ast.Tuple | ast.List | ast.Set | ast.JoinedStr | ast.FormattedValue
    | ast.keyword | ast.Starred | ast.Await | ast.Yield | ast.YieldFrom
)  # fmt: skip
_UNGUARDING = ast.If | ast.For | ast.While
# Each use of one of these would make an object of its own.
_MAKING = ast.List | ast.Dict | ast.Set | ast.BinOp | ast.Slice


def inline_temporaries(block: Block, counts: Counter[str], is_guarded: bool = False) -> None:
    """`counts` has the mentions of each name in the whole function, or more."""
    for at in reversed(range(len(block))):
        statement = block[at]
        for inner in inner_blocks(statement):
            inline_temporaries(inner, counts, is_guarded or not isinstance(statement, _UNGUARDING))
        match statement:
            case ast.Assign([ast.Name(name) as target], value) if is_local(target):
                users = _users(name, value, block[at + 1 :], counts, is_guarded)
                if users is not None and _can_move(name, value, users, is_guarded):
                    reads = [one for one in walk(users) if _is_read(one, name)]
                    for read in reads:
                        read.id = ""
                        counts.update(mentions(value))
                    counts.subtract(mentions(statement) + Counter({name: len(reads)}))
                    block[at : at + 1 + len(users)] = substitute(users, {"": value})


def _users(
    name: str, value: ast.expr, rest: Block, counts: Counter[str], is_guarded: bool
) -> Block | None:
    """The statements that follow, as far as this value is read. None if others may read it."""
    left = counts[name] - 1 - mentions(value)[name]
    is_seen_again = name in mentions(value)
    for at, statement in enumerate(rest):
        if not left and not is_seen_again:
            return rest[:at]
        match statement:
            case ast.Assign([ast.Name(target)], source) if target == name:
                is_plain = not is_guarded and name not in bindings(source)
                return rest[: at + 1] if is_plain and not _may_jump(rest[:at]) else None
        if name in bindings(statement):
            return None
        left -= mentions(statement)[name]
        if isinstance(statement, ast.Return) and not is_guarded and not _may_jump(rest[:at]):
            return rest[: at + 1]
    return None if left or is_seen_again else rest


def _may_jump(block: Block) -> bool:
    return any(isinstance(node, ast.Break | ast.Continue) for node in walk(block))


def _can_move(name: str, value: ast.expr, users: Block, is_guarded: bool) -> bool:
    left = sum(_is_read(node, name) for node in walk(users))
    needed = mentions(value).keys()
    if is_settled(value):
        # The last of them may bind anything, once it has read the value.
        last: ast.AST | None = users[-1] if users else None
        if isinstance(last, ast.Assign) and all(map(is_local, last.targets)):
            last = last.value
        return needed.isdisjoint(bindings([users[:-1], last]))
    is_reading = is_pure(value)
    if not left:
        return _is_empty(value)
    if left > 1 and (not is_reading or any(isinstance(n, _MAKING) for n in walk(value))):
        return False
    if not is_reading and _only_lends(name, users):
        return False
    has_run = False
    for node, is_sure in _steps(users, True):
        if _is_read(node, name):
            has_run, left = has_run or is_sure, left - 1
            if not has_run or not left:
                return has_run
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            if is_guarded or not is_local(node) or node.id in needed:
                return False
        elif isinstance(node, ast.If | ast.Return | ast.Raise):
            continue
        elif not (only_reads(node) if is_reading else _is_inert(node, value)):
            return False
    return False


def _only_lends(name: str, users: Block) -> bool:
    """The variable may be all that keeps an object alive, as in `open(temporary.name)`."""
    nodes = walk(users)
    called = {one.func for one in nodes if isinstance(one, ast.Call)}
    parts = (one for one in nodes if isinstance(one, ast.Attribute) and one not in called)
    return any(_is_read(one.value, name) for one in parts)


def _is_empty(value: ast.expr) -> bool:
    return isinstance(value, ast.List | ast.Dict | ast.Tuple) and len(walk(value)) == 1


def _is_read(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)


def _is_inert(node: ast.AST, moved: ast.expr) -> bool:
    """It is all one whether this comes before or after `moved`."""
    if isinstance(node, ast.Name):
        return is_local(node) and node.id not in bindings(moved)
    return isinstance(node, ast.Constant | ast.keyword)


def _steps(node: Any, is_sure: bool) -> Iterator[Step]:
    """In the order of computing. Of what repeats or defers its parts, only the first is shown."""
    match node:
        case list():
            for part in node:
                yield from _steps(part, is_sure)
                is_sure = is_sure and not isinstance(part, ast.If | ast.Return | ast.Raise)
            return
        case ast.BoolOp(_, [first, *others]):
            yield from _steps(first, is_sure)
            yield from _steps(others, False)
        case ast.If(test, body, orelse) | ast.IfExp(test, body, orelse):
            yield from _steps(test, is_sure)
            yield from _steps([body, orelse], False)
        case ast.Compare(left, _, [right, *others]):
            yield from _steps([left, right], is_sure)
            yield from _steps(others, False)
        case ast.Assign(targets, value):
            yield from _steps([value, targets], is_sure)
            return
        case ast.AugAssign(ast.Name(name), _, value):
            yield from _steps([ast.Name(name, LOAD), value], is_sure)
        case ast.Dict(keys, values) if all(keys):
            yield from _steps([list(pair) for pair in zip(keys, values, strict=True)], is_sure)
        case ast.Call(callee, arguments, keywords):
            # Which function a name or its method is, does not change while the arguments are made.
            owner = callee.value if isinstance(callee, ast.Attribute) else callee
            if is_local(owner) or not isinstance(owner, ast.Name):
                yield from _steps(owner, is_sure)
            yield from _steps([arguments, keywords], is_sure)
        case ast.keyword(None, value):
            yield from _steps(ast.Starred(value, LOAD), is_sure)
        case ast.For(iter=first) | ast.With([ast.withitem(first), *_]):
            yield from _steps(first, is_sure)
        case _ if isinstance(node, Comprehension):
            yield from _steps(node.generators[0].iter, is_sure)
        case _ if isinstance(node, _IN_FIELD_ORDER):
            yield from _steps([getattr(node, field, None) for field in node._fields], is_sure)
    if isinstance(node, ast.AST) and (node._fields or isinstance(node, ast.stmt)):
        yield node, is_sure
