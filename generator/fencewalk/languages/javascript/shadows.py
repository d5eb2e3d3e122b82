"""Finds changed files of which the tests loaded another copy."""

import posixpath
import re
from collections.abc import Collection, Iterable

from fencewalk.languages.javascript.packages import Package, packages_above
from fencewalk.languages.javascript.roles import role_of
from fencewalk.paths import is_under

_OUTPUTS = ("build", "out", "esm", "cjs", "es", "umd")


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
    if other.startswith("../"):
        return False
    # A workspace may build every member into one folder at its root.
    if other.startswith(tuple(f"{top}/{package.folder}/" for top in ("dist", *_OUTPUTS))):
        return True
    # Built output may have a package.json too: a copy, or one with only a `type`.
    owners = [one for one in packages_above(packages, other) if one.name not in ("", package.name)]
    if not is_under(other, package.folder) or any(one not in above for one in owners):
        return False
    built, source = (one.removeprefix(package.folder + "/") for one in (other, path))
    return "dist" in built.split("/") or _is_built_from(built, source)


def _is_built_from(built: str, source: str) -> bool:
    """Both are from the package's folder. A bundle may have any name."""
    built_stem, stem = posixpath.splitext(built)[0], posixpath.splitext(source)[0]
    if built_stem == stem:
        return True
    top = built.rpartition("/")[0].partition("/")[0]
    if not built.endswith("js") or not top or is_under(source, top):
        return False
    if top in _OUTPUTS:
        return True
    same_name = built_stem.endswith("/" + stem.split("/", 1)[-1])
    needs_build = bool(re.search(r"\.([cm]?ts|[jt]sx)$", source))
    # In a project with no build step, `lib/` is written by hand.
    if top == "lib":
        return needs_build or same_name or source.startswith(("src/", "source/"))
    return needs_build and same_name and role_of(built, b"") not in ("test", "harness")
