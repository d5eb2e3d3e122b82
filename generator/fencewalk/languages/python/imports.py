"""Adds imports to a Python file, where an import sorter would put them."""

import ast
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from fencewalk.languages.host import Import
from fencewalk.languages.python.source import Source

_Statement = ast.Import | ast.ImportFrom
# The lines `start` to `end`, counted from 0, and their new text.
_Edit = tuple[int, int, str]
_FUTURE, _STANDARD, _INSTALLED, _RELATIVE = range(4)
_TEST_LIBRARIES = ("pytest", "mock", "hypothesis", "freezegun", "django", "numpy")


def is_import(node: ast.stmt) -> bool:
    return isinstance(node, _Statement)


def singly(body: Iterable[ast.stmt]) -> list[Import]:
    """The imports among the statements, with a statement for each name."""
    found = []
    for node in body:
        for alias in node.names if isinstance(node, _Statement) else ():
            start = f"from {_module(node)} " if isinstance(node, ast.ImportFrom) else ""
            name = alias.asname or alias.name.partition(".")[0]
            found.append(Import(name, f"{start}import {ast.unparse(alias)}"))
    return list(dict.fromkeys(found))


def binds_package(one: Import) -> bool:
    return one.text.startswith("import ") and " as " not in one.text


def hoist(
    source: Source, lines: Sequence[str], wanted: Sequence[Import], width: int, unit: str
) -> list[_Edit]:
    """A name joins a statement for its module, if there is one."""
    body = source.tree.body
    head = list(takewhile(lambda node: not hasattr(node, "name"), body))
    present = [node for node in head if isinstance(node, _Statement)]
    edits: list[_Edit] = []
    new: list[_Statement] = []
    for node in _merged(wanted):
        if old := next((one for one in present if _can_take(one, node, source, lines)), None):
            edits.append(_joined(old, node, lines, width, unit))
        else:
            new.append(node)
    added: dict[int, list[str]] = {}
    for node in sorted(new, key=_order):
        at, text = _inserted(node, present, body, lines)
        added.setdefault(at, []).append(text)
    texts = {at: "".join(parts).replace("\n\n\n", "\n\n") for at, parts in added.items()}
    return edits + [(at, at, text) for at, text in texts.items()]


def _merged(wanted: Sequence[Import]) -> Iterator[_Statement]:
    by_module: dict[str, _Statement] = {}
    for one in wanted:
        node = ast.parse(one.text).body[0]
        assert isinstance(node, _Statement)
        key = _module(node) if isinstance(node, ast.ImportFrom) else one.text
        if (known := by_module.setdefault(key, node)) is not node:
            known.names = sorted([*known.names, *node.names], key=_name_order)
    yield from by_module.values()


def _can_take(old: _Statement, new: _Statement, source: Source, lines: Sequence[str]) -> bool:
    """Not one with a comment or a neighbour on its lines, which writing it anew would lose."""
    if not (isinstance(old, ast.ImportFrom) and isinstance(new, ast.ImportFrom)):
        return False
    text = "\n".join(lines[old.lineno - 1 : old.end_lineno])
    is_plain = text == source.segment(old).replace("\r", "") and not {"#", "*"} & set(text)
    return is_plain and _module(old) == _module(new)


def _joined(old: _Statement, new: _Statement, lines: Sequence[str], width: int, unit: str) -> _Edit:
    aliases = list(old.names)
    for alias in new.names:
        later = (at for at, one in enumerate(aliases) if _name_order(one) > _name_order(alias))
        aliases.insert(next(later, len(aliases)), alias)
    names = [ast.unparse(alias) for alias in aliases]
    start, end = old.lineno - 1, old.end_lineno or old.lineno
    opening = f"from {_module(old)} import "
    written = [opening + ", ".join(names)]
    if end - start > 1 or len(written[0]) > width:
        written = [f"{opening}(", *(f"{unit}{name}," for name in names), ")"]
    while start < end and written and lines[start] == written[0]:
        start, written = start + 1, written[1:]
    while start < end and written and lines[end - 1] == written[-1]:
        end, written = end - 1, written[:-1]
    return start, end, "".join(f"{line}\n" for line in written)


def _inserted(
    node: _Statement, present: Sequence[_Statement], body: Sequence[ast.stmt], lines: Sequence[str]
) -> tuple[int, str]:
    """Among those of its package, else of its section, else as a section of its own."""
    text, section = f"{ast.unparse(node)}\n", _section(node)
    is_ours = section == _INSTALLED and _package(node) not in _TEST_LIBRARIES
    peers = [one for one in present if _section(one) == section]
    if section == _INSTALLED:
        same = [one for one in peers if _package(one) == _package(node)]
        libraries = [one for one in peers if _package(one) in _TEST_LIBRARIES]
        peers = same or ([one for one in peers if one not in libraries] if is_ours else libraries)
    if earlier := [one for one in peers if _order(one) <= _order(node)]:
        return earlier[-1].end_lineno or 0, text
    if peers:
        return peers[0].lineno - 1, text
    if earlier := [one for one in present if _section(one) < section + is_ours]:
        return earlier[-1].end_lineno or 0, f"\n{text}"
    if present:
        return present[0].lineno - 1, f"{text}\n"
    if body and isinstance(body[0], ast.Expr) and isinstance(body[0].value, ast.Constant):
        return body[0].end_lineno or 0, f"\n{text}"
    return len(list(takewhile(lambda line: line.startswith("#"), lines))), f"{text}\n\n"


def _module(node: _Statement) -> str:
    if isinstance(node, ast.ImportFrom):
        return "." * node.level + (node.module or "")
    return node.names[0].name


def _package(node: _Statement) -> str:
    return _module(node).partition(".")[0]


def _section(node: _Statement) -> int:
    package = _package(node)
    if package == "__future__":
        return _FUTURE
    return _STANDARD if package in sys.stdlib_module_names else _INSTALLED if package else _RELATIVE


def _order(node: _Statement) -> tuple[int, bool, str]:
    return _section(node), isinstance(node, ast.ImportFrom), _module(node).lower()


def _name_order(alias: ast.alias) -> tuple[bool, bool, str]:
    """Constants, then classes, then the rest."""
    return not alias.name.isupper(), not alias.name[0].isupper(), alias.name.lower()
