"""Runs a script with another value for a setting that the changed function looks up.

A setting is a key of the environment, of Django's settings, of an application's configuration,
or of the function's own keyword arguments.
"""

import ast
import functools
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fencewalk.languages.python.source import dotted_name, last_name
from fencewalk.languages.python.variants.calls import Callee
from fencewalk.languages.python.variants.code import Code, bound, literal, with_keyword
from fencewalk.languages.python.variants.facts import Facts
from fencewalk.languages.python.variants.functions import Definition, is_pure
from fencewalk.languages.python.variants.knobs import unused_parameters
from fencewalk.languages.python.variants.seeds import Seed
from fencewalk.languages.variants import SETTING, Function, Rewrite, Value

MAX_VALUES = 3
_NONE = ast.Constant(None)
_ENVIRONMENT = ast.parse("__import__('os').environ", mode="eval").body


class Setting(NamedTuple):
    """As `guest/fencewalk_settings.py` reports it."""

    # Such as `app.config`. `settings` are Django's, `**` is the keyword arguments, and `options=`
    # an argument of that name.
    table: str
    key: str
    # Its value as the script ran, spelled.
    value: str | None


@functools.lru_cache(maxsize=256)
def lookups(node: Definition) -> list[tuple[str, str]]:
    """For each: its table's last name, and code for its table, its key and its default."""
    found = {}
    for parts in filter(None, map(_parts, ast.walk(node))):
        table, key, default = (*parts, _NONE)[:3]
        if (table is _ENVIRONMENT or is_pure(table)) and is_pure(key):
            both = ast.Tuple([table, key, default if is_pure(default) else _NONE])
            found[ast.unparse(both)] = last_name(table)
    return [(name, code) for code, name in found.items()]


def _parts(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call(func, [key, *default]) if last_name(func) == "getenv":
            return [_ENVIRONMENT, key, *default]
        case ast.Call(ast.Attribute(table, "get" | "pop" | "setdefault"), [key, *default]):
            return [table, key, *default]
        case ast.Call(ast.Name("getattr" | "hasattr"), [ast.Name("settings") as table, *rest]):
            return [table, *rest] * bool(rest)
        case ast.Attribute(ast.Name("settings") as table, name) if name.isupper():
            return [table, ast.Constant(name)]
        case ast.Subscript(table, ast.Constant(str()) as key, ast.Load()) | ast.Compare(
            ast.Constant(str()) as key, [ast.In() | ast.NotIn()], [table]
        ):
            return [table, key]
    return []


def with_settings(
    code: Code, facts: Facts, callee: Callee, seed: Seed, settings: Iterable[Setting]
) -> Iterator[Rewrite]:
    for setting in settings:
        if re.search(rf"\b{re.escape(setting.key)}('|=)", code.text):
            continue
        # The line that matters may name only the end of the key.
        words = setting.key.split("_")
        cue = "|".join(re.escape("_".join(words[at:])) for at in range(len(words)))
        for value in _values(setting, callee):
            for edited in _edited(code, facts, seed, setting, repr(value)):
                yield Rewrite(edited, SETTING, f"with {setting.key}", 0.9, f"(?i:{cue})")


def without_libraries(code: Code, callee: Callee) -> Iterator[Rewrite]:
    """As if a library were not installed, which the function imports and can do without."""
    for node in ast.walk(callee.node):
        match node:
            case ast.Try([ast.Import([ast.alias(name)]) | ast.ImportFrom(str() as name), *_]):
                context = f"mock.patch.dict(sys.modules, {{{name!r}: None}})"
                edited = _within(code, "import sys\nfrom unittest import mock", context)
                yield Rewrite(edited, "a missing library", f"without {name}", 0.9, name)


def _values(setting: Setting, callee: Callee) -> list[Value]:
    """Those that the function compares it with, and then another of its type."""
    [usual] = literal(setting.value) or [None]
    compared = _compared(callee.function, callee.node)
    found = [one for code, values in compared if repr(setting.key) in code for one in values]
    found += callee.known.get(setting.key, ())
    if setting.table == "os.environ":
        found = [one for one in found if isinstance(one, str)] or ["1"]
    elif isinstance(usual, int | float):
        found.append(not usual if isinstance(usual, bool) else usual + 1)
    elif isinstance(usual, list | tuple):
        found.append(type(usual)(["custom"]))
    elif usual is None:
        asked = rf"\b(if|and|not) [\w.]+[(\[]{re.escape(repr(setting.key))}"
        found += [True] if re.search(asked, callee.around.text) else ["custom"]
    elif isinstance(usual, str):
        found.append("custom")
    texts = {repr(one): one for one in found if one != usual}
    return list(texts.values())[:MAX_VALUES]


@functools.lru_cache(maxsize=256)
def _compared(function: Function, node: Definition) -> list[tuple[str, Sequence[Value]]]:
    """Pieces of its code, each with the values that it is compared with, there or by its name."""
    found: list[tuple[str, Sequence[Value]]] = []
    for one in ast.walk(node):
        match one:
            case ast.Compare(left, _, [right]):
                sides = getattr(right, "elts", [right])
                found.append(
                    (ast.unparse(left), [each for side in sides for each in literal(side)])
                )
            case ast.Assign([target], value):
                values = function.expected.get(last_name(target).lstrip("_"), ())
                found.append((ast.unparse(value), values))
    return found


def _edited(code: Code, facts: Facts, seed: Seed, setting: Setting, value: str) -> Iterator[str]:
    table, key = setting.table, setting.key
    step = f"{table}[{key!r}] = {value}"
    root = table.partition(".")[0]
    makers = [one for one in code.inputs() if isinstance(one, ast.Assign) and root in bound(one)]
    calls = [one for one in code.inputs() if isinstance(one, ast.Call)]
    if table == "**":
        calls = [one for one in calls if facts.takes_any(one) and key.isidentifier()]
        yield from (with_keyword(code, one, key, value) for one in calls)
    elif table.endswith("="):
        for call in calls:
            if any(one["name"] == table[:-1] for one in unused_parameters(call, facts)):
                yield with_keyword(code, call, table[:-1], f"{{{key!r}: {value}}}")
    elif table == "settings":
        opening = "from django.test import override_settings"
        yield _within(code, opening, f"override_settings({key}={value})")
    elif table == "os.environ" and "monkeypatch" in seed.arguments:
        yield f"monkeypatch.setenv({key!r}, {value})\n{code.text}"
    elif makers:
        indent = " " * makers[-1].col_offset
        yield code.replaced(makers[-1], f"{ast.unparse(makers[-1])}\n{indent}{step}")
    elif _is_made_anew(table, seed):
        yield f"{step}\n{code.text}"
    else:
        opening = "import os\n" * (root == "os") + "from unittest import mock"
        yield _within(code, opening, f"mock.patch.dict({table}, {{{key!r}: {value}}})")


def _within(code: Code, imports: str, context: str) -> str:
    return f"{imports}\nwith {context}:\n{textwrap.indent(code.text, '    ')}"


def _is_made_anew(table: str, seed: Seed) -> bool:
    """Whether each test gets its own, so that none has to put it back."""
    if fixture := seed.file.fixtures.get(table.partition(".")[0]):
        return not any("scope" in ast.unparse(one) for one in fixture.decorator_list)
    set_ups = [one for one in seed.methods if one.name in ("setUp", "setup_method")]
    return any(
        isinstance(node, ast.Assign)
        and isinstance(node.value, ast.Call)
        and f"{table}.".startswith(f"{dotted_name(node.targets[0])}.")
        for one in set_ups
        for node in one.body
    )
