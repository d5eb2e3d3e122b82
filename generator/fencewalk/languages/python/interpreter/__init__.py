"""Finding the interpreter that a project's tests run in."""

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from fencewalk.change.git import git, split_names
from fencewalk.errors import BadInput, CannotReview
from fencewalk.languages.python.interpreter.candidates import behind_shim, candidates, on_path
from fencewalk.languages.python.interpreter.installation import Installation, inspect, read_text

OLDEST_PYTHON = (3, 8)
OLDEST_PYTEST = 6
_LONGEST_CHAIN = 40


@dataclass(frozen=True)
class Interpreter:
    path: Path
    version: str
    found_by: str
    pytest_version: str
    # All that it needs to start and to import, other than the checkout's own files.
    mounts: tuple[Path, ...]
    # What it needs in its environment once its home folder is another.
    env: Mapping[str, str]
    fingerprint: str


def find_interpreter(checkout: Path, root: str, given: str | None) -> Interpreter:
    if given is not None:
        return _describe(_given(checkout, root, given), checkout, "--python")
    unfit: list[tuple[Installation, str]] = []
    for candidate in candidates(checkout, root):
        if _comes_with_repository(checkout, candidate.path):
            continue
        if (found := inspect(candidate.path)) is None:
            continue
        if not _problem(found):
            passed_over = [name for _, name in unfit if name != "PATH"]
            aside = f", as {passed_over[0]} has no usable pytest" if passed_over else ""
            return _describe(found, checkout, candidate.found_by + aside)
        unfit.append((found, candidate.found_by))
    if unfit:
        raise CannotReview(_problem(unfit[0][0]))
    raise CannotReview("No working Python was found. Name the project's with --python.")


def _given(checkout: Path, root: str, given: str) -> Installation:
    named = Path(os.path.abspath(os.path.expanduser(given)))
    path: Path | None = named
    if os.path.isdir(named):
        path = named / "bin/python"
    elif os.sep not in given:
        path = on_path(given, checkout / root)
    elif not os.path.exists(given) and os.path.exists(checkout / root / given):
        path = Path(os.path.abspath(checkout / root / given))
    if path is None or not os.path.isfile(path):
        raise BadInput(f"--python {given} was not found. Give a path such as .venv/bin/python.")
    if _comes_with_repository(checkout, path):
        raise BadInput(
            f"--python {given} is tracked by the repository under review, so it is not trusted to"
            " run outside the sandbox. Give an interpreter that git does not track."
        )
    if found := inspect(behind_shim(path, checkout / root)):
        return found
    raise BadInput(f"--python {given} is no working Python 3. Give one such as .venv/bin/python.")


def _problem(found: Installation) -> str:
    if found.version < OLDEST_PYTHON:
        return (
            f"{found.path} is Python {_dotted(found.version)}, and fencewalk needs"
            f" {_dotted(OLDEST_PYTHON)} or later. Name a newer one with --python."
        )
    python = shlex.quote(str(found.path))
    by_uv = found.prefix and "\nuv = " in read_text(found.prefix / "pyvenv.cfg")
    install = f"uv pip install --python {python}" if by_uv else f"{python} -m pip install"
    other = "or name the interpreter that runs your tests with --python"
    if found.pytest_version is None:
        return f"{found.path} has no pytest. Run `{install} pytest`, {other}."
    major = found.pytest_version.partition(".")[0]
    # A checkout of pytest itself carries whatever version its last tag gave it.
    is_release = any(os.path.isdir(folder / "_pytest") for folder in found.site_folders)
    if is_release and major.isdigit() and int(major) < OLDEST_PYTEST:
        return (
            f"{found.path} has pytest {found.pytest_version}, and fencewalk needs {OLDEST_PYTEST}"
            f" or later. Run `{install} --upgrade pytest`, {other}."
        )
    return ""


def _describe(found: Installation, checkout: Path, found_by: str) -> Interpreter:
    if problem := _problem(found):
        raise CannotReview(problem)
    return Interpreter(
        path=found.path,
        version=_dotted(found.version),
        found_by=found_by,
        pytest_version=found.pytest_version or "",
        mounts=_mounts(found, checkout),
        env={"PYTHONUSERBASE": str(found.user_base)} if found.user_base else {},
        fingerprint=found.fingerprint(checkout),
    )


def _mounts(found: Installation, checkout: Path) -> tuple[Path, ...]:
    def is_too_wide(place: Path) -> bool:
        home = Path(os.path.expanduser("~"))
        return any(inner.is_relative_to(place) for inner in (checkout, home / ".local"))

    places = [*found.site_folders, *(link.parent for link in _chain(found.path))]
    for prefix in filter(None, (found.prefix, found.base_prefix)):
        parts = [prefix / name for name in ("bin", "lib", "lib64", "pyvenv.cfg")]
        places += parts if is_too_wide(prefix) else [prefix]
    places += [p for p in found.linked_folders if not p.resolve().is_relative_to(checkout)]
    places += [place.resolve() for place in places]
    wanted = {place for place in places if os.path.exists(place) and not is_too_wide(place)}
    return tuple(sorted(place for place in wanted if wanted.isdisjoint(place.parents)))


def _chain(path: Path) -> Iterator[Path]:
    """A program, and each link on the way to its file."""
    for _ in range(_LONGEST_CHAIN):
        yield path
        if not path.is_symlink():
            return
        path = Path(os.path.normpath(path.parent / path.readlink()))


def _comes_with_repository(checkout: Path, path: Path) -> bool:
    """Whether git tracks the program, a link on the way to it, or what it loads as it starts."""
    steps = {step for link in _chain(path) for step in (link, link.parent.resolve() / link.name)}
    inside = [step.relative_to(checkout) for step in steps if step.is_relative_to(checkout)]
    if not inside:
        return False
    tops = sorted({step.parts[0] for step in inside} | {"pyvenv.cfg"})
    listing = git(checkout, "ls-files", "-z", "--", *tops, env={"GIT_LITERAL_PATHSPECS": "1"})
    tracked = set(map(Path, split_names(listing)))
    for step in inside:
        settings = [folder / "pyvenv.cfg" for folder in step.parents[:2]]
        if not tracked.isdisjoint([step, *step.parents, *settings, Path(f"{step}._pth")]):
            return True
        library = step.parent.parent / "lib"
        if any(file.is_relative_to(library) for file in tracked):
            return True
    return False


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
