"""A normal form for Python code: two versions that have the same one do the same.

It takes for granted that reading an attribute or an item, an operator and a test for truth have no
effect, and that `!=` is the opposite of `==`. Any other call may do anything, but for replacing the
function that its result is passed to. Which of two errors comes first does not count.
"""

import ast
import builtins
import re
import sys
from collections.abc import Collection
from typing import Any

from fencewalk.languages.python.essence import essence
from fencewalk.languages.python.mutate.place import Function
from fencewalk.languages.python.normal.arguments import SIGNATURES, with_keywords
from fencewalk.languages.python.normal.declarations import undeclared, unworded
from fencewalk.languages.python.normal.expressions import respelled
from fencewalk.languages.python.normal.flow import Ending, shaped
from fencewalk.languages.python.normal.names import Names, imported, usual_spelling
from fencewalk.languages.python.normal.temporaries import inline_temporaries
from fencewalk.languages.python.normal.trees import (
    LOAD,
    LOCAL,
    Block,
    Comprehension,
    bindings,
    call,
    clone,
    is_local,
    mentions,
    rewrite,
    walk,
)
from fencewalk.languages.python.normal.variables import mark_variables, number_variables

_ROUNDS = 4
_CLASS_NAME = re.compile(r"_*[A-Z]\w*[a-z]\w*")
_STEADY_MODULES = sys.stdlib_module_names - {"sys"} | {"six", "typing_extensions"}


def normal_body(function: Function, names: Names, hidden: Collection[str] = ()) -> Block:
    """Changes the tree. `hidden` are the names that the functions around it bind."""
    bound = bindings([function.args, function.body])
    imports = {
        name: full
        for statement in function.body
        for name, full in imported(statement, names.own.path)
        if bound[name] == 1
    }
    function.body = [
        one
        for one in function.body
        if not (isinstance(one, ast.Import | ast.ImportFrom) and set(bindings(one)) <= set(imports))
    ]
    hidden = {*hidden, *bound} - mark_variables(function)
    body = _settled(_resolved(function.body, names, hidden, imports), ast.Return)
    body = _finished(body, names, hidden)
    number_variables(body, bindings(function.args))
    return body


def form_of_statements(block: Block, names: Names, hidden: Collection[str], typed: bool) -> str:
    """Changes the tree. For the statements of a file or a class, whose names others can see."""
    nodes = walk(block)
    inner = [[one.args, one.body] for one in nodes if isinstance(one, Function | ast.Lambda)]
    targets = [one.target for one in nodes if isinstance(one, ast.comprehension)]
    hidden = {*hidden, *bindings([inner, targets])}
    block = _settled(_resolved(block, names, hidden, {}), None)
    return essence(_finished(block, names, hidden), typed=typed)


def _resolved(tree: Any, names: Names, hidden: Collection[str], imports: dict[str, str]) -> Any:
    """With each name in full, and with no types."""
    modules = set[ast.AST]()

    def full_name(name: str) -> ast.Name:
        modules.add(node := ast.Name(usual_spelling(name), LOAD))
        return node

    def meaning(node: ast.Name) -> Any:
        if node.id in imports:
            return full_name(imports[node.id])
        if node.id not in hidden:
            if names.is_builtin(node.id):
                return ast.Name(usual_spelling(node.id), LOAD)
            if full := names.import_of(node.id):
                return full_name(full)
            if (value := names.constant(node.id)) and mentions(value).keys().isdisjoint(hidden):
                return _resolved(clone(value), names, (), {})
        # No rule may take it for the built-in one.
        return ast.Name(f"own {node.id}", LOAD) if hasattr(builtins, node.id) else node

    def rule(node: ast.AST) -> Any:
        match node:
            case ast.Name(name, ast.Load()) if LOCAL not in name:
                return meaning(node)
            # `from a import b` keeps the first value of a variable, where `a.b` reads it anew.
            case ast.Attribute(ast.Name(name) as owner, part, ast.Load()) if owner in modules:
                if name.partition(".")[0] in _STEADY_MODULES or _CLASS_NAME.fullmatch(part):
                    return full_name(f"{name}.{part}")
            case ast.Call(ast.Attribute(ast.Name(name) as owner, part)) if owner in modules:
                node.func = full_name(f"{name}.{part}")
            case ast.AnnAssign(target, _, ast.expr() as value) if is_local(target):
                return ast.Assign([target], value)
            case _ if isinstance(node, Comprehension) and _needs_its_frame(node):
                return call(type(node).__name__, node)
        return undeclared(node)

    return rewrite(tree, rule)


def _needs_its_frame(node: ast.AST) -> bool:
    """These work otherwise in a comprehension or a generator than in a loop."""
    nodes = walk(node)
    waits = any(isinstance(one, ast.Await) or getattr(one, "is_async", 0) for one in nodes)
    return waits or "super" in mentions(node)


def _settled(block: Block, ending: Ending) -> Block:
    """One rewrite makes room for another, so they take turns until the code shrinks no more."""
    size = 0
    for _ in range(_ROUNDS):
        block = shaped(rewrite(block, respelled), ending)
        inline_temporaries(block, mentions(block))
        if size == (size := len(walk(block))):
            break
    return block


def _finished(block: Block, names: Names, hidden: Collection[str]) -> Block:
    def rule(node: ast.AST) -> ast.AST:
        match node:
            case ast.Call(ast.Name(name)) if name not in hidden:
                if signature := SIGNATURES.get(name) or names.signature(name):
                    node = with_keywords(node, signature)
        return unworded(node)

    return list(rewrite(block, rule))
