"""Turns the edits that a model proposes into new contents of source files."""

from collections.abc import Sequence

from pydantic import BaseModel

from fencewalk.review.context import Context
from fencewalk.review.suite import suite_for


class Edit(BaseModel):
    path: str
    old: str
    new: str


class Refused(Exception):
    """Why the edits can't be tried."""


def edited_files(context: Context, edits: Sequence[Edit]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for edit in edits:
        source = files.get(edit.path) or source_file(context, edit.path)
        old, new = (_as_in(source, text) for text in (edit.old, edit.new))
        if not old or source.count(old) != 1:
            raise Refused(f"The text to replace must occur exactly once in {edit.path}.")
        files[edit.path] = source.replace(old, new)
    return files


def source_file(context: Context, path: str) -> bytes:
    is_file = path in context.change.paths and not (context.change.tree / path).is_symlink()
    source = context.change.read(path) if is_file else None
    suite = suite_for(context.suites, path)
    if (
        source is None
        or suite is None
        or suite.project.role(path, source, context.change) != "source"
    ):
        raise Refused(f"It edits {path!r}, and a fix may edit only the project's source files.")
    return source


def _as_in(source: bytes, text: str) -> bytes:
    """The model saw `\\n` line ends, whatever the file has."""
    ending = "\r\n" if b"\r\n" in source else "\n"
    return text.replace("\r\n", "\n").replace("\n", ending).encode(errors="replace")
