"""Reads how a package's test script calls its runner. The script itself is never run."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from fencewalk.languages.javascript.packages import Package
from fencewalk.paths import join, relative

RUNNERS = ("vitest", "jest")
_RUNNER = re.compile(r"(?:.*(?:node_modules|\.bin)/(?:.*/)?)?(vitest|jest)(?:\.[cm]?js)?")
_RUNS_NO_TESTS = re.compile(r"--(clearCache|showConfig|listTests|version|help)")
_TAKES_NO_VALUE = re.compile(r"--(coverage|globals|silent|run|ui|no-[\w.-]+|[\w.-]+=.*)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SCRIPT_LISTS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
# Their arguments are whole scripts.
_SHELLS = ("sh", "bash", "concurrently")
_ENV_LOADERS = ("dotenv", "dotenvx", "env-cmd")
_LAUNCHERS = ("npx", "pnpx", "bunx", "env")
_WRAPPERS = ("cross-env", "c8", "nyc", "time", "timeout", "exec", *_LAUNCHERS, *_ENV_LOADERS)
_FOLLOWED = ("node", *_MANAGERS, *_SCRIPT_LISTS, *_SHELLS, *_WRAPPERS)
_IDLE = ("echo", "true", "exit", "set", "tee")
# With these, a package manager runs other packages' scripts.
_ELSEWHERE = re.compile(r"-r|-w|-ws|-F|-C|--(recursive|workspaces?|filter|prefix|dir|cwd)(=.*)?")
# These may bring jest along, which is of no use without their configuration.
_OTHER_RUNNERS = re.compile(
    r"\b(mocha|ava|tap|(react-scripts|craco|ng|tsdx) test|vue-cli-service)\b| --test\b"
)
_SCRIPT_NAMES = ("test", "test:unit", "test:run", "test:ci", "unit")
_PIECE = re.compile(
    r"""'[^']*' | "(?:\\.|[^"\\])*" | \\. | \$\([^)]*\) | `[^`]*` | \$\{[^}]*\}
      | \$(?!\() [\w@*]* | [^\s'"\\;&|()<>`$]+""",
    re.VERBOSE | re.DOTALL,
)
_WORD = f"(?:{_PIECE.pattern})++"
_TOKEN = re.compile(
    rf"""[^\S\n]+ | \\\n | \#[^\n]* | \d*[<>]+&?[ ]*{_WORD}
       | (?P<mark>[;&|()\n]) | (?P<word>{_WORD}) | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_EXPANSION = re.compile(
    r"""\\(?P<escaped>["\\$`]) | \$\((?:which|yarn\ bin)\ (?P<program>\w+)\)
      | \$(?P<name>[\w@*]+) | \$\{(?P<braced>[\w@*]+)(?::?[-=](?P<default>[^$`'"}]*))?\}
      | \$[({] | `""",
    re.VERBOSE,
)
# npm sets these, to values that are not known here.
_SET_BY_NPM = re.compile(r"npm_(?!config_)\w+|INIT_CWD")
_NOT_GLOB = re.compile(r"[^\w*?\[\]!./-]+")


@dataclass(frozen=True)
class Command:
    """One call of a runner. Its arguments and flags are quoted for a shell, all but their globs."""

    folder: str
    runner: str
    arguments: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    node_flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Place:
    """Where a script has got to."""

    package: Package
    # None after a `cd` that can't be followed.
    folder: str | None
    env: tuple[tuple[str, str], ...] = ()
    within: tuple[str, ...] = ()


# A call that fencewalk makes, or the text of a command that it leaves out.
_Steps = Iterator[Command | str]


def scripted_commands(package: Package) -> list[Command]:
    for name in _SCRIPT_NAMES:
        steps = _in_script(_Place(package, package.folder), name)
        if found := [step for step in dict.fromkeys(steps) if isinstance(step, Command)]:
            return found
    return []


def commands_of(package: Package) -> list[Command]:
    """Where no script names a runner, one that the package depends on runs with its defaults."""
    if found := scripted_commands(package):
        return found
    if package.is_workspace_root and package.scripts.get("test"):
        return []
    if hides_a_runner(package) or any(map(_OTHER_RUNNERS.search, left_out(package))):
        return []
    return [Command(package.folder, name) for name in RUNNERS if name in package.dependencies][:1]


def hides_a_runner(package: Package) -> bool:
    """The bare runner would then have another folder or other settings than the script gives it."""
    return any(re.search(r"^cd |\b(vitest|jest)\b", step) for step in left_out(package))


def left_out(package: Package) -> list[str]:
    """What the test script runs and fencewalk does not."""
    steps: list[Command | str] = []
    for name in _SCRIPT_NAMES:
        own = list(_in_script(_Place(package, package.folder), name))
        is_chosen = any(isinstance(step, Command) for step in own)
        steps += own if is_chosen or name == "test" else []
        if is_chosen:
            break
    return [step for step in dict.fromkeys(steps) if isinstance(step, str)]


def _in_script(place: _Place, name: str, extra: str = "") -> _Steps:
    scripts = place.package.scripts
    if name in scripts and name not in place.within:
        place = replace(place, within=(*place.within, name))
        yield from _in_script(place, f"pre{name}")
        yield from _in_text(place, f"{scripts[name].strip()} {extra}")
        yield from _in_script(place, f"post{name}")


def _in_text(place: _Place, script: str) -> _Steps:
    try:
        commands = commands_in(script)
    except Unreadable:
        yield script.strip()
        return
    outer = []
    for written in commands:
        if written == ["("]:
            outer.append(place)
        elif written == [")"]:
            place = outer.pop() if outer else place
        elif written[0] in ("cd", "pushd", "popd"):
            place = replace(place, folder=_destination(place, written))
        elif written[0] not in _IDLE:
            try:
                words = [word for one in written if (word := expand(one, dict(place.env)))]
                if words[:1] == ["export"]:
                    place = _assign(place, words[1:])
                else:
                    yield from _called(place, words)
            except Unreadable:
                yield _way_to(place) + " ".join(written)


def _destination(place: _Place, written: list[str]) -> str | None:
    if place.folder is None or len(written) != 2 or re.search(r"[$`*?\[~]", written[1]):
        return None
    folder = join(place.folder, unquote(expand(written[1], {})))
    return None if written[1] == "-" or re.match(r"/|\.\.(/|$)", folder) else folder


def _way_to(place: _Place) -> str:
    if place.folder == place.package.folder:
        return ""
    return f"cd {'…' if place.folder is None else relative(place.folder, place.package.folder)} && "


def _assign(place: _Place, words: list[str]) -> _Place:
    matches = filter(None, (_ASSIGNMENT.fullmatch(unquote(word)) for word in words))
    return replace(place, env=(*place.env, *((match[1], match[2].strip()) for match in matches)))


def _called(place: _Place, words: list[str]) -> _Steps:
    """Raises `Unreadable` unless the command leads to a runner or to another script."""
    while words and _ASSIGNMENT.fullmatch(unquote(words[0])):
        place, words = _assign(place, words[:1]), words[1:]
    if not words:
        return
    program, arguments = posixpath.basename(words[0]), words[1:]
    if program in _WRAPPERS:
        yield from _wrapped(place, program, arguments)
    elif program in _MANAGERS:
        yield from _managed(place, program, arguments)
    elif program in _SCRIPT_LISTS:
        for argument in arguments:
            yield from _matching(place, unquote(argument))
    elif program in _SHELLS:
        yield from _nested(place, program, [unquote(argument) for argument in arguments])
    elif program == "node":
        at = next((at for at, word in enumerate(arguments) if _RUNNER.fullmatch(word)), 0)
        yield _runner_call(place, arguments[at:], tuple(arguments[:at]))
    else:
        yield _runner_call(place, words, ())


def _wrapped(place: _Place, wrapper: str, arguments: list[str]) -> _Steps:
    """A wrapper's options may take values, so its command starts at the first known program."""
    known = [_RUNNER.fullmatch(word) or posixpath.basename(word) in _FOLLOWED for word in arguments]
    at = next((at for at, is_known in enumerate(known) if is_known), None)
    if at is None or (wrapper in _LAUNCHERS and any(map(_ELSEWHERE.fullmatch, arguments[:at]))):
        raise Unreadable
    steps = list(_called(_assign(place, arguments[:at]), arguments[at:]))
    if wrapper in _ENV_LOADERS:
        yield " ".join([wrapper, *arguments[:at]]).removesuffix(" --")
    yield from steps


def _managed(place: _Place, manager: str, arguments: list[str]) -> _Steps:
    own = [word.startswith("-") or word in ("run", "run-script", "exec") for word in arguments]
    if all(own) or any(map(_ELSEWHERE.fullmatch, arguments[: own.index(False)])):
        raise Unreadable
    at = own.index(False)
    name, extra = unquote(arguments[at]), arguments[at + 1 :]
    if name not in place.package.scripts or "exec" in arguments[:at]:
        yield from _called(place, [word for word in arguments[at:] if word != "--"])
        return
    end = extra.index("--") if "--" in extra else len(extra)
    # npm keeps the options before `--` for itself.
    kept = [word for word in extra[:end] if manager == "npm" and word.startswith("-")]
    if place.folder != place.package.folder or any(map(_ELSEWHERE.fullmatch, kept)):
        raise Unreadable
    passed = [word for word in extra[:end] if word not in kept] + extra[end + 1 :]
    yield from _in_script(place, name, " ".join(passed))


def _matching(place: _Place, task: str) -> _Steps:
    """A task is a pattern for the names of scripts, and then their arguments."""
    if place.folder != place.package.folder:
        raise Unreadable
    pattern, _, extra = task.partition(" ")
    for name in place.package.scripts:
        if fnmatchcase(name, pattern):
            yield from _in_script(place, name, extra.removeprefix("-- "))


def _nested(place: _Place, program: str, arguments: list[str]) -> _Steps:
    if program != "concurrently" and arguments[:1] != ["-c"]:
        raise Unreadable
    for argument in arguments:
        manager, _, task = argument.partition(":")
        if manager in _MANAGERS:
            yield from _matching(place, task)
        elif " " in argument or argument in RUNNERS:
            yield from _in_text(place, argument)


def _runner_call(place: _Place, words: list[str], flags: tuple[str, ...]) -> Command:
    match, arguments = _RUNNER.fullmatch(words[0]) if words else None, words[1:]
    if not match or place.folder is None or any(map(_RUNS_NO_TESTS.fullmatch, arguments)):
        raise Unreadable
    if match[1] == "vitest" and arguments[:1] in (["bench"], ["typecheck"], ["list"]):
        raise Unreadable
    # `vitest --coverage run` is a mode too, where `vitest --dir run` is not.
    at = next((at for at, word in enumerate(arguments) if not _TAKES_NO_VALUE.fullmatch(word)), 0)
    if match[1] == "vitest" and arguments[at : at + 1] in (["run"], ["watch"], ["dev"]):
        del arguments[at]
    return Command(place.folder, match[1], tuple(arguments), place.env, flags)


class Unreadable(Exception):
    """Only running the script would tell what this is."""


def commands_in(script: str) -> list[list[str]]:
    """Words as they are written, without redirections. Each parenthesis is a command of its own."""
    commands: list[list[str]] = [[]]
    for token in _TOKEN.finditer(script.replace("\0", "")):
        if token["stray"]:
            raise Unreadable
        if token["word"]:
            commands[-1].append(token["word"])
        elif token["mark"]:
            commands += [[token["mark"]], []] if token["mark"] in "()" else [[]]
    return [words for words in commands if words]


def expand(word: str, variables: Mapping[str, str]) -> str:
    """Fills in variables, and quotes all but the globs: a shell can do no more than match those."""
    plain, pattern, is_glob = "", "", False
    for piece in _PIECE.findall(word):
        if piece[0] in "'\\":
            value = piece[1:-1] if piece[0] == "'" else piece[1:]
        else:
            inner = piece[1:-1] if piece[0] == '"' else piece
            value = _EXPANSION.sub(lambda match: _value(match, variables), inner)
        plain += value
        if piece[0] in "'\\\"":
            pattern += shlex.quote(value)
        else:
            pattern += _NOT_GLOB.sub(lambda match: shlex.quote(match[0]), value)
            is_glob |= bool(re.search(r"[*?\[]", value))
    if is_glob:
        return pattern
    return shlex.quote(plain) if plain or word in ("''", '""') else ""


def unquote(word: str) -> str:
    """The text of a word from `expand`."""
    return "".join(shlex.split(word))


def _value(match: re.Match[str], variables: Mapping[str, str]) -> str:
    if literal := match["escaped"] or match["program"]:
        return literal
    name = match["name"] or match["braced"]
    if not name or _SET_BY_NPM.fullmatch(name):
        raise Unreadable
    # The sandbox sets no variable of the user's.
    return {"PWD": ".", **variables}.get(name) or match["default"] or ""
