"""The project that a file belongs to, and the name that imports it."""

import re

from fencewalk.change.change import Change
from fencewalk.languages.python.layout.collection import (
    as_words,
    collected_files,
    pytest_settings,
    read_section,
)
from fencewalk.paths import is_under, join, outwards, parent

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
_TEST_FOLDERS = frozenset({"test", "tests", "testing"})
_SOURCE_FOLDERS = ("src", "lib", "python", "source")


def project_root(change: Change, path: str) -> str:
    """The nearest folder above `path` that is a project with tests; empty for the git root."""
    marked = [folder for folder in outwards(parent(path)) if _is_project(change, folder)]
    pointed_at = [change.folder] if is_under(path, change.folder) else []
    # A member of a workspace may be tested from the top.
    for folder in [*marked, *pointed_at, ""]:
        if collected_files(change, folder):
            return folder
    return marked[0] if marked else ""


def nearest_project(change: Change, path: str) -> str:
    """The nearest folder above `path` that is a project, with tests or not."""
    return next((folder for folder in outwards(parent(path)) if _is_project(change, folder)), "")


def import_name(change: Change, path: str) -> tuple[str, str]:
    """The folder that must be on `sys.path`, and the name that then imports the file."""
    folders = list(outwards(parent(path)))
    root = nearest_project(change, path)
    start = _installed_from(change, root, path)
    pythonpath = pytest_settings(change, root).pythonpath
    added = next((folder for folder in folders if folder in pythonpath), start)
    # `pythonpath = ["."]` lets tests import `src.shop`, but they may well import `shop`.
    if is_under(added, start) or _tests_prefer(change, root, path, added, start):
        start = added
    # No import passes through a folder such as `my-tools`.
    for folder in folders[: folders.index(start)]:
        if not folder.rpartition("/")[2].isidentifier():
            start = folder
            break
    return start, _dotted(path, start)


def _installed_from(change: Change, root: str, path: str) -> str:
    """The folder that holds the file's outermost package."""
    folders = list(outwards(parent(path)))
    inside = folders[: folders.index(root)]
    packages = [folder for folder in inside if change.has_file(folder, "__init__.py")]
    src = join(root, "src")
    # An `__init__.py` may have strayed into `src`.
    is_stray = src in packages and not _is_imported(change, root, "src")
    if is_stray and _tests_prefer(change, root, path, src, root):
        packages.remove(src)
    declared = _declared_roots(change, root)
    usual = {f for f in inside if f.rpartition("/")[2] in _SOURCE_FOLDERS and f not in packages}
    above = folders[folders.index(packages[-1]) + 1 :] if packages else folders
    if known := [f for f in folders if f in declared] or [f for f in above if f in usual]:
        return known[0]
    if packages and above[0] != root:
        # Between the project and its package lies a namespace, or a folder of no importance.
        return root if _is_imported(change, root, _dotted(packages[-1], root)) else above[0]
    return root


def _tests_prefer(change: Change, root: str, path: str, start: str, other: str) -> bool:
    """Do tests import the file's package from the folder `start`, and not from `other`?"""
    name, rival = _dotted(path, start), _dotted(path, other)
    # `import redis` may well mean another's module, but `import shop.cart` does not.
    uses_rival = "." in rival and _is_imported(change, root, rival)
    return not uses_rival and _is_imported(change, root, name.partition(".")[0])


def _is_project(change: Change, folder: str) -> bool:
    # A `pytest.ini` among the tests, at any depth, is for the project above them.
    if not _TEST_FOLDERS.isdisjoint(folder.split("/")):
        return any(change.has_file(folder, name) for name in ("pyproject.toml", "setup.py"))
    # Inside a package, `setup.py` is just a module.
    names = [
        n
        for n in _PROJECT_FILES
        if not (n.endswith(".py") and change.has_file(folder, "__init__.py"))
    ]
    return any(change.has_file(folder, name) for name in names)


def _is_imported(change: Change, root: str, module: str) -> bool:
    statement = re.compile(rb"(from|import) %b\b" % re.escape(module.encode(errors="replace")))
    return any(statement.search(change.read(test) or b"") for test in collected_files(change, root))


def _declared_roots(change: Change, root: str) -> list[str]:
    path = join(root, "pyproject.toml")
    find = read_section(change, path, "tool.setuptools.packages.find") or {}
    mapping = read_section(change, path, "tool.setuptools.package-dir") or {}
    wheel = read_section(change, path, "tool.hatch.build.targets.wheel") or {}
    folders = [*as_words(find.get("where")), *as_words(mapping.get(""))]
    return [join(root, f) for f in (*folders, *map(parent, as_words(wheel.get("packages"))))]


def _dotted(path: str, start: str) -> str:
    module = path.removeprefix(f"{start}/" if start else "").removesuffix(".py")
    return module.replace("/", ".").removesuffix(".__init__")
