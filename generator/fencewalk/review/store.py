"""Keeps and finds records in `.fencewalk/`, the one folder of a checkout that a review writes."""

import os
from pathlib import Path

from fencewalk.change.git import git
from fencewalk.errors import BadInput, CannotReview
from fencewalk.record import Record, load, save

NAME = ".fencewalk"


def folder_in(checkout: Path, *parts: str) -> Path:
    """Made on demand, and never through a link, which a change could have brought."""
    folder = checkout
    try:
        for part in (NAME, *parts):
            folder /= part
            if folder.is_symlink():
                raise CannotReview(
                    f"{folder} is a link; fencewalk won't write through it. Remove it."
                )
            folder.mkdir(exist_ok=True)
        ignore = checkout / NAME / ".gitignore"
        if not ignore.exists() and not ignore.is_symlink():
            ignore.write_text("*\n")
    except OSError as error:
        raise CannotReview(
            f"Cannot write {folder}: {error.strerror}. Review a clone that you may write to."
        ) from None
    return folder


def cache_folder(checkout: Path) -> Path | None:
    """None when git tracks anything there: a cache that came with a change proves nothing."""
    if git(checkout, "ls-files", "--", f":(icase){NAME}/cache"):
        return None
    return folder_in(checkout, "cache")


def checkout_of(repo: Path) -> Path:
    return Path(os.fsdecode(git(repo, "rev-parse", "--show-toplevel").rstrip(b"\n")))


def keep_run(record: Record, checkout: Path) -> Path:
    path = folder_in(checkout, "runs") / f"{record.id}.json"
    save(record, path)
    return path


def find_run(name: str, repo: Path = Path()) -> Record:
    """A record by its path, or by its id in the nearest `.fencewalk/` or `recorded_runs/`."""
    places = [Path(name)] + [
        folder / runs / f"{name}.json"
        for start in (repo.resolve(), Path.cwd())
        for folder in (start, *start.parents)
        for runs in (".fencewalk/runs", "recorded_runs")
    ]
    for path in places:
        if path.is_file():
            return load(path)
    raise BadInput(
        f"There is no record {name!r}. Give the path of a record, "
        "or the id that `fencewalk review` printed."
    )
