"""Who imports what."""

import posixpath
import re
from collections.abc import Collection, Sequence

from fencewalk.change.change import Change
from fencewalk.languages.javascript.packages import Package
from fencewalk.languages.javascript.roles import SUFFIXES
from fencewalk.paths import is_under

# Good enough for an ordering, and far quicker than parsing every file.
_SPECIFIER = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""")


def resolve(
    specifier: str, importer: str, paths: Collection[str], packages: Collection[Package]
) -> str | None:
    """The repository's file that an import most likely means."""
    specifier = specifier.partition("?")[0]
    starts = []
    if specifier.startswith("."):
        starts.append(posixpath.join(posixpath.dirname(importer), specifier))
    for package in packages:
        source = posixpath.join(package.folder, "src")
        if specifier == package.name:
            starts += [source, *package.entries, package.folder]
        elif specifier.startswith(package.name + "/"):
            rest = specifier.removeprefix(package.name + "/")
            starts += [f"{source}/{rest}", posixpath.join(package.folder, rest)]
        elif specifier.startswith(("@/", "~/", "#/", "src/")) and is_under(
            importer, package.folder
        ):
            starts.append(f"{source}/{specifier.partition('/')[2]}")
    for start in map(posixpath.normpath, starts):
        # TypeScript has `./a.js` stand for `./a.ts`.
        stems = (re.sub(r"\.[cm]?jsx?$", "", start), posixpath.normpath(f"{start}/index"))
        for candidate in (start, *(stem + suffix for stem in stems for suffix in SUFFIXES)):
            if candidate in paths:
                return candidate
    return None


def distances(
    change: Change, tests: Sequence[str], targets: Sequence[str], packages: Collection[Package]
) -> dict[str, int]:
    """For each file on the way from a test to a target, the number of imports left to follow."""
    paths = frozenset(change.paths)
    importers: dict[str, set[str]] = {}
    files, seen = list(tests), set(tests)
    for file in files:
        for specifier in _SPECIFIER.findall((change.read(file) or b"").decode(errors="replace")):
            if imported := resolve(specifier, file, paths, packages):
                importers.setdefault(imported, set()).add(file)
                files += {imported} - seen
                seen.add(imported)
    distance = dict.fromkeys(targets, 0)
    queue = list(targets)
    for file in queue:
        for importer in importers.get(file, set()) - distance.keys():
            distance[importer] = distance[file] + 1
            queue.append(importer)
    return distance
