"""Makes the copy win every import of the project, and tells which files really loaded."""

from __future__ import annotations

import contextlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from typing import Any
from zlib import crc32

import fencewalk_guest as guest

_STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__))


def _folder_of_version(file: str) -> str:
    version = f"{crc32(os.fsencode(file))}-{os.lstat(file).st_mtime}"
    return f"{guest.bytecode_cache}/{version}/__pycache__"


# Each edited file, and the folder for the bytecode of this version of it.
_EDITED = {
    file: _folder_of_version(file)
    for file in (os.path.join(guest.root, path) for path in guest.job["edited"])
    if os.path.lexists(file)
}


def prefer_copy() -> None:
    """Runs before any plugin or conftest loads. Child processes get the same by PYTHONPATH."""
    first = _redirect_checkout()
    last = []
    for import_root, name in guest.job["modules"].values():
        folder = os.path.normpath(os.path.join(guest.root, import_root))
        found = _locate(name)
        if found is None and os.path.basename(folder) == "src":
            last.append(folder)
        elif found and _is_another_copy(found):
            first.append(folder)
            sys.path.insert(1, folder)
            _unload(name.partition(".")[0])
    sys.path.extend(last)
    if first or last:
        given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        os.environ["PYTHONPATH"] = os.pathsep.join(
            filter(None, dict.fromkeys(first + given + last))
        )


def loaded_files() -> dict[str, list[str]]:
    """The changed files that came from the copy, and those of which another copy did."""
    files = {name: _file_of(module) for name, module in list(sys.modules.items())}
    modules = guest.job["modules"]
    names = {os.path.basename(path) for path in modules}
    own = {
        guest.repository_path(file) for file in files.values() if os.path.basename(file) in names
    }
    return {
        "loaded": [path for path in modules if path in own],
        "shadowed": [
            path
            for path, (_, name) in modules.items()
            if files.get(name) and _is_another_copy(files[name])
        ],
    }


def cache_bytecode() -> None:
    """Sends it home where it could not be written, or would replace that of the unedited file."""
    read, write = SourceFileLoader.get_data, SourceFileLoader.set_data

    def get_data(self: Any, path: str) -> bytes:
        if (place := _place_of_bytecode(self, path)) != path:
            with contextlib.suppress(OSError):
                return read(self, place)
        return read(self, path)

    def set_data(self: Any, path: str, data: bytes, **options: Any) -> None:
        write(self, _place_of_bytecode(self, path), data, **options)

    SourceFileLoader.get_data = get_data  # type: ignore[method-assign]
    SourceFileLoader.set_data = set_data  # type: ignore[method-assign,assignment]
    sys.dont_write_bytecode = False


def cache_rewritten_modules() -> None:
    from _pytest.assertion import rewrite

    usual = rewrite.get_cache_dir

    def get_cache_dir(file_path: Any) -> Any:
        folder = usual(file_path)
        if own := _EDITED.get(str(file_path)):
            return type(folder)(own)
        is_installed = _is_installed(str(folder))
        return type(folder)(guest.bytecode_cache + str(folder)) if is_installed else folder

    rewrite.get_cache_dir = get_cache_dir


def _place_of_bytecode(loader: Any, path: str) -> str:
    if not (isinstance(path, str) and path.endswith(".pyc")):
        return path
    if own := _EDITED.get(getattr(loader, "path", "")):
        return f"{own}/{path.rpartition('/')[2]}"
    is_read_only = _is_installed(path) or guest.is_under(path, guest.folder)
    return guest.bytecode_cache + path if is_read_only else path


def _is_installed(path: str) -> bool:
    places = (sys.prefix, sys.base_prefix, *guest.job["mounts"])
    return any(
        guest.is_under(path, place)
        and not (guest.is_under(guest.root, place) and guest.is_under(path, guest.root))
        for place in places
    )


def _redirect_checkout() -> list[str]:
    """A plain copy lies beside the checkout, to which an editable install still points."""
    checkout = guest.job["checkout"]
    if checkout == guest.root:
        return []

    def moved(path: str) -> str:
        real = os.path.realpath(path)
        if guest.is_under(real, checkout) and not (
            _is_installed(real) or guest.repository_path(real)
        ):
            return guest.root + real[len(checkout) :]
        return path

    redirected = [moved(entry) for entry in sys.path if moved(entry) != entry]
    sys.path[:] = map(moved, sys.path)
    for module in list(sys.modules.values()):  # A .pth file can set up a namespace package.
        folders = _attributes(module).get("__path__")
        if folders is not None and any(moved(folder) != folder for folder in folders):
            module.__path__ = [moved(folder) for folder in folders]
        if str(_attributes(module).get("__name__")).startswith("__editable__"):  # From setuptools.
            mapping = _attributes(module).get("MAPPING", {})
            mapping.update({name: moved(place) for name, place in mapping.items()})
            for places in _attributes(module).get("NAMESPACES", {}).values():
                places[:] = map(moved, places)
    return redirected


def _locate(name: str) -> str | None:
    """Where the name, or its nearest package, would be imported from. Imports nothing."""
    top, *rest = name.split(".")
    spec = _top_spec(top)
    for part in rest:
        folders = list(spec.submodule_search_locations or ()) if spec else []
        inner = None
        with contextlib.suppress(KeyError):
            inner = PathFinder.find_spec(part, folders)
        if inner is None:
            break
        if inner.submodule_search_locations is not None and not inner.has_location:
            # A namespace's own list of folders needs its parent imported.
            inner.submodule_search_locations = [os.path.join(folder, part) for folder in folders]
        spec = inner
    return spec.origin if spec and spec.has_location else None


def _top_spec(name: str) -> ModuleSpec | None:
    for finder in sys.meta_path:
        with contextlib.suppress(Exception):
            spec = finder.find_spec(name, None)
            if spec:
                return spec
    return None


def _is_another_copy(file: str) -> bool:
    real = os.path.realpath(file)
    is_standard = guest.is_under(real, _STANDARD_LIBRARY) and "-packages/" not in real
    return not is_standard and guest.repository_path(real) is None


def _unload(package: str) -> None:
    for name in list(sys.modules):
        if name.partition(".")[0] == package:
            del sys.modules[name]


def _attributes(module: object) -> dict[str, Any]:
    """Without waking a lazy module."""
    try:
        return object.__getattribute__(module, "__dict__")  # type: ignore[no-any-return]
    except AttributeError:
        return {}


def _file_of(module: object) -> str:
    file = _attributes(module).get("__file__")
    return file if isinstance(file, str) else ""
