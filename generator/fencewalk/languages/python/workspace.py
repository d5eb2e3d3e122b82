"""Finds the Python projects of a repository, and which of them depend on which."""

from fencewalk.change.change import Change
from fencewalk.languages.python.layout import collected_files, is_project
from fencewalk.paths import is_under, outwards, parent


def project_root(change: Change, path: str) -> str:
    """The nearest folder above `path` that is a project with tests; empty for the git root."""
    marked = [folder for folder in outwards(parent(path)) if is_project(change, folder)]
    pointed_at = [change.folder] if is_under(path, change.folder) else []
    # A member of a workspace may be tested from the top.
    for folder in [*marked, *pointed_at, ""]:
        if collected_files(change, folder):
            return folder
    return marked[0] if marked else ""
