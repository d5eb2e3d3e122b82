"""Putting pages on disk without harming what is already there."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fencewalk.errors import BadInput
from fencewalk.record import Record
from fencewalk.site.pages import File, lone_review, whole_site

MARKER = ".fencewalk-site"
_MARKER_TEXT = b"Made by `fencewalk generate`, which replaces the pages here.\n"
_PAGE_MARKER = ".fencewalk-page"
# Anything else in the folder, such as a CNAME or a .git, is the user's and is left alone.
_OURS = re.compile(
    r"runs|assets|record\.schema\.json|(index|how-it-works|results|reviews-\d+)\.html"
)


def write_page(record: Record, folder: Path) -> Path:
    """Write one review's pages and their assets, and return the page to open."""
    with _writing(folder):
        _write(lone_review(record), folder)
    return folder / "index.html"


def export_page(record: Record, folder: Path) -> None:
    """As `write_page`, in a folder of the user's, where it replaces only an earlier export."""
    with _writing(folder):
        files = list(lone_review(record))
        theirs = [name for name, _ in files if os.path.lexists(folder / name)]
        if theirs and not (folder / _PAGE_MARKER).is_file():
            raise BadInput(f"{folder / theirs[0]} is in the way. Give --out a new or empty folder.")
        _write([(_PAGE_MARKER, b"Made by `fencewalk export`.\n"), *files], folder)


def generate(runs: Path, out: Path) -> Path:
    """Make `out` the site of the records in `runs`, and return its front page."""
    with _writing(out):
        _refuse_foreign(runs, out)
        # Every page is drawn before an old site is touched, and on its disk, so that only renaming
        # is left to do.
        near = out if (out / MARKER).exists() else None
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=near) as draft:
            _write(whole_site(runs), Path(draft))
            _write([(MARKER, _MARKER_TEXT)], out)
            for old in _our_entries(out):
                _remove(old)
            for new in Path(draft).iterdir():
                shutil.move(new, out / new.name)
    return out / "index.html"


def stale_files(runs: Path, out: Path) -> list[str]:
    """The files that `generate` would add, change or remove."""
    left_over = {path.relative_to(out).as_posix() for path in _our_files(out)}
    stale = []
    for name, content in whole_site(runs):
        if name not in left_over or (out / name).read_bytes() != content:
            stale.append(name)
        left_over.discard(name)
    return sorted([*stale, *left_over])


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(
            f"Cannot write the pages to {folder}: {error.strerror or error}. "
            "Choose a folder that you can write to."
        ) from None


def _write(files: Iterable[File], folder: Path) -> None:
    for name, content in files:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _refuse_foreign(runs: Path, out: Path) -> None:
    if not out.exists():
        return
    if any(out.iterdir()) and not (out / MARKER).is_file():
        raise BadInput(
            f"{out} is not empty and `fencewalk generate` did not make it. "
            "Give --out a new or empty folder."
        )
    if runs.resolve().is_relative_to(out.resolve()):
        raise BadInput(f"The records in {runs} are inside {out}. Give --out another folder.")


def _our_entries(out: Path) -> list[Path]:
    return [path for path in out.glob("*") if _OURS.fullmatch(path.name)]


def _our_files(out: Path) -> Iterator[Path]:
    for entry in _our_entries(out):
        if entry.is_file():
            yield entry
        for folder, _, names in os.walk(entry):
            yield from (Path(folder, name) for name in names)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
