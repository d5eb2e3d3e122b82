"""Follows a shell line, through wrappers and task runners, to the program that runs tests."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fencewalk.languages.python.runners import recipes
from fencewalk.languages.python.runners.recipes import HERE, UNKNOWN, Read, Recipe
from fencewalk.paths import join, relative

PYTEST = ("-m", "pytest")
UNITTEST = ("-m", "unittest")
DJANGO = ("-m", "django")
_MAX_STEPS = 200
# The project's folder, until the command's own is known.
_ROOT = "\ue001"
_TEST_PROGRAM = re.compile(
    r"(.*[./])?(pytest|nose2|(run_?)?(all_?)?(unit)?tests?(_?runner|_?suite|_\w+)?|\w+_tests"
    r"|tests?[./](run|runner|__main__))"
)
_PYTHON = re.compile(r"(python|pypy)[\d.]*|py")
_PROGRAMS = {"pytest": PYTEST, "py.test": PYTEST, "django-admin": DJANGO, "django-admin.py": DJANGO}
_TOOLS = ("coverage", "make", "tox", "nox", "hatch", "poe", "task", "npm", "sh", "bash")
_WRAPPERS = ("uv", "uvx", "poetry", "pipenv", "pdm", "pixi", "env", "time", "xvfb-run", "exec")
# Options of Python, coverage and the wrappers whose value is the next word.
_TAKE_A_VALUE = re.compile(
    r"-[WX]|--(source|omit|include|rcfile|data-file|context|concurrency|with|group|extra|package)"
)
_KEPT_FLAG = re.compile(r"-([WX].+|b+|O+)")
# The sandbox has its own, or they would spoil a measurement.
_OUR_VARIABLES = re.compile(
    r"HOME|PATH|TMPDIR|COVERAGE_\w+|PYTHON(HASHSEED|DONTWRITEBYTECODE|PYCACHEPREFIX|HOME|SAFEPATH)"
)
_WHICH = re.compile(r"(?:`|\$\()(?:which|command -v) ([\w.-]+)[`)]")
_SHELL_VALUE = re.compile(r"\$\([^()]*\)|`[^`]*`|\$\{(\w+|@)(?::?-([^{}]*))?\}|\$(\w+|[@*])")


@dataclass(frozen=True)
class Command:
    """One call of Python that runs tests."""

    # `-m` and a module, or a script.
    program: tuple[str, ...] = PYTEST
    arguments: tuple[str, ...] = ()
    # From the project's folder.
    folder: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    # For the interpreter.
    flags: tuple[str, ...] = ()
    # Where it was found.
    origin: str = ""

    @property
    def typed(self) -> str:
        """As a person would type it in the project's folder."""
        variables = [f"{name}={shlex.quote(value)}" for name, value in self.env.items()]
        words = shlex.join(["python", *self.flags, *self.program, *self.arguments])
        way = [f"cd {shlex.quote(self.folder)} &&"] if self.folder else []
        return " ".join([*way, *variables, words])


class Shell:
    """With `trusting`, any script or module counts as a test program, whatever its name."""

    def __init__(
        self, read: Read, has_folder: Callable[[str], bool], *, trusting: bool = False
    ) -> None:
        self._read = read
        self._has_folder = has_folder
        self._trusting = trusting
        self._steps = 0

    def commands(self, line: str, origin: str = "") -> list[Command]:
        self._steps = 0
        return list(self._follow(Recipe(origin, [line]), Command(origin=origin)))

    def _follow(self, recipe: Recipe, place: Command) -> Iterator[Command]:
        """`place` holds the folder and the variables so far."""
        self._steps += 1
        here = f"{_ROOT}/{place.folder}"
        env = {name: value.replace(HERE, here) for name, value in recipe.env.items()}
        place = self._enter(_assign(place, env), recipe.folder.replace(HERE, here))
        place = replace(place, origin=place.origin or recipe.origin)
        outer: list[Command] = []
        for line in recipe.lines if self._steps < _MAX_STEPS else ():
            for words in _simple_commands(line.replace(HERE, here), place):
                if words == ["("]:
                    outer.append(place)
                elif words == [")"]:
                    place = outer.pop() if outer else place
                elif words[0] == "cd":
                    place = self._enter(place, "".join(words[1:2]))
                elif words[0] == "export" or all(map(_is_assignment, words)):
                    place = _assign(place, _assignments(words))
                else:
                    yield from self._call(words, place)

    def _enter(self, place: Command, folder: str) -> Command:
        """A folder that the project lacks is one that the tool makes, to hide the sources."""
        inner = join(place.folder, _from(place.folder, folder) or ".")
        is_inside = not inner.startswith(("/", "..")) and self._has_folder(inner)
        return replace(place, folder=inner) if is_inside else place

    def _call(self, words: list[str], place: Command) -> Iterator[Command]:
        start = next((n for n, word in enumerate(words) if not _is_assignment(word)), 0)
        if _name(words[start]) in _WRAPPERS and not {"install", "add", "pip"} & set(words):
            if words[start:][:2] == ["pdm", "run"] and words[start + 2 :] == ["test"]:
                words = [*words[:start], "task", "test"]
            known = (n for n in range(start, len(words)) if _is_program(words, n))
            start = next(known, start)
        place = _assign(place, _assignments(words[:start]))
        words = [_from(place.folder, word) for word in words]
        first, *rest = words[start:]
        name = _name(first)
        if _PYTHON.fullmatch(name) or (name == "coverage" and rest[:1] == ["run"]):
            yield from self._python(rest[1:] if name == "coverage" else rest, place, name)
        elif name in _PROGRAMS:
            yield from self._program(_PROGRAMS[name], rest, place)
        elif first.endswith(".py"):
            yield from self._program((posixpath.normpath(first),), rest, place)
        else:
            yield from self._follow(self._recipe(name, words[start:], place.folder), place)

    def _python(self, words: list[str], place: Command, name: str) -> Iterator[Command]:
        flags = []
        while words and words[0].startswith("-") and not words[0].startswith(("-m", "-c")):
            size = 2 if _TAKE_A_VALUE.fullmatch(words[0]) else 1
            flags.append("".join(words[:size]))
            words = words[size:]
        kept = [flag for flag in flags if name != "coverage" and _KEPT_FLAG.fullmatch(flag)]
        place = replace(place, flags=(*place.flags, *kept))
        if words and words[0].startswith("-m"):
            module, *rest = words[1:] or [""] if words[0] == "-m" else [words[0][2:], *words[1:]]
            if module in _TOOLS:
                yield from self._call([module, *rest], place)
            else:
                yield from self._program(("-m", module), rest, place)
        elif words and words[0] != "-c":
            program = _PROGRAMS.get(_name(words[0]), (posixpath.normpath(words[0]),))
            yield from self._program(program, words[1:], place)

    def _program(
        self, program: tuple[str, ...], arguments: Sequence[str], place: Command
    ) -> Iterator[Command]:
        script = self._read(join(place.folder, program[0])) if len(program) == 1 else ""
        if program == DJANGO or _name(program[0]) == "manage.py":
            runs_tests = "test" in arguments and (program == DJANGO or "django" in script)
        else:
            is_named = _TEST_PROGRAM.fullmatch(program[-1].removesuffix(".py"))
            runs_tests = self._trusting or bool(is_named and "subprocess" not in script)
        env = {name: _from(place.folder, value) for name, value in place.env.items()}
        place = replace(place, env=env)
        if re.search(r"pytest\.(console_)?main\(", script):
            yield place
        elif runs_tests and (script or program[0] == "-m"):
            yield replace(place, program=program, arguments=_known(arguments))

    def _recipe(self, name: str, words: Sequence[str], folder: str) -> Recipe:
        def read(path: str) -> str:
            return self._read(join(folder, path))

        given = [word for word in words[1:] if not word.startswith("-") and word != "run"]
        given = [word for word in given if not _is_assignment(word)]
        target = given[0] if given else ""
        tools = {
            "make": lambda: recipes.make(read, target),
            "tox": lambda: recipes.tox(read),
            "nox": lambda: recipes.nox(read, target),
            "hatch": lambda: recipes.hatch(read, target),
            "poe": lambda: recipes.task(read, target),
            "task": lambda: recipes.task(read, target),
            "npm": lambda: recipes.npm(read, target),
        }
        if name in tools:
            return tools[name]()
        path = target if name in ("sh", "bash") else words[0]
        text = read(path)
        is_shell = path != words[0] or re.match(r"#!.*\b(ba)?sh\b", text)
        return Recipe(path, text.replace("\\\n", " ").split("\n") if is_shell else [])


def _simple_commands(line: str, place: Command) -> Iterator[list[str]]:
    """The words of each, without redirections. A bracket comes as a command of its own."""

    def value_of(found: re.Match[str]) -> str:
        name = found[1] or found[3] or found[0].strip("$()`").upper()
        known = {"PWD": f"{_ROOT}/{place.folder}", "@": found[2] or "", "*": "", **place.env}
        return known.get(name, UNKNOWN if found[2] is None else found[2])

    lexer = shlex.shlex(
        _SHELL_VALUE.sub(value_of, _WHICH.sub(r"\1", line)), posix=True, punctuation_chars=True
    )
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        return
    words: list[str] = []
    is_redirected = False
    for token in [*tokens, ";"]:
        if token and not token.strip("();&|"):
            yield from filter(None, [words, *([mark] for mark in token if mark in "()")])
            words, is_redirected = [], False
        elif token and not token.strip("<>&"):
            words, is_redirected = words[: -1 if words[-1:] in (["1"], ["2"]) else None], True
        elif token and not is_redirected:
            words.append(token)


def _known(arguments: Sequence[str]) -> tuple[str, ...]:
    """Without the words that can't be worked out, or a value's option."""
    pairs = zip(arguments, [*arguments[1:], ""], strict=False)
    return tuple(
        word
        for word, following in pairs
        if UNKNOWN not in word
        and not (word.startswith("-") and "=" not in word and following.startswith(UNKNOWN))
    )


def _is_program(words: Sequence[str], index: int) -> bool:
    name = _name(words[index])
    is_known = name in (*_PROGRAMS, *_TOOLS) or _PYTHON.fullmatch(name) or name.endswith(".py")
    return bool(is_known) and not (index and _TAKE_A_VALUE.fullmatch(words[index - 1]))


def _name(word: str) -> str:
    return word.rpartition("/")[2]


def _is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].isidentifier()


def _assignments(words: Sequence[str]) -> dict[str, str]:
    return dict(word.split("=", 1) for word in words if _is_assignment(word))


def _assign(place: Command, variables: Mapping[str, str]) -> Command:
    plain = {}
    for name, value in variables.items():
        if name == "PYTHONPATH":
            value = ":".join(part for part in value.split(":") if part and UNKNOWN not in part)
        is_plain = UNKNOWN not in value and "\0" not in value and name.isidentifier()
        if is_plain and not _OUR_VARIABLES.fullmatch(name):
            plain[name] = value
    return replace(place, env={**place.env, **plain})


def _from(folder: str, text: str) -> str:
    """Spells each path that starts at the project's folder as it is seen from `folder`."""
    return re.sub(f"{_ROOT}/*([^:]*)", lambda path: relative(join("", path[1]), folder), text)
