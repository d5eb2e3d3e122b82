"""Tells the hunks of a change that do what the base did, by their normal form."""

import ast
from collections.abc import Sequence
from functools import cache

from fencewalk.languages.python import compiler
from fencewalk.languages.python.essence import essence, is_filler, reads_annotations
from fencewalk.languages.python.mutate.harmless import is_quiet
from fencewalk.languages.python.mutate.place import Function, Place, called_name
from fencewalk.languages.python.normal import form_of_statements, normal_body
from fencewalk.languages.python.normal.implicit import spell_out
from fencewalk.languages.python.normal.names import File, Names, imported, running
from fencewalk.languages.python.normal.trees import Block, Tree, bindings, clone, mentions, walk
from fencewalk.languages.python.source import dotted_name
from fencewalk.languages.survey import Hunk, Outline, Statement, descendants

# Longer code is undone unasked, since a function is brought to its form once for each hunk.
MAX_BYTES = 12_000


class Rewrites:
    def __init__(self, base: Outline, head: Outline, old: File, new: File) -> None:
        self._before, self._after = Names(old, new), Names(new, old)
        self._branches = old.branches | new.branches
        olds, news = list(descendants(base.statements)), list(descendants(head.statements))
        self._places: dict[ast.AST, Place] = {one.node.node: one.node for one in olds + news}
        self._olds, self._news = _functions(olds), _functions(news)
        self._head_form = cache(lambda function: self._form(self._after, function.node))
        self._is_same = cache(self._has_same_body)
        self._bindings = cache(bindings)

    def holds_for(self, hunk: Hunk) -> bool:
        functions = [one for one in hunk.around if isinstance(one.node.node, Function)]
        sizes = (one.end - one.start for one in functions[-1:] or [*hunk.old, *hunk.new])
        try:
            if hunk.is_header:
                return self._is_same_outside(hunk) or _drops_idle_options(hunk)
            if not hunk.block or sum(sizes) > MAX_BYTES:
                return False
            if not functions or hunk.around[-1].is_class:
                return self._is_same_outside(hunk)
            return self._is_same(functions[-1]) or self._is_same_undone(hunk, functions[-1])
        except RecursionError:
            return False

    def _has_same_body(self, function: Statement) -> bool:
        """Its hunks may do the same only together."""
        olds, news = (one.get(function.node.symbol, []) for one in (self._olds, self._news))
        if len(olds) != len(news):
            return False
        old = olds[news.index(function)]
        return self._form(self._before, old.node) == self._head_form(function)

    def _is_same_undone(self, hunk: Hunk, function: Statement) -> bool:
        block: Block = hunk.block[0].node.siblings
        first = hunk.new[0] if hunk.new else hunk.following
        at = first.node.index if first else len(block)
        undone = [*block[:at], *_nodes(hunk.old), *block[at + len(hunk.new) :]]
        form = self._form(self._after, function.node, {id(block): undone})
        return form == self._head_form(function)

    def _is_same_outside(self, hunk: Hunk) -> bool:
        """For a header, or for statements of a file or a class."""
        hidden = self._bindings(hunk.around[0].node.node) if hunk.around else ()
        typed = bool(hunk.around) and reads_annotations(hunk.around[-1].node.node)

        def form(names: Names, statements: Block) -> str:
            emptied: dict[int, Block] = {
                id(getattr(one, "body", 0)): [] for one in statements if hunk.is_header
            }
            return form_of_statements(self._copy(statements, emptied), names, hidden, typed)

        old = _nodes(hunk.old)
        if not old and all(_tidies_up(one.node) for one in hunk.new):
            return True
        if hunk.new:
            return form(self._before, old) == form(self._after, _nodes(hunk.new))
        if not all(isinstance(one, ast.If | ast.Try) or self._is_idle(one) for one in old):
            return False
        # What a dropped switch defined may now stand on its own, where it is compared by name.
        defined = bindings(old)
        kept = [one for one in hunk.block if one.name in defined]
        return form(self._after, old) == form(self._after, _nodes(kept))

    def _form(self, names: Names, place: Place, swapped: dict[int, Block] | None = None) -> str:
        assert isinstance(place.node, Function)
        outer = [one.node for one in place.outwards() if isinstance(one.node, Function)][1:]
        function = self._copy(place.node, swapped)
        # A `yield` makes a generator even where it is never reached.
        yields = any(isinstance(one, ast.Yield | ast.YieldFrom) for one in walk(function))
        spell_out(function, place)
        body = normal_body(function, names, self._bindings(outer[-1]) if outer else ())
        return essence([yields, body])

    def _copy(self, tree: Tree, swapped: dict[int, Block] | None = None) -> Tree:
        """Without the statements that never run here, or that only log, assert or declare."""

        def kept(block: Block) -> Block:
            block = running((swapped or {}).get(id(block), block), self._branches)
            return [one for one in block if not self._is_idle(one)]

        return clone(tree, kept)

    def _is_idle(self, node: ast.stmt) -> bool:
        if is_filler(node):
            return True
        if not (place := self._places.get(node)):
            return False
        match node:
            case ast.AnnAssign(value=None):
                return not isinstance(place.parent, ast.ClassDef)
            case ast.Assign(_, value) if not place.symbol:
                return not called_name(value) and is_quiet(place)
            case ast.Try(body, _, [], []) if not place.symbol:
                return all(map(self._is_imported_anyway, body))
            case ast.Expr(ast.Call() as value):
                return called_name(value) not in ("print", "sleep") and is_quiet(place)
        return isinstance(node, ast.Assert)

    def _is_imported_anyway(self, statement: ast.stmt) -> bool:
        head = self._after.own
        pairs = list(imported(statement, head.path))
        return bool(pairs) and all(head.imports.get(name) == full for name, full in pairs)


def _drops_idle_options(hunk: Hunk) -> bool:
    """The old header only took more, last and optional parameters, which the new code never reads.

    With it back, every call that works now does the same.
    """
    old, new = hunk.old[0].node.node, hunk.new[0].node.node
    if not isinstance(old, Function) or type(old) is not type(new):
        return False
    fewer, kept = clone(old.args), len(new.args.args)
    dropped = len(fewer.args) - kept
    if not 0 <= dropped <= len(fewer.defaults) or (dropped and new.args.vararg):
        return False
    fewer.args, fewer.defaults = fewer.args[:kept], fewer.defaults[: len(fewer.defaults) - dropped]
    fewer.vararg, fewer.kwarg = new.args.vararg and fewer.vararg, new.args.kwarg and fewer.kwarg
    gone = bindings(old.args).keys() - bindings(fewer)
    is_same = essence([fewer, old.decorator_list]) == essence([new.args, new.decorator_list])
    return is_same and gone.isdisjoint(mentions(new.body)) and not (dropped and new.args.kwarg)


def _tidies_up(place: Place) -> bool:
    """A `del` of the variables of a top-level loop, which the rest of the file does not read."""
    source = place.source
    match place.siblings[place.index - 1 : place.index + 1]:
        case [ast.For() as loop, ast.Delete(targets)] if place.parent is source.tree:
            start, end = source.span(loop)[0], source.span(place.node)[1]
            rest = source.data[:start] + b"pass" + source.data[end:]
            read = compiler.global_names(rest.decode(source.encoding).lstrip("\ufeff")).read
            return set(map(dotted_name, targets)) <= bindings(loop.target).keys() - read
    return False


def _nodes(statements: Sequence[Statement]) -> Block:
    return [one.node.node for one in statements]


def _functions(statements: list[Statement]) -> dict[str, list[Statement]]:
    found: dict[str, list[Statement]] = {}
    for one in statements:
        if one.kind == "definition" and not one.is_class:
            found.setdefault(one.node.symbol, []).append(one)
    return found
