"""Turn the loaded code into a mutant, or into the base, without starting again.

The result only has to be close: whatever the search finds is run again from the files.
"""

from __future__ import annotations
import __future__

import ast
import os
import sys
import tokenize
from types import ModuleType
from typing import Any, Iterator, Sequence

import fencewalk_guest
from fencewalk_swap import swap

from .modules import in_project, load_module
from .seeds import read_source
from .syntax import FUNCTIONS, IMPORTS, Source, binds, reads


def become(sources: dict[str, str], in_place: bool) -> bool:
    """`sources` has the new text of each file. `in_place` also reaches closures that exist."""
    for path, text in sources.items():
        module = load_module(path)
        if module and not (
            in_place
            and swap(os.path.relpath(path, fencewalk_guest.root), text.encode(_encoding(path)))
        ):
            _Reload(module, read_source(path), Source(text)).run()
    return True


def _encoding(path: str) -> str:
    with open(path, "rb") as file:
        return tokenize.detect_encoding(file.readline)[0]


class _Reload:
    """Runs again the top-level statements that differ, and those that depend on them."""

    def __init__(self, module: ModuleType, old: Source, new: Source) -> None:
        self._module, self._old, self._new = module, old, new

    def run(self) -> None:
        scope = vars(self._module)
        before = dict(scope)
        old_body, new_body = self._old.tree.body, self._new.tree.body
        unchanged = {_text(self._old, node) for node in old_body}
        classes = {node.name: node for node in old_body if isinstance(node, ast.ClassDef)}
        rebound: set[str] = set()
        for node in new_body:
            stale = bool(rebound) and any(rebound & reads(part) for part in _run_on_import(node))
            if _text(self._new, node) in unchanged and not stale:
                continue
            old = classes.get(getattr(node, "name", ""))
            if old and isinstance(node, ast.ClassDef) and not stale and _shell(old) == _shell(node):
                self._update_methods(scope[node.name], old, node)
                continue
            self._execute(node, scope)
            for name in binds(node) & set(before):
                if isinstance(node, FUNCTIONS) and _take_code(before[name], scope[name]):
                    scope[name] = before[name]
                elif scope[name] is not before[name]:
                    rebound.add(name)
        defined = _bound([node for node in old_body if not isinstance(node, IMPORTS)])
        gone = (defined - _bound(new_body)) & set(before)
        for module in list(sys.modules.values()):
            names = getattr(module, "__dict__", {})
            for name in rebound | gone if in_project(module) else ():
                if name in names and names[name] is before[name]:
                    if name in gone:
                        del names[name]
                    else:
                        names[name] = scope[name]

    def _update_methods(self, live: type, old: ast.ClassDef, new: ast.ClassDef) -> None:
        unchanged = {_text(self._old, node) for node in old.body}
        changed = _bound([node for node in new.body if _text(self._new, node) not in unchanged])
        methods = [
            node for node in new.body if isinstance(node, FUNCTIONS) and node.name in changed
        ]
        for name in (_bound(old.body) - _bound(new.body)) & set(vars(live)):
            delattr(live, name)
        if not methods:
            return
        # In a class of the same name, for the sake of `super()` and of `__private` names.
        holder: Any = ast.copy_location(ast.parse(f"class {new.name}: pass").body[0], new)
        holder.body = methods
        made: dict[str, Any] = {}
        self._execute(holder, made)
        for name, member in vars(made[new.name]).items():
            if name not in changed and not name.startswith(f"_{new.name}__"):
                continue
            for function in _layers(member):
                for variable, cell in zip(
                    function.__code__.co_freevars, function.__closure__ or ()
                ):
                    if variable == "__class__":
                        cell.cell_contents = live
            if not _take_code(vars(live).get(name), member):
                setattr(live, name, member)

    def _execute(self, node: ast.stmt, scope: dict[str, Any]) -> None:
        postponed = "from __future__ import annotations" in self._new.text
        flags = __future__.annotations.compiler_flag if postponed else 0
        file = self._module.__file__ or ""
        code = compile(ast.Module([node], []), file, "exec", flags, dont_inherit=True)
        exec(code, vars(self._module), scope)


def _text(source: Source, node: ast.stmt) -> str:
    return source.text[slice(*source.span(node))]


def _bound(body: Sequence[ast.stmt]) -> set[str]:
    return {name for node in body for name in binds(node)}


def _shell(node: ast.ClassDef) -> list[str]:
    """A class, without its methods and its docstring."""
    members = [child for child in node.body if not isinstance(child, (*FUNCTIONS, ast.Expr))]
    return [ast.dump(part) for part in (*node.decorator_list, *node.bases, *members)]


def _run_on_import(node: ast.stmt) -> Iterator[ast.AST]:
    if isinstance(node, FUNCTIONS):
        yield from (*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults))
    elif isinstance(node, ast.ClassDef):
        yield from (*node.decorator_list, *node.bases)
        for child in node.body:
            yield from _run_on_import(child)
    else:
        yield node


def _layers(member: Any) -> Iterator[Any]:
    """The plain functions in a member, through its decorators."""
    if hasattr(member, "__closure__"):
        yield member
    for attribute in ("fget", "fset", "func", "__func__", "__wrapped__"):
        if getattr(member, attribute, None) is not None:
            yield from _layers(getattr(member, attribute))


def _take_code(live: Any, new: Any) -> bool:
    """Change an undecorated function in place, so that every reference to it follows."""
    plain = all(list(_layers(function)) == [function] for function in (live, new))
    if (
        not plain
        or live.__code__.co_freevars != new.__code__.co_freevars
        or set(live.__code__.co_freevars) - {"__class__"}
    ):
        return False
    for attribute in ("__code__", "__defaults__", "__kwdefaults__"):
        setattr(live, attribute, getattr(new, attribute))
    return True
