"""`.fencewalk/`: the one folder that a review may write in the user's checkout."""

from pathlib import Path

from fencewalk.change.git import git
from fencewalk.errors import CannotReview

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
