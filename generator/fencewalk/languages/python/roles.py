"""What a file is to a Python project, by its path and its first lines."""

import configparser
import re
import tomllib
from pathlib import PurePosixPath

from fencewalk.change.change import Change, ChangedFile
from fencewalk.languages.python.layout import SETTINGS, nearest_project
from fencewalk.paths import relative
from fencewalk.record.inputs import FileRole

# Files that hold pytest's settings, and the section that makes a shared file one of them.
_OWN_SETTINGS = {name for name, _ in SETTINGS if "pytest" in name}
_SHARED_SETTINGS = {name for name, _ in SETTINGS} - _OWN_SETTINGS
_PYTEST_SECTION = re.compile(rb"^\s*\[(tool[.:])?pytest\b|\bpytest11\b", re.MULTILINE)
_LOADED_FIRST = (
    "conftest.py",
    "sitecustomize.py",
    "usercustomize.py",
)
_RUNNERS = ("runtests.py", "run_tests.py")
_TEST_FILE = re.compile(r"test_.*|.*_tests?|tests|unittest_.*")
_TEST_FOLDER = re.compile(r"tests|(unit|integration|functional|e2e)_?tests?|tests?_.*|testsuite")
_DEFINES_TESTS = re.compile(
    rb"^(async )?def test|^class (Test|\w+\(.*Test)|^[ \t]+(async )?def test", re.MULTILINE
)
_CHORE_FILES = (
    "setup.py",
    "noxfile.py",
    "dodo.py",
    "fabfile.py",
    "manage.py",
    "versioneer.py",
    "hatch_build.py",
    "pdm_build.py",
)
_BUILDS = re.compile(rb"setuptools|distutils")
_CHORE_FOLDERS = frozenset(
    {"doc", "docs", "docs_src", "example", "examples", "benchmark", "benchmarks", "asv_bench"}
    | {"bench", "galleries", "tutorials", "ci", "demo", "demos", "playground", "fuzz", "fuzzing"}
)
_GENERATED_FILE = re.compile(r"_version|_?_about__|__version__|.*_pb2(_grpc)?|.*_(rc|generated)")
_GENERATED_FOLDERS = frozenset({"_vendor", "vendored", "_vendored", "site-packages", "_generated"})
_GENERATED_MARK = re.compile(
    rb"@generated|do not (edit|modify) (this file|by hand|manually)|(?-i:DO NOT (EDIT|MODIFY))"
    rb"|^\W*((this )?(file|code|module) (is |was |has been )?)?(auto-?|automatically )?generated"
    rb"( automatically)? (by|from|with|file|code)\b"
    rb"|this (file|code|module) (is|was|has been) (auto-?|automatically )generated",
    re.IGNORECASE | re.MULTILINE,
)
_OPENING = re.compile(rb'(?:\s*#[^\n]*|\s*r?""".*?"""){0,40}', re.DOTALL)


def changed_sources(change: Change) -> list[ChangedFile]:
    """The Python source files that a change adds, edits or deletes."""
    return [
        file
        for file in change.files
        if file.path.endswith(".py")
        and role_in(change, file.path, file.after or file.before or b"") == "source"
    ]


def role_in(change: Change, path: str, source: bytes) -> FileRole:
    """Only the tree can tell a sub-project's `backend/test` from the package `django/test`."""
    found = role(path, source)
    inside = relative(path, nearest_project(change, path))
    return role(inside, source) if found == "source" else found


def role(path: str, source: bytes) -> FileRole:
    file = PurePosixPath(path)
    if file.name in (*_OWN_SETTINGS, *_LOADED_FIRST) or file.suffix == ".pth":
        return "harness"
    if file.name in _RUNNERS:  # Some projects keep their tests under such a name.
        return "test" if _DEFINES_TESTS.search(source) and b"__main__" not in source else "harness"
    if file.name in _SHARED_SETTINGS:
        return "harness" if _PYTEST_SECTION.search(source) else "other"
    folders = file.parts[:-1]
    if _is_test_folder(folders, source):
        return "test"
    if file.suffix != ".py":
        return "other"
    # `app/test_client.py` is source if it holds no test.
    if (_TEST_FILE.fullmatch(file.stem) or file.stem == "test") and _DEFINES_TESTS.search(source):
        return "test"
    if _is_chore(file, source):
        return "other"
    return "generated" if _is_generated(file, source) else "source"


def test_settings(path: str, source: bytes) -> object:
    """The part of a harness file that can sway outcomes: pytest's section, and plugins."""
    if PurePosixPath(path).name not in _SHARED_SETTINGS:
        return source
    try:
        if path.endswith(".toml"):
            return _about_pytest(tomllib.loads(source.decode()))
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(source.decode())
    except (ValueError, configparser.Error):
        return source
    return _about_pytest({name: dict(section) for name, section in parser.items()})


def _about_pytest(table: dict[str, object]) -> list[object]:
    found: list[object] = []
    for key, value in sorted(table.items()):
        if key in ("pytest", "tool:pytest", "pytest11"):
            found.append(value)
        elif isinstance(value, dict) and "dependencies" not in key:
            found += _about_pytest(value)
    return found


def _is_test_folder(folders: tuple[str, ...], source: bytes) -> bool:
    for depth, folder in enumerate(folders):
        # Inside a package, these may be its public helpers: `numpy/testing`, `django/test`.
        if folder in ("test", "testing") or folder.startswith("test_"):
            if depth == 0 or _DEFINES_TESTS.search(source):
                return True
        elif _TEST_FOLDER.fullmatch(folder):
            return True
    return False


def _is_chore(file: PurePosixPath, source: bytes) -> bool:
    folders = file.parts[:-1]
    if file.name in _CHORE_FILES and (
        file.name != "setup.py" or not folders or _BUILDS.search(source)
    ):
        return True
    if file.name == "conf.py" and {"doc", "docs"} & set(folders):
        return True
    # Deeper down, `examples` may be a subpackage; `packages/NAME/examples` is not.
    in_monorepo = len(folders) > 2 and folders[0] in ("packages", "libs", "projects", "services")
    top = folders[2 if in_monorepo else 0] if folders else ""
    return top in _CHORE_FOLDERS or top.startswith(".")


def _is_generated(file: PurePosixPath, source: bytes) -> bool:
    if _GENERATED_FOLDERS & set(file.parts):
        return True
    if _GENERATED_FILE.fullmatch(file.stem) and ("_pb2" in file.stem or b"\ndef " not in source):
        return True
    opening = _OPENING.match(source[:2000].removeprefix(b"\xef\xbb\xbf"))
    # Django's first settings are there to be edited.
    return bool(
        opening and _GENERATED_MARK.search(opening[0]) and b"startproject" not in opening[0]
    )
