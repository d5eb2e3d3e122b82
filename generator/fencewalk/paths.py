"""Paths from the git root, where the root itself is the empty string."""

import posixpath
from collections.abc import Iterator


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def join(folder: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, name))
    return "" if path == "." else path


def relative(path: str, folder: str) -> str:
    """The way to `path` from `folder`."""
    return posixpath.relpath(f"/{path}", f"/{folder}")


def outwards(folder: str) -> Iterator[str]:
    """The folder, then each one above it."""
    while folder:
        yield folder
        folder = parent(folder)
    yield ""


def is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")
