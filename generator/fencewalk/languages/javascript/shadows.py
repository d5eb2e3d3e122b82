"""Finds changed files of which the tests loaded another copy."""

import posixpath
from collections.abc import Collection, Iterable

from fencewalk.languages.javascript.packages import Package, packages_above
from fencewalk.languages.javascript.roles import role_of


def shadowed(
    sources: Iterable[str], loaded: Collection[str], packages: dict[str, Package]
) -> frozenset[str]:
    """`loaded` is relative to the fork, so a file from outside it starts with `../`."""
    return frozenset(
        path
        for path in sources
        if path not in loaded and any(_is_copy(other, path, packages) for other in loaded)
    )


def _is_copy(other: str, path: str, packages: dict[str, Package]) -> bool:
    if other.startswith("../") and other.endswith("/" + path):
        return True
    if not (above := packages_above(packages, path)):
        return False
    package = above[0]
    if "node_modules/" in other:
        return f"/node_modules/{package.name}/" in "/" + other
    if other.startswith("../") or packages_above(packages, other)[:1] != [package]:
        return False
    if role_of(other, b"") == "generated" and "dist" in other.split("/"):
        return True
    return _is_built_from(other.removeprefix(package.folder + "/"), path, package)


def _is_built_from(other: str, path: str, package: Package) -> bool:
    """`src/a.ts` is built to `src/a.js`, or to `lib/`, where a bundle may have any name."""
    source = path.removeprefix(package.folder + "/")
    if posixpath.splitext(other)[0] == posixpath.splitext(source)[0]:
        return True
    outputs = ("lib/", "build/", "out/", "esm/", "cjs/", "es/")
    return (
        source.startswith(("src/", "source/")) and other.startswith(outputs) and other[-2:] == "js"
    )
