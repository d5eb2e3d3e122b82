"""Lists the test files, orders them by their imports, and names a new one."""

import itertools
import math
import posixpath
import re
from collections.abc import Collection, Sequence

from fencewalk.change.change import Change
from fencewalk.languages.javascript.packages import Package
from fencewalk.languages.javascript.roles import SUFFIXES, TEST_FILE, role_of
from fencewalk.paths import is_under

_TEST_ENDING = re.compile(r"([._-](test|spec))?\.[cm]?[jt]sx?$")
# Good enough for an ordering, and far quicker than parsing every file.
_SPECIFIER = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""")


def tests_in(change: Change, folders: Sequence[str]) -> list[str]:
    code = [path for path in change.paths if path.endswith(SUFFIXES)]
    own = [path for path in code if any(is_under(path, folder) for folder in folders)]
    named = [
        path
        for path in own
        if TEST_FILE.search(path) and role_of(path, change.read(path) or b"") == "test"
    ]
    return named or [path for path in own if re.search(r"(^|/)(tests?|specs?)/", path)]


def order_by_distance(
    change: Change, tests: Sequence[str], targets: Sequence[str], packages: Collection[Package]
) -> list[str]:
    distance = distances(change, tests, targets, packages)
    stems = {_stem(target) for target in targets}
    return sorted(
        tests, key=lambda test: (_stem(test) not in stems, distance.get(test, math.inf), test)
    )


def free_test_path(near: str, name: str, taken: Collection[str]) -> str:
    """In the folder of `near` and with its ending, so that the same patterns collect it."""
    ending = match[0] if (match := _TEST_ENDING.search(near)) else ".test.js"
    if re.fullmatch(r"(test|spec)\.\w+", base := posixpath.basename(near)):
        ending = "." + base
    words = re.sub(r"[^a-z0-9]+", "-", name.lower()).removeprefix("test-").strip("-")[:60]
    prefix = "test-" if base.startswith("test-") else ""
    start = posixpath.join(posixpath.dirname(near), prefix + (words or "fencewalk"))
    numbered = (f"{start}-{number}{ending}" for number in itertools.count(2))
    return next(path for path in itertools.chain([start + ending], numbered) if path not in taken)


def _stem(path: str) -> str:
    return _TEST_ENDING.sub("", posixpath.basename(path))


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
