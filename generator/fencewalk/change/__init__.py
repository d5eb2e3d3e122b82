"""The change under review: git and diffs."""

from fencewalk.change.change import Change, ChangedFile
from fencewalk.change.git import read_at
from fencewalk.change.opening import edits_to, open_change

__all__ = ["Change", "ChangedFile", "edits_to", "open_change", "read_at"]
