"""Git-ignored files that the project may import or read, such as a generated `_version.py`."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from fencewalk.change.git import git, split_names
from fencewalk.change.private import is_tool_folder, may_hold_keys, sounds_secret
from fencewalk.paths import parent

COMPILED = (".so", ".pyd", ".dylib", ".dll", ".node", ".wasm")
_IMPORTABLE = (".py", ".pyi", *COMPILED)
_METADATA = (".egg-info", ".dist-info")
_CODE_FOLDERS = frozenset({"src", "lib", "test", "tests", "testing"})
_JAVASCRIPT_OUTPUT = frozenset({"dist", "lib", "build", "esm", "cjs", "generated", ".svelte-kit"})
_LITTER = re.compile(
    r"\.coverage.*|\.DS_Store|.*\.(py[co]|log|o|obj|orig|rej|bak|sw[op]|prof)|.*~", re.IGNORECASE
)
_BUILT_NAME = re.compile(r"_*(scm_)?version_*(\.\w+)?|.*(_pb2\w*\.pyi?|\.map)", re.IGNORECASE)
_BUILT_HEADER = re.compile(r"generated (by|from)|@generated|auto-?generated|do not edit", re.I)


def is_built(path: str, text: str) -> bool:
    """Whether a tool made this ignored file from the repository, and no person wrote it."""
    *folders, name = path.split("/")
    is_output = (_JAVASCRIPT_OUTPUT - {"lib"}).intersection(folders) or "sourceMappingURL=" in text
    is_metadata = any(folder.endswith(_METADATA) for folder in folders)
    is_marked = _BUILT_NAME.fullmatch(name) or _BUILT_HEADER.search(text[:300])
    return bool(is_output or is_metadata or is_marked)


def needed_ignored_files(checkout: Path, tracked: Collection[str]) -> list[str]:
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    entries = split_names(git(checkout, *listing))
    folders = {"", *map(parent, tracked)}
    found: set[str] = set()
    for entry in entries:
        path = PurePosixPath(entry)
        if any(is_tool_folder(checkout / folder) for folder in path.parents[:-1]):
            continue
        if _is_needed(checkout, path, tracked, folders):
            found.update(_files(checkout, path))
    return sorted(found.difference(tracked))


def _is_needed(
    checkout: Path, path: PurePosixPath, tracked: Collection[str], folders: Collection[str]
) -> bool:
    parents = path.parents[:-1]
    if any(f"{folder}/__init__.py" in tracked for folder in parents):
        return True
    if _CODE_FOLDERS.intersection(path.parent.parts):
        return True
    if any(part.endswith(_METADATA) for part in path.parts):
        return True
    for folder in (path, *parents):
        if folder.name in _JAVASCRIPT_OUTPUT and str(folder.parent / "package.json") in tracked:
            return True
    if os.path.exists(checkout / path / "__init__.py"):
        return True
    beside_code = parent(str(path)) in folders
    return beside_code and (path.name.endswith(_IMPORTABLE) or path.stem.upper() == "VERSION")


def _files(checkout: Path, path: PurePosixPath) -> Iterator[str]:
    place = checkout / path
    if may_hold_keys(path.name) or sounds_secret(path.name) or _LITTER.fullmatch(path.name):
        return
    if not os.access(place, os.R_OK) or (place.is_dir() and is_tool_folder(place)):
        return
    if place.is_symlink() or place.is_file():
        yield str(path)
    elif place.is_dir():
        for name in os.listdir(place):
            yield from _files(checkout, path / name)
