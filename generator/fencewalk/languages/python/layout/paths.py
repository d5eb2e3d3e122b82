"""Paths from the git root, where the root itself is the empty string."""

import os
import posixpath
from collections.abc import Iterator

from fencewalk.change.change import Change


def exists(change: Change, *parts: str) -> bool:
    return os.path.isfile(change.tree.joinpath(*parts))


def outwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = parent(folder)
    yield ""


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def join(folder: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, name))
    return "" if path == "." else path


def is_under(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")
