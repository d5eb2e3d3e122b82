"""Finds Node and the packages that a project has installed. A review installs nothing."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from fencewalk.errors import CannotReview
from fencewalk.languages.interface import Environment
from fencewalk.languages.javascript.drivers import DRIVERS
from fencewalk.languages.javascript.script import Command
from fencewalk.text import shorten, utf8

OLDEST_NODE = 18
_CACHES = {name for driver in DRIVERS.values() for name in driver.caches}
# What package managers rewrite at each install.
_RECEIPTS = (".package-lock.json", ".modules.yaml", ".pnpm/lock.yaml", ".yarn-integrity")
INSTALL_SECONDS = 900
_INSTALL = {"pnpm-lock.yaml": "pnpm install", "yarn.lock": "yarn", "package-lock.json": "npm ci"}


@dataclass(frozen=True)
class Node:
    program: Path
    version: str


def find_node() -> Node:
    """Asked from outside the checkout, so that no version manager obeys a file in it."""
    wanted = f"Install Node {OLDEST_NODE} or later, and put it on PATH."
    if not (program := shutil.which("node")):
        raise CannotReview(f"This project's tests need Node, which was not found. {wanted}")
    argv = [program, "-p", "process.versions.node + ' ' + process.execPath"]
    env = {name: value for name, value in os.environ.items() if name != "NODE_OPTIONS"}
    try:
        asked = subprocess.run(argv, capture_output=True, cwd="/", env=env, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        raise CannotReview(f"{program} does not run: {error}. {wanted}") from None
    version, _, real = os.fsdecode(asked.stdout).strip().partition(" ")
    if _major(version) < OLDEST_NODE:
        raise CannotReview(f"{program} is Node {version}, which is too old. {wanted}")
    return Node(Path(real), version)


def runner_version(checkout: Path, command: Command, node: Node) -> str:
    """Raises unless the command's runner is installed, and new enough."""
    driver = command.driver
    if not driver.package:
        if _major(node.version) < driver.oldest:
            raise CannotReview(
                f"Node {node.version} is too old for fencewalk to follow `{driver.title}`. "
                f"Install Node {driver.oldest} or later, and put it on PATH."
            )
        return node.version
    start = checkout / command.folder
    folders = [folder for folder in (start, *start.parents) if folder.is_relative_to(checkout)]
    for folder in folders:
        try:
            manifest = (folder / "node_modules" / driver.package / "package.json").read_bytes()
            version = str(json.loads(manifest)["version"])
        except (OSError, ValueError, LookupError, TypeError):
            continue
        if _major(version) < driver.oldest:
            raise CannotReview(
                f"{driver.title} {version} is too old. Upgrade it, as with "
                f"`npm install --save-dev {driver.package}@{driver.oldest}`, then review again."
            )
        return version
    if any((folder / ".pnp.cjs").exists() for folder in folders):
        raise CannotReview(
            "This project uses Yarn Plug'n'Play, and fencewalk needs a node_modules folder. "
            "Run `YARN_NODE_LINKER=node-modules yarn install`, then review again."
        )
    ways = (way for lock, way in _INSTALL.items() for at in folders if (at / lock).exists())
    raise CannotReview(
        f"The tests in {command.folder or 'this repository'} need {driver.title}, which is not "
        f"installed. Run `{next(ways, 'npm install')}`, then review again."
    )


def environment_of(
    checkout: Path, folders: Collection[str], node: Node, commands: Sequence[Command]
) -> Environment:
    """`folders` are all that hold a package.json: one package may load any other."""
    places = sorted({checkout / folder / "node_modules" for folder in ("", *folders)})
    installed = [place for place in places if _is_installed(checkout, place)]
    caches = dict.fromkeys(name for command in commands for name in command.driver.caches)
    digest = hashlib.sha256(node.version.encode())
    for place in installed:
        for entry in sorted([*place.iterdir(), *(place / name for name in _RECEIPTS)]):
            if entry.name not in _CACHES and entry.exists() and not entry.is_symlink():
                digest.update(os.fsencode(entry) + _version_of(entry, place))
    return Environment(
        mounts=(*_node_folders(node), *installed),
        caches=tuple(place / name for place in installed for name in caches),
        fingerprint=digest.hexdigest(),
    )


def _version_of(entry: Path, place: Path) -> bytes:
    """CI installs afresh for each run, and nobody edits the result, so there the receipts tell."""
    if not os.environ.get("CI") or not any((place / name).is_file() for name in _RECEIPTS):
        return b" %d" % entry.stat().st_mtime_ns
    return re.sub(rb".*prunedAt.*", b"", entry.read_bytes()) if entry.is_file() else b""


def _is_installed(checkout: Path, place: Path) -> bool:
    """A link could have come with the change, so it must lead to packages and nothing else."""
    real = place.resolve()
    inside = place.parent.resolve().is_relative_to(checkout.resolve())
    return inside and real.is_dir() and real.name == "node_modules"


def _node_folders(node: Node) -> list[Path]:
    """Not the whole prefix, which may be ~/.local or the home folder itself."""
    prefix = node.program.parent.parent
    tools = [node.program, *(node.program.with_name(name) for name in ("npm", "npx"))]
    if (prefix / "include" / "node").is_dir() and not Path.home().is_relative_to(prefix):
        tools = [node.program.parent, prefix / "lib"]
    return [path for path in tools if path.exists()]


def _major(version: str) -> int:
    return int(match[0]) if (match := re.match(r"\d+", version)) else 0


def install_locked_packages(repo: Path, say: Callable[[str], None], offline: bool) -> None:
    """For an example that a batch builds: what its lock file names, if it has one."""
    lock, stamp = repo / "package-lock.json", repo / "node_modules" / ".installed-from"
    if not lock.is_file():
        return
    digest = hashlib.sha256(lock.read_bytes()).hexdigest()
    if stamp.is_file() and stamp.read_text() == digest:
        return
    if (repo / ".npmrc").exists():
        raise CannotReview("its .npmrc could make npm run a program or send a key. Remove it.")
    if not shutil.which("npm"):
        raise CannotReview("npm is not on PATH. Install Node.js.")
    say(f"Installing the packages of {repo.name}.")
    command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    try:
        subprocess.run(
            [*command, "--offline" if offline else "--prefer-offline"],
            cwd=repo,
            input=b"",
            capture_output=True,
            timeout=INSTALL_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise CannotReview(f"`npm ci` took over {INSTALL_SECONDS} s. Check the network.") from None
    except subprocess.CalledProcessError as error:
        hint = " Run once with --build-only and without --offline." if offline else ""
        raise CannotReview(f"`npm ci` said: {shorten(utf8(error.stderr), 300)}{hint}") from None
    stamp.parent.mkdir(exist_ok=True)
    stamp.write_text(digest)
