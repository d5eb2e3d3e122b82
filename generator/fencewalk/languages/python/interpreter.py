"""Finds the interpreter that a project's tests run in, without running any installed code."""

import base64
import contextlib
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fencewalk.change.git import git, split_names
from fencewalk.errors import BadInput, CannotReview
from fencewalk.languages.interface import Environment

OLDEST_PYTHON = (3, 8)
OLDEST_PYTEST = 6
_LONGEST_CHAIN = 40
_USUAL_NAMES = (".venv", "venv", "env", ".env", ".pixi/envs/default")
# Under `-I -S` no `.pth` file and no `sitecustomize` runs. It must parse on any Python 3.
_QUERY = """
import json, site, sys
folders = site.getsitepackages([sys.base_prefix, sys.base_exec_prefix])
print(json.dumps([sys.version_info[:3], sys.executable, sys.base_prefix, folders]))
"""
_QUERY_TIMEOUT = 30
_HASHED_BYTES = 5_000_000
_EDITABLE_TARGET = re.compile(r"""['"](/[^'"\n]+)['"]""")


@dataclass(frozen=True)
class Installation:
    path: Path
    version: tuple[int, ...]
    base_prefix: Path
    # The virtual environment, if it is one.
    prefix: Path | None
    site_folders: tuple[Path, ...]
    user_base: Path | None

    @cached_property
    def linked_folders(self) -> list[Path]:
        """Where `.pth` files and editable installs point."""
        found = [place for folder in self.site_folders for place in _linked(folder)]
        return [place for place in dict.fromkeys(found) if os.path.exists(place)]

    @cached_property
    def packages(self) -> dict[str, str]:
        """The runners that it has, with their versions. One that does not say has an empty one."""
        found = {}
        folders = (*self.site_folders, *self.linked_folders)
        for folder in reversed(folders):
            if os.path.isdir(folder / "django/test"):
                found["django"] = ""
            if os.path.isdir(folder / "_pytest"):
                stamp = re.search(
                    r"version = ['\"](.+?)['\"]", read_text(folder / "_pytest/_version.py")
                )
                found["pytest"] = stamp[1] if stamp else ""
        for folder in reversed(folders):
            for entry in _names(folder):
                if match := re.fullmatch(
                    r"(pytest|django)-(\d[^-]*).*\.(dist|egg)-info", entry.lower()
                ):
                    found[match[1]] = match[2]
        return found

    def fingerprint(self, checkout: Path) -> str:
        """Installing, removing or upgrading a package changes it."""
        digest = hashlib.sha256(repr((self.version, str(self.path))).encode())
        files = [folder / name for folder in self.site_folders for name in _names(folder)]
        for folder in self.linked_folders:
            if not folder.is_relative_to(checkout) and not checkout.is_relative_to(folder):
                files += _editable_files(folder)
        for file in files:
            if file.name != "__pycache__":
                digest.update(b"%b %b\n" % (bytes(file), _version_of(file)))
        return digest.hexdigest()


@dataclass(frozen=True)
class Interpreter:
    path: Path
    version: str
    found_by: str
    # As in `Installation`.
    packages: Mapping[str, str]
    # All that it needs to start and to import, other than the checkout's own files.
    mounts: tuple[Path, ...]
    # What it needs in its environment once its home folder is another.
    env: Mapping[str, str]
    fingerprint: str

    def has(self, package: str) -> bool:
        return not package or package in self.packages

    @property
    def environment(self) -> Environment:
        return Environment(self.mounts, fingerprint=self.fingerprint)


def _version_of(file: Path) -> bytes:
    """Its time; but its content in CI, which installs the same packages anew for each push."""
    # A package's folder gets a new time when Python first writes bytecode there.
    if os.path.isdir(file) and not file.name.endswith("-info"):
        return b""
    listing = file / "RECORD" if os.path.isdir(file) else file
    with contextlib.suppress(OSError):
        if os.environ.get("CI") and listing.is_file() and listing.stat().st_size <= _HASHED_BYTES:
            # uv's own notes hold the time.
            return re.sub(rb".*-info/uv_.*", b"", listing.read_bytes())
    return b"%d" % file.lstat().st_mtime_ns


def remote_interpreter(given: str | None) -> Interpreter:
    """One on another machine, of which only the name is known. It is taken to have any runner."""
    packages = {"pytest": "", "django": ""}
    return Interpreter(Path(given or "python"), "", "the image", packages, (), {}, "")


def find_interpreter(
    checkout: Path, root: str, given: str | None, needs: Sequence[str] = ("pytest",)
) -> Interpreter:
    """The first that has one of the packages in `needs`. An empty name is no need."""
    if given is not None:
        return _describe(_given(checkout, root, given), checkout, "--python", needs)
    unfit: list[tuple[Installation, str]] = []
    for candidate in candidates(checkout, root):
        if _comes_with_repository(checkout, candidate.path):
            continue
        if (found := inspect(candidate.path)) is None:
            continue
        if not _problem(found, needs):
            passed_over = [name for _, name in unfit if name != "PATH"]
            aside = f", as {passed_over[0]} has no usable {needs[0]}" if passed_over else ""
            return _describe(found, checkout, candidate.found_by + aside, needs)
        unfit.append((found, candidate.found_by))
    if unfit:
        raise CannotReview(_problem(unfit[0][0], needs))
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


def _problem(found: Installation, needs: Sequence[str]) -> str:
    if found.version < OLDEST_PYTHON:
        return (
            f"{found.path} is Python {_dotted(found.version)}, and fencewalk needs"
            f" {_dotted(OLDEST_PYTHON)} or later. Name a newer one with --python."
        )
    python = shlex.quote(str(found.path))
    by_uv = found.prefix and "\nuv = " in read_text(found.prefix / "pyvenv.cfg")
    install = f"uv pip install --python {python}" if by_uv else f"{python} -m pip install"
    other = "or name the interpreter that runs your tests with --python"
    need = next((one for one in needs if not one or one in found.packages), None)
    if need is None:
        return (
            f"{found.path} has no {needs[0]}. Run `{install} {needs[0]}`, {other}. "
            "If the tests run in another way, give that with --test-command."
        )
    version = found.packages[need] if need == "pytest" else ""
    major = version.partition(".")[0]
    # A checkout of pytest itself carries whatever version its last tag gave it.
    is_release = any(os.path.isdir(folder / "_pytest") for folder in found.site_folders)
    if is_release and major.isdigit() and int(major) < OLDEST_PYTEST:
        return (
            f"{found.path} has pytest {version}, and fencewalk needs {OLDEST_PYTEST}"
            f" or later. Run `{install} --upgrade pytest`, {other}."
        )
    return ""


def _describe(
    found: Installation, checkout: Path, found_by: str, needs: Sequence[str]
) -> Interpreter:
    if problem := _problem(found, needs):
        raise CannotReview(problem)
    return Interpreter(
        path=found.path,
        version=_dotted(found.version),
        found_by=found_by,
        packages=found.packages,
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
    # uvx puts fencewalk's own environment first. It has pytest, but not the project's packages.
    by_uvx = "UV" in os.environ and "VIRTUAL_ENV" not in os.environ
    if by_uvx and folders[:1] == [os.path.join(sys.prefix, "bin")]:
        del folders[0]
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


def inspect(path: Path) -> Installation | None:
    """None if `path` is no working Python 3."""
    try:
        done = subprocess.run(
            [path, "-I", "-S", "-B", "-c", _QUERY],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            timeout=_QUERY_TIMEOUT,
        )
        version, executable, base_prefix, system = json.loads(done.stdout)
    except (OSError, subprocess.TimeoutExpired, ValueError, TypeError):
        return None
    path = Path(executable)
    settings = read_text(path.parent.parent / "pyvenv.cfg")
    prefix = path.parent.parent if settings else None
    library = f"python{version[0]}.{version[1]}"
    folders = sorted(prefix.glob("lib*/*/site-packages")) if prefix else []
    user_base = None
    if not prefix or re.search(r"include-system-site-packages\s*=\s*true", settings, re.IGNORECASE):
        base = Path(os.environ.get("PYTHONUSERBASE") or os.path.expanduser("~/.local"))
        if os.path.isdir(user_site := base / "lib" / library / "site-packages"):
            user_base = base
            folders.append(user_site)
        folders += [Path(folder) for folder in system if os.path.isdir(folder)]
    unique = tuple({folder.resolve(): folder for folder in reversed(folders)}.values())[::-1]
    # Outside a virtual environment, a link to the interpreter means nothing.
    path = path if prefix else path.resolve()
    return Installation(path, tuple(version), Path(base_prefix), prefix, unique, user_base)


def _linked(folder: Path) -> Iterator[Path]:
    for name in _names(folder):
        if name.endswith((".pth", ".egg-link")):
            lines = [line.strip() for line in read_text(folder / name).splitlines()]
            for line in lines:
                if line and line != "." and not line.startswith(("#", "import ", "import\t")):
                    yield Path(os.path.normpath(folder / line))
        elif name.startswith(("__editable__", "_editable_impl_")) and name.endswith(".py"):
            for target in _EDITABLE_TARGET.findall(read_text(folder / name)):
                module = Path(target.removesuffix("/__init__.py"))
                yield from (module, Path(f"{module}.py"))
        elif os.path.islink(folder / name):
            yield Path(os.path.realpath(folder / name))


def _editable_files(place: Path) -> list[Path]:
    found = [place] if place.is_file() else []
    for folder, inner, names in os.walk(place):
        inner[:] = sorted(name for name in inner if name.isidentifier() and name != "node_modules")
        found += [Path(folder, name) for name in sorted(names) if name.endswith((".py", ".so"))]
    return found


def _names(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def read_text(file: Path) -> str:
    """Empty for what is absent or unreadable."""
    try:
        return file.read_text(errors="replace") if file.is_file() else ""
    except OSError:
        return ""
