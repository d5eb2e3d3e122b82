"""Which files pytest would collect, by its settings."""

import configparser
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import count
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


@dataclass(frozen=True)
class PytestSettings:
    """Folders start at the git root."""

    testpaths: tuple[str, ...] = ()
    pythonpath: tuple[str, ...] = ()
    python_files: tuple[str, ...] = ("test_*.py", "*_test.py")
    norecursedirs: tuple[str, ...] = _NOT_ENTERED

    def collects(self, path: str) -> bool:
        return path.endswith(".py") and _matches(path, self.python_files)


def pytest_settings(change: Change, root: str) -> PytestSettings:
    for folder in outwards(root):
        for name, section in SETTINGS:
            if (table := read_section(change, join(folder, name), section)) is None:
                continue
            words = {key: as_words(table.get(key)) for key in vars(PytestSettings())}
            return PytestSettings(
                tuple(join(folder, path) for path in words["testpaths"]),
                tuple(join(folder, path) for path in words["pythonpath"]),
                words["python_files"] or PytestSettings.python_files,
                words["norecursedirs"] or _NOT_ENTERED,
            )
    return PytestSettings()


def collected_files(change: Change, root: str) -> list[str]:
    """The files that a bare `pytest` in `root` would collect."""
    settings = pytest_settings(change, root)
    files = [path for path in change.paths if is_under(path, root) and settings.collects(path)]

    def found_under(starts: Sequence[str]) -> list[str]:
        return [path for path in files if any(_reaches(s, path, settings) for s in starts)]

    named = [path for path in settings.testpaths if path.endswith(".py") and change.has_file(path)]
    return sorted({*named, *found_under(settings.testpaths)}) or found_under([root])


def new_test_path(change: Change, root: str, near: str | None, name: str) -> str:
    """A free path that pytest collects, beside the test file `near`."""
    settings = pytest_settings(change, root)
    tests = collected_files(change, root)
    neighbours = Counter(map(parent, tests))
    usual = max(tests, key=lambda test: neighbours[parent(test)], default=None)
    beside = near if near in tests else usual
    folder = parent(beside) if beside else join(root, "tests")
    patterns = [p.rpartition("/")[2] for p in settings.python_files if "*" in p] or ["test_*.py"]
    own_style = [p for p in patterns if beside and fnmatch(beside.rpartition("/")[2], p)]
    pattern = re.sub(r"\[(.)[^]]*\]", r"\1", (own_style or patterns)[0]).replace("?", "x")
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


def _reaches(start: str, path: str, settings: PytestSettings) -> bool:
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
