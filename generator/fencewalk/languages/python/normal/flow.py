"""One shape for the branches, jumps and loops of a block."""

import ast

from fencewalk.languages.python.mutate.place import JUMPS, is_constant
from fencewalk.languages.python.normal.conditions import (
    choice,
    is_negative,
    joined,
    negation,
    truth,
)
from fencewalk.languages.python.normal.trees import (
    IN_LOOP,
    LOAD,
    Block,
    call,
    equal,
    inner_blocks,
    is_local,
    is_pure,
    mentions,
)
from fencewalk.languages.python.source import last_name

# The jump that the end of a block stands for, if it does.
Ending = type[ast.Return] | type[ast.Continue] | None


def shaped(block: Block, ending: Ending, is_guarded: bool = False) -> Block:
    """`is_guarded`: a handler may see the variables as they were when something raised."""
    done: Block = []
    for statement in reversed(block):
        done = _before(statement, done, ending, is_guarded)
    return done


def always_leaves(block: Block) -> bool:
    match block[-1:]:
        case [ast.If(_, body, orelse)]:
            return always_leaves(body) and always_leaves(orelse)
    return bool(block) and isinstance(block[-1], JUMPS)


def _before(statement: ast.stmt, rest: Block, ending: Ending, is_guarded: bool) -> Block:
    """The statement and `rest`, which has its shape already."""
    own_ending = None if rest else ending
    match statement:
        case ast.Return(value) if value is None or is_constant(value, None):
            return [] if own_ending is ast.Return else [ast.Return(ast.Constant(None)), *rest]
        case ast.Continue() if own_ending is ast.Continue:
            return []
        case ast.Raise(ast.Call(ast.Name() as kind, [], [])) if last_name(kind)[:1].isupper():
            statement.exc = kind
        case ast.If():
            return _branches(statement, rest, ending, is_guarded)
        case ast.For() | ast.AsyncFor() | ast.While():
            statement.body = shaped(statement.body, ast.Continue, is_guarded)
            statement.orelse = shaped(statement.orelse, own_ending, is_guarded)
            if isinstance(statement, ast.While):
                statement.test = truth(statement.test)
        case ast.With([ast.withitem(ast.Call(ast.Name("contextlib.suppress"), kinds), None)], body):
            caught = kinds[0] if len(kinds) == 1 else ast.Tuple(kinds, LOAD)
            handled = ast.Try(body, [ast.ExceptHandler(caught, None, [])], [], [])
            return _before(handled, rest, ending, is_guarded)
        case ast.With([first, *others], body) if others:
            return _before(ast.With([first], [ast.With(others, body)]), rest, ending, is_guarded)
        case ast.Try(body, [*others, last], then, final) if _only_raises_again(last):
            if others or final:
                body, then = (body, then) if others else (body + then, [])
                return _before(ast.Try(body, others, then, final), rest, ending, is_guarded)
            return shaped([*body, *then, *rest], ending, is_guarded)
        case ast.Try(_, handlers, _, []) if rest and all(always_leaves(h.body) for h in handlers):
            statement.orelse += rest
            return _before(statement, [], ending, is_guarded)
        case _:
            for inner in inner_blocks(statement):
                inner[:] = shaped(inner, None, True)
    return _folded([statement, *rest], is_guarded)


def _only_raises_again(handler: ast.ExceptHandler) -> bool:
    return equal(handler.body, [ast.Raise(None, None)]) and is_pure(handler.type)


def _branches(node: ast.If, rest: Block, ending: Ending, is_guarded: bool) -> Block:
    """What follows an early exit becomes the other branch, and what both end with moves out."""
    test, body, orelse = truth(node.test), node.body, node.orelse
    if isinstance(test, ast.Constant):
        return shaped([*(body if test.value else orelse), *rest], ending, is_guarded)
    own_ending = None if rest else ending
    body, orelse = shaped(body, own_ending, is_guarded), shaped(orelse, own_ending, is_guarded)
    if rest and always_leaves(body) != always_leaves(orelse):
        staying = orelse if always_leaves(body) else body
        for statement in reversed(staying):
            rest = _before(statement, rest, ending, is_guarded)
        staying[:], rest = rest, []
    if is_negative(test):
        test, body, orelse = negation(test), orelse, body
    for outer, inner, other in (test, body, orelse), (negation(test), orelse, body):
        match inner:
            case [ast.If(second, one, same)] if equal(same, other):
                both = ast.If(joined(ast.And(), outer, second), one, other)
                return _branches(both, rest, ending, is_guarded)
            case [ast.If(second, same, one)] if equal(same, other):
                both = ast.If(joined(ast.And(), outer, negation(second)), one, other)
                return _branches(both, rest, ending, is_guarded)
    while body and orelse and equal(body[-1], orelse[-1]):
        rest = [body.pop(), *rest]
        orelse.pop()
    if not body and not orelse and is_pure(test):
        return rest
    return [_as_choice(test, body, orelse, None if rest else ending), *rest]


def _as_choice(test: ast.expr, body: Block, orelse: Block, ending: Ending) -> ast.stmt:
    nothing: Block = []
    match body + orelse:
        case [ast.Return()] if ending is ast.Return:
            nothing = [ast.Return(ast.Constant(None))]
        case [ast.Assign([ast.Name(name) as target])] if is_local(target):
            nothing = [ast.Assign([target], ast.Name(name, LOAD))]
    match body or nothing, orelse or nothing:
        case [ast.Return(ast.expr() as then)], [ast.Return(ast.expr() as otherwise)]:
            return ast.Return(choice(test, then, otherwise))
        case [ast.Assign(targets, then)], [ast.Assign(same, otherwise)] if equal(targets, same):
            return ast.Assign(targets, choice(test, then, otherwise))
    return ast.If(test, body, orelse)


def _folded(block: Block, is_guarded: bool) -> Block:
    """Statements at the block's start that build or search a collection, as one expression."""
    match block[:2]:
        case [ast.For() as loop, ast.Return(ast.Constant(bool(missing)))]:
            match _loops(loop):
                case [*loops], [ast.Return(ast.Constant(bool(hit)))] if loops and hit != missing:
                    found = call("any", ast.GeneratorExp(ast.Constant(True), loops))
                    return [ast.Return(found if hit else negation(found)), *block[2:]]
        case [ast.Assign([ast.Name(name) as target], start) as first, second] if (
            is_local(target) and not is_guarded
        ):
            if built := _built(name, start, second):
                first.value = built
                return _folded([first, *block[2:]], is_guarded)
    return block


def _built(name: str, start: ast.expr, step: ast.stmt) -> ast.expr | None:
    loops, innermost = _loops(step)
    if len(innermost) != 1 or not isinstance(start, ast.List | ast.Dict | ast.Call):
        return None
    built: ast.expr | None = None
    match start, innermost[0]:
        case _, ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), how), [item], [])) if (
            owner == name and not isinstance(item, ast.Starred)
        ):
            match start, how:
                case ast.List([]), "append" if loops:
                    built = ast.ListComp(item, loops)
                case ast.List(items), "append" if not loops:
                    built = ast.List([*items, item], LOAD)
                case ast.Call(ast.Name("set"), [], []), "add" if loops:
                    built = ast.SetComp(item, loops)
        # A statement computes the value before the key, and a display the key first.
        case ast.Dict(keys, values), ast.Assign([ast.Subscript(ast.Name(owner), key)], value) if (
            owner == name and (isinstance(key, ast.Constant | ast.Name) or is_pure([key, value]))
        ):
            if not loops:
                built = ast.Dict([*keys, key], [*values, value])
            elif not keys:
                built = ast.DictComp(key, value, loops)
    return built if built and mentions(step)[name] == 1 else None


def _loops(statement: ast.stmt) -> tuple[list[ast.comprehension], Block]:
    """The loops and filters that a comprehension could stand for, and what is inside them."""
    loops: list[ast.comprehension] = []
    block = [statement]
    while True:
        match block:
            case [ast.For(target, items, inner, [])] if all(IN_LOOP in n for n in mentions(target)):
                loops.append(ast.comprehension(target, items, [], 0))
            case [ast.If(test, inner, [])] if loops:
                loops[-1].ifs.append(test)
            case [ast.If(test, [], inner)] if loops:
                loops[-1].ifs.append(negation(test))
            case _:
                return loops, block
        block = inner
