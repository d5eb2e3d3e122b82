"""Test files in order of how likely they are to check a change."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from fencewalk.change.change import Change
from fencewalk.languages.python.layout.collection import collected_files
from fencewalk.languages.python.layout.roots import import_name
from fencewalk.paths import parent

_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*\)|.*)|import[ \t]+(.*))", re.MULTILINE
)
_DEFINITION = re.compile(r"[ \t]*(?:async def|def|class) +(\w+)")


def nearest_tests(change: Change, root: str, paths: Sequence[str]) -> list[str]:
    """Every test file, nearest to `paths` first."""
    changed = {file.path for file in change.files}
    modules = {path: import_name(change, path)[1] for path in paths}
    symbols = {name for path in paths for name in _changed_symbols(change, path)}

    def distance(test: str) -> tuple[bool, float, str]:
        text = (change.read(test) or b"").decode(errors="replace")
        imported = set(_imports(text))
        closeness = max((_closeness(test, imported, *pair) for pair in modules.items()), default=0)
        mentions = sum(name in text for name in symbols)
        return test not in changed, -closeness - 4 * mentions / (len(symbols) or 1), test

    return sorted(collected_files(change, root), key=distance)


def _closeness(test: str, imported: set[str], path: str, module: str) -> float:
    name = module.rpartition(".")[2].strip("_")
    subject = re.sub(r"^tests?_|_tests?$", "", PurePosixPath(test).stem)
    by_name = 6 if subject == name else 3 if f"_{name}_" in f"_{subject}_" else 0
    parts = module.split(".")
    depth = max((n for n in range(1, len(parts) + 1) if ".".join(parts[:n]) in imported), default=0)
    by_import = 5 if depth == len(parts) or f".{parts[-1]}" in imported else 2 * depth / len(parts)
    shared = set(re.split("[/_]", parent(path))) & set(re.split("[/_.]", test))
    return by_name + by_import + len(shared) / 2


def _imports(text: str) -> Iterator[str]:
    """By pattern, since parsing every test of a large project takes seconds."""
    for module, names, plain in _IMPORT.findall(text):
        module = re.sub(r"^\.+", ".", module)
        yield module
        for name in re.findall(r"[\w.]+", names or plain):
            yield f"{module.rstrip('.')}.{name}" if module else name


def _changed_symbols(change: Change, path: str) -> set[str]:
    """The names of the functions and classes in which lines changed."""
    changed = next((file.lines for file in change.files if file.path == path), frozenset())
    lines = (change.read(path) or b"").decode(errors="replace").split("\n")
    symbols, outer, inner = set(), "", ""
    for number, line in enumerate(lines, 1):
        if match := _DEFINITION.match(line):
            inner = match[1]
            outer = outer if line[0].isspace() else inner
        if number in changed:
            symbols |= {outer, inner}
    return {name for name in symbols if len(name) > 2 and not name.startswith("__")}
