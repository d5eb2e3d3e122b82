"""What a file is for, by its name and its first lines."""

import json
import re
from collections.abc import Iterable

from fencewalk.change.change import Change
from fencewalk.languages.javascript.drivers import DRIVERS, MENTION, MODULES
from fencewalk.paths import outwards, parent
from fencewalk.record.inputs import FileRole

SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
TEST_FILE = re.compile(r"(^|[/._-])(test|spec)\.[cm]?[jt]sx?$|(^|/)__tests__/")
# With any other such name, as `ab-test.ts` has, a file must hold tests to be one.
_SURELY_TEST = re.compile(r"(^|\.)(test|spec)\.\w+$|(^|/)__tests__/")
_DEFINES_TESTS = re.compile(
    rb"""(?<![\w$.])( (describe|suite|it|test) (\.\w+)* (\s*\(\s*["'`] | \.each\b)
                    | (describe|expect)\( )
       | ["'](%s)["']"""
    % "|".join(MODULES).encode(),
    re.VERBOSE,
)
_HARNESS = re.compile(
    rf"""(^|/)( {"|".join(name for driver in DRIVERS.values() for name in driver.settings)}
             | babel[.-]([\w-]+\.)*(config|setup|preset)\b[^/]*
             | \.babelrc[^/]* | \.swcrc | tsconfig[^/]*\.json
             | (setup[._-]?(tests?|jest|vitest)|tests?[._-]?setup|global[._-]?(setup|teardown))\.\w+
             | (tests?|__tests__)/setup[^/]*\.[cm]?[jt]sx? )$""",
    re.VERBOSE | re.IGNORECASE,
)
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|specs?|e2e|cypress|__fixtures__|test-utils)/|\.test-d\.ts$"
)
_GENERATED_PATH = re.compile(
    r"(^|/)(dist|node_modules|vendor|generated|__generated__|\.yarn)/|^(build|coverage)/"
    r"|\.(min|bundle|generated|gen)\.\w+$"
)
# A notice about the file, and not a comment that happens to use these words.
_GENERATED_MARK = re.compile(
    rb"""^[ \t]*(//|/?\*)
    ( .*( @generated | (?-i:DO\ NOT\ (EDIT|MODIFY))
        | do\ not\ (edit|modify)\ (this\ file|(it\ )?(by\ hand|manually|directly))
        | this\ (file|code|module)\ (is|was|has\ been)\ (an?\ )?(auto-?|\w+ly\ )?generated )
    | [^\w\n]*( (code\ |file\ )?generated\ (automatically\ )?by\b
               | (file\ )?(auto-?|automatically\ )generated\ (by|from|with|using|file|code)\b
               | (auto-?generated|do\ not\ edit)[ ]*([^\w\s]|\r?$) ) )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# Declarations, tools' settings, stories and benchmarks: nothing that tests are there to check.
_NOT_PRODUCT = re.compile(
    r"\.d\.[cm]?ts$|\.(stories|bench)\.\w+$|(^|/)(\.[^/]*rc\.\w+|(gulp|Grunt)file\.\w+)$"
    r"|^(?!(.*/)?src/).*\.config\.\w+$|^(docs?|examples?|benchmarks?|\.[^/]+)/"
    r"|^(packages/|apps/)?(examples|demos?|([\w-]+-)?playgrounds?)/"
)
_SWAYING_KEYS = (
    *DRIVERS, "nyc", "babel", "type", "main", "module", "imports", "exports", "workspaces",
)  # fmt: skip
# Where workspaces usually keep their members.
_MEMBER = re.compile(r"^(packages|apps|libs|projects|services)/(@[^/]+/)?[^/]+/")


def test_settings(path: str, source: bytes) -> object:
    """The part of a harness file that can sway outcomes."""
    if path.rpartition("/")[2] != "package.json":
        return source
    try:
        manifest = json.loads(source)
        scripts = manifest.get("scripts", {})
        # A script that another one calls may hold a part of the test command.
        tests = " ".join(text for name, text in scripts.items() if re.search("test|unit", name))
        run = {name: text for name, text in scripts.items() if name in tests}
        return [tests, run, *map(manifest.get, _SWAYING_KEYS)]
    except (ValueError, AttributeError, TypeError):
        return source


def changed_sources(change: Change) -> dict[str, bytes]:
    """The source files that a change adds or edits."""
    return {
        file.path: file.after
        for file in change.files
        if file.after is not None and role_in(change, file.path, file.after) == "source"
    }


def role_in(change: Change, path: str, source: bytes) -> FileRole:
    roots = [folder for folder in outwards(parent(path)) if change.read(f"{folder}/package.json")]
    return role_of(path, source, roots)


def role_of(path: str, source: bytes, roots: Iterable[str] = ()) -> FileRole:
    """`roots` are the folders of the packages above the file, where those are known."""
    if path.rpartition("/")[2] == "package.json":
        return "harness" if MENTION.search(source.decode(errors="replace")) else "other"
    if path.endswith(".snap"):
        return "test"
    if _HARNESS.search(path) and not re.search(r"\.(test|spec)\.\w+$", path):
        return "harness"
    if not path.endswith(SUFFIXES):
        return "other"
    inside = {path, _MEMBER.sub("", path), *(path.removeprefix(f"{root}/") for root in roots)}
    if _TEST_FOLDER.search(path) or any(map(_SURELY_TEST.search, inside)):
        return "test"
    if TEST_FILE.search(path) and _DEFINES_TESTS.search(source):
        return "test"
    if any(map(_GENERATED_PATH.search, inside)) or _GENERATED_MARK.search(source[:600]):
        return "generated"
    if b"\n//# sourceMappingURL=" in source[-300:]:
        return "generated"
    return "other" if any(map(_NOT_PRODUCT.search, inside)) else "source"
