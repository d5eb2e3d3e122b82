"""Lists the test files, orders them by nearness to a file, and names a new one."""

import itertools
import math
import posixpath
import re
from collections.abc import Collection, Sequence

from fencewalk.change.change import Change
from fencewalk.languages.javascript.imports import distances
from fencewalk.languages.javascript.packages import Package
from fencewalk.languages.javascript.roles import SUFFIXES, TEST_FILE, role_of
from fencewalk.paths import is_under

_TEST_ENDING = re.compile(r"([._-](test|spec))?\.[cm]?[jt]sx?$")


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
    start = posixpath.join(posixpath.dirname(near), words or "fencewalk")
    numbered = (f"{start}-{number}{ending}" for number in itertools.count(2))
    return next(path for path in itertools.chain([start + ending], numbered) if path not in taken)


def _stem(path: str) -> str:
    return _TEST_ENDING.sub("", posixpath.basename(path))
