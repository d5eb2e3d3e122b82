"""Finds the Python projects of a repository, and whose tests answer for a changed file."""

import contextlib
import re
import tomllib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache, cached_property
from typing import Any

from fencewalk.change.change import Change
from fencewalk.languages.python import layout, roles
from fencewalk.paths import is_under, join, outwards, parent, relative
from fencewalk.text import decode

_SAMPLE_FOLDER = re.compile(r"(^|/)(examples?|samples?|demos?|fixtures?|templates?|docs?|tests?)/")
# Lists of requirements, or tables of such lists.
_REQUIREMENTS = (
    "project.dependencies",
    "project.optional-dependencies",
    "dependency-groups",
    "tool.uv.dev-dependencies",
    "tool.pdm.dev-dependencies",
)
# Tables in which a dependency may be a table with a `path`.
_SOURCES = (
    "tool.uv.sources",
    "tool.poetry.dependencies",
    "tool.poetry.dev-dependencies",
    "tool.poetry.group",
)
# `-e ../core` or `core @ file:../core`; hatch and PDM have a placeholder for the project's folder.
_LOCAL_REQUIREMENT = re.compile(
    r"(?:-e\s+)?(?:[^@]+@\s*)?(?:file:/*)?"
    r"(?:\$\{PROJECT_ROOT\}/|\{root(?P<up>(?::parent)*):uri\}/|(?=\.))"
    r"(?P<path>[^\s;#\[]+)"
)


@dataclass(frozen=True)
class Group:
    """Projects whose tests make one suite."""

    # Those with changed source come first. Each has its own test files if its runner would collect
    # another project's too, and else none.
    members: dict[str, tuple[str, ...]]
    # Where the changed files lie, which may be a package with no tests.
    folders: frozenset[str] = frozenset()


def find_groups(change: Change, paths: Sequence[str]) -> list[Group]:
    return _Repository(change).groups(paths)


def project_root(change: Change, path: str) -> str:
    """The project whose own tests are those of `path`; empty for the git root."""
    return _Repository(change).root_of(parent(path))


class _Repository:
    def __init__(self, change: Change) -> None:
        self._change = change
        self.root_of = cache(self._root_of)
        self._tests = cache(self._test_files)

    def groups(self, paths: Sequence[str]) -> list[Group]:
        sources = {file.path for file in roles.changed_sources(self._change)}
        homes = {path: self.root_of(parent(path)) for path in paths}
        apart = {*homes.values(), *map(self.root_of, self._packages)}
        own_tests = cache(lambda root: self._own_tests(root, apart))
        groups: list[Group] = []
        for path in sorted(paths, key=lambda path: (path not in sources, path)):
            home = homes[path]
            users = self._dependants(path) if path in sources else []
            roots = [root for root in (home, *map(self.root_of, users)) if own_tests(root)]
            # A `conftest.py` serves the projects below it too.
            is_for_all = not roots or path == join(home, "conftest.py")
            below = apart if is_for_all else set(homes.values()) - self._packages
            roots += [root for root in sorted(below) if self._holds(home, root) and own_tests(root)]
            members = {
                root: () if own_tests(root) == self._tests(root) else tuple(own_tests(root))
                for root in roots or [home]
            }
            folder = layout.nearest_project(self._change, path)
            groups = _merged(groups, Group(members, frozenset({home, folder})))
        return [group for group in groups if any(map(self._tests, group.members))] or groups

    def _test_files(self, folder: str) -> list[str]:
        """Those that pytest would collect, or else unittest, as in a Django app's `tests.py`."""
        found = layout.collected_files(self._change, folder)
        usual = layout.Collection(python_files=("test*.py",))
        return found or layout.collected_files(self._change, folder, usual)

    def _root_of(self, folder: str) -> str:
        """The nearest project with tests, or the one around it whose suite runs those."""
        change = self._change
        marked = [outer for outer in outwards(folder) if layout.is_project(change, outer)]
        pointed_at = [change.folder] if is_under(folder, change.folder) else []
        # A package with no tests may be tested from the top.
        root = next(filter(self._tests, [*marked, *pointed_at, ""]), next(iter(marked), ""))
        for outer in marked:
            if root != change.folder and self._runs_as_its_own(outer, root):
                root = outer
        return root

    def _holds(self, outer: str, inner: str) -> bool:
        """Whether a bare run in `outer` collects the tests of a project below it."""
        is_below = inner != outer and is_under(inner, outer)
        return is_below and set(self._tests(inner)) <= set(self._tests(outer))

    def _runs_as_its_own(self, outer: str, inner: str) -> bool:
        change = self._change
        if not self._holds(outer, inner):
            return False
        if layout.pytest_settings(change, outer).testpaths:
            return True
        if inner in self._packages:
            return False
        if change.has_file(inner, "__init__.py"):
            return True
        manifest = self._manifests.get(inner, {})
        has_script = any(change.has_file(inner, name) for name in ("setup.py", "manage.py"))
        if (_name(manifest) or has_script) and not _is_sample(inner, outer):
            return False
        return any(layout.nearest_project(change, test) == outer for test in self._tests(outer))

    def _own_tests(self, root: str, apart: Collection[str]) -> list[str]:
        tests = self._tests(root)
        if root in self._packages:  # Even a project that the workspace leaves out is not its top's.
            apart = {*apart, *map(self.root_of, set(map(parent, tests)))}
        inner = [other for other in apart if other != root and is_under(other, root)]
        return [test for test in tests if not any(is_under(test, other) for other in inner)]

    def _dependants(self, path: str) -> list[str]:
        """The packages that need the one which holds `path`, directly or not; nearest first."""
        package = next((one for one in outwards(parent(path)) if one in self._packages), None)
        found = [] if package is None else [package]
        for used in found:
            found += [one for one in self._needs if used in self._needs[one] and one not in found]
        # A workspace's own tests may import any member, as all are installed together.
        tops = [top for top, members in self._workspaces.items() if members.intersection(found)]
        return [*found[1:], *tops]

    @cached_property
    def _manifests(self) -> dict[str, dict[str, Any]]:
        found = {}
        for path in self._change.paths:
            if path.rpartition("/")[2] == "pyproject.toml":
                with contextlib.suppress(ValueError, RecursionError):
                    found[parent(path)] = tomllib.loads(decode(self._change.read(path) or b""))
        return found

    @cached_property
    def _packages(self) -> set[str]:
        """The folders that belong to a workspace, need another or are needed."""
        return set(self._needs).union(*self._needs.values(), *self._workspaces.values())

    @cached_property
    def _workspaces(self) -> dict[str, set[str]]:
        """The folders of each uv workspace's packages, its top's among them."""
        found = {}
        for top, manifest in self._manifests.items():
            if table := _table(manifest, "tool.uv.workspace"):
                members, excluded = (
                    {one for one in self._manifests if _is_listed(one, top, table.get(key))}
                    for key in ("members", "exclude")
                )
                found[top] = {top, *(members - excluded)}
        return found

    @cached_property
    def _needs(self) -> dict[str, set[str]]:
        """For each package that needs others of the repository, their folders."""
        found = {}
        for folder, manifest in sorted(self._manifests.items()):
            siblings = {one for all_ in self._workspaces.values() if folder in all_ for one in all_}
            names = set(map(_normalised, _requirements(manifest)))
            needed = {one for one in siblings if _name(self._manifests[one]) in names - {""}}
            places = {join(folder, path) for path in _local_paths(manifest)}
            needed |= {one for one in places if self._is_package(one)}
            # An example that needs the library is not installed with it.
            if (needed := needed - {folder}) and (siblings or not _is_sample(folder, "")):
                found[folder] = needed
        return found

    def _is_package(self, folder: str) -> bool:
        is_inside = not folder.startswith(("/", ".."))
        return is_inside and layout.is_project(self._change, folder)


def _merged(groups: list[Group], new: Group) -> list[Group]:
    """Groups that share a project become one, so that no test runs or is counted twice."""
    apart = [group for group in groups if group.members.keys().isdisjoint(new.members)]
    sharing = [group for group in (*groups, new) if group is new or group not in apart]
    members = {root: tests for group in sharing for root, tests in group.members.items()}
    return [*apart, Group(members, frozenset().union(*(group.folders for group in sharing)))]


def _is_sample(folder: str, project: str) -> bool:
    return bool(_SAMPLE_FOLDER.search(f"{relative(folder, project)}/"))


def _is_listed(folder: str, top: str, globs: object) -> bool:
    for glob in (join(top, word) for word in layout.as_words(globs)):
        if fnmatch(folder, glob) and ("**" in glob or folder.count("/") == glob.count("/")):
            return True
    return False


def _name(manifest: dict[str, Any]) -> str:
    names = (_table(manifest, key).get("name") for key in ("project", "tool.poetry"))
    return _normalised(str(next(filter(None, names), "")))


def _normalised(requirement: str) -> str:
    """The name that a requirement starts with, in the spelling that installers compare."""
    name = re.split(r"[^\w.-]", requirement.strip())[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def _requirements(manifest: dict[str, Any]) -> list[str]:
    held = [_value(manifest, key) for key in _REQUIREMENTS]
    return [one for one in _within(held) if isinstance(one, str)]


def _local_paths(manifest: dict[str, Any]) -> Iterator[str]:
    for one in _within([_value(manifest, key) for key in _SOURCES]):
        if isinstance(one, dict) and isinstance(one.get("path"), str):
            yield one["path"]
    for found in filter(None, map(_LOCAL_REQUIREMENT.match, _requirements(manifest))):
        yield "../" * (found["up"] or "").count(":") + found["path"]


def _within(value: object) -> Iterator[object]:
    """A TOML value, and all that it holds."""
    yield value
    if isinstance(value, dict | list):
        for held in value.values() if isinstance(value, dict) else value:
            yield from _within(held)


def _table(manifest: dict[str, Any], dotted: str) -> dict[str, Any]:
    return found if isinstance(found := _value(manifest, dotted), dict) else {}


def _value(value: object, dotted: str) -> object:
    for key in dotted.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
