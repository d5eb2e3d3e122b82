"""Chooses how a project's tests run: as it says itself, or else by the look of its files."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch

from fencewalk.change.change import Change
from fencewalk.errors import BadInput
from fencewalk.languages.interface import Hints
from fencewalk.languages.python import layout, roles
from fencewalk.languages.python.interpreter import find_interpreter, remote_interpreter
from fencewalk.languages.python.runners.commands import DJANGO, PYTEST, UNITTEST, Command, Shell
from fencewalk.languages.python.runners.guest import GuestRunner
from fencewalk.languages.python.runners.pytest import PytestRunner
from fencewalk.languages.python.runners.recipes import Read
from fencewalk.languages.python.runners.unittest import UnittestRunner
from fencewalk.languages.python.syntax import PythonSyntax
from fencewalk.paths import is_under, join, outwards, parent, relative
from fencewalk.record.inputs import Note
from fencewalk.text import decode

# What a maintainer types, the most usual first.
_USUAL = ("make test", "make tests", "hatch test", "task test", "tox", "nox", "npm test")
_PROGRAMS = ("runtests.py", "run_tests.py", "manage.py", "tests/runtests.py", "tests/manage.py")
_SETTINGS = re.compile(r"((\w+/)?tests?/(\w+/)?(test_?)?|test_?)settings(/__init__)?\.py")
_NEEDS_PYTEST = re.compile(rb"^(async )?def test|^\s*(import|from) pytest\b", re.MULTILINE)
_HOLDS_CASES = re.compile(rb"^class \w+\(.+\):.*?^\s+(async )?def test", re.MULTILINE | re.DOTALL)
_ONLY_PYTEST = re.compile(r"--deselect|--ignore|-m$")
_TEST_FILE = re.compile(r"\w[\w/]*\.py")
_PATTERNS = ("test*.py", "*_test.py", "*_tests.py", "*test*.py")


def choose_runner(change: Change, root: str, hints: Hints) -> GuestRunner:
    read = _reader(change, root)
    recipes = _declared(_shell(change, root, hints), hints.test_command)
    usable = [one for one in recipes if hints.test_command or not _is_stale(change, root, one)]
    declared = list(map(_as_one, usable))
    commands = [*declared, *([] if hints.test_command else _by_looks(change, root, declared))]
    if not hints.test_command and any(map(_ONLY_PYTEST.match, hints.runner_args)):
        commands = [*(one for one in commands if one.program == PYTEST), Command()]
    needs = [_need(command, read) for command in commands]
    if hints.remote:
        python = remote_interpreter(hints.python)
    else:
        python = find_interpreter(change.checkout, root, hints.python, needs)
    command = next(one for one, need in zip(commands, needs, strict=True) if python.has(need))
    notes = []
    earlier = _declared(_shell(change, root, Hints(), on_base=True), None)
    if not hints.test_command and earlier and earlier != recipes:
        text = f"The change edits the test command, which was `{earlier[0][0].typed}`."
        notes.append(Note(topic="settings", text=text))
    if command in declared and command.program != PYTEST:
        for other in usable[declared.index(command)][1:]:
            text = f"The project also runs `{other.typed}`. To review by it, give --test-command."
            notes += [Note(topic="scope", text=text)] * (other.typed != command.typed)
    kind = PytestRunner if command.program == PYTEST else UnittestRunner
    syntax = PythonSyntax(change, python)
    return kind(change, root, python, syntax, command, hints, notes)


def _reader(change: Change, root: str, *, on_base: bool = False) -> Read:
    def read(path: str) -> str:
        data = (change.read_base if on_base else change.read)(join(root, path))
        return decode(data) if data else ""

    return read


def _shell(change: Change, root: str, hints: Hints, *, on_base: bool = False) -> Shell:
    def has_folder(folder: str) -> bool:
        return any(is_under(path, join(root, folder)) for path in change.paths)

    return Shell(
        _reader(change, root, on_base=on_base), has_folder, trusting=bool(hints.test_command)
    )


def _declared(shell: Shell, given: str | None) -> list[list[Command]]:
    """The calls that each of the project's ways to run its tests would make."""
    if given:
        if found := shell.commands(given, "--test-command"):
            return [found]
        raise BadInput(
            f"--test-command `{given}` leads to no Python program of the project. Give the one "
            "that runs the tests, such as `python -m pytest`, `python -m unittest` or "
            "`python manage.py test`."
        )
    return [found for line in _USUAL if (found := shell.commands(line))]


def _is_stale(change: Change, root: str, calls: list[Command]) -> bool:
    """It names a test file that has moved, so what is left of it would be only a part."""
    return any(
        _TEST_FILE.fullmatch(word) and not change.has_file(join(root, call.folder), word)
        for call in calls
        if call.program == PYTEST and not any(map(_ONLY_PYTEST.match, call.arguments))
        for word in call.arguments
    )


def _as_one(calls: list[Command]) -> Command:
    """Where pytest is one of several calls, it finds all their tests by itself."""
    first = next((call for call in calls if call.program == PYTEST), calls[0])
    parts = {(call.program, call.folder, call.arguments) for call in calls}
    is_whole = len(parts) == 1 or first.program != PYTEST
    return first if is_whole else replace(first, arguments=(), folder="")


def _by_looks(change: Change, root: str, declared: list[Command]) -> Iterator[Command]:
    tests = _test_files(change, root)
    needs_pytest = any(_NEEDS_PYTEST.search(source) for source in tests.values())
    is_set_up = layout.has_pytest_settings(change, root) or change.has_file(root, "conftest.py")
    shell = _shell(change, root, Hints())
    modules = [name for name in _PROGRAMS if name in tests]
    if modules and needs_pytest and not layout.collected_files(change, root):
        yield Command(PYTEST, tuple(modules))
    programs = [
        command
        for name in _PROGRAMS
        for command in shell.commands(f"{name} test" if "manage" in name else name)
    ]
    if not programs and (module := _django_settings(change, root)):
        programs = [Command(DJANGO, ("test", f"--settings={module}"))]
    if programs and not is_set_up and not needs_pytest:
        yield programs[0]
    has_cases = tests and not needs_pytest
    if declared or layout.collected_files(change, root) or not has_cases:
        yield Command()
    yield from programs[:1]
    if has_cases and not programs:
        yield _discovery(change, root, list(tests))


def _test_files(change: Change, root: str) -> dict[str, bytes]:
    sources = {
        relative(path, root): change.read(path) or b""
        for path in change.paths
        if is_under(path, root) and fnmatch(path.rpartition("/")[2], _PATTERNS[-1])
    }
    return {
        path: source
        for path, source in sources.items()
        if roles.role(path, source) == "test"
        and (_NEEDS_PYTEST.search(source) or _HOLDS_CASES.search(source))
    }


def _django_settings(change: Change, root: str) -> str:
    for path in sorted(change.paths, key=len):
        inner = relative(path, root)
        if _SETTINGS.fullmatch(inner) and b"INSTALLED_APPS" in (change.read(path) or b""):
            return inner.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return ""


def _discovery(change: Change, root: str, tests: list[str]) -> Command:
    """unittest looks only for one pattern, and enters only packages."""

    def start_of(path: str) -> str:
        folders = outwards(parent(path))
        return next((f for f in folders if not change.has_file(join(root, f), "__init__.py")), "")

    names = [path.rpartition("/")[2] for path in tests]
    pattern = next(one for one in _PATTERNS if all(fnmatch(name, one) for name in names))
    [(start, _)] = Counter(map(start_of, tests)).most_common(1)
    options = [*(["-s", start] if start else []), *(["-p", pattern] * (pattern != _PATTERNS[0]))]
    return Command(UNITTEST, ("discover", *options) if options else ())


def _need(command: Command, read: Read) -> str:
    """The package without which an interpreter can't be the project's."""
    if command.program == PYTEST:
        return "pytest"
    script = read(join(command.folder, command.program[0]))
    return "django" if command.program == DJANGO or "from django" in script else ""
