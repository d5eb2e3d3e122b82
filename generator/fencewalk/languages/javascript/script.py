"""Reads how a package's test script calls its runner. The script itself is never run."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import pairwise

from fencewalk.languages.javascript.drivers import DRIVERS, MENTION, Driver, runner_called_by
from fencewalk.languages.javascript.packages import Package, nearest_package
from fencewalk.languages.javascript.shell import Unreadable, commands_in, expand, unquote
from fencewalk.paths import join, relative

_RUNS_NO_TESTS = re.compile(r"--(clearCache|showConfig|listTests|version|help)")
# Node's options end at the first word that is neither one of them nor the value of one.
_NODE_TAKES_A_VALUE = re.compile(
    r"""-r | -C | --( require | import | (experimental-)?loader | conditions | env-file(-if-exists)?
      | disable-warning | title | tsconfig | unhandled-rejections | watch-path
      | experimental-(default-type|config-file|test-isolation|specifier-resolution)
      | test-( reporter(-destination)? | (name|skip)-pattern | concurrency | timeout | shard
             | isolation | global-setup | coverage-\w+ ) )""",
    re.VERBOSE,
)
_TAKES_NO_VALUE = re.compile(r"--(coverage|globals|silent|run|ui|no-[\w.-]+|[\w.-]+=.*)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SCRIPT_LISTS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
# Their arguments are whole scripts.
_SHELLS = ("sh", "bash", "concurrently")
_ENV_LOADERS = ("dotenv", "dotenvx", "env-cmd")
_LAUNCHERS = ("npx", "pnpx", "bunx", "env")
_WRAPPERS = ("cross-env", "c8", "nyc", "time", "timeout", "exec", *_LAUNCHERS, *_ENV_LOADERS)
_NODES = DRIVERS["node"].programs.split("|")
_FOLLOWED = (*_NODES, *_MANAGERS, *_SCRIPT_LISTS, *_SHELLS, *_WRAPPERS)
_IDLE = ("echo", "true", "exit", "set", "tee")
# With these, a package manager runs other packages' scripts.
_ELSEWHERE = re.compile(r"-r|-w|-ws|-F|-C|--(recursive|workspaces?|filter|prefix|dir|cwd)(=.*)?")
# These may bring a known runner along, which is of no use without their configuration.
_OTHER_RUNNERS = re.compile(
    r"\b(ava|tap|karma|wtr|(react-scripts|craco|ng|tsdx|hardhat) test|vue-cli-service)\b"
)
_SCRIPT_NAMES = ("test", "test:unit", "test:run", "test:ci", "unit")


@dataclass(frozen=True)
class Script:
    """One script of the package.json in `folder`."""

    folder: str
    name: str


@dataclass(frozen=True)
class Command:
    """One call of a runner. Its words are quoted for a shell, all but their globs."""

    folder: str
    # A key of `DRIVERS`.
    runner: str
    # As the script names it.
    program: str
    arguments: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    node_flags: tuple[str, ...] = ()
    # The innermost script that makes the call, which npm tells the tests about.
    script: Script | None = field(default=None, compare=False)

    @property
    def driver(self) -> Driver:
        return DRIVERS[self.runner]

    def followed_by(self, words: Sequence[str]) -> "Command":
        """As `npm test -- WORDS` would call it."""
        if self.driver.package or self.arguments:
            return replace(self, arguments=(*self.arguments, *words))
        flags, arguments = _split_node_flags(words)
        return replace(self, node_flags=self.node_flags + flags, arguments=arguments)


@dataclass(frozen=True)
class _Place:
    """Where a script has got to."""

    package: Package
    # None after a `cd` that can't be followed.
    folder: str | None
    env: tuple[tuple[str, str], ...] = ()
    within: tuple[Script, ...] = ()


# A call that fencewalk makes, or the text of a command that it leaves out.
_Steps = Iterator[Command | str]


def scripted_commands(package: Package) -> list[Command]:
    for _, steps in _candidates(package):
        if found := [step for step in steps if isinstance(step, Command)]:
            return found
    return []


def commands_of(package: Package) -> list[Command]:
    """Where no script names a runner, one that the package depends on runs with its defaults."""
    if (found := scripted_commands(package)) or package.test_command:
        return found
    if package.is_workspace_root and package.scripts.get("test"):
        return []
    if hides_a_runner(package) or any(map(_OTHER_RUNNERS.search, left_out(package))):
        return []
    names = [name for name, driver in DRIVERS.items() if driver.package in package.dependencies]
    return [Command(package.folder, name, name) for name in names[:1]]


def origin_of(package: Package) -> str:
    """Where the package's commands were found, such as "the test script of package.json"."""
    if package.test_command:
        return "--test-command"
    manifest = posixpath.join(package.folder, "package.json")
    for name, steps in _candidates(package):
        if any(isinstance(step, Command) for step in steps):
            return f"the {name} script of {manifest}"
    return f"the dependencies of {manifest}"


def hides_a_runner(package: Package) -> bool:
    """The bare runner would then have another folder or other settings than the script gives it."""
    return any(step.startswith("cd ") or MENTION.search(step) for step in left_out(package))


def left_out(package: Package) -> list[str]:
    """What the test script runs and fencewalk does not."""
    steps: list[Command | str] = []
    for name, own in _candidates(package):
        is_chosen = any(isinstance(step, Command) for step in own)
        steps += own if is_chosen or name == "test" else []
        if is_chosen:
            break
    return [step for step in dict.fromkeys(steps) if isinstance(step, str)]


def _candidates(package: Package) -> Iterator[tuple[str, list[Command | str]]]:
    """The scripts that may run the tests, likeliest first, each with its steps."""
    start = _Place(package, package.folder)
    if package.test_command:
        yield "test", list(dict.fromkeys(_in_text(start, package.test_command)))
        return
    for name in _SCRIPT_NAMES:
        yield name, list(dict.fromkeys(_in_script(start, name)))


def _in_script(place: _Place, name: str, extra: str = "") -> _Steps:
    scripts, script = place.package.scripts, Script(place.package.folder, name)
    if name in scripts and script not in place.within:
        place = replace(place, within=(*place.within, script))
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
    elif program in _NODES:
        yield from _node(place, program, arguments)
    else:
        yield _runner_call(place, words, ())


def _node(place: _Place, program: str, arguments: list[str]) -> _Steps:
    """Node is a runner itself, and may also start another one, or a script."""
    flags, rest = _split_node_flags(arguments)
    if "--test" in flags:
        yield _command(place, "node", program, rest, flags)
    elif "--run" in flags:
        yield from _managed(place, program, list(rest))
    elif len(rest) == 1 and _uses_node_test(place, unquote(rest[0])):
        yield _command(place, "node", program, rest, (*flags, "--test"))
    else:
        at = next((at for at, word in enumerate(arguments) if runner_called_by(word)), 0)
        loader = () if program == "node" else ("--import", program)
        yield _runner_call(place, arguments[at:], (*loader, *arguments[:at]))


def _split_node_flags(words: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    at = 0
    while at < len(words) and unquote(words[at]).startswith("-"):
        at += 2 if _NODE_TAKES_A_VALUE.fullmatch(words[at]) else 1
    return tuple(words[:at]), tuple(words[at:])


def _uses_node_test(place: _Place, file: str) -> bool:
    source = place.package.read(join(place.folder or "", file)) or b""
    return bool(re.search(rb"""["']node:test["']""", source))


def _wrapped(place: _Place, wrapper: str, arguments: list[str]) -> _Steps:
    """A wrapper's options may take values, so its command starts at the first known program."""
    known = [runner_called_by(word) or posixpath.basename(word) in _FOLLOWED for word in arguments]
    at = next((at for at, is_known in enumerate(known) if is_known), None)
    if at is None or (wrapper in _LAUNCHERS and any(map(_ELSEWHERE.fullmatch, arguments[:at]))):
        raise Unreadable
    place = _assign(place, arguments[:at])
    if wrapper == "nyc":
        place = _with_nyc_preloads(place, arguments[:at])
    steps = list(_called(place, arguments[at:]))
    if wrapper in _ENV_LOADERS:
        yield " ".join([wrapper, *arguments[:at]]).removesuffix(" --")
    yield from steps


def _with_nyc_preloads(place: _Place, options: list[str]) -> _Place:
    """Besides measuring coverage, nyc may be what loads the project's compiler."""
    words = [part for option in options for part in unquote(option).split("=", 1)]
    modules = [module for flag, module in pairwise(words) if flag in ("--require", "-i")]
    for name in (".nycrc", ".nycrc.json", "package.json"):
        try:
            settings = json.loads(place.package.read(join(place.package.folder, name)) or b"")
            listed = (settings["nyc"] if name == "package.json" else settings)["require"]
            modules += [listed] if isinstance(listed, str) else listed
        except (ValueError, LookupError, TypeError):
            continue
    if not modules:
        return place
    flags = [dict(place.env).get("NODE_OPTIONS", ""), *(f"--require {one}" for one in modules)]
    return replace(place, env=(*place.env, ("NODE_OPTIONS", " ".join(flags).strip())))


def _managed(place: _Place, manager: str, arguments: list[str]) -> _Steps:
    own = [word.startswith("-") or word in ("run", "run-script", "exec") for word in arguments]
    if all(own) or any(map(_ELSEWHERE.fullmatch, arguments[: own.index(False)])):
        raise Unreadable
    at = own.index(False)
    name, extra = unquote(arguments[at]), arguments[at + 1 :]
    package = None if place.folder is None else nearest_package(place.package.read, place.folder)
    if not package or name not in package.scripts or "exec" in arguments[:at]:
        yield from _called(place, [word for word in arguments[at:] if word != "--"])
        return
    end = extra.index("--") if "--" in extra else len(extra)
    # npm keeps the options before `--` for itself.
    kept = [word for word in extra[:end] if manager == "npm" and word.startswith("-")]
    if Script(package.folder, name) in place.within or any(map(_ELSEWHERE.fullmatch, kept)):
        raise Unreadable
    passed = [word for word in extra[:end] if word not in kept] + extra[end + 1 :]
    inside = replace(place, package=package, folder=package.folder)
    yield from _in_script(inside, name, " ".join(passed))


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
        elif " " in argument or runner_called_by(argument):
            yield from _in_text(place, argument)


def _runner_call(place: _Place, words: list[str], flags: tuple[str, ...]) -> Command:
    runner, arguments = runner_called_by(words[0]) if words else None, words[1:]
    if not runner or any(map(_RUNS_NO_TESTS.fullmatch, arguments)):
        raise Unreadable
    # `vitest --coverage run` names a mode too, where `vitest --dir run` does not.
    at = next((at for at, word in enumerate(arguments) if not _TAKES_NO_VALUE.fullmatch(word)), 0)
    mode = "".join(arguments[at : at + 1])
    if mode in DRIVERS[runner].other_modes:
        raise Unreadable
    if mode in DRIVERS[runner].run_modes:
        del arguments[at]
    return _command(place, runner, words[0], tuple(arguments), flags)


def _command(
    place: _Place, runner: str, program: str, arguments: tuple[str, ...], flags: tuple[str, ...]
) -> Command:
    if place.folder is None:
        raise Unreadable
    script = place.within[-1] if place.within else None
    return Command(place.folder, runner, program, arguments, place.env, flags, script)
