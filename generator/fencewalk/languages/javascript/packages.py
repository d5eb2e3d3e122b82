"""The repository's package.json files, and the workspaces that they form."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from fencewalk.paths import is_under, outwards, parent
from fencewalk.text import decode

Read = Callable[[str], bytes | None]
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


@dataclass(frozen=True)
class Package:
    folder: str
    name: str
    scripts: dict[str, str]
    dependencies: frozenset[str]
    is_workspace_root: bool
    # Where its users enter it: `main`, `exports` and the like, from the git root.
    entries: tuple[str, ...]
    # Reads the tree that it is in: a script may lead to other files.
    read: Read = field(compare=False, repr=False)
    # The user's command line, which stands in for its test script.
    test_command: str | None = None


def read_package(read: Read, folder: str) -> Package | None:
    """None without a package.json that npm could read."""
    try:
        manifest = json.loads(decode(read(posixpath.join(folder, "package.json")) or b""))
    except (ValueError, RecursionError):
        return None
    if not isinstance(manifest, dict):
        return None
    has_pnpm_workspace = read(posixpath.join(folder, "pnpm-workspace.yaml")) is not None
    entries = _strings([manifest.get(key) for key in ("main", "module", "exports", "source")])
    return Package(
        folder=folder,
        name=str(manifest.get("name", "")),
        scripts={name: str(text) for name, text in _table(manifest, "scripts").items()},
        dependencies=frozenset(name for key in _DEPENDENCIES for name in _table(manifest, key)),
        is_workspace_root="workspaces" in manifest or has_pnpm_workspace,
        entries=tuple(posixpath.normpath(posixpath.join(folder, entry)) for entry in entries),
        read=read,
    )


def nearest_package(read: Read, folder: str) -> Package | None:
    """The one whose scripts `npm run` finds in that folder."""
    return next(filter(None, (read_package(read, one) for one in outwards(folder))), None)


def package_tested_by(command: str, read: Read, folder: str) -> Package:
    """For a command line typed in `folder`, which need not have a package.json."""
    package = read_package(read, folder) or Package(folder, "", {}, frozenset(), False, (), read)
    return replace(package, test_command=command)


def read_packages(read: Read, paths: Collection[str]) -> dict[str, Package]:
    """By folder."""
    manifests = [path for path in paths if re.search(r"(^|/)package\.json$", path)]
    folders = [posixpath.dirname(path) for path in manifests if "node_modules/" not in path]
    return {folder: found for folder in folders if (found := read_package(read, folder))}


def packages_above(packages: dict[str, Package], path: str) -> list[Package]:
    """Nearest first."""
    return [packages[folder] for folder in outwards(parent(path)) if folder in packages]


def dependents(packages: dict[str, Package], package: Package) -> list[Package]:
    """The packages of its workspace that use it, directly or not, nearest first."""
    above = packages_above(packages, posixpath.join(package.folder, "package.json"))
    root = next((one for one in above if one.is_workspace_root), None)
    members = [one for one in packages.values() if root and is_under(one.folder, root.folder)]
    found = [package]
    for used in found:
        found += [one for one in members if used.name in one.dependencies and one not in found]
    return found[1:]


def _table(manifest: dict[str, Any], key: str) -> dict[str, Any]:
    value = manifest.get(key)
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
