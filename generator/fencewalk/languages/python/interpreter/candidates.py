"""The places where a project's interpreter may be, likeliest first."""

import base64
import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fencewalk.languages.python.interpreter.installation import read_text

_USUAL_NAMES = (".venv", "venv", "env", ".env", ".pixi/envs/default")


@dataclass(frozen=True)
class Candidate:
    path: Path
    found_by: str


def candidates(checkout: Path, root: str) -> Iterator[Candidate]:
    project = checkout / root
    folders = [folder for folder in (project, *project.parents) if folder.is_relative_to(checkout)]
    active, doubtful = _active()
    local = [(folder / name, name) for folder in folders for name in _USUAL_NAMES]
    environments = [*active, *local, *_managed(folders), *doubtful, *_test_environments(folders)]
    found = [Candidate(folder / "bin/python", name) for folder, name in environments]
    found = [candidate for candidate in found if os.path.isfile(candidate.path)]
    yield from found
    for name in ("python", "python3"):
        if path := on_path(name, project):
            yield Candidate(path, "PATH")
    if not found:
        yield Candidate(Path(sys.executable), "fencewalk's own environment")


def on_path(name: str, project: Path) -> Path | None:
    # A relative entry would find a program of the repository.
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    found = shutil.which(name, path=os.pathsep.join(folders))
    return behind_shim(Path(found), project) if found else None


def behind_shim(path: Path, project: Path) -> Path:
    """The interpreter that a pyenv shim would start in `project`."""
    home = path.parent.parent
    if path.parent.name != "shims" or not (home / "versions").is_dir():
        return path
    files = [
        *(folder / ".python-version" for folder in (project, *project.parents)),
        home / "version",
    ]
    chosen = os.environ.get("PYENV_VERSION", "").replace(":", " ").split()
    chosen += [word for file in files for word in read_text(file).split()]
    installed = sorted(os.listdir(home / "versions"), key=lambda name: (len(name), name))
    for wanted in chosen:
        for version in reversed(installed):
            program = home / "versions" / version / "bin" / path.name
            if f"{version}.".startswith(f"{wanted}.") and program.exists():
                return program
    return path


def _active() -> tuple[list[tuple[Path, str]], list[tuple[Path, str]]]:
    """Those that were activated for this project, and those that may be active by the way."""
    meant, doubtful = [], []
    for variable, name in (("VIRTUAL_ENV", "the active venv"), ("CONDA_PREFIX", "conda")):
        if value := os.environ.get(variable):
            folder = Path(value).absolute()
            is_ours = folder.resolve() == Path(sys.prefix).resolve()
            if is_ours or (folder / "condabin").is_dir():
                doubtful.append((folder, name))
            else:
                meant.append((folder, name))
    return meant, doubtful


def _managed(folders: list[Path]) -> Iterator[tuple[Path, str]]:
    home = Path(os.path.expanduser("~"))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
    caches = [
        os.environ.get("POETRY_CACHE_DIR"),
        cache / "pypoetry",
        home / "Library/Caches/pypoetry",
    ]
    poetry = [Path(folder, "virtualenvs") for folder in caches if folder]
    poetry += map(Path, filter(None, [os.environ.get("POETRY_VIRTUALENVS_PATH")]))
    pipenv = Path(os.environ.get("WORKON_HOME") or home / ".local/share/virtualenvs")
    for folder in folders:
        if name := os.environ.get("UV_PROJECT_ENVIRONMENT"):
            yield folder / name, "uv"
        # Poetry names an environment after a hash of the project's path.
        mark = base64.urlsafe_b64encode(hashlib.sha256(bytes(folder.resolve())).digest())[:8]
        for place in poetry:
            for found in sorted(place.glob(f"*-{mark.decode()}-py*"), reverse=True):
                yield found, "poetry"
        for file in sorted(pipenv.glob("*/.project")):
            if read_text(file).strip() == str(folder):
                yield file.parent, "pipenv"


def _test_environments(folders: list[Path]) -> Iterator[tuple[Path, str]]:
    for folder in folders:
        for tool in ("tox", "nox"):
            found = sorted((folder / f".{tool}").glob("[!.]*"), key=_test_environment_order)
            yield from ((place, f".{tool}/{place.name}") for place in reversed(found))


def _test_environment_order(place: Path) -> tuple[bool, bool, int, str]:
    """`py312` is a better guess than `py39`, `py312-lint` or `docs`."""
    name = place.name
    return name.startswith(("py", "test", "3.")), "-" not in name, len(name), name
