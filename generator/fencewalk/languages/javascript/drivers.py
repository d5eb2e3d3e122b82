"""The test runners that fencewalk can drive, and all that is particular to each."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Driver:
    """How to recognise one runner in a project, and which script in `guest/` runs it."""

    # As a person would name it, and what they would type to run it.
    title: str
    typed: str
    guest: str
    # A pattern for the programs that call it.
    programs: str
    # Its npm package, and that one's oldest major version. With no package, it is a part of Node.
    package: str | None
    oldest: int
    # It runs inside the driver's process, which can therefore stay warm between mutants.
    in_process: bool = False
    # First arguments that say to run the tests, and those that say to do something else.
    run_modes: tuple[str, ...] = ()
    other_modes: tuple[str, ...] = ()
    # Patterns for its settings files, and for those that may list a workspace's members.
    settings: tuple[str, ...] = ()
    member_lists: tuple[str, ...] = ()
    # What a test file imports from it.
    module: str | None = None
    # Folders in `node_modules` that it insists on writing to.
    caches: tuple[str, ...] = ()
    # As in `Job.keep`.
    keep: tuple[str, ...] = ()


# A package with no usable script runs the first of these that it depends on.
DRIVERS = {
    "vitest": Driver(
        title="vitest",
        typed="npx vitest run",
        guest="vitest.cjs",
        programs="vitest",
        package="vitest",
        oldest=1,
        in_process=True,
        run_modes=("run", "watch", "dev"),
        other_modes=("bench", "typecheck", "list", "related", "init"),
        settings=(r"vite(st)?[.-]([\w-]+\.)*(config|workspace|projects|setup|preset)\b[^/]*",),
        member_lists=(r"vite(st)?\.(config|workspace|projects)\.\w+",),
        module="vitest",
        caches=(".vite", ".vite-temp", ".vitest", ".cache"),
    ),
    "jest": Driver(
        title="jest",
        typed="npx jest",
        guest="jest.cjs",
        programs="jest",
        package="jest",
        oldest=26,
        in_process=True,
        settings=(r"jest[.-]([\w-]+\.)*(config|projects|setup|preset)\b[^/]*", "__mocks__/.*"),
        member_lists=(r"jest\.(config|projects)\.\w+", r"package\.json"),
        module="@jest/globals",
        keep=("home/.cache/jest/jest-transform-cache-*/*/*",),
    ),
    "mocha": Driver(
        title="mocha",
        typed="npx mocha",
        guest="mocha.cjs",
        programs="(?:_|ts-)?mocha",
        package="mocha",
        oldest=6,
        other_modes=("init",),
        settings=(r"\.mocharc[^/]*", r"mocha\.opts", r"\.nycrc[^/]*"),
        module="mocha",
    ),
    "node": Driver(
        title="node --test",
        typed="node --test",
        guest="node.cjs",
        programs="node|tsx",
        package=None,
        oldest=20,
        module="node:test",
    ),
    "borp": Driver(
        title="borp",
        typed="npx borp",
        guest="borp.cjs",
        programs="borp",
        package="borp",
        oldest=0,
        settings=(r"\.borp\.ya?ml",),
    ),
}
MODULES = tuple(driver.module for driver in DRIVERS.values() if driver.module)
# Finds the name of a runner in a script or a manifest.
MENTION = re.compile(
    "|".join(rf"\b{one.package}\b" if one.package else r" --test\b" for one in DRIVERS.values())
)


def runner_called_by(word: str) -> str | None:
    """The runner whose installed program this word of a script is, by its name or its path."""
    for name, driver in DRIVERS.items():
        program = rf"(?:.*(?:node_modules|\.bin)/(?:.*/)?)?(?:{driver.programs})(?:\.[cm]?js)?"
        if driver.package and re.fullmatch(program, word):
            return name
    return None


def known_runners() -> str:
    *titles, last = (driver.title for driver in DRIVERS.values())
    return f"{', '.join(titles)} or {last}"
