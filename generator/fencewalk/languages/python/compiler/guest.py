"""What fencewalk asks of a Python about source text. None of that text is ever run.

fencewalk imports this, and also starts it as a script in a project's interpreter, 3.8 or later.
"""

from __future__ import annotations

import ast
import hashlib
import pickle
import symtable
import sys
import warnings
from functools import lru_cache
from types import CodeType
from typing import Any, Callable, TypeVar

# Every supported Python reads and writes it.
PROTOCOL = 4
_Answer = TypeVar("_Answer")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def parse(text: str) -> Any:
    return flatten(ast.parse(text))


def unparse(flat: Any) -> str:
    return ast.unparse(rebuild(flat, {}))


def digest(text: str) -> str:
    """Equal for sources that compile to the same code, docstrings aside."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            node.body[0] = ast.copy_location(ast.Pass(), node.body[0])
        # The compiler keeps an instruction for each line that has none.
        if hasattr(node, "lineno"):
            vars(node).update(lineno=1, end_lineno=1, col_offset=0, end_col_offset=0)
    code = compile(tree, "<source>", "exec", dont_inherit=True, optimize=0)
    return hashlib.sha256(ascii(_essence(code)).encode()).hexdigest()


def global_names(text: str) -> tuple[set[str], set[str], set[str]]:
    """Those that the file reads, assigns and imports. It must compile."""
    compile(text, "<source>", "exec", dont_inherit=True)
    tables = [symtable.symtable(text, "<source>", "exec")]
    symbols = []
    for table in tables:
        tables += table.get_children()
        symbols += [one for one in table.get_symbols() if table is tables[0] or one.is_global()]
    return (
        {one.get_name() for one in symbols if one.is_referenced()},
        {one.get_name() for one in symbols if one.is_assigned()},
        {one.get_name() for one in symbols if one.is_imported()},
    )


def flatten(value: Any) -> Any:
    """A tree as plain values, for a Python that may not know its kinds of node."""
    if isinstance(value, list):
        return [flatten(one) for one in value]
    if not isinstance(value, ast.AST):
        return value
    kinds = tuple(kind.__name__ for kind in type(value).__mro__)
    fields = {name: flatten(held) for name, held in ast.iter_fields(value)}
    place = {name: getattr(value, name) for name in value._attributes if hasattr(value, name)}
    return {"kinds": kinds, "fields": fields, "place": place}


def rebuild(flat: Any, marks: dict[str, Any]) -> Any:
    """The tree, in this Python's nodes as far as it has them. Each gets `marks` as attributes."""
    if isinstance(flat, list):
        return [rebuild(one, marks) for one in flat]
    if not isinstance(flat, dict):
        return flat
    fields = {name: rebuild(held, marks) for name, held in flat["fields"].items()}
    # A newer field that is empty is left out, so that old syntax gives the same tree either way.
    is_new = flat["kinds"][0] not in vars(ast)
    kind = _kind(flat["kinds"], tuple(name for name, held in fields.items() if held or is_new))
    node = kind.__new__(kind)
    vars(node).update({name: fields.get(name) for name in kind._fields}, **flat["place"], **marks)
    return node


@lru_cache(maxsize=None)
def _kind(kinds: tuple[str, ...], fields: tuple[str, ...]) -> Any:
    """What is new to this Python becomes a subclass of the nearest kind that it knows."""
    known = next(vars(ast)[name] for name in kinds if name in vars(ast))
    new_fields = tuple(name for name in fields if name not in known._fields)
    if known.__name__ == kinds[0] and not new_fields:
        return known
    return type(kinds[0], (known,), {"_fields": known._fields + new_fields})


def _essence(value: object) -> object:
    if isinstance(value, frozenset):
        return sorted(map(ascii, value))
    if not isinstance(value, CodeType):
        # `repr` refuses a very long integer.
        return hex(value) if type(value) is int else value
    names = (value.co_name, value.co_names, value.co_varnames, value.co_freevars)
    shape = (value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags)
    handlers = getattr(value, "co_exceptiontable", b"")
    return names, shape, value.co_code, handlers, list(map(_essence, value.co_consts))


def answer(question: Callable[[Any], _Answer], argument: Any) -> _Answer:
    """Raises `SyntaxError` for whatever Python refuses."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return question(argument)
    except ValueError as error:
        raise SyntaxError(str(error)) from None
    except (RecursionError, MemoryError):
        raise SyntaxError("too deeply nested") from None


def serve() -> None:
    """Answers questions until fencewalk closes the pipe."""
    questions: Any = sys.stdin.buffer
    while questions.peek(1):
        name, argument = pickle.load(questions)
        reply: tuple[Any, Any]
        try:
            reply = answer(globals()[name], argument), None
        except SyntaxError as error:
            reply = None, (error.msg, error.lineno)
        sys.stdout.buffer.write(pickle.dumps(reply, PROTOCOL))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
