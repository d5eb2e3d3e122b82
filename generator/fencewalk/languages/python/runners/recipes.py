"""Reads what a Makefile, tox, nox, hatch and the like would run, as lines for a shell.

None of those tools is started. A value that only the tool could work out becomes `UNKNOWN`.
"""

import ast
import configparser
import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from fencewalk.languages.python.source import dotted_name, parse

UNKNOWN = "\ufffd"
# The folder in which the tool was started, wherever its lines go next.
HERE = "\ue000"
# The text of a file, by its path from the project's folder. Empty if there is none.
Read = Callable[[str], str]
_DEPTH = 8
_MAX_EXPANDED = 100_000
_ASSIGNMENT = re.compile(r"(export +)?(\w+) *([:?+!]?:?)= *(.*)")
_MAKE_VARIABLE = re.compile(r"\$\$|\$\(([^()]*)\)|\$\{([^{}]*)\}")
_BRACES = re.compile(r"\{([^{}]*)\}")
_TOX_FACTOR = re.compile(r"[\w{},.!-]+: +")
_TOX_VALUES = {
    **dict.fromkeys(["toxinidir", "tox_root", "root"], HERE),
    **dict.fromkeys(["envpython", "env_python"], "python"),
    **dict.fromkeys(["envbindir", "env_bin_dir"], "bin"),
    "/": "/",
    ":": ":",
}


@dataclass(frozen=True)
class Recipe:
    origin: str
    lines: list[str]
    env: Mapping[str, str] = field(default_factory=dict)
    folder: str = "."


def make(read: Read, target: str) -> Recipe:
    name = next((name for name in ("GNUmakefile", "Makefile", "makefile") if read(name)), "")
    variables = {"CURDIR": HERE, "PWD": HERE, "shell pwd": HERE, "MAKE": "make"}
    exported: list[str] = []
    rules: dict[str, list[str]] = {}
    current: list[str] = []
    # A variable may be set for one target alone.
    own = re.compile(rf"^{re.escape(target)} *: +(?=.*=)")
    for line in read(name).replace("\\\n", " ").split("\n"):
        if line.startswith("\t"):
            for one in current:
                rules[one].append(line.lstrip("\t @-+"))
        elif found := _ASSIGNMENT.fullmatch(own.sub("", line.partition(" #")[0].strip())):
            export, key, kind, value = found.groups()
            earlier = f"{variables.get(key, '')} " if kind == "+" else ""
            value = UNKNOWN if kind == "!" else earlier + value
            variables[key] = variables.get(key, value) if kind == "?" else value
            exported += [key] * bool(export)
        elif line.startswith("export "):
            exported += line.split()[1:]
        elif rule := re.match(r"([\w./ -]+):([^=#]*)(#|$)", line):
            current = rule[1].split()
            for one in current:
                rules.setdefault(one, []).extend(f"make {need}" for need in rule[2].split())
        elif ":" in line.partition("#")[0]:
            current = []

    def value_of(found: re.Match[str]) -> str:
        key = found[1] or found[2]
        if key is None:
            return "\0"
        if program := re.match(r"shell (?:which|command -v) (\S+)", key):
            return program[1]
        return variables.get(key, UNKNOWN if " " in key else "")

    def expand(text: str) -> str:
        return _expand(_MAKE_VARIABLE, value_of, text).replace("\0", "$")

    env = {key: expand(variables[key]) for key in exported if key in variables}
    return Recipe(name, [f"( {expand(line)} )" for line in rules.get(target, [])], env)


def tox(read: Read) -> Recipe:
    tables = {
        "tox.toml": _at(_toml(read("tox.toml")), "env_run_base"),
        "pyproject.toml": _at(_toml(read("pyproject.toml")), "tool", "tox", "env_run_base"),
    }
    legacy = _at(_toml(read("pyproject.toml")), "tool", "tox").get("legacy_tox_ini", "")
    texts = {"tox.ini": read("tox.ini"), "setup.cfg": read("setup.cfg"), "pyproject.toml": legacy}
    for origin, text in texts.items():
        if "testenv" in (sections := _ini(str(text))):
            return _tox_ini(origin, sections)
    origin, table = next(((name, one) for name, one in tables.items() if one), ("", {}))
    lines = [shlex.join(_tox_words(words)) for words in _list(table.get("commands"))]
    env = {key: value for key, value in _at(table, "set_env").items() if isinstance(value, str)}
    return _substituted(Recipe(origin, lines, env, str(table.get("change_dir", "."))), {})


def _tox_ini(origin: str, sections: Mapping[str, Mapping[str, str]]) -> Recipe:
    own = sections["testenv"]

    def lines(*keys: str) -> list[str]:
        text = "\n".join(own.get(key, "") for key in keys).replace("\\\n", " ")
        text = re.sub(r"\{\[([^]]+)\](\w+)\}", lambda m: _at(sections, m[1]).get(m[2], ""), text)
        return [line.strip() for line in text.split("\n") if line.strip()]

    # A line for some environments only is the best guess where no line is for all.
    commands = lines("commands")
    if any("test" in line and not _TOX_FACTOR.match(line) for line in commands):
        commands = [line for line in commands if not _TOX_FACTOR.match(line)]
    commands = [
        re.sub(rf"^({_TOX_FACTOR.pattern})?[-!] *|^{_TOX_FACTOR.pattern}", "", line)
        for line in commands
    ]
    pairs = [re.fullmatch(r"(\w+) *= *(.*)", line) for line in lines("setenv", "set_env")]
    env = {pair[1]: pair[2] for pair in pairs if pair}
    folder = next(iter(lines("changedir", "change_dir")), ".")
    return _substituted(
        Recipe(origin, [line.replace(" []", "") for line in commands], env, folder), env
    )


def _tox_words(words: object) -> Iterator[str]:
    for word in _list(words):
        if isinstance(word, dict):
            yield from _tox_words(word.get("default") if word.get("replace") == "posargs" else None)
        else:
            yield str(word)


def hatch(read: Read, script: str) -> Recipe:
    """`script` may start with an environment, as in `test:run`."""
    place, _, name = script.rpartition(":")
    own = _at(_toml(read("hatch.toml")), "envs")
    environments = own or _at(_toml(read("pyproject.toml")), "tool", "hatch", "envs")
    for one in [place] if place else ["default", "test", "tests", "hatch-test"]:
        scripts = _at(environments, one, "scripts")
        usual = "run" if name == "test" and one != "default" else name
        if found := scripts.get(name) or scripts.get(usual):
            lines = [str(line) for line in _list(found) or [found]]
            lines = [
                f"hatch run {one}:{line}" if line.partition(" ")[0] in {*scripts} - {name} else line
                for line in lines
            ]
            env = {**_at(environments, "default", "env-vars"), **_at(environments, one, "env-vars")}
            return _substituted(Recipe("hatch.toml" if own else "pyproject.toml", lines, env), {})
    return Recipe("", [])


def task(read: Read, name: str) -> Recipe:
    """A task of PDM, Poe or taskipy."""
    tool = _at(_toml(read("pyproject.toml")), "tool")
    tables = [_at(tool, "pdm", "scripts"), _at(tool, "poe", "tasks"), _at(tool, "taskipy", "tasks")]
    found = next((table[name] for table in tables if name in table), "")
    table = found if isinstance(found, dict) else {"cmd": found}
    line = table.get("cmd") or table.get("shell") or ""
    line = line if isinstance(line, str) else shlex.join(map(str, _list(line)))
    return _substituted(Recipe("pyproject.toml", line.split("\n"), _at(table, "env")), {})


def npm(read: Read, script: str) -> Recipe:
    try:
        line = _at(json.loads(read("package.json")), "scripts").get(script, "")
    except (ValueError, RecursionError):
        line = ""
    return Recipe("package.json", [str(line)])


def nox(read: Read, session: str = "") -> Recipe:
    names = [session] if session else ["test", "tests", "unit", "unittest", "pytest"]
    functions = {
        getattr(node, "name", ""): node for node in parse(read("noxfile.py").encode()).body
    }
    function = next((functions[name] for name in names if name in functions), ast.Pass())
    lines = []
    for node in ast.walk(function):
        if isinstance(node, ast.Call) and dotted_name(node.func) == "session.run":
            given = [one.value for one in node.keywords if one.arg == "env"]
            env = [
                f"{_constant(key)}={shlex.quote(_constant(value))}"
                for table in given
                if isinstance(table, ast.Dict)
                for key, value in zip(table.keys, table.values, strict=True)
                if _constant(key).isidentifier()
            ]
            lines.append(" ".join([*env, shlex.join(map(_constant, node.args))]))
    env_items = {
        _constant(target.slice): _constant(node.value)
        for node in ast.walk(function)
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Subscript) and dotted_name(target.value) == "session.env"
    }
    return Recipe("noxfile.py", lines, env_items)


def _constant(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else UNKNOWN


def _substituted(recipe: Recipe, variables: Mapping[str, str]) -> Recipe:
    """Fills in the braces that tox, hatch and PDM share."""

    def value_of(found: re.Match[str]) -> str:
        kind, _, rest = found[1].partition(":")
        if kind in ("posargs", "args", "tty"):
            return "" if kind == "tty" else rest
        if kind == "env":
            name, has_default, default = rest.partition(":")
            is_set = name in variables and found[0] not in variables[name]
            return variables[name] if is_set else default if has_default else UNKNOWN
        return _TOX_VALUES.get(found[1]) or _TOX_VALUES.get(kind, UNKNOWN)

    def expand(text: object) -> str:
        return _expand(_BRACES, value_of, str(text))

    env = {key: expand(value) for key, value in recipe.env.items()}
    return Recipe(recipe.origin, list(map(expand, recipe.lines)), env, expand(recipe.folder))


def _expand(pattern: re.Pattern[str], value_of: Callable[[re.Match[str]], str], text: str) -> str:
    """From the inside out. A value that refers to itself has no end."""
    for _ in range(_DEPTH):
        sizes = (len(value_of(found)) for found in pattern.finditer(text))
        if sum(sizes) > _MAX_EXPANDED:
            break
        text = pattern.sub(value_of, text)
    return pattern.sub(UNKNOWN, text)


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def _ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def _at(table: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
