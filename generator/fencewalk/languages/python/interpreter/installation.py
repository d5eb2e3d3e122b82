"""What an interpreter has installed, learned without running any installed code."""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

# Under `-I -S` no `.pth` file and no `sitecustomize` runs. It must parse on any Python 3.
_QUERY = """
import json, site, sys
folders = site.getsitepackages([sys.base_prefix, sys.base_exec_prefix])
print(json.dumps([sys.version_info[:3], sys.executable, sys.base_prefix, folders]))
"""
_QUERY_TIMEOUT = 30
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
    def pytest_version(self) -> str | None:
        """Empty when pytest is there but does not say; None when it is missing."""
        folders = (*self.site_folders, *self.linked_folders)
        for folder in folders:
            for entry in _names(folder):
                if match := re.fullmatch(r"pytest-(\d[^-]*).*\.(dist|egg)-info", entry):
                    return match[1]
        for folder in folders:
            if os.path.isdir(folder / "_pytest"):
                stamp = re.search(
                    r"version = ['\"](.+?)['\"]", read_text(folder / "_pytest/_version.py")
                )
                return stamp[1] if stamp else ""
        return None

    def fingerprint(self, checkout: Path) -> str:
        """Installing, removing or upgrading a package changes a name or a time stamp."""
        digest = hashlib.sha256(repr((self.version, str(self.path))).encode())
        files = [folder / name for folder in self.site_folders for name in _names(folder)]
        for folder in self.linked_folders:
            if not folder.is_relative_to(checkout) and not checkout.is_relative_to(folder):
                files += _editable_files(folder)
        for file in files:
            if file.name != "__pycache__":
                # A package's folder gets a new time when Python first writes bytecode there.
                is_package = os.path.isdir(file) and not file.name.endswith("-info")
                stamp = 0 if is_package else file.lstat().st_mtime_ns
                digest.update(b"%b %d\n" % (bytes(file), stamp))
        return digest.hexdigest()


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
