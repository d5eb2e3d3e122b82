"""Finds where a Python project's code and tests lie, and the names that import them."""

import configparser
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import count
from pathlib import PurePosixPath
from typing import Any

from fencewalk.change.change import Change
from fencewalk.paths import is_under, join, outwards, parent
from fencewalk.text import decode

# In the order in which pytest looks.
SETTINGS = (
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool.pytest.ini_options"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)
_NOT_ENTERED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
_TEST_FOLDERS = frozenset({"test", "tests", "testing"})
_SOURCE_FOLDERS = ("src", "lib", "python", "source")
_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*\)|.*)|import[ \t]+(.*))", re.MULTILINE
)
_DEFINITION = re.compile(r"[ \t]*(?:async def|def|class) +(\w+)")


@dataclass(frozen=True)
class Collection:
    """Which files a runner takes for tests, in pytest's terms. Folders start at the git root."""

    testpaths: tuple[str, ...] = ()
    pythonpath: tuple[str, ...] = ()
    python_files: tuple[str, ...] = ("test_*.py", "*_test.py")
    norecursedirs: tuple[str, ...] = _NOT_ENTERED

    def collects(self, path: str) -> bool:
        return path.endswith(".py") and _matches(path, self.python_files)


def pytest_settings(change: Change, root: str) -> Collection:
    for folder in outwards(root):
        for name, section in SETTINGS:
            if (table := read_section(change, join(folder, name), section)) is None:
                continue
            words = {key: as_words(table.get(key)) for key in vars(Collection())}
            return Collection(
                tuple(join(folder, path) for path in words["testpaths"]),
                tuple(join(folder, path) for path in words["pythonpath"]),
                words["python_files"] or Collection.python_files,
                words["norecursedirs"] or _NOT_ENTERED,
            )
    return Collection()


def has_pytest_settings(change: Change, root: str) -> bool:
    return any(read_section(change, join(root, name), part) is not None for name, part in SETTINGS)


def collected_files(change: Change, root: str, settings: Collection | None = None) -> list[str]:
    """By default, the files that a bare `pytest` in `root` would collect."""
    settings = settings or pytest_settings(change, root)
    files = [path for path in change.paths if is_under(path, root) and settings.collects(path)]

    def found_under(starts: Sequence[str]) -> list[str]:
        return [path for path in files if any(_reaches(s, path, settings) for s in starts)]

    named = [path for path in settings.testpaths if path.endswith(".py") and change.has_file(path)]
    return sorted({*named, *found_under(settings.testpaths)}) or found_under([root])


def new_test_path(
    change: Change, root: str, near: str | None, name: str, settings: Collection | None = None
) -> str:
    """A free path that the runner collects, beside the test file `near`."""
    settings = settings or pytest_settings(change, root)
    tests = collected_files(change, root, settings)
    neighbours = Counter(map(parent, tests))
    usual = max(tests, key=lambda test: neighbours[parent(test)], default=None)
    beside = near if near in tests else usual
    folder = parent(beside) if beside else join(root, "tests")
    patterns = [p.rpartition("/")[2] for p in settings.python_files if "*" in p] or ["test_*.py"]
    own_style = [p for p in patterns if beside and fnmatch(beside.rpartition("/")[2], p)]
    pattern = re.sub(r"\[(.)[^]]*\]", r"\1", (own_style or patterns)[0]).replace("?", "x")
    pattern = re.sub(
        r"(?<=[a-z])\*|\*(?=[a-z])", lambda star: "_*" if star.start() else "*_", pattern, count=1
    )
    stem = re.sub(r"[^a-z0-9]+", "_", name.lower().removesuffix(".py")).strip("_")
    stem = stem.removeprefix("test_")[:60] or "change"
    # Without packages, pytest refuses two test files of one name, wherever they lie.
    taken = {path.rpartition("/")[2] for path in change.paths}
    for number in count(1):
        unique = stem if number == 1 else f"{stem}_{number}"
        file = pattern.replace("*", unique, 1).replace("*", "").removesuffix(".py") + ".py"
        if file not in taken:
            break
    return join(folder, file)


def read_section(change: Change, path: str, section: str) -> dict[str, Any] | None:
    if (data := change.read(path)) is None:
        return None
    try:
        if not path.endswith(".toml"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(decode(data))
            return dict(parser[section])
        table: Any = tomllib.loads(decode(data))
        for key in section.split("."):
            table = table[key]
    except (configparser.Error, tomllib.TOMLDecodeError, KeyError, TypeError):
        return {} if path.endswith("pytest.ini") else None
    return table if isinstance(table, dict) else None


def as_words(value: object) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(map(str, value))
    return tuple(word.strip("\"'") for word in value.split()) if isinstance(value, str) else ()


def _reaches(start: str, path: str, settings: Collection) -> bool:
    for place in outwards(path):
        as_deep = "**" in start or place.count("/") == start.count("/")
        if place == start or (as_deep and fnmatch(place, start)):
            return True
        if place != path and _matches(place, settings.norecursedirs):
            return False
    return False


def _matches(path: str, patterns: Sequence[str]) -> bool:
    name = path.rpartition("/")[2]
    return any(fnmatch(f"/{path}", f"*/{p}") if "/" in p else fnmatch(name, p) for p in patterns)


def nearest_project(change: Change, path: str) -> str:
    """The nearest folder above `path` that is a project, with tests or not."""
    return next((folder for folder in outwards(parent(path)) if is_project(change, folder)), "")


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


def is_project(change: Change, folder: str) -> bool:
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


def nearest_tests(
    change: Change, root: str, paths: Sequence[str], settings: Collection | None = None
) -> list[str]:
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

    return sorted(collected_files(change, root, settings), key=distance)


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
