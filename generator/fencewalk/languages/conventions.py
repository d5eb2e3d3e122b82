"""How each language's projects name their files, for the layers that copy and compare a tree.

It imports nothing of fencewalk, so that any layer may read it.
"""

import os
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
CODE_SUFFIXES = (".py", ".pyi", *_JAVASCRIPT)
COMPILED = (".so", ".pyd", ".dylib", ".dll", ".node", ".wasm")
NATIVE_SOURCES = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f", ".f90", ".m")
MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|package\.json|Pipfile|environment\.ya?ml)$|requirements"
)
# A compiler's cache beside the source, and the setting that keeps it from being written.
BYTECODE_FOLDER = "__pycache__"
BYTECODE_NAME = r"([^/.]+)\.cpython-\d+(?:-pytest-[\d.]+)?\.pyc"
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}
# Code that may learn a file's size without reading the file.
ASKS_FOR_SIZE = re.compile(rb"st_size|ST_SIZE|getsize\b|statSync\b|\b(fs\w*\.|await )l?stat\(")
# Where installed packages and tools' caches lie, and the files that mark an environment.
PACKAGES_FOLDER = "node_modules"
TOOL_FOLDERS = frozenset(
    {
        PACKAGES_FOLDER, BYTECODE_FOLDER, "__pypackages__", ".tox", ".nox", ".eggs", ".pixi",
        ".hypothesis", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints",
    }
)  # fmt: skip
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "bin/activate_this.py")
# In a folder of build output, the file without which Django renders no page.
BUILD_INDEX = "staticfiles.json"
_IMPORTABLE = (".py", ".pyi", *COMPILED)
_METADATA = (".egg-info", ".dist-info")
_CODE_FOLDERS = frozenset({"src", "lib", "test", "tests", "testing"})
_JAVASCRIPT_OUTPUT = frozenset(
    {"dist", "lib", "build", "es", "esm", "cjs", "generated", ".svelte-kit"}
)
_BUILT_NAME = re.compile(r"_*(scm_)?version_*(\.\w+)?|.*(_pb2\w*\.pyi?|\.map)", re.IGNORECASE)
_BUILT_HEADER = re.compile(r"generated (by|from)|@generated|auto-?generated|do not edit", re.I)


def is_built(path: str, text: str) -> bool:
    """Whether a tool made this ignored file from the repository, and no person wrote it."""
    *folders, name = path.split("/")
    is_output = (_JAVASCRIPT_OUTPUT - {"lib"}).intersection(folders) or "sourceMappingURL=" in text
    is_metadata = any(folder.endswith(_METADATA) for folder in folders)
    is_marked = (
        name == BUILD_INDEX or _BUILT_NAME.fullmatch(name) or _BUILT_HEADER.search(text[:300])
    )
    return bool(is_output or is_metadata or is_marked)


def is_needed(
    checkout: Path, path: PurePosixPath, tracked: Collection[str], folders: Collection[str]
) -> bool:
    """Whether the project may import or read a git-ignored file. `folders` hold tracked ones."""
    parents = path.parents[:-1]
    if any(f"{folder}/__init__.py" in tracked for folder in parents):
        return True
    if _CODE_FOLDERS.intersection(path.parent.parts):
        return True
    if any(part.endswith(_METADATA) for part in path.parts):
        return True
    for folder in (path, *parents):
        if folder.name in _JAVASCRIPT_OUTPUT and str(folder.parent / "package.json") in tracked:
            return True
    if path.name.endswith(_JAVASCRIPT) and str(path.parent / "package.json") in tracked:
        return True
    if os.path.exists(checkout / path / "__init__.py"):
        return True
    beside_code = str(path).rpartition("/")[0] in folders
    return beside_code and (path.name.endswith(_IMPORTABLE) or path.stem.upper() == "VERSION")
