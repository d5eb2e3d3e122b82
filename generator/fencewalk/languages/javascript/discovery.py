"""Finds the packages whose tests answer for a changed file."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from fencewalk.change.change import Change
from fencewalk.errors import CannotReview
from fencewalk.languages.javascript.drivers import DRIVERS, known_runners
from fencewalk.languages.javascript.packages import (
    Package,
    dependents,
    package_tested_by,
    packages_above,
)
from fencewalk.languages.javascript.script import (
    commands_of,
    hides_a_runner,
    left_out,
    scripted_commands,
)
from fencewalk.paths import is_under, relative
from fencewalk.record.inputs import Note
from fencewalk.text import printable, shorten

_CONFIG = re.compile("|".join(name for one in DRIVERS.values() for name in one.member_lists))
# These read the code and run no test.
_STATIC_CHECK = re.compile(
    r"(eslint|oxlint|biome|xo|standard|prettier|oxfmt|remark|tsc|vue-tsc|type-coverage|publint)\b"
)
_LISTS_PROJECTS = re.compile(rb"\b(projects|workspace)[\"']?\s*:")


def find_test_packages(
    change: Change, packages: dict[str, Package], paths: Sequence[str], test_command: str | None
) -> dict[str, list[Package]]:
    """For each project's folder, the packages whose tests it runs."""
    if test_command:
        package = package_tested_by(test_command, change.read, change.folder)
        if not commands_of(package):
            raise CannotReview(f"--test-command is {_dead_end(change, package, test_command)}")
        return {change.folder: [package]}
    found: dict[str, list[Package]] = {}
    for path in paths or [posixpath.join(change.folder, "package.json")]:
        if chosen := _choose(change, packages, packages_above(packages, path)):
            found.setdefault(*chosen)
    reasons = (other_runner(change, packages, path) for path in paths)
    if not found and (reason := next(filter(None, reasons), None)):
        raise CannotReview(reason)
    return found


def other_runner(change: Change, packages: dict[str, Package], path: str) -> str:
    """Says so if the file's own tests need a runner that fencewalk lacks."""
    above = packages_above(packages, path)
    foreign = [package for package in above if _tests_otherwise(package)]
    if not foreign or _choose(change, packages, above):
        return ""
    manifest = posixpath.join(foreign[0].folder, "package.json")
    script = foreign[0].scripts["test"]
    return f"The test script in {manifest} is {_dead_end(change, foreign[0], script, above)}"


def _dead_end(change: Change, package: Package, script: str, above: Sequence[Package] = ()) -> str:
    """Why a script leads to no runner, and the flag that names one."""
    why = "calls no runner that fencewalk knows"
    if hides_a_runner(package):
        why = "can't be followed to its runner without being run"
    words = {*re.findall(r"\w+", " ".join(left_out(package))), *package.dependencies}
    words |= {name for one in above if one.is_workspace_root for name in one.dependencies}
    likely = next((one for one in DRIVERS.values() if one.package in words), DRIVERS["node"])
    folder = shlex.quote(relative(package.folder, change.folder))
    call = likely.typed if package.folder == change.folder else f"cd {folder} && {likely.typed}"
    return (
        f"`{shorten(printable(script), 80)}`, which {why}. If {known_runners()} can run these "
        f"tests, give that call with its options, as in --test-command {shlex.quote(call)}."
    )


def script_notes(tested: Sequence[Package]) -> list[Note]:
    """What the packages' test scripts run and fencewalk does not."""
    notes = []
    for package in tested:
        if steps := [f"`{shorten(printable(step), 80)}`" for step in left_out(package)]:
            script = f"the test script in {posixpath.join(package.folder, 'package.json')}"
            whole = "the test command" if package.test_command else script
            text = f"These parts of {whole} did not run: {', '.join(steps)}."
            has_all_tests = all(map(_STATIC_CHECK.match, left_out(package)))
            notes.append(Note(topic="settings" if has_all_tests else "scope", text=text))
    return notes


def _tests_otherwise(package: Package) -> bool:
    script = package.scripts.get("test", "")
    # `npm init` writes a script that only echoes.
    return bool(script) and not script.startswith("echo") and not commands_of(package)


def _choose(
    change: Change, packages: dict[str, Package], above: list[Package]
) -> tuple[str, list[Package]] | None:
    for package in reversed(above):
        if is_under(package.folder, change.folder) and _runs_its_members(change, package):
            return package.folder, [package]
    for package in above:
        if _tests_otherwise(package):
            return None
        # In a workspace, another package's tests may be the only ones that check this one.
        users = [one for one in dependents(packages, package) if commands_of(one)]
        if _has_own_tests(package, above):
            return package.folder, [package, *(one for one in users if one not in above)]
        if users and not any(scripted_commands(one) for one in above):
            return package.folder, users
    return None


def _has_own_tests(package: Package, above: list[Package]) -> bool:
    """A member that merely depends on a runner leaves the running to its workspace's script."""
    if scripted_commands(package):
        return True
    outer = above[above.index(package) + 1 :]
    return bool(commands_of(package)) and not any(
        one.is_workspace_root and scripted_commands(one) for one in outer
    )


def _runs_its_members(change: Change, package: Package) -> bool:
    if not package.is_workspace_root or not scripted_commands(package):
        return False
    beside = [path for path in change.paths if posixpath.dirname(path) == package.folder]
    configs = [path for path in beside if _CONFIG.fullmatch(posixpath.basename(path))]
    return any(
        re.search(r"\.(workspace|projects)\.", path)
        or _LISTS_PROJECTS.search(change.read(path) or b"")
        for path in configs
    )
