"""Reads how a package's test script calls its runner. The script itself is never run."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from fencewalk.languages.javascript.packages import Package

RUNNERS = ("vitest", "jest")
_RUNNER = re.compile(r"(?:.*/)?(vitest|jest)(?:\.[cm]?js)?")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$\{[^}]*\}|\$[\w@*]+")
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SCRIPT_LISTS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_WRAPPERS = ("npx", "pnpx", "env", "export", "cross-env", "c8", "nyc", "dotenv", *_MANAGERS)
# With these, a package manager runs other packages' scripts.
_ELSEWHERE = re.compile(r"-r|-w|-ws|-F|-C|--(recursive|workspaces?|filter|prefix|dir)(=.*)?")
# These may bring jest along, which is of no use without their configuration.
_OTHER_RUNNERS = re.compile(
    r"\b(mocha|ava|tap|(react-scripts|craco|ng|tsdx) test|vue-cli-service)\b"
)
_SCRIPT_NAMES = ("test", "test:unit", "test:run", "test:ci", "unit")


@dataclass(frozen=True)
class Command:
    """One call of a runner."""

    folder: str
    runner: str
    arguments: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    node_flags: tuple[str, ...] = ()


def scripted_commands(package: Package) -> list[Command]:
    for name in _SCRIPT_NAMES:
        if found := list(dict.fromkeys(_in_script(package, name, ()))):
            return found
    return []


def commands_of(package: Package) -> list[Command]:
    """Where no script names a runner, one that the package depends on runs with its defaults."""
    if found := scripted_commands(package):
        return found
    script = package.scripts.get("test", "")
    if (package.is_workspace_root and script) or _OTHER_RUNNERS.search(script):
        return []
    return [Command(package.folder, name) for name in RUNNERS if name in package.dependencies][:1]


def _in_script(package: Package, name: str, within: Sequence[str]) -> Iterator[Command]:
    if name in within or name not in package.scripts:
        return
    exported: tuple[tuple[str, str], ...] = ()
    for words in _simple_commands(package.scripts[name]):
        env, called = _split_prefix(words)
        if words[0] == "export":
            exported += env
        for command in _called(package, words, called, (*within, name)):
            yield replace(command, env=(*exported, *env, *command.env))


def _called(
    package: Package, words: list[str], called: list[str], within: Sequence[str]
) -> Iterator[Command]:
    if not called:
        return
    program, *arguments = called
    managed = any(word in _MANAGERS for word in words[: -len(called)])
    if managed and any(_ELSEWHERE.fullmatch(word) for word in words[: -len(called)]):
        return
    if program in _SCRIPT_LISTS:
        for name in package.scripts:
            if any(fnmatchcase(name, pattern) for pattern in arguments):
                yield from _in_script(package, name, within)
    elif managed and program in package.scripts and "exec" not in words:
        extra = tuple(word for word in arguments if word != "--")
        if not any(_ELSEWHERE.fullmatch(word) for word in extra):
            for command in _in_script(package, program, within):
                yield replace(command, arguments=command.arguments + extra)
    elif program == "node":
        at = next((at for at, word in enumerate(arguments) if _RUNNER.fullmatch(word)), None)
        if at is not None:
            yield from _runner_call(package, arguments[at:], tuple(arguments[:at]))
    else:
        yield from _runner_call(package, called, ())


def _runner_call(package: Package, words: list[str], flags: tuple[str, ...]) -> Iterator[Command]:
    if not (match := _RUNNER.fullmatch(words[0])):
        return
    arguments = words[1:]
    if match[1] == "vitest" and arguments[:1] in (["bench"], ["typecheck"], ["list"]):
        return
    if match[1] == "vitest" and arguments[:1] in (["run"], ["watch"], ["dev"]):
        arguments = arguments[1:]
    yield Command(package.folder, match[1], tuple(arguments), node_flags=flags)


def _split_prefix(words: list[str]) -> tuple[tuple[tuple[str, str], ...], list[str]]:
    """The variables that a command sets, and the command without them and its wrappers."""
    env: list[tuple[str, str]] = []
    for at, word in enumerate(words):
        if match := _ASSIGNMENT.fullmatch(word):
            env.append((match[1], match[2].strip()))
        elif at and (word.startswith("-") or word in ("run", "run-script", "exec")):
            continue
        elif posixpath.basename(word) not in _WRAPPERS:
            return tuple(env), words[at:]
    return tuple(env), []


def _simple_commands(script: str) -> list[list[str]]:
    """Variables expand to nothing, as the sandbox sets none."""
    lexer = shlex.shlex(script.replace("\0", ""), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        return []
    commands: list[list[str]] = [[]]
    for token in tokens:
        if token and not token.strip("();<>|&"):
            if token[0] == ">" and commands[-1][-1:] == ["2"]:
                commands[-1].pop()
            commands.append([])
        elif word := _VARIABLE.sub("", token):
            commands[-1].append(word)
    return [words for words in commands if words]
